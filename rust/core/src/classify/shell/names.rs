//! A table of words, in which a key may start or end with `*`.

use hashbrown::HashMap;
use memchr::memmem;

#[derive(Clone)]
pub struct Names<T> {
    exact: HashMap<Box<[u8]>, T>,
    /// The last to be added is tried first, so that an extension overrides what it extends.
    wildcards: Vec<(Box<[u8]>, T)>,
}

impl<T> Default for Names<T> {
    fn default() -> Self {
        Self { exact: HashMap::new(), wildcards: Vec::new() }
    }
}

impl<T> Names<T> {
    pub fn insert(&mut self, key: &str, value: T) {
        if key.starts_with('*') || key.ends_with('*') {
            self.wildcards.push((key.as_bytes().into(), value));
        } else {
            self.exact.insert(key.as_bytes().into(), value);
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.exact.is_empty() && self.wildcards.is_empty()
    }

    #[inline]
    pub fn exact(&self, word: &[u8]) -> Option<&T> {
        self.exact.get(word)
    }

    #[inline]
    pub fn get(&self, word: &[u8]) -> Option<&T> {
        if self.is_empty() { None } else { self.exact(word).or_else(|| self.wildcard(word)) }
    }

    fn wildcard(&self, word: &[u8]) -> Option<&T> {
        // Comparing one byte first saves most calls to memcmp.
        let fits = |key: &[u8]| match key {
            [b'*'] => true,
            [b'*', middle @ .., b'*'] => memmem::find(word, middle).is_some(),
            [b'*', end @ ..] => word.last() == end.last() && word.ends_with(end),
            [start @ .., _] => word.first() == start.first() && word.starts_with(start),
            [] => false,
        };
        self.wildcards.iter().rev().find(|(key, _)| fits(key)).map(|(_, value)| value)
    }
}
