//! A parsed value, and the look-ups that formats make in it.

use std::borrow::Cow;

use markov_base::vector::vectorised;

use super::parse::{Kind, Node, Tape};

/// A value. Anything missing behaves as `null`, so look-ups chain without checks.
#[derive(Clone, Copy, Default)]
pub struct Json<'a> {
    text: &'a [u8],
    nodes: &'a [Node],
}

/// A value that owns its text.
pub struct Document {
    text: Vec<u8>,
    tape: Tape,
}

impl Tape {
    /// The value parsed last, which `text` must start with.
    #[inline]
    pub fn root<'a>(&'a self, text: &'a [u8]) -> Json<'a> {
        Json { text, nodes: &self.nodes }
    }
}

impl Document {
    /// `None` unless the whole text is one object or list.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let text = text.trim_ascii();
        let mut tape = Tape::default();
        let whole = matches!(text.first(), Some(b'{' | b'['))
            && tape.parse(text).is_ok_and(|extent| extent.bytes == text.len());
        whole.then(|| Self { text: text.to_vec(), tape })
    }

    #[inline]
    pub fn root(&self) -> Json<'_> {
        self.tape.root(&self.text)
    }
}

impl<'a> Json<'a> {
    #[inline]
    fn kind(self) -> Kind {
        self.nodes.first().map_or(Kind::Null, |node| node.kind)
    }

    /// The value as written; a string comes without its quotes, and `null` is empty.
    #[inline]
    pub fn raw(self) -> &'a [u8] {
        match self.nodes.first() {
            Some(node) if node.kind != Kind::Null => {
                &self.text[node.start as usize..node.end as usize]
            }
            _ => &[],
        }
    }

    #[inline]
    pub fn exists(self) -> bool {
        self.kind() != Kind::Null
    }

    #[inline]
    pub fn is_object(self) -> bool {
        self.kind() == Kind::Object
    }

    #[inline]
    pub fn is_list(self) -> bool {
        self.kind() == Kind::List
    }

    #[inline]
    pub fn is_text(self) -> bool {
        matches!(self.kind(), Kind::Text | Kind::EscapedText)
    }

    #[inline]
    pub fn is_true(self) -> bool {
        self.kind() == Kind::True
    }

    /// Whether this is the given string.
    #[inline(always)]
    pub fn is(self, word: &str) -> bool {
        match self.kind() {
            Kind::Text => self.raw() == word.as_bytes(),
            Kind::EscapedText => self.unescapes_to(word),
            _ => false,
        }
    }

    #[cold]
    fn unescapes_to(self, word: &str) -> bool {
        self.raw().len() <= 6 * word.len() && self.string() == word
    }

    #[inline]
    pub fn is_any(self, words: &[&str]) -> bool {
        words.iter().any(|word| self.is(word))
    }

    #[inline]
    pub fn or(self, other: Self) -> Self {
        if self.exists() { self } else { other }
    }

    #[inline]
    fn children(self, kind: Kind) -> impl Iterator<Item = Self> {
        let mut rest = if self.kind() == kind { &self.nodes[1..] } else { &[] };
        std::iter::from_fn(move || {
            let nodes = rest.split_off(..rest.first()?.size as usize)?;
            Some(Self { text: self.text, nodes })
        })
    }

    #[inline]
    pub fn items(self) -> impl Iterator<Item = Self> {
        self.children(Kind::List)
    }

    #[inline]
    pub fn first(self) -> Self {
        self.items().next().unwrap_or_default()
    }

    #[inline]
    pub fn members(self) -> impl Iterator<Item = (Self, Self)> {
        let mut children = self.children(Kind::Object);
        std::iter::from_fn(move || Some((children.next()?, children.next()?)))
    }

    #[inline]
    pub fn get(self, key: &str) -> Self {
        self.members().find(|(name, _)| name.is(key)).map(|(_, value)| value).unwrap_or_default()
    }

    /// Follows keys joined by dots.
    pub fn at(self, path: &str) -> Self {
        path.split('.').fold(self, Self::get)
    }

    /// The first of these members that is not null.
    #[inline]
    pub fn any(self, keys: &[&str]) -> Self {
        keys.iter().map(|key| self.get(key)).find(|value| value.exists()).unwrap_or_default()
    }

    /// Several members in one pass.
    #[inline(always)]
    pub fn pick<const N: usize>(self, keys: [&str; N]) -> [Self; N] {
        let mut values = [Self::default(); N];
        let mut at = if self.is_object() { 1 } else { self.nodes.len() };
        while let Some([name, value]) = self.nodes.get(at..at + 2) {
            let (key, next) = (at, at + 1 + value.size as usize);
            let position = if name.kind == Kind::Text {
                let name = &self.text[name.start as usize..name.end as usize];
                position(&keys, name)
            } else {
                Self { nodes: &self.nodes[key..=key], ..self }.escaped_position(&keys)
            };
            if let Some(slot) = values.get_mut(position) {
                *slot = Self { nodes: &self.nodes[key + 1..next], ..self };
            }
            at = next;
        }
        values
    }

    #[cold]
    fn escaped_position(self, keys: &[&str]) -> usize {
        position(keys, self.string().as_bytes())
    }

    pub fn bool(self) -> Option<bool> {
        matches!(self.kind(), Kind::True | Kind::False).then(|| self.is_true())
    }

    /// A number, also when it is written as a string.
    pub fn float(self) -> Option<f64> {
        self.number::<f64>().filter(|number| number.is_finite())
    }

    /// As [`Self::float`], but exact above 2^53.
    #[inline]
    pub fn int(self) -> Option<i64> {
        match self.raw() {
            [] => None,
            digits if digits.len() <= 18 && digits.iter().all(u8::is_ascii_digit) => {
                Some(digits.iter().fold(0, |sum, digit| 10 * sum + i64::from(digit - b'0')))
            }
            _ => self.number().or_else(|| self.float().map(|number| number as i64)),
        }
    }

    fn number<T: std::str::FromStr>(self) -> Option<T> {
        let scalar = matches!(self.kind(), Kind::Number | Kind::Text);
        scalar.then(|| str::from_utf8(self.raw()).ok()?.parse().ok())?
    }

    /// The sum of those of these members that are numbers.
    pub fn total<const N: usize>(self, keys: [&str; N]) -> Option<i64> {
        self.pick(keys).into_iter().filter_map(Self::int).reduce(i64::saturating_add)
    }

    /// A string's text, any other value as compact JSON, and nothing for `null`.
    pub fn string(self) -> Cow<'a, str> {
        match self.kind() {
            Kind::EscapedText => owned_text(unescape(self.raw())).into(),
            Kind::List | Kind::Object => {
                let mut compact = Vec::with_capacity(self.raw().len());
                self.write_compact(&mut compact);
                owned_text(compact).into()
            }
            _ => str::from_utf8(self.raw())
                .map_or_else(|_| String::from_utf8_lossy(self.raw()), Cow::Borrowed),
        }
    }

    /// A name or id: `None` where it is missing or empty, or is a list or an object.
    pub fn label(self) -> Option<String> {
        let usable = (self.is_text() || self.kind() == Kind::Number) && !self.raw().is_empty();
        usable.then(|| self.string().into_owned())
    }

    /// The text of a message or result, which is a string or a list of blocks.
    pub fn content(self) -> Cow<'a, str> {
        if !self.is_list() {
            return self.string();
        }
        let blocks: Vec<_> =
            self.items().map(|block| block.get("text").or(block).string()).collect();
        blocks.join("\n").into()
    }

    /// The length of [`Self::content`] in characters, without making it. An image has none.
    pub fn content_chars(self) -> usize {
        if self.is_list() {
            let blocks = self.items().filter(|block| !block.get("type").is("image"));
            let lines = blocks.map(|block| block.get("text").or(block).content_chars() + 1);
            return lines.sum::<usize>().saturating_sub(1);
        }
        chars_of(self.raw(), self.kind() == Kind::EscapedText)
    }

    fn write_compact(self, out: &mut Vec<u8>) {
        match self.kind() {
            Kind::Null => out.extend(b"null"),
            Kind::Text | Kind::EscapedText => {
                out.push(b'"');
                out.extend(self.raw());
                out.push(b'"');
            }
            kind @ (Kind::List | Kind::Object) => {
                let object = kind == Kind::Object;
                out.push(if object { b'{' } else { b'[' });
                for (index, child) in self.children(kind).enumerate() {
                    if index > 0 {
                        out.push(if object && index % 2 == 1 { b':' } else { b',' });
                    }
                    child.write_compact(out);
                }
                out.push(if object { b'}' } else { b']' });
            }
            _ => out.extend(self.raw()),
        }
    }
}

/// Past the end if `name` is none of them. Inlined, constant keys become a few integer compares.
#[inline(always)]
fn position(keys: &[&str], name: &[u8]) -> usize {
    let mut index = 0;
    while index < keys.len() && keys[index].as_bytes() != name {
        index += 1;
    }
    index
}

fn owned_text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into())
}

/// How many characters `raw` decodes to. Every output is measured, so most bytes are only counted.
fn chars_of(raw: &[u8], has_escapes: bool) -> usize {
    const BLOCK: usize = 128;
    let is_start = |byte: u8| byte as i8 >= -0x40;
    vectorised(
        #[inline(always)]
        || {
            let (mut chars, mut at) = (0, 0);
            while at < raw.len() {
                let (rest, mut padded) = (&raw[at..], [0x80; BLOCK + 1]);
                let block = rest.first_chunk().unwrap_or_else(|| {
                    padded[..rest.len()].copy_from_slice(rest);
                    &padded
                });
                let (mut starts, mut is_plain) = (0u8, true);
                for (&byte, &next) in block[..BLOCK].iter().zip(&block[1..]) {
                    let escapes = has_escapes & (byte == b'\\');
                    starts += u8::from(is_start(byte) & !escapes);
                    is_plain &= !(escapes & ((next == b'\\') | (next == b'u')));
                }
                let end = raw.len().min(at + BLOCK);
                if is_plain {
                    (chars, at) = (chars + usize::from(starts), end);
                }
                while at < end {
                    let (length, is_char) = match raw[at..] {
                        // The second half of a surrogate pair.
                        [b'\\', b'u', b'd' | b'D', b'c'..=b'f' | b'C'..=b'F', ..] => (6, false),
                        [b'\\', b'u', ..] => (6, true),
                        [b'\\', ..] => (2, true),
                        _ => (1, is_start(raw[at])),
                    };
                    (chars, at) = (chars + usize::from(is_char), at + length);
                }
            }
            chars
        },
    )
}

/// Decodes the inside of a JSON string. Half a surrogate pair becomes U+FFFD.
fn unescape(mut raw: &[u8]) -> Vec<u8> {
    let unit = |raw: &[u8]| {
        let digits = raw.strip_prefix(b"\\u")?.get(..4)?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut out = Vec::with_capacity(raw.len());
    while let Some(at) = copy_to_backslash(raw, &mut out) {
        raw = &raw[at..];
        if let Some(first) = unit(raw) {
            let units = [first, unit(&raw[6..]).unwrap_or(0)];
            let decoded = char::decode_utf16(units).next().and_then(Result::ok);
            let character = decoded.unwrap_or(char::REPLACEMENT_CHARACTER);
            out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
            raw = &raw[6 * character.len_utf16()..];
            continue;
        }
        out.extend(raw.get(1).map(|&letter| match letter {
            b'n' => b'\n',
            b't' => b'\t',
            b'r' => b'\r',
            b'b' => 8,
            b'f' => 12,
            other => other,
        }));
        raw = raw.get(2..).unwrap_or_default();
    }
    out
}

/// Copies what comes before the first backslash, and says where that is. Outputs have one every
/// few words, too close together for a search and a copy of their own.
#[inline]
fn copy_to_backslash(raw: &[u8], out: &mut Vec<u8>) -> Option<usize> {
    const ONES: u128 = u128::MAX / 0xFF;
    let (words, tail) = raw.as_chunks::<16>();
    for (index, word) in words.iter().enumerate() {
        out.extend_from_slice(word);
        let others = u128::from_le_bytes(*word) ^ (ONES * u128::from(b'\\'));
        // The lowest zero byte is the first to borrow.
        let zeros = others.wrapping_sub(ONES) & !others & (ONES << 7);
        if zeros != 0 {
            let at = zeros.trailing_zeros() as usize / 8;
            out.truncate(out.len() - 16 + at);
            return Some(16 * index + at);
        }
    }
    let at = tail.iter().position(|&byte| byte == b'\\');
    out.extend_from_slice(&tail[..at.unwrap_or(tail.len())]);
    Some(raw.len() - tail.len() + at?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse::Flaw;

    #[test]
    fn characters_are_counted_as_decoded_wherever_a_block_ends() {
        for piece in [r"\n", r"\\", r"\\u", r"\\\\n", r"\u00e9", r"\ud83d\ude00", "é😀"] {
            for before in 0..300 {
                let json = format!(r#"["{}{piece}b{piece}"]"#, "a".repeat(before));
                let document = Document::parse(json.as_bytes()).unwrap();
                let text = document.root().first();
                assert_eq!(text.content_chars(), text.string().chars().count(), "{json}");
            }
        }
    }

    #[test]
    fn escapes_decode_wherever_they_stand() {
        for (before, after) in (0..40).flat_map(|before| (0..40).map(move |after| (before, after)))
        {
            let (before, after) = ("]".repeat(before), "é".repeat(after));
            let decoded = unescape(format!(r"{before}\n{after}\\").as_bytes());
            assert_eq!(decoded, format!("{before}\n{after}\\").as_bytes());
        }
    }

    #[test]
    fn strings_decode_whatever_an_agent_wrote() {
        let text = br#" { "\u0061" : ["x\n\"\\", "\ud83d\ude00\ud83d!\u00e9", NaN, {"b": 1e3}] } "#;
        let document = Document::parse(text).unwrap();
        let items: Vec<_> = document.root().get("a").items().map(Json::string).collect();
        assert_eq!(items, ["x\n\"\\", "😀\u{fffd}!é", "", r#"{"b":1e3}"#]);
    }

    #[test]
    fn every_proper_prefix_is_cut_and_not_invalid() {
        let text = br#"{"a": [1, -2.5e3, true, null, {}, []], "b": {"c": "d\"\\"}}"#;
        let mut tape = Tape::default();
        for length in 0..text.len() {
            assert_eq!(tape.parse(&text[..length]).err(), Some(Flaw::Cut), "{length}");
            tape.root(text).string();
        }
        assert_eq!(tape.parse(text).unwrap().bytes, text.len());
    }

    #[test]
    fn broken_structure_is_refused() {
        for text in [r#"{"a" 1}"#, "[1 2]", "[1,]", r#"{"a":1]"#, "[tru]", "{1:2}", "[\"a\nb\"]"] {
            assert_eq!(Tape::default().parse(text.as_bytes()).err(), Some(Flaw::Invalid(0)));
        }
    }
}
