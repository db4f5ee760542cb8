//! Counts transitions as they arrive, and keeps no events.

use std::slice::from_ref;

use markov_base::Result;
use markov_sources::Holds;
use markov_tables::cells::OrderKind;

use super::chunk::{Chunk, Counted};
use super::dealt::{Check, Dealt, Flaw, Hand};
use super::facts::limits;
use super::index::ABSENT;
use super::label::Label;
use super::plan::Plan;
use super::refusal::Refusal;
use super::remarks::Remarks;
use super::roster::{Placing, Roster};
use super::sink::{Closing, Sink, order_states};
use super::track::{Reached, Track, follow};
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
    fn reached(&self) -> Reached {
        let Self { order_kind, greatest_order, .. } = *self;
        Reached { order_kind, greatest_order, is_in_order: true }
    }
}

/// Fails with [`Refusal::OutOfOrder`] where only kept events could give the answer.
#[derive(Default)]
pub struct CountsSink {
    tips: Vec<Tip>,
    tally: Tally,
}

impl CountsSink {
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
    /// What workers have counted within segments.
    type Common = Tally;
    type Output = Counts;

    fn new(_: usize) -> Self {
        Self::default()
    }

    fn file(tally: &mut Tally, _: &Plan<'_>, chunk: &Dealt) {
        let within = chunk.counted.iter().flat_map(|counted| &counted.within);
        within.for_each(|&(transition, count)| tally.add(transition, count));
    }

    fn take(
        &mut self,
        roster: &Roster<'_>,
        hand: &Hand<'_>,
        placing: &Placing,
    ) -> Result<(), Flaw> {
        let (chunk, holds) = (hand.chunk, hand.feed.input.holds);
        if holds == Holds::Runs {
            return Ok(());
        }
        self.open_lanes(roster);
        for &(segment, lane) in &placing.regrouped {
            let tip = &mut self.tips[lane as usize];
            // Its earlier transitions were counted for the wrong group.
            if tip.last_state != START {
                return Err(hand.flaw(Check::Regrouping, segment, Refusal::OutOfOrder));
            }
            tip.group = roster.group_of(roster.lanes[lane as usize]);
        }
        if !holds.is_events() {
            return Ok(());
        }
        follow(&mut self.tips, hand, &placing.lanes, |at, tip, segment, is_in_order| {
            if !is_in_order {
                return Err(hand.flaw(Check::Order, at, Refusal::OutOfOrder));
            }
            let (path, last) = match &chunk.counted {
                Some(Counted { rims, .. }) => {
                    let (first, last) = &rims[hand.picks[at] as usize];
                    (from_ref(first), *last)
                }
                None => {
                    let path = &chunk.events.states[segment.rows()];
                    (path, path[path.len() - 1])
                }
            };
            if tip.group != UNCOUNTED {
                self.tally.add_path(chunk.greatest_state, tip.group, tip.last_state, path);
            }
            (tip.order_kind, tip.greatest_order) = (chunk.order_kind, segment.last);
            tip.last_state = last;
            Ok(())
        })
    }

    fn close(
        mut tally: Tally,
        sinks: Vec<Self>,
        closing: &Closing<'_>,
        _: &mut Remarks,
    ) -> Result<Counts> {
        let limits = limits(&closing.glossary.names(Label::EXIT_STATUS));
        let each = sinks.into_iter().zip(closing.rosters);
        let (_, tallies) =
            closing.workers.map_with(each, Tally::default, |all, (own, roster)| {
                all.merge(&own.tally);
                let runs = roster.main_lanes().into_iter().zip(0..);
                for (lane, run) in runs.filter(|&(_, run)| roster.counts(run)) {
                    let last =
                        if lane == ABSENT { START } else { own.tips[lane as usize].last_state };
                    all.add_end(roster.group_of(run), last, roster.facts.ending(run, &limits).1);
                }
                Ok(())
            })?;
        tallies.iter().for_each(|own| tally.merge(own));
        let (states, codes) = order_states(closing.plan, closing.vocabulary, &tally.states_seen());
        Ok(tally.into_counts(states, &codes, &closing.group_names()))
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
