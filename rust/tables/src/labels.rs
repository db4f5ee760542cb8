//! Small numbers for repeated text.

use std::hash::BuildHasher;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, GenericBinaryArray, OffsetSizeTrait};
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use markov_base::memory::prefetch;
use markov_base::vector::{holds_for_all, is_ascii, vectorised};
use serde::{Deserialize, Serialize};

use crate::text_column::{NULL_KEY, TextColumn};

/// The label of a null.
pub const NO_LABEL: u32 = 0;
const UNSEEN: u32 = u32::MAX;

/// Many strings in one allocation.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Strings {
    #[serde(with = "markov_base::message::block")]
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Strings {
    /// `ends` say where each string ends among the `bytes`.
    pub fn from_parts(bytes: Vec<u8>, ends: Vec<usize>) -> Self {
        Self { bytes, ends }
    }

    #[inline]
    pub fn push(&mut self, text: &[u8]) {
        self.bytes.extend_from_slice(text);
        self.ends.push(self.bytes.len());
    }

    /// Appends every row of an array with no nulls.
    pub fn extend<O: OffsetSizeTrait>(&mut self, array: &GenericBinaryArray<O>) {
        let offsets = array.value_offsets();
        let (first, base) = (offsets[0].as_usize(), self.bytes.len());
        self.bytes.extend_from_slice(&array.value_data()[first..offsets[array.len()].as_usize()]);
        self.ends.extend(offsets[1..].iter().map(|end| end.as_usize() - first + base));
    }

    #[inline]
    pub fn get(&self, position: usize) -> &[u8] {
        let start = position.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.bytes[start..self.ends[position]]
    }

    #[inline]
    pub fn iter_from(&self, first: usize) -> impl ExactSizeIterator<Item = &[u8]> {
        let mut start = first.checked_sub(1).map_or(0, |before| self.ends[before]);
        self.ends[first..]
            .iter()
            .map(move |&end| &self.bytes[std::mem::replace(&mut start, end)..end])
    }

    /// Starts to fetch a string that will soon be read.
    #[inline]
    pub fn prefetch(&self, position: usize) {
        prefetch(&self.bytes, self.ends.get(position.wrapping_sub(1)).copied().unwrap_or(0));
        prefetch(&self.bytes, self.ends.get(position).copied().unwrap_or(0));
    }

    /// Makes room for `count` strings in all, each as long as this one.
    pub fn reserve_like(&mut self, text: &[u8], count: usize) {
        self.bytes.reserve(count * text.len().min(64));
        self.ends.reserve(count);
    }

    pub fn string(&self, position: usize) -> String {
        String::from_utf8_lossy(self.get(position)).into_owned()
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_ascii(&self) -> bool {
        is_ascii(&self.bytes)
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
    }

    pub fn first_empty_from(&self, first: usize) -> Option<usize> {
        let ends = &self.ends[first..];
        let none_is = ends.is_empty()
            || (!self.get(first).is_empty() && holds_for_all(ends, &ends[1..], |a, b| a != b));
        if none_is { None } else { (first..self.len()).find(|&at| self.get(at).is_empty()) }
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
    /// With the labels of the one that these are the [`Self::names`] of.
    pub fn knowing(names: &Strings) -> Self {
        let mut labeler = Self::default();
        (0..names.len()).for_each(|label| _ = labeler.interner.label(names.get(label)));
        labeler
    }

    pub fn names(&self) -> &Strings {
        self.interner.names()
    }

    /// Appends the label of each of `rows` to `labels`.
    pub fn label(
        &mut self,
        text: &TextColumn,
        rows: impl Iterator<Item = usize>,
        labels: &mut Vec<u32>,
    ) {
        if let TextColumn::Dictionary { source, .. } = text {
            self.adopt(source);
        }
        let Self { interner, by_key, spare, .. } = self;
        let mut look_up =
            |text: &TextColumn, row| interner.label(text.get(row, spare).unwrap_or_default());
        let TextColumn::Dictionary { keys, values, .. } = text else {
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

    /// Appends the label of every row. Where all are known already, that takes no branch.
    pub fn label_all(&mut self, text: &TextColumn, labels: &mut Vec<u32>) {
        let first = labels.len();
        if let TextColumn::Dictionary { keys, source, .. } = text {
            self.adopt(source);
            let by_key = &self.by_key[..];
            labels.extend(keys.iter().map(|&key| *by_key.get(key as usize).unwrap_or(&NO_LABEL)));
            if holds_for_all(&labels[first..], keys, |label, _| label != UNSEEN) {
                return;
            }
            labels.truncate(first);
            return self.label(text, 0..text.rows(), labels);
        }
        text.extend_labelled(labels, |text| self.interner.label(text));
    }

    /// Writes `codes[label]` for every row in one pass. False unless the column is a small
    /// dictionary whose keys here all have a label and a code already.
    pub fn recode_known(&mut self, text: &TextColumn, codes: &[u16], out: &mut [u16]) -> bool {
        const NULL: usize = 255;
        let TextColumn::Dictionary { keys, source, .. } = text else { return false };
        if source.len() > NULL {
            return false;
        }
        self.adopt(source);
        let code = |label: u32| codes.get(label as usize).copied().unwrap_or(u16::MAX);
        if self.by_key.len() < 16 && codes.iter().all(|&code| code < 15) {
            let codes = (0..16).map(|key| code(*self.by_key.get(key).unwrap_or(&NO_LABEL)).min(15));
            return recode_few(keys, codes.rev().fold(0, |all, it| all << 4 | u64::from(it)), out);
        }
        let mut by_key = [code(NO_LABEL); NULL + 1];
        by_key.iter_mut().zip(&self.by_key).for_each(|(slot, &label)| *slot = code(label));
        // The low byte of a null's key is `NULL`, and other keys have no more bytes.
        out.iter_mut().zip(keys).for_each(|(slot, &key)| *slot = by_key[usize::from(key as u8)]);
        holds_for_all(out, out, |code, _| code != u16::MAX)
    }

    /// Holding on to the dictionary keeps its address from being reused by another.
    fn adopt(&mut self, dictionary: &ArrayRef) {
        let known = self.dictionary.as_ref();
        let is_same = |known: &ArrayRef| {
            Arc::ptr_eq(known, dictionary) || known.to_data().ptr_eq(&dictionary.to_data())
        };
        if !known.is_some_and(is_same) {
            self.by_key.clear();
            self.by_key.resize(dictionary.len(), UNSEEN);
            self.dictionary = Some(dictionary.clone());
        }
    }
}

/// `codes` has four bits for each key, the last for a null's. False if any row gets all four set.
fn recode_few(keys: &[u32], codes: u64, out: &mut [u16]) -> bool {
    vectorised(
        #[inline(always)]
        || {
            let (low, high, mut greatest) = (codes as u32, (codes >> 32) as u32, 0);
            for (slot, &key) in out.iter_mut().zip(keys) {
                let half = if key & 8 == 0 { low } else { high };
                let code = half >> (key % 8 * 4) & 15;
                (*slot, greatest) = (code as u16, greatest.max(code));
            }
            greatest < 15
        },
    )
}
