//! What a search found, gathered from the threads.

use markov_base::{Result, Workers};

use crate::view::{RunRef, View};

/// By run, and within a run by first step. Steps count from 1, and both ends are included.
#[derive(Default)]
pub struct Found {
    /// Positions in the view.
    pub runs: Vec<u32>,
    pub first: Vec<u32>,
    pub last: Vec<u32>,
}

impl Found {
    /// Takes steps that count from 0.
    #[inline]
    pub(super) fn push(&mut self, first: usize, last: usize) {
        self.first.push(first as u32 + 1);
        self.last.push(last as u32 + 1);
    }
}

impl View {
    /// Searches each run, with one `scratch()` a thread.
    pub(super) fn find<S: Send>(
        &self,
        workers: &Workers<'_>,
        scratch: impl Fn() -> S + Sync,
        search: impl Fn(&mut S, RunRef<'_>, &mut Found) -> Result<()> + Sync,
    ) -> Result<Found> {
        let (parts, _) = workers.map_with(self.parts(), scratch, |scratch, part| {
            let mut found = Found::default();
            for (at, run) in part.clone().zip(self.runs_in(part)) {
                search(scratch, run, &mut found)?;
                found.runs.resize(found.first.len(), at as u32);
            }
            Ok(found)
        })?;
        let joined =
            |column: fn(&Found) -> &[u32]| Vec::from_iter(parts.iter().map(column)).concat();
        Ok(Found {
            runs: joined(|part| &part.runs),
            first: joined(|part| &part.first),
            last: joined(|part| &part.last),
        })
    }
}
