//! A chunk as a value of its own, so that one process can decode it and another take it in.

use std::mem::take;
use std::ops::Range;

use markov_base::Result;
use markov_base::message::block;
use markov_tables::Part;
use markov_tables::cells::OrderKind;
use markov_tables::labels::{Labeler, Strings};
use serde::{Deserialize, Serialize};

use super::chunk::{Chunk, Counted};
use super::counts_sink::count_within;
use super::decoder::ReadPass;
use super::feed::{Aim, Feed, Keep};
use super::index::Fingerprint;
use super::label::LabelColumn;
use super::segment::Segment;
use crate::events::Events;
use crate::kept::Piece;

#[derive(Serialize, Deserialize)]
pub struct Parcel {
    first_row: u64,
    rows: usize,
    order_kind: Option<OrderKind>,
    segments: Vec<Segment>,
    ids: Strings,
    #[serde(with = "block")]
    keys: Vec<u128>,
    /// Both in the order of the feed's.
    labels: Vec<(Strings, Vec<u32>)>,
    numbers: Vec<Vec<f64>>,
    #[serde(with = "block")]
    listed_order: Vec<i64>,
    events: Events,
    #[serde(with = "block")]
    prompts: Vec<u32>,
    counted: Option<Counted>,
    kept: Vec<Piece>,
}

pub struct Delivery {
    /// The names of the parcels' states, by code.
    pub states: Vec<String>,
    /// Each with the number of its feed.
    pub parcels: Vec<(usize, Parcel)>,
}

/// Memory that is reused from one table to the next.
#[derive(Default)]
pub struct Packer(Chunk);

impl Packer {
    /// Adds a parcel for each chunk of the parts that start within `rows`, as far as any fault.
    pub fn pack(
        &mut self,
        feed: &Feed<'_>,
        rows: &Range<u64>,
        how: ReadPass<'_>,
        parcels: &mut Vec<Parcel>,
    ) -> Result<()> {
        feed.for_each_part(rows, |part| {
            self.0.decode(part, feed, how, |chunk| {
                parcels.push(Parcel::of(chunk, how.aim, feed));
                Ok(())
            })
        })
    }
}

impl Feed<'_> {
    /// Visits the parts that start within `rows`.
    pub(super) fn for_each_part(
        &self,
        rows: &Range<u64>,
        mut visit: impl FnMut(Part<'_>) -> Result<()>,
    ) -> Result<()> {
        for part in self.input.table.parts(&self.read)? {
            let part = part?;
            if part.first_row >= rows.end {
                break;
            } else if part.first_row >= rows.start {
                visit(part)?;
            }
        }
        Ok(())
    }
}

impl Parcel {
    fn of(chunk: &mut Chunk, aim: Aim, feed: &Feed<'_>) -> Self {
        let may_count =
            aim.keep == Keep::Nothing && aim.rows_tell_groups && feed.input.holds.is_events();
        let is_smaller = chunk.segments.len() * 2 < chunk.rows;
        let counted = (may_count && is_smaller).then(|| count_within(chunk, aim.group));
        let labels = feed.labels.iter().map(|&(label, _)| take(&mut chunk.labels[label]));
        Self {
            labels: labels.map(|it| (it.labeler.names().clone(), it.by_segment)).collect(),
            numbers: feed.numbers.iter().map(|&(it, _)| take(&mut chunk.numbers[it])).collect(),
            first_row: chunk.first_row,
            rows: chunk.rows,
            order_kind: chunk.order_kind,
            segments: take(&mut chunk.segments),
            ids: take(&mut chunk.ids),
            keys: take(&mut chunk.keys).into_iter().map(|key| key.0).collect(),
            listed_order: take(&mut chunk.listed_order),
            prompts: take(&mut chunk.events.prompts),
            events: if counted.is_some() { Events::default() } else { take(&mut chunk.events) },
            counted,
            kept: take(&mut chunk.kept),
        }
    }

    /// Fills `chunk` as if it had been decoded here. `codes` are ours for the packer's states.
    pub(super) fn unpack(self, feed: &Feed<'_>, codes: &[u16], chunk: &mut Chunk) {
        let ours = |state: &mut u16| *state = codes[usize::from(*state)];
        let Self { mut events, mut counted, .. } = self;
        events.prompts = self.prompts;
        if let Some(Counted { rims, within }) = &mut counted {
            rims.iter_mut().flat_map(|(first, last)| [first, last]).for_each(ours);
            within.iter_mut().flat_map(|((_, from, to), _)| [from, to]).for_each(ours);
        } else if !codes.iter().zip(0..).all(|(&code, theirs)| code == theirs) {
            events.states.iter_mut().for_each(ours);
        }
        chunk.start_at(self.first_row);
        for (&(label, _), (names, by_segment)) in feed.labels.iter().zip(self.labels) {
            let labeler = Labeler::knowing(&names);
            chunk.labels[label] = LabelColumn { labeler, by_segment, ..Default::default() };
            chunk.labels[label].take_in_new_labels(label);
        }
        for (&(column, _), numbers) in feed.numbers.iter().zip(self.numbers) {
            chunk.numbers[column] = numbers;
        }
        (chunk.rows, chunk.order_kind, chunk.listed_order) =
            (self.rows, self.order_kind, self.listed_order);
        (chunk.segments, chunk.ids) = (self.segments, self.ids);
        chunk.keys = self.keys.into_iter().map(Fingerprint).collect();
        (chunk.events, chunk.counted, chunk.kept) = (events, counted, self.kept);
    }
}
