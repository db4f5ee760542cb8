//! A chain of tens of states, refitted and solved many times without allocating.

use crate::dense::{DenseFactors, divide};

/// States that may never reach an end get infinite steps and the right chances of each end.
/// A row of zeros, a state that was never seen, is taken as one that is never left: it has
/// infinite steps.
#[derive(Clone)]
pub struct SmallChain {
    pub states: usize,
    pub ends: usize,
    factors: DenseFactors,
    exits: Vec<f64>,
}

impl SmallChain {
    /// The only call that allocates.
    pub fn new(states: usize, ends: usize) -> Self {
        Self { states, ends, factors: DenseFactors::new(states), exits: vec![0.0; states * ends] }
    }

    /// Takes counts or probabilities: a row for each state, holding its weights to every state
    /// and then to every end. Further rows, such as START, are ignored.
    pub fn fit<T: Copy + Into<f64>>(&mut self, weights: &[T]) {
        let (states, ends) = (self.states, self.ends);
        for state in 0..states {
            let weights = &weights[state * (states + ends)..][..states + ends];
            let total: f64 = weights.iter().map(|&weight| weight.into()).sum();
            let row = self.factors.row_mut(state);
            let exits = &mut self.exits[state * ends..][..ends];
            for (cell, &weight) in row[..states].iter_mut().chain(&mut *exits).zip(weights) {
                *cell = weight.into();
            }
            row[states] = exits.iter().sum();
            divide(row, total);
            divide(exits, total);
        }
        self.factors.eliminate();
    }

    /// Writes N·1: one value a state.
    pub fn steps_to_end(&self, steps: &mut [f64]) {
        assert_eq!(steps.len(), self.states);
        steps.fill(1.0);
        self.factors.solve(steps, 1);
    }

    /// Writes N·R: a row of ends for each state.
    pub fn absorption(&self, chances: &mut [f64]) {
        chances.copy_from_slice(&self.exits);
        self.factors.solve(chances, self.ends);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const INFINITE: f64 = f64::INFINITY;

    fn assert_close(found: &[f64], expected: &[f64]) {
        let close = |(a, b): (&f64, &f64)| a == b || (a / b - 1.0).abs() < 1e-14;
        assert!(found.iter().zip(expected).all(close), "{found:?} is not {expected:?}");
    }

    #[test]
    fn counts_give_the_figures_worked_by_hand() {
        // Q = [[1/4, 1/2], [1/2, 0]], so N = [[2, 1], [1, 3/2]].
        let mut chain = SmallChain::new(2, 2);
        chain.fit(&[7_u32, 7, 7, 0, 0, 7, 7, 7]);
        chain.fit(&[1_u32, 2, 1, 0, 3, 0, 0, 3]);
        let (mut pair, mut square) = ([0.0; 2], [0.0; 4]);
        chain.steps_to_end(&mut pair);
        assert_close(&pair, &[3.0, 2.5]);
        chain.absorption(&mut square);
        assert_close(&square, &[0.5, 0.5, 0.25, 0.75]);
    }

    #[test]
    fn traps_and_unseen_states_leave_the_rest_finite() {
        let mut chain = SmallChain::new(5, 1);
        let rows = [
            [0, 1, 0, 0, 0, 0],
            [1, 0, 0, 0, 0, 0],
            [1, 0, 0, 0, 0, 1],
            [0, 0, 0, 0, 0, 0],
            [0, 0, 0, 0, 1, 1],
        ];
        chain.fit(rows.as_flattened());
        let mut found = [0.0; 5];
        chain.steps_to_end(&mut found);
        assert_close(&found, &[INFINITE, INFINITE, INFINITE, INFINITE, 2.0]);
        chain.absorption(&mut found);
        assert_close(&found, &[0.0, 0.0, 0.5, 0.0, 1.0]);
    }

    #[test]
    fn a_way_out_below_rounding_keeps_its_digits() {
        let mut chain = SmallChain::new(2, 1);
        chain.fit(&[0.0, 1.0, 0.0, 1.0, 0.0, 1e-30]);
        let mut steps = [0.0; 2];
        chain.steps_to_end(&mut steps);
        assert_close(&steps, &[2e30, 2e30]);
    }
}
