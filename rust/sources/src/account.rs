//! What was read, and what was not.

use std::collections::BTreeMap;

use markov_base::{Fault, Result};
use markov_traces::Loss;
use serde::{Serialize, Serializer};

use crate::problem::SourceProblem;

#[derive(Clone, Default, Serialize)]
pub struct Account {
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
    /// What was taken from the files and folders around the traces.
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
    #[serde(rename = "losses", serialize_with = "losses")]
    pub skipped: Vec<Fault>,
    /// Files of no kind that we read.
    pub unknown: Vec<String>,
    pub mismatches: Mismatches,
}

/// What did not fit together as the sources were joined.
#[derive(Clone, Default, Serialize)]
pub struct Mismatches {
    /// Rows of a runs table that match no run's events.
    pub rows: usize,
    /// As [`markov_traces::Traces::copies`].
    pub copies: Vec<[String; 2]>,
}

/// Null for a file that was never part of the experiment.
fn losses<S: Serializer>(skipped: &[Fault], to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(skipped.iter().map(|fault| match fault.facts() {
        Some(SourceProblem::Lacking | SourceProblem::Special) => None,
        Some(SourceProblem::ResultsWithoutRun | SourceProblem::DoubtfulResults) => {
            Some(Loss::Verdict)
        }
        _ => Some(Loss::of(fault)),
    }))
}

impl Account {
    pub fn add_files(&mut self, kind: &str, files: usize) {
        *self.files.entry(kind.to_owned()).or_default() += files;
    }

    pub fn remove_file(&mut self, kind: &str) {
        self.files.entry(kind.to_owned()).and_modify(|files| *files -= 1);
        self.files.retain(|_, files| *files > 0);
    }

    /// A fault in one file is no reason to stop. Any other is handed back.
    pub fn skip(&mut self, fault: Fault) -> Result<()> {
        if !fault.is_in_the_data() {
            return Err(fault);
        }
        self.skipped.push(fault);
        Ok(())
    }
}
