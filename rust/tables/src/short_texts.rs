//! Labels a column of few and short texts, such as the names of tools, with no branch on which.

use arrow_array::{GenericBinaryArray, OffsetSizeTrait};

const SLOTS: usize = 512;
/// With its length, such a text fits in one number.
const LONGEST: usize = 15;
/// For each length, the bits of that many bytes.
const MASKS: [u128; LONGEST + 1] = {
    let (mut masks, mut length) = ([0; LONGEST + 1], 0);
    while length <= LONGEST {
        masks[length] = (1 << (8 * length)) - 1;
        length += 1;
    }
    masks
};

/// Appends `label` of each row of an array with no nulls. It is seldom asked twice about one text.
pub fn label_each<O: OffsetSizeTrait>(
    array: &GenericBinaryArray<O>,
    labels: &mut Vec<u32>,
    mut label: impl FnMut(&[u8]) -> u32,
) {
    let (offsets, bytes) = (array.value_offsets(), array.value_data());
    let (mut keys, mut known) = ([u128::MAX; SLOTS], [0; SLOTS]);
    labels.extend(offsets.windows(2).map(|at| {
        let (start, end) = (at[0].as_usize(), at[1].as_usize());
        let (Some(&head), Some(mask)) = (bytes[start..].first_chunk(), MASKS.get(end - start))
        else {
            return label(&bytes[start..end]);
        };
        let key = u128::from_le_bytes(head) & mask | ((end - start) as u128) << (8 * LONGEST);
        let hash = (key as u64 ^ (key >> 64) as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let slot = (hash >> (64 - SLOTS.ilog2())) as usize;
        if keys[slot] != key {
            (keys[slot], known[slot]) = (key, label(&bytes[start..end]));
        }
        known[slot]
    }));
}

#[cfg(test)]
mod tests {
    use arrow_array::BinaryArray;

    use super::*;
    use crate::labels::Interner;

    #[test]
    fn labels_are_those_of_one_text_at_a_time() {
        // They differ in one byte or only in length, and are too many for the slots.
        let text = |n: usize| [vec![0; n % 19], vec![(n / 19 % 50) as u8; n % 2]].concat();
        let texts = Vec::from_iter((0..6000).map(|n| text(n * n % 1901)));
        let array = BinaryArray::from_iter_values(&texts).slice(1, texts.len() - 1);
        let (mut labels, mut together, mut alone) =
            (Vec::new(), Interner::default(), Interner::default());
        label_each(&array, &mut labels, |text| together.label(text));
        assert_eq!(labels, Vec::from_iter(texts[1..].iter().map(|text| alone.label(text))));
    }
}
