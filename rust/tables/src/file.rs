//! Reads ranges of a table's file, and turns any sign of damage into one kind of error.

use std::cell::Cell;
use std::fmt::Display;
use std::io;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Once};

use markov_base::{Fault, Result};
use markov_storage::{Location, Opened};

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
            _ => Err(self.damaged(format!(
                "it should hold {len} bytes at byte {start}, but ends at byte {}",
                self.len()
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
        self.file.read_exact_at(bytes, start).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => self.damaged("it shrank while it was being read"),
            _ => self.unless_store_failed(Fault::io(&self.path, error)),
        })
    }

    pub fn damaged(&self, cause: impl Display) -> Fault {
        self.unless_store_failed(Fault::untyped_input(format!(
            "{}: the file is truncated or corrupt ({cause}). Copy or export it again.",
            self.path.display()
        )))
    }

    fn unless_store_failed(&self, error: Fault) -> Fault {
        // A decoder would turn the store's error into text, so it stays for `decode` to find.
        if DECODING.get() { error } else { self.file.check_store().err().unwrap_or(error) }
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
