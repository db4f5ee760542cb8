//! Keeps events, and puts them in order once all have arrived.

use std::sync::Arc;

use arrow_array::new_empty_array;
use markov_base::memory::reserved;
use markov_base::{Result, Workers, quote};
use markov_classify::vocabulary::Vocabulary;
use markov_sources::Holds;
use markov_tables::cells::OrderKind;
use markov_tables::columns::{Column, Storage};

use super::arrange::{Arrived, Block, Extent};
use super::chunk::Chunk;
use super::feed::{Keep, NUMBERS};
use super::index::ABSENT;
use super::label::Label;
use super::order::follow;
use super::plan::Plan;
use super::refusal::Refusal;
use super::roster::{Placing, Roster};
use super::sink::{Sink, order_states};
use crate::archive::Archive;
use crate::details::{Details, Origin};
use crate::events::Events;
use crate::groups::Groups;
use crate::kept::Kept;
use crate::negative;
use crate::runs::{Labels, Runs, Subagent};

#[derive(Default)]
pub struct ArchiveSink {
    /// By lane.
    extents: Vec<Extent>,
    is_disordered: bool,
    events: Events,
    origins: Vec<Origin>,
    details: Kept,
    /// From runs tables, and from trace readers.
    described: [Described; 2],
    /// With the lane of each.
    turns: (Kept, Vec<u32>),
}

#[derive(Default)]
pub struct ArchiveShare {
    blocks: Vec<Block>,
    /// Of the chunk taken last.
    first_arrival: u32,
}

/// Columns kept from the tables that describe runs, and each run's row among them.
#[derive(Default)]
struct Described {
    kept: Kept,
    rows: Vec<u32>,
}

impl Described {
    fn add(&mut self, chunk: &mut Chunk, runs: impl Iterator<Item = u32>) {
        if chunk.kept.is_empty() {
            return;
        }
        for (row, run) in (self.kept.rows()..).zip(runs) {
            self.rows.resize(self.rows.len().max(run as usize + 1), Kept::NO_ROW);
            self.rows[run as usize] = self.rows[run as usize].min(row);
        }
        chunk.kept.drain(..).for_each(|piece| self.kept.push(piece));
    }
}

impl ArchiveSink {
    pub fn new(plan: &Plan<'_>) -> Self {
        Self { extents: reserved(plan.listed_runs()), ..Self::default() }
    }

    /// Returns the number of the chunk's first event.
    fn take_events(
        &mut self,
        roster: &Roster<'_>,
        table: usize,
        chunk: &mut Chunk,
        lanes: &[u32],
    ) -> Result<u32> {
        let first_arrival = self.events.states.len() as u32;
        if chunk.order_kind == Some(OrderKind::Rows) {
            for segment in &mut chunk.segments {
                segment.first = i64::from(first_arrival + segment.start);
                segment.last = segment.first + i64::from(segment.len) - 1;
            }
            chunk.mixed.order.iter_mut().zip(i64::from(first_arrival)..).for_each(|(a, b)| *a = b);
        }
        self.extents.resize(roster.lanes.len(), Extent::EMPTY);
        let in_order = follow(&mut self.extents, chunk, lanes, !self.is_disordered, |_, _, _| {});
        self.is_disordered = !in_order.map_err(|clash| {
            let id = roster.facts.id(roster.lanes[lanes[clash.at] as usize]);
            clash.fault(&roster.plan.feeds[table], chunk, id)
        })?;
        self.origins.push(Origin { first_arrival, table, first_row: chunk.first_row });
        self.events.append(&chunk.events);
        chunk.kept.drain(..).for_each(|piece| self.details.push(piece));
        Ok(first_arrival)
    }
}

impl Sink for ArchiveSink {
    type Share = ArchiveShare;
    type Output = Archive;

    fn take(
        &mut self,
        roster: &Roster<'_>,
        feed: usize,
        chunk: &mut Chunk,
        Placing { lanes, .. }: &Placing,
        share: &mut ArchiveShare,
    ) -> Result<()> {
        match roster.plan.feeds[feed].input.holds {
            Holds::Runs => self.described[0].add(chunk, lanes.iter().copied()),
            Holds::TraceRuns => {
                self.described[1].add(chunk, lanes.iter().map(|&l| roster.lanes[l as usize]))
            }
            Holds::Turns => {
                chunk.kept.drain(..).for_each(|piece| self.turns.0.push(piece));
                self.turns.1.extend(lanes);
            }
            Holds::Events | Holds::TraceEvents => {
                share.first_arrival = self.take_events(roster, feed, chunk, lanes)?
            }
        }
        Ok(())
    }

    fn digest(share: &mut ArchiveShare, chunk: &Chunk, lanes: &[u32]) {
        share.blocks.push(Block::new(chunk, lanes, share.first_arrival));
    }

    fn close(
        self,
        shares: Vec<ArchiveShare>,
        roster: &Roster<'_>,
        vocabulary: &Vocabulary,
        warnings: &mut Vec<String>,
        workers: &Workers<'_>,
    ) -> Result<Archive> {
        let Self {
            mut extents,
            is_disordered,
            mut events,
            origins,
            mut details,
            described,
            mut turns,
        } = self;
        let (plan, blocks) = (roster.plan, shares.into_iter().flat_map(|share| share.blocks));
        extents.resize(roster.lanes.len(), Extent::EMPTY);
        let repeated = |lane: usize, seq, arrival| {
            let (table, row) = Origin::locate(&origins, arrival);
            let run = quote(roster.facts.id(roster.lanes[lane]));
            plan.feeds[table].at(row, Refusal::RepeatedSeq { run, seq })
        };
        let in_call = |arrival, facts| {
            let (table, row) = Origin::locate(&origins, arrival);
            plan.feeds[table].at(row, facts)
        };
        warnings.extend(negative::of_durations(&details, in_call));
        let alone = (plan.aim.keep == Keep::States).then_some(&mut events.states);
        let arrived = Arrived::new(blocks.collect(), extents);
        let arrivals = arrived.arrange(!is_disordered, alone, repeated, workers)?;
        let starts = arrived.into_starts();

        events.fill_gaps();
        let mut seen = vec![false; vocabulary.names().len()];
        events.states.iter().for_each(|&state| seen[usize::from(state)] = true);
        let (states, codes) = order_states(roster, vocabulary, &seen);
        events.rearrange(arrivals.as_deref(), &codes, workers)?;
        events.mark_prompts(&starts);

        let kept: Vec<u32> = roster.runs().collect();
        let mut positions = vec![0; roster.facts.len()];
        kept.iter().zip(0..).for_each(|(&run, position)| positions[run as usize] = position);
        let grouped: Vec<_> = kept.iter().map(|&run| roster.group_of(run)).collect();
        let groups = Groups::new(&roster.group_names(), &grouped);
        let runs = Arc::new(runs(roster, &kept, &positions, &starts, described, warnings));
        let details = (plan.aim.keep >= Keep::Details).then(|| {
            // Without any event, the archive still has the tables' columns.
            for feed in plan.holding(Holds::is_events).filter(|_| events.states.is_empty()) {
                details.push(feed.piece(0, |position| new_empty_array(&feed.type_at(position))));
            }
            let tables =
                plan.feeds.iter().map(|it| (it.name().to_owned(), it.input.table.places()));
            for lane in &mut turns.1 {
                *lane =
                    roster.lanes.get(*lane as usize).map_or(ABSENT, |&run| positions[run as usize]);
            }
            let traced = plan.feeds.iter().map(|feed| feed.traced.is_some()).collect();
            Arc::new(Details {
                turns,
                traced,
                kept: details,
                arrivals,
                origins,
                tables: tables.collect(),
                typed: Default::default(),
            })
        });
        Ok(Archive { states, events: Arc::new(events), runs, groups, details })
    }
}

/// The `kept` runs of the roster, which `positions` number. `starts` say where each lane's events lie.
fn runs(
    roster: &Roster<'_>,
    kept: &[u32],
    positions: &[u32],
    starts: &[u32],
    described: [Described; 2],
    warnings: &mut Vec<String>,
) -> Runs {
    let facts = &roster.facts;
    let span = |lane: usize| starts[lane]..starts[lane + 1];
    let mut spans = vec![0..0; kept.len()];
    roster.main_lanes().for_each(|(lane, run)| spans[positions[run] as usize] = span(lane));
    let mut subagents: Vec<_> = (roster.agents.iter())
        .map(|&(lane, agent)| Subagent {
            run: positions[roster.lanes[lane as usize] as usize],
            name: facts.names[Label::AGENT].names().string(agent as usize),
            span: span(lane as usize),
        })
        .collect();
    subagents.sort_by_key(|subagent| subagent.run);

    let ids = facts.ids(kept, &roster.plan.reuse, warnings);
    let (limited, ends) = kept.iter().copied().map(facts.endings()).unzip();
    let labels = |label: Label| Labels {
        names: facts.names[label].names().clone(),
        of_run: kept.iter().map(|&run| facts.label(label, run)).collect(),
    };
    let label = |&column: &Column| match column.storage() {
        Storage::Label if column != Column::Passed => labels(column.into()),
        _ => Labels::default(),
    };
    let number = |&column: &Column| match NUMBERS.contains(&column.storage()) {
        true => facts.number(column, kept, warnings),
        false => Vec::new(),
    };
    let others = described.map(|Described { kept: columns, rows }| {
        let row = |&run: &u32| rows.get(run as usize).copied().unwrap_or(Kept::NO_ROW);
        (columns, kept.iter().map(row).collect())
    });
    Runs {
        ids,
        spans,
        subagents,
        ends,
        limited,
        labels: Column::ALL.iter().map(label).collect(),
        numbers: Column::ALL.iter().map(number).collect(),
        by: roster.plan.by.map(|name| (name.to_owned(), labels(Label::BY))),
        others: others.into(),
    }
}
