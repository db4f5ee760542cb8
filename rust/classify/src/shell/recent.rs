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

/// One half of a command's hash picks the slot and the other is compared, so a lookup errs once
/// in 2⁶⁴.
#[derive(Clone, Copy, Default)]
pub struct Fingerprint {
    slot: usize,
    tag: u64,
}

impl Fingerprint {
    #[inline]
    pub fn of(command: &[u8]) -> Self {
        let hash = xxh3_128(command);
        Self { slot: (hash >> 64) as usize % SLOTS, tag: hash as u64 }
    }
}

impl<T: Copy> Recent<T> {
    /// What the command's slot holds, and whether that is the command's own.
    #[inline]
    pub fn peek(&self, command: Fingerprint) -> Option<(T, bool)> {
        self.0.get(command.slot).map(|&(tag, meaning)| (meaning, tag == command.tag))
    }

    #[inline]
    pub fn get_or(&mut self, command: Fingerprint, judge: impl FnOnce() -> T) -> T {
        if let Some((meaning, true)) = self.peek(command) {
            return meaning;
        }
        let meaning = judge();
        self.0.resize(SLOTS, (0, meaning));
        self.0[command.slot] = (command.tag, meaning);
        meaning
    }
}
