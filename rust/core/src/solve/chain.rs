//! A checked chain of any size, solved one strongly connected component at a time.

use std::sync::OnceLock;

use super::block::Block;
use super::components::Components;
use super::dense::{add_scaled, divide};
use super::elimination::{Budget, Factors};
use super::rows::{Namer, check_rows};
use super::{Matrix, Shortfall};
use crate::{Result, Workers};

const OUTSIDE: u32 = u32::MAX;
/// Columns of N solved together: few enough to stay in cache.
const COLUMNS_AT_ONCE: usize = 32;

pub struct Chain {
    q: Matrix,
    r: Matrix,
    /// What each row lacks of 1; empty if none lacks anything.
    lacking: Vec<f64>,
    components: OnceLock<Components>,
}

/// What lies ahead of each state: a row of expected steps and, if asked for, the chance of each
/// end and last the chance of reaching none.
pub struct Outlook {
    pub width: usize,
    pub cells: Vec<f64>,
}

impl Chain {
    /// `q` is square and as high as `r`. `name` labels the states and then the ends, for errors.
    pub fn new(mut q: Matrix, mut r: Matrix, name: Namer<'_>) -> Result<(Self, Option<Shortfall>)> {
        assert!(q.width == q.height() && r.height() == q.height());
        let (lacking, shortfall) = check_rows(&mut q, &mut r, name)?;
        Ok((Self { q, r, lacking, components: OnceLock::new() }, shortfall))
    }

    pub fn q(&self) -> &Matrix {
        &self.q
    }

    pub fn r(&self) -> &Matrix {
        &self.r
    }

    /// N·1 and, `with_ends`, N·R.
    pub fn outlook(&self, with_ends: bool, workers: &Workers<'_>) -> Result<Outlook> {
        let width = if with_ends { self.r.width + 2 } else { 1 };
        let mut cells = vec![0.0; self.q.height() * width];
        let (mut walk, mut values) = (Walk::new(self, workers), Vec::new());
        for members in self.components().iter() {
            values.clear();
            values.resize(members.len() * width, 0.0);
            walk.enter(members, |at, to, weight| {
                add_scaled(&mut values[at * width..][..width], weight, &cells[to * width..]);
            })?;
            let endless =
                walk.is_closed() || values.chunks_exact(width).any(|row| row[0].is_infinite());
            for (&state, row) in walk.members.iter().zip(values.chunks_exact_mut(width)) {
                row[0] = if endless { 1.0 } else { 1.0 + row[0] };
                if with_ends {
                    self.r.row(state as usize).for_each(|(end, chance)| row[1 + end] += chance);
                    row[width - 1] += self.lacks(state as usize);
                }
            }
            if walk.is_closed() {
                values.chunks_exact_mut(width).for_each(|row| row[width - 1] = 1.0);
            } else if members.len() == 1 {
                divide(&mut values, walk.block.leaving[0]);
            } else if with_ends || !endless {
                walk.block.solve(&mut values, width, workers)?;
            }
            for (&state, row) in walk.members.iter().zip(values.chunks_exact(width)) {
                let cells = &mut cells[state as usize * width..][..width];
                cells[0] = if endless { f64::INFINITY } else { row[0] };
                cells[1..].iter_mut().zip(&row[1..]).for_each(|(cell, row)| *cell = row.min(1.0));
            }
        }
        Ok(Outlook { width, cells })
    }

    /// start·N.
    pub fn visits(&self, start: &[f64], workers: &Workers<'_>) -> Result<Vec<f64>> {
        let mut visits = start.to_vec();
        // Kept apart from the visits, which may underflow on the way to a trap.
        let mut reached: Vec<_> = start.iter().map(|&mass| mass > 0.0).collect();
        let (mut walk, mut values, mut exits) = (Walk::new(self, workers), Vec::new(), Vec::new());
        for members in self.components().iter().rev() {
            if !members.iter().any(|&state| reached[state as usize]) {
                continue;
            }
            exits.clear();
            walk.enter(members, |at, to, weight| exits.push((at, to, weight)))?;
            values.clear();
            values.extend(walk.members.iter().map(|&state| visits[state as usize]));
            if walk.is_closed() || values.contains(&f64::INFINITY) {
                values.fill(f64::INFINITY);
            } else if members.len() == 1 {
                divide(&mut values, walk.block.leaving[0]);
            } else {
                walk.block.solve_left(&mut values, workers)?;
            }
            for (&state, &value) in walk.members.iter().zip(&values) {
                visits[state as usize] = value;
            }
            for &(at, to, weight) in &exits {
                visits[to] += values[at] * weight;
                reached[to] = true;
            }
        }
        Ok(visits)
    }

    /// N, row by row. The caller makes sure that it fits in memory.
    pub fn fundamental(&self, workers: &Workers<'_>) -> Result<Vec<f64>> {
        let size = self.q.height();
        let unlimited = Budget { updates: usize::MAX, entries: usize::MAX, dense_states: size };
        let mut cells = vec![0.0; size * size];
        let (mut walk, mut exits) = (Walk::new(self, workers), Vec::new());
        for members in self.components().iter() {
            exits.clear();
            walk.enter(members, |at, to, weight| exits.push((at, to, weight)))?;
            let row = |state: usize| state * size..(state + 1) * size;
            let members: Vec<_> = walk.members.iter().map(|&state| state as usize).collect();
            for &(at, to, weight) in &exits {
                if let Ok([own, onward]) = cells.get_disjoint_mut([row(members[at]), row(to)]) {
                    add_scaled(own, weight, onward);
                }
                workers.checkpoint()?;
            }
            members.iter().for_each(|&state| cells[state * size + state] = 1.0);
            if walk.is_closed() {
                for &from in &members {
                    members.iter().for_each(|&to| cells[from * size + to] = f64::INFINITY);
                }
            } else if let [state] = members[..] {
                divide(&mut cells[row(state)], walk.block.leaving[0]);
            } else if let Some(factors) = Factors::of(&walk.block, unlimited, workers)? {
                solve_rows(&factors, &members, &mut cells, size, workers)?;
            }
        }
        Ok(cells)
    }

    fn components(&self) -> &Components {
        self.components.get_or_init(|| Components::of(&self.q))
    }

    fn lacks(&self, state: usize) -> f64 {
        self.lacking.get(state).copied().unwrap_or_default()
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
    let cells = std::sync::Mutex::new(cells);
    let solve_strip = |first: usize| {
        let width = COLUMNS_AT_ONCE.min(size - first);
        let span = |state: usize| state * size + first..state * size + first + width;
        let mut strip = Vec::with_capacity(members.len() * width);
        let given = crate::parallel::lock(&cells);
        members.iter().for_each(|&state| strip.extend_from_slice(&given[span(state)]));
        drop(given);
        factors.solve(&mut strip, width);
        let mut cells = crate::parallel::lock(&cells);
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

/// Cuts out one component after another, reusing its buffers.
struct Walk<'a> {
    chain: &'a Chain,
    workers: &'a Workers<'a>,
    /// Each state's number in the current block.
    place: Vec<u32>,
    members: Vec<u32>,
    block: Block,
    unwatched_states: usize,
}

impl<'a> Walk<'a> {
    fn new(chain: &'a Chain, workers: &'a Workers<'a>) -> Self {
        let moves = Matrix::with_capacity(0, 0, 0);
        let block = Block { moves, leaving: Vec::new(), diagonal: Vec::new() };
        let place = vec![OUTSIDE; chain.q.height()];
        Self { chain, workers, place, members: Vec::new(), block, unwatched_states: 0 }
    }

    /// Calls `exit(place in the block, state outside it, chance)` for each move that leaves it.
    fn enter(&mut self, members: &[u32], mut exit: impl FnMut(usize, usize, f64)) -> Result<()> {
        self.unwatched_states += members.len();
        if self.unwatched_states > 1024 {
            self.unwatched_states = 0;
            self.workers.checkpoint()?;
        }
        self.members.drain(..).for_each(|state| self.place[state as usize] = OUTSIDE);
        self.members.extend(members);
        (0..).zip(&self.members).for_each(|(at, &state)| self.place[state as usize] = at);

        let Block { moves, leaving, diagonal } = &mut self.block;
        moves.width = members.len();
        moves.offsets.truncate(1);
        moves.columns.clear();
        moves.values.clear();
        leaving.clear();
        diagonal.clear();
        for (at, state) in self.members.iter().map(|&state| state as usize).enumerate() {
            let mut out =
                self.chain.r.row(state).fold(self.chain.lacks(state), |sum, (_, p)| sum + p);
            let mut within = 0.0;
            for (to, weight) in self.chain.q.row(state) {
                if self.place[to] == OUTSIDE {
                    out += weight;
                    exit(at, to, weight);
                } else if to != state {
                    within += weight;
                    moves.push(self.place[to], weight);
                }
            }
            moves.end_row();
            leaving.push(out);
            diagonal.push(out + within);
        }
        Ok(())
    }

    fn is_closed(&self) -> bool {
        self.block.leaving.iter().all(|&chance| chance == 0.0)
    }
}
