//! Equal for equal calls and outputs.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

#[inline]
pub fn hash(parts: &[&[u8]]) -> u64 {
    parts.iter().fold(0, |seed, part| xxh3_64_with_seed(part, seed))
}

/// Zero is kept for "unknown".
#[inline]
pub fn known_hash(hash: u64) -> u32 {
    (hash as u32).max(1)
}

/// Hashes the calls of one tool, given their inputs.
#[inline]
pub fn call_hash(tool: &[u8]) -> impl Fn(&[u8]) -> u32 + use<> {
    let seed = xxh3_64(tool);
    move |input| known_hash(xxh3_64_with_seed(input, seed))
}
