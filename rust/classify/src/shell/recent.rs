//! Remembers recent commands, since agents repeat a third of theirs and hashing beats parsing.

use xxhash_rust::xxh3::xxh3_128;

use crate::meanings::Meaning;

/// 128 KB, which stays in the processor's second-level cache.
const SLOTS: usize = 8192;

#[derive(Default)]
pub struct Recent(Vec<(u64, Meaning)>);

impl Recent {
    /// One half of the hash picks the slot and the other is compared, so a lookup errs once in 2⁶⁴.
    #[inline]
    pub fn get_or(&mut self, command: &[u8], judge: impl FnOnce() -> Meaning) -> Meaning {
        let hash = xxh3_128(command);
        let (slot, tag) = ((hash >> 64) as usize % SLOTS, hash as u64);
        if let Some(&(known, meaning)) = self.0.get(slot)
            && known == tag
        {
            return meaning;
        }
        let meaning = judge();
        self.0.resize(SLOTS, (0, meaning));
        self.0[slot] = (tag, meaning);
        meaning
    }
}
