//! Expands gzip and zstd, and tells a stream that is cut short from one that is wrong.

use std::cell::Cell;
use std::io::{self, Read};
use std::rc::Rc;

use markov_base::Facts;

/// What the decoders say of bytes after the last frame. All before them has passed its check.
const BETWEEN_FRAMES: [&str; 2] = ["invalid gzip header", "Unknown frame descriptor"];

/// Damage shows some way after it begins, or only in the checksum, so no part can be trusted.
#[derive(Clone, Debug, thiserror::Error)]
#[error("its compressed data is corrupt ({0}), so none of it is used. Copy or export it again.")]
pub struct Corrupt(String);

impl Facts for Corrupt {}

impl Corrupt {
    pub fn of(error: &io::Error) -> Option<&Self> {
        error.get_ref()?.downcast_ref()
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Compression {
    Gzip,
    Zstd,
}

impl Compression {
    pub fn of(head: &[u8]) -> Option<Self> {
        match head {
            [0x1F, 0x8B, ..] => Some(Self::Gzip),
            // The second is the frame that parallel compressors put first.
            [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        }
    }

    pub fn expand<'a>(self, source: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
        let source_failed = Rc::new(Cell::new(false));
        let failed = source_failed.clone();
        let source = on_error(source, move |error| {
            failed.set(true);
            error
        });
        let decoder: Box<dyn Read + 'a> = match self {
            Self::Gzip => Box::new(flate2::read::MultiGzDecoder::new(source)),
            Self::Zstd => Box::new(zstd::Decoder::new(source)?),
        };
        Ok(Box::new(on_error(decoder, move |error| {
            let cause = error.to_string();
            let is_break = source_failed.get()
                || error.kind() == io::ErrorKind::UnexpectedEof
                || BETWEEN_FRAMES.contains(&cause.as_str());
            if is_break { error } else { io::Error::other(Corrupt(cause)) }
        })))
    }
}

fn on_error(source: impl Read, change: impl FnMut(io::Error) -> io::Error) -> impl Read {
    struct OnError<R, F>(R, F);

    impl<R: Read, F: FnMut(io::Error) -> io::Error> Read for OnError<R, F> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.0.read(buffer).map_err(&mut self.1)
        }
    }

    OnError(source, change)
}
