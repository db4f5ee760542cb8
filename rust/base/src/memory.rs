//! Hints for arrays that are too large for the caches and are read at random.

/// An empty vector with room for `capacity`, on huge pages where the system has them.
pub fn reserved<T>(capacity: usize) -> Vec<T> {
    on_huge_pages(Vec::with_capacity(capacity))
}

/// As [`filled`], for threads to write to. If `value` is a zero, no page is touched until they do.
pub fn blank<T: Clone>(value: T, length: usize) -> Vec<T> {
    on_huge_pages(vec![value; length])
}

fn on_huge_pages<T>(vector: Vec<T>) -> Vec<T> {
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let skipped = vector.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
        let size = vector.capacity() * size_of::<T>();
        let length = size.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
        if length > 0 {
            let first = vector.as_ptr().wrapping_byte_add(skipped).cast_mut().cast();
            // SAFETY: the range lies inside the vector's allocation, and this advice changes
            // neither its contents nor who may use it. If it is refused, only speed is lost.
            unsafe { libc::madvise(first, length, libc::MADV_HUGEPAGE) };
        }
    }
    vector
}

/// As `vec![value; length]`, in [`reserved`] memory.
pub fn filled<T: Clone>(value: T, length: usize) -> Vec<T> {
    let mut vector = reserved(length);
    vector.resize(length, value);
    vector
}

/// As `collect`, in [`reserved`] memory.
pub fn collected<T>(items: impl ExactSizeIterator<Item = T>) -> Vec<T> {
    let mut vector = reserved(items.len());
    vector.extend(items);
    vector
}

/// Starts to fetch `items[at]`, which need not exist.
#[inline]
pub fn prefetch<T>(items: &[T], at: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE, and a prefetch reads nothing and faults on no address.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(items.as_ptr().wrapping_add(at).cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (items, at);
}
