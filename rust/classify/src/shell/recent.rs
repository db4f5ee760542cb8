//! Remembers recent commands, since agents repeat a third of theirs and hashing beats parsing.

use xxhash_rust::xxh3::xxh3_128;

/// Under 200 KB, which stays in the processor's second-level cache.
const SLOTS: usize = 8192;

pub struct Recent<T>(Vec<(u64, T)>);

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Copy> Recent<T> {
    /// One half of the hash picks the slot and the other is compared, so a lookup errs once in 2⁶⁴.
    #[inline]
    pub fn get_or(&mut self, command: &[u8], judge: impl FnOnce() -> T) -> T {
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
