//! Finds the next byte that ends a word or needs a closer look, 64 bytes at a time.

const BLOCK: usize = 64;

fn is_special(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | b';' | b'&' | b'|' | b'<' | b'>' | b'(' | b')')
        || matches!(byte, b'\'' | b'"' | b'\\' | b'$' | b'`')
}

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
            (self.end, self.bits) = (at + BLOCK, block(text.get(at..).unwrap_or_default()));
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
fn block(text: &[u8]) -> u64 {
    let length = text.len().min(BLOCK);
    let end = 1_u64.checked_shl(length as u32).unwrap_or(0);
    let Some(last) = length.checked_sub(16) else { return end | one_by_one(text) };
    // Pieces overlap rather than pass the end, so there are always four and no branch.
    [0, 16, 32, 48].into_iter().fold(end, |bits, start| {
        let start = last.min(start);
        bits | text[start..].first_chunk().map_or(0, sixteen) << start
    })
}

fn one_by_one(text: &[u8]) -> u64 {
    text.iter().rfold(0, |bits, &byte| bits << 1 | u64::from(is_special(byte)))
}

#[cfg(target_arch = "x86_64")]
#[inline]
fn sixteen(bytes: &[u8; 16]) -> u64 {
    use std::arch::x86_64::*;

    // SAFETY: every x86-64 processor has SSE2, and the unaligned load reads exactly `bytes`.
    unsafe {
        let bytes = _mm_loadu_si128(bytes.as_ptr().cast());
        // Pairs that differ in one bit share a test, such as `<` and `>`.
        let is = |byte: u8, either: u8| {
            let bytes = _mm_or_si128(bytes, _mm_set1_epi8(either as i8));
            _mm_cmpeq_epi8(bytes, _mm_set1_epi8((byte | either) as i8))
        };
        let tests = [
            is(b' ', 2),
            is(b'\t', 4),
            is(b'\n', 0),
            is(b'$', 0),
            is(b'&', 1),
            is(b'(', 1),
            is(b';', 0),
            is(b'<', 2),
            is(b'\\', 32),
            is(b'`', 0),
        ];
        let any = tests.into_iter().fold(_mm_setzero_si128(), |any, test| _mm_or_si128(any, test));
        u64::from(_mm_movemask_epi8(any) as u16)
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn sixteen(bytes: &[u8; 16]) -> u64 {
    one_by_one(bytes)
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
                    let expected = if is_special(byte) { place } else { length };
                    let mut specials = Specials::default();
                    assert_eq!(specials.next(&text, 0), expected);
                    assert_eq!(specials.next(&text, length.min(expected + 1)), length);
                }
            }
        }
    }
}
