//! Checks the structure of one JSON value and notes where its parts are, copying nothing.

use super::scan::{self, StringEnds};

pub const MAX_DEPTH: usize = 256;
pub const MAX_VALUES: usize = 32_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Null,
    True,
    False,
    Number,
    Text,
    EscapedText,
    List,
    Object,
}

#[derive(Clone, Copy)]
pub(super) struct Node {
    /// The value's bytes; a string's are those between its quotes.
    pub start: u32,
    pub end: u32,
    /// Nodes in this value, itself included. While a container is open: its parent's index.
    pub size: u32,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// The text ends inside the value.
    Cut,
    /// Not JSON, this many lines below the value's first.
    Invalid(u64),
    TooDeep,
    TooManyValues,
}

pub struct Parsed {
    pub bytes: usize,
    pub newlines: u64,
}

/// The parts of the value parsed last, in the order written. Reused from one value to the next.
#[derive(Default)]
pub struct Tape {
    pub(super) nodes: Vec<Node>,
}

const TOP: u32 = u32::MAX;

impl Tape {
    /// Parses the value that `text` starts with; `text` must be under 4 GiB. After a fault the
    /// tape holds the parts before it, which is enough to tell what a damaged file was.
    pub fn parse(&mut self, text: &[u8]) -> Result<Parsed, Flaw> {
        #[cfg(target_arch = "x86_64")]
        if let Some(strings) = scan::Avx2::detect() {
            // SAFETY: `detect` has found both features.
            return unsafe { self.parse_with_avx2(text, strings) };
        }
        self.parse_with(text, scan::Portable)
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,bmi1")]
    fn parse_with_avx2(&mut self, text: &[u8], strings: scan::Avx2) -> Result<Parsed, Flaw> {
        self.parse_with(text, strings)
    }

    #[inline(always)]
    fn parse_with(&mut self, text: &[u8], strings: impl StringEnds) -> Result<Parsed, Flaw> {
        self.nodes.clear();
        let nodes = &mut self.nodes;
        let mut parser = Parser { text, strings, nodes, at: 0, newlines: 0, open: TOP };
        let parsed = parser.value();
        while parser.open != TOP {
            parser.close();
        }
        parsed.map(|()| Parsed { bytes: parser.at, newlines: parser.newlines })
    }
}

struct Parser<'a, S> {
    text: &'a [u8],
    strings: S,
    nodes: &'a mut Vec<Node>,
    at: usize,
    newlines: u64,
    open: u32,
}

impl<S: StringEnds> Parser<'_, S> {
    #[inline(always)]
    fn value(&mut self) -> Result<(), Flaw> {
        let (mut depth, mut closer) = (0, 0);
        loop {
            if self.nodes.len() > MAX_VALUES {
                return Err(Flaw::TooManyValues);
            }
            if closer == b'}' {
                self.require(b'"')?;
                self.string()?;
                self.require(b':')?;
                self.at += 1;
            }
            match self.token()? {
                b'"' => self.string()?,
                opener @ (b'{' | b'[') => {
                    depth += 1;
                    if depth > MAX_DEPTH {
                        return Err(Flaw::TooDeep);
                    }
                    let kind = if opener == b'{' { Kind::Object } else { Kind::List };
                    let size = std::mem::replace(&mut self.open, self.nodes.len() as u32);
                    self.nodes.push(Node { start: self.at as u32, end: 0, size, kind });
                    self.at += 1;
                    closer = if opener == b'{' { b'}' } else { b']' };
                    if self.token()? != closer {
                        continue;
                    }
                }
                _ => self.scalar()?,
            }
            loop {
                if depth == 0 {
                    return Ok(());
                }
                if self.token()? == b',' {
                    self.at += 1;
                    break;
                }
                self.require(closer)?;
                self.at += 1;
                self.close();
                depth -= 1;
                let parent = self.nodes.get(self.open as usize);
                closer = if parent.is_some_and(|p| p.kind == Kind::Object) { b'}' } else { b']' };
            }
        }
    }

    /// The next byte that is not white space, left unconsumed.
    #[inline(always)]
    fn token(&mut self) -> Result<u8, Flaw> {
        loop {
            let byte = *self.text.get(self.at).ok_or(Flaw::Cut)?;
            if byte > b' ' || !byte.is_ascii_whitespace() {
                return Ok(byte);
            }
            self.newlines += u64::from(byte == b'\n');
            self.at += 1;
        }
    }

    #[inline(always)]
    fn require(&mut self, byte: u8) -> Result<(), Flaw> {
        let is_next = self.text.get(self.at) == Some(&byte) || self.token()? == byte;
        if is_next { Ok(()) } else { Err(Flaw::Invalid(self.newlines)) }
    }

    #[inline(always)]
    fn string(&mut self) -> Result<(), Flaw> {
        let start = self.at + 1;
        let (end, escapes) = self.strings.end(self.text, self.at).ok_or(Flaw::Cut)?;
        if self.text[end] != b'"' {
            return Err(Flaw::Invalid(self.newlines));
        }
        let kind = if escapes { Kind::EscapedText } else { Kind::Text };
        self.nodes.push(Node { start: start as u32, end: end as u32, size: 1, kind });
        self.at = end + 1;
        Ok(())
    }

    #[inline(always)]
    fn scalar(&mut self) -> Result<(), Flaw> {
        let rest = &self.text[self.at..];
        let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let (length, kind) = match rest {
            _ if digits > 0 && matches!(rest.get(digits), Some(b',' | b'}')) => {
                (digits, Kind::Number)
            }
            [b'f', b'a', b'l', b's', b'e', ..] => (5, Kind::False),
            [b't', b'r', b'u', b'e', ..] => (4, Kind::True),
            [b'n', b'u', b'l', b'l', ..] => (4, Kind::Null),
            _ => Self::rare_scalar(rest, self.newlines)?,
        };
        let start = self.at as u32;
        self.at += length;
        self.nodes.push(Node { start, end: self.at as u32, size: 1, kind });
        Ok(())
    }

    fn rare_scalar(rest: &[u8], newlines: u64) -> Result<(usize, Kind), Flaw> {
        let inside = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.');
        let word = &rest[..rest.iter().position(|byte| !inside(byte)).ok_or(Flaw::Cut)?];
        let numeric = |byte: &u8| matches!(byte, b'0'..=b'9' | b'+' | b'-' | b'.' | b'e' | b'E');
        match word {
            // Python writes these.
            b"NaN" | b"Infinity" | b"-Infinity" => Ok((word.len(), Kind::Null)),
            [b'0'..=b'9' | b'-', ..] if word.iter().all(numeric) => Ok((word.len(), Kind::Number)),
            _ => Err(Flaw::Invalid(newlines)),
        }
    }

    #[inline(always)]
    fn close(&mut self) {
        let size = self.nodes.len() as u32 - self.open;
        let node = &mut self.nodes[self.open as usize];
        self.open = node.size;
        (node.end, node.size) = (self.at as u32, size);
    }
}
