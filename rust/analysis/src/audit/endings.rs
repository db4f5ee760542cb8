//! What a run's own steps say of the way in which it ended.

use markov_base::{Result, Workers};

use crate::loops::stretch::StepColumns;
use crate::loops::{Episode, Finder, LoopKind};
use crate::view::{RunRef, View};

/// An agent that gives up on a loop may still tidy up and hand in.
const CLOSING_STEPS: u32 = 3;
/// One lap is an ordinary second try.
const LAPS_OF_FAILURE: u32 = 2;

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

impl View {
    /// Each run's ending, and the step with which that began.
    pub fn endings(&self, workers: &Workers<'_>) -> Result<Vec<(Ending, u32)>> {
        let (parts, _) = workers.map_with(
            self.parts(),
            <(Finder, StepColumns)>::default,
            |(finder, buffer), part| {
                Ok(Vec::from_iter(self.runs_in(part).map(|run| ending(run, finder, buffer))))
            },
        )?;
        Ok(parts.concat())
    }
}

fn ending(run: RunRef<'_>, finder: &mut Finder, buffer: &mut StepColumns) -> (Ending, u32) {
    let (mut change, mut check, mut failed_check) = (None, None, None);
    finder.restart();
    run.walk(buffer, |steps| {
        finder.observe(steps);
        let last = |set: u64| set.checked_ilog2().map(|place| steps.first + place);
        change = last(steps.changes).or(change);
        check = last(steps.checks).or(check);
        failed_check = last(steps.checks & steps.failed).or(failed_check);
    });
    finder.finish();

    let steps = run.span().len() as u32;
    let is_final = |it: &&Episode| match it.kind {
        LoopKind::Failure => {
            let is_left = change > check && it.last + CLOSING_STEPS + 1 < steps;
            it.laps >= LAPS_OF_FAILURE && Some(it.last) >= check && !is_left
        }
        LoopKind::Degenerate => it.last + CLOSING_STEPS + 1 >= steps && Some(it.last) >= change,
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
