//! Reads the order of a batch's rows, and finds where its segments start.

use std::ops::Range;

use markov_base::Result;
use markov_tables::cells::{self, OrderKind};
use markov_tables::changes::mark_pairs;
use markov_tables::columns::Column;
use markov_tables::text_column::TextColumn;

use super::feed::Rows;

/// Its buffers are reused by the next batch.
#[derive(Default)]
pub struct Cutter {
    /// By row; empty for a table that only its rows order.
    pub order: Vec<i64>,
    pub starts: Vec<usize>,
    changed: Vec<u8>,
    rows: usize,
}

impl Cutter {
    pub fn read_order(&mut self, rows: &Rows<'_>) -> Result<OrderKind> {
        self.order.clear();
        let kind = match rows.feed.order {
            Some(Column::Seq) => rows.column(Column::Seq, |a| cells::seq(a, &mut self.order))?,
            Some(column) if rows.feed.mapping.counts_dates => {
                rows.column(column, |a| cells::dates(a, &mut self.order))?
            }
            Some(column) => rows.column(column, |a| cells::timestamps(a, &mut self.order))?,
            None => None,
        };
        Ok(kind.unwrap_or(OrderKind::Rows))
    }

    /// Starts a segment wherever a text changes or the order does not rise.
    pub fn cut<'t>(
        &mut self,
        rows: usize,
        kind: OrderKind,
        texts: impl Iterator<Item = &'t TextColumn>,
    ) {
        self.rows = rows;
        self.changed.clear();
        self.changed.resize(rows, 0);
        self.changed[0] = 1;
        texts.for_each(|text| text.mark_changes(&mut self.changed));
        match kind {
            OrderKind::Seq => mark_pairs(&self.order, &mut self.changed, |a, b| a >= b),
            _ => mark_pairs(&self.order, &mut self.changed, |a, b| a > b),
        }
        positions_of_marks(&self.changed, &mut self.starts);
    }

    pub fn cut_every_row(&mut self, rows: usize) {
        self.rows = rows;
        // Starts rise, so these are the rows already.
        if self.starts.len() != rows || self.starts.last() != Some(&rows.wrapping_sub(1)) {
            self.starts.clear();
            self.starts.extend(0..rows);
        }
    }

    /// The rows of each segment of the last cut.
    pub fn segments(&self) -> impl Iterator<Item = Range<usize>> {
        let end = |at: usize| self.starts.get(at + 1).copied().unwrap_or(self.rows);
        self.starts.iter().enumerate().map(move |(at, &start)| start..end(at))
    }
}

fn positions_of_marks(marks: &[u8], positions: &mut Vec<usize>) {
    positions.clear();
    let (blocks, rest) = marks.as_chunks::<64>();
    for (block, marks) in blocks.iter().enumerate() {
        // The product gathers the lowest bit of each of eight bytes in its top byte.
        let gather = |bytes| u64::from_le_bytes(bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        let words = marks.as_chunks::<8>().0.iter().rev();
        let mut bits = words.fold(0, |bits, &bytes| bits << 8 | gather(bytes));
        while bits != 0 {
            positions.push(block * 64 + bits.trailing_zeros() as usize);
            bits &= bits - 1;
        }
    }
    positions.extend((marks.len() - rest.len()..marks.len()).filter(|&row| marks[row] != 0));
}
