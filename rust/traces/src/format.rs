//! What a format is, and all that its module needs.

use std::path::Path;

pub use markov_base::{Facts, Place};
pub use markov_calls::hash;
pub use markov_json::Record;
pub use markov_json::{Document, Json};

pub use crate::arguments::Arguments;
pub use crate::call::Call;
pub use crate::file_name::{folder, stem};
pub use crate::found::Found;
pub use crate::run::{RANDOM_ID_BYTES, Run};
pub use crate::tokens::{Tokens, add_cost};

/// Reads one file, a record at a time: a line of JSON Lines, an item of a list, or a document.
pub trait Format {
    /// Whether a file with this record near its start is in this format. The record may be only
    /// the beginning of a damaged one, so the members written first are the best evidence.
    fn recognises(record: Json<'_>) -> bool
    where
        Self: Sized;

    fn read(&mut self, record: &Record<'_>, found: &mut Found);

    /// Called after the last record.
    fn finish(&mut self, _found: &mut Found) {}

    /// True for a log with kinds of record that `recognises` does not know, all of which `read`
    /// is to see. Otherwise such a record is reported as skipped.
    fn has_other_records(&self) -> bool {
        false
    }

    /// For a file that is one piece of a run: the run's folder. Its pieces are read together.
    fn run_folder<'a>(&self, _file: &'a Path) -> Option<&'a Path> {
        None
    }
}

/// The whole number that `text` starts with.
pub fn leading_int(text: &[u8]) -> Option<i64> {
    let length = text.iter().take_while(|byte| byte.is_ascii_digit() || **byte == b'-').count();
    str::from_utf8(&text[..length]).ok()?.parse().ok()
}

/// The whole number after the first `label`.
pub fn int_after(text: &str, label: &str) -> Option<i64> {
    leading_int(text.split_once(label)?.1.as_bytes())
}
