//! Keeps events, and puts them in order once all have arrived.

use std::mem::take;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::new_empty_array;
use markov_base::parallel::lock;
use markov_base::{Result, quote};
use markov_sources::Holds;

use super::amounts::Habit;
use super::arrange::{Arrived, Repeat};
use super::dealt::{Dealt, Flaw, Hand};
use super::feed::{Feed, Keep};
use super::index::ABSENT;
use super::label::Slots;
use super::merged_runs::MergedRuns;
use super::numbering::{Member, Numbering};
use super::plan::Plan;
use super::refusal::Refusal;
use super::remarks::Remarks;
use super::roster::{Placing, Roster};
use super::sink::{Closing, MOST_EXPECTED, Sink, order_states};
use crate::archive::Archive;
use crate::details::{Details, Origin};
use crate::events::Events;
use crate::kept::Kept;
use crate::runs::Runs;

#[derive(Default)]
pub struct ArchiveSink {
    arrived: Arrived,
    /// Each run's first row among the runs tables, and among those of trace readers.
    described: [Vec<u32>; 2],
    /// The row and the lane of each.
    turns: Vec<(u32, u32)>,
}

/// All that is kept in the order of the input.
#[derive(Default)]
pub struct Filed {
    events: Events,
    expected: usize,
    origins: Vec<Origin>,
    details: Kept,
    /// From runs tables, and from trace readers.
    described: [Kept; 2],
    turns: Kept,
    /// Those of the whole input, where only a window of it is read.
    habits: Option<Slots<Habit>>,
}

impl Filed {
    pub fn new(plan: &Plan<'_>) -> Self {
        let rows = plan.holding(Holds::is_events).filter_map(|feed| feed.input.table.rows());
        let expected = rows.fold(0, u64::saturating_add).min(MOST_EXPECTED) as usize;
        Self { expected, ..Self::default() }
    }

    /// Its archive has the columns of every table, and lacks the places of their rows.
    pub fn of_window(plan: &Plan<'_>, expected: usize, habits: &Slots<Habit>) -> Self {
        let mut filed = Self { expected, habits: Some(Slots(habits.0)), ..Self::default() };
        for feed in plan.feeds.iter().filter(|feed| feed.input.table.rows() != Some(0)) {
            add_columns(filed.kept_of(feed), feed);
        }
        filed
    }

    fn kept_of(&mut self, feed: &Feed<'_>) -> &mut Kept {
        match feed.input.holds {
            Holds::Runs => &mut self.described[0],
            Holds::TraceRuns => &mut self.described[1],
            Holds::Turns => &mut self.turns,
            Holds::Events | Holds::TraceEvents => &mut self.details,
        }
    }

    /// Keeps the columns that a chunk has as they were read.
    pub fn add_pieces(&mut self, feed: &Feed<'_>, chunk: &Dealt) {
        let kept = self.kept_of(feed);
        lock(&chunk.kept).drain(..).for_each(|piece| kept.push(piece));
    }

    /// The table of runs. `span` tells where a lane's events lie.
    pub fn runs<'s>(
        &mut self,
        merged: &MergedRuns<'_>,
        sink_of: impl Fn(usize) -> &'s ArchiveSink + Sync,
        span: impl Fn(Member) -> Range<u32> + Sync,
        remarks: &mut Remarks,
    ) -> Result<Runs> {
        self.habits.iter().for_each(|habits| remarks.add_habits(&habits.0));
        let others = take(&mut self.described).into_iter().enumerate().map(|(kind, kept)| {
            let row = |(share, run): Member| {
                let row = sink_of(share).described[kind].get(run as usize).copied();
                row.filter(|&row| row < kept.rows()).unwrap_or(Kept::NO_ROW)
            };
            let rows = merged.order.gather(0, row)?;
            Ok((kept, rows))
        });
        merged.table(span, others.collect::<Result<_>>()?, remarks)
    }
}

fn add_columns(kept: &mut Kept, feed: &Feed<'_>) {
    kept.push(feed.piece(0, |position| new_empty_array(&feed.type_at(position))));
}

impl ArchiveSink {
    fn describe(
        &mut self,
        kind: usize,
        first: u64,
        hand: &Hand<'_>,
        runs: impl Iterator<Item = u32>,
    ) {
        let rows = &mut self.described[kind];
        for (&segment, run) in hand.picks.iter().zip(runs.map(|run| run as usize)) {
            rows.resize(rows.len().max(run + 1), Kept::NO_ROW);
            rows[run] = rows[run].min(first as u32 + segment);
        }
    }
}

impl Sink for ArchiveSink {
    type Common = Filed;
    type Output = Archive;

    fn new(events: usize) -> Self {
        Self { arrived: Arrived::expecting(events), ..Self::default() }
    }

    fn file(filed: &mut Filed, plan: &Plan<'_>, chunk: &Dealt) {
        let (table, first_row) = (chunk.feed, chunk.first_row);
        filed.add_pieces(&plan.feeds[table], chunk);
        if plan.feeds[table].input.holds.is_events() {
            let first_arrival = filed.events.states.len() as u32;
            filed.origins.push(Origin { first_arrival, table, first_row });
            filed.events.append(&chunk.events, filed.expected);
        }
    }

    fn take(
        &mut self,
        roster: &Roster<'_>,
        hand: &Hand<'_>,
        Placing { lanes, .. }: &Placing,
    ) -> Result<(), Flaw> {
        match hand.feed.input.holds {
            Holds::Runs => self.describe(0, hand.before.listed, hand, lanes.iter().copied()),
            Holds::TraceRuns => {
                let runs = lanes.iter().map(|&lane| roster.lanes[lane as usize]);
                self.describe(1, hand.before.traced_runs, hand, runs);
            }
            Holds::Turns => {
                let rows = hand.picks.iter().map(|&segment| hand.before.turns as u32 + segment);
                self.turns.extend(rows.zip(lanes.iter().copied()));
            }
            Holds::Events | Holds::TraceEvents => {
                self.arrived.add(hand, lanes, roster.lanes.len())?;
            }
        }
        Ok(())
    }

    fn close(
        mut filed: Filed,
        mut sinks: Vec<Self>,
        closing: &Closing<'_>,
        remarks: &mut Remarks,
    ) -> Result<Archive> {
        let Closing { plan, rosters, vocabulary, workers, .. } = *closing;
        let arrived = Vec::from_iter(sinks.iter_mut().map(|sink| take(&mut sink.arrived)));
        let places = Vec::from_iter(rosters.iter().map(|roster| &roster.lane_places[..]));
        let lanes = Numbering::new(&places, |_| true, workers)?;
        let len = |(share, lane): Member| arrived[share].len_of(lane);
        let starts = lanes.starts(places.iter().map(|own| own.len()), |it| len(it) as usize)?;
        let span = |lane: Member| starts.get(lane)..starts.get(lane) + len(lane);

        let merged = MergedRuns::new(closing)?;
        let runs = Arc::new(filed.runs(&merged, |share| &sinks[share], span, remarks)?);
        remarks.add_durations(&filed.details, &filed.origins, workers)?;
        let are_in_place = workers.map(arrived.iter().enumerate(), |(share, own)| {
            Ok(own.is_in_place(|lane| starts.get((share, lane))))
        })?;
        let arrivals = match are_in_place.contains(&false) {
            true => Some(arrange(arrived, &lanes, &filed.origins, closing)?),
            false => workers.free(arrived).map(|()| None)?,
        };

        let mut events = take(&mut filed.events);
        events.fill_gaps();
        let seen = events.states_seen(vocabulary.names().len(), workers)?;
        let (states, codes) = order_states(plan, vocabulary, &seen);
        events.rearrange(arrivals.as_deref(), &codes, workers)?;
        events.mark_prompts(runs.lanes().map(|(_, span)| span));

        let mut details = None;
        if plan.aim.keep >= Keep::Details {
            // Without any event, the archive still has the tables' columns.
            for feed in plan.holding(Holds::is_events).filter(|_| events.states.is_empty()) {
                add_columns(&mut filed.details, feed);
            }
            let feeds = plan.feeds.iter().filter(|_| filed.habits.is_none());
            details = Some(Arc::new(Details {
                tables: feeds.map(|it| (it.name().to_owned(), it.input.table.places())).collect(),
                traced: plan.feeds.iter().map(|feed| feed.traced.is_some()).collect(),
                turns: (filed.turns, runs_of_turns(&sinks, rosters, &merged)?),
                kept: filed.details,
                arrivals,
                origins: filed.origins,
                typed: Default::default(),
            }));
        }
        Ok(Archive { states, events: Arc::new(events), runs, groups: merged.groups()?, details })
    }
}

/// For each position, the arrival of the event that belongs there.
fn arrange(
    arrived: Vec<Arrived>,
    lanes: &Numbering<'_>,
    origins: &[Origin],
    closing: &Closing<'_>,
) -> Result<Vec<u32>> {
    let Closing { plan, rosters, workers, .. } = *closing;
    let each = arrived.into_iter().zip(rosters);
    let each = workers.map(each, |(own, roster)| Ok(own.arrange(roster.lanes.len())))?;
    let repeats = each.iter().zip(rosters).filter_map(|(it, by)| Some((it.as_ref().err()?, by)));
    if let Some((&Repeat { lane, seq, arrival }, roster)) =
        repeats.min_by_key(|(repeat, roster)| roster.lane_places[repeat.lane as usize])
    {
        let (table, row) = Origin::locate(origins, arrival);
        let run = quote(roster.facts.id(roster.lanes[lane as usize]));
        return Err(plan.feeds[table].at(row, Refusal::RepeatedSeq { run, seq }));
    }
    let each = Vec::from_iter(each.into_iter().flatten());
    let own = |(share, lane): Member| each[share].of(lane);
    let arrivals = lanes.concat(|it| own(it).len(), |it, places| places.copy_from_slice(own(it)));
    workers.free(each).and(arrivals)
}

fn runs_of_turns(
    sinks: &[ArchiveSink],
    rosters: &[Roster<'_>],
    merged: &MergedRuns<'_>,
) -> Result<Vec<u32>> {
    let mut runs = vec![ABSENT; sinks.iter().map(|sink| sink.turns.len()).sum()];
    if runs.is_empty() {
        return Ok(runs);
    }
    let rows = merged.rows()?;
    for (share, (sink, roster)) in sinks.iter().zip(rosters).enumerate() {
        for &(turn, lane) in sink.turns.iter().filter(|turn| turn.1 != ABSENT) {
            runs[turn as usize] = rows.get((share, roster.lanes[lane as usize]));
        }
    }
    Ok(runs)
}
