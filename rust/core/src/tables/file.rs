//! Reads ranges of a table's file, and turns any sign of damage into one kind of error.

use std::cell::Cell;
use std::fmt::Display;
use std::fs::File;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::Once;

use crate::{Error, Result};

/// Files are read, never mapped: reading is faster, and survives a file that shrinks meanwhile.
pub struct TableFile {
    file: File,
    path: PathBuf,
    len: u64,
}

thread_local! {
    static DECODING: Cell<bool> = const { Cell::new(false) };
}

impl TableFile {
    pub fn open(path: &Path) -> Result<Self> {
        let opened = File::open(path).and_then(|file| Ok((file.metadata()?.len(), file)));
        let (len, file) = opened.map_err(|error| Error::io(path, &error))?;
        Ok(Self { file, path: path.to_owned(), len })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    /// Call before allocating a length that the file itself declared.
    pub fn check_range(&self, start: u64, len: usize) -> Result<()> {
        match start.checked_add(len as u64) {
            Some(end) if end <= self.len => Ok(()),
            _ => Err(self.damaged(format!(
                "it should hold {len} bytes at byte {start}, but ends at byte {}",
                self.len
            ))),
        }
    }

    pub fn read(&self, start: u64, len: usize) -> Result<Vec<u8>> {
        self.check_range(start, len)?;
        let mut bytes = vec![0; len];
        self.read_into(start, &mut bytes)?;
        Ok(bytes)
    }

    pub fn read_into(&self, start: u64, bytes: &mut [u8]) -> Result<()> {
        read_exact_at(&self.file, bytes, start).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => self.damaged("it shrank while it was being read"),
            _ => Error::io(&self.path, &error),
        })
    }

    pub fn damaged(&self, cause: impl Display) -> Error {
        Error::Input(format!(
            "{}: the file is truncated or corrupt ({cause}). Copy or export it again.",
            self.path.display()
        ))
    }

    /// Runs a third-party decoder, which may answer a damaged file with a panic.
    pub fn decode<T, E: Display>(&self, decoder: impl FnOnce() -> Result<T, E>) -> Result<T> {
        static QUIET_HOOK: Once = Once::new();
        QUIET_HOOK.call_once(|| {
            let report = panic::take_hook();
            panic::set_hook(Box::new(move |info| {
                if !DECODING.get() {
                    report(info);
                }
            }));
        });
        let outer = DECODING.replace(true);
        let outcome = panic::catch_unwind(AssertUnwindSafe(decoder));
        DECODING.set(outer);
        match outcome {
            Ok(decoded) => decoded.map_err(|cause| self.damaged(cause)),
            Err(_) => Err(self.damaged("its contents contradict its own description")),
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
