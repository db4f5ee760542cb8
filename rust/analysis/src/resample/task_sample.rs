//! The bootstrap of a chain: draw tasks with replacement, refit, and solve for every state.

use markov_archive::End;
use markov_base::{Facts, Kind, Result, Workers, ensure};
use markov_solve::SmallChain;

use super::task_counts::{LANES, TaskCounts, TaskDraws};
use crate::view::{RunRef, View};

/// Each replicate is a dense solve, which takes tens of milliseconds at this size.
const MOST_STATES: usize = 512;

#[derive(Debug, thiserror::Error)]
enum BadSample {
    #[error(
        "resampling solves a dense chain for each replicate, and takes at most {MOST_STATES} \
         states, not {0}. Merge states, or use a coarser taxonomy."
    )]
    TooManyStates(usize),
    #[error("counts[{task}, {row}, {column}] is {count}. Give counts from 0 to 1e30.")]
    Count { task: usize, row: usize, column: usize, count: f32 },
}

impl Facts for BadSample {
    fn kind(&self) -> Kind {
        Kind::Chain
    }
}

/// Tasks to draw from. A task's counts have a row for each state and then START, and a column
/// for each state and then each end, in the order of [`End::ALL`].
pub struct TaskSample {
    states: usize,
    ends: usize,
    counts: TaskCounts,
    /// The counts of all tasks together.
    totals: Vec<f64>,
    /// For each state and then START, how many tasks visit it.
    pub support: Vec<u32>,
}

/// For each replicate, a value for each state and then START. NaN is undefined.
pub struct Replicates {
    pub steps: Vec<f64>,
    pub success: Vec<f64>,
}

impl TaskSample {
    fn empty(states: usize, ends: usize) -> Result<Self> {
        ensure!(states <= MOST_STATES, BadSample::TooManyStates(states));
        let (totals, support) = (vec![0.0; (states + 1) * (states + ends)], vec![0; states + 1]);
        Ok(Self { states, ends, counts: TaskCounts::default(), totals, support })
    }

    /// From each task's whole table, laid end to end. There are one to four ends.
    pub fn from_tables(tables: &[f32], states: usize, ends: usize) -> Result<Self> {
        let (mut sample, mut cells) = (Self::empty(states, ends)?, Vec::new());
        for (task, table) in tables.chunks_exact(sample.totals.len()).enumerate() {
            if let Some(cell) = table.iter().position(|count| !(0.0..1e30).contains(count)) {
                let (row, column) = (cell / sample.width(), cell % sample.width());
                return Err(BadSample::Count { task, row, column, count: table[cell] }.into());
            }
            cells.clear();
            cells.extend(table.iter().copied().enumerate().filter(|&(_, count)| count > 0.0));
            sample.push(&cells);
        }
        sample.counts.finish();
        Ok(sample)
    }

    /// Also gives the codes of the states that the runs visit.
    pub fn of(view: &View, workers: &Workers<'_>) -> Result<(Self, Vec<u16>)> {
        let mut runs: Vec<_> = view.task_numbers().into_iter().zip(view.runs()).collect();
        runs.sort_unstable_by_key(|&(task, _)| task);
        let mut seen = vec![false; view.states().len()];
        let steps = view.runs().flat_map(RunRef::states);
        steps.for_each(|&state| seen[usize::from(state)] = true);
        let codes: Vec<_> = (0..=u16::MAX).zip(seen).filter(|s| s.1).map(|s| s.0).collect();
        let mut positions = vec![0; view.states().len()];
        codes.iter().enumerate().for_each(|(at, &code)| positions[usize::from(code)] = at);

        let mut sample = Self::empty(codes.len(), End::ALL.len())?;
        let (mut table, mut cells) = (vec![0_u32; sample.totals.len()], Vec::new());
        for task in runs.chunk_by(|a, b| a.0 == b.0) {
            cells.clear();
            for (_, run) in task {
                let steps = run.states().iter().map(|&s| positions[usize::from(s)]);
                let mut from = sample.states;
                for to in steps.chain([sample.states + run.end() as usize]) {
                    let cell = std::mem::replace(&mut from, to) * sample.width() + to;
                    if table[cell] == 0 {
                        cells.push((cell, 0.0));
                    }
                    table[cell] += 1;
                }
            }
            cells.sort_unstable_by_key(|&(cell, _)| cell);
            cells.iter_mut().for_each(|(cell, n)| *n = std::mem::take(&mut table[*cell]) as f32);
            sample.push(&cells);
            workers.checkpoint()?;
        }
        sample.counts.finish();
        Ok((sample, codes))
    }

    /// Adds a task, whose cells are in order.
    fn push(&mut self, cells: &[(usize, f32)]) {
        let (width, mut row_end) = (self.width(), 0);
        for &(cell, count) in cells {
            self.totals[cell] += f64::from(count);
            if cell >= row_end {
                self.support[cell / width] += 1;
                row_end = (cell / width + 1) * width;
            }
        }
        self.counts.push(cells.iter().copied());
    }

    fn width(&self) -> usize {
        self.states + self.ends
    }

    /// The figures of the sample itself, as one replicate.
    pub fn estimate(&self) -> Replicates {
        let mut estimate = self.blank(1);
        Refit::new(self).solve(&self.totals, &mut estimate.steps, &mut estimate.success);
        estimate
    }

    pub fn resample(&self, count: usize, seed: u64, workers: &Workers<'_>) -> Result<Replicates> {
        let (rows, cells) = (self.states + 1, self.totals.len());
        let mut replicates = self.blank(count);
        let Replicates { steps, success } = &mut replicates;
        let batches = steps.chunks_mut(LANES * rows).zip(success.chunks_mut(LANES * rows));
        let of_thread = || {
            (TaskDraws::default(), vec![[0.0; LANES]; cells], vec![0.0; cells], Refit::new(self))
        };
        workers.map_with(batches.enumerate(), of_thread, |room, (batch, (steps, success))| {
            let (draws, totals, table, fit) = room;
            draws.redraw(self.counts.tasks, seed, batch * LANES);
            totals.fill([0.0; LANES]);
            self.counts.add_drawn(draws, totals);
            let results = steps.chunks_mut(rows).zip(success.chunks_mut(rows));
            for (lane, (steps, success)) in results.enumerate() {
                table.iter_mut().zip(&*totals).for_each(|(cell, lanes)| *cell = lanes[lane]);
                fit.solve(table, steps, success);
                workers.checkpoint()?;
            }
            Ok(())
        })?;
        Ok(replicates)
    }

    fn blank(&self, count: usize) -> Replicates {
        let zeros = || vec![0.0; count * (self.states + 1)];
        Replicates { steps: zeros(), success: zeros() }
    }
}

/// Room to solve one table of counts.
struct Refit {
    chain: SmallChain,
    /// The chance of each end, from each state and then START.
    chances: Vec<f64>,
}

impl Refit {
    fn new(&TaskSample { states, ends, .. }: &TaskSample) -> Self {
        Self { chain: SmallChain::new(states, ends), chances: vec![0.0; (states + 1) * ends] }
    }

    fn solve(&mut self, table: &[f64], steps: &mut [f64], success: &mut [f64]) {
        let SmallChain { states, ends, .. } = self.chain;
        let (from_states, from_start) = self.chances.split_at_mut(states * ends);
        self.chain.fit(table);
        self.chain.steps_to_end(&mut steps[..states]);
        self.chain.absorption(from_states);

        let start = &table[states * (states + ends)..];
        let runs: f64 = start.iter().sum();
        from_start.copy_from_slice(&start[states..]);
        steps[states] = 0.0;
        for (state, &begun) in start[..states].iter().enumerate().filter(|&(_, &n)| n > 0.0) {
            steps[states] += begun * steps[state];
            let onward = from_start.iter_mut().zip(&from_states[state * ends..]);
            onward.for_each(|(sum, chance)| *sum += begun * chance);
        }
        from_start.iter_mut().chain(&mut steps[states..]).for_each(|sum| *sum /= runs);

        let rows = table.chunks_exact(states + ends).zip(self.chances.chunks_exact(ends));
        for ((row, chances), (steps, success)) in rows.zip(steps.iter_mut().zip(success)) {
            let (judged, unknown) = chances.split_at(ends.min(End::Unknown as usize));
            // A sum is exactly 0 where every run is unjudged, but it misses runs that never end.
            let judged = match steps.is_finite() {
                true => judged.iter().sum(),
                false => 1.0 - unknown.iter().sum::<f64>(),
            };
            *success = chances[End::Success as usize] / judged;
            if row.iter().all(|&count| count == 0.0) {
                (*steps, *success) = (f64::NAN, f64::NAN);
            }
        }
    }
}
