//! What a run's own steps say of the way in which it ended.

use markov_archive::{Events, flags};
use markov_base::{Result, Workers};
use markov_classify::Scratch;

use super::open_file::OpenFiles;
use crate::loops::bits::{before, each};
use crate::loops::stretch::StepColumns;
use crate::loops::{Episode, Finder, LoopKind};
use crate::view::{RunRef, View};

/// An agent that gives up on a loop may still tidy up and hand in.
const CLOSING_STEPS: u32 = 3;
/// One lap is an ordinary second try.
const LAPS_OF_FAILURE: u32 = 2;
const BLIND_REPEATS: u32 = 4;
/// Of so many changes at a run's end, it is asked whether they only edit prose.
const MOST_PROSE_EDITS: usize = 64;

/// The first that applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// In a failure loop or a degenerate one.
    Stuck,
    /// With a change that no check followed.
    NeverChecked,
    LastCheckFailed,
    Ordinary,
}

#[derive(Default)]
struct Buffers {
    finder: Finder,
    steps: StepColumns,
    /// The changes since the latest check.
    unchecked: Vec<u32>,
    scratch: Scratch,
}

impl View {
    /// Each run's ending, and the step with which that began. Runs that are known to have no loop
    /// are spared the search for one.
    pub fn endings(&self, may_loop: bool, workers: &Workers<'_>) -> Result<Vec<(Ending, u32)>> {
        let (files, events) = (OpenFiles::of(self), &*self.archive().events);
        let (parts, _) = workers.map_with(self.parts(), Buffers::default, |buffers, part| {
            let runs = self.fetched(part, RunRef::fetch_steps);
            Ok(Vec::from_iter(
                runs.map(|run| ending(run, may_loop, events, files.as_ref(), buffers)),
            ))
        })?;
        Ok(parts.concat())
    }
}

fn ending(
    run: RunRef<'_>,
    may_loop: bool,
    events: &Events,
    files: Option<&OpenFiles<'_>>,
    buffers: &mut Buffers,
) -> (Ending, u32) {
    let Buffers { finder, steps, unchecked, scratch } = buffers;
    let (mut checked_change, mut check, mut failed_check) = (None, None, None);
    finder.restart();
    unchecked.clear();
    run.walk(steps, |steps| {
        if may_loop {
            finder.observe(steps);
        }
        let last = |set: u64| set.checked_ilog2().map(|place| steps.first + place);
        let covered = steps.checks.checked_ilog2().map_or(0, before);
        if steps.checks != 0 {
            checked_change = last(steps.changes & covered).or(unchecked.pop()).or(checked_change);
            unchecked.clear();
        }
        unchecked.extend(each(steps.changes & !covered).map(|place| steps.first + place));
        check = last(steps.checks).or(check);
        failed_check = last(steps.checks & steps.failed).or(failed_check);
    });
    finder.finish();
    let mut latest = unchecked.iter().rev().copied().take(MOST_PROSE_EDITS);
    let needs_check = |&step: &u32| !files.is_some_and(|it| it.edits_prose(run, step, scratch));
    let change = latest.find(needs_check).or(checked_change);

    let steps = run.span().len() as u32;
    let is_final = |it: &&Episode| match it.kind {
        LoopKind::Failure => {
            let is_left = change > check && it.last + CLOSING_STEPS + 1 < steps;
            it.laps >= LAPS_OF_FAILURE && Some(it.last) >= check && !is_left
        }
        LoopKind::Degenerate => {
            let is_last = it.last + CLOSING_STEPS + 1 >= steps && Some(it.last) >= change;
            is_last && is_surely_repeated(it, run, events)
        }
        _ => false,
    };
    let stuck = finder.record.episodes.iter().filter(is_final).map(|it| it.first).min();
    match (stuck, change, check) {
        (Some(first), ..) => (Ending::Stuck, first),
        (_, Some(step), _) if change > check => (Ending::NeverChecked, step),
        (.., Some(step)) if failed_check == check => (Ending::LastCheckFailed, step),
        _ => (Ending::Ordinary, change.unwrap_or(0)),
    }
}

/// Without outputs, calls that succeed and look alike may differ, as three parts of one file do.
fn is_surely_repeated(repeats: &Episode, run: RunRef<'_>, events: &Events) -> bool {
    let position = run.span().start + repeats.last as usize;
    let has_output = events.outputs.get(position).is_some_and(|&hash| hash != 0);
    let has_failed = events.flags.get(position).is_some_and(|bits| bits & flags::ERROR != 0);
    let is_unbroken = repeats.last - repeats.first + 1 == repeats.laps;
    let is_long = repeats.laps >= BLIND_REPEATS || position + 1 == run.span().end;
    has_output || has_failed || (is_unbroken && is_long)
}
