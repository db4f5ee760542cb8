//! Finds the bytes that give delimited text its structure, 64 at a time.

/// For each of `sought`, a bit for each byte that equals it.
#[inline(always)]
pub fn marks(bytes: &[u8; 64], sought: [u8; 4]) -> [u64; 4] {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::*;
        let mut marks = [0; 4];
        for (at, sixteen) in bytes.as_chunks::<16>().0.iter().enumerate() {
            for (marks, &byte) in marks.iter_mut().zip(&sought) {
                // SAFETY: every x86-64 has SSE2, and the load takes just these sixteen bytes, which
                // need no alignment.
                let bits = unsafe {
                    let sixteen = _mm_loadu_si128(sixteen.as_ptr().cast());
                    _mm_movemask_epi8(_mm_cmpeq_epi8(sixteen, _mm_set1_epi8(byte as i8)))
                };
                *marks |= u64::from(bits as u16) << (16 * at);
            }
        }
        marks
    }
    #[cfg(not(target_arch = "x86_64"))]
    portable_marks(bytes, sought)
}

#[cfg(any(test, not(target_arch = "x86_64")))]
#[inline(always)]
fn portable_marks(bytes: &[u8; 64], sought: [u8; 4]) -> [u64; 4] {
    // The product gathers the lowest bit of each of eight bytes in its top byte.
    let gather = |bytes| u64::from_le_bytes(bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    sought.map(|sought| {
        let equal = bytes.map(|byte| u8::from(byte == sought));
        equal.as_chunks::<8>().0.iter().rev().fold(0, |bits, &eight| bits << 8 | gather(eight))
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn vector_marks_are_the_portable_ones(bytes in prop::collection::vec(124..132u8, 64)) {
            let (bytes, sought) = (bytes.first_chunk().unwrap(), [124, 127, 128, 131]);
            prop_assert_eq!(marks(bytes, sought), portable_marks(bytes, sought));
        }
    }
}
