//! Finds the command or the path in arguments that are still text, as in a table's cell. They may
//! be cut short or written as Python or JavaScript would, and no JSON parser accepts those.

use memchr::{memchr, memchr2, memmem};

use crate::normal::{COMMAND_KEYS, PATH_KEYS, command_line};

/// Under these a path stays in the arguments, which the normal form then keeps whole.
const RARER_PATH_KEYS: &[&str] = &[
    "file",
    "filename",
    "file_name",
    "filepath",
    "target_file",
    "TargetFile",
    "AbsolutePath",
    "relative_path",
    "directory",
    "dir",
    "target_directory",
    "directory_path",
    "folder",
    "target_notebook",
    "dirPath",
];

/// The command in `input`: itself, unless it is an object or a list of arguments.
#[inline]
pub fn command<'a>(input: &'a [u8], buffer: &'a mut Vec<u8>) -> &'a [u8] {
    let mut reader = Reader(input.trim_ascii_start());
    if !matches!(reader.0.first(), Some(b'{' | b'[')) {
        return input;
    }
    buffer.clear();
    let found = if reader.eat(b'{') { reader.object(buffer) } else { reader.list(buffer, false) };
    if found { buffer } else { input }
}

/// Whether `input` is an object of arguments, or a list of them.
pub fn has_members(input: &[u8]) -> bool {
    let mut reader = Reader(input);
    reader.eat(b'[');
    reader.eat(b'{') && (reader.key().is_some() || reader.eat(b'}'))
}

/// The first path among the arguments, at any depth.
pub fn path(arguments: &[u8]) -> Option<Vec<u8>> {
    let mut path = Vec::new();
    unescape(escaped_paths(arguments).next()?, &mut path);
    Some(path)
}

/// Every such path, as it is written between its quotes.
pub fn escaped_paths(arguments: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut reader = Reader(arguments);
    std::iter::from_fn(move || {
        loop {
            let key = reader.next_key()?;
            let is_path = PATH_KEYS.iter().chain(RARER_PATH_KEYS).any(|it| it.as_bytes() == key);
            if is_path && let Some(text) = reader.string() {
                return Some(text);
            }
        }
    })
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

    /// Reads on to the next key at any depth, and stops before its value.
    fn next_key(&mut self) -> Option<&'a [u8]> {
        while !self.0.is_empty() {
            let before = self.0.len();
            if let Some(key) = self.key() {
                return Some(key);
            } else if self.0.len() == before {
                self.0 = &self.0[1..];
            }
        }
        None
    }

    /// Reads on to the first command key. Arguments without one are an empty command.
    fn object(&mut self, out: &mut Vec<u8>) -> bool {
        let mut next = self.key();
        if next.is_none() {
            return self.eat(b'}');
        }
        while let Some(key) = next {
            if COMMAND_KEYS.iter().any(|known| known.as_bytes() == key) {
                let are_lines = key == b"commands";
                if let Some(text) = self.string() {
                    unescape(text, out);
                    // A list that was written into one cell of a table.
                    let mut line = Vec::new();
                    if out.starts_with(b"[") && Reader(out).list(&mut line, are_lines) {
                        *out = line;
                    }
                    return true;
                }
                if self.list(out, are_lines) {
                    return true;
                }
                out.clear();
            }
            next = self.next_key();
        }
        true
    }

    /// A program and its arguments, or several commands. False for the shell's own `[ "$a" ]`.
    fn list(&mut self, out: &mut Vec<u8>, are_lines: bool) -> bool {
        if !self.eat(b'[') {
            return false;
        }
        let spaced = self.0.first() == Some(&b' ');
        let Some(first) = self.string() else { return false };
        let is_list = self.0.trim_ascii_start().starts_with(b",") || !spaced;
        let rest = std::iter::from_fn(|| self.eat(b',').then(|| self.string())?);
        let words = std::iter::once(first).chain(rest).map(|text| {
            let mut word = Vec::new();
            unescape(text, &mut word);
            word
        });
        let words = Vec::from_iter(words);
        match are_lines {
            true => out.extend(words.join(&b'\n')),
            false => command_line(&Vec::from_iter(words.iter().map(Vec::as_slice)), out),
        }
        is_list
    }
}

fn unescape(mut text: &[u8], out: &mut Vec<u8>) {
    while let Some(at) = memchr(b'\\', text) {
        out.extend_from_slice(&text[..at]);
        text = &text[at..];
        if text.starts_with(b"\\u") && code_unit(text).is_some() {
            let units = std::iter::from_fn(|| code_unit(text).inspect(|_| text = &text[6..]));
            for letter in char::decode_utf16(units) {
                out.extend(letter.unwrap_or('_').encode_utf8(&mut [0; 4]).as_bytes());
            }
            continue;
        }
        let Some(&escape) = text.get(1) else { return };
        text = &text[2..];
        out.push(match escape {
            b'n' => b'\n',
            b'r' => b'\r',
            b't' => b'\t',
            b'u' if text.len() < 4 => return,
            other => other,
        });
    }
    out.extend_from_slice(text);
}

/// The value of the `\u` escape that `text` starts with.
fn code_unit(text: &[u8]) -> Option<u16> {
    let digits = text.strip_prefix(b"\\u")?.get(..4)?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}
