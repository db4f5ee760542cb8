//! Tests 64 bytes of a text at once against sets of ASCII bytes.

pub const BLOCK: usize = 64;

/// For each low half of a byte, a bit for each high half.
#[derive(Clone, Copy)]
pub struct ByteSet([u8; 16]);

impl ByteSet {
    pub const fn of(bytes: &[u8]) -> Self {
        Self([0; 16]).with(bytes)
    }

    pub const fn with(mut self, mut bytes: &[u8]) -> Self {
        while let [byte, rest @ ..] = bytes {
            self.0[*byte as usize % 16] |= 1 << (*byte / 16);
            bytes = rest;
        }
        self
    }

    #[inline]
    pub fn holds(&self, byte: u8) -> bool {
        u16::from(self.0[usize::from(byte % 16)]) >> (byte / 16) & 1 == 1
    }
}

/// Knows which instructions this processor has.
#[derive(Clone, Copy)]
pub struct Tester {
    #[cfg(target_arch = "x86_64")]
    has_avx2: bool,
}

impl Tester {
    /// `work` is compiled twice, for AVX2 and for any processor. Only code that is inlined into it
    /// gains, so the closure and what it calls must be marked `#[inline(always)]`.
    #[inline(always)]
    pub fn with_best<R>(work: impl FnOnce(Self) -> R) -> R {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("lzcnt")
        {
            #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt")]
            fn with_avx2<R>(work: impl FnOnce(Tester) -> R) -> R {
                work(Tester { has_avx2: true })
            }
            // SAFETY: the processor was just seen to have all of those.
            return unsafe { with_avx2(work) };
        }
        work(Self {
            #[cfg(target_arch = "x86_64")]
            has_avx2: false,
        })
    }

    /// For each set, a bit for each of the [`BLOCK`] bytes from `at` that is in it.
    #[inline(always)]
    pub fn members<const N: usize>(self, sets: &[ByteSet; N], text: &[u8], at: usize) -> [u64; N] {
        if at >= text.len() {
            return [0; N];
        }
        #[cfg(target_arch = "x86_64")]
        if self.has_avx2 {
            // SAFETY: `with_best` saw that the processor has AVX2.
            return unsafe { avx2::members(sets, text, at) };
        }
        one_by_one(sets, &text[at..text.len().min(at + BLOCK)])
    }
}

#[inline(never)]
fn one_by_one<const N: usize>(sets: &[ByteSet; N], text: &[u8]) -> [u64; N] {
    sets.map(|set| text.iter().rfold(0, |bits, &byte| bits << 1 | u64::from(set.holds(byte))))
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use super::ByteSet;

    const HALF: usize = super::BLOCK / 2;

    /// `at` lies in the text.
    #[target_feature(enable = "avx2")]
    #[inline]
    pub fn members<const N: usize>(sets: &[ByteSet; N], text: &[u8], at: usize) -> [u64; N] {
        // Pieces move back rather than pass the end, so there are always two and no branch.
        let last = text.len().saturating_sub(HALF);
        let (first, second) = (last.min(at), last.min(at + HALF));
        let (Some(low), Some(high)) = (text[first..].first_chunk(), text[second..].first_chunk())
        else {
            let mut padded = [u8::MAX; HALF];
            padded[..text.len() - at].copy_from_slice(&text[at..]);
            return half(sets, &padded);
        };
        let mut found = half(sets, low);
        for (found, high) in found.iter_mut().zip(half(sets, high)) {
            *found = (*found | high << (second - first)) >> (at - first);
        }
        found
    }

    #[target_feature(enable = "avx2")]
    #[inline]
    fn half<const N: usize>(sets: &[ByteSet; N], bytes: &[u8; HALF]) -> [u64; N] {
        // SAFETY: the unaligned load reads exactly `bytes`.
        let bytes = unsafe { _mm256_loadu_si256(bytes.as_ptr().cast()) };
        let high = _mm256_and_si256(_mm256_srli_epi16::<4>(bytes), _mm256_set1_epi8(15));
        let powers = _mm256_set1_epi64x(i64::from_le_bytes([1, 2, 4, 8, 16, 32, 64, 128]));
        let bit = _mm256_shuffle_epi8(powers, high);
        let mut found = [0; N];
        for (found, set) in found.iter_mut().zip(sets) {
            // SAFETY: the unaligned load reads exactly the set's sixteen bytes.
            let rows = unsafe { _mm_loadu_si128(set.0.as_ptr().cast()) };
            // A shuffle gives zero for a byte outside ASCII.
            let row = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(rows), bytes);
            let holds = _mm256_cmpeq_epi8(_mm256_and_si256(row, bit), bit);
            *found = u64::from(_mm256_movemask_epi8(holds) as u32);
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_is_found_at_every_place_as_a_plain_search_finds_it() {
        let lists: [&[u8]; 2] = [b"\0 \n'|\x7f", b"az09"];
        for byte in 0..=u8::MAX {
            for length in [1, 31, 32, 33, 63, 64, 65, 100] {
                let mut text = vec![b'-'; length];
                text.iter_mut().skip(length % 3).step_by(3).for_each(|it| *it = byte);
                for at in 0..=length {
                    let block = &text[at..length.min(at + BLOCK)];
                    let bit = |list: &[u8], at: usize| u64::from(list.contains(&block[at])) << at;
                    let expected: [u64; 2] =
                        lists.map(|it| (0..block.len()).map(|at| bit(it, at)).sum());
                    let sets = lists.map(ByteSet::of);
                    assert_eq!(Tester::with_best(|it| it.members(&sets, &text, at)), expected);
                    assert_eq!(one_by_one(&sets, block), expected);
                }
            }
        }
    }
}
