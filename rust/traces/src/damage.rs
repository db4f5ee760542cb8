//! Why a record or a file of traces was left out.

use std::io;
use std::path::PathBuf;

use markov_base::Facts;

#[derive(Debug, thiserror::Error)]
pub enum Damage {
    #[error("cannot be opened: {0}")]
    Unopened(io::Error),
    #[error("cannot be read to its end: {0}")]
    Unreadable(io::Error),
    #[error("a damaged ZIP file: {0}")]
    BrokenZip(zip::result::ZipError),
    #[error("not a record of {0}")]
    Foreign(&'static str),
    #[error("past the limit of {0} damaged lines in a row; the rest is unread")]
    Noise(usize),
    #[error("{0} more damaged records")]
    Unlisted(usize),
    #[error("one run's calls pass the limit of 2 GiB")]
    RunTooLong,
    #[error("this trial has a result but no trace, so it is not counted")]
    TrialWithoutTrace,
    #[error("left without a verdict, since {} and {} disagree on {task}", files[0].display(), files[1].display())]
    Disputed { files: [PathBuf; 2], task: String },
}

impl Facts for Damage {}
