//! What reading one file gives.

use std::borrow::Cow;
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use markov_base::{Facts, Fault, Place};
use markov_storage::Location;
use serde::{Deserialize, Serialize};

use super::call::Call;
use super::damage::Damage;
use super::run::{Run, TraceOptions};
use super::spans::Span;
use super::verdicts::Verdicts;

/// Further faults in one file are counted, not listed.
const LISTED_FAULTS: usize = 100;

#[derive(Serialize, Deserialize)]
pub struct Found {
    #[serde(with = "markov_base::message::path")]
    pub path: Arc<Path>,
    /// Where the file lies, while it is read. Bytes that were given as such lie nowhere.
    #[serde(skip)]
    pub location: Option<Location>,
    pub options: TraceOptions,
    pub format: Option<Cow<'static, str>>,
    /// Set for a file that is a piece of a run: its format, and the run's folder.
    pub piece_of: Option<(Cow<'static, str>, OsString)>,
    pub runs: Vec<Run>,
    pub spans: Vec<Span>,
    pub verdicts: Vec<Verdicts>,
    skipped: Vec<Fault>,
    unlisted: usize,
}

impl Found {
    pub fn new(options: TraceOptions) -> Self {
        Self {
            path: Path::new("").into(),
            location: None,
            options,
            format: None,
            piece_of: None,
            runs: Vec::new(),
            spans: Vec::new(),
            verdicts: Vec::new(),
            skipped: Vec::new(),
            unlisted: 0,
        }
    }

    /// Forgets all that was read.
    pub fn clear(&mut self) {
        let (path, location) = (self.path.clone(), self.location.take());
        *self = Self { path, location, ..Self::new(self.options) };
    }

    /// An empty run in this file, named after it.
    pub fn new_run(&self, format: &'static str, agent: &str) -> Run {
        Run::new(format, agent, self.path.clone(), self.options)
    }

    pub fn skip(&mut self, place: Option<&Place>, reason: impl Facts) {
        self.skip_in(&self.path.clone(), place, reason);
    }

    /// For damage in another file, which is read with this one.
    pub fn skip_in(&mut self, file: &Path, place: Option<&Place>, reason: impl Facts) {
        if self.skipped.len() < LISTED_FAULTS {
            self.skipped.push(reason.in_file(file).at(place.cloned()));
        } else {
            self.unlisted += 1;
        }
    }

    pub fn give_up(&mut self, place: &Place, limit: usize) {
        self.skipped.push(Damage::Noise(limit).in_file(&self.path).at(place.clone()));
    }

    pub fn calls_mut(&mut self) -> impl Iterator<Item = &mut Call> {
        let in_spans = self.spans.iter_mut().filter_map(|span| span.call.as_deref_mut());
        self.runs.iter_mut().flat_map(|run| &mut run.calls).chain(in_spans)
    }

    pub fn is_claimed(&self) -> bool {
        self.format.is_some() || self.piece_of.is_some() || !self.skipped.is_empty()
    }

    pub fn is_pointer(&self) -> bool {
        self.skipped.iter().any(|fault| fault.facts::<markov_storage::lfs::Pointer>().is_some())
    }

    pub fn take_skipped(&mut self) -> Vec<Fault> {
        if self.unlisted > 0 {
            let more = Damage::Unlisted(std::mem::take(&mut self.unlisted));
            self.skipped.push(more.in_file(&self.path));
        }
        std::mem::take(&mut self.skipped)
    }
}
