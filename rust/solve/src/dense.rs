//! Dense elimination without subtraction (Grassmann, Taksar and Heyman).
//!
//! A pivot is the sum of a state's remaining ways out, so every result is accurate to nearly the
//! last digit, however stiff the chain. A pivot of zero marks a set of states with no way out.

use markov_base::{Result, Workers};

/// Rows eliminated together, so that each pivot row is fetched once for all of them.
const PANEL: usize = 16;

#[derive(Clone)]
pub(crate) struct DenseFactors {
    size: usize,
    /// A row holds the weights to each state and then the weight of leaving. Once eliminated, its
    /// diagonal is the pivot, and what lies to the right has been divided by it.
    cells: Vec<f64>,
}

/// `to += weight × from`. Skipping zero weights keeps infinities from turning into NaN.
#[inline]
pub(crate) fn add_scaled(to: &mut [f64], weight: f64, from: &[f64]) {
    if weight != 0.0 {
        to.iter_mut().zip(from).for_each(|(to, from)| *to += weight * from);
    }
}

/// Divides by a pivot. What never enters a trap spends no time in it: 0 ÷ 0 is 0.
#[inline]
pub(crate) fn divide(values: &mut [f64], pivot: f64) {
    values.iter_mut().for_each(|value| *value = if *value == 0.0 { 0.0 } else { *value / pivot });
}

impl DenseFactors {
    pub fn new(size: usize) -> Self {
        Self { size, cells: vec![0.0; size * (size + 1)] }
    }

    /// The weights from `state` to each state, then that of leaving. The diagonal is ignored.
    pub fn row_mut(&mut self, state: usize) -> &mut [f64] {
        &mut self.cells[state * (self.size + 1)..][..=self.size]
    }

    fn row(&self, state: usize) -> &[f64] {
        &self.cells[state * (self.size + 1)..][..=self.size]
    }

    pub fn eliminate(&mut self) {
        (0..self.size).step_by(PANEL).for_each(|first| self.eliminate_panel(first));
    }

    /// As [`Self::eliminate`], for sizes that take long enough to be interrupted.
    pub fn eliminate_watched(&mut self, workers: &Workers<'_>) -> Result<()> {
        (0..self.size).step_by(PANEL).try_for_each(|first| {
            self.eliminate_panel(first);
            if first == 0 { Ok(()) } else { workers.checkpoint() }
        })
    }

    fn eliminate_panel(&mut self, first: usize) {
        let (stride, end) = (self.size + 1, self.size.min(first + PANEL));
        for state in 0..end {
            let (above, below) = self.cells[..end * stride].split_at_mut((state + 1) * stride);
            let (pivot, onward) = above[state * stride + state..].split_at_mut(1);
            if state >= first {
                pivot[0] = onward.iter().sum();
                divide(onward, pivot[0]);
                if pivot[0] == 0.0 {
                    // To the states that lead here, a trap is one more way out.
                    onward[onward.len() - 1] = 1.0;
                }
            }
            for row in below.chunks_exact_mut(stride).skip(first.saturating_sub(state + 1)) {
                let weight = row[state];
                add_scaled(&mut row[state + 1..], weight, onward);
            }
        }
    }

    /// Replaces `values`, `width` a state, by `N × values`.
    pub fn solve(&self, values: &mut [f64], width: usize) {
        if width == 0 {
            return;
        }
        for state in 0..self.size {
            let (earlier, own) = values[..(state + 1) * width].split_at_mut(state * width);
            for (&weight, other) in self.row(state).iter().zip(earlier.chunks_exact(width)) {
                add_scaled(own, weight, other);
            }
            divide(own, self.row(state)[state]);
        }
        for state in (0..self.size).rev() {
            let (own, later) = values[state * width..].split_at_mut(width);
            let onward = &self.row(state)[state + 1..self.size];
            for (&weight, other) in onward.iter().zip(later.chunks_exact(width)) {
                add_scaled(own, weight, other);
            }
        }
    }

    /// Replaces `values`, one a state, by `values × N`.
    pub fn solve_left(&self, values: &mut [f64]) {
        let spread = |to: &mut [f64], mass: f64, weights: &[f64]| {
            for (to, &weight) in to.iter_mut().zip(weights) {
                *to += if weight == 0.0 { 0.0 } else { mass * weight };
            }
        };
        for state in 0..self.size {
            let mass = values[state];
            spread(&mut values[state + 1..], mass, &self.row(state)[state + 1..self.size]);
        }
        for state in (0..self.size).rev() {
            divide(&mut values[state..=state], self.row(state)[state]);
            let mass = values[state];
            spread(&mut values[..state], mass, self.row(state));
        }
    }
}
