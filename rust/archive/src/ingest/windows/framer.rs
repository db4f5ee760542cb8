//! Reads the events, and loads each window of whole runs as an archive of its own.

use std::collections::VecDeque;
use std::iter;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, TimestampNanosecondArray};
use markov_base::{Result, ensure};
use markov_classify::Classifier;
use markov_sources::{Account, Inputs};
use markov_tables::{Batch, Part};

use super::layout::Layout;
use super::listing::{Changed, Listed, Listing, SECTION, failed, size};
use super::totals::{Adder, Totals};
use crate::archive::Archive;
use crate::groups::Groups;
use crate::ingest::amounts::Habit;
use crate::ingest::archive_sink::{ArchiveSink, Filed};
use crate::ingest::census::Census;
use crate::ingest::decoder::ReadPass;
use crate::ingest::label::Slots;
use crate::ingest::plan::Plan;
use crate::ingest::reading::{Read, Reading};
use crate::ingest::remarks::Remarks;
use crate::ingest::sink::order_states;
use crate::runs::STARTED_AT;
use crate::spill::Spill;
use crate::starts::instants;

/// A window ends with the last whole run once it has either.
const WINDOW_ROWS: u64 = 120_000;
const WINDOW_BYTES: usize = 24 << 20;
/// Threads read this many parts ahead, and this much of each.
const PARTS_AT_ONCE: usize = 4;
const BYTES_AHEAD: usize = 16 << 20;

/// Some rows of a table.
pub struct Window {
    pub table: RecordBatch,
    /// Their rows in the whole table, unless all windows come in its order.
    pub rows: Option<Vec<u32>>,
}

pub trait Receiver {
    /// Told first how many rows the tables will have.
    fn expect(&self, events: u32, runs: u32) -> Result<()>;

    fn events(&self, window: Window) -> Result<()>;

    fn runs(&self, window: Window) -> Result<()>;
}

/// Rows of events, with the number of their feed and of the first of them.
type Pending = (usize, u64, Batch);

pub struct Framer<'a> {
    plan: &'a Plan<'a>,
    how: ReadPass<'a>,
    classifier: &'a Classifier,
    receiver: &'a dyn Receiver,
    layout: &'a Layout,
    listing: Listing<'a>,
    habits: Slots<Habit>,
    pending: VecDeque<Pending>,
    pending_bytes: usize,
    arrived: u64,
    /// The stretch that `pending` starts with.
    next: usize,
    census: Census,
    remarks: Remarks,
    /// The latest window, without its runs.
    latest: Option<Archive>,
}

impl<'a> Framer<'a> {
    pub fn new(
        plan: &'a Plan<'a>,
        how: ReadPass<'a>,
        classifier: &'a Classifier,
        receiver: &'a dyn Receiver,
        (layout, listing): (&'a Layout, Listing<'a>),
        habits: Slots<Habit>,
    ) -> Self {
        let (pending, pending_bytes, arrived, next, census, remarks, latest) = Default::default();
        Self {
            plan,
            how,
            classifier,
            receiver,
            layout,
            listing,
            habits,
            pending,
            pending_bytes,
            arrived,
            next,
            census,
            remarks,
            latest,
        }
    }

    /// The archive has no runs, but the names of all states and variants.
    pub fn pass(mut self, inputs: &Inputs, spill: &Spill) -> Result<(Archive, Account, Totals)> {
        let (plan, workers, mut adder) = (self.plan, self.how.workers, Adder::new(spill));
        workers.expect(plan.rows());
        let mut parts = plan.parts(plan.runs_tables().count()..plan.feeds.len()).peekable();
        while parts.peek().is_some() {
            let round = Vec::from_iter(parts.by_ref().take(PARTS_AT_ONCE));
            for (feed, begun, part) in workers.map(round, |(feed, part)| begin(feed, part?))? {
                let mut first_row = part.first_row;
                for batch in begun.into_iter().map(Ok).chain(part.batches) {
                    let batch = batch?;
                    let rows = batch.rows as u64;
                    self.pending_bytes += size(&batch);
                    self.pending.push_back((feed, first_row, batch));
                    (first_row, self.arrived) = (first_row + rows, self.arrived + rows);
                    let waiting = self.arrived - u64::from(self.layout.arrivals(0..self.next).end);
                    if waiting >= WINDOW_ROWS || self.pending_bytes >= WINDOW_BYTES {
                        self.frame(&mut adder)?;
                    }
                }
            }
        }
        ensure!(self.arrived == u64::from(self.layout.events()), Changed);
        self.frame(&mut adder)?;

        let (archive, (totals, names)) = (self.latest.ok_or(Changed)?, adder.finish());
        let mut account = self.census.account(plan, inputs);
        account.warnings.extend(self.remarks.warnings(plan));
        let vocabulary = self.how.classification.vocabulary();
        let is_seen = |name: &String| totals.steps_by_state.contains_key(name);
        let seen = Vec::from_iter(vocabulary.names().iter().map(is_seen));
        let (states, groups) =
            (order_states(plan, vocabulary, &seen).0, Groups { names, of_run: Vec::new() });
        Ok((Archive { states, groups, events: Arc::default(), ..archive }, account, totals))
    }

    /// Passes on the runs that are pending in whole.
    fn frame(&mut self, adder: &mut Adder<'_>) -> Result<()> {
        let whole = self.layout.whole_by(self.arrived);
        while self.next < whole {
            let stretches = self.next..whole.min((self.next / SECTION + 1) * SECTION);
            self.next = stretches.end;
            adder.add(&self.window(stretches)?);
            self.pending_bytes = self.pending.iter().map(|(.., batch)| size(batch)).sum();
        }
        Ok(())
    }

    fn window(&mut self, stretches: Range<usize>) -> Result<Archive> {
        let listed = self.listing.rows_of(&stretches)?;
        let events = self.take(self.layout.arrivals(stretches.clone()).len());
        // Only a fault needs the true numbers of the listed rows.
        let Read { output: mut archive, mut census, remarks } =
            self.load(&listed, &events, false).or_else(|fault| match fault.is_in_the_data() {
                true => self.load(&listed, &events, true).and(Err(fault)),
                false => Err(fault),
            })?;
        self.add_places(&mut archive, events);
        census.first_unlisted.0 = stretches.start as i64;
        self.census.add(census);
        self.remarks.add_habits(&remarks.habits.0);

        let [event_rows, run_rows] = self.layout.rows(stretches.clone());
        let fits = |table: &RecordBatch, rows: &Option<Vec<u32>>| {
            rows.as_ref().is_none_or(|rows| rows.len() == table.num_rows())
        };
        let events = archive.events_table(self.classifier, self.how.workers)?;
        let runs = self.with_one_type_of_start(archive.runs_table()?)?;
        ensure!(fits(&events, &event_rows) && fits(&runs, &run_rows), Changed);
        if events.num_rows() > 0 {
            self.receiver.events(Window { table: events, rows: event_rows })?;
        }
        if runs.num_rows() > 0 {
            self.receiver.runs(Window { table: runs, rows: run_rows })?;
        }
        self.latest = Some(archive.narrowed(&[])?);
        Ok(archive)
    }

    fn load(&self, listed: &[Listed], events: &[Pending], is_exact: bool) -> Result<Read<Archive>> {
        let of_runs = listed.iter().flat_map(|it| {
            let step = if is_exact { 1 } else { it.rows.len() };
            let starts = (0..it.rows.len()).step_by(step);
            starts.map(move |at| (it.feed, it.rows[at], it.batch(at..at + step)))
        });
        let of_events = events.iter().map(|(feed, row, it)| (*feed, *row, slice(it, 0..it.rows)));
        let parts = of_runs.chain(of_events).map(|(feed, first_row, batch)| {
            (feed, Ok(Part { first_row, batches: Box::new(iter::once(Ok(batch))) }))
        });
        let rows: usize = events.iter().map(|(.., batch)| batch.rows).sum();
        let listed = listed.iter().map(|it| it.rows.len()).sum();
        let reading =
            Reading { plan: self.plan, how: self.how, rows: (rows + listed) as u64, listed };
        let filed = Filed::of_window(self.plan, rows, &self.habits);
        reading.read::<ArchiveSink>(filed, |conveyor| conveyor.decode(Box::new(parts)))
    }

    fn take(&mut self, mut rows: usize) -> Vec<Pending> {
        let mut taken = Vec::new();
        while rows > 0
            && let Some((feed, first_row, batch)) = self.pending.pop_front()
        {
            let count = rows.min(batch.rows);
            if count < batch.rows {
                let rest = slice(&batch, count..batch.rows);
                self.pending.push_front((feed, first_row + count as u64, rest));
            }
            taken.push((feed, first_row, slice(&batch, 0..count)));
            rows -= count;
        }
        taken
    }

    /// Those of a whole table may be many.
    fn add_places(&self, archive: &mut Archive, events: Vec<Pending>) {
        let Some(details) = archive.details.as_mut().and_then(Arc::get_mut) else { return };
        details.tables.resize(self.plan.feeds.len(), Default::default());
        for own in events.chunk_by(|a, b| a.0 == b.0) {
            let ((number, first, _), (_, last, batch)) = (&own[0], &own[own.len() - 1]);
            let table = &self.plan.feeds[*number].input.table;
            let places = table.places_of(*first..last + batch.rows as u64);
            details.tables[*number] = (table.name().to_owned(), places);
        }
    }

    /// Stated times keep their own type only if no run of any window lacks one.
    fn with_one_type_of_start(&self, runs: RecordBatch) -> Result<RecordBatch> {
        if self.listing.states_every_start && self.listing.owners == self.layout.len() {
            return Ok(runs);
        }
        let fields = runs.schema_ref().fields().iter();
        let columns = fields.zip(runs.columns()).map(|(field, column)| {
            let mut column: ArrayRef = column.clone();
            if field.name() == STARTED_AT && field.data_type().is_temporal() {
                let times = TimestampNanosecondArray::from(instants(&column));
                column = Arc::new(times.with_timezone("UTC"));
            }
            (field.name(), column, true)
        });
        RecordBatch::try_from_iter_with_nullable(columns).map_err(failed)
    }
}

/// Reads a part's first batches. A row group may be too large to be held whole.
fn begin(feed: usize, mut part: Part<'_>) -> Result<(usize, Vec<Batch>, Part<'_>)> {
    let (mut begun, mut bytes) = (Vec::new(), 0);
    while bytes < BYTES_AHEAD {
        let Some(batch) = part.batches.next().transpose()? else {
            part.batches = Box::new(iter::empty());
            break;
        };
        bytes += size(&batch);
        begun.push(batch);
    }
    Ok((feed, begun, part))
}

fn slice(batch: &Batch, rows: Range<usize>) -> Batch {
    let columns = batch.columns.iter().map(|column| column.slice(rows.start, rows.len()));
    Batch { rows: rows.len(), columns: columns.collect() }
}
