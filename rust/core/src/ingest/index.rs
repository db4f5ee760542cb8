//! Numbers keys by their fingerprints, without keeping their text.

use xxhash_rust::xxh3::{xxh3_128, xxh3_128_with_seed};

use crate::memory::{large_vec, prefetch};

/// How far ahead of a lookup its slot is fetched.
const LOOKAHEAD: usize = 16;

/// The number of a key that is not there.
pub const ABSENT: u32 = u32::MAX;

/// A hash of a key's parts, of which 96 bits are compared: among a billion runs, the chance that
/// any two are confused is below 1 in 10^11. Parts combine by addition, in any order.
#[derive(Clone, Copy, Default)]
pub struct Fingerprint(u128);

impl Fingerprint {
    #[inline]
    pub fn of_id(id: &[u8]) -> Self {
        Self(xxh3_128(id))
    }

    /// A null label adds nothing, like a column that is absent.
    pub fn of_label(column: usize, label: &[u8]) -> Self {
        Self(if label.is_empty() { 0 } else { xxh3_128_with_seed(label, column as u64 + 1) })
    }

    #[inline]
    pub fn and(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
    }

    #[inline]
    pub fn without(self, part: Self) -> Self {
        Self(self.0.wrapping_sub(part.0))
    }

    fn high(self) -> u64 {
        (self.0 >> 64) as u64
    }

    fn low(self) -> u32 {
        self.0 as u32
    }
}

#[derive(Clone, Copy, Default)]
struct Entry {
    high: u64,
    low: u32,
    /// One more than the key's number; zero in an empty slot.
    ordinal: u32,
}

/// Open addressing with linear probing: a lookup touches one cache line, which can be prefetched.
pub struct Index {
    slots: Vec<Entry>,
    len: usize,
}

impl Index {
    pub fn with_capacity(keys: usize) -> Self {
        Self { slots: large_vec(keys + keys / 2 + 64, Entry::default), len: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Replaces `numbers` with each key's number. New keys take the next numbers, in order.
    pub fn number(&mut self, keys: &[Fingerprint], numbers: &mut Vec<u32>) {
        numbers.clear();
        numbers.extend(keys.iter().enumerate().map(|(position, key)| {
            let slot = self.slot_of(keys, position);
            if self.slots[slot].ordinal != 0 {
                return self.slots[slot].ordinal - 1;
            }
            self.len += 1;
            self.slots[slot] = Entry { high: key.high(), low: key.low(), ordinal: self.len as u32 };
            if self.len * 4 > self.slots.len() * 3 {
                self.grow();
            }
            self.len as u32 - 1
        }));
    }

    /// Appends each key's number, or [`ABSENT`].
    pub fn find(&self, keys: &[Fingerprint], numbers: &mut Vec<u32>) {
        let number = |position| self.slots[self.slot_of(keys, position)].ordinal.wrapping_sub(1);
        numbers.extend((0..keys.len()).map(number));
    }

    #[inline(always)]
    fn slot_of(&self, keys: &[Fingerprint], position: usize) -> usize {
        if let Some(later) = keys.get(position + LOOKAHEAD) {
            prefetch(&self.slots, self.home(later.high()));
        }
        self.probe(keys[position].high(), keys[position].low())
    }

    #[inline]
    fn home(&self, high: u64) -> usize {
        ((u128::from(high) * self.slots.len() as u128) >> 64) as usize
    }

    /// The slot that holds the key, or the empty one where it belongs.
    #[inline]
    fn probe(&self, high: u64, low: u32) -> usize {
        let mut slot = self.home(high);
        loop {
            let entry = &self.slots[slot];
            if (entry.high == high && entry.low == low) || entry.ordinal == 0 {
                return slot;
            }
            slot = if slot + 1 == self.slots.len() { 0 } else { slot + 1 };
        }
    }

    /// Homes rise with the hash, so both tables are walked from front to back.
    #[cold]
    fn grow(&mut self) {
        let larger = large_vec(self.slots.len() * 3 / 2, Entry::default);
        for entry in std::mem::replace(&mut self.slots, larger) {
            if entry.ordinal != 0 {
                let slot = self.probe(entry.high, entry.low);
                self.slots[slot] = entry;
            }
        }
    }
}
