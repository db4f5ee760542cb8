//! The one place where bytes become text. `encoding_rs` knows the marks and does the decoding.
//!
//! It has no UTF-32, and neither it nor Firefox's detector `chardetng` finds UTF-16 without a
//! mark. Files in both are promised to load, so [`Wide::of`] holds the least code that reads them.

use std::borrow::Cow;
use std::io::{self, Cursor, Read};

use encoding_rs::{Decoder, Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// An encoding shows in this many bytes.
pub(crate) const HEAD_BYTES: u64 = 8;
const BYTES_AT_ONCE: u64 = 64 << 10;

/// A whole file, without its mark. One that is no Unicode is read as Windows-1252.
pub fn decode(bytes: &[u8]) -> String {
    let text = match (Wide::of(bytes), str::from_utf8(bytes)) {
        (Some(mut wide), _) => wide.decode(bytes).into(),
        (None, Ok(text)) => text.into(),
        (None, Err(_)) => WINDOWS_1252.decode(bytes).0,
    };
    text.trim_start_matches('\u{feff}').to_owned()
}

/// A stream that starts with `head`, with UTF-16 and UTF-32 turned into UTF-8. Any other is handed
/// back unchecked, since most of a trace is never looked at: [`repaired`] is for the parts that are.
pub(crate) fn as_utf8<'a>(head: &[u8], source: Box<dyn Read + 'a>) -> Box<dyn Read + 'a> {
    match Wide::of(head) {
        Some(wide) => Box::new(Decoding { source, wide, decoded: Cursor::default() }),
        None => source,
    }
}

/// A piece of a stream, borrowed if it is UTF-8. Bytes that are not are read as Windows-1252.
pub fn repaired(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let foreign = |bytes| WINDOWS_1252.decode_without_bom_handling(bytes).0;
    let parts =
        bytes.utf8_chunks().flat_map(|chunk| [chunk.valid().into(), foreign(chunk.invalid())]);
    String::from_iter(parts).into()
}

enum Wide {
    Utf16(Decoder),
    Utf32(fn([u8; 4]) -> u32),
}

impl Wide {
    /// Without a mark, the width shows in the zeros around the first two letters.
    fn of(head: &[u8]) -> Option<Self> {
        let encoding = match head {
            [0xFF, 0xFE, 0, 0, ..] | [1..=255, 0, 0, 0, _, _, _, 0, ..] => {
                return Some(Self::Utf32(u32::from_le_bytes));
            }
            [0, 0, 0xFE, 0xFF, ..] | [0, 0, 0, 1..=255, 0, ..] => {
                return Some(Self::Utf32(u32::from_be_bytes));
            }
            // In settings, any letter may follow the sign of a comment or of a quoted key.
            [1..=255, 0, 1..=255, 0, ..] | [b'#' | b'"' | b'\'', 0, ..] => UTF_16LE,
            [0, 1..=255, 0, 1..=255, ..] | [0, b'#' | b'"' | b'\'', ..] => UTF_16BE,
            _ => Encoding::for_bom(head)?.0,
        };
        (encoding != UTF_8).then(|| Self::Utf16(encoding.new_decoder()))
    }

    /// Part of a unit at the end of a file is dropped, like the rest of what was cut off.
    fn decode(&mut self, bytes: &[u8]) -> String {
        let mut text = String::with_capacity(2 * bytes.len() + 8);
        match self {
            // There is room for all of it, so the counts returned say nothing.
            Self::Utf16(decoder) => _ = decoder.decode_to_string(bytes, &mut text, false),
            Self::Utf32(unit) => {
                let codes = bytes.as_chunks().0.iter().map(|&four| char::from_u32(unit(four)));
                text.extend(codes.map(|code| code.unwrap_or(char::REPLACEMENT_CHARACTER)));
            }
        }
        text
    }
}

struct Decoding<R> {
    source: R,
    wide: Wide,
    decoded: Cursor<String>,
}

impl<R: Read> Read for Decoding<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.decoded.position() == self.decoded.get_ref().len() as u64 {
            let mut bytes = Vec::new();
            self.source.by_ref().take(BYTES_AT_ONCE).read_to_end(&mut bytes)?;
            self.decoded = Cursor::new(self.wide.decode(&bytes));
        }
        self.decoded.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_unicode_reads_alike_whole_and_streamed() {
        let text = "#日本, café 😀\n".repeat(9000);
        for marked in [text.clone(), format!("\u{feff}{text}")] {
            let forms: [Vec<u8>; 5] = [
                marked.bytes().collect(),
                marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
                marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
                marked.chars().map(u32::from).flat_map(u32::to_le_bytes).collect(),
                marked.chars().map(u32::from).flat_map(u32::to_be_bytes).collect(),
            ];
            for bytes in forms {
                let head = &bytes[..HEAD_BYTES as usize];
                let streamed = io::read_to_string(as_utf8(head, Box::new(&bytes[..]))).unwrap();
                assert!(streamed.trim_start_matches('\u{feff}') == text, "{head:?}");
                assert!(decode(&bytes) == text, "{head:?}");
            }
        }
    }

    #[test]
    fn other_bytes_are_windows_1252() {
        // The last two happen to be UTF-8 too, but the file is not.
        assert_eq!(decode(b"\x84Fu\xDF\x93"), "„Fuß“");
        assert_eq!(repaired(b"caf\xE9 caf\xC3\xA9"), "café café");
    }

    #[test]
    fn videos_and_other_bytes_are_not_taken_for_text() {
        assert!(Wide::of(b"\0\0\0\x20ftyp").is_none());
        assert!(Wide::of(b"\0\x01\x02\x03").is_none());
    }
}
