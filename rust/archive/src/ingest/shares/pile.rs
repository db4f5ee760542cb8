//! The events of one share, kept because they arrive in no order.

use markov_base::ensure;
use markov_base::memory::reserved;

use super::rules::Setback;
use crate::count::START;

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
        let mut extents = vec![(i64::MAX, 0_usize); lanes];
        self.for_each(|lane, order, _| {
            let (least, len) = &mut extents[lane];
            (*least, *len) = (order.min(*least), *len + 1);
        });
        let mut starts = vec![0];
        extents.iter().for_each(|&(_, len)| starts.push(starts[starts.len() - 1] + len));

        // Where no lane has a gap or a tie, an order value tells a step's place.
        let (mut states, mut are_dense) = (vec![START; self.steps.len()], true);
        self.for_each(|lane, order, state| match extents[lane] {
            (least, len) if order.abs_diff(least) < len as u64 => {
                states[starts[lane] + order.abs_diff(least) as usize] = state;
            }
            _ => are_dense = false,
        });
        if are_dense && !states.contains(&START) {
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
}
