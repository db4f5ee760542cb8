//! The table of events a few runs at a time, for tables too large to be held with their text.
//!
//! A first reading checks and orders everything, but keeps no text. A second passes the text by.

use std::collections::VecDeque;
use std::ops::Range;

use arrow_array::{RecordBatch, new_empty_array};
use markov_base::{Facts, Result, Workers, ensure};
use markov_classify::{Classifier, Scratch};
use markov_sources::{Account, Holds};
use markov_tables::Batch;
use markov_tables::columns::Column;

use super::feed::{Feed, Keep, Rows};
use super::intake::Ingestion;
use crate::archive::Archive;
use crate::details::Details;
use crate::kept::{Kept, Piece};
use crate::starts::instants;
use crate::targets::add_targets;

/// Tables with fewer rows and fewer bytes are simply loaded.
const HELD_ROWS: u64 = 500_000;
const HELD_BYTES: u64 = 32 << 20;
/// A window ends with the last whole run once it has either.
const WINDOW_ROWS: usize = 120_000;
const WINDOW_BYTES: usize = 24 << 20;
const PARTS_AT_ONCE: usize = 4;

#[derive(Debug, thiserror::Error)]
#[error("the tables changed while they were being read.")]
struct Changed;

impl Facts for Changed {}

/// The events of some runs.
pub struct Window {
    pub table: RecordBatch,
    /// Their rows in the whole table, unless all windows come in its order.
    pub rows: Option<Vec<u32>>,
}

/// What is left once every window has passed.
pub struct Passed {
    /// Its details lack every column.
    pub archive: Archive,
    pub account: Account,
    /// The earliest time among each run's events.
    pub starts: Vec<Option<i64>>,
}

/// A run whose events arrived side by side.
struct Stretch {
    run: u32,
    arrivals: Range<u32>,
    first_row: u32,
}

impl Ingestion<'_> {
    /// Gives `receive` all of [`Archive::events_table`] with this `classifier`. Gives nothing, and
    /// returns `None`, unless the events are in large tables that have each run's rows together.
    pub fn in_windows(
        &self,
        classifier: &Classifier,
        receive: impl Fn(Window) -> Result<()>,
    ) -> Result<Option<Passed>> {
        if self.decoder.is_some() || !self.choices.asked.is_empty() {
            return Ok(None);
        }
        let (plan, mut lean) = (self.plan(Keep::Everything)?, self.plan(Keep::Everything)?);
        let has_events = |feed: &&Feed<'_>| {
            feed.input.holds != Holds::Runs && feed.input.table.rows() != Some(0)
        };
        let feeds: Vec<_> = plan.feeds.iter().filter(has_events).collect();
        if !are_worth_it(&feeds) {
            return Ok(None);
        }
        let of_events = lean.feeds.iter_mut().filter(|feed| feed.input.holds.is_events());
        of_events.for_each(|feed| feed.kept.clear());
        let (archive, account) = self.archive_of(&lean, &self.choices.classifier.begin()?)?;
        let Some(details) = archive.details.as_deref() else { return Ok(None) };
        let Some(stretches) = stretches(&archive, details) else { return Ok(None) };

        let mut framer = Framer {
            archive: &archive,
            feeds: &feeds,
            classifier,
            workers: self.workers,
            is_in_order: stretches.is_sorted_by_key(|stretch| stretch.run),
            stretches: &stretches,
            pending: VecDeque::new(),
            starts: vec![None; archive.runs.len()],
        };
        self.workers.expect(archive.runs.steps() as u64);
        for &feed in &feeds {
            let mut parts = feed.input.table.parts(&feed.read)?.peekable();
            while parts.peek().is_some() {
                let round = Vec::from_iter(parts.by_ref().take(PARTS_AT_ONCE));
                let read =
                    self.workers.map(round, |part| part?.batches.collect::<Result<Vec<_>>>());
                for batch in read?.into_iter().flatten() {
                    framer.pending.push_back((feed, batch));
                    if framer.is_full() {
                        framer.window()?.map(&receive).transpose()?;
                    }
                }
            }
        }
        framer.window()?.map(&receive).transpose()?;
        ensure!(framer.stretches.is_empty() && framer.pending_rows() == 0, Changed);
        let starts = framer.starts;
        Ok(Some(Passed { archive, account, starts }))
    }
}

/// `seq` is the tables' own only if all have it, which no window could tell.
fn are_worth_it(feeds: &[&Feed<'_>]) -> bool {
    let is_plain = |feed: &&Feed<'_>| {
        feed.input.holds == Holds::Events
            && feed.traced.is_none()
            && feed.input.table.can_be_read_again()
            && feed.mapping.has(Column::Seq) == feeds[0].mapping.has(Column::Seq)
    };
    let rows = feeds.iter().filter_map(|feed| feed.input.table.rows());
    let files = feeds.iter().filter_map(|feed| feed.input.recipe.as_ref());
    feeds.iter().all(is_plain)
        && (rows.fold(0, u64::saturating_add) >= HELD_ROWS
            || files.map(|it| it.file.path.size().unwrap_or(0)).sum::<u64>() >= HELD_BYTES)
}

/// In the order of arrival; `None` if any run's events are apart.
fn stretches(archive: &Archive, details: &Details) -> Option<Vec<Stretch>> {
    let mut found = vec![(u32::MAX, 0, 0); archive.runs.len()];
    for (run, span) in archive.runs.lanes() {
        let (first, end, count) = &mut found[run];
        for arrival in span.map(|position| details.arrival(position)) {
            (*first, *end, *count) = (arrival.min(*first), (arrival + 1).max(*end), *count + 1);
        }
    }
    let (mut stretches, mut rows) = (Vec::new(), 0);
    for ((first, end, count), run) in found.into_iter().zip(0..).filter(|it| it.0.2 > 0) {
        if end - first != count {
            return None;
        }
        stretches.push(Stretch { run, arrivals: first..end, first_row: rows });
        rows += count;
    }
    stretches.sort_unstable_by_key(|stretch| stretch.arrivals.start);
    (rows > 0 && rows as usize == archive.events.states.len()).then_some(stretches)
}

struct Framer<'a> {
    archive: &'a Archive,
    feeds: &'a [&'a Feed<'a>],
    classifier: &'a Classifier,
    workers: &'a Workers<'a>,
    is_in_order: bool,
    /// Those still to come. The first starts with `pending`.
    stretches: &'a [Stretch],
    pending: VecDeque<(&'a Feed<'a>, Batch)>,
    starts: Vec<Option<i64>>,
}

impl Framer<'_> {
    fn pending_rows(&self) -> usize {
        self.pending.iter().map(|(_, batch)| batch.rows).sum()
    }

    fn is_full(&self) -> bool {
        let columns = self.pending.iter().flat_map(|(_, batch)| &batch.columns);
        let bytes = columns.map(|column| column.to_data().get_slice_memory_size().unwrap_or(0));
        self.pending_rows() >= WINDOW_ROWS || bytes.sum::<usize>() >= WINDOW_BYTES
    }

    /// Of the runs that are pending in whole.
    fn window(&mut self) -> Result<Option<Window>> {
        let Some(first) = self.stretches.first().map(|it| it.arrivals.start) else {
            return Ok(None);
        };
        let end = first as usize + self.pending_rows();
        let count = self.stretches.partition_point(|it| it.arrivals.end as usize <= end);
        let whole;
        (whole, self.stretches) = self.stretches.split_at(count);
        let Some(last) = whole.last() else { return Ok(None) };
        let kept = self.take((last.arrivals.end - first) as usize)?;

        if kept.names().contains(&Column::Timestamp.name()) {
            let times = kept.pieces().iter().flat_map(|piece| {
                let times = piece.column(Column::Timestamp.name());
                times.map_or_else(|| vec![None; piece.rows()], instants)
            });
            let mut times = Vec::from_iter(times).into_iter();
            for Stretch { run, arrivals, .. } in whole {
                self.starts[*run as usize] = times.by_ref().take(arrivals.len()).flatten().min();
            }
        }
        let runs = whole.iter().map(|it| it.run as usize);
        let table = self.archive.events_of(runs, Some((&kept, first)), self.workers)?;
        let rows = whole.iter().flat_map(|it| (it.first_row..).take(it.arrivals.len()));
        self.workers.advance(table.num_rows() as u64);
        Ok(Some(Window { table, rows: (!self.is_in_order).then(|| rows.collect()) }))
    }

    /// An empty piece of every table comes first, so that all windows have the same columns.
    fn take(&mut self, mut rows: usize) -> Result<Kept> {
        let empty = |feed: &&Feed<'_>| feed.piece(0, |at| new_empty_array(&feed.type_at(at)));
        let mut pieces: Vec<Piece> = self.feeds.iter().map(empty).collect();
        while rows > 0
            && let Some((feed, batch)) = self.pending.pop_front()
        {
            let slice = |start, rows| {
                let columns = batch.columns.iter().map(|column| column.slice(start, rows));
                Batch { rows, columns: columns.collect() }
            };
            let taken = rows.min(batch.rows);
            let first = Rows { feed, batch: &slice(0, taken), first_row: 0 };
            pieces.push(feed.piece(taken, |position| first.array(position)));
            if taken < batch.rows {
                self.pending.push_front((feed, slice(taken, batch.rows - taken)));
            }
            rows -= taken;
        }
        let classifier = self.classifier;
        self.workers.map_with(&mut pieces, Scratch::default, |scratch, piece| {
            add_targets(piece, classifier, scratch);
            Ok(())
        })?;
        let mut kept = Kept::default();
        pieces.into_iter().for_each(|piece| kept.push(piece));
        Ok(kept)
    }
}
