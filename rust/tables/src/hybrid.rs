//! Parquet's mix of repeated and bit-packed numbers, in which dictionary keys and nulls are stored.

use std::array::from_fn;
use std::hint::black_box;

use bytes::Bytes;
use markov_base::vector::vectorised;

/// So many numbers may be written past those asked for. Most stretches then need no loop.
pub const SLACK: usize = 64;

#[derive(Default)]
pub struct Hybrid {
    bytes: Bytes,
    width: usize,
    cursor: Cursor,
    /// Unpacked, but not yet asked for.
    surplus: Vec<u32>,
}

#[derive(Clone, Copy, Default)]
struct Cursor {
    at: usize,
    /// What is left of the current stretch, which has one `value` or is packed.
    left: usize,
    value: Option<u32>,
}

impl Hybrid {
    /// Of numbers of `width` bits.
    pub fn new(bytes: Bytes, width: u8) -> Option<Self> {
        (width <= 32).then(|| Self { bytes, width: width.into(), ..Self::default() })
    }

    /// Whether the first `count` numbers are one stretch of `value`.
    pub fn starts_with(self, value: u32, count: usize) -> bool {
        stretch_at(&self.bytes, 0, self.width)
            .is_some_and(|first| first.value == Some(value) && first.left >= count)
    }

    /// Fills all of `out` but the last [`SLACK`], which it may spoil; `None` if there are too few.
    pub fn read(&mut self, out: &mut [u32]) -> Option<()> {
        let (end, waiting) = (out.len() - SLACK, self.surplus.len());
        out[..waiting].copy_from_slice(&self.surplus);
        let (bytes, width, cursor) = (&self.bytes[..], self.width, self.cursor);
        let filled;
        (self.cursor, filled) = vectorised(
            #[inline(always)]
            || fill(bytes, width, cursor, out, waiting),
        )?;
        self.surplus.clear();
        self.surplus.extend_from_slice(&out[end..filled]);
        Some(())
    }
}

/// Goes on from `filled`, and tells how far it got.
#[inline(always)]
fn fill(
    bytes: &[u8],
    width: usize,
    mut cursor: Cursor,
    out: &mut [u32],
    mut filled: usize,
) -> Option<(Cursor, usize)> {
    let end = out.len() - SLACK;
    // Unless they are opaque, the compiler treats the shifts by zero apart, and all as scalars.
    let in_a_word = if width <= 8 { 4 } else { 2 };
    let shifts = black_box(from_fn(|at| (at % in_a_word * width) as u32));
    while filled < end {
        if cursor.left == 0 {
            cursor = stretch_at(bytes, cursor.at, width)?;
        }
        let (mut taken, places) = (cursor.left.min(end - filled), &mut out[filled..]);
        if let Some(value) = cursor.value {
            let (first, rest) = places.split_first_chunk_mut()?;
            *first = [value; SLACK];
            if taken > SLACK {
                rest[..taken - SLACK].fill(value);
            }
        } else {
            let packed = bytes.get(cursor.at..)?;
            // Some writers cut the last eight short.
            if packed.len() * 8 < taken * width {
                return None;
            }
            let eights = &mut places.as_chunks_mut().0[..taken.div_ceil(8)];
            unpack(packed, width, shifts, eights);
            (cursor.at, taken) = (cursor.at + eights.len() * width, 8 * eights.len());
        }
        (filled, cursor.left) = (filled + taken, cursor.left - taken);
    }
    Some((cursor, filled))
}

#[inline(always)]
fn stretch_at(bytes: &[u8], mut at: usize, width: usize) -> Option<Cursor> {
    // A header of one or two bytes is read without a branch, with the value that may follow it.
    let (header, value) = match bytes.get(at..)?.first_chunk().map(|&it| u64::from_le_bytes(it)) {
        Some(word) if word & 0x8080 != 0x8080 => {
            let more = word >> 7 & 1;
            at += 1 + more as usize;
            ((word & 0x7F) | (word >> 1 & 0x3F80 & more.wrapping_neg()), word >> (8 + 8 * more))
        }
        _ => long_header(bytes, &mut at)?,
    };
    let left = (header >> 1) as usize;
    if header & 1 == 1 {
        return Some(Cursor { at, left: left.checked_mul(8)?, value: None });
    }
    let size = width.div_ceil(8);
    let value = Some((value & ((1 << (8 * size)) - 1)) as u32);
    (at + size <= bytes.len()).then_some(Cursor { at: at + size, left, value })
}

/// With up to four bytes that follow it.
#[cold]
fn long_header(bytes: &[u8], at: &mut usize) -> Option<(u64, u64)> {
    let mut header = 0;
    for shift in (0..).step_by(7) {
        let byte = *bytes.get(*at).filter(|_| shift < 35)?;
        header |= u64::from(byte & 0x7F) << shift;
        *at += 1;
        if byte < 0x80 {
            break;
        }
    }
    let after = bytes[*at..].iter().take(4).rev();
    Some((header, after.fold(0, |all, &byte| all << 8 | u64::from(byte))))
}

/// Each number gets a word that holds it, and vector instructions shift all eight at once.
#[inline(always)]
fn unpack(bytes: &[u8], width: usize, shifts: [u32; 8], eights: &mut [[u32; 8]]) {
    let (mask, middle, odd_bits) = (((1u64 << width) - 1) as u32, width / 2 % 16, width % 2 * 4);
    let shifted = |words: [u32; 8]| from_fn(|at| words[at].wrapping_shr(shifts[at]) & mask);
    let mut rest = bytes;
    let mut eights = eights.iter_mut();
    if width <= 8 {
        while let Some(window) = rest.first_chunk::<8>() {
            let (Some(eight), all) = (eights.next(), word(window)) else { return };
            let (a, b) = (all as u32, (all >> (4 * width)) as u32);
            (*eight, rest) = (shifted([a, a, a, a, b, b, b, b]), &rest[width..]);
        }
    } else if width <= 16 {
        while let Some(window) = rest.first_chunk::<24>() {
            let Some(eight) = eights.next() else { return };
            let (low, high) = (word(window), word(&window[middle..]) >> odd_bits);
            let [a, b, c, d] =
                [low, low >> (2 * width), high, high >> (2 * width)].map(|it| it as u32);
            (*eight, rest) = (shifted([a, a, b, b, c, c, d, d]), &rest[width..]);
        }
    }
    for (number, eight) in eights.enumerate() {
        unpack_slowly(rest.get(number * width..).unwrap_or_default(), width, eight);
    }
}

#[inline(never)]
fn unpack_slowly(bytes: &[u8], width: usize, eight: &mut [u32; 8]) {
    let mut padded = [0; 40];
    let window = bytes.first_chunk::<40>().unwrap_or_else(|| {
        padded[..bytes.len()].copy_from_slice(bytes);
        &padded
    });
    for (place, bit) in eight.iter_mut().zip((0..8).map(|at| at * width)) {
        *place = (word(&window[bit / 8..]) >> (bit % 8) & ((1 << width) - 1)) as u32;
    }
}

#[inline(always)]
fn word(bytes: &[u8]) -> u64 {
    bytes.first_chunk().map_or(0, |&word| u64::from_le_bytes(word))
}
