//! What a conversation is read through, whether it is JSON or lies in a table's columns.

use std::borrow::Cow;

use markov_json::Json;

/// Anything missing behaves as `null`, so look-ups chain without checks.
pub trait Value<'a>: Copy + Default {
    fn exists(self) -> bool;

    fn is_text(self) -> bool;

    fn is_list(self) -> bool;

    /// A text as it is stored, which may be with JSON's escapes.
    fn raw(self) -> &'a [u8];

    /// A text, or any other value as JSON.
    fn string(self) -> Cow<'a, str>;

    fn pick<const N: usize>(self, keys: [&str; N]) -> [Self; N];

    fn items(self) -> impl Iterator<Item = Self>;

    fn members(self) -> impl Iterator<Item = (&'a [u8], Self)>;

    fn get(self, key: &str) -> Self {
        self.pick([key])[0]
    }

    #[inline]
    fn first(self) -> Self {
        self.items().next().unwrap_or_default()
    }

    fn or(self, other: Self) -> Self {
        if self.exists() { self } else { other }
    }

    fn bool(self) -> Option<bool> {
        self.exists().then(|| self.string().parse().ok())?
    }

    /// The text of a message, which is a string or a list of blocks.
    fn content(self) -> Cow<'a, str> {
        let mut blocks = self.items().map(|block| block.get("text").or(block).string());
        match blocks.next() {
            Some(first) => blocks.fold(first, |all, more| all + "\n" + more),
            None if self.is_list() => "".into(),
            None => self.string(),
        }
    }

    /// How [`Self::content`] starts, up to its first escape, without decoding it.
    fn opening(self) -> &'a [u8] {
        self.first().get("text").or(self).raw()
    }
}

impl<'a> Value<'a> for Json<'a> {
    fn exists(self) -> bool {
        self.exists()
    }

    fn is_text(self) -> bool {
        self.is_text()
    }

    fn is_list(self) -> bool {
        self.is_list()
    }

    fn raw(self) -> &'a [u8] {
        self.raw()
    }

    fn string(self) -> Cow<'a, str> {
        self.string()
    }

    #[inline(always)]
    fn pick<const N: usize>(self, keys: [&str; N]) -> [Self; N] {
        self.pick(keys)
    }

    fn items(self) -> impl Iterator<Item = Self> {
        self.items()
    }

    fn members(self) -> impl Iterator<Item = (&'a [u8], Self)> {
        self.members().map(|(key, value)| (key.raw(), value))
    }
}

/// Appends `text` as a JSON string.
pub fn write_quoted(text: &str, json: &mut String) {
    json.push('"');
    let mut rest = text;
    while let Some(at) = rest.bytes().position(|byte| matches!(byte, ..b' ' | b'"' | b'\\')) {
        json.push_str(&rest[..at]);
        match rest.as_bytes()[at] {
            b'\n' => json.push_str(r"\n"),
            b'\t' => json.push_str(r"\t"),
            b'\r' => json.push_str(r"\r"),
            mark @ (b'"' | b'\\') => json.extend(['\\', mark.into()]),
            control => json.push_str(&format!(r"\u{control:04x}")),
        }
        rest = &rest[at + 1..];
    }
    json.push_str(rest);
    json.push('"');
}
