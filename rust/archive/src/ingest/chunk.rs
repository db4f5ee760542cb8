//! Decodes batches into segments.
//!
//! This is the work done for each row. What follows in a roster and a sink is done for each segment.

use std::ops::Range;

use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use markov_base::{Result, ensure};
use markov_sources::Holds;
use markov_tables::cells::{self, BadCell, OrderKind};
use markov_tables::columns::Column;
use markov_tables::labels::Strings;
use markov_tables::text_column::TextColumn;
use markov_tables::{Batch, Part};
use serde::{Deserialize, Serialize};

use super::cutter::Cutter;
use super::decoder::{EventDecoder, ReadPass};
use super::feed::{Aim, Feed, Keep, Rows};
use super::index::Fingerprint;
use super::join::Join;
use super::label::{Label, LabelColumn, Slots};
use super::refusal::BadLabel;
use super::segment::{Segment, are_mixed};
use crate::count::Transition;
use crate::events::Events;
use crate::kept::{PROGRAMS, Piece};
use crate::starts::instants;

/// A part larger than this is sent on in several chunks.
const CHUNK_ROWS: usize = 1 << 21;
/// So is one of more segments, which would not stay in the cache until its shares take them.
const CHUNK_SEGMENTS: usize = 1 << 14;

/// Only the sink knows what comes before a segment, but what lies within can be counted anywhere.
#[derive(Serialize, Deserialize)]
pub struct Counted {
    /// Each segment's first and last state.
    pub rims: Vec<(u16, u16)>,
    /// Grouped by the chunk's own numbers for labels.
    pub within: Vec<(Transition, u64)>,
}

/// Consecutive rows of one table, decoded. Its buffers are reused by the next chunk.
#[derive(Default)]
pub struct Chunk {
    pub first_row: u64,
    pub rows: usize,
    pub order_kind: Option<OrderKind>,
    pub segments: Vec<Segment>,
    pub ids: Strings,
    pub keys: Vec<Fingerprint>,
    pub labels: Slots<LabelColumn>,
    /// By row, for each number that the table has.
    pub numbers: Slots<Vec<f64>>,
    /// The order values of the segments that are not consecutive.
    pub listed_order: Vec<i64>,
    pub events: Events,
    /// Stands in for the states of `events`.
    pub counted: Option<Counted>,
    pub kept: Vec<Piece>,
    /// Whether the rest of this part is taken row by row.
    is_mixed: bool,
    cutter: Cutter,
    decoder: EventDecoder,
}

impl Chunk {
    pub fn start_at(&mut self, first_row: u64) {
        (self.first_row, self.rows) = (first_row, 0);
        self.segments.clear();
        self.ids.clear();
        self.keys.clear();
        self.labels.0.iter_mut().for_each(|label| label.by_segment.clear());
        self.numbers.0.iter_mut().for_each(Vec::clear);
        self.listed_order.clear();
        self.events.clear();
        self.counted = None;
        self.kept.clear();
    }

    /// Decodes a part, and calls `use_chunk(self)` whenever this is full, and with the rest.
    pub fn decode(
        &mut self,
        part: Part<'_>,
        feed: &Feed<'_>,
        how: ReadPass<'_>,
        mut use_chunk: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.start_at(part.first_row);
        self.is_mixed = false;
        for batch in part.batches {
            let batch = batch?;
            if batch.rows > 0 {
                self.push(feed, &batch, how)?;
                how.workers.advance(batch.rows as u64);
                how.workers.checkpoint()?;
            }
            if self.rows >= CHUNK_ROWS || self.segments.len() >= CHUNK_SEGMENTS {
                use_chunk(self)?;
                self.start_at(self.first_row + self.rows as u64);
            }
        }
        if self.rows > 0 { use_chunk(self) } else { Ok(()) }
    }

    fn push(&mut self, feed: &Feed<'_>, batch: &Batch, how: ReadPass<'_>) -> Result<()> {
        let Aim { keep, joins_on_id, .. } = how.aim;
        let rows = Rows { feed, batch, first_row: self.first_row + self.rows as u64 };
        let ids = rows.column(Column::RunId, id_text)?;
        let labels = feed.labels.iter().map(|&(_, position)| rows.read(position, TextColumn::new));
        let labels = labels.collect::<Result<Vec<_>>>()?;
        let first_segment = self.segments.len();
        let kind = *self.order_kind.insert(self.cutter.read_order(&rows)?);
        self.is_mixed |= are_mixed(self.rows, self.segments.len());
        if !feed.input.holds.is_events() || self.is_mixed {
            self.cutter.cut_every_row(batch.rows);
            self.push_single_rows(batch.rows);
        } else {
            self.cutter.cut(batch.rows, kind, ids.iter().chain(&labels));
            self.push_segments(kind, keep);
        }

        let is_each_row = self.cutter.starts.len() == batch.rows;
        self.push_ids(&rows, ids.as_ref(), is_each_row)?;
        match feed.input.holds != Holds::Runs || joins_on_id {
            true => self.keys.extend(self.ids.iter_from(first_segment).map(Fingerprint::of_id)),
            false => self.keys.resize(self.segments.len(), Fingerprint::default()),
        }
        for (&(label, _), text) in feed.labels.iter().zip(&labels) {
            let column = &mut self.labels[label];
            let LabelColumn { labeler, by_segment, .. } = column;
            match is_each_row {
                true => labeler.label_all(text, by_segment),
                false => labeler.label(text, self.cutter.starts.iter().copied(), by_segment),
            }
            column.take_in_new_labels(label);
            if feed.key.contains(&label) {
                let labels = &column.by_segment[first_segment..];
                column.add_to_keys(labels, &mut self.keys[first_segment..]);
            }
        }
        for &(number, position) in &feed.numbers {
            let read = if number == Column::Timestamp { microseconds } else { cells::numbers };
            rows.read(position, |array| read(array, &mut self.numbers[number]))?;
        }
        if feed.input.holds.is_events() {
            self.decoder.decode(&rows, how, &mut self.events)?;
        }
        if keep >= Keep::Events && (keep >= Keep::Details || !feed.input.holds.is_events()) {
            let mut piece = rows.piece();
            self.decoder.programs.take().into_iter().for_each(|it| piece.add(PROGRAMS, it));
            self.kept.push(piece);
        }
        self.cutter.let_go();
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
            _ => self.cutter.starts.iter().for_each(|&row| {
                self.ids.push(ids.and_then(|ids| ids.get(row, &mut spare)).unwrap_or_default());
            }),
        }
        if let Some(segment) = self.ids.first_empty_from(first) {
            let empty = BadCell::at(self.cutter.starts[segment - first], BadLabel::EmptyId);
            rows.column(Column::RunId, |_| Err::<(), _>(empty))?;
        }
        Ok(())
    }

    fn push_single_rows(&mut self, rows: usize) {
        self.cutter.widened();
        self.cutter.order.resize(rows, 0);
        let alone = |(&order, row)| Segment::of_row(row, order);
        self.segments.extend(self.cutter.order.iter().zip(self.rows as u32..u32::MAX).map(alone));
    }

    fn push_segments(&mut self, kind: OrderKind, keep: Keep) {
        for Range { start, end } in self.cutter.segments() {
            let at = |row: usize| self.cutter.order_at(row);
            let (first, last) = (at(start), at(end - 1));
            let (row, len) = ((self.rows + start) as u32, (end - start) as u32);
            let segment = Segment { first, last, start: row, len };
            if keep > Keep::Nothing && !segment.is_consecutive(kind) {
                self.listed_order.extend((start..end).map(at));
            }
            self.segments.push(segment);
        }
    }

    /// This thread's number for a segment's label.
    pub fn label(&self, label: Label, segment: usize) -> usize {
        self.labels[label].by_segment.get(segment).map_or(0, |&local| local as usize)
    }

    /// Appends what each segment's run is looked up by in the runs tables.
    pub fn join_keys(&self, join: &Join, keys: &mut Vec<Fingerprint>) {
        match join.keeps_key {
            true => keys.extend_from_slice(&self.keys),
            false => keys.resize(self.keys.len(), Fingerprint::default()),
        }
        for column in join.dropped.iter().map(|&label| &self.labels[label]) {
            for (key, &label) in keys.iter_mut().zip(&column.by_segment) {
                *key = key.without(column.fingerprints[label as usize]);
            }
        }
        for column in join.added.iter().map(|&label| &self.labels[label]) {
            column.add_to_keys(&column.by_segment, keys);
        }
    }

    pub fn row_of(&self, segment: usize) -> u64 {
        self.first_row + u64::from(self.segments[segment].start)
    }
}

/// Ids are text or whole numbers. A fraction or a flag means that the wrong column was chosen.
pub fn id_text(array: &ArrayRef) -> Result<TextColumn, BadCell> {
    let wrong = || BadCell::wrong_type(array.data_type(), "ids: text or whole numbers");
    ensure!(array.data_type() != &DataType::Boolean && !array.data_type().is_nested(), wrong());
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

/// Since 1970. A float holds these exactly, as it would not nanoseconds.
fn microseconds(array: &ArrayRef, times: &mut Vec<f64>) -> Result<(), BadCell> {
    times
        .extend(instants(array).into_iter().map(|it| it.map_or(f64::NAN, |it| (it / 1000) as f64)));
    Ok(())
}
