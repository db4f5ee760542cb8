//! Small numbers for repeated text.

use std::hash::BuildHasher;

use arrow_array::{Array, ArrayRef};
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::text::{NULL_KEY, Text};

/// The label of a null.
pub const NO_LABEL: u32 = 0;
const UNSEEN: u32 = u32::MAX;

/// Many strings in one allocation.
#[derive(Clone, Default)]
pub struct Strings {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Strings {
    #[inline]
    pub fn push(&mut self, text: &[u8]) {
        self.bytes.extend_from_slice(text);
        self.ends.push(self.bytes.len());
    }

    #[inline]
    pub fn get(&self, position: usize) -> &[u8] {
        let start = position.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.bytes[start..self.ends[position]]
    }

    pub fn string(&self, position: usize) -> String {
        String::from_utf8_lossy(self.get(position)).into_owned()
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
    }

    pub fn first_not_utf8(&self) -> Option<usize> {
        let is_invalid = |&position: &usize| str::from_utf8(self.get(position)).is_err();
        if self.bytes.is_ascii() { None } else { (0..self.len()).find(is_invalid) }
    }
}

/// Numbers distinct strings from one, in the order they are first seen. Empty text is a null.
pub struct Interner {
    names: Strings,
    labels: HashTable<u32>,
    hasher: RandomState,
}

impl Default for Interner {
    fn default() -> Self {
        let mut names = Strings::default();
        names.push(b"");
        Self { names, labels: HashTable::new(), hasher: RandomState::default() }
    }
}

impl Interner {
    #[inline]
    pub fn label(&mut self, text: &[u8]) -> u32 {
        if text.is_empty() {
            return NO_LABEL;
        }
        let Self { names, labels, hasher } = self;
        let hash = hasher.hash_one(text);
        if let Some(&label) = labels.find(hash, |&label| names.get(label as usize) == text) {
            return label;
        }
        let label = names.len() as u32;
        names.push(text);
        labels.insert_unique(hash, label, |&label| hasher.hash_one(names.get(label as usize)));
        label
    }

    /// By label; the first is the empty name of [`NO_LABEL`].
    pub fn names(&self) -> &Strings {
        &self.names
    }
}

/// Labels the rows of one column, batch after batch, hashing each dictionary entry only once.
#[derive(Default)]
pub struct Labeler {
    interner: Interner,
    dictionary: Option<ArrayRef>,
    by_key: Vec<u32>,
    spare: Vec<u8>,
}

impl Labeler {
    pub fn names(&self) -> &Strings {
        self.interner.names()
    }

    /// Appends the label of each of `rows` to `labels`.
    pub fn label(&mut self, text: &Text, rows: impl Iterator<Item = usize>, labels: &mut Vec<u32>) {
        if let Text::Dictionary { source, .. } = text {
            self.adopt(source);
        }
        let Self { interner, by_key, spare, .. } = self;
        let mut look_up =
            |text: &Text, row| interner.label(text.get(row, spare).unwrap_or_default());
        let Text::Dictionary { keys, values, .. } = text else {
            return labels.extend(rows.map(|row| look_up(text, row)));
        };
        let (keys, by_key) = (&keys[..], &mut by_key[..]);
        labels.extend(rows.map(|row| match (keys[row], by_key.get_mut(keys[row] as usize)) {
            (key, Some(label)) => {
                if *label == UNSEEN {
                    *label = look_up(values, key as usize);
                }
                *label
            }
            (key, None) => {
                debug_assert_eq!(key, NULL_KEY);
                NO_LABEL
            }
        }));
    }

    /// Holding on to the dictionary keeps its address from being reused by another.
    fn adopt(&mut self, dictionary: &ArrayRef) {
        let known = self.dictionary.as_ref();
        if !known.is_some_and(|known| known.to_data().ptr_eq(&dictionary.to_data())) {
            self.by_key.clear();
            self.by_key.resize(dictionary.len(), UNSEEN);
            self.dictionary = Some(dictionary.clone());
        }
    }
}
