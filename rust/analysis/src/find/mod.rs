//! Episodes: stretches of the main agent's steps that match a pattern, a loop or a call.

mod calls;
mod found;
mod matcher;
mod misspelt;
mod pattern;

use markov_base::{Facts, Result, Workers, quote};

pub use self::calls::CallQuery;
pub use self::found::Found;
use self::matcher::Matcher;
use self::pattern::Pattern;
use crate::diagnose::LoopSearch;
use crate::loops::LoopKind;
use crate::view::View;

#[derive(Debug, thiserror::Error)]
#[error("loop: there is no type of loop {0}. The types are: {names}.", names = LoopKind::NAMES.join(", "))]
struct UnknownLoop(String);

impl Facts for UnknownLoop {}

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
}
