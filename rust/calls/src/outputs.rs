//! What an output's hash also says about the output.
//!
//! Outputs are not kept, and an event's flags are full. So the hash of such an output is a number
//! of a reserved form, which survives in a column of any type, and its key has a bit set.

use xxhash_rust::xxh3::xxh3_64;

/// A script's own words, with no sign of a pass or a failure.
pub const OPEN_ENDED: u32 = 1;
/// It is blank, or says that nothing was found.
pub const NOTHING: u32 = 2;
/// It answers an edit that leaves the program's work alone: one of debugging lines, or of prose.
pub const ASIDE: u32 = 3;

/// In decimal, a marked hash is these digits, the mark, and ten digits of the hash.
const RESERVED: (u64, &[u8]) = (73_019_550, b"73019550");
const KEPT: u64 = 10_000_000_000;

/// Of two marks, the greater stays.
pub fn marked(hash: u64, mark: u32) -> u64 {
    let earlier = if hash / KEPT / 10 == RESERVED.0 { hash / KEPT % 10 } else { 0 };
    (RESERVED.0 * 10 + earlier.max(mark.into())) * KEPT + hash % KEPT
}

/// The key of an `output_hash`, given as text. Its lowest two bits are the mark. Never zero.
#[inline]
pub fn key(hash: &[u8]) -> u32 {
    let mark = match hash.strip_prefix(RESERVED.1) {
        Some([mark @ b'1'..=b'3', rest @ ..]) if rest.len() == 10 => u32::from(mark - b'0'),
        _ => 0,
    };
    ((xxh3_64(hash) as u32) << 2).max(4) | mark
}
