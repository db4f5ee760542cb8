//! Numbers keys by their fingerprints, without keeping their text.

use markov_base::memory::{filled, prefetch};
use markov_base::vector::vectorised;
use xxhash_rust::xxh3::xxh3_128;

/// How far ahead of a lookup its bucket is fetched.
const LOOKAHEAD: usize = 24;
const SLOTS: usize = 4;

/// The number of a key that is not there.
pub const ABSENT: u32 = u32::MAX;

/// A hash of a key's parts, of which 96 bits are compared: among a billion runs, the chance that
/// any two are confused is below 1 in 10^11. Parts combine by addition, in any order.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Fingerprint(pub u128);

impl Fingerprint {
    #[inline(always)]
    pub fn of_id(id: &[u8]) -> Self {
        <&[u8; 36]>::try_from(id).map_or_else(|_| Self(xxh3_128(id)), Self::of_uuid)
    }

    /// With its length known, the hash is a few instructions and is inlined.
    #[inline(always)]
    pub fn of_uuid(id: &[u8; 36]) -> Self {
        Self(xxh3_128(id))
    }

    /// A null label adds nothing, like a column that is absent.
    pub fn of_label(column: usize, label: &[u8]) -> Self {
        if label.is_empty() {
            return Self(0);
        }
        // A seed would not do: it only flips some bits of a short text, so that the id and task of
        // one run could add up to those of another.
        Self(xxh3_128([xxh3_128(label), column as u128].map(u128::to_le_bytes).as_flattened()))
    }

    #[inline]
    pub fn and(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
    }

    #[inline]
    pub fn without(self, part: Self) -> Self {
        Self(self.0.wrapping_sub(part.0))
    }
}

/// The bits of a fingerprint that are compared. The first two words also choose a bucket.
pub type Words = [u32; 3];

/// By the one word of a key that has no say in its place in an index.
#[inline(always)]
pub fn share_of(key: Words, shares: usize) -> usize {
    ((u64::from(key[2]) * shares as u64) >> 32) as usize
}

pub trait Keyed {
    fn words(&self) -> Words;
}

impl Keyed for Words {
    #[inline(always)]
    fn words(&self) -> Words {
        *self
    }
}

impl Keyed for Fingerprint {
    #[inline(always)]
    fn words(&self) -> Words {
        [(self.0 >> 96) as u32, (self.0 >> 64) as u32, self.0 as u32]
    }
}

/// One cache line, whose slots fill from the front and are compared all at once.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Bucket {
    words: [[u32; SLOTS]; 3],
    /// One more than each key's number; zero in an empty slot.
    ordinals: [u32; SLOTS],
}

impl Bucket {
    /// Zero if the key is not here. It has no branch, since which slot matches is random.
    #[inline(always)]
    fn ordinal_of(&self, key: Words) -> u32 {
        let [a, b, c] = &self.words;
        let matched: [u32; SLOTS] = std::array::from_fn(|slot| {
            let differing = (a[slot] ^ key[0]) | (b[slot] ^ key[1]) | (c[slot] ^ key[2]);
            self.ordinals[slot] & u32::from(differing == 0).wrapping_neg()
        });
        matched.into_iter().fold(0, |all, ordinal| all | ordinal)
    }

    #[inline(always)]
    fn is_full(&self) -> bool {
        self.ordinals[SLOTS - 1] != 0
    }

    #[inline(always)]
    fn push(&mut self, key: Words, ordinal: u32) {
        let slot = self.ordinals.iter().filter(|&&ordinal| ordinal != 0).count();
        self.ordinals[slot] = ordinal;
        self.words.iter_mut().zip(key).for_each(|(words, word)| words[slot] = word);
    }
}

/// Open addressing over buckets: most lookups touch one cache line, which can be prefetched.
pub struct Index {
    buckets: Vec<Bucket>,
    len: usize,
}

impl Index {
    pub fn with_capacity(keys: usize) -> Self {
        Self { buckets: filled(Bucket::default(), (keys + keys / 2) / SLOTS + 16), len: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Replaces `numbers` with each key's number. New keys take the next numbers, in order.
    pub fn number(&mut self, keys: &[impl Keyed], numbers: &mut Vec<u32>) {
        numbers.clear();
        keys.iter().take(LOOKAHEAD).for_each(|key| self.fetch(Some(key)));
        numbers.resize(keys.len(), 0);
        vectorised(
            #[inline(always)]
            || {
                for (position, (number, key)) in numbers.iter_mut().zip(keys).enumerate() {
                    self.fetch(keys.get(position + LOOKAHEAD));
                    *number = self.number_one(key.words());
                }
            },
        );
    }

    /// As [`Self::number`], but quicker where most keys are known.
    pub fn number_known(&mut self, keys: &[impl Keyed], numbers: &mut Vec<u32>) {
        numbers.clear();
        self.find(keys, numbers);
        for (number, key) in numbers.iter_mut().zip(keys).filter(|it| *it.0 == ABSENT) {
            *number = self.number_one(key.words());
        }
    }

    #[inline(always)]
    pub fn number_one(&mut self, key: Words) -> u32 {
        self.number_or(key, self.len as u32)
    }

    /// The key's number, which becomes `new` if it has none.
    #[inline(always)]
    pub fn number_or(&mut self, key: Words, new: u32) -> u32 {
        let (bucket, ordinal) = self.probe(key, self.home(key));
        if ordinal != 0 {
            return ordinal - 1;
        }
        self.len += 1;
        self.buckets[bucket].push(key, new + 1);
        if self.len * 4 > self.buckets.len() * SLOTS * 3 {
            self.grow();
        }
        new
    }

    /// Appends each key's number, or [`ABSENT`].
    #[inline(never)]
    pub fn find(&self, keys: &[impl Keyed], numbers: &mut Vec<u32>) {
        let first = numbers.len();
        numbers.resize(first + keys.len(), ABSENT);
        vectorised(
            #[inline(always)]
            || self.find_into(keys, &mut numbers[first..]),
        );
    }

    #[inline(always)]
    fn find_into(&self, keys: &[impl Keyed], numbers: &mut [u32]) {
        const STRIDE: usize = u64::BITS as usize;
        keys.iter().take(LOOKAHEAD).for_each(|key| self.fetch(Some(key)));
        // The few keys that may have spilled into a later bucket are marked, without a branch, and
        // settled a stride later.
        let (next, mut marked) = (|at: usize| self.after(self.home(keys[at].words())), (0, 0));
        for first in (0..keys.len() + STRIDE).step_by(STRIDE) {
            let (own, mut marks) = (first.min(keys.len())..keys.len().min(first + STRIDE), 0);
            for (at, (number, key)) in numbers[own.clone()].iter_mut().zip(&keys[own]).enumerate() {
                prefetch(keys, first + at + 4 * LOOKAHEAD);
                self.fetch(keys.get(first + at + LOOKAHEAD));
                let bucket = &self.buckets[self.home(key.words())];
                *number = bucket.ordinal_of(key.words()).wrapping_sub(1);
                marks |= u64::from((*number == ABSENT) & bucket.is_full()) << at;
            }
            for_each_bit((first, marks), |at| prefetch(&self.buckets, next(at)));
            for_each_bit(std::mem::replace(&mut marked, (first, marks)), |at| {
                numbers[at] = self.probe(keys[at].words(), next(at)).1.wrapping_sub(1);
            });
        }
    }

    #[inline(always)]
    fn fetch(&self, key: Option<&impl Keyed>) {
        if let Some(key) = key {
            prefetch(&self.buckets, self.home(key.words()));
        }
    }

    #[inline(always)]
    fn home(&self, key: Words) -> usize {
        let high = u64::from(key[0]) << 32 | u64::from(key[1]);
        ((u128::from(high) * self.buckets.len() as u128) >> 64) as usize
    }

    #[inline(always)]
    fn after(&self, bucket: usize) -> usize {
        if bucket + 1 == self.buckets.len() { 0 } else { bucket + 1 }
    }

    /// The bucket that holds the key and its ordinal, or the bucket where it belongs and zero.
    #[inline(always)]
    fn probe(&self, key: Words, mut at: usize) -> (usize, u32) {
        loop {
            let bucket = &self.buckets[at];
            let ordinal = bucket.ordinal_of(key);
            if (ordinal != 0) | !bucket.is_full() {
                return (at, ordinal);
            }
            at = self.after(at);
        }
    }

    /// Homes rise with the hash, so both tables are walked from front to back.
    #[cold]
    fn grow(&mut self) {
        let larger = filled(Bucket::default(), self.buckets.len() * 3 / 2);
        for old in std::mem::replace(&mut self.buckets, larger) {
            for slot in (0..SLOTS).take_while(|&slot| old.ordinals[slot] != 0) {
                let key = old.words.map(|words| words[slot]);
                let (bucket, _) = self.probe(key, self.home(key));
                self.buckets[bucket].push(key, old.ordinals[slot]);
            }
        }
    }
}

/// Visits the positions of the bits that are set, counting from `first`.
#[inline(always)]
pub fn for_each_bit((first, mut bits): (usize, u64), mut visit: impl FnMut(usize)) {
    while bits != 0 {
        visit(first + bits.trailing_zeros() as usize);
        bits &= bits - 1;
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn numbers_keys_as_a_map_does_while_it_grows() {
        let id = |n: u32| format!("{:036}", n.wrapping_mul(2_654_435_761) % 5000);
        let key = |n: u32| Fingerprint::of_id(id(n).as_bytes());
        let (mut index, mut known) = (Index::with_capacity(0), HashMap::new());
        for batch in (0..6000).step_by(1000).map(|first| first..first + 1000) {
            let keys: Vec<_> = batch.clone().map(key).collect();
            let (mut found, mut numbered) = (Vec::new(), Vec::new());
            index.find(&keys, &mut found);
            let seen = batch.clone().map(|n| known.get(&id(n)).copied().unwrap_or(ABSENT));
            assert_eq!(found, seen.collect::<Vec<_>>());
            index.number(&keys, &mut numbered);
            for (n, number) in batch.zip(numbered) {
                let next = known.len() as u32;
                assert_eq!(number, *known.entry(id(n)).or_insert(next));
            }
        }
        assert_eq!(index.len(), known.len());
    }
}
