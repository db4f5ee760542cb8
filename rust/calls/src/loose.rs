//! Finds the command in arguments that are still text, as in a table's cell. They may be cut short
//! or written as Python or JavaScript would, and no JSON parser accepts those.

use memchr::{memchr2, memmem};

use crate::normal::{COMMAND_KEYS, command_line};

/// The command in `input`: itself, unless it is an object or a list of arguments.
#[inline]
pub fn command<'a>(input: &'a [u8], buffer: &'a mut Vec<u8>) -> &'a [u8] {
    let mut reader = Reader(input.trim_ascii_start());
    if !matches!(reader.0.first(), Some(b'{' | b'[')) {
        return input;
    }
    buffer.clear();
    let found = if reader.eat(b'{') { reader.object(buffer) } else { reader.list(buffer) };
    if found { buffer } else { input }
}

/// The object in code like `await tools.run({cmd: "ls"})`.
pub fn embedded_arguments(code: &[u8]) -> &[u8] {
    memmem::find(code, b"({").map_or(code, |at| &code[at + 1..])
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn eat(&mut self, byte: u8) -> bool {
        self.0 = self.0.trim_ascii_start();
        self.0.strip_prefix(&[byte]).map(|rest| self.0 = rest).is_some()
    }

    /// A quoted string, still escaped.
    fn string(&mut self) -> Option<&'a [u8]> {
        let (&quote, text) = self.0.trim_ascii_start().split_first()?;
        if !matches!(quote, b'"' | b'\'' | b'`') {
            return None;
        }
        let mut end = 0;
        loop {
            end = memchr2(quote, b'\\', &text[end..]).map_or(text.len(), |at| end + at);
            if text.get(end) != Some(&b'\\') {
                self.0 = text.get(end + 1..).unwrap_or_default();
                return Some(&text[..end]);
            }
            end = text.len().min(end + 2);
        }
    }

    fn key(&mut self) -> Option<&'a [u8]> {
        let key = self.string().unwrap_or_else(|| {
            let text = self.0.trim_ascii_start();
            let length = text.iter().take_while(|&&it| it.is_ascii_alphanumeric() || it == b'_');
            let key;
            (key, self.0) = text.split_at(length.count());
            key
        });
        (!key.is_empty() && self.eat(b':')).then_some(key)
    }

    /// Reads on to the first command key at any depth. Arguments without one are an empty command.
    fn object(&mut self, out: &mut Vec<u8>) -> bool {
        let mut key = self.key();
        if key.is_none() {
            return self.eat(b'}');
        }
        while !self.0.is_empty() {
            if key.is_some_and(|key| COMMAND_KEYS.iter().any(|known| known.as_bytes() == key)) {
                if let Some(text) = self.string() {
                    unescape(text, |byte| out.push(byte));
                    return true;
                }
                if self.list(out) {
                    return true;
                }
                out.clear();
            }
            let before = self.0.len();
            key = self.key();
            if self.0.len() == before {
                self.0 = self.0.get(1..).unwrap_or_default();
            }
        }
        true
    }

    /// A program and its arguments, or several commands. False for the shell's own `[ "$a" ]`.
    fn list(&mut self, out: &mut Vec<u8>) -> bool {
        if !self.eat(b'[') {
            return false;
        }
        let spaced = self.0.first() == Some(&b' ');
        let Some(first) = self.string() else { return false };
        let is_list = self.0.trim_ascii_start().starts_with(b",") || !spaced;
        let rest = std::iter::from_fn(|| self.eat(b',').then(|| self.string())?);
        let words = std::iter::once(first).chain(rest).map(|text| {
            let mut word = Vec::new();
            unescape(text, |byte| word.push(byte));
            word
        });
        command_line(&Vec::from_iter(Vec::from_iter(words).iter().map(Vec::as_slice)), out);
        is_list
    }
}

/// Only ASCII means anything to the shell, so any other `\u` escape becomes an underscore.
fn unescape(mut text: &[u8], mut push: impl FnMut(u8)) {
    while let Some((&byte, rest)) = text.split_first() {
        text = rest;
        if byte != b'\\' {
            push(byte);
            continue;
        }
        let Some((&escape, rest)) = text.split_first() else { return };
        text = rest;
        push(match escape {
            b'n' => b'\n',
            b'r' => b'\r',
            b't' => b'\t',
            b'u' => {
                let Some((digits, rest)) = text.split_at_checked(4) else { return };
                text = rest;
                let code =
                    str::from_utf8(digits).ok().and_then(|it| u8::from_str_radix(it, 16).ok());
                code.filter(u8::is_ascii).unwrap_or(b'_')
            }
            other => other,
        });
    }
}
