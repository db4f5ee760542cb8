//! Turns a file's bytes into UTF-8 text: decompressed, within limits, and reporting progress.

use std::io::{self, Cursor, Read};

use markov_base::Workers;

use crate::compressed::{Compression, Corrupt};
use crate::opened::Opened;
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
pub fn text<'a>(head: Vec<u8>, source: ByteStream<'a>, size: u64) -> io::Result<Text<'a>> {
    let compression = Compression::of(&head);
    let (head, source) = match compression {
        Some(it) => with_head(bounded(it.expand(source)?, expansion_limit(size)))?,
        None => (head, source),
    };
    Ok(Text { bytes: as_utf8(&head, source), is_unchecked: compression.is_some(), corrupt: None })
}

pub fn text_of(file: &Opened) -> io::Result<Text<'_>> {
    let (head, bytes) = with_head(file.stream())?;
    text(head, bytes, file.size())
}

/// What was read of this may be used only after [`Self::verify`].
pub struct Text<'a> {
    bytes: ByteStream<'a>,
    /// Whether a checksum may lie ahead.
    is_unchecked: bool,
    corrupt: Option<Corrupt>,
}

impl Text<'_> {
    /// Reads on to the last checksum. A stream that is only cut short is good as far as it goes.
    pub fn verify(&mut self) -> Result<(), Corrupt> {
        if self.is_unchecked {
            _ = io::copy(self, &mut io::sink());
        }
        self.so_far()
    }

    /// For a reader that keeps nothing of the file.
    pub fn so_far(&self) -> Result<(), Corrupt> {
        self.corrupt.clone().map_or(Ok(()), Err)
    }
}

impl Read for Text<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer).inspect_err(|error| {
            self.is_unchecked = false;
            self.corrupt = self.corrupt.take().or(Corrupt::of(error).cloned());
        })
    }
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

fn bounded(source: impl Read, limit: u64) -> impl Read {
    let mut total = 0;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_may_expand_to_its_limit_and_no_further() {
        assert_eq!([1, 5 << 20, 6 << 20].map(expansion_limit), [1 << 30, 1 << 30, 1200 << 20]);
        let read = |size| io::copy(&mut bounded(io::repeat(0).take(size), 5000), &mut io::sink());
        assert_eq!(read(5000).unwrap(), 5000);
        assert!(read(5001).unwrap_err().to_string().contains("expands past the limit"));
    }
}
