//! Reads ranges of a table's file, and turns any sign of damage into one kind of error.

use std::cell::Cell;
use std::error::Error;
use std::io;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Once};

use markov_base::{Facts, Fault, Result};
use markov_storage::{Location, Opened};

#[derive(Debug, thiserror::Error)]
#[error("the file is truncated or corrupt ({0}). Copy or export it again.")]
struct Corrupt(Box<dyn Error + Send + Sync>);

impl Facts for Corrupt {}

#[derive(Debug, thiserror::Error)]
pub enum Corruption {
    #[error("it is empty")]
    Empty,
    #[error("it starts like neither Parquet nor Arrow")]
    Foreign,
    #[error("it should hold {len} bytes at byte {start}, but ends at byte {end}")]
    Short { start: u64, len: usize, end: u64 },
    #[error("it shrank while it was being read")]
    Shrank,
    #[error("its contents contradict its own description")]
    DecoderPanicked,
}

/// Files are read, never mapped: reading is faster, and survives a file that shrinks meanwhile.
pub struct TableFile {
    file: Opened,
    path: Location,
}

thread_local! {
    static DECODING: Cell<bool> = const { Cell::new(false) };
}

impl TableFile {
    pub fn open(path: &Location) -> Result<Self> {
        let file = path.open().map_err(|error| Fault::io(path, error))?;
        Ok(Self { file, path: path.clone() })
    }

    /// The file to read these ranges from. In a store, each read would else be a request.
    pub fn expecting(self: &Arc<Self>, ranges: impl Iterator<Item = Range<u64>>) -> Arc<Self> {
        let with = |file| Arc::new(Self { file, path: self.path.clone() });
        self.file.expecting(ranges).map_or_else(|| self.clone(), with)
    }

    pub fn path(&self) -> &Location {
        &self.path
    }

    pub fn len(&self) -> u64 {
        self.file.size()
    }

    /// Call before allocating a length that the file itself declared.
    pub fn check_range(&self, start: u64, len: usize) -> Result<()> {
        match start.checked_add(len as u64) {
            Some(end) if end <= self.len() => Ok(()),
            _ => Err(self.damaged(Corruption::Short { start, len, end: self.len() })),
        }
    }

    pub fn read(&self, start: u64, len: usize) -> Result<Vec<u8>> {
        self.check_range(start, len)?;
        let mut bytes = vec![0; len];
        self.read_into(start, &mut bytes)?;
        Ok(bytes)
    }

    pub fn read_into(&self, start: u64, bytes: &mut [u8]) -> Result<()> {
        self.file.read_exact_at(bytes, start).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => self.damaged(Corruption::Shrank),
            _ => self.unless_store_failed(Fault::io(&self.path, error)),
        })
    }

    pub fn damaged(&self, cause: impl Error + Send + Sync + 'static) -> Fault {
        self.unless_store_failed(Corrupt(cause.into()).in_file(&*self.path))
    }

    fn unless_store_failed(&self, error: Fault) -> Fault {
        // A decoder would turn the store's error into text, so it stays for `decode` to find.
        if DECODING.get() { error } else { self.file.check_store().err().unwrap_or(error) }
    }

    /// Runs a third-party decoder, which may answer a damaged file with a panic.
    pub fn decode<T, E: Error + Send + Sync + 'static>(
        &self,
        decoder: impl FnOnce() -> Result<T, E>,
    ) -> Result<T> {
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
            Err(_) => Err(self.damaged(Corruption::DecoderPanicked)),
        }
    }
}
