//! Loops that write to places which they must first look up.
//!
//! Where the processor may not guess that a read is independent of an earlier write, as under some
//! hypervisors, each read waits until the place of every write before it is known. Such a loop is
//! then as slow as its look-ups one after the other, unless several are made before their writes.

/// Calls `visit(position, item)` for each item, having read four at a time.
#[inline(always)]
pub fn for_each<T: Copy>(items: &[T], mut visit: impl FnMut(usize, T)) {
    let (blocks, rest) = items.as_chunks();
    for (number, &[a, b, c, d]) in blocks.iter().enumerate() {
        visit(4 * number, a);
        visit(4 * number + 1, b);
        visit(4 * number + 2, c);
        visit(4 * number + 3, d);
    }
    rest.iter().enumerate().for_each(|(at, &item)| visit(4 * blocks.len() + at, item));
}

/// Calls `write(item, look_up(item))` for each item, with a few dozen looked up first.
#[inline(always)]
pub fn in_two_steps<T, F: Copy + Default>(
    items: &[T],
    mut look_up: impl FnMut(&T) -> F,
    mut write: impl FnMut(&T, F),
) {
    let mut found = [F::default(); 128];
    for items in items.chunks(found.len()) {
        found.iter_mut().zip(items).for_each(|(found, item)| *found = look_up(item));
        for_each(
            &found[..items.len()],
            #[inline(always)]
            |at, found| write(&items[at], found),
        );
    }
}
