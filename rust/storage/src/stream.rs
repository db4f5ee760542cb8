//! Turns a file's bytes into UTF-8 text: decompressed, within limits, and reporting progress.

use std::io::{self, Cursor, Read};

use markov_base::Workers;

use crate::text::{HEAD_BYTES, as_utf8};

pub const MAX_RECORD_BYTES: usize = 512 << 20;
/// A compressed file may grow to this size, or by `MAX_EXPANSION` if that is more.
const ALWAYS_ALLOWED_BYTES: u64 = 1 << 30;
const MAX_EXPANSION: u64 = 200;

pub const ZIP_MAGIC: &[u8] = b"PK\x03\x04";

pub type ByteStream<'a> = Box<dyn Read + 'a>;

/// The first few bytes, and the whole stream again.
pub fn with_head<'a>(mut source: impl Read + 'a) -> io::Result<(Vec<u8>, ByteStream<'a>)> {
    let mut head = Vec::with_capacity(HEAD_BYTES as usize);
    source.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(source))))
}

/// The text of a stream of `size` bytes that starts with `head`.
pub fn text<'a>(head: Vec<u8>, source: ByteStream<'a>, size: u64) -> io::Result<ByteStream<'a>> {
    let (head, source) = match head[..] {
        [0x1F, 0x8B, ..] => with_head(bounded(flate2::read::MultiGzDecoder::new(source), size))?,
        // The second is the frame that parallel compressors put first.
        [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => {
            with_head(bounded(zstd::Decoder::new(source)?, size))?
        }
        _ => (head, source),
    };
    Ok(as_utf8(&head, source))
}

pub fn expansion_limit(compressed_size: u64) -> u64 {
    compressed_size.saturating_mul(MAX_EXPANSION).max(ALWAYS_ALLOWED_BYTES)
}

#[derive(Debug, thiserror::Error)]
#[error("it expands past the limit of {} MiB; decompress it first", .0 >> 20)]
struct Expansion(u64);

pub fn past_limit(limit: u64) -> io::Error {
    io::Error::other(Expansion(limit))
}

fn bounded(source: impl Read, compressed_size: u64) -> impl Read {
    let (limit, mut total) = (expansion_limit(compressed_size), 0);
    observed(source, move |count| {
        total += count;
        if total > limit { Err(past_limit(limit)) } else { Ok(()) }
    })
}

/// Stops with an error, which wraps the caller's own, once the work is interrupted.
pub fn interruptible<'a>(
    source: impl Read + 'a,
    workers: &'a Workers<'_>,
    interruption: &'a mut Option<markov_base::Fault>,
) -> impl Read + 'a {
    observed(source, |_| {
        workers.checkpoint().map_err(|error| {
            interruption.get_or_insert(error);
            io::Error::other("interrupted")
        })
    })
}

/// Tells `observe` the size of each read, which is 0 only at the end.
pub fn observed(source: impl Read, observe: impl FnMut(u64) -> io::Result<()>) -> impl Read {
    struct Observed<R, F>(R, F);

    impl<R: Read, F: FnMut(u64) -> io::Result<()>> Read for Observed<R, F> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            if buffer.is_empty() {
                return Ok(0);
            }
            let count = self.0.read(buffer)?;
            (self.1)(count as u64).map(|()| count)
        }
    }

    Observed(source, observe)
}
