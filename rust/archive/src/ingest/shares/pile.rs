//! The events of one share, kept because they arrive in no order.

use std::hint::select_unpredictable;

use markov_base::memory::reserved;
use markov_base::{ahead, ensure};

use super::lot::Brief;
use super::rules::Setback;
use crate::count::{START, greatest};
use crate::ingest::refusal::MOST;

#[derive(Clone, Copy)]
struct Step {
    lane: u32,
    order: u16,
    state: u16,
}

pub struct Pile {
    steps: Vec<Step>,
    /// Every step's order value, once any is too large for a step.
    wide_order: Vec<i64>,
}

impl Pile {
    pub fn with_capacity(steps: usize) -> Self {
        Self { steps: reserved(steps), wide_order: Vec::new() }
    }

    #[inline(always)]
    pub fn push(&mut self, lane: u32, order: i64, state: u16) {
        if u16::try_from(order).is_err() || !self.wide_order.is_empty() {
            let narrow = &self.steps[self.wide_order.len()..];
            self.wide_order.extend(narrow.iter().map(|step| i64::from(step.order)));
            self.wide_order.push(order);
        }
        self.steps.push(Step { lane, order: order as u16, state });
    }

    pub fn extend(&mut self, lanes: &[u32], briefs: &[Brief]) {
        if !self.wide_order.is_empty() {
            self.wide_order.extend(briefs.iter().map(|brief| i64::from(brief.order)));
        }
        let step =
            |(&lane, it): (&u32, &Brief)| Step { lane, order: it.order, state: it.state.into() };
        self.steps.extend(lanes.iter().zip(briefs).map(step));
    }

    /// Calls `visit(lane, order, state)` for each step, as they arrived.
    #[inline(always)]
    fn for_each(&self, mut visit: impl FnMut(usize, i64, u16)) {
        if self.wide_order.is_empty() {
            for step in &self.steps {
                visit(step.lane as usize, step.order.into(), step.state);
            }
        }
        for (step, &order) in self.steps.iter().zip(&self.wide_order) {
            visit(step.lane as usize, order, step.state);
        }
    }

    /// The states by lane and order, with where each lane starts and where the last one ends.
    #[inline(never)]
    pub fn arrange(self, lanes: usize, may_tie: bool) -> Result<(Vec<u16>, Vec<usize>), Setback> {
        // By lane, how many steps it has and the least of their order values.
        let mut extents = vec![(0_u32, u16::MAX); lanes];
        ensure!(self.steps.len() < MOST, Setback::Irregular);
        ahead::for_each(
            &self.steps,
            #[inline(always)]
            |_, Step { lane, order, .. }| {
                let (len, least) = &mut extents[lane as usize];
                (*len, *least) = (*len + 1, order.min(*least));
            },
        );
        let mut starts = vec![0];
        extents.iter().for_each(|&(len, _)| starts.push(starts[starts.len() - 1] + len as usize));
        if let Some(states) = self.scatter(&starts, extents.into_iter().map(|it| it.1).collect()) {
            return Ok((states, starts));
        }

        let (mut sorted, mut next) = (vec![(0, 0); self.steps.len()], starts.clone());
        self.for_each(|lane, order, state| {
            sorted[next[lane]] = (order, state);
            next[lane] += 1;
        });
        for span in starts.windows(2) {
            let own = &mut sorted[span[0]..span[1]];
            own.sort_by_key(|&(order, _)| order);
            ensure!(may_tie || own.is_sorted_by(|a, b| a.0 < b.0), Setback::Irregular);
        }
        Ok((sorted.into_iter().map(|(_, state)| state).collect(), starts))
    }

    /// Where no lane has a gap or a tie, an order value tells a step's place.
    fn scatter(&self, starts: &[usize], mut least: Vec<u16>) -> Option<Vec<u16>> {
        let (count, lanes) = (self.steps.len() as u32, starts.len() - 1);
        // A step has the low bits of a wide value, which tell as much within a lane that is dense.
        if !self.wide_order.is_empty() {
            let mut ranges = vec![(i64::MAX, i64::MIN); lanes];
            self.for_each(|lane, order, _| {
                ranges[lane] = (order.min(ranges[lane].0), order.max(ranges[lane].1));
            });
            for (least, (first, last)) in least.iter_mut().zip(ranges) {
                *least = (last.saturating_sub(first) <= u16::MAX.into()).then_some(first as u16)?;
            }
        }
        let span = |(span, least): (&[usize], u16)| (span[0] as u32, span[1] as u32, least);
        let spans = Vec::from_iter(starts.windows(2).zip(least).map(span));
        let mut states = vec![START; self.steps.len() + 1];
        let place = |step: &Step| {
            let (start, end, least) = spans[step.lane as usize];
            let place = start.saturating_add(step.order.wrapping_sub(least).into());
            select_unpredictable(place < end, place, count)
        };
        ahead::in_two_steps(&self.steps, place, |step, place| states[place as usize] = step.state);
        states.pop();
        (greatest(&states) != START).then_some(states)
    }
}
