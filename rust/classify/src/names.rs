//! A table of words, in which a name may start or end with `*`.
//!
//! Most words are short and most lookups fail, so a word is known by its first eight bytes and a
//! miss is usually one test. A general hash map spent a quarter of the time of a whole command.

use memchr::memmem;

#[derive(Clone, Copy)]
pub struct Key<'a> {
    pub text: &'a [u8],
    /// The first eight bytes, padded with zeros.
    head: u64,
}

impl<'a> Key<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        let padded = || text.iter().rfold(0, |head, &byte| head << 8 | u64::from(byte));
        Self { text, head: text.first_chunk().map_or_else(padded, |it| u64::from_le_bytes(*it)) }
    }

    /// As `new`, with no loop: it loads eight bytes around the word and drops the others.
    #[inline(always)]
    pub fn within(source: &'a [u8], start: usize, end: usize) -> Self {
        let text = &source[start..end];
        let from = start.min(source.len().saturating_sub(8));
        match source[from..].first_chunk() {
            Some(bytes) if !text.is_empty() => {
                let mask = u64::MAX >> (64 - 8 * text.len().min(8));
                Self { text, head: u64::from_le_bytes(*bytes) >> (8 * (start - from)) & mask }
            }
            _ => Self::new(text),
        }
    }

    #[inline(always)]
    fn hash(self) -> usize {
        ((self.head ^ self.text.len() as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 40) as usize
    }
}

#[derive(Clone)]
struct Name<T> {
    head: u64,
    name: Box<[u8]>,
    value: T,
}

#[derive(Clone)]
pub struct Names<T> {
    entries: Vec<Name<T>>,
    /// Open addressing over `entries`, counted from 1. A power of two long, and mostly empty.
    slots: Vec<u32>,
    /// The last to be added is tried first, so that an extension overrides what it extends.
    wildcards: Vec<Name<T>>,
    /// A bit for each byte, modulo 64, that can start, or end, a word that a wildcard takes.
    starts: u64,
    ends: u64,
}

impl<T> Default for Names<T> {
    fn default() -> Self {
        Self { entries: Vec::new(), slots: Vec::new(), wildcards: Vec::new(), starts: 0, ends: 0 }
    }
}

impl<S: AsRef<str>> FromIterator<S> for Names<()> {
    fn from_iter<I: IntoIterator<Item = S>>(words: I) -> Self {
        let mut names = Self::default();
        words.into_iter().for_each(|word| names.insert(word.as_ref(), ()));
        names
    }
}

fn bit(byte: u8) -> u64 {
    1 << (byte % 64)
}

impl<T> Names<T> {
    pub fn insert(&mut self, name: &str, value: T) {
        let key = Key::new(name.as_bytes());
        let entry = Name { head: key.head, name: key.text.into(), value };
        match *key.text {
            [b'*'] | [b'*', .., b'*'] => self.starts = u64::MAX,
            [b'*', .., last] => self.ends |= bit(last),
            [first, .., b'*'] => self.starts |= bit(first),
            _ => return self.insert_exact(key, entry),
        }
        self.wildcards.push(entry);
    }

    fn insert_exact(&mut self, key: Key<'_>, entry: Name<T>) {
        if self.slots.len() < 4 * (self.entries.len() + 1) {
            self.slots = vec![0; (2 * self.slots.len()).max(32)];
            for (entry, number) in self.entries.iter().zip(1..) {
                let slot = self.slot(Key::new(&entry.name));
                self.slots[slot] = number;
            }
        }
        let slot = self.slot(key);
        match self.slots[slot] {
            0 => {
                self.entries.push(entry);
                self.slots[slot] = self.entries.len() as u32;
            }
            number => self.entries[number as usize - 1] = entry,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty() && self.wildcards.is_empty()
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.entries.iter().chain(&self.wildcards).map(|entry| &entry.value)
    }

    /// Where `key` is, or would go.
    #[inline(always)]
    fn slot(&self, key: Key<'_>) -> usize {
        let mut slot = key.hash();
        loop {
            slot &= self.slots.len() - 1;
            let Some(entry) = self.in_slot(slot) else { return slot };
            let length = key.text.len();
            if entry.head == key.head
                && entry.name.len() == length
                && (length <= 8 || *entry.name == *key.text)
            {
                return slot;
            }
            slot += 1;
        }
    }

    #[inline(always)]
    fn in_slot(&self, slot: usize) -> Option<&Name<T>> {
        self.entries.get((self.slots[slot] as usize).wrapping_sub(1))
    }

    #[inline(always)]
    pub fn exact(&self, key: Key<'_>) -> Option<&T> {
        if self.entries.is_empty() {
            return None;
        }
        self.in_slot(self.slot(key)).map(|entry| &entry.value)
    }

    #[inline(always)]
    pub fn get(&self, key: Key<'_>) -> Option<&T> {
        if let Some(value) = self.exact(key) {
            return Some(value);
        }
        let (&first, &last) = (key.text.first()?, key.text.last()?);
        let possible = self.starts & bit(first) | self.ends & bit(last);
        if possible == 0 { None } else { self.wildcard(key.text) }
    }

    /// As `get`, in a table of lower-case names.
    pub fn in_any_case(&self, word: &[u8]) -> Option<&T> {
        if !word.iter().any(u8::is_ascii_uppercase) {
            return self.get(Key::new(word));
        }
        let mut buffer = [0; 64];
        let lower = buffer.get_mut(..word.len())?;
        lower.iter_mut().zip(word).for_each(|(to, from)| *to = from.to_ascii_lowercase());
        self.get(Key::new(lower))
    }

    fn wildcard(&self, word: &[u8]) -> Option<&T> {
        // Comparing one byte first saves most calls to memcmp.
        let fits = |name: &[u8]| match name {
            [b'*'] => true,
            [b'*', middle @ .., b'*'] => memmem::find(word, middle).is_some(),
            [b'*', end @ ..] => word.last() == end.last() && word.ends_with(end),
            [start @ .., _] => word.first() == start.first() && word.starts_with(start),
            [] => false,
        };
        self.wildcards.iter().rev().find(|entry| fits(&entry.name)).map(|entry| &entry.value)
    }
}

pub fn is_assignment(word: &[u8]) -> bool {
    let name = word.iter().take_while(|&&it| it.is_ascii_alphanumeric() || it == b'_').count();
    name > 0 && matches!(word[name..], [b'=', ..] | [b'+', b'=', ..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_found_wherever_it_lies_and_whatever_shares_its_head() {
        let words: Vec<_> = (0..300).map(|n| format!("{}{n}", "a".repeat(n % 12))).collect();
        let mut names = Names::default();
        words.iter().zip(0..).for_each(|(word, number)| names.insert(word, number));
        for (word, number) in words.iter().zip(0..) {
            for (before, after) in [("", ""), ("x", ""), ("12345678", "y"), ("", "12345678")] {
                let source = format!("{before}{word}{after}");
                let key = Key::within(source.as_bytes(), before.len(), before.len() + word.len());
                assert_eq!(names.get(key), Some(&number));
            }
            assert_eq!(names.get(Key::new(format!("{word}z").as_bytes())), None);
        }
    }

    #[test]
    fn an_exact_name_beats_wildcards_and_a_later_wildcard_an_earlier() {
        let mut names = Names::default();
        for name in ["test-compile", "*test*", "build*", "*.a"] {
            names.insert(name, name);
        }
        let found = ["test-compile", "pytests", "build-tests", "libtest.a", "lint", ""]
            .map(|word| names.get(Key::new(word.as_bytes())).copied().unwrap_or("none"));
        assert_eq!(found, ["test-compile", "*test*", "build*", "*.a", "none", "none"]);
    }
}
