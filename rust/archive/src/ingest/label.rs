//! Text that describes a run, and its numbers.

use std::ops::{Index, IndexMut};

use markov_tables::columns::{Column, Storage};
use markov_tables::labels::Labeler;
use serde::{Deserialize, Serialize};

use super::index::Fingerprint;

/// One of our columns, or the one that runs are grouped on when it is none of ours.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label(u8);

impl Label {
    pub const VARIANT: Self = Self::of(Column::Variant);
    pub const TASK: Self = Self::of(Column::TaskId);
    pub const PASSED: Self = Self::of(Column::Passed);
    pub const EXIT_STATUS: Self = Self::of(Column::ExitStatus);
    pub const AGENT: Self = Self::of(Column::AgentId);
    pub const BY: Self = Self(Column::ALL.len() as u8);

    /// How many further columns a filter or a crossing may take from the events.
    pub const MOST_ASKED: usize = 16;

    /// How many further columns may tell runs of one id apart.
    pub const MOST_REUSED: usize = 16;

    pub fn reused(number: usize) -> Self {
        Self(Self::BY.0 + (Self::MOST_ASKED + 1 + number) as u8)
    }

    pub const fn of(column: Column) -> Self {
        Self(column as u8)
    }

    pub fn asked() -> impl Iterator<Item = Self> {
        (1..=Self::MOST_ASKED as u8).map(|number| Self(Self::BY.0 + number))
    }

    /// Those that are our own columns and describe a whole run.
    pub fn of_runs() -> impl Iterator<Item = (Self, Column)> {
        Column::stored_as(&[Storage::Label]).map(|column| (Self::of(column), column))
    }
}

/// A value for each of our columns, for [`Label::BY`], and for each that is asked for or reused.
pub struct Slots<T>(pub [T; Column::ALL.len() + 1 + Label::MOST_ASKED + Label::MOST_REUSED]);

impl<T: Default> Default for Slots<T> {
    fn default() -> Self {
        Self(std::array::from_fn(|_| T::default()))
    }
}

impl From<Column> for Label {
    fn from(column: Column) -> Self {
        Self::of(column)
    }
}

impl<T, L: Into<Label>> Index<L> for Slots<T> {
    type Output = T;

    fn index(&self, label: L) -> &T {
        &self.0[usize::from(label.into().0)]
    }
}

impl<T, L: Into<Label>> IndexMut<L> for Slots<T> {
    fn index_mut(&mut self, label: L) -> &mut T {
        &mut self.0[usize::from(label.into().0)]
    }
}

/// One thread's numbering of one label column. It lasts from chunk to chunk.
#[derive(Default)]
pub struct LabelColumn {
    pub labeler: Labeler,
    pub fingerprints: Vec<Fingerprint>,
    pub by_segment: Vec<u32>,
}

impl LabelColumn {
    pub fn take_in_new_labels(&mut self, label: Label) {
        let names = self.labeler.names();
        let unhashed = self.fingerprints.len()..names.len();
        self.fingerprints
            .extend(unhashed.map(|n| Fingerprint::of_label(label.0.into(), names.get(n))));
    }

    pub fn add_to_keys(&self, labels: &[u32], keys: &mut [Fingerprint]) {
        let known = &self.fingerprints[..];
        for (key, &label) in keys.iter_mut().zip(labels) {
            *key = key.and(known[label as usize]);
        }
    }
}
