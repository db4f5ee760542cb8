//! What consecutive rows of one table say about the runs of one share.

use markov_tables::cells::OrderKind;
use markov_tables::labels::Strings;
use serde::{Deserialize, Serialize};

use crate::ingest::index::{Keyed, Words};
use crate::ingest::label::Label;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Step,
    /// A sub-agent's step, under the key of its own lane.
    Aside,
    /// Only describes the run: a row of a runs table, or a sub-agent's under its run's key.
    Mention,
}

/// A row, or the first row of a segment.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Entry {
    /// Of the id and the labels that the runs tables are joined on.
    pub key: Words,
    /// A hash of the other labels that tell runs apart. One key with two of these is irregular.
    pub rest: u32,
    pub order: i64,
    pub group: u32,
    pub state: u16,
    pub role: Role,
}

impl Keyed for Entry {
    #[inline(always)]
    fn words(&self) -> Words {
        self.key
    }
}

/// The last row of a segment.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Tail {
    pub order: i64,
    /// How many of the lot's states are this segment's.
    pub uncounted: u32,
    pub state: u16,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Lot {
    /// `None` for a runs table.
    pub order_kind: Option<OrderKind>,
    pub entries: Vec<Entry>,
    /// By entry; empty where each is a single row.
    pub tails: Vec<Tail>,
    /// Those after the first of each segment, if only the share knows the group to count them for.
    #[serde(with = "markov_base::message::block")]
    pub states: Vec<u16>,
    /// By entry, for each label that describes runs.
    pub labels: Vec<(Label, Vec<u32>)>,
    /// By entry, where the rules ask for names: its id, and its place in the whole input.
    pub ids: Strings,
    pub places: Vec<i64>,
}

impl Lot {
    /// Keeps the memory.
    pub fn clear(&mut self) {
        self.entries.clear();
        self.tails.clear();
        self.states.clear();
        self.labels.clear();
        self.ids.clear();
        self.places.clear();
    }

    /// Its size, in entries.
    pub fn weight(&self) -> usize {
        self.entries.len() + self.states.len() / 16 + self.ids.len() * 2
    }
}
