//! Counts transitions as they arrive, and keeps no events.

use markov_base::memory::reserved;
use markov_base::{Result, Workers};
use markov_classify::vocabulary::Vocabulary;
use markov_sources::Holds;
use markov_tables::cells::OrderKind;

use super::chunk::{Chunk, Counted};
use super::label::Label;
use super::order::{Track, follow};
use super::plan::Plan;
use super::refusal::Refusal;
use super::roster::{Placing, Roster};
use super::segment::Segment;
use super::sink::{Sink, order_states};
use crate::count::{Counts, START, Tally, greatest};

/// The group of a sub-agent's lane.
const UNCOUNTED: u32 = u32::MAX;

/// Where a lane has got to.
struct Tip {
    greatest_order: i64,
    group: u32,
    last_state: u16,
    order_kind: Option<OrderKind>,
}

impl Track for Tip {
    #[inline(always)]
    fn reached(&self) -> (Option<OrderKind>, i64) {
        (self.order_kind, self.greatest_order)
    }

    #[inline(always)]
    fn extend(&mut self, segment: &Segment, kind: Option<OrderKind>) {
        (self.order_kind, self.greatest_order) = (kind, self.greatest_order.max(segment.last));
    }
}

/// Fails with [`Refusal::OutOfOrder`] where only kept events could give the answer.
pub struct CountsSink {
    tips: Vec<Tip>,
}

#[derive(Default)]
pub struct CountsShare {
    tally: Tally,
    /// Of the chunk taken last: its label that groups, and each segment's group and state before.
    group: Option<Label>,
    continuations: Vec<(u32, u16)>,
}

impl CountsSink {
    pub fn new(plan: &Plan<'_>) -> Self {
        Self { tips: reserved(plan.listed_runs()) }
    }

    fn open_lanes(&mut self, roster: &Roster<'_>) {
        let known = self.tips.len();
        self.tips.extend(roster.lanes[known..].iter().map(|&run| Tip {
            greatest_order: i64::MIN,
            group: roster.group_of(run),
            last_state: START,
            order_kind: None,
        }));
        let agents = roster.agents.iter().rev().map(|&(lane, _)| lane as usize);
        agents.take_while(|&lane| lane >= known).for_each(|lane| self.tips[lane].group = UNCOUNTED);
    }
}

impl Sink for CountsSink {
    type Share = CountsShare;
    type Output = Counts;

    fn take(
        &mut self,
        roster: &Roster<'_>,
        feed: usize,
        chunk: &mut Chunk,
        placing: &Placing,
        share: &mut CountsShare,
    ) -> Result<()> {
        let feed = &roster.plan.feeds[feed];
        if feed.input.holds == Holds::Runs {
            return Ok(());
        }
        self.open_lanes(roster);
        let mut in_order = true;
        for &lane in &placing.regrouped {
            let tip = &mut self.tips[lane as usize];
            // Else its earlier transitions were counted for the wrong group.
            in_order &= tip.last_state == START;
            tip.group = roster.group_of(roster.lanes[lane as usize]);
        }
        if feed.input.holds.is_events() {
            share.group = roster.plan.aim.group;
            share.continuations.resize(placing.lanes.len(), (0, 0));
            let (states, continuations) = (&chunk.events.states[..], &mut share.continuations[..]);
            let followed =
                follow(&mut self.tips, chunk, &placing.lanes, in_order, |at, tip, segment| {
                    let last = states[segment.rows().end - 1];
                    continuations[at] = (tip.group, std::mem::replace(&mut tip.last_state, last));
                });
            in_order = match followed {
                Ok(in_order) => in_order,
                // Mixed rows have no ids. Reading again, keeping events, names the run.
                Err(_) if !chunk.mixed.is_empty() => false,
                Err(clash) => return Err(clash.fault(feed, chunk, chunk.ids.get(clash.at))),
            };
        }
        if in_order { Ok(()) } else { Err(Refusal::OutOfOrder.into()) }
    }

    fn digest(share: &mut CountsShare, chunk: &Chunk, _: &[u32]) {
        if let Some(counted) = &chunk.counted {
            return share.add_counted(counted, chunk);
        }
        let (states, continuations) = (&chunk.events.states, share.continuations.iter());
        if !chunk.mixed.is_empty() {
            let steps = continuations.zip(states.chunks_exact(1));
            let steps = steps.map(|(&(group, before), state)| (group, before, state));
            return share.tally.add_paths(greatest(states), steps);
        }
        let paths =
            continuations.zip(&chunk.segments).filter(|((group, _), _)| *group != UNCOUNTED);
        let paths =
            paths.map(|(&(group, before), segment)| (group, before, &states[segment.rows()]));
        share.tally.add_paths(greatest(states), paths);
    }

    fn close(
        self,
        shares: Vec<CountsShare>,
        roster: &Roster<'_>,
        vocabulary: &Vocabulary,
        _: &mut Vec<String>,
        _: &Workers<'_>,
    ) -> Result<Counts> {
        let mut tally = Tally::default();
        shares.iter().for_each(|share| tally.merge(&share.tally));
        let mut last_states = vec![START; roster.facts.len()];
        roster.main_lanes().for_each(|(lane, run)| last_states[run] = self.tips[lane].last_state);
        let ending = roster.facts.endings();
        for run in roster.runs() {
            tally.add_end(roster.group_of(run), last_states[run as usize], ending(run).1);
        }
        let (states, codes) = order_states(roster, vocabulary, &tally.states_seen());
        Ok(tally.into_counts(states, &codes, &roster.group_names()))
    }
}

impl CountsShare {
    fn add_counted(&mut self, counted: &Counted, chunk: &Chunk) {
        let mut groups =
            vec![UNCOUNTED; self.group.map_or(0, |label| chunk.labels[label].shared.len()) + 1];
        for (at, (rim, &(group, before))) in
            counted.rims.iter().zip(&self.continuations).enumerate()
        {
            if group != UNCOUNTED {
                groups[own_group(chunk, self.group, at)] = group;
                self.tally.add_paths(rim.0, std::iter::once((group, before, &[rim.0][..])));
            }
        }
        for &((own, from, to), count) in &counted.within {
            self.tally.add((groups[own as usize], from, to), count);
        }
    }
}

/// Counts what lies within a chunk's segments, for a sink that is somewhere else.
pub fn count_within(chunk: &Chunk, group: Option<Label>) -> Counted {
    let (states, mut tally) = (&chunk.events.states, Tally::default());
    let paths = chunk.segments.iter().map(|segment| &states[segment.rows()]);
    let rims = paths.clone().map(|path| (path[0], path[path.len() - 1])).collect();
    let paths = paths.enumerate().filter(|&(at, _)| chunk.label(Label::AGENT, at) == 0);
    let rest = paths.map(|(at, path)| (own_group(chunk, group, at) as u32, path[0], &path[1..]));
    tally.add_paths(greatest(states), rest);
    Counted { rims, within: tally.cells().collect() }
}

fn own_group(chunk: &Chunk, group: Option<Label>, segment: usize) -> usize {
    group.map_or(0, |label| chunk.label(label, segment))
}
