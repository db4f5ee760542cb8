//! Runs two independent jobs at once.

use markov_base::{Result, Workers};

/// Does both jobs, side by side if they `are_long`.
#[inline]
pub(crate) fn both(
    are_long: bool,
    mut first: impl FnMut() + Send,
    mut second: impl FnMut() + Send,
    workers: &Workers<'_>,
) -> Result<()> {
    if !are_long {
        first();
        second();
        return Ok(());
    }
    let jobs: [&mut (dyn FnMut() + Send); 2] = [&mut first, &mut second];
    let done = workers.map(jobs, |job| {
        job();
        Ok(())
    });
    done.map(drop)
}
