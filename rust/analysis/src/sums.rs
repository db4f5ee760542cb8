//! Sums over each run's steps, from which the metrics and their intervals are made.

use ndarray::{Array3, Axis};

use markov_archive::{Archive, End};
use markov_base::memory::prefetch;
use markov_base::{Result, Workers};

const RUNS_A_TASK: usize = 8192;
/// A variant's runs are scattered, so each is fetched while this many others are summed.
const RUNS_AHEAD: usize = 4;

fn of_each_run(
    archive: &Archive,
    workers: &Workers<'_>,
    sum: impl Fn(&[u16]) -> u32 + Sync,
) -> Result<Vec<u32>> {
    let mut sums = vec![0; archive.runs.len()];
    workers.map(sums.chunks_mut(RUNS_A_TASK).enumerate(), |(task, sums)| {
        (task * RUNS_A_TASK..)
            .zip(sums)
            .for_each(|(run, slot)| *slot = sum(archive.states_of(run)));
        Ok(())
    })?;
    Ok(sums)
}

/// For each run, its steps in these states.
pub fn steps_in(archive: &Archive, states: &[u16], workers: &Workers<'_>) -> Result<Vec<u32>> {
    let mut is_counted = vec![0u8; 1 << 16];
    states.iter().for_each(|&state| is_counted[usize::from(state)] = 1);
    of_each_run(archive, workers, |steps| {
        steps.iter().map(|&state| u32::from(is_counted[usize::from(state)])).sum()
    })
}

/// For each run, its rounds: unbroken stretches of checks, once all but checks and changes are
/// left out. A state with both roles is a check.
pub fn rounds(
    archive: &Archive,
    checks: &[u16],
    changes: &[u16],
    workers: &Workers<'_>,
) -> Result<Vec<u32>> {
    // What a state keeps of "checking" and what it sets, so that the loop has no branch.
    let mut effects = vec![(1u8, 0u8); 1 << 16];
    changes.iter().for_each(|&state| effects[usize::from(state)] = (0, 0));
    checks.iter().for_each(|&state| effects[usize::from(state)] = (0, 1));
    of_each_run(archive, workers, |steps| {
        let (mut rounds, mut checking) = (0, 0);
        for &state in steps {
            let (keeps, sets) = effects[usize::from(state)];
            rounds += u32::from(sets & !checking);
            checking = (checking & keeps) | sets;
        }
        rounds
    })
}

/// Runs to be summed: run `runs[i]` goes into unit `units[i]`, multiplied by `weights[i]`.
pub struct Pooling<'a> {
    pub runs: &'a [u32],
    pub units: &'a [u32],
    pub weights: &'a [f64],
    pub size: usize,
    /// Counts only this many transitions of each run.
    pub cut: Option<usize>,
}

/// Each unit's transitions between the groups that `groups` puts the states in. The row after the
/// last group is START, and the columns after it are the ends.
pub fn transitions(
    archive: &Archive,
    pooling: &Pooling<'_>,
    groups: &[u16],
    workers: &Workers<'_>,
) -> Result<Array3<f64>> {
    let start = groups.iter().max().map_or(0, |&last| usize::from(last) + 1);
    let width = start + End::ALL.len();
    let mut sums = Array3::zeros((pooling.size, start + 1, width));
    // A unit is summed by one thread, in the order of its runs, so rounding is always the same.
    let threads = workers.threads().min(pooling.runs.len().div_ceil(RUNS_A_TASK)).max(1);
    let share = pooling.size.div_ceil(threads).max(1);
    workers.map(sums.axis_chunks_iter_mut(Axis(0), share).enumerate(), |(task, mut sums)| {
        let sums = sums.as_slice_mut().unwrap_or_default();
        let cut = pooling.cut.unwrap_or(usize::MAX);
        let units = task * share..(task + 1) * share;
        let is_ours = |&row: &usize| units.contains(&(pooling.units[row] as usize));
        let rows: Vec<_> = (0..pooling.runs.len()).filter(is_ours).collect();
        for (at, &row) in rows.iter().enumerate() {
            if let Some(&ahead) = rows.get(at + RUNS_AHEAD) {
                let first = archive.runs.span(pooling.runs[ahead] as usize).start;
                prefetch(&archive.events.states, first);
                prefetch(&archive.events.states, first + 64 / size_of::<u16>());
            }
            let (run, weight) = (pooling.runs[row] as usize, pooling.weights[row]);
            let unit = pooling.units[row] as usize - units.start;
            let table = &mut sums[unit * (start + 1) * width..][..(start + 1) * width];
            let (states, mut from) = (archive.states_of(run), start);
            for &state in &states[..states.len().min(cut)] {
                let to = usize::from(groups[usize::from(state)]);
                table[from * width + to] += weight;
                from = to;
            }
            if states.len() < cut {
                table[from * width + start + archive.runs.ends[run] as usize] += weight;
            }
        }
        Ok(())
    })?;
    Ok(sums)
}
