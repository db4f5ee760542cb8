//! One call, as a format fills it in.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use markov_base::Place;
use markov_calls::Outcome;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::arguments::Digest;
use crate::signs::{Output, Signs};

/// What a reader in another process worked out from a call's text, so that the text may stay there.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Mark {
    /// A position among the reader's names for marks.
    pub name: u16,
    pub bits: u8,
    pub hash: u32,
}

#[derive(Serialize, Deserialize)]
pub struct Call {
    /// The tool's name and then its input, in a block that neighbouring calls share.
    pub(crate) text: Bytes,
    pub(crate) tool_bytes: usize,
    /// `None` for the main agent.
    pub agent: Option<Arc<str>>,
    /// In a message, what holds the call names the file.
    #[serde(skip, default = "no_file")]
    pub file: Arc<Path>,
    pub place: Place,
    pub timestamp: Option<i64>,
    pub duration_ms: Option<f64>,
    pub cost_usd: Option<f64>,
    pub is_error: Option<bool>,
    pub exit_code: Option<i32>,
    /// `None` where the trace does not say. Until the archive knows which calls are searches,
    /// `Empty` stands for any call that printed nothing, or said that it found nothing.
    pub outcome: Option<Outcome>,
    pub signs: Option<Signs>,
    pub output_chars: Option<u32>,
    /// The keys of the turn that made it, and of the user's prompt that it serves.
    pub turn: Option<u64>,
    pub prompt: Option<u64>,
    /// Equal in every copy of one session.
    pub key: u64,
    /// Equal in a fork of the session too, and nowhere else.
    pub origin: Option<u64>,
    pub mark: Option<Mark>,
    /// `None` when outputs are not wanted.
    #[serde(skip)]
    pub(crate) arguments: Option<Digest>,
    /// The unanswered call that had the same id before this one.
    #[serde(skip)]
    pub(crate) shadowed: Option<u32>,
    #[serde(skip)]
    pub(crate) keeps_details: bool,
}

impl Call {
    /// Drops what only an archive's details show.
    pub fn forget_details(&mut self) {
        (self.text, self.tool_bytes, self.place) = (Bytes::new(), 0, Place::Line(0));
    }

    /// Whether it is worth telling a refusal or a cancellation from a failure.
    pub(crate) fn wants_outcome(&self) -> bool {
        self.keeps_details || self.arguments.is_some()
    }

    pub fn tool(&self) -> &[u8] {
        &self.text[..self.tool_bytes]
    }

    pub fn input(&self) -> &[u8] {
        &self.text[self.tool_bytes..]
    }

    /// Records the result. A later one replaces an earlier one.
    pub fn settle<'a>(
        &mut self,
        is_error: Option<bool>,
        exit_code: Option<i64>,
        output: impl Into<Output<'a>>,
    ) {
        self.is_error = is_error;
        self.exit_code = exit_code.and_then(|code| code.try_into().ok());
        let (output, failed, code) = (output.into(), is_error == Some(true), self.exit_code);
        self.signs = self.arguments.map(|digest| digest.signs(output, failed, code));
        self.output_chars = self.keeps_details.then(|| output.chars());
        // A search that finds nothing exits with 1.
        let may_be_empty = self.keeps_details && (!failed || code == Some(1));
        self.outcome = match may_be_empty && output.shows_nothing() {
            true => Some(Outcome::Empty),
            false => is_error.map(Outcome::of_error),
        };
    }

    /// Records a call that was refused, was cancelled or timed out. That is an error too.
    pub fn settle_as<'a>(
        &mut self,
        outcome: Outcome,
        exit_code: Option<i64>,
        output: impl Into<Output<'a>>,
    ) {
        let output = output.into();
        self.settle(Some(true), exit_code, output);
        match outcome {
            Outcome::Failed => self.outcome = Some(outcome),
            _ => self.conclude(outcome, output),
        }
    }

    /// Corrects the outcome of a settled call, by what its tool or harness wrote in `output`.
    pub fn conclude<'a>(&mut self, outcome: Outcome, output: impl Into<Output<'a>>) {
        self.outcome = Some(outcome);
        if let Some(signs) = &mut self.signs {
            signs.conclude(outcome, output.into());
        }
    }

    /// For a format that has no results, or says nothing of how they ended.
    pub fn leave_unknown(&mut self) {
        (self.is_error, self.outcome) = (None, None);
    }

    pub fn ended_at(&mut self, time: Option<i64>) {
        let nanoseconds = time.zip(self.timestamp).and_then(|(end, start)| end.checked_sub(start));
        self.duration_ms = nanoseconds.filter(|&span| span >= 0).map(|span| span as f64 / 1e6);
    }
}

fn no_file() -> Arc<Path> {
    Path::new("").into()
}

/// Neighbouring calls come from one file, which a message names once.
pub mod by_file {
    use std::ffi::OsString;

    use super::*;

    pub fn serialize<S: Serializer>(calls: &[Call], to: S) -> Result<S::Ok, S::Error> {
        let stretches = calls.chunk_by(|a, b| Arc::ptr_eq(&a.file, &b.file));
        Vec::from_iter(stretches.map(|calls| (calls[0].file.as_os_str(), calls))).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Call>, D::Error> {
        let stretches = Vec::<(OsString, Vec<Call>)>::deserialize(from)?.into_iter();
        let named = stretches.map(|(file, mut calls)| {
            let file = Arc::<Path>::from(PathBuf::from(file));
            calls.iter_mut().for_each(|call| call.file = file.clone());
            calls
        });
        Ok(named
            .reduce(|mut all, more| {
                all.extend(more);
                all
            })
            .unwrap_or_default())
    }
}
