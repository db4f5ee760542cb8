//! Text in the encodings that spreadsheets and shells write, as UTF-8.

use std::borrow::Cow;
use std::io::{self, Cursor, Read};

use encoding_rs::{Decoder, UTF_16BE, UTF_16LE, WINDOWS_1252};

use markov_storage::stream::{Source, with_head};

const BYTES_AT_ONCE: u64 = 64 << 10;

/// Without a byte-order mark, wide encodings show in the zeros around a first ASCII letter.
pub fn as_utf8(source: Source<'_>) -> io::Result<Source<'_>> {
    let (head, source) = with_head(source)?;
    let width = match head[..] {
        [0xFF, 0xFE, 0, 0] | [1..=255, 0, 0, 0] => Width::Four(u32::from_le_bytes),
        [0, 0, 0xFE, 0xFF] | [0, 0, 0, 1..=255] => Width::Four(u32::from_be_bytes),
        [0xFF, 0xFE, ..] | [1..=255, 0, 1..=255, 0] => Width::Two(UTF_16LE.new_decoder()),
        [0xFE, 0xFF, ..] | [0, 1..=255, 0, 1..=255] => Width::Two(UTF_16BE.new_decoder()),
        _ => return Ok(source),
    };
    Ok(Box::new(Wide { source, width, decoded: Cursor::default() }))
}

enum Width {
    Two(Decoder),
    Four(fn([u8; 4]) -> u32),
}

struct Wide<'a> {
    source: Source<'a>,
    width: Width,
    decoded: Cursor<String>,
}

impl Read for Wide<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.decoded.position() == self.decoded.get_ref().len() as u64 {
            let mut bytes = Vec::new();
            self.source.by_ref().take(BYTES_AT_ONCE).read_to_end(&mut bytes)?;
            let mut text = String::with_capacity(2 * bytes.len() + 8);
            match &mut self.width {
                // There is room for all of it, so the counts returned say nothing.
                Width::Two(decoder) => _ = decoder.decode_to_string(&bytes, &mut text, false),
                Width::Four(unit) => {
                    let units = bytes.as_chunks().0.iter().map(|&four| unit(four));
                    text.extend(units.map(|code| char::from_u32(code).unwrap_or('\u{fffd}')));
                }
            }
            self.decoded = Cursor::new(text);
        }
        self.decoded.read(buffer)
    }
}

/// Borrowed if the bytes are UTF-8. Those that are not are read as Windows-1252.
pub fn repaired(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.push_str(&WINDOWS_1252.decode_without_bom_handling(chunk.invalid()).0);
    }
    text.into()
}

/// Without the spaces around it, seen or unseen, and without the end mark of DOS.
#[inline]
pub fn trimmed(text: &str) -> &str {
    match text.as_bytes() {
        [] | [b'!'..=b'~'] | [b'!'..=b'~', .., b'!'..=b'~'] => text,
        _ => text.trim_matches(|c: char| {
            c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}' | '\u{1a}' | '\0')
        }),
    }
}
