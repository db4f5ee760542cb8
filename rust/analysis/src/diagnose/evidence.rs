//! Where in one run its loops and signals show, for examples and reports.

use markov_archive::Column;
use serde::Serialize;

use super::Examiner;
use super::profile::Profiler;
use crate::loops::bits::each;
use crate::loops::stretch::Calls;
use crate::loops::{Episode, Finder};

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
    /// The longest series of fix laps, and of successive searches and explorations.
    pub fixing: Span,
    pub searching: Span,
    pub exploring: Span,
    /// From the first failed call to the last.
    pub failing: Span,
}

impl Examiner {
    pub fn evidence(&self, run: u32) -> Evidence {
        let (mut finder, mut profiler) = (Finder::default(), Profiler::default());
        let [mut searches, mut explores, mut errors] = [const { Vec::new() }; 3];
        self.walk(run, &mut Calls::default(), |steps| {
            finder.observe(steps);
            profiler.observe(steps);
            let numbers = |set| each(set).map(|place| steps.first + place);
            searches.extend(numbers(steps.searches));
            explores.extend(numbers(steps.explores));
            errors.extend(numbers(steps.failed));
        });
        finder.finish();
        let (_, chain) = profiler.finish();
        let with_call = |&episode: &Episode| (episode, self.call(run, episode.last));
        let mut episodes: Vec<_> = finder.record.episodes.iter().map(with_call).collect();
        episodes.sort_by_key(|(episode, _)| (episode.first, episode.last, episode.kind));
        let (runs, text) = (&*self.archive.runs, |id| String::from_utf8_lossy(id).into_owned());
        Evidence {
            run_id: text(runs.ids.get(run as usize)),
            task_id: runs.labels(Column::TaskId).get(run as usize).map(text),
            episodes,
            fixing: (chain.laps > 0).then_some((chain.first, chain.last)),
            searching: longest_series(&searches),
            exploring: longest_series(&explores),
            failing: ends(&errors),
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

fn ends(steps: &[u32]) -> Span {
    Some((*steps.first()?, *steps.last()?))
}

/// The earliest, if several are as long.
fn longest_series(steps: &[u32]) -> Span {
    ends(steps.chunk_by(|step, next| step + 1 == *next).rev().max_by_key(|series| series.len())?)
}
