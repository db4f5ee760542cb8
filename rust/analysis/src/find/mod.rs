//! Episodes: stretches of the main agent's steps that match a pattern, a loop or a call.

mod calls;
mod matcher;
mod misspelt;
mod pattern;

use markov_base::{Facts, Result, Workers, quote};

pub use self::calls::CallQuery;
use self::matcher::Matcher;
use self::pattern::Pattern;
use crate::diagnose::LoopSearch;
use crate::loops::LoopKind;
use crate::view::{RunRef, View};

#[derive(Debug, thiserror::Error)]
#[error("loop: there is no type of loop {0}. The types are: {names}.", names = LoopKind::NAMES.join(", "))]
struct UnknownLoop(String);

impl Facts for UnknownLoop {}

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
    fn push(&mut self, first: usize, last: usize) {
        self.first.push(first as u32 + 1);
        self.last.push(last as u32 + 1);
    }
}

impl View {
    /// The leftmost matches that do not overlap. A match has at least one step. The pattern may also
    /// name the `absent` states, which the taxonomy has and no run is in.
    pub fn find_pattern(
        &self,
        pattern: &str,
        absent: &[String],
        workers: &Workers<'_>,
    ) -> Result<Found> {
        let pattern = Pattern::new(pattern, &[self.states(), absent].concat())?;
        self.find(
            workers,
            || Matcher::new(&pattern),
            |matcher, run, found| matcher.search(run, |first, last| found.push(first, last)),
        )
    }

    pub fn find_loops(&self, kind: &str, workers: &Workers<'_>) -> Result<Found> {
        if !LoopKind::NAMES.contains(&kind) {
            return Err(UnknownLoop(quote(kind)).into());
        }
        self.find(workers, LoopSearch::default, |search, run, found| {
            let episodes = search.of(run).episodes.iter().filter(|it| it.kind.name() == kind);
            let mut spans =
                Vec::from_iter(episodes.map(|it| (it.first as usize, it.last as usize)));
            spans.sort_unstable();
            spans.into_iter().for_each(|(first, last)| found.push(first, last));
            Ok(())
        })
    }

    /// Searches each run, with one `scratch()` a thread.
    fn find<S: Send>(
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
