//! Finds the end of a JSON string. Most bytes of a trace are inside strings that nobody reads.

/// Where a string stops, and whether it may hold an escape.
pub type Stop = (usize, bool);

/// The first unescaped quote or raw newline from `start` on; `None` if the text ends first.
#[inline(always)]
pub fn string_end(text: &[u8], start: usize) -> Option<Stop> {
    #[cfg(target_arch = "x86_64")]
    return x86::string_end(text, start);
    #[cfg(not(target_arch = "x86_64"))]
    portable(text, start, false)
}

fn portable(text: &[u8], mut at: usize, mut escapes: bool) -> Option<Stop> {
    loop {
        at += memchr::memchr3(b'"', b'\\', b'\n', text.get(at..)?)?;
        if text[at] != b'\\' {
            return Some((at, escapes));
        }
        escapes = true;
        at += if text.get(at + 1) == Some(&b'\n') { 1 } else { 2 };
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::{Stop, portable};

    /// Keys and ids end within a few 16-byte steps, too soon to repay a call.
    #[inline(always)]
    pub fn string_end(text: &[u8], start: usize) -> Option<Stop> {
        let mut at = start;
        while at < start + 48
            && let Some(chunk) = text.get(at..at + 16)
        {
            // SAFETY: SSE2 is part of x86-64, and `chunk` has the 16 bytes loaded.
            let special = unsafe {
                let bytes = _mm_loadu_si128(chunk.as_ptr().cast());
                let is = |byte: u8| _mm_cmpeq_epi8(bytes, _mm_set1_epi8(byte as i8));
                _mm_movemask_epi8(_mm_or_si128(_mm_or_si128(is(b'"'), is(b'\\')), is(b'\n')))
            };
            if special != 0 {
                at += special.trailing_zeros() as usize;
                if text[at] != b'\\' {
                    return Some((at, false));
                }
                break;
            }
            at += 16;
        }
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has AVX2, as just checked.
            unsafe { long(text, at) }
        } else {
            portable(text, at, false)
        }
    }

    #[target_feature(enable = "avx2")]
    fn long(text: &[u8], mut at: usize) -> Option<Stop> {
        const ODD: u64 = 0xAAAA_AAAA_AAAA_AAAA;
        let (mut first_escaped, mut escapes) = (0, false);
        while let Some(block) = text.get(at..at + 64) {
            // SAFETY: `block` has the 64 bytes loaded.
            let halves = unsafe { [0, 32].map(|i| _mm256_loadu_si256(block[i..].as_ptr().cast())) };
            let mask = |byte: u8| {
                let byte = _mm256_set1_epi8(byte as i8);
                let low = _mm256_movemask_epi8(_mm256_cmpeq_epi8(halves[0], byte)) as u32;
                let high = _mm256_movemask_epi8(_mm256_cmpeq_epi8(halves[1], byte)) as u32;
                u64::from(low) | u64::from(high) << 32
            };
            // The borrow of a subtraction runs through each row of backslashes, and so marks every
            // other one from the row's start, and the byte after a row of odd length.
            let backslashes = mask(b'\\');
            let free = backslashes & !first_escaped;
            let marks = ((free << 1) | ODD).wrapping_sub(free) ^ ODD;
            let escaped = marks ^ (backslashes | first_escaped);
            let stops = (mask(b'"') & !escaped) | mask(b'\n');
            if stops != 0 {
                let before = backslashes & (stops ^ (stops - 1));
                return Some((at + stops.trailing_zeros() as usize, escapes || before != 0));
            }
            first_escaped = (marks & backslashes) >> 63;
            escapes |= backslashes != 0;
            at += 64;
        }
        portable(text, at - first_escaped as usize, escapes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_vector_path_agrees_with_the_portable_one() {
        let mut state = 1_u64;
        for round in 0..20_000 {
            let mut byte = || {
                state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
                match (state >> 33) % 400 {
                    0 => b'\n',
                    1..8 => b'"',
                    n if n < 8 + round % 5 * 90 => b'\\',
                    _ => b'a',
                }
            };
            let text: Vec<u8> = (0..round % 331).map(|_| byte()).collect();
            assert_eq!(string_end(&text, 0), portable(&text, 0, false), "{text:?}");
        }
    }
}
