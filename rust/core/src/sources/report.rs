//! What was read, and what was not.

use std::collections::BTreeMap;

use serde::Serialize;

#[derive(Clone, Default, Serialize)]
pub struct Report {
    /// How many files of each kind were read.
    pub files: BTreeMap<&'static str, usize>,
    /// Our name and the user's, for each column that goes by another.
    pub columns: Vec<(&'static str, String)>,
    /// Whether a taxonomy gave any of the states, rather than a column.
    pub classified: bool,
    pub subagent_steps: u64,
    pub warnings: Vec<String>,
    pub skipped: Vec<Skipped>,
    /// Files of no kind that we read.
    pub unknown: Vec<String>,
}

#[derive(Clone, Serialize)]
pub struct Skipped {
    pub file: String,
    pub place: Option<String>,
    pub reason: String,
}

impl Report {
    pub fn add_files(&mut self, kind: &'static str, files: usize) {
        *self.files.entry(kind).or_default() += files;
    }
}
