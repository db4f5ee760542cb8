//! The one error type. Messages name the file, the place and the fix.

use std::io;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: no such file or folder. Check the path.", .0.display())]
    NotFound(PathBuf),
    /// Data or options that cannot be used as they are.
    #[error("{0}")]
    Input(String),
    #[error("{0}")]
    Taxonomy(String),
    /// A matrix that is not an absorbing chain.
    #[error("{0}")]
    Chain(String),
    #[error("{0}")]
    NotConverged(String),
    /// Raised by the caller's own code (a callback, Ctrl-C) and handed back untouched.
    #[error("{0}")]
    Caller(Box<dyn std::error::Error + Send + Sync>),
    /// Another worker failed first; its error is the one that callers see.
    #[error("stopped")]
    Stopped,
}

impl Error {
    pub fn io(path: &Path, error: &io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::NotFound(path.to_owned()),
            _ => Self::Input(format!("{}: {error}", path.display())),
        }
    }
}
