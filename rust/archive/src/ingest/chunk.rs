//! Decodes batches into segments: stretches of rows that belong to one run and are in order.
//!
//! This is the work done for each row, and threads do it side by side. What follows in the ledger
//! is done for each segment, one thread at a time.

use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::{Array, ArrayRef, DictionaryArray, StringArray};
use arrow_schema::DataType;
use serde::{Deserialize, Serialize};

use super::Keep;
use super::events::EventDecoder;
use super::index::Fingerprint;
use super::mixed::{MixedRows, are_mixed};
use super::plan::{LABELS, Label, NUMBERS, Plan, Source};
use crate::archive::Events;
use crate::archive::kept::Piece;
use crate::sources::Holds;
use markov_base::{Fault, Result};
use markov_classify::Classification;
use markov_tables::Batch;
use markov_tables::cells::{self, BadCell, OrderKind};
use markov_tables::changes::mark_pairs;
use markov_tables::columns::Column;
use markov_tables::labels::{Labeler, Strings};
use markov_tables::text_column::TextColumn;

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

/// One thread's numbering of one label column. It lasts from chunk to chunk.
#[derive(Default)]
pub struct LabelColumn {
    pub labeler: Labeler,
    pub fingerprints: Vec<Fingerprint>,
    /// The ledger's number for each of this thread's labels, once it has one.
    pub shared: Vec<Option<u32>>,
    pub by_segment: Vec<u32>,
}

impl LabelColumn {
    pub fn take_in_new_labels(&mut self, column: usize) {
        let names = self.labeler.names();
        let unhashed = self.fingerprints.len()..names.len();
        self.fingerprints.extend(unhashed.map(|n| Fingerprint::of_label(column, names.get(n))));
        self.shared.resize(names.len(), None);
    }

    pub fn add_to_keys(&self, labels: &[u32], keys: &mut [Fingerprint]) {
        let known = &self.fingerprints[..];
        for (key, &label) in keys.iter_mut().zip(labels) {
            *key = key.and(known[label as usize]);
        }
    }
}

/// Consecutive rows of one table, decoded. Its buffers are reused by the next chunk.
#[derive(Default)]
pub struct Chunk {
    pub first_row: u64,
    pub rows: usize,
    pub order_kind: Option<OrderKind>,
    /// They cover every row, unless `mixed` does.
    pub segments: Vec<Segment>,
    pub mixed: MixedRows,
    pub ids: Strings,
    pub keys: Vec<Fingerprint>,
    pub labels: [LabelColumn; LABELS.len()],
    /// By row, for each of [`NUMBERS`] that the table has.
    pub numbers: [Vec<f64>; NUMBERS.len()],
    /// The order values of the segments that are not consecutive.
    pub listed_order: Vec<i64>,
    pub events: Events,
    pub kept: Vec<Piece>,
    changed: Vec<u8>,
    order: Vec<i64>,
    starts: Vec<usize>,
    decoder: EventDecoder,
}

/// A batch, with what is needed to name its cells in an error.
pub struct Rows<'a> {
    pub source: &'a Source<'a>,
    pub batch: &'a Batch,
    pub first_row: u64,
}

impl Rows<'_> {
    fn array(&self, position: usize) -> ArrayRef {
        if let Ok(found) = self.source.read.binary_search(&position) {
            return self.batch.columns[found].clone();
        }
        let value = Arc::new(StringArray::from(vec![self.source.input.constant(position)]));
        Arc::new(DictionaryArray::<Int32Type>::new(vec![0; self.batch.rows].into(), value))
    }

    pub fn read<T>(
        &self,
        position: usize,
        reader: impl FnOnce(&ArrayRef) -> Result<T, BadCell>,
    ) -> Result<T> {
        reader(&self.array(position)).map_err(|cell| self.bad_cell(position, &cell))
    }

    /// As [`Self::read`], for a column that the table may lack.
    pub fn column<T>(
        &self,
        column: Column,
        reader: impl FnOnce(&ArrayRef) -> Result<T, BadCell>,
    ) -> Result<Option<T>> {
        self.source.mapping.position(column).map(|position| self.read(position, reader)).transpose()
    }

    fn bad_cell(&self, position: usize, cell: &BadCell) -> Fault {
        self.source.bad_cell(position, self.first_row, cell)
    }
}

impl Chunk {
    pub fn start_at(&mut self, first_row: u64) {
        (self.first_row, self.rows) = (first_row, 0);
        self.segments.clear();
        self.mixed.clear();
        self.ids.clear();
        self.keys.clear();
        self.labels.iter_mut().for_each(|label| label.by_segment.clear());
        self.numbers.iter_mut().for_each(Vec::clear);
        self.listed_order.clear();
        self.events.clear();
        self.kept.clear();
    }

    pub fn push(
        &mut self,
        plan: &Plan<'_>,
        source: &Source<'_>,
        batch: &Batch,
        classification: &Classification<'_>,
    ) -> Result<()> {
        let rows = Rows { source, batch, first_row: self.first_row + self.rows as u64 };
        let ids = rows.column(Column::RunId, id_text)?;
        let labels =
            source.labels.iter().map(|&(_, position)| rows.read(position, TextColumn::new));
        let labels = labels.collect::<Result<Vec<_>>>()?;
        let first_segment = self.segments.len();
        let kind = self.read_order(&rows)?;
        if let Some(ids) = ids.as_ref().filter(|_| self.mixed.suit(source)) {
            let labels = source.labels.iter().map(|&(label, _)| label as usize).zip(&labels);
            self.order.resize(batch.rows, 0);
            self.mixed.push(ids, labels, &mut self.labels, &self.order, &mut self.starts);
            self.push_single_rows();
        } else if !source.input.holds.is_events() || are_mixed(self.rows, self.segments.len()) {
            self.order.resize(batch.rows, 0);
            self.starts.clear();
            self.starts.extend(0..batch.rows);
            self.push_single_rows();
        } else {
            self.cut_segments(batch.rows, kind, ids.iter().chain(&labels), plan.keep);
        }

        let is_each_row = self.starts.len() == batch.rows;
        self.push_ids(&rows, ids.as_ref(), is_each_row)?;
        let new_ids = (first_segment..self.ids.len()).map(|segment| self.ids.get(segment));
        match source.input.holds != Holds::Runs || plan.joins_on_id {
            true => self.keys.extend(new_ids.map(Fingerprint::of_id)),
            false => self.keys.resize(self.segments.len(), Fingerprint::default()),
        }
        for (&(label, _), text) in source.labels.iter().zip(&labels) {
            let column = &mut self.labels[label as usize];
            match is_each_row {
                true => column.labeler.label_all(text, &mut column.by_segment),
                false => {
                    column.labeler.label(text, self.starts.iter().copied(), &mut column.by_segment)
                }
            }
            column.take_in_new_labels(label as usize);
            if source.key.contains(&label) {
                let labels = &column.by_segment[first_segment..];
                column.add_to_keys(labels, &mut self.keys[first_segment..]);
            }
        }
        for &(number, position) in &source.numbers {
            rows.read(position, |array| cells::numbers(array, &mut self.numbers[number]))?;
        }
        if source.input.holds.is_events() {
            self.decoder.decode(&rows, plan.keep, classification, &mut self.events)?;
        }
        if plan.keep >= Keep::Events
            && (plan.keep == Keep::Details || !source.input.holds.is_events())
        {
            self.kept.push(keep_columns(&rows));
        }
        self.rows += batch.rows;
        Ok(())
    }

    fn push_ids(
        &mut self,
        rows: &Rows<'_>,
        ids: Option<&TextColumn>,
        is_each_row: bool,
    ) -> Result<()> {
        let (first, mut spare) = (self.ids.len(), Vec::new());
        match ids {
            Some(TextColumn::Bytes(ids)) if is_each_row && ids.null_count() == 0 => {
                self.ids.extend(ids)
            }
            Some(TextColumn::LargeBytes(ids)) if is_each_row && ids.null_count() == 0 => {
                self.ids.extend(ids);
            }
            _ => self.starts.iter().for_each(|&row| {
                self.ids.push(ids.and_then(|ids| ids.get(row, &mut spare)).unwrap_or_default());
            }),
        }
        if let Some(segment) = self.ids.first_empty_from(first) {
            let problem = "is null or empty, so the row belongs to no run";
            let empty =
                BadCell::at(self.starts[segment - first], Fault::untyped_input(problem.into()));
            rows.column(Column::RunId, |_| Err::<(), _>(empty))?;
        }
        Ok(())
    }

    fn read_order(&mut self, rows: &Rows<'_>) -> Result<OrderKind> {
        self.order.clear();
        let kind = match rows.source.order {
            Some(Column::Seq) => rows.column(Column::Seq, |a| cells::seq(a, &mut self.order))?,
            Some(column) => rows.column(column, |a| cells::timestamps(a, &mut self.order))?,
            None => None,
        };
        Ok(*self.order_kind.insert(kind.unwrap_or(OrderKind::Rows)))
    }

    /// Makes a segment of each row in `starts`.
    fn push_single_rows(&mut self) {
        let (first, order) = (self.rows, &self.order[..]);
        let alone = |&row: &usize| Segment::of_row((first + row) as u32, order[row]);
        self.segments.extend(self.starts.iter().map(alone));
    }

    /// Starts a segment wherever a label changes or the order does not rise.
    fn cut_segments<'t>(
        &mut self,
        count: usize,
        kind: OrderKind,
        texts: impl Iterator<Item = &'t TextColumn>,
        keep: Keep,
    ) {
        self.changed.clear();
        self.changed.resize(count, 0);
        self.changed[0] = 1;
        texts.for_each(|text| text.mark_changes(&mut self.changed));
        match kind {
            OrderKind::Seq => mark_pairs(&self.order, &mut self.changed, |a, b| a >= b),
            _ => mark_pairs(&self.order, &mut self.changed, |a, b| a > b),
        }
        positions_of_marks(&self.changed, &mut self.starts);

        let ends = self.starts.iter().skip(1).chain([&count]);
        for (&start, &end) in self.starts.iter().zip(ends) {
            let at = |row: usize| self.order.get(row).copied().unwrap_or(0);
            let (first, last) = (at(start), at(end - 1));
            let segment = Segment {
                first,
                last,
                start: (self.rows + start) as u32,
                len: (end - start) as u32,
            };
            if keep > Keep::Nothing && !segment.is_consecutive(kind) {
                self.listed_order.extend_from_slice(&self.order[start..end]);
            }
            self.segments.push(segment);
        }
    }

    /// This thread's number for a segment's label.
    pub fn label(&self, label: Label, segment: usize) -> usize {
        self.labels[label as usize].by_segment.get(segment).map_or(0, |&local| local as usize)
    }

    pub fn label_text(&self, label: Label, segment: usize) -> &[u8] {
        self.labels[label as usize].labeler.names().get(self.label(label, segment))
    }

    pub fn label_fingerprint(&self, label: Label, segment: usize) -> Fingerprint {
        let known = self.labels[label as usize].fingerprints.get(self.label(label, segment));
        known.copied().unwrap_or_default()
    }

    pub fn row_of(&self, segment: usize) -> u64 {
        self.first_row + u64::from(self.segments[segment].start)
    }
}

/// Ids are text or whole numbers. A fraction or a flag means that the wrong column was chosen.
fn id_text(array: &ArrayRef) -> Result<TextColumn, BadCell> {
    let wrong = || BadCell::wrong_type(array.data_type(), "ids: text or whole numbers");
    if array.data_type() == &DataType::Boolean || array.data_type().is_nested() {
        return Err(wrong());
    }
    if array.data_type().is_floating() {
        let mut numbers = Vec::new();
        cells::numbers(array, &mut numbers)?;
        // Past 2^53 a float has lost digits, and different ids may have become one.
        if numbers.iter().any(|n| n.fract().abs() > 0.0 || n.abs() > (1u64 << 53) as f64) {
            return Err(wrong());
        }
    }
    TextColumn::new(array)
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

fn keep_columns(rows: &Rows<'_>) -> Piece {
    let columns = rows.source.kept.iter().map(|(name, position)| {
        (name.clone(), rows.source.declared_type(*position), rows.array(*position))
    });
    Piece::new(rows.batch.rows, columns)
}
