//! Where a topic shows in a run, and what is asked of many such places.

use hashbrown::HashSet;
use markov_archive::Column;

use crate::loops::bits::each;
use crate::view::{RunRef, View};

/// What it takes to recur. Runs of one task meet the same errors, so those count by task.
pub const FEWEST_RUNS: usize = 3;
const FEWEST_TASKS: usize = 5;
/// Fewer tasks will do if reruns bear it out: so many tasks, and so many runs.
const WITH_RERUNS: (usize, usize) = (3, 10);

/// Steps of one run of a view, from 0 and with both ends included.
#[derive(Clone, Copy)]
pub struct Episode {
    pub run: u32,
    pub first: u32,
    pub last: u32,
    /// As bits from `first` on: where the thing itself happened, and what a fix would save.
    pub(super) failures: u64,
    pub(super) wasted: u64,
    pub(super) way: Way,
}

impl Episode {
    pub(super) fn in_view(self, view: &View) -> RunRef<'_> {
        view.run(self.run as usize).expect("an episode is of the view that it was found in")
    }

    /// Of its first step, among the events.
    pub(super) fn position(self, view: &View) -> usize {
        self.in_view(view).span().start + self.first as usize
    }

    pub(super) fn wasted_steps(self) -> impl Iterator<Item = usize> {
        each(self.wasted).map(move |place| (self.first + place) as usize)
    }
}

/// How one episode ended. Programs are given by their codes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Way {
    /// Another program did the job.
    Instead(u32),
    /// The same program worked, once this one had run.
    After(u32),
    /// The same program worked with another input.
    Reworded,
    /// The very same call worked.
    Again,
    /// The agent corrected the script that had failed.
    Rewritten,
    /// A check failed, and the agent changed the work at this step.
    Changed {
        step: u32,
        is_tried_again: bool,
    },
    Nothing,
}

impl Way {
    /// The error went with a change to the work, which is what a check is for.
    pub fn is_cure(self) -> bool {
        matches!(self, Self::Changed { is_tried_again: true, .. })
    }

    pub fn name(self) -> Option<&'static str> {
        Some(match self {
            Self::Instead(_) => "instead",
            Self::After(_) => "after",
            Self::Reworded => "reworded",
            Self::Again => "again",
            Self::Rewritten => "rewritten",
            Self::Changed { .. } | Self::Nothing => return None,
        })
    }
}

/// Whether these are of enough runs and tasks to be a habit, and no accident of one task.
pub fn recur(view: &View, episodes: &[Episode]) -> bool {
    let runs = episodes.chunk_by(|a, b| a.run == b.run).map(|of_run| of_run[0].in_view(view));
    if runs.clone().nth(FEWEST_RUNS - 1).is_none() {
        return false;
    }
    let (tasks, untasked) = count_tasks(runs.clone());
    untasked >= FEWEST_RUNS
        || tasks + untasked >= FEWEST_TASKS
        || (tasks >= WITH_RERUNS.0 && runs.take(WITH_RERUNS.1).count() == WITH_RERUNS.1)
        || (untasked == 0 && tasks == count_tasks(view.runs()).0)
}

/// Tasks, and runs that name none. It stops counting at what it takes to recur.
fn count_tasks<'a>(runs: impl Iterator<Item = RunRef<'a>>) -> (usize, usize) {
    let (mut tasks, mut untasked) = (HashSet::new(), 0);
    for run in runs {
        match run.label(Column::TaskId) {
            Some(task) => _ = tasks.insert(task),
            None => untasked += 1,
        }
        if tasks.len() + untasked >= FEWEST_TASKS {
            break;
        }
    }
    (tasks.len(), untasked)
}

/// The value that comes most often, with its count. Of several, the least.
pub fn commonest<T: Ord + Copy>(values: impl Iterator<Item = T>) -> Option<(T, usize)> {
    let mut values: Vec<_> = values.collect();
    values.sort_unstable();
    values.chunk_by(T::eq).rev().map(|same| (same[0], same.len())).max_by_key(|it| it.1)
}

/// Up to `most` of them, at random but alike in any row order.
pub fn sample(view: &View, episodes: impl Iterator<Item = Episode>, most: usize) -> Vec<Episode> {
    let mut keyed: Vec<_> = episodes.map(|it| ((it.in_view(view).key(), it.first), it)).collect();
    if keyed.len() > most {
        keyed.select_nth_unstable_by_key(most, |it| it.0);
        keyed.truncate(most);
    }
    keyed.sort_unstable_by_key(|it| it.0);
    keyed.into_iter().map(|it| it.1).collect()
}
