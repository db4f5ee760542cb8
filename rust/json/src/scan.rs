//! Finds the ends of JSON strings. Most bytes of a trace are inside strings that nobody reads.

/// Where a string stops, and whether it holds an escape.
pub type Stop = (usize, bool);

pub trait StringEnds {
    /// The first unescaped quote or raw newline after the quote at `opening`; `None` if the text
    /// ends first. All calls are for one text, and go from left to right.
    fn end(&mut self, text: &[u8], opening: usize) -> Option<Stop>;
}

pub struct Portable;

impl StringEnds for Portable {
    #[inline]
    fn end(&mut self, text: &[u8], opening: usize) -> Option<Stop> {
        let (mut at, mut escapes) = (opening + 1, false);
        loop {
            at += memchr::memchr3(b'"', b'\\', b'\n', text.get(at..)?)?;
            if text[at] != b'\\' {
                return Some((at, escapes));
            }
            escapes = true;
            at += if text.get(at + 1) == Some(&b'\n') { 1 } else { 2 };
        }
    }
}

#[cfg(target_arch = "x86_64")]
pub use x86::Avx2;

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::{Stop, StringEnds};

    /// Looks at each block of 64 bytes once, with a bit for each byte, so that finding a short
    /// string's end takes a few instructions that do not wait for memory.
    pub struct Avx2 {
        next_block: usize,
        /// Those of the current block that lie ahead.
        stops: u64,
        backslashes: u64,
        /// 1 if a backslash escapes the first byte of the next block.
        carry: u64,
    }

    impl Avx2 {
        /// `None` on a processor without AVX2 and BMI1.
        pub fn detect() -> Option<Self> {
            let supported = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi1");
            supported.then_some(Self { next_block: 0, stops: 0, backslashes: 0, carry: 0 })
        }

        #[inline(always)]
        fn advance(&mut self, text: &[u8]) -> Option<()> {
            let rest = text.get(self.next_block..)?;
            match rest.first_chunk() {
                Some(block) => self.mark(block),
                None => self.mark(&padded(rest)),
            }
            self.next_block += 64;
            Some(())
        }

        #[inline(always)]
        fn mark(&mut self, block: &[u8; 64]) {
            const ODD: u64 = 0xAAAA_AAAA_AAAA_AAAA;
            // The borrow of a subtraction runs through each row of backslashes, and so marks every
            // other one from the row's start, and the byte after a row of odd length.
            let backslashes = self.positions(block, b'\\');
            let free = backslashes & !self.carry;
            let marks = ((free << 1) | ODD).wrapping_sub(free) ^ ODD;
            let escaped = marks ^ (backslashes | self.carry);
            self.stops = (self.positions(block, b'"') & !escaped) | self.positions(block, b'\n');
            self.carry = (marks & backslashes) >> 63;
            self.backslashes = backslashes;
        }

        #[inline(always)]
        fn positions(&self, block: &[u8; 64], byte: u8) -> u64 {
            let halves = block.as_ptr().cast::<__m256i>();
            // SAFETY: `self` exists only where AVX2 does, and `block` has the 64 bytes loaded.
            unsafe {
                let byte = _mm256_set1_epi8(byte as i8);
                let low = _mm256_cmpeq_epi8(_mm256_loadu_si256(halves), byte);
                let high = _mm256_cmpeq_epi8(_mm256_loadu_si256(halves.add(1)), byte);
                u64::from(_mm256_movemask_epi8(low) as u32)
                    | u64::from(_mm256_movemask_epi8(high) as u32) << 32
            }
        }

        #[inline(always)]
        fn next_stop(&mut self, text: &[u8], backslashes: &mut u64) -> Option<usize> {
            while self.stops == 0 {
                *backslashes |= self.backslashes;
                self.advance(text)?;
            }
            let at = self.next_block - 64 + self.stops.trailing_zeros() as usize;
            self.stops &= self.stops - 1;
            Some(at)
        }
    }

    #[cold]
    fn padded(rest: &[u8]) -> [u8; 64] {
        let mut block = [0; 64];
        block[..rest.len()].copy_from_slice(rest);
        block
    }

    impl StringEnds for Avx2 {
        #[inline(always)]
        fn end(&mut self, text: &[u8], opening: usize) -> Option<Stop> {
            while self.next_stop(text, &mut 0)? < opening {}
            let mut backslashes = 0;
            let end = self.next_stop(text, &mut backslashes)?;
            let before = self.backslashes & !(u64::MAX << (end % 64));
            self.backslashes ^= before;
            Some((end, backslashes | before != 0))
        }
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;

    #[test]
    fn the_vector_path_agrees_with_the_portable_one() {
        let mut state = 1_u64;
        for round in 0..10_000 {
            let mut byte = || {
                state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
                match (state >> 33) % 400 {
                    0 => b'\n',
                    1..12 => b'"',
                    n if n < 12 + round % 5 * 90 => b'\\',
                    _ => b'a',
                }
            };
            let (mut text, mut expected) = (Vec::new(), Vec::new());
            while text.len() < 300 {
                text.extend(b",\n\"");
                let opening = text.len() - 1;
                text.extend((0..round % 331).map(|_| byte()));
                let stop = Portable.end(&text, opening);
                expected.push((opening, stop));
                let Some((end, _)) = stop else { break };
                text.truncate(end + 1);
            }
            let Some(mut vector) = Avx2::detect() else { return };
            for (opening, stop) in expected {
                assert_eq!(vector.end(&text, opening), stop, "{text:?}");
            }
        }
    }
}
