//! What diagnosis measures in runs. Statistics on the measurements are left to the caller.

mod evidence;
mod knowledge;
mod orders;
mod profile;
mod surprise;
mod survey;
mod tally;

use xxhash_rust::xxh3::xxh3_64_with_seed;

pub use evidence::Evidence;
pub use profile::Profile;
pub use surprise::surprise;
pub use survey::{Survey, Totals};
pub use tally::Tallying;

use crate::archive::Archive;
use crate::loops::{Roles, Step};
use crate::{Result, Workers};

const RUNS_A_TASK: usize = 2048;

/// An archive, seen through roles. Its methods take runs by number, and answer in that order.
pub struct Examiner {
    archive: Archive,
    /// By state code.
    roles: Vec<u8>,
    /// By position in the events, if the source gave each call's cost.
    costs: Option<Vec<f64>>,
}

impl Examiner {
    pub fn new(archive: Archive, roles: &Roles) -> Self {
        Self {
            roles: archive.states.iter().map(|state| roles.of(state)).collect(),
            costs: archive.details.as_ref().and_then(|details| details.costs()),
            archive,
        }
    }

    #[inline]
    fn steps(&self, run: u32) -> impl Iterator<Item = Step> {
        let (events, span) = (&*self.archive.events, self.archive.runs.span(run as usize));
        let flags = events.flags.get(span.clone()).unwrap_or_default();
        let [calls, outputs, signatures] = [&events.calls, &events.outputs, &events.signatures]
            .map(|hashes| hashes.get(span.clone()).unwrap_or_default());
        events.states[span].iter().enumerate().map(move |(at, &state)| Step {
            state,
            roles: self.roles[usize::from(state)],
            flags: flags.get(at).copied().unwrap_or(0),
            call: calls.get(at).copied().unwrap_or(0),
            output: outputs.get(at).copied().unwrap_or(0),
            signature: signatures.get(at).copied().unwrap_or(0),
        })
    }

    /// A hash of each run's identity, by which to sample runs and break ties in any row order.
    pub fn keys(&self, runs: &[u32]) -> Vec<u64> {
        let all = &*self.archive.runs;
        let key = |run: usize| {
            let parts = [Some(all.ids.get(run)), all.tasks.get(run), all.variants.get(run)];
            parts.iter().fold(0, |key, part| xxh3_64_with_seed(part.unwrap_or_default(), key))
        };
        runs.iter().map(|&run| key(run as usize)).collect()
    }

    /// For each run, its failed calls in each of three states.
    pub fn errors_in(
        &self,
        runs: &[u32],
        states: [u16; 3],
        workers: &Workers<'_>,
    ) -> Result<Vec<[u32; 3]>> {
        each_run(runs, workers, |run| {
            self.steps(run).fold([0; 3], |errors, step| {
                let failed = step.failed();
                std::array::from_fn(|i| errors[i] + u32::from(failed & (step.state == states[i])))
            })
        })
    }
}

fn each_run<T: Send>(
    runs: &[u32],
    workers: &Workers<'_>,
    measure: impl Fn(u32) -> T + Sync,
) -> Result<Vec<T>> {
    let measure_all = |runs: &[u32]| Ok(runs.iter().map(|&run| measure(run)).collect::<Vec<_>>());
    Ok(workers.map(runs.chunks(RUNS_A_TASK), measure_all)?.into_iter().flatten().collect())
}
