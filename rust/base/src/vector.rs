//! Runs a loop with the widest vector instructions that this processor has.

/// `work` is compiled twice, for AVX2 and for any processor. Only code that is inlined into it
/// gains, so the closure and what it calls must be marked `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2") {
        #[target_feature(enable = "avx2,bmi2")]
        fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: the processor was just seen to have AVX2 and BMI2.
        return unsafe { with_avx2(work) };
    }
    work()
}

/// Appends `convert` of each value.
#[inline]
pub fn extend_converted<T: Copy, U: Copy + Default>(
    out: &mut Vec<U>,
    values: &[T],
    convert: impl Fn(T) -> U,
) {
    vectorised(
        #[inline(always)]
        || {
            let first = out.len();
            out.resize(first + values.len(), U::default());
            out[first..].iter_mut().zip(values).for_each(|(slot, &value)| *slot = convert(value));
        },
    );
}

/// Whether `test` holds for every pair. It never stops early, so it has no branch.
#[inline]
pub fn holds_for_all<T: Copy>(first: &[T], second: &[T], test: impl Fn(T, T) -> bool) -> bool {
    vectorised(
        #[inline(always)]
        || {
            let answers = first.iter().zip(second).map(|(&a, &b)| test(a, b));
            // Answers of wide values are quicker to count than to pack into bytes.
            match size_of::<T>() >= 4 && u32::try_from(first.len()).is_ok() {
                true => answers.map(|holds| u32::from(!holds)).sum::<u32>() == 0,
                false => answers.fold(true, |all, holds| all & holds),
            }
        },
    )
}

/// Quicker than the standard library's for long text.
pub fn is_ascii(bytes: &[u8]) -> bool {
    vectorised(
        #[inline(always)]
        || bytes.iter().fold(0, |bits, byte| bits | byte) < 0x80,
    )
}
