//! An open file, read by ranges or as a stream.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use markov_base::Result;

use super::fetch::Fetcher;
use crate::location::{Location, url};

pub struct Opened {
    size: u64,
    bytes: Bytes,
}

enum Bytes {
    Disk(File),
    Store(Fetcher),
}

impl Location {
    pub fn open(&self) -> io::Result<Opened> {
        let Some(object) = self.object.clone() else {
            let file = File::open(self.path_to_open())?;
            return Ok(Opened { size: file.metadata()?.len(), bytes: Bytes::Disk(file) });
        };
        Ok(Opened { size: object.size, bytes: Bytes::Store(Fetcher::new(url(self), object)) })
    }
}

impl Opened {
    /// As it was when the file was opened, or the object listed.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Threads may call this at once.
    pub fn read_exact_at(&self, bytes: &mut [u8], start: u64) -> io::Result<()> {
        match &self.bytes {
            Bytes::Disk(file) => read_exact_at(file, bytes, start),
            Bytes::Store(fetcher) => fetcher.read_exact_at(bytes, start),
        }
    }

    /// The same object, ready to fetch just these ranges in few requests. A disk needs no notice.
    pub fn expecting(&self, ranges: impl Iterator<Item = Range<u64>>) -> Option<Self> {
        let Bytes::Store(fetcher) = &self.bytes else { return None };
        Some(Self { size: self.size, bytes: Bytes::Store(fetcher.of_ranges(ranges)) })
    }

    /// For one reader, once.
    pub fn stream(&self) -> impl Read + Seek {
        match &self.bytes {
            Bytes::Disk(file) => Stream::Disk(file),
            Bytes::Store(all) => Stream::Store { fetcher: all.of_stream(), size: self.size, at: 0 },
        }
    }

    /// Fails if the store has. Ask before taking a failed read for damage.
    pub fn check_store(&self) -> Result<()> {
        match &self.bytes {
            Bytes::Disk(_) => Ok(()),
            Bytes::Store(fetcher) => fetcher.failure().map_or(Ok(()), Err),
        }
    }
}

enum Stream<'a> {
    Disk(&'a File),
    Store { fetcher: Fetcher, size: u64, at: u64 },
}

impl Read for Stream<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Disk(file) => file.read(bytes),
            Self::Store { fetcher, size, at } => {
                let count = size.saturating_sub(*at).min(bytes.len() as u64);
                fetcher.read_exact_at(&mut bytes[..count as usize], (*at).min(*size))?;
                *at += count;
                Ok(count as usize)
            }
        }
    }
}

impl Seek for Stream<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        match self {
            Self::Disk(file) => file.seek(to),
            Self::Store { size, at, .. } => {
                let target = match to {
                    SeekFrom::Start(start) => Some(start),
                    SeekFrom::End(offset) => size.checked_add_signed(offset),
                    SeekFrom::Current(offset) => at.checked_add_signed(offset),
                };
                *at = target.ok_or(io::ErrorKind::InvalidInput)?;
                Ok(*at)
            }
        }
    }
}

#[cfg(unix)]
fn read_exact_at(file: &File, bytes: &mut [u8], start: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, bytes, start)
}

#[cfg(windows)]
fn read_exact_at(file: &File, bytes: &mut [u8], start: u64) -> io::Result<()> {
    let mut done = 0;
    while done < bytes.len() {
        let at = start + done as u64;
        match std::os::windows::fs::FileExt::seek_read(file, &mut bytes[done..], at)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            read => done += read,
        }
    }
    Ok(())
}
