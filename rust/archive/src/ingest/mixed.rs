//! A shorter way for rows whose runs are mixed together, as in a log or after a shuffle.
//!
//! Nearly every such row is a segment of its own, and belongs to a run that the roster has seen.
//! Each thread finds those runs itself, and keeps only a lane and an order value for their rows.

use std::sync::{Arc, PoisonError, RwLock};

use markov_tables::text_column::TextColumn;

use super::feed::Feed;
use super::index::{ABSENT, Fingerprint, Index};
use super::label::{Label, LabelColumn, Slots};
use super::segment::{Segment, are_mixed};

/// The rows of one chunk. Empty unless the chunk is read this way.
#[derive(Default)]
pub struct MixedRows {
    /// The roster's lanes, while the input is mixed.
    index: Option<Arc<RwLock<Index>>>,
    /// [`ABSENT`] for the rows that the chunk has segments for.
    lanes: Vec<u32>,
    pub order: Vec<i64>,
    keys: Vec<Fingerprint>,
    labels: Vec<u32>,
}

impl MixedRows {
    /// Decides, from the lanes of a chunk just entered, how the next one is read.
    pub fn follow(&mut self, rows: usize, lanes: &[u32], index: &Arc<RwLock<Index>>) {
        let changes = lanes.windows(2).filter(|pair| pair[0] != pair[1]).count();
        self.index = are_mixed(rows, changes).then(|| index.clone());
    }

    /// A row that says more about its run than which one it is needs the roster's attention.
    pub fn suit(&self, feed: &Feed<'_>) -> bool {
        self.index.is_some()
            && feed.input.holds.is_events()
            && feed.numbers.is_empty()
            && feed.labels.iter().all(|(label, _)| feed.key.contains(label))
    }

    pub fn is_empty(&self) -> bool {
        self.order.is_empty()
    }

    pub fn clear(&mut self) {
        self.lanes.clear();
        self.order.clear();
    }

    /// Adds a batch, and replaces `unknown` with its rows whose runs were not found.
    pub fn push<'t>(
        &mut self,
        ids: &TextColumn,
        labels: impl Iterator<Item = (Label, &'t TextColumn)>,
        columns: &mut Slots<LabelColumn>,
        order: &[i64],
        unknown: &mut Vec<usize>,
    ) {
        self.keys.clear();
        ids.extend_mapped(&mut self.keys, Fingerprint::of_id);
        for (label, text) in labels {
            let column = &mut columns[label];
            self.labels.clear();
            column.labeler.label_all(text, &mut self.labels);
            column.take_in_new_labels(label);
            column.add_to_keys(&self.labels, &mut self.keys);
        }
        let first = self.lanes.len();
        if let Some(index) = &self.index {
            index.read().unwrap_or_else(PoisonError::into_inner).find(&self.keys, &mut self.lanes);
        }
        self.order.extend_from_slice(order);
        // Without a branch, which could not be predicted.
        unknown.resize(order.len(), 0);
        let mut found = 0;
        for (row, &lane) in self.lanes[first..].iter().enumerate() {
            unknown[found] = row;
            found += usize::from(lane == ABSENT);
        }
        unknown.truncate(found);
    }

    /// Turns the lanes of the chunk's segments into those of all its rows.
    pub fn complete(&mut self, segments: &[Segment], lanes: &mut Vec<u32>) {
        for (segment, &lane) in segments.iter().zip(lanes.iter()) {
            self.lanes[segment.start as usize] = lane;
        }
        std::mem::swap(&mut self.lanes, lanes);
    }

    pub fn segments(&self) -> impl Iterator<Item = Segment> + Clone {
        self.order.iter().zip(0..).map(|(&at, row)| Segment::of_row(row, at))
    }
}
