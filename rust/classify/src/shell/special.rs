//! Finds the next byte that ends a word or needs a closer look, 64 bytes at a time.

use super::byte_set::{BLOCK, ByteSet, Tester};

pub const SPECIAL: ByteSet = ByteSet::of(b" \t\r\n;&|<>()'\"\\$`");

/// Remembers the special bytes of one block of one text, as bits.
#[derive(Default)]
pub struct Specials {
    end: usize,
    bits: u64,
}

impl Specials {
    /// A bit for each of the next few special bytes, counted from `at`, which never goes back.
    #[inline(always)]
    pub fn ahead(&mut self, text: &[u8], at: usize) -> u64 {
        if at >= self.end {
            (self.end, self.bits) = (at + BLOCK, block(text, at));
        }
        self.bits >> (at + BLOCK - self.end)
    }

    /// The first special byte from `at`, or the end.
    #[inline(always)]
    pub fn next(&mut self, text: &[u8], mut at: usize) -> usize {
        loop {
            let ahead = self.ahead(text, at);
            if ahead != 0 {
                return at + ahead.trailing_zeros() as usize;
            }
            at = self.end;
        }
    }
}

/// The end of a short text counts as special.
#[inline(never)]
fn block(text: &[u8], at: usize) -> u64 {
    let [special] = Tester::with_best(
        #[inline(always)]
        |it| it.members(&[SPECIAL], text, at),
    );
    special | 1_u64.unbounded_shl(text.len().saturating_sub(at).min(BLOCK) as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_agree_with_a_plain_search() {
        for byte in 0..=u8::MAX {
            for length in [1, 15, 16, 17, 47, 63, 64, 65, 130] {
                for place in 0..length {
                    let mut text = vec![b'a'; length];
                    text[place] = byte;
                    let expected = if SPECIAL.holds(byte) { place } else { length };
                    let mut specials = Specials::default();
                    assert_eq!(specials.next(&text, 0), expected);
                    assert_eq!(specials.next(&text, length.min(expected + 1)), length);
                }
            }
        }
    }
}
