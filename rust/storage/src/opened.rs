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

    /// Ends at [`Self::size`], however the file grows, and fails if it ends before.
    pub fn stream(&self) -> impl Read + Seek {
        let fetcher = match &self.bytes {
            Bytes::Disk(_) => None,
            Bytes::Store(all) => Some(all.of_stream()),
        };
        Stream { file: self, fetcher, at: 0 }
    }

    /// Fails if the store has. Ask before taking a failed read for damage.
    pub fn check_store(&self) -> Result<()> {
        match &self.bytes {
            Bytes::Disk(_) => Ok(()),
            Bytes::Store(fetcher) => fetcher.failure().map_or(Ok(()), Err),
        }
    }
}

struct Stream<'a> {
    file: &'a Opened,
    fetcher: Option<Fetcher>,
    at: u64,
}

impl Read for Stream<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let start = self.at.min(self.file.size);
        let count = (self.file.size - start).min(bytes.len() as u64) as usize;
        let read = match &self.fetcher {
            Some(fetcher) => fetcher.read_exact_at(&mut bytes[..count], start),
            None => self.file.read_exact_at(&mut bytes[..count], start),
        };
        read.map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => io::Error::other("it shrank while it was read"),
            _ => error,
        })?;
        self.at += count as u64;
        Ok(count)
    }
}

impl Seek for Stream<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let target = match to {
            SeekFrom::Start(start) => Some(start),
            SeekFrom::End(offset) => self.file.size.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.at.checked_add_signed(offset),
        };
        self.at = target.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.at)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_is_of_the_file_as_it_was_opened() {
        let path = std::env::temp_dir().join(format!("markov-stream-{}", std::process::id()));
        let read_after = |change: &str| {
            std::fs::write(&path, "a\nb\n").unwrap();
            let file = Location::on_disk(path.clone()).open().unwrap();
            std::fs::write(&path, change).unwrap();
            io::read_to_string(file.stream()).map_err(|error| error.to_string())
        };
        assert_eq!(read_after("a\nb\nc\n").unwrap(), "a\nb\n");
        assert_eq!(read_after("a\n").unwrap_err(), "it shrank while it was read");
        std::fs::remove_file(&path).unwrap();
    }
}
