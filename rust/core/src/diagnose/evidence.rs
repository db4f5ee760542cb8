//! Where in one run its loops and signals show, for examples and reports.

use serde::Serialize;

use super::Examiner;
use super::profile::Profiler;
use crate::loops::{Episode, Finder, Step, role};

/// More than is shown, so that a key which the cut splits can still be masked.
const CALL_CHARS: usize = 1000;

/// First and last step, both included, counted from 0.
type Span = Option<(u32, u32)>;

#[derive(Serialize)]
pub struct Evidence {
    pub run_id: String,
    pub task_id: Option<String>,
    /// By first step, each with the start of the call that it ends on, if that was kept.
    pub episodes: Vec<(Episode, Option<String>)>,
    /// The longest series of fix laps, and the longest unbroken stretches.
    pub fixing: Span,
    pub searching: Span,
    pub exploring: Span,
    /// From the first failed call to the last.
    pub failing: Span,
}

impl Examiner {
    pub fn evidence(&self, run: u32) -> Evidence {
        let steps: Vec<_> = self.steps(run).collect();
        let (mut finder, mut profiler) = (Finder::default(), Profiler::default());
        for &step in &steps {
            finder.observe(step);
            profiler.observe(step);
        }
        finder.finish();
        let (_, chain) = profiler.finish();
        let with_call = |&episode: &Episode| (episode, self.call(run, episode.last));
        let mut episodes: Vec<_> = finder.episodes().iter().map(with_call).collect();
        episodes.sort_by_key(|(episode, _)| (episode.first, episode.last));
        let errors = || (0..steps.len() as u32).filter(|&at| steps[at as usize].failed());
        let (runs, text) = (&*self.archive.runs, |id| String::from_utf8_lossy(id).into_owned());
        Evidence {
            run_id: text(runs.ids.get(run as usize)),
            task_id: runs.tasks.get(run as usize).map(text),
            episodes,
            fixing: (chain.laps > 0).then_some((chain.first, chain.last)),
            searching: longest_stretch(&steps, role::SEARCH),
            exploring: longest_stretch(&steps, role::EXPLORE),
            failing: errors().next().zip(errors().next_back()),
        }
    }

    fn call(&self, run: u32, step: u32) -> Option<String> {
        let position = self.archive.runs.span(run as usize).start + step as usize;
        let call = self.archive.details.as_ref()?.call(position);
        // Some recordings name a shell call after its first word.
        let tool = if call.input.starts_with(&call.tool) { "" } else { &call.tool };
        let words = tool.split_whitespace().chain(call.input.split_whitespace());
        let spaced = words.flat_map(|word| std::iter::once(' ').chain(word.chars()));
        Some(spaced.skip(1).take(CALL_CHARS).collect::<String>()).filter(|text| !text.is_empty())
    }
}

fn longest_stretch(steps: &[Step], role: u8) -> Span {
    let (mut first, mut longest) = (0, None);
    for (step, at) in steps.iter().zip(0..) {
        if !step.has(role) {
            first = at + 1;
        } else if longest.is_none_or(|(from, to)| at - first > to - from) {
            longest = Some((first, at));
        }
    }
    longest
}
