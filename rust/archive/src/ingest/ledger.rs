//! The one record of runs that chunks are entered into, in the order of the input.

use std::sync::{Arc, PoisonError, RwLock};

use super::Keep;
use super::arrange::{Block, Extent};
use super::chunk::{Chunk, Segment};
use super::facts::{Facts, run_name};
use super::index::{ABSENT, Fingerprint, Index};
use super::plan::{Label, Plan, Source};
use crate::archive::Events;
use crate::archive::kept::Kept;
use crate::count::START;
use crate::sources::Holds;
use markov_base::memory::{prefetch, reserved};
use markov_base::quote;
use markov_base::{Fault, Result};
use markov_tables::cells::{BadCell, OrderKind};
use markov_tables::columns::Column;
use markov_tables::labels::NO_LABEL;

/// Runs and kept events are numbered in 32 bits.
const MOST: usize = 4_000_000_000;

/// The group of a sub-agent's segment.
pub const UNCOUNTED: u32 = u32::MAX;

/// One agent's sequence within one run. Where events are kept, an [`Extent`] follows its order.
#[derive(Clone, Copy)]
pub struct Lane {
    greatest_order: i64,
    pub run: u32,
    pub last_state: u16,
    /// `None` until it has an event.
    order_kind: Option<OrderKind>,
    pub is_subagent: bool,
}

/// Where a chunk's events came from.
pub struct Origin {
    pub first_arrival: u32,
    pub source: usize,
    pub first_row: u64,
}

/// What a chunk learns from being entered, for the work it goes on with outside its turn.
#[derive(Default)]
pub struct Receipt {
    /// By segment, or by row for a chunk of mixed rows.
    pub lanes: Vec<u32>,
    /// When counting: each segment's group, and the state before it.
    pub continuations: Vec<(u32, u16)>,
    pub first_arrival: u32,
}

/// Columns kept from the tables that describe runs, and each run's row among them.
#[derive(Default)]
pub struct Described {
    pub kept: Kept,
    pub rows: Vec<u32>,
}

pub struct Ledger<'a> {
    pub plan: &'a Plan<'a>,
    pub facts: Facts,
    listed_index: Index,
    /// Threads with mixed rows read it outside their turn.
    lane_index: Arc<RwLock<Index>>,
    /// For each row of the runs tables, whether some events belong to it.
    pub claimed: Vec<bool>,
    pub lanes: Vec<Lane>,
    pub agents: Vec<(u32, u32)>,
    pub in_order: bool,
    pub repeated_rows: u64,
    pub unlisted: (u64, String),
    pub steps: u64,
    pub subagent_steps: u64,
    pub extents: Vec<Extent>,
    pub events: Events,
    pub origins: Vec<Origin>,
    pub blocks: Vec<Block>,
    pub details: Kept,
    /// From runs tables, and from trace readers.
    pub described: [Described; 2],
}

impl<'a> Ledger<'a> {
    pub fn new(plan: &'a Plan<'a>) -> Self {
        // A damaged header may claim any number of rows, so the hint is capped.
        let listed: u64 =
            plan.runs_tables().filter_map(|s| s.input.table.rows()).map(|n| n.min(1 << 23)).sum();
        let listed = listed.min(1 << 23) as usize;
        Self {
            plan,
            facts: Facts::new(plan),
            listed_index: Index::with_capacity(listed),
            lane_index: Arc::new(RwLock::new(Index::with_capacity(listed))),
            claimed: Vec::new(),
            lanes: reserved(listed),
            agents: Vec::new(),
            in_order: true,
            repeated_rows: 0,
            unlisted: (0, String::new()),
            steps: 0,
            subagent_steps: 0,
            extents: reserved(if plan.keep > Keep::Nothing { listed } else { 0 }),
            events: Events::default(),
            origins: Vec::new(),
            blocks: Vec::new(),
            details: Kept::default(),
            described: Default::default(),
        }
    }

    /// When only counting, stops with [`Fault::stopped()`] once `in_order` turns false.
    pub fn enter(&mut self, number: usize, chunk: &mut Chunk, receipt: &mut Receipt) -> Result<()> {
        let source = &self.plan.sources[number];
        if self.facts.len().max(self.lanes.len()).max(self.events.states.len()) + 2 * chunk.rows
            > MOST
        {
            return Err(Fault::untyped_input(format!(
                "{}: an archive holds at most {MOST} runs, and as many events unless they are only \
                 counted and arrive in order. Count it in parts and add the counts.",
                source.name()
            )));
        }
        if source.input.holds == Holds::Runs {
            return self.list_runs(source, chunk, &mut receipt.lanes);
        }
        self.find_runs(source, chunk, &mut receipt.lanes)?;
        if source.input.holds == Holds::TraceRuns {
            let runs: Vec<_> = receipt.lanes.iter().map(|&l| self.lanes[l as usize].run).collect();
            self.described[1].add(chunk, &runs);
            return Ok(());
        }
        self.find_subagents(source, chunk, &mut receipt.lanes)?;
        self.extend_lanes(source, chunk, receipt)?;
        if self.plan.keep > Keep::Nothing {
            let (first_arrival, first_row) = (receipt.first_arrival, chunk.first_row);
            self.origins.push(Origin { first_arrival, source: number, first_row });
            self.events.append(&chunk.events);
            chunk.kept.drain(..).for_each(|piece| self.details.push(piece));
        }
        Ok(())
    }

    /// Lets a chunk that was just entered find the runs of the next itself, if they are mixed.
    pub fn guide(&self, chunk: &mut Chunk, receipt: &Receipt) {
        chunk.mixed.follow(chunk.rows, &receipt.lanes, &self.lane_index);
    }

    /// Returns how many lanes there are now.
    fn number_lanes(&self, keys: &[Fingerprint], lanes: &mut Vec<u32>) -> usize {
        let mut index = self.lane_index.write().unwrap_or_else(PoisonError::into_inner);
        index.number(keys, lanes);
        index.len()
    }

    fn list_runs(
        &mut self,
        source: &Source<'_>,
        chunk: &mut Chunk,
        runs: &mut Vec<u32>,
    ) -> Result<()> {
        self.listed_index.number(&chunk.keys, runs);
        for (segment, &run) in runs.iter().enumerate() {
            if run as usize == self.facts.len() {
                self.facts.add_run();
                self.facts.set_id(run, chunk.ids.get(segment));
            } else {
                self.repeated_rows += 1;
            }
            if !source.numbers.is_empty() {
                self.facts.add_numbers(source, chunk, segment, run)?;
            }
        }
        for &column in &source.labels {
            self.facts.describe_all(source, chunk, column, runs.iter().copied().enumerate())?;
        }
        self.facts.listed = self.facts.len();
        self.claimed.resize(self.facts.listed, false);
        self.described[0].add(chunk, runs);
        Ok(())
    }

    /// Gives each segment the lane of its run's main agent.
    fn find_runs(
        &mut self,
        source: &Source<'_>,
        chunk: &mut Chunk,
        lanes: &mut Vec<u32>,
    ) -> Result<()> {
        if self.number_lanes(&chunk.keys, lanes) > self.lanes.len() {
            self.open_runs(source, chunk, &first_sightings(lanes, self.lanes.len()))?;
        }
        let describes =
            |&(label, _): &(Label, usize)| label != Label::Agent && !source.key.contains(&label);
        let columns: Vec<_> = source.labels.iter().copied().filter(describes).collect();
        if columns.is_empty() && source.numbers.is_empty() {
            return Ok(());
        }
        for (segment, &lane) in lanes.iter().enumerate() {
            let Lane { run, last_state, .. } = self.lanes[lane as usize];
            for &column in &columns {
                let is_news = self.facts.describe(source, chunk, column, segment, run)?;
                // Its earlier transitions were counted for the wrong group.
                self.in_order &=
                    !(is_news && Some(column.0) == self.plan.group && last_state != START);
            }
            self.facts.add_numbers(source, chunk, segment, run)?;
        }
        Ok(())
    }

    /// Joins the runs that `segments` are the first sight of to their rows in the runs tables.
    fn open_runs(
        &mut self,
        source: &Source<'_>,
        chunk: &mut Chunk,
        segments: &[usize],
    ) -> Result<()> {
        let plan = self.plan;
        let unjoined: Vec<_> = source.key.iter().filter(|l| !plan.joins_on.contains(l)).collect();
        let unkeyed: Vec<_> = plan.joins_on.iter().filter(|l| !source.key.contains(l)).collect();
        let join_key = |&segment: &usize| {
            let part = |&label: &Label| chunk.label_fingerprint(label, segment);
            if !plan.joins_on_id {
                return plan.joins_on.iter().map(part).fold(Default::default(), Fingerprint::and);
            }
            let key =
                unjoined.iter().map(|l| part(l)).fold(chunk.keys[segment], Fingerprint::without);
            unkeyed.iter().map(|l| part(l)).fold(key, Fingerprint::and)
        };
        let mut rows = Vec::new();
        match self.facts.listed {
            0 => rows.resize(segments.len(), ABSENT),
            _ => self.listed_index.find(&Vec::from_iter(segments.iter().map(join_key)), &mut rows),
        }
        let key: Vec<_> =
            source.labels.iter().copied().filter(|(l, _)| source.key.contains(l)).collect();
        for (&segment, row) in segments.iter().zip(rows) {
            let id = chunk.ids.get(segment);
            if let (false, Some(position)) = (
                id.is_ascii() || str::from_utf8(id).is_ok(),
                source.mapping.position(Column::RunId),
            ) {
                return Err(source.bad_cell(
                    position,
                    chunk.row_of(segment),
                    &BadCell::at(0, Fault::untyped_input("is not valid UTF-8".into())),
                ));
            }
            let run = match row {
                ABSENT => {
                    self.unlisted.0 += 1;
                    if self.unlisted.0 == 1 {
                        self.unlisted.1 = run_name(chunk, segment);
                    }
                    self.facts.add_run()
                }
                row if std::mem::replace(&mut self.claimed[row as usize], true) => {
                    return Err(self.ambiguous_join(source, chunk, segment));
                }
                row => row,
            };
            self.facts.set_id(run, id);
            self.lanes.push(Lane::new(run, false));
        }
        let runs = self.lanes[self.lanes.len() - segments.len()..].iter().map(|lane| lane.run);
        for &column in &key {
            let opened = segments.iter().copied().zip(runs.clone());
            self.facts.describe_all(source, chunk, column, opened)?;
        }
        Ok(())
    }

    fn ambiguous_join(&self, source: &Source<'_>, chunk: &Chunk, segment: usize) -> Fault {
        Fault::untyped_input(format!(
            "{}: the join is ambiguous: {} and an earlier run match the same row of the runs \
             table on {}. Give the runs table a row for each run, with the run_id, variant and \
             task_id that the events have.",
            source.place(chunk.row_of(segment)),
            run_name(chunk, segment),
            self.plan.join_names()
        ))
    }

    /// Moves the segments of sub-agents to lanes of their own.
    fn find_subagents(
        &mut self,
        source: &Source<'_>,
        chunk: &mut Chunk,
        lanes: &mut [u32],
    ) -> Result<()> {
        let Some(&column) = source.labels.iter().find(|(label, _)| *label == Label::Agent) else {
            return Ok(());
        };
        let segments: Vec<_> =
            (0..lanes.len()).filter(|&s| chunk.label(Label::Agent, s) != 0).collect();
        let key = |&s: &usize| chunk.keys[s].and(chunk.label_fingerprint(Label::Agent, s));
        let mut own_lanes = Vec::new();
        self.number_lanes(&segments.iter().map(key).collect::<Vec<_>>(), &mut own_lanes);
        for (&segment, lane) in segments.iter().zip(own_lanes) {
            if lane as usize == self.lanes.len() {
                self.lanes.push(Lane::new(self.lanes[lanes[segment] as usize].run, true));
                self.agents.push((lane, self.facts.share(source, chunk, column, segment)?));
            }
            self.subagent_steps += u64::from(chunk.segments[segment].len);
            lanes[segment] = lane;
        }
        Ok(())
    }

    fn extend_lanes(
        &mut self,
        source: &Source<'_>,
        chunk: &mut Chunk,
        receipt: &mut Receipt,
    ) -> Result<()> {
        let first_arrival = self.events.states.len() as u32;
        receipt.first_arrival = first_arrival;
        if self.plan.keep > Keep::Nothing {
            self.extents.resize(self.lanes.len(), Extent::EMPTY);
            if chunk.order_kind == Some(OrderKind::Rows) {
                for segment in &mut chunk.segments {
                    segment.first = i64::from(first_arrival + segment.start);
                    segment.last = segment.first + i64::from(segment.len) - 1;
                }
                chunk
                    .mixed
                    .order
                    .iter_mut()
                    .zip(i64::from(first_arrival)..)
                    .for_each(|(a, b)| *a = b);
            }
        }
        self.steps += chunk.rows as u64;
        let is_mixed = !chunk.mixed.is_empty();
        if is_mixed {
            chunk.mixed.complete(&chunk.segments, &mut receipt.lanes);
        }
        match (self.plan.keep, is_mixed) {
            (Keep::Nothing, true) => self.continue_by_rows(chunk, receipt),
            (Keep::Nothing, false) => self.continue_by_segments(source, chunk, receipt),
            (_, true) => self.cover(chunk.mixed.segments(), &receipt.lanes, source, chunk),
            (_, false) => self.cover(chunk.segments.iter().copied(), &receipt.lanes, source, chunk),
        }
    }

    /// Mixed rows that are only counted have no ids, so any fault among them stops the count.
    /// Reading again, keeping events, names it.
    #[inline(never)]
    fn continue_by_rows(&mut self, chunk: &Chunk, receipt: &mut Receipt) -> Result<()> {
        let (kind, lanes, numbers) = (chunk.order_kind, &mut self.lanes[..], &receipt.lanes[..]);
        let (may_tie, mut in_order) = (kind != Some(OrderKind::Seq), self.in_order);
        let rows = numbers.iter().zip(&chunk.mixed.order).zip(&chunk.events.states).enumerate();
        receipt.continuations.clear();
        receipt.continuations.extend(rows.map(|(row, ((&number, &order), &state))| {
            prefetch(lanes, numbers.get(row + 32).map_or(0, |&later| later as usize));
            let lane = &mut lanes[number as usize];
            let rises = (order > lane.greatest_order) | (may_tie & (order == lane.greatest_order));
            in_order &= rises & ((lane.order_kind == kind) | lane.order_kind.is_none());
            (lane.order_kind, lane.greatest_order) = (kind, order);
            (lane.run, std::mem::replace(&mut lane.last_state, state))
        }));
        // From runs to their groups, in a loop of its own so that the cache misses overlap.
        let groups = self.plan.group.map_or(&[][..], |label| self.facts.labels(label));
        for (run, _) in &mut receipt.continuations {
            *run = groups.get(*run as usize).copied().unwrap_or(NO_LABEL);
        }
        self.in_order = in_order;
        if in_order { Ok(()) } else { Err(Fault::stopped()) }
    }

    fn continue_by_segments(
        &mut self,
        source: &Source<'_>,
        chunk: &Chunk,
        receipt: &mut Receipt,
    ) -> Result<()> {
        let (lanes, numbers, kind) = (&mut self.lanes[..], &receipt.lanes[..], chunk.order_kind);
        let groups = self.plan.group.map_or(&[][..], |label| self.facts.labels(label));
        let mut in_order = self.in_order;
        receipt.continuations.clear();
        for (at, (segment, &number)) in chunk.segments.iter().zip(numbers).enumerate() {
            prefetch(lanes, numbers.get(at + 32).map_or(0, |&later| later as usize));
            let lane = &mut lanes[number as usize];
            if clashes(segment, kind, (lane.order_kind, lane.greatest_order), in_order) {
                return Err(clash(source, chunk, segment, chunk.ids.get(at), lane.order_kind));
            }
            in_order &= segment.first >= lane.greatest_order;
            (lane.order_kind, lane.greatest_order) = (kind, lane.greatest_order.max(segment.last));
            let last = chunk.events.states[segment.rows().end - 1];
            let group = groups.get(lane.run as usize).copied().unwrap_or(NO_LABEL);
            let group = if lane.is_subagent { UNCOUNTED } else { group };
            receipt.continuations.push((group, std::mem::replace(&mut lane.last_state, last)));
        }
        self.in_order = in_order;
        if in_order { Ok(()) } else { Err(Fault::stopped()) }
    }

    /// For events that are kept. It leaves the lanes alone, to miss the cache once a segment.
    #[inline(never)]
    fn cover(
        &mut self,
        segments: impl Iterator<Item = Segment>,
        numbers: &[u32],
        source: &Source<'_>,
        chunk: &Chunk,
    ) -> Result<()> {
        let (extents, kind) = (&mut self.extents[..], chunk.order_kind);
        let mut in_order = self.in_order;
        for (at, (segment, &number)) in segments.zip(numbers).enumerate() {
            prefetch(extents, numbers.get(at + 32).map_or(0, |&later| later as usize));
            let extent = &mut extents[number as usize];
            if clashes(&segment, kind, (extent.order_kind, extent.greatest_order), in_order) {
                let id = self.facts.id(self.lanes[number as usize].run);
                return Err(clash(source, chunk, &segment, id, extent.order_kind));
            }
            in_order &= segment.first >= extent.greatest_order;
            extent.cover(&segment, kind);
        }
        self.in_order = in_order;
        Ok(())
    }

    /// The runs that count: rows of a runs table without run ids only describe the runs they match.
    pub fn runs(&self) -> impl Iterator<Item = u32> {
        let counts = |&run: &usize| self.plan.joins_on_id || self.claimed.get(run) != Some(&false);
        (0..self.facts.len()).filter(counts).map(|run| run as u32)
    }
}

impl Lane {
    fn new(run: u32, is_subagent: bool) -> Self {
        Self { greatest_order: i64::MIN, run, last_state: START, order_kind: None, is_subagent }
    }
}

impl Described {
    fn add(&mut self, chunk: &mut Chunk, runs: &[u32]) {
        if chunk.kept.is_empty() {
            return;
        }
        for (row, &run) in (self.kept.rows()..).zip(runs) {
            self.rows.resize(self.rows.len().max(run as usize + 1), Kept::NO_ROW);
            self.rows[run as usize] = self.rows[run as usize].min(row);
        }
        chunk.kept.drain(..).for_each(|piece| self.kept.push(piece));
    }
}

/// The segments at which lanes numbered from `next` first appear.
fn first_sightings(lanes: &[u32], mut next: usize) -> Vec<usize> {
    let is_first = |&segment: &usize| {
        let is_first = lanes[segment] as usize == next;
        next += usize::from(is_first);
        is_first
    };
    (0..lanes.len()).filter(is_first).collect()
}

/// Whether a segment repeats the greatest seq of its lane so far, or is ordered another way. Once
/// order is lost, `arrange` finds the repeats, however rows were cut into segments.
#[inline(always)]
fn clashes(
    segment: &Segment,
    kind: Option<OrderKind>,
    (known_kind, greatest): (Option<OrderKind>, i64),
    in_order: bool,
) -> bool {
    let is_repeat = (kind == Some(OrderKind::Seq)) & in_order & (segment.first == greatest);
    ((known_kind != kind) | is_repeat) & known_kind.is_some()
}

#[cold]
fn clash(
    source: &Source<'_>,
    chunk: &Chunk,
    segment: &Segment,
    id: &[u8],
    known_kind: Option<OrderKind>,
) -> Fault {
    let place = source.place(chunk.first_row + u64::from(segment.start));
    let run = format!("run {}", quote(id));
    if known_kind == chunk.order_kind {
        return repeated_seq(&place, &run, segment.first);
    }
    Fault::untyped_input(format!(
        "{place}: {run} is ordered by another kind of value here than in an earlier table. Give \
         all its events a seq."
    ))
}

pub fn repeated_seq(place: &str, run: &str, seq: i64) -> Fault {
    Fault::untyped_input(format!(
        "{place}: seq {seq} is repeated in {run}, so run_id, variant and task_id do not tell the \
         runs apart, or some rows are there twice. Choose a column that is unique to each run \
         (--column run_id=YOURS, or columns={{'run_id': 'YOURS'}}), or remove the copies."
    ))
}
