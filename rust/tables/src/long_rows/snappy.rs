//! Decompresses Snappy without a branch on whether an element is a literal or a copy.
//!
//! Source code compresses into elements of about eight bytes, of either kind in no order, and the
//! usual decoder spends most of its time on guessing that wrong. Here both kinds are a move of a
//! fixed size, from a place that is chosen without a branch.

use std::hint::select_unpredictable;

use markov_base::vector::vectorised;

/// Most elements are no longer than this, and none but a long literal is twice as long.
const MOVE: usize = 32;
/// Three bytes stand for 64 at most.
const MOST_GROWTH: usize = 22;
/// The tag of an element that only [`any_element`] reads.
const RARE: i16 = 255;

/// For each tag: the element's length, less the multiple of 256 that the tag has of its distance.
/// So the low byte is the length. A literal counts as a copy from 256 bytes back.
const TAGS: [i16; 256] = {
    let (mut tags, mut tag) = ([0; 256], 0);
    while tag < 256 {
        tags[tag as usize] = match tag & 3 {
            0 if tag >> 2 < 60 => (tag >> 2) + 1 - 256,
            1 => 4 + (tag >> 2 & 7) - (tag >> 5) * 256,
            2 => (tag >> 2) + 1,
            _ => RARE,
        };
        tag += 1;
    }
    tags
};
/// For each kind of tag: the bits of the next two bytes that are its distance.
const DISTANCES: [u16; 4] = [0, 0xFF, 0xFFFF, 0];

/// Leaves `prefix` and then the data at the start of `memory`, and returns their length.
pub fn decompress(prefix: &[u8], compressed: &[u8], memory: &mut Vec<u8>) -> Option<usize> {
    let (size, elements) = stated_size(compressed)?;
    if size > elements.len().checked_mul(MOST_GROWTH)? {
        return None;
    }
    let end = prefix.len() + size;
    if memory.len() < end {
        *memory = vec![0; end + end / 4];
    }
    memory[..prefix.len()].copy_from_slice(prefix);
    let (data, mut at) = (&mut memory[prefix.len()..end], (0, 0));
    vectorised(
        #[inline(always)]
        || {
            while at.0 < elements.len() {
                at = usual_elements(elements, data, at);
                at = any_element(elements, data, at)?;
            }
            (at.1 == size).then_some(end)
        },
    )
}

/// A page of nulls alone has no data, and may have no size either.
fn stated_size(compressed: &[u8]) -> Option<(usize, &[u8])> {
    if compressed.is_empty() {
        return Some((0, compressed));
    }
    let length = compressed.iter().take(5).position(|&byte| byte < 0x80)? + 1;
    let size =
        compressed[..length].iter().rev().fold(0u64, |all, byte| all << 7 | u64::from(byte & 0x7F));
    Some((usize::try_from(u32::try_from(size).ok()?).ok()?, &compressed[length..]))
}

/// Goes on until an element is rare or damaged, or either end is near. Some element is always left.
/// Takes and returns where to read, and where to write.
#[inline(always)]
fn usual_elements(
    elements: &[u8],
    data: &mut [u8],
    (mut from, mut to): (usize, usize),
) -> (usize, usize) {
    let (last_from, last_to) =
        (elements.len().saturating_sub(2 * MOVE + 2), data.len().saturating_sub(2 * MOVE));
    let (input, output) = (elements.as_ptr(), data.as_mut_ptr());
    while from < last_from && to < last_to {
        // SAFETY: more than `2 * MOVE + 2` bytes of `elements` lie at `from`.
        let (tag, next) =
            unsafe { (input.add(from).read(), input.add(from + 1).cast::<[u8; 2]>().read()) };
        let (kind, entry) = (usize::from(tag & 3), isize::from(TAGS[usize::from(tag)]));
        let length = entry & 0xFF;
        // A copy that overlaps itself repeats a pattern, and one from before the start is damage.
        let overlap = entry - (u16::from_le_bytes(next) & DISTANCES[kind]) as isize;
        let copied = to as isize + overlap - length;
        if overlap > 0 || copied < 0 {
            break;
        }
        // SAFETY: `2 * MOVE` bytes lie after the tag, at `to`, and at `copied`, which is between
        // 0 and `to`. Each half is read whole before it is written.
        unsafe {
            let source = select_unpredictable(
                kind == 0,
                input.add(from + 1),
                output.offset(copied).cast_const(),
            );
            let (source, target) =
                (source.cast::<[u8; MOVE]>(), output.add(to).cast::<[u8; MOVE]>());
            target.write(source.read());
            if length > MOVE as isize {
                target.add(1).write(source.add(1).read());
            }
        }
        to += length as usize;
        from = select_unpredictable(kind == 0, from + usize::from(tag >> 2) + 2, from + kind + 1);
    }
    (from, to)
}

/// One element, with every check.
#[inline(always)]
fn any_element(
    elements: &[u8],
    data: &mut [u8],
    (from, to): (usize, usize),
) -> Option<(usize, usize)> {
    let (&tag, rest) = elements.get(from..)?.split_first()?;
    let number = |bytes: usize| {
        Some(rest.get(..bytes)?.iter().rev().fold(0, |all, &it| all << 8 | usize::from(it)))
    };
    let high = usize::from(tag >> 2);
    let (length, distance, bytes) = match tag & 3 {
        0 => {
            let bytes = high.saturating_sub(59);
            let length = if bytes == 0 { high } else { number(bytes)? }.checked_add(1)?;
            data[to..].get_mut(..length)?.copy_from_slice(rest[bytes..].get(..length)?);
            return Some((from + 1 + bytes + length, to + length));
        }
        1 => (4 + (high & 7), (high >> 3) << 8 | number(1)?, 1),
        2 => (high + 1, number(2)?, 2),
        _ => (high + 1, number(4)?, 4),
    };
    let window = data.get_mut(to.checked_sub(distance)?..to + length)?;
    match distance {
        0 => return None,
        1 => {
            let byte = window[0];
            window.fill(byte);
        }
        _ => (0..length).for_each(|at| window[at + distance] = window[at]),
    }
    Some((from + 1 + bytes, to + length))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn decompressed(compressed: &[u8]) -> Option<Vec<u8>> {
        let mut memory = vec![7; 100];
        let length = decompress(b"ab", compressed, &mut memory)?;
        assert_eq!(&memory[..2], b"ab");
        Some(memory[2..length].to_vec())
    }

    fn pieces() -> impl Strategy<Value = Vec<u8>> {
        let piece = (prop::collection::vec(0..4u8, 0..90), 1..40usize);
        prop::collection::vec(piece, 0..20)
            .prop_map(|all| all.iter().flat_map(|(it, n)| it.repeat(*n)).collect())
    }

    proptest! {
        #[test]
        fn it_agrees_with_the_library_on_sound_and_on_damaged_data(
            data in pieces(),
            noise in prop::collection::vec(any::<u8>(), 0..400),
            flips in prop::collection::vec(any::<(usize, u8)>(), 0..4),
        ) {
            let data = [&noise[..], &data, &noise].concat();
            let mut compressed = snap::raw::Encoder::new().compress_vec(&data).unwrap();
            prop_assert_eq!(decompressed(&compressed), Some(data));
            for (at, byte) in flips {
                let at = at % compressed.len();
                compressed[at] = byte;
                if snap::raw::decompress_len(&compressed).is_ok_and(|size| size < 1 << 20) {
                    let expected = snap::raw::Decoder::new().decompress_vec(&compressed).ok();
                    prop_assert_eq!(decompressed(&compressed), expected);
                }
            }
        }
    }

    #[test]
    fn a_copy_may_have_a_distance_of_four_bytes() {
        assert_eq!(decompressed(b"\x05\x04xy\x0B\x02\0\0\0").unwrap(), b"xyxyx");
    }
}
