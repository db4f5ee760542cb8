//! Finds the rows that differ from the one before.

use arrow_array::{Array, GenericBinaryArray, OffsetSizeTrait};
use markov_base::vector::vectorised;

/// Sets `marks[row]` wherever `test(previous, this)` holds.
#[inline]
pub fn mark_pairs<T: Copy>(values: &[T], marks: &mut [u8], test: impl Fn(T, T) -> bool) {
    let (Some(later), Some(marks)) = (values.get(1..), marks.get_mut(1..)) else { return };
    vectorised(
        #[inline(always)]
        || {
            for ((mark, &previous), &this) in marks.iter_mut().zip(values).zip(later) {
                *mark |= u8::from(test(previous, this));
            }
        },
    );
}

pub fn mark_byte_changes<O: OffsetSizeTrait>(array: &GenericBinaryArray<O>, changed: &mut [u8]) {
    vectorised(
        #[inline(always)]
        || mark_portably(array, changed),
    );
}

/// Equal strings side by side repeat with a period of their length. Comparing the bytes with
/// themselves, one period on, therefore finds the next change without looking at rows.
#[inline(always)]
fn mark_portably<O: OffsetSizeTrait>(array: &GenericBinaryArray<O>, changed: &mut [u8]) {
    let (offsets, bytes) = (array.value_offsets(), array.value_data());
    let mut start = 0;
    while start < array.len() {
        changed[start] |= u8::from(start > 0);
        let width = offsets[start + 1] - offsets[start];
        let rows = leading_rows_of_width(&offsets[start..], width);
        let stretch = &bytes[offsets[start].as_usize()..offsets[start + rows].as_usize()];
        let width = width.as_usize();
        let mut row = 1;
        while let Some(at) =
            first_difference(&stretch[(row - 1) * width..], &stretch[row * width..])
        {
            row += if at < width { 0 } else { at / width };
            changed[start + row] = 1;
            row += 1;
        }
        start += rows;
    }
}

#[inline(always)]
fn leading_rows_of_width<O: OffsetSizeTrait>(offsets: &[O], width: O) -> usize {
    const STEP: usize = 32;
    let mut rows = 0;
    while let Some(window) = offsets.get(rows..=rows + STEP) {
        if !(0..STEP).fold(true, |all, i| all & (window[i + 1] - window[i] == width)) {
            break;
        }
        rows += STEP;
    }
    rows + offsets[rows..].windows(2).take_while(|pair| pair[1] - pair[0] == width).count()
}

/// Compares as far as `shorter` reaches.
#[inline(always)]
fn first_difference(longer: &[u8], shorter: &[u8]) -> Option<usize> {
    let mut at = 0;
    for (a, b) in longer.as_chunks::<32>().0.iter().zip(shorter.as_chunks::<32>().0) {
        if a != b {
            break;
        }
        at += 32;
    }
    while let (Some(a), Some(b)) = (longer[at..].first_chunk(), shorter[at..].first_chunk()) {
        match u64::from_le_bytes(*a) ^ u64::from_le_bytes(*b) {
            0 => at += 8,
            bits => return Some(at + bits.trailing_zeros() as usize / 8),
        }
    }
    (at..shorter.len()).find(|&at| longer[at] != shorter[at])
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow_array::{ArrayRef, BinaryArray, StringArray};
    use arrow_schema::DataType;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::cells::convert;
    use crate::text_column::TextColumn;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn changes_are_exactly_where_neighbours_differ(
            stretches in prop::collection::vec((prop::option::of("a{0,2}|a{40}[ab]|[ab]a{40}"), 1..70usize), 1..12),
            skipped in 0..3usize,
        ) {
            let rows: Vec<_> = stretches.iter().flat_map(|(id, n)| vec![id.as_deref(); *n]).collect();
            let skipped = skipped.min(rows.len() - 1);
            let array: ArrayRef = Arc::new(StringArray::from(rows.clone()));
            let rows = &rows[skipped..];
            let expected: Vec<u8> = (0..rows.len()).map(|i| u8::from(i > 0 && rows[i] != rows[i - 1])).collect();
            let bytes: BinaryArray = rows.iter().map(|row| Some(row.unwrap_or_default())).collect();
            let (mut vector, mut scalar) = (vec![0; rows.len()], vec![0; rows.len()]);
            mark_byte_changes(&bytes, &mut vector);
            mark_portably(&bytes, &mut scalar);
            prop_assert_eq!(vector, scalar);
            for data_type in [DataType::Utf8, DataType::LargeUtf8, DataType::Utf8View] {
                let column = convert(&array, &data_type).unwrap().slice(skipped, rows.len());
                let mut changed = vec![0; rows.len()];
                TextColumn::new(&column).unwrap().mark_changes(&mut changed);
                prop_assert_eq!(&changed, &expected);
            }
        }
    }
}
