//! The loops of whole runs.

use crate::loops::stretch::StepColumns;
use crate::loops::{Episode, Finder, LoopRecord};
use crate::view::RunRef;

/// One thread's working memory, for finding the loops of run after run.
#[derive(Default)]
pub struct LoopSearch {
    finder: Finder,
    buffer: StepColumns,
}

impl LoopSearch {
    pub fn of(&mut self, run: RunRef<'_>) -> &LoopRecord {
        self.finder.restart();
        run.walk(&mut self.buffer, |steps| self.finder.observe(steps));
        self.finder.finish();
        &self.finder.record
    }
}

impl RunRef<'_> {
    /// By first step.
    pub fn loops(self) -> Vec<Episode> {
        let mut episodes = LoopSearch::default().of(self).episodes.clone();
        episodes.sort_by_key(|episode| (episode.first, episode.last, episode.kind));
        episodes
    }
}
