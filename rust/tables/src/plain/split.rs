//! Splits delimited text into rows and cells.
//!
//! CSV libraries take any leading quote at its word, so one stray quote swallows the lines after
//! it without a sign. Here a quote counts only if its partner ends the cell.

use std::borrow::Cow;

use memchr::{memchr, memchr_iter, memchr2, memrchr};

#[derive(Clone, Copy)]
pub struct Dialect {
    pub separator: u8,
    /// A line feed, or the carriage return of old Macs.
    pub newline: u8,
    pub quote: u8,
}

enum Quoted {
    /// The position of the closing quote, and whether backslashes escape the quotes inside.
    Closed(usize, bool),
    /// The quote is part of the text.
    Literal,
    Unclosed,
}

impl Dialect {
    fn is_padding(self, byte: u8) -> bool {
        matches!(byte, b' ' | b'\t' | b'\r' | 0x1A) && !self.ends_cell(byte)
    }

    fn ends_cell(self, byte: u8) -> bool {
        byte == self.separator || byte == self.newline
    }

    fn past_padding(self, text: &[u8], at: usize) -> usize {
        at + text[at..].iter().take_while(|&&byte| self.is_padding(byte)).count()
    }

    /// Where the cell ends whose quote is at `open`.
    fn quoted(self, text: &[u8], open: usize) -> Quoted {
        let ends_here = |close: usize| {
            text.get(self.past_padding(text, close + 1)).is_none_or(|&byte| self.ends_cell(byte))
        };
        let mut at = open + 1;
        let stray = loop {
            let Some(close) = memchr(self.quote, &text[at..]).map(|found| at + found) else {
                return Quoted::Unclosed;
            };
            if text.get(close + 1) == Some(&self.quote) {
                at = close + 2;
            } else if ends_here(close) {
                return Quoted::Closed(close, false);
            } else {
                break close;
            }
        };
        if text[stray - 1] != b'\\' {
            return Quoted::Literal;
        }
        let mut at = open + 1;
        while let Some(found) = text.get(at..).and_then(|rest| memchr2(self.quote, b'\\', rest)) {
            at += found;
            if text[at] == self.quote {
                return if ends_here(at) { Quoted::Closed(at, true) } else { Quoted::Literal };
            }
            at += 2;
        }
        Quoted::Unclosed
    }

    /// The length of the whole rows that `text` starts with.
    pub fn whole_rows(self, text: &[u8]) -> usize {
        let text = &text[..memrchr(self.newline, text).map_or(0, |last| last + 1)];
        let (mut whole, mut at) = (0, 0);
        loop {
            let open = memchr(self.quote, &text[at..]).map_or(text.len(), |found| at + found);
            whole = memrchr(self.newline, &text[at..open]).map_or(whole, |last| at + last + 1);
            if open == text.len() {
                return whole;
            }
            let before = text[..open].iter().rfind(|&&byte| !self.is_padding(byte));
            let starts_cell = before.is_none_or(|&byte| self.ends_cell(byte));
            at = 1 + match if starts_cell { self.quoted(text, open) } else { Quoted::Literal } {
                Quoted::Closed(close, _) => close,
                Quoted::Literal => open,
                Quoted::Unclosed => return whole,
            };
        }
    }
}

#[derive(Clone)]
pub struct Rows<'a> {
    text: &'a str,
    dialect: Dialect,
    pub at: usize,
    pub line: u64,
}

#[derive(Default)]
pub struct Row<'a> {
    pub cells: Vec<Cow<'a, str>>,
    pub line: u64,
    pub has_newline: bool,
    /// It has a quote that nothing closes, which was read as text.
    pub has_open_quote: bool,
}

impl<'a> Rows<'a> {
    pub fn new(text: &'a str, dialect: Dialect, line: u64) -> Self {
        Self { text, dialect, at: 0, line }
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// False at the end of the text.
    #[inline]
    pub fn next_into(&mut self, row: &mut Row<'a>) -> bool {
        let (bytes, dialect) = (self.text.as_bytes(), self.dialect);
        if self.at == bytes.len() {
            return false;
        }
        row.cells.clear();
        (row.line, row.has_open_quote) = (self.line, false);
        loop {
            let open = dialect.past_padding(bytes, self.at);
            let quoted =
                (bytes.get(open) == Some(&dialect.quote)).then(|| dialect.quoted(bytes, open));
            let end = if let Some(Quoted::Closed(close, backslashes)) = quoted {
                let inside = &self.text[open + 1..close];
                self.line += memchr_iter(dialect.newline, inside.as_bytes()).count() as u64;
                row.cells.push(unescaped(inside, dialect.quote.into(), backslashes));
                dialect.past_padding(bytes, close + 1)
            } else {
                row.has_open_quote |= matches!(quoted, Some(Quoted::Unclosed));
                let length = bytes[open..].iter().position(|&byte| dialect.ends_cell(byte));
                let end = length.map_or(bytes.len(), |length| open + length);
                row.cells.push(self.text[self.at..end].trim_end_matches('\r').into());
                end
            };
            self.at = bytes.len().min(end + 1);
            if bytes.get(end) != Some(&dialect.separator) {
                row.has_newline = end < bytes.len();
                self.line += 1;
                return true;
            }
            if dialect.separator == b' ' {
                self.at += bytes[self.at..].iter().take_while(|&&byte| byte == b' ').count();
            }
        }
    }
}

fn unescaped(inside: &str, quote: char, backslashes: bool) -> Cow<'_, str> {
    if !inside.contains(quote) {
        return inside.into();
    }
    let escape = if backslashes { '\\' } else { quote };
    let (mut text, mut letters) = (String::with_capacity(inside.len()), inside.chars().peekable());
    while let Some(letter) = letters.next() {
        let escaped =
            letters.next_if(|&next| letter == escape && (next == quote || next == escape));
        text.push(escaped.unwrap_or(letter));
    }
    text.into()
}
