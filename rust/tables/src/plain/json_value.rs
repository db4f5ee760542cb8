//! A JSON value as it was written, which `serde_json` takes apart one level at a time.
//!
//! Its own `Value` would turn the id `1e3` into a float, and keep the last of two equal keys.

use std::borrow::Cow;
use std::fmt;

use bytes::Bytes;
use memchr::memchr3;
use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

#[derive(Clone, Copy, Deserialize)]
#[serde(transparent)]
pub struct Written<'a>(#[serde(borrow)] &'a RawValue);

pub type KeyValue<'a> = (Written<'a>, Written<'a>);

impl<'a> Written<'a> {
    pub fn opens_with(self, opener: char) -> bool {
        self.0.get().starts_with(opener)
    }

    /// Whether it is a list whose first item opens so.
    pub fn lists(self, opener: char) -> bool {
        self.0.get().strip_prefix('[').is_some_and(|items| items.trim_start().starts_with(opener))
    }

    /// A string comes without its quotes, but with its escapes.
    pub fn raw(self) -> &'a str {
        let raw = self.0.get();
        if self.opens_with('"') { &raw[1..raw.len() - 1] } else { raw }
    }

    pub fn is_null(self) -> bool {
        self.opens_with('n')
    }

    pub fn is_blank(self) -> bool {
        self.is_null() || self.raw().is_empty()
    }

    pub fn is_bool(self) -> bool {
        self.opens_with('t') || self.opens_with('f')
    }

    pub fn items(self) -> Vec<Self> {
        serde_json::from_str(self.0.get()).unwrap_or_default()
    }

    pub fn members(self) -> Vec<KeyValue<'a>> {
        serde_json::from_str::<Members<'a>>(self.0.get()).unwrap_or_default().0
    }

    /// A string's text, any other value as compact JSON, and nothing for `null`.
    #[inline]
    pub fn text(self) -> Cow<'a, str> {
        let json = self.0.get();
        match json.as_bytes() {
            [b'n', ..] => "".into(),
            [b'[' | b'{', ..] => tokens(json).map(str::trim_ascii).collect(),
            [b'"', inside @ ..] if inside.contains(&b'\\') => unescaped(json).into(),
            _ => self.raw().into(),
        }
    }
}

/// All of an object's members, in order.
#[derive(Default)]
pub struct Members<'a>(pub Vec<KeyValue<'a>>);

impl<'a> Deserialize<'a> for Members<'a> {
    fn deserialize<D: Deserializer<'a>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_map(Self(Vec::with_capacity(16)))
    }
}

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(mut self, mut object: M) -> Result<Self, M::Error> {
        while let Some(member) = object.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

/// Only as bytes does a string get through with half a surrogate pair, which becomes U+FFFD.
fn unescaped(string: &str) -> String {
    let bytes: Bytes = serde_json::from_str(string).unwrap_or_default();
    let half = |invalid: &[u8]| if invalid == [0xED] { "\u{fffd}" } else { "" };
    String::from_utf8(bytes.into()).unwrap_or_else(|error| {
        error.as_bytes().utf8_chunks().flat_map(|c| [c.valid(), half(c.invalid())]).collect()
    })
}

/// Strings, each ending with its line at the latest; marks and spaces, one by one; other words.
pub fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    fn string_length(bytes: &[u8]) -> Option<usize> {
        let mut at = 1;
        loop {
            at += memchr3(b'"', b'\\', b'\n', bytes.get(at..)?)? + 1;
            match bytes[at - 1] {
                b'\\' => at += usize::from(bytes.get(at) != Some(&b'\n')),
                _ => return Some(at),
            }
        }
    }
    let is_mark = |byte| matches!(byte, b'"' | b',' | b':' | b'[' | b']' | b'{' | b'}' | ..=b' ');
    std::iter::from_fn(move || {
        let length = match text.bytes().next()? {
            b'"' => string_length(text.as_bytes()),
            _ => text.bytes().position(is_mark).map(|length| length.max(1)),
        };
        let token;
        (token, text) = text.split_at(length.unwrap_or(text.len()));
        Some(token)
    })
}

/// Rewrites what programs write but JSON forbids, line for line: Python's `NaN`, an id such as
/// `007`, and a string that was put in unescaped.
pub fn mended(text: &str) -> String {
    let mut json = String::with_capacity(text.len() + text.len() / 8);
    for token in tokens(text) {
        let is_refused = || serde_json::from_str::<IgnoredAny>(token).is_err();
        let has_escapes = || token.bytes().fold(false, |has, b| has | (b < b' ') | (b == b'\\'));
        let is_numeric = || token.bytes().all(|byte| b"0123456789+-.eE".contains(&byte));
        match token.as_bytes() {
            b"NaN" | b"Infinity" | b"-Infinity" => json += "null",
            [b'0'..=b'9' | b'-', ..] if is_refused() && is_numeric() => {
                json.extend(["\"", token, "\""]);
            }
            [b'"', ..] if has_escapes() && is_refused() => escape_into(&mut json, token),
            _ => json += token,
        }
    }
    json
}

fn escape_into(json: &mut String, string: &str) {
    let mut letters = string.chars();
    while let Some(letter) = letters.next() {
        match (letter, letters.as_str().as_bytes()) {
            ('\\', [b'u', code @ ..]) if !code.iter().take(4).all(u8::is_ascii_hexdigit) => {}
            ('\\', [b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' | b'u', ..]) => {
                json.extend([letter].into_iter().chain(letters.next()));
            }
            ('\\', _) => {}
            (..' ', _) if letter != '\n' => *json += &format!("\\u{:04x}", letter as u32),
            _ => json.push(letter),
        }
    }
}
