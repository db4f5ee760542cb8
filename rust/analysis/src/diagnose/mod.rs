//! What diagnosis measures in runs. Statistics on the measurements are left to the caller.

mod evidence;
mod knowledge;
mod orders;
mod profile;
mod surprise;
mod survey;

use xxhash_rust::xxh3::xxh3_64_with_seed;

pub use evidence::Evidence;
pub use profile::Profile;
pub use surprise::surprise;
pub use survey::{Survey, Totals};

use crate::loops::Roles;
use crate::loops::stretch::{Calls, LONGEST, Stretch};
use markov_archive::{Archive, Column};
use markov_base::memory::prefetch;

const RUNS_A_TASK: usize = 2048;
/// A variant's runs are scattered, so each is fetched while this many others are worked on.
const RUNS_AHEAD: usize = 4;

/// An archive, seen through roles. Its methods take runs by number, and answer in that order.
pub struct Examiner {
    archive: Archive,
    /// By state code, for every code that there can be.
    roles: Box<[u8; 1 << 16]>,
    /// By position in the events, if the source gave each call's cost.
    costs: Option<Vec<f64>>,
}

impl Examiner {
    pub fn new(archive: Archive, roles: &Roles) -> Self {
        let mut by_code = Box::new([0; 1 << 16]);
        by_code.iter_mut().zip(&archive.states).for_each(|(bits, state)| *bits = roles.of(state));
        Self {
            roles: by_code,
            costs: archive.details.as_ref().and_then(|details| details.costs()),
            archive,
        }
    }

    /// Hands a run to `visit`, a stretch at a time.
    #[inline]
    fn walk(&self, run: u32, calls: &mut Calls, mut visit: impl FnMut(&Stretch<'_>)) {
        let (events, span) = (&*self.archive.events, self.archive.runs.span(run as usize));
        for start in span.clone().step_by(LONGEST) {
            copy(&events.states, start, &mut calls.states);
            copy(&events.flags, start, &mut calls.flags);
            copy(&events.calls, start, &mut calls.calls);
            copy(&events.outputs, start, &mut calls.outputs);
            copy(&events.signatures, start, &mut calls.signatures);
            for (roles, &state) in calls.roles.iter_mut().zip(&calls.states) {
                *roles = self.roles[usize::from(state)];
            }
            let len = LONGEST.min(span.end - start);
            visit(&Stretch::new(calls, (start - span.start) as u32, len as u32));
        }
    }

    /// Starts fetching the first stretch of a column for the run some way after `runs[row]`.
    #[inline]
    fn fetch_ahead<T>(&self, column: &[T], runs: &[u32], row: usize) {
        let Some(&run) = runs.get(row + RUNS_AHEAD) else { return };
        let start = self.archive.runs.spans[run as usize].start as usize;
        if let Some(values) = column.get(start..start + LONGEST + 1) {
            for line in 0..size_of::<T>() + 1 {
                prefetch(values, line * LONGEST / size_of::<T>());
            }
        }
    }

    /// A hash of each run's identity, by which to sample runs and break ties in any row order.
    pub fn keys(&self, runs: &[u32]) -> Vec<u64> {
        let all = &*self.archive.runs;
        let key = |run: usize| {
            let parts = [
                Some(all.ids.get(run)),
                all.labels(Column::TaskId).get(run),
                all.labels(Column::Variant).get(run),
            ];
            parts.iter().fold(0, |key, part| xxh3_64_with_seed(part.unwrap_or_default(), key))
        };
        runs.iter().map(|&run| key(run as usize)).collect()
    }
}

/// Copies past the end of a run, since a copy of fixed length is quicker. An empty column is zeros.
#[inline(always)]
fn copy<T: Copy>(column: &[T], start: usize, stretch: &mut [T; LONGEST]) {
    let Some(rest) = column.get(start..).filter(|rest| !rest.is_empty()) else { return };
    match rest.first_chunk() {
        Some(whole) => *stretch = *whole,
        None => stretch[..rest.len()].copy_from_slice(rest),
    }
}
