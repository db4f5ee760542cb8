//! Chooses how to solve a subchain that has a way out.

use markov_base::memory::collected;
use markov_base::{Result, Workers, ensure};

use crate::elimination::{ALWAYS_DENSE, Allowance, Factors};
use crate::krylov::Krylov;
use crate::refine::{Refiner, TOLERANCE, largest_of};
use crate::subchain::Subchain;
use crate::twin::{Lanes, Twin};
use crate::unsound::Unsound;

/// Iterations to wait for a tenfold gain: at first, and when nothing else is left to try.
const PATIENCE: usize = 80;
const LAST_PATIENCE: usize = 2_000;
/// About a minute and a few gigabytes, at most.
const LAST_ALLOWANCE: Allowance =
    Allowance { updates: 1 << 30, entries: 1 << 25, dense_states: 8_192 };
/// Paths, cycles and bands have few states at each distance from any one of them. They mix
/// slowly, which stalls iteration, and they eliminate with hardly any fill.
const NARROW: usize = 16;

impl Subchain {
    /// Replaces `values` by `N × values`. Each state has `width` of them: a positive number of
    /// steps, then chances that share out its `leaving`.
    pub fn solve(&self, values: &mut [f64], width: usize, workers: &Workers<'_>) -> Result<()> {
        self.by_any_method(
            values,
            workers,
            |factors, values| factors.solve(values, width),
            |patience, values| self.iterate(values, width, patience, workers),
        )
    }

    /// Replaces `inflow` by `inflow × N`.
    pub fn solve_left(&self, inflow: &mut [f64], workers: &Workers<'_>) -> Result<()> {
        self.by_any_method(inflow, workers, Factors::solve_left, |patience, inflow| {
            let allowed = TOLERANCE * inflow.iter().sum::<f64>() / self.len() as f64;
            let given = inflow.iter().map(|&mass| Lanes([mass, 0.0])).collect();
            let mut refiner = Refiner { krylov: Krylov::new(self, true), patience, workers };
            let Some(visits) = refiner.solve(given, |_| Twin::all(allowed))? else {
                return Ok(false);
            };
            inflow.iter_mut().zip(visits).for_each(|(cell, visits)| *cell = visits.0[0].max(0.0));
            Ok(true)
        })
    }

    /// `iterate` leaves the values alone when it fails.
    fn by_any_method(
        &self,
        values: &mut [f64],
        workers: &Workers<'_>,
        substitute: impl Fn(&Factors, &mut [f64]),
        iterate: impl Fn(usize, &mut [f64]) -> Result<bool>,
    ) -> Result<()> {
        let eliminate = |allowance, values: &mut [f64]| -> Result<bool> {
            let factors = Factors::of(self, allowance, workers)?;
            Ok(factors.map(|factors| substitute(&factors, values)).is_some())
        };
        let entries = self.moves.values.len();
        let cheap =
            Allowance { updates: 2 * NARROW * entries, entries: 4 * entries, dense_states: 0 };
        let solved = (self.len() <= ALWAYS_DENSE || self.is_narrow()) && eliminate(cheap, values)?
            || iterate(PATIENCE, values)?
            || eliminate(LAST_ALLOWANCE, values)?
            || iterate(LAST_PATIENCE, values)?;
        ensure!(solved, Unsound::NotConverged { states: self.len(), tolerance: TOLERANCE });
        Ok(())
    }

    /// Judged by a breadth-first search that stops as soon as it fans out.
    fn is_narrow(&self) -> bool {
        let mut seen = vec![false; self.len()];
        seen[0] = true;
        let (mut reached, mut searched, mut depth) = (vec![0], 0, 0);
        while searched < reached.len() {
            depth += 1;
            if reached.len() > NARROW * (depth + NARROW) {
                return false;
            }
            for at in std::mem::replace(&mut searched, reached.len())..reached.len() {
                let onward = self.moves.row(reached[at]).map(|(to, _)| to);
                reached.extend(onward.filter(|&to| !std::mem::replace(&mut seen[to], true)));
            }
        }
        true
    }

    fn iterate(
        &self,
        values: &mut [f64],
        width: usize,
        patience: usize,
        workers: &Workers<'_>,
    ) -> Result<bool> {
        let (mut totals, mut fewest_steps) = (vec![0.0; width], f64::INFINITY);
        for row in values.chunks_exact(width) {
            totals.iter_mut().zip(row).for_each(|(total, value)| *total += value);
            fewest_steps = fewest_steps.min(row[0]);
        }
        // Chances sum to 1, so the likeliest needs no solve; nor does one that is never offered.
        let mut columns: Vec<_> = (0..width).filter(|&column| totals[column] > 0.0).collect();
        columns[1..].sort_by(|&a, &b| totals[a].total_cmp(&totals[b]));
        let implied = if columns.len() > 1 { columns.pop() } else { None };

        // With steps t = N·b, a residual under ε·min(b) errs by under ε·t.
        let allowed = TOLERANCE * fewest_steps;
        let mut most_steps = 2.0 * totals[0] / self.leaving.iter().sum::<f64>();
        let mut refiner = Refiner { krylov: Krylov::new(self, false), patience, workers };
        let mut solutions = Vec::new();
        for pair in columns.chunks(2) {
            let lanes = |row: &[f64]| Lanes([row[pair[0]], pair.get(1).map_or(0.0, |&at| row[at])]);
            let given = collected(values.chunks_exact(width).map(lanes));
            let solved = refiner.solve(given, |so_far| match (pair[0], so_far) {
                (0, Some(so_far)) => Lanes([allowed, allowed / largest_of(so_far).0[0]]),
                (0, None) => Lanes([allowed, allowed / most_steps]),
                _ => Twin::all(allowed / most_steps),
            })?;
            let Some(solved) = solved else { return Ok(false) };
            if pair[0] == 0 {
                most_steps = largest_of(&solved).0[0];
            }
            solutions.push(solved);
        }
        for (state, row) in values.chunks_exact_mut(width).enumerate() {
            let mut rest = 1.0;
            row[0] = solutions[0][state].0[0];
            for (at, &column) in columns.iter().enumerate().skip(1) {
                row[column] = solutions[at / 2][state].0[at % 2].clamp(0.0, rest);
                rest -= row[column];
            }
            if let Some(column) = implied {
                row[column] = rest;
            }
        }
        Ok(true)
    }
}
