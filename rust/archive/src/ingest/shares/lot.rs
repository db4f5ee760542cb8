//! What consecutive rows of one table say about the runs of one share.

use markov_tables::cells::OrderKind;
use markov_tables::labels::Strings;
use serde::{Deserialize, Serialize};

use crate::ingest::index::{Keyed, Words};
use crate::ingest::label::Label;
use crate::ingest::post::Mail;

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

/// A step in fewer bytes than an [`Entry`], for a share that keeps them and is in this process.
#[derive(Clone, Copy)]
pub struct Brief {
    pub key: Words,
    pub rest: u32,
    pub order: u16,
    pub state: u8,
    pub group: u8,
}

impl Brief {
    pub fn entry(&self) -> Entry {
        let (order, state, group) = (self.order.into(), self.state.into(), self.group.into());
        Entry { key: self.key, rest: self.rest, order, group, state, role: Role::Step }
    }
}

impl Keyed for Brief {
    /// Equal only for steps that say the same of one run.
    #[inline(always)]
    fn words(&self) -> Words {
        [self.key[0], self.key[1] ^ u32::from(self.group), self.key[2] ^ self.rest]
    }
}

/// The last row of a segment.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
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
    /// Whether the rows came with their runs mixed.
    pub is_mixed: bool,
    pub entries: Vec<Entry>,
    #[serde(skip)]
    pub briefs: Vec<Brief>,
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

impl Mail for Lot {
    fn is_empty(&self) -> bool {
        self.entries.is_empty() && self.briefs.is_empty()
    }

    fn clear(&mut self) {
        self.entries.clear();
        self.briefs.clear();
        self.tails.clear();
        self.states.clear();
        self.labels.clear();
        self.ids.clear();
        self.places.clear();
    }

    fn weight(&self) -> usize {
        self.entries.len() + self.briefs.len() + self.states.len() / 16 + self.ids.len() * 2
    }
}
