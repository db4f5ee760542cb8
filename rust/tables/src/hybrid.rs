//! Parquet's mix of repeated and bit-packed numbers, in which dictionary keys and nulls are stored.

use bytes::Bytes;

/// Numbers are packed in eights, so that many may be written past those asked for.
const SLACK: usize = 16;

#[derive(Default)]
pub struct Hybrid {
    bytes: Bytes,
    at: usize,
    width: usize,
    /// What is left of the current stretch, which has one `value` or is packed.
    left: usize,
    value: Option<u32>,
    /// Unpacked, but not yet asked for.
    surplus: Vec<u32>,
}

impl Hybrid {
    /// Of numbers of `width` bits.
    pub fn new(bytes: Bytes, width: u8) -> Option<Self> {
        (width <= 32).then(|| Self { bytes, width: width.into(), ..Self::default() })
    }

    /// Whether the first `count` numbers are one stretch of `value`.
    pub fn starts_with(mut self, value: u32, count: usize) -> bool {
        self.start_stretch().is_some() && self.value == Some(value) && self.left >= count
    }

    /// Appends `count` numbers; `None` if there are fewer.
    pub fn read(&mut self, count: usize, out: &mut Vec<u32>) -> Option<()> {
        let end = out.len() + count;
        out.reserve(count + SLACK);
        out.append(&mut self.surplus);
        let mut filled = out.len();
        out.resize(end + SLACK, 0);
        while filled < end {
            if self.left == 0 {
                self.start_stretch()?;
            }
            let mut taken = self.left.min(end - filled);
            let places = &mut out[filled..];
            match self.value {
                Some(value) => places.as_chunks_mut().0[..taken.div_ceil(16)].fill([value; 16]),
                None => {
                    let bytes = self.bytes.get(self.at..)?;
                    // Some writers cut the last eight short.
                    if bytes.len() * 8 < taken * self.width {
                        return None;
                    }
                    let eights = &mut places.as_chunks_mut().0[..taken.div_ceil(8)];
                    unpack(bytes, self.width, eights);
                    (self.at, taken) = (self.at + eights.len() * self.width, 8 * eights.len());
                }
            }
            (filled, self.left) = (filled + taken, self.left - taken);
        }
        self.surplus.extend_from_slice(&out[end..filled]);
        out.truncate(end);
        Some(())
    }

    #[inline]
    fn start_stretch(&mut self) -> Option<()> {
        let (bytes, mut header) = (&self.bytes[..], 0u64);
        for shift in (0..).step_by(7) {
            let byte = *bytes.get(self.at).filter(|_| shift < 35)?;
            header |= u64::from(byte & 0x7F) << shift;
            self.at += 1;
            if byte < 0x80 {
                break;
            }
        }
        (self.left, self.value) = ((header >> 1) as usize, None);
        if header & 1 == 1 {
            self.left = self.left.checked_mul(8)?;
        } else {
            let value = bytes.get(self.at..self.at + self.width.div_ceil(8))?;
            self.value = Some(value.iter().rev().fold(0, |all, &byte| all << 8 | u32::from(byte)));
            self.at += value.len();
        }
        Some(())
    }
}

fn unpack(bytes: &[u8], width: usize, eights: &mut [[u32; 8]]) {
    macro_rules! by_width {
        ($($known:literal)*) => {
            match width {
                $($known => unpack_with(bytes, $known, eights),)*
                _ => unpack_with(bytes, width, eights),
            }
        };
    }
    by_width!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16);
}

/// With a constant `width`, every shift is one too.
#[inline(always)]
fn unpack_with(bytes: &[u8], width: usize, eights: &mut [[u32; 8]]) {
    let (mask, mut padded) = ((1u64 << width) - 1, [0u8; 40]);
    for (number, eight) in eights.iter_mut().enumerate() {
        let rest = bytes.get(number * width..).unwrap_or_default();
        let window: &[u8; 40] = match rest.first_chunk() {
            Some(window) => window,
            None => {
                padded[..rest.len()].copy_from_slice(rest);
                &padded
            }
        };
        for (place, bit) in eight.iter_mut().zip((0..8usize).map(|at| at * width)) {
            let word = window[bit / 8..].first_chunk().map_or(0, |&word| u64::from_le_bytes(word));
            *place = (word >> (bit % 8) & mask) as u32;
        }
    }
}
