//! What was read, and what was not.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use markov_base::{Fault, Result};
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize)]
pub struct Report {
    /// How many files of each kind were read.
    pub files: BTreeMap<String, usize>,
    /// Our name and the user's, for each column that goes by another.
    pub columns: Vec<(&'static str, String)>,
    /// Whether a taxonomy gave any of the states, rather than a column.
    pub classified: bool,
    /// Whether any table has a column of states.
    pub has_ready_states: bool,
    /// Whether `convert` wrote any of the tables.
    pub has_converted: bool,
    pub subagent_steps: u64,
    pub warnings: Vec<String>,
    pub skipped: Vec<Skipped>,
    /// Files of no kind that we read.
    pub unknown: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Skipped {
    pub file: String,
    pub place: Option<String>,
    pub reason: String,
}

impl Report {
    pub fn add_files(&mut self, kind: &str, files: usize) {
        *self.files.entry(kind.to_owned()).or_default() += files;
    }

    pub fn remove_file(&mut self, kind: &str) {
        self.files.entry(kind.to_owned()).and_modify(|files| *files -= 1);
        self.files.retain(|_, files| *files > 0);
    }
}

impl Skipped {
    /// An error about one file, which is no reason to stop. Any other error is handed back.
    pub fn of_error(path: &Path, error: Fault) -> Result<Self> {
        match error {
            _ if error.is_in_the_data() => {
                Ok(Self::of_message(&path.display().to_string(), &error.to_string()))
            }
            other => Err(other),
        }
    }

    /// Takes a message of the form `FILE: reason.` or `FILE, PLACE: reason.` apart.
    pub fn of_message(file: &str, message: &str) -> Self {
        let parts = message.strip_prefix(file).and_then(|rest| rest.split_once(": "));
        let (place, reason) = parts.unwrap_or(("", message));
        Self {
            file: file.to_owned(),
            place: place.strip_prefix(", ").map(str::to_owned),
            reason: reason.trim_end_matches('.').to_owned(),
        }
    }
}

impl fmt::Display for Skipped {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Some(place) => write!(out, "{}, {place}: {}", self.file, self.reason),
            None => write!(out, "{}: {}", self.file, self.reason),
        }
    }
}
