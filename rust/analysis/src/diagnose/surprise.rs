//! How unlikely each run is under its variant's chain.

use hashbrown::HashMap;

use super::RUNS_A_TASK;
use markov_archive::Archive;
use markov_archive::Counts;
use markov_base::{Result, Workers};

/// For each run, the mean of -log2 of the chance of its transitions, start and end included.
pub fn surprise(archive: &Archive, workers: &Workers<'_>) -> Result<Vec<f64>> {
    let counts = Counts::of(archive, workers)?;
    let mut bits = vec![HashMap::new(); counts.groups.len()];
    for ((_, cells), bits) in counts.groups.iter().zip(&mut bits) {
        for row in cells.chunk_by(|a, b| a.from == b.from) {
            let total = row.iter().map(|cell| cell.count).sum::<u64>() as f64;
            bits.extend(row.iter().map(|c| ((c.from, c.to), (total / c.count as f64).log2())));
        }
    }
    let (start, mut means) = (archive.states.len() as u32, vec![0.0; archive.runs.len()]);
    workers.map(means.chunks_mut(RUNS_A_TASK).enumerate(), |(task, means)| {
        for (run, mean) in (task * RUNS_A_TASK..).zip(means) {
            let (bits, states) =
                (&bits[archive.groups.of_run[run] as usize], archive.states_of(run));
            let end = start + archive.runs.ends[run] as u32;
            let path = states.iter().map(|&state| u32::from(state)).chain([end]);
            let (_, sum) = path.fold((start, 0.0), |(from, sum), to| (to, sum + bits[&(from, to)]));
            *mean = sum / (states.len() + 1) as f64;
        }
        Ok(())
    })?;
    Ok(means)
}
