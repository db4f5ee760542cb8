//! The count behind the thrash score.

use crate::archive::Archive;
use crate::{Result, Workers};

const RUNS_A_TASK: usize = 8192;

/// For each run, its rounds: unbroken stretches of checks, once all but checks and changes are
/// left out. A state with both roles is a check.
pub fn rounds(
    archive: &Archive,
    checks: &[u16],
    changes: &[u16],
    workers: &Workers<'_>,
) -> Result<Vec<u32>> {
    let mut is_check = vec![None; archive.states.len()];
    changes.iter().for_each(|&state| is_check[usize::from(state)] = Some(false));
    checks.iter().for_each(|&state| is_check[usize::from(state)] = Some(true));
    let mut rounds = vec![0; archive.runs.len()];
    workers.map(rounds.chunks_mut(RUNS_A_TASK).enumerate(), |(task, rounds)| {
        for (run, rounds) in (task * RUNS_A_TASK..).zip(rounds) {
            let mut checking = false;
            for &state in archive.states_of(run) {
                let now = is_check[usize::from(state)].unwrap_or(checking);
                *rounds += u32::from(now && !checking);
                checking = now;
            }
        }
        Ok(())
    })?;
    Ok(rounds)
}
