//! The few lines that a clone without Git LFS has in place of a large file.

use std::io::Read;

use markov_base::{Facts, Result};

use crate::location::Location;

/// The specification's limit.
const MOST_BYTES: u64 = 1024;
const STARTS: [&[u8]; 2] =
    [b"version https://git-lfs.github.com/spec/", b"version https://hawser.github.com/spec/"];

#[derive(Debug, thiserror::Error)]
#[error("this is a Git LFS pointer, not the file itself. Fetch it with `git lfs pull`.")]
pub struct Pointer;

impl Facts for Pointer {}

/// From the size and the first eight bytes, which spares reading other files.
pub fn may_be_pointer(head: &[u8], size: u64) -> bool {
    size < MOST_BYTES && head.starts_with(b"version ")
}

pub fn is_pointer(bytes: &[u8]) -> bool {
    (bytes.len() as u64) < MOST_BYTES && STARTS.iter().any(|start| bytes.starts_with(start))
}

/// Fails for a pointer. Any other fault of the file is left to its reader.
pub fn refuse_pointer(path: &Location) -> Result<()> {
    let Some(file) = path.open().ok().filter(|file| file.size() < MOST_BYTES) else {
        return Ok(());
    };
    let mut bytes = Vec::new();
    let is_read = file.stream().take(MOST_BYTES).read_to_end(&mut bytes).is_ok();
    file.check_store()?;
    if is_read && is_pointer(&bytes) { Err(Pointer.in_file(&**path)) } else { Ok(()) }
}
