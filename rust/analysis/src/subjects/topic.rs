//! What a finding is about, and where it shows.

use hashbrown::HashSet;
use markov_archive::Column;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::missing::Missing;
use super::recovery::{Recovery, Way};
use crate::loops::bits::each;
use crate::view::{RunRef, View};

/// What it takes to recur. Runs of one task meet the same errors, so those count by task.
pub const FEWEST_RUNS: usize = 3;
const FEWEST_TASKS: usize = 5;

/// Equal for the same thing in any view of one archive. Programs are given by their codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Topic {
    /// The key of the harness's complaint.
    Refusal(u32),
    Error(u32),
    /// The error's signature, and the key of the path that does not exist.
    Path(u32, u32),
    Failing(u32),
    Empty(u32),
    /// Its first two programs.
    Routine(u32, u32),
}

pub fn key(text: &str) -> u32 {
    xxh3_64(text.as_bytes()) as u32
}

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

/// What is said of a topic, whichever steps it ends up with.
#[derive(Default, Serialize)]
pub struct Story {
    /// The error or the complaint; for a tool, its commonest error.
    pub error: Option<String>,
    /// For a tool, the share of its episodes that begin with that error.
    pub error_share: Option<f64>,
    pub path: Option<String>,
    pub missing: Option<Missing>,
    /// Whether it is one path that is missing, and not any that the agent guessed.
    pub is_named: bool,
    /// The one that most often raises it, or those of a routine.
    pub programs: Vec<String>,
    /// Whether that is one that changes things.
    pub is_change: bool,
    /// How often it happened, and how often it could have.
    pub times: u64,
    pub out_of: Option<u64>,
    pub recovery: Option<Recovery>,
}

pub struct Candidate {
    pub topic: Topic,
    pub story: Story,
    /// In the order of the view.
    pub episodes: Vec<Episode>,
    /// With fewer steps left to it than this, it is no finding.
    pub fewest_steps: u64,
    /// For those that are replies and no steps, the price of each episode.
    pub reply_prices: Option<Vec<Option<f64>>>,
}

impl Candidate {
    pub fn new(topic: Topic, mut story: Story, episodes: Vec<Episode>) -> Self {
        story.times = episodes.iter().map(|it| u64::from(it.failures.count_ones().max(1))).sum();
        Self { topic, story, episodes, fewest_steps: 0, reply_prices: None }
    }

    pub fn wasted(&self) -> u64 {
        self.episodes.iter().map(|it| u64::from(it.wasted.count_ones())).sum()
    }
}

/// Whether these are of enough runs and tasks to be a habit, and no accident of one task.
pub fn recur(view: &View, episodes: &[Episode]) -> bool {
    let runs = episodes.chunk_by(|a, b| a.run == b.run).map(|of_run| of_run[0].in_view(view));
    if runs.clone().nth(FEWEST_RUNS - 1).is_none() {
        return false;
    }
    let (tasks, untasked) = count_tasks(runs);
    untasked >= FEWEST_RUNS
        || tasks + untasked >= FEWEST_TASKS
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
