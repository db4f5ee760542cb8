//! A checked chain of any size, solved one strongly connected component at a time.

use std::sync::{Mutex, OnceLock};

use markov_base::memory::{filled, reserved};
use markov_base::parallel::lock;
use markov_base::{Result, Workers};

use crate::carver::{Carver, Exit};
use crate::components::Components;
use crate::dense::{add_scaled, divide};
use crate::elimination::{Allowance, Factors};
use crate::probabilities::{Namer, Probabilities, check_rows};
use crate::side_by_side::both;
use crate::{Matrix, Shortfall};

/// Columns of N solved together: few enough to stay in cache.
const COLUMNS_AT_ONCE: usize = 32;
/// With fewer entries than this, starting a thread costs more than it saves.
const SERIAL_ENTRIES: usize = 1 << 14;

pub struct Chain {
    rows: Probabilities,
    components: OnceLock<Components>,
}

impl Chain {
    /// `q` is square and as high as `r`. `name` labels the states and then the ends, for errors.
    pub fn new(q: Matrix, r: Matrix, name: Namer<'_>) -> Result<(Self, Option<Shortfall>)> {
        assert!(q.width == q.height() && r.height() == q.height());
        let (rows, shortfall) = check_rows(q, r, name)?;
        Ok((Self { rows, components: OnceLock::new() }, shortfall))
    }

    pub fn q(&self) -> &Matrix {
        &self.rows.q
    }

    pub fn r(&self) -> &Matrix {
        &self.rows.r
    }

    /// N·1 and, `with_ends`, N·R: a row for each state, and the width of a row. It holds the
    /// expected steps, then the chance of each end, and last the chance of reaching none.
    pub fn outlook(&self, with_ends: bool, workers: &Workers<'_>) -> Result<(Vec<f64>, usize)> {
        let width = if with_ends { self.rows.r.width + 2 } else { 1 };
        let mut cells = filled(0.0, self.rows.q.height() * width);
        let (mut carver, mut values) = (Carver::new(&self.rows, workers), reserved(cells.len()));
        for members in self.components(workers)?.iter() {
            values.clear();
            values.resize(members.len() * width, 0.0);
            carver.enter(members, |at, exit, chance| match exit {
                Exit::State(to) => {
                    add_scaled(&mut values[at * width..][..width], chance, &cells[to * width..])
                }
                Exit::End(end) if with_ends => values[at * width + 1 + end] += chance,
                Exit::End(_) => {}
            })?;
            let endless =
                carver.is_closed() || values.chunks_exact(width).any(|row| row[0].is_infinite());
            for row in values.chunks_exact_mut(width) {
                row[0] = if endless { 1.0 } else { 1.0 + row[0] };
            }
            if carver.is_closed() {
                values.chunks_exact_mut(width).for_each(|row| row[width - 1] = 1.0);
            } else if members.len() == 1 {
                divide(&mut values, carver.subchain.leaving[0]);
            } else if with_ends || !endless {
                carver.subchain.solve(&mut values, width, workers)?;
            }
            for (&state, row) in carver.members.iter().zip(values.chunks_exact(width)) {
                let cells = &mut cells[state as usize * width..][..width];
                cells[0] = if endless { f64::INFINITY } else { row[0] };
                cells[1..].iter_mut().zip(&row[1..]).for_each(|(cell, row)| *cell = row.min(1.0));
            }
        }
        Ok((cells, width))
    }

    /// start·N.
    pub fn visits(&self, start: &[f64], workers: &Workers<'_>) -> Result<Vec<f64>> {
        let mut visits = start.to_vec();
        // Kept apart from the visits, which may underflow on the way to a trap.
        let mut reached: Vec<_> = start.iter().map(|&mass| mass > 0.0).collect();
        let (mut carver, mut values) = (Carver::new(&self.rows, workers), Vec::new());
        for members in self.components(workers)?.iter().rev() {
            if !members.iter().any(|&state| reached[state as usize]) {
                continue;
            }
            carver.enter(members, |_, _, _| {})?;
            values.clear();
            values.extend(carver.members.iter().map(|&state| visits[state as usize]));
            if carver.is_closed() || values.contains(&f64::INFINITY) {
                values.fill(f64::INFINITY);
            } else if members.len() == 1 {
                divide(&mut values, carver.subchain.leaving[0]);
            } else {
                carver.subchain.solve_left(&mut values, workers)?;
            }
            for (&state, &value) in carver.members.iter().zip(&values) {
                visits[state as usize] = value;
            }
            for &(at, to, weight) in &carver.exits {
                visits[to] += values[at] * weight;
                reached[to] = true;
            }
        }
        Ok(visits)
    }

    /// N, row by row. The caller makes sure that it fits in memory.
    pub fn fundamental(&self, workers: &Workers<'_>) -> Result<Vec<f64>> {
        let size = self.rows.q.height();
        let unlimited = Allowance { updates: usize::MAX, entries: usize::MAX, dense_states: size };
        let mut cells = vec![0.0; size * size];
        let mut carver = Carver::new(&self.rows, workers);
        for members in self.components(workers)?.iter() {
            carver.enter(members, |_, _, _| {})?;
            let row = |state: usize| state * size..(state + 1) * size;
            let members: Vec<_> = carver.members.iter().map(|&state| state as usize).collect();
            for &(at, to, weight) in &carver.exits {
                if let Ok([own, onward]) = cells.get_disjoint_mut([row(members[at]), row(to)]) {
                    add_scaled(own, weight, onward);
                }
                workers.checkpoint()?;
            }
            members.iter().for_each(|&state| cells[state * size + state] = 1.0);
            if carver.is_closed() {
                for &from in &members {
                    members.iter().for_each(|&to| cells[from * size + to] = f64::INFINITY);
                }
            } else if let [state] = members[..] {
                divide(&mut cells[row(state)], carver.subchain.leaving[0]);
            } else if let Some(factors) = Factors::of(&carver.subchain, unlimited, workers)? {
                solve_rows(&factors, &members, &mut cells, size, workers)?;
            }
        }
        Ok(cells)
    }

    /// A large chain nearly always needs its sweep order next, so a second thread finds that.
    fn components(&self, workers: &Workers<'_>) -> Result<&Components> {
        let components = || self.components.get_or_init(|| Components::of(&self.rows.q));
        if self.rows.q.values.len() > SERIAL_ENTRIES && self.components.get().is_none() {
            both(true, || _ = components(), || _ = self.rows.order(), workers)?;
        }
        Ok(components())
    }
}

/// Solves in place for the rows `members` of a square matrix, a strip of columns to a thread.
fn solve_rows(
    factors: &Factors,
    members: &[usize],
    cells: &mut [f64],
    size: usize,
    workers: &Workers<'_>,
) -> Result<()> {
    let cells = Mutex::new(cells);
    let solve_strip = |first: usize| {
        let width = COLUMNS_AT_ONCE.min(size - first);
        let span = |state: usize| state * size + first..state * size + first + width;
        let mut strip = Vec::with_capacity(members.len() * width);
        let given = lock(&cells);
        members.iter().for_each(|&state| strip.extend_from_slice(&given[span(state)]));
        drop(given);
        factors.solve(&mut strip, width);
        let mut cells = lock(&cells);
        for (&state, solved) in members.iter().zip(strip.chunks_exact(width)) {
            cells[span(state)].copy_from_slice(solved);
        }
        Ok(())
    };
    let mut strips = (0..size).step_by(COLUMNS_AT_ONCE);
    if members.len() < COLUMNS_AT_ONCE {
        return strips.try_for_each(solve_strip);
    }
    workers.map(strips, solve_strip).map(drop)
}
