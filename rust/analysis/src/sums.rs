//! Sums over each run's steps, from which the metrics and their intervals are made.

use hashbrown::HashMap;
use markov_archive::End;
use markov_base::{Result, Workers};
use ndarray::{Array3, Axis};

use crate::loops::role;
use crate::view::{RUNS_AHEAD, View};

const RUNS_A_THREAD: usize = 8192;

impl View {
    /// For each run, its steps in these states.
    pub fn steps_in(&self, states: &[u16], workers: &Workers<'_>) -> Result<Vec<u32>> {
        let mut is_counted = vec![0u8; 1 << 16];
        states.iter().for_each(|&state| is_counted[usize::from(state)] = 1);
        self.of_each_run(workers, |run| {
            run.states().iter().map(|&state| u32::from(is_counted[usize::from(state)])).sum()
        })
    }

    /// For each run, its rounds: unbroken stretches of checks, once all but checks and changes are
    /// left out.
    pub fn rounds(&self, workers: &Workers<'_>) -> Result<Vec<u32>> {
        // What a state keeps of "checking" and what it sets, so that the loop has no branch.
        let effect = |&roles: &u8| {
            (
                u8::from(roles & (role::CHECK | role::CHANGE) == 0),
                u8::from(roles & role::CHECK != 0),
            )
        };
        let effects: Vec<_> = self.roles().iter().map(effect).collect();
        self.of_each_run(workers, |run| {
            let (mut rounds, mut checking) = (0, 0);
            for &state in run.states() {
                let (keeps, sets) = effects[usize::from(state)];
                rounds += u32::from(sets & !checking);
                checking = (checking & keeps) | sets;
            }
            rounds
        })
    }

    /// The transitions of `size` units between the groups that `groups` puts the states in. Each
    /// run goes into its unit multiplied by its weight, and with only its first `cut` transitions.
    /// The row after the last group is START, and the columns after it are the ends.
    pub fn transitions(
        &self,
        (units, weights, size): (&[u32], &[f64], usize),
        groups: &[u16],
        cut: usize,
        workers: &Workers<'_>,
    ) -> Result<Array3<f64>> {
        let start = groups.iter().max().map_or(0, |&last| usize::from(last) + 1);
        let width = start + End::ALL.len();
        let mut sums = Array3::zeros((size, start + 1, width));
        // A unit is summed by one thread, in the order of its runs, so rounding is always the same.
        let threads = workers.threads().min(units.len().div_ceil(RUNS_A_THREAD)).max(1);
        let share = size.div_ceil(threads).max(1);
        let shares = sums.axis_chunks_iter_mut(Axis(0), share).enumerate();
        workers.map(shares, |(task, mut sums)| {
            let sums = sums.as_slice_mut().unwrap_or_default();
            let own = task * share..(task + 1) * share;
            let is_ours = |&at: &usize| own.contains(&(units[at] as usize));
            let ours: Vec<_> = (0..units.len()).filter(is_ours).collect();
            for (done, &at) in ours.iter().enumerate() {
                if let Some(ahead) = ours.get(done + RUNS_AHEAD).and_then(|&at| self.run(at)) {
                    ahead.fetch_states();
                }
                let Some(run) = self.run(at) else { break };
                let unit = units[at] as usize - task * share;
                let table = &mut sums[unit * (start + 1) * width..][..(start + 1) * width];
                let (states, weight, mut from) = (run.states(), weights[at], start);
                for &state in &states[..states.len().min(cut)] {
                    let to = usize::from(groups[usize::from(state)]);
                    table[from * width + to] += weight;
                    from = to;
                }
                if states.len() < cut {
                    table[from * width + start + run.end() as usize] += weight;
                }
            }
            Ok(())
        })?;
        Ok(sums)
    }

    /// For each run, the mean of -log2 of the chance of its transitions, start and end included.
    pub fn surprise(&self, workers: &Workers<'_>) -> Result<Vec<f64>> {
        let mut bits = vec![HashMap::new(); self.variants().len()];
        for (variant, cells) in self.counts(workers)?.groups {
            let bits = &mut bits[self.variants().partition_point(|name| *name < variant)];
            for row in cells.chunk_by(|a, b| a.from == b.from) {
                let total = row.iter().map(|cell| cell.count).sum::<u64>() as f64;
                bits.extend(row.iter().map(|c| ((c.from, c.to), (total / c.count as f64).log2())));
            }
        }
        let start = self.states().len() as u32;
        self.of_each_run(workers, |run| {
            let (bits, end) = (&bits[run.variant()], start + run.end() as u32);
            let path = run.states().iter().map(|&state| u32::from(state)).chain([end]);
            let (_, sum) = path.fold((start, 0.0), |(from, sum), to| (to, sum + bits[&(from, to)]));
            sum / (run.states().len() + 1) as f64
        })
    }
}
