//! Where in one run its loops and signals show, for examples and reports.

use super::evidence::is_waste;
use super::misses::{MissSeries, Misses};
use super::profile::Profiler;
use crate::loops::bits::each;
use crate::loops::stretch::{StepColumns, Stretch};
use crate::loops::{Episode, LoopKind};
use crate::view::RunRef;

/// More than is shown, so that a key which the cut splits can still be masked.
const CALL_CHARS: usize = 1000;

/// First and last step, both included.
type StepRange = (u32, u32);

impl RunRef<'_> {
    /// By first step, each with the start of the call that it ends on, if that was kept.
    pub fn episodes(self) -> Vec<(Episode, Option<String>)> {
        self.loops().into_iter().map(|it| (it, self.quoted(it.last as usize))).collect()
    }

    /// Those that it has of: the longest series of fix laps, of searches, of explorations,
    /// of searches in vain and of reads in vain; the longest loops that are shown to be waste; and
    /// from the first failed call to the last.
    pub fn spans(self) -> impl Iterator<Item = (&'static str, StepRange)> {
        let (mut profiler, mut misses) = (Profiler::default(), Misses::default());
        self.walk(&mut StepColumns::default(), |steps| {
            profiler.observe(steps);
            misses.observe(steps);
        });
        let ((_, fixes), misses) = (profiler.finish(), misses.finish());
        let worst = |count: fn(&&MissSeries) -> u32| {
            misses.iter().rev().max_by_key(count).map(|series| (series.first, series.last))
        };
        let loops = self.loops();
        let wasted = |kind| {
            let found = loops.iter().rev().filter(|it| it.kind == kind && is_waste(it, &misses));
            found.max_by_key(|it| (it.laps, it.last - it.first)).map(|it| (it.first, it.last))
        };
        let spans = [
            ("wasted_friction", wasted(LoopKind::Friction)),
            ("wasted_degenerate", wasted(LoopKind::Degenerate)),
            ("wasted_failure", wasted(LoopKind::Failure)),
            ("fixing", (fixes.laps > 0).then_some((fixes.first, fixes.last))),
            ("searching", longest_series(&self.steps_that(|steps| steps.searches))),
            ("exploring", longest_series(&self.steps_that(|steps| steps.explores))),
            ("missed_searches", worst(|it| it.searches)),
            ("missed_reads", worst(|it| it.reads)),
            ("failing", ends(&self.failed_steps())),
        ];
        spans.into_iter().filter_map(|(name, span)| Some((name, span?)))
    }

    /// Errors, and checks whose output shows a failure.
    pub fn failed_steps(self) -> Vec<u32> {
        self.steps_that(|steps| steps.failed)
    }

    fn steps_that(self, set: impl Fn(&Stretch<'_>) -> u64) -> Vec<u32> {
        let mut found = Vec::new();
        self.walk(&mut StepColumns::default(), |steps| {
            found.extend(each(set(steps)).map(|at| steps.first + at))
        });
        found
    }

    fn quoted(self, step: usize) -> Option<String> {
        let call = self.calls(step..step + 1)?.next()?;
        // Some recordings name a shell call after its first word.
        let tool = if call.input.starts_with(&call.tool) { "" } else { &call.tool };
        let words = tool.split_whitespace().chain(call.input.split_whitespace());
        let spaced = words.flat_map(|word| std::iter::once(' ').chain(word.chars()));
        Some(spaced.skip(1).take(CALL_CHARS).collect::<String>()).filter(|text| !text.is_empty())
    }
}

fn ends(steps: &[u32]) -> Option<StepRange> {
    Some((*steps.first()?, *steps.last()?))
}

/// The earliest, if several are as long.
fn longest_series(steps: &[u32]) -> Option<StepRange> {
    ends(steps.chunk_by(|step, next| step + 1 == *next).rev().max_by_key(|series| series.len())?)
}
