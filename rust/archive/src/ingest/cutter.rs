//! Reads the order of a batch's rows, and finds where its segments start.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::ScalarBuffer;
use markov_base::Result;
use markov_base::vector::extend_converted;
use markov_tables::cells::{self, BadCell, OrderKind};
use markov_tables::changes::mark_pairs;
use markov_tables::columns::Column;
use markov_tables::text_column::TextColumn;

use super::feed::Rows;
use super::index::for_each_bit;

/// Its buffers are reused by the next batch.
#[derive(Default)]
pub struct Cutter {
    /// By row; empty for a table that only its rows order, and while `narrow` stands in for it.
    pub order: Vec<i64>,
    narrow: Option<ScalarBuffer<i32>>,
    pub starts: Vec<usize>,
    changed: Vec<u8>,
    rows: usize,
}

impl Cutter {
    pub fn read_order(&mut self, rows: &Rows<'_>) -> Result<OrderKind> {
        self.order.clear();
        self.narrow = None;
        let kind = match rows.feed.order {
            Some(Column::Seq) => rows.column(Column::Seq, |a| self.read_seq(a))?,
            Some(column) if rows.feed.mapping.counts_dates => {
                rows.column(column, |a| cells::dates(a, &mut self.order))?
            }
            Some(column) => rows.column(column, |a| cells::timestamps(a, &mut self.order))?,
            None => None,
        };
        Ok(kind.unwrap_or(OrderKind::Rows))
    }

    fn read_seq(&mut self, array: &ArrayRef) -> Result<OrderKind, BadCell> {
        match array.as_primitive_opt::<Int32Type>().filter(|it| it.null_count() == 0) {
            Some(narrow) => self.narrow = Some(narrow.values().clone()),
            None => return cells::seq(array, &mut self.order),
        }
        Ok(OrderKind::Seq)
    }

    /// Zero where only the rows order.
    #[inline(always)]
    pub fn order_at(&self, row: usize) -> i64 {
        match &self.narrow {
            Some(narrow) => narrow[row].into(),
            None => self.order.get(row).copied().unwrap_or(0),
        }
    }

    pub fn widened(&mut self) -> &[i64] {
        if let Some(narrow) = self.narrow.take() {
            extend_converted(&mut self.order, &narrow, i64::from);
        }
        &self.order
    }

    /// Of the batch, so that its reader can use the memory again.
    pub fn let_go(&mut self) {
        self.narrow = None;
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
        match (&self.narrow, kind) {
            (Some(narrow), _) => mark_pairs(narrow, &mut self.changed, |a, b| a >= b),
            (None, OrderKind::Seq) => mark_pairs(&self.order, &mut self.changed, |a, b| a >= b),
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

pub fn positions_of_marks(marks: &[u8], positions: &mut Vec<usize>) {
    positions.clear();
    let (blocks, rest) = marks.as_chunks::<64>();
    for (block, marks) in blocks.iter().enumerate() {
        // The product gathers the lowest bit of each of eight bytes in its top byte.
        let gather = |bytes| u64::from_le_bytes(bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        let words = marks.as_chunks::<8>().0.iter().rev();
        let bits = words.fold(0, |bits, &bytes| bits << 8 | gather(bytes));
        for_each_bit((block * 64, bits), |at| positions.push(at));
    }
    positions.extend((marks.len() - rest.len()..marks.len()).filter(|&row| marks[row] != 0));
}
