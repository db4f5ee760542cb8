//! Iterative solves whose residual is checked, and corrected until it is small enough.
//!
//! N has no negative entry, so a bound on the residual is a bound on the error. The residual is
//! taken from differences and flows, never from `x − Qx`, which cancels when the chain is stiff.

use markov_base::memory::{filled, prefetch};
use markov_base::{Result, Workers};

use crate::krylov::{ENTRIES_AHEAD, Krylov};
use crate::twin::{Lanes, Twin};

/// The relative error allowed in steps, and the absolute error allowed in a probability.
pub(crate) const TOLERANCE: f64 = 1e-9;
/// The most that one round is asked to shrink a residual by: rounding hides any more.
const DEEPEST_ROUND: f64 = 1e-14;
/// The states that one thread checks at a time.
const STRIP: usize = 1 << 16;

pub(crate) struct Refiner<'a> {
    pub krylov: Krylov<'a>,
    pub patience: usize,
    pub workers: &'a Workers<'a>,
}

impl Refiner<'_> {
    /// The solution, if its residual can be brought within `allowed(solution so far)` everywhere.
    pub fn solve(
        &mut self,
        mut residual: Vec<Twin>,
        allowed: impl Fn(Option<&[Twin]>) -> Twin,
    ) -> Result<Option<Vec<Twin>>> {
        let mut solution = Vec::new();
        let (mut largest, mut limit) = (largest_of(&residual), allowed(None));
        loop {
            let unmet = [0, 1].map(|lane| largest.0[lane] > limit.0[lane]);
            if unmet == [false; 2] {
                solution.resize(residual.len(), Twin::default());
                return Ok(Some(solution));
            }
            // Each lane is scaled to order one, and a finished lane to zero.
            let scale = Lanes([0, 1].map(|at| if unmet[at] { largest.0[at] } else { 0.0 }));
            let shrink = Lanes(scale.0.map(|scale| if scale > 0.0 { 1.0 / scale } else { 0.0 }));
            let goal = (limit * shrink)
                .with(Twin::all(DEEPEST_ROUND), |goal, deepest| (0.5 * goal).clamp(deepest, 0.1));
            let mut change =
                self.krylov.solve((&residual, shrink), goal, self.patience, self.workers)?;
            change.iter_mut().for_each(|change| *change = *change * scale);
            if self.krylov.transposed.is_some() {
                self.subtract_flows(&change, &mut residual);
            } else {
                self.subtract_differences(&change, &mut residual)?;
            }
            change.iter_mut().zip(&solution).for_each(|(change, &so_far)| *change += so_far);
            solution = change;
            let before = std::mem::replace(&mut largest, largest_of(&residual));
            limit = allowed(Some(&solution));
            let progressed = |lane: usize| {
                largest.0[lane] <= limit.0[lane]
                    || !unmet[lane]
                    || largest.0[lane] < 0.1 * before.0[lane]
            };
            if !(progressed(0) && progressed(1) && largest.0.iter().all(|most| most.is_finite())) {
                return Ok(None);
            }
        }
    }

    /// `residual −= (I − Q) change`.
    fn subtract_differences(&self, change: &[Twin], residual: &mut [Twin]) -> Result<()> {
        let subchain = self.krylov.subchain;
        let done = self.workers.map(residual.chunks_mut(STRIP).enumerate(), |(strip, residual)| {
            for (state, residual) in (strip * STRIP..).zip(residual) {
                let own = change[state];
                let mut lost = Twin::all(subchain.leaving[state]) * own;
                for (at, (to, weight)) in subchain.moves.span(state).zip(subchain.moves.row(state))
                {
                    if let Some(&later) = subchain.moves.columns.get(at + ENTRIES_AHEAD) {
                        prefetch(change, later as usize);
                    }
                    lost += Twin::all(weight) * (own - change[to]);
                }
                *residual -= lost;
            }
            Ok(())
        });
        done.map(drop)
    }

    /// `residual −= change (I − Q)`, keeping what each addition rounds off in `dropped`.
    fn subtract_flows(&self, change: &[Twin], residual: &mut [Twin]) {
        let mut dropped = filled(Twin::default(), residual.len());
        let mut add = |state: usize, flow: Twin| {
            let (before, after) = (residual[state], residual[state] + flow);
            let taken = after - before;
            dropped[state] += (before - (after - taken)) + (flow - taken);
            residual[state] = after;
        };
        for (state, &visits) in change.iter().enumerate() {
            add(state, Twin::all(-self.krylov.subchain.leaving[state]) * visits);
            for (to, weight) in self.krylov.subchain.moves.row(state) {
                add(state, Twin::all(-weight) * visits);
                add(to, Twin::all(weight) * visits);
            }
        }
        residual.iter_mut().zip(dropped).for_each(|(residual, dropped)| *residual += dropped);
    }
}

/// The largest size in each lane; NaN if any is not finite.
pub(crate) fn largest_of(values: &[Twin]) -> Twin {
    let zero = Twin::default();
    let (most, poison) = values
        .iter()
        .fold((zero, zero), |(most, poison), &value| (most.widest(value), poison + value * zero));
    most + poison
}
