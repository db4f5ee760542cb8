//! Numbers keys by their fingerprints, without keeping their text.

use markov_base::memory::{filled, prefetch};
use xxhash_rust::xxh3::xxh3_128;

/// How far ahead of a lookup its bucket is fetched.
const LOOKAHEAD: usize = 24;
const SLOTS: usize = 4;

/// The number of a key that is not there.
pub const ABSENT: u32 = u32::MAX;

/// A hash of a key's parts, of which 96 bits are compared: among a billion runs, the chance that
/// any two are confused is below 1 in 10^11. Parts combine by addition, in any order.
#[derive(Clone, Copy, Default)]
pub struct Fingerprint(pub u128);

impl Fingerprint {
    #[inline(always)]
    pub fn of_id(id: &[u8]) -> Self {
        // A UUID. With its length known, the hash is a few instructions and is inlined.
        match <&[u8; 36]>::try_from(id) {
            Ok(uuid) => Self(xxh3_128(uuid)),
            Err(_) => Self(xxh3_128(id)),
        }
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

pub trait Keyed {
    fn words(&self) -> Words;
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
        numbers.extend(keys.iter().enumerate().map(|(position, key)| {
            self.fetch(keys.get(position + LOOKAHEAD));
            self.number_one(key.words())
        }));
    }

    #[inline(always)]
    pub fn number_one(&mut self, key: Words) -> u32 {
        let (bucket, ordinal) = self.probe(key, self.home(key));
        if ordinal != 0 {
            return ordinal - 1;
        }
        self.len += 1;
        self.buckets[bucket].push(key, self.len as u32);
        if self.len * 4 > self.buckets.len() * SLOTS * 3 {
            self.grow();
        }
        self.len as u32 - 1
    }

    /// Appends each key's number, or [`ABSENT`].
    #[inline(never)]
    pub fn find(&self, keys: &[impl Keyed], numbers: &mut Vec<u32>) {
        const STRIDE: usize = 256;
        let first = numbers.len();
        numbers.resize(first + keys.len(), ABSENT);
        keys.iter().take(LOOKAHEAD).for_each(|key| self.fetch(Some(key)));
        for (stride, numbers) in numbers[first..].chunks_mut(STRIDE).enumerate() {
            let keys = &keys[stride * STRIDE..];
            // The few keys that may have spilled into a later bucket are set aside, without a branch.
            let (mut unsettled, mut count) = ([0_u8; STRIDE], 0);
            for (position, (number, key)) in numbers.iter_mut().zip(keys).enumerate() {
                prefetch(keys, position + 3 * LOOKAHEAD);
                self.fetch(keys.get(position + LOOKAHEAD));
                let bucket = &self.buckets[self.home(key.words())];
                *number = bucket.ordinal_of(key.words()).wrapping_sub(1);
                unsettled[count % STRIDE] = position as u8;
                count += usize::from((*number == ABSENT) & bucket.is_full());
            }
            let unsettled = unsettled[..count].iter().map(|&position| usize::from(position));
            let next = |position: usize| self.after(self.home(keys[position].words()));
            unsettled.clone().for_each(|position| prefetch(&self.buckets, next(position)));
            for position in unsettled {
                let (_, ordinal) = self.probe(keys[position].words(), next(position));
                numbers[position] = ordinal.wrapping_sub(1);
            }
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
