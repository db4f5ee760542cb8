//! A stretch of rows that belong to one run and are in order.

use markov_tables::cells::OrderKind;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Segment {
    /// The order values of its first and last row.
    pub first: i64,
    pub last: i64,
    pub start: u32,
    pub len: u32,
}

impl Segment {
    #[inline]
    pub fn of_row(row: u32, order: i64) -> Self {
        Self { first: order, last: order, start: row, len: 1 }
    }

    pub fn rows(&self) -> std::ops::Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }

    /// Whether its order values are `first`, `first + 1` and so on, and need not be stored.
    pub fn is_consecutive(&self, kind: OrderKind) -> bool {
        self.len == 1
            || kind == OrderKind::Rows
            || (kind == OrderKind::Seq && self.last.abs_diff(self.first) == u64::from(self.len) - 1)
    }
}

/// Fewer rows than this say too little about the order of a table.
const TELLING_ROWS: usize = 1024;

/// Whether looking for stretches of one run costs more than it finds.
pub fn are_mixed(rows: usize, segments: usize) -> bool {
    rows >= TELLING_ROWS && segments * 4 > rows * 3
}
