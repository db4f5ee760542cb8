//! Direct solves of any size: states leave one at a time, cheapest first, and the dense kernel
//! takes what is left once that is small or full. Like the kernel, it never subtracts.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::fast::FixedState;
use hashbrown::{HashMap, HashSet};
use markov_base::{Result, Workers, ensure};

use crate::Matrix;
use crate::dense::{DenseFactors, add_scaled, divide};
use crate::subchain::Subchain;
use crate::unsound::Unsound;

/// Up to this many states, sparse bookkeeping costs more than it saves.
pub(crate) const ALWAYS_DENSE: usize = 256;
/// The dense kernel is about this many times quicker for each entry.
const DENSE_ADVANTAGE: usize = 40;
/// Chances under 1e-308 are lost to underflow. Only a stay of nearly the inverse could notice.
const MOST_STEPS: f64 = 1e290;

/// What an elimination may spend before it gives up.
#[derive(Clone, Copy)]
pub(crate) struct Allowance {
    pub updates: usize,
    pub entries: usize,
    pub dense_states: usize,
}

pub(crate) struct Factors {
    /// The states eliminated one at a time, with their pivots.
    pivots: Vec<(usize, f64)>,
    /// For each of them, the weights from the states that remained, and the chances to them.
    inward: Matrix,
    onward: Matrix,
    rest: Vec<usize>,
    dense: DenseFactors,
}

/// The chain as seen from the states that remain. Fixed hashing keeps sums in a fixed order.
struct Remainder {
    successors: Vec<HashMap<u32, f64, FixedState>>,
    predecessors: Vec<HashSet<u32, FixedState>>,
    leaving: Vec<f64>,
    entries: usize,
}

impl Remainder {
    fn of(subchain: &Subchain, workers: &Workers<'_>) -> Result<Self> {
        let mut remainder = Self {
            successors: vec![HashMap::default(); subchain.len()],
            predecessors: vec![HashSet::default(); subchain.len()],
            leaving: subchain.leaving.clone(),
            entries: 0,
        };
        for from in 0..subchain.len() {
            subchain.moves.row(from).for_each(|(to, weight)| remainder.add(from, to, weight));
            if from % 1024 == 0 {
                workers.checkpoint()?;
            }
        }
        Ok(remainder)
    }

    fn add(&mut self, from: usize, to: usize, weight: f64) {
        *self.successors[from].entry(to as u32).or_insert_with(|| {
            self.predecessors[to].insert(from as u32);
            self.entries += 1;
            0.0
        }) += weight;
    }

    /// The updates that eliminating `state` takes.
    fn cost(&self, state: usize) -> usize {
        self.predecessors[state].len() * self.successors[state].len()
    }

    /// Reroutes everything that entered `state` to where it would have gone next.
    fn remove(&mut self, state: usize, inward: &mut Matrix, onward: &mut Matrix) -> f64 {
        let successors = std::mem::take(&mut self.successors[state]);
        let predecessors = std::mem::take(&mut self.predecessors[state]);
        self.entries -= successors.len() + predecessors.len();
        let pivot = self.leaving[state] + successors.values().sum::<f64>();
        for (to, weight) in successors {
            self.predecessors[to as usize].remove(&(state as u32));
            onward.push(to, weight / pivot);
        }
        onward.end_row();
        for from in predecessors.into_iter().map(|from| from as usize) {
            let weight = self.successors[from].remove(&(state as u32)).unwrap_or_default();
            inward.push(from as u32, weight);
            self.leaving[from] += weight * (self.leaving[state] / pivot);
            for (to, chance) in onward.row(onward.height() - 1).filter(|&(to, _)| to != from) {
                self.add(from, to, weight * chance);
            }
        }
        inward.end_row();
        pivot
    }
}

impl Factors {
    /// `None` if the subchain fills in beyond the allowance.
    pub fn of(
        subchain: &Subchain,
        allowance: Allowance,
        workers: &Workers<'_>,
    ) -> Result<Option<Self>> {
        let size = subchain.len();
        let suits_dense = |states: usize, entries: usize| {
            states <= ALWAYS_DENSE
                || states <= allowance.dense_states && entries * DENSE_ADVANTAGE >= states * states
        };
        let mut pivots = Vec::new();
        let (mut inward, mut onward) =
            (Matrix::with_capacity(size, 0, 0), Matrix::with_capacity(size, 0, 0));
        let (rest, mut dense) = if suits_dense(size, subchain.moves.values.len()) {
            gather((0..size).collect(), &subchain.leaving, |state| subchain.moves.row(state))
        } else {
            let mut remainder = Remainder::of(subchain, workers)?;
            let mut gone = vec![false; size];
            let mut queue: BinaryHeap<_> =
                (0..size).map(|state| Reverse((remainder.cost(state), state))).collect();
            let mut updates = 0;
            while !suits_dense(size - pivots.len(), remainder.entries) {
                let Some(Reverse((cost, state))) = queue.pop() else { break };
                if gone[state] || cost != remainder.cost(state) {
                    continue;
                }
                updates += cost;
                if updates > allowance.updates || remainder.entries + cost > allowance.entries {
                    return Ok(None);
                }
                gone[state] = true;
                let step = pivots.len();
                pivots.push((state, remainder.remove(state, &mut inward, &mut onward)));
                for (neighbour, _) in inward.row(step).chain(onward.row(step)) {
                    queue.push(Reverse((remainder.cost(neighbour), neighbour)));
                }
                if cost > 1000 || step % 256 == 0 {
                    workers.checkpoint()?;
                }
            }
            gather((0..size).filter(|&state| !gone[state]).collect(), &remainder.leaving, |state| {
                remainder.successors[state].iter().map(|(&to, &weight)| (to as usize, weight))
            })
        };
        dense.eliminate_watched(workers)?;
        let factors = Self { pivots, inward, onward, rest, dense };
        let mut steps = vec![1.0; size];
        factors.solve(&mut steps, 1);
        let is_bounded = steps.iter().all(|&steps| steps < MOST_STEPS);
        ensure!(is_bounded, Unsound::Underflow { states: size, steps: MOST_STEPS });
        Ok(Some(factors))
    }

    /// Replaces `values`, `width` a state, by `N × values`.
    pub fn solve(&self, values: &mut [f64], width: usize) {
        self.substitute(values, width, false);
    }

    /// Replaces `values`, one a state, by `values × N`.
    pub fn solve_left(&self, values: &mut [f64]) {
        self.substitute(values, 1, true);
    }

    fn substitute(&self, values: &mut [f64], width: usize, left: bool) {
        let (push, pull) =
            if left { (&self.onward, &self.inward) } else { (&self.inward, &self.onward) };
        let cells = |state: usize| state * width..(state + 1) * width;
        let mut own = vec![0.0; width];
        for (step, &(state, pivot)) in self.pivots.iter().enumerate() {
            if !left {
                divide(&mut values[cells(state)], pivot);
            }
            own.copy_from_slice(&values[cells(state)]);
            for (other, weight) in push.row(step) {
                add_scaled(&mut values[cells(other)], weight, &own);
            }
        }
        let mut rest: Vec<f64> =
            self.rest.iter().flat_map(|&state| &values[cells(state)]).copied().collect();
        if left {
            self.dense.solve_left(&mut rest)
        } else {
            self.dense.solve(&mut rest, width)
        }
        for (&state, solved) in self.rest.iter().zip(rest.chunks_exact(width)) {
            values[cells(state)].copy_from_slice(solved);
        }
        for (step, &(state, pivot)) in self.pivots.iter().enumerate().rev() {
            own.copy_from_slice(&values[cells(state)]);
            for (other, weight) in pull.row(step) {
                add_scaled(&mut own, weight, &values[cells(other)]);
            }
            if left {
                divide(&mut own, pivot);
            }
            values[cells(state)].copy_from_slice(&own);
        }
    }
}

/// Lays out the rows of `states`, which are in order, for the dense kernel.
fn gather<I: Iterator<Item = (usize, f64)>>(
    states: Vec<usize>,
    leaving: &[f64],
    moves: impl Fn(usize) -> I,
) -> (Vec<usize>, DenseFactors) {
    let mut place = vec![0; leaving.len()];
    states.iter().enumerate().for_each(|(at, &state)| place[state] = at);
    let mut dense = DenseFactors::new(states.len());
    for (at, &state) in states.iter().enumerate() {
        let row = dense.row_mut(at);
        moves(state).for_each(|(to, weight)| row[place[to]] += weight);
        row[states.len()] = leaving[state];
    }
    (states, dense)
}
