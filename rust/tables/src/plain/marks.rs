//! Finds the bytes that give delimited text its structure, 64 at a time.

/// A bit for each byte that equals each of four sought, and last for each that is not ASCII.
pub type Marks = [u64; 5];

/// A loop over marks, which is compiled once for each way of finding them.
pub trait Scan {
    type Output;

    /// Must be `#[inline(always)]`.
    fn run(self, marks: impl Fn(&[u8; 64], [u8; 4]) -> Marks) -> Self::Output;
}

pub fn scan<S: Scan>(scan: S) -> S::Output {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("popcnt")
    {
        // SAFETY: the processor was just seen to have all three.
        return unsafe { with_avx2(scan) };
    }
    scan.run(portable_marks)
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,bmi1,popcnt")]
fn with_avx2<S: Scan>(scan: S) -> S::Output {
    use std::arch::x86_64::*;
    scan.run(|bytes: &[u8; 64], sought: [u8; 4]| {
        // SAFETY: both are 64 bytes, and any bits are a vector.
        let [low, high] = unsafe { std::mem::transmute::<[u8; 64], [__m256i; 2]>(*bytes) };
        let bits = |low: __m256i, high: __m256i| {
            u64::from(_mm256_movemask_epi8(low) as u32)
                | u64::from(_mm256_movemask_epi8(high) as u32) << 32
        };
        let equal = |byte: u8| {
            let byte = _mm256_set1_epi8(byte as i8);
            bits(_mm256_cmpeq_epi8(low, byte), _mm256_cmpeq_epi8(high, byte))
        };
        [equal(sought[0]), equal(sought[1]), equal(sought[2]), equal(sought[3]), bits(low, high)]
    })
}

#[inline(always)]
fn portable_marks(bytes: &[u8; 64], sought: [u8; 4]) -> Marks {
    // The product gathers the lowest bit of each of eight bytes in its top byte.
    let gather = |bytes| u64::from_le_bytes(bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    let bits = |flags: [u8; 64]| {
        flags.as_chunks::<8>().0.iter().rev().fold(0u64, |bits, &eight| bits << 8 | gather(eight))
    };
    let [a, b, c, d] = sought.map(|sought| bits(bytes.map(|byte| u8::from(byte == sought))));
    [a, b, c, d, bits(bytes.map(|byte| byte >> 7))]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    struct Single([u8; 64], [u8; 4]);

    impl Scan for Single {
        type Output = Marks;

        #[inline(always)]
        fn run(self, marks: impl Fn(&[u8; 64], [u8; 4]) -> Marks) -> Marks {
            marks(&self.0, self.1)
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn vector_marks_are_the_portable_ones(bytes in prop::collection::vec(124..132u8, 64)) {
            let (bytes, sought) = (bytes.first_chunk().unwrap(), [124, 127, 128, 131]);
            prop_assert_eq!(scan(Single(*bytes, sought)), portable_marks(bytes, sought));
        }
    }
}
