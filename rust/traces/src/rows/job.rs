//! What is asked of a data set's rows.

use std::collections::BTreeSet;
use std::ops::Range;

use markov_base::{Place, Result, Workers};
use markov_storage::Location;
use serde::{Deserialize, Serialize};

use crate::batches;
use crate::call::Call;
use crate::grades::{Field, Fields};
use crate::run::TraceOptions;

/// A stretch of a file.
#[derive(Clone, Serialize, Deserialize)]
pub enum Span {
    /// All of a text that cannot be cut: it is compressed, or is one list.
    Text,
    /// The lines that start within these bytes.
    Lines(Range<u64>),
    /// Of Parquet or Arrow.
    Rows(Range<u64>),
}

pub struct Stretch<'a> {
    pub file: &'a Location,
    pub span: Span,
    pub bytes: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Wishes {
    pub options: TraceOptions,
    pub fields: Fields,
    /// The columns that runs are grouped or chosen by, and that only a row could have.
    pub asked: Vec<String>,
    pub asks_for_patch: bool,
}

impl Wishes {
    /// `asked` are all the columns that runs are grouped or chosen by.
    pub fn new<'a>(
        options: TraceOptions,
        fields: Fields,
        asked: impl Iterator<Item = &'a str> + Clone,
    ) -> Result<Self> {
        let ours = batches::build(Vec::new(), options, &Workers::new(Some(1)))?.runs.schema();
        let asks_for_patch = asked.clone().any(|name| name == "has_patch");
        let asked = asked.filter(|name| ours.index_of(name).is_err()).map(str::to_owned);
        let asked = Vec::from_iter(BTreeSet::from_iter(asked));
        Ok(Self { options, fields, asked, asks_for_patch })
    }

    /// Whether even a small file has to be read as a data set, if it is one.
    pub(crate) fn are_particular(&self) -> bool {
        !self.asked.is_empty() || self.chosen().iter().any(|it| *it.1 != Field::Usual)
    }

    /// Whether nothing is needed of a call but its state.
    pub fn only_counts(&self) -> bool {
        !self.options.outputs && !self.options.details
    }

    pub(crate) fn chosen(&self) -> [(&'static str, &Field); 3] {
        let Fields { passed, score, task } = &self.fields;
        [("score", score), ("passed", passed), ("task_id", task)]
    }
}

/// Classifies calls as they are read, so that their text need not be kept.
pub trait Marker: Sync {
    fn needs_input(&self) -> bool;

    /// Of calls that are each a tool and an input.
    fn states(&self, calls: &[[&[u8]; 2]]) -> Result<Vec<u16>>;

    fn mark(&self, calls: &mut [&mut Call]) -> Result<()>;

    /// What the states and marks so far refer to.
    fn names(&self) -> Vec<String>;
}

/// One run that is read again.
#[derive(Clone)]
pub enum Sought {
    At(Place),
    Named(String),
}

impl Sought {
    /// `position` is where one of the run's calls was found, as [`Place::within`] writes it.
    pub fn new(id: &str, position: Option<&str>) -> Self {
        let Some(position) = position else { return Self::Named(id.into()) };
        let number = |start| crate::format::leading_int(position.strip_prefix(start)?.as_bytes());
        let at = |start, place: fn(u64) -> Place| Some(place(number(start)? as u64));
        let place = at("row ", Place::Row).or(at("line ", Place::Line)).or(at("[", Place::Index));
        Self::At(place.unwrap_or(Place::Line(1)))
    }
}

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub wishes: &'a Wishes,
    /// With one, rows that are only counted keep their states in place of their calls.
    pub marker: Option<&'a dyn Marker>,
    pub sought: Option<&'a Sought>,
}
