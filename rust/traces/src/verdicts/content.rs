//! What a verdict file says.

use std::path::Path;
use std::sync::Arc;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use crate::run::{Run, Submission};

pub const FORMAT: &str = "verdicts";

#[derive(Serialize, Deserialize)]
pub struct Verdicts {
    #[serde(with = "markov_base::message::path")]
    pub file: Arc<Path>,
    pub content: Content,
}

#[derive(Serialize, Deserialize)]
pub enum Content {
    /// A SWE-bench report. One that lists only the passes fails every other task.
    Tasks {
        results: HashMap<String, TaskResult>,
        others_failed: bool,
    },
    Trial(Box<Trial>),
    /// The report of a verifier's tests.
    Tests(Submission),
    /// A job's summary, which repeats its trials.
    Summary,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct TaskResult {
    pub passed: bool,
    pub submission: Submission,
}

/// The result of a Harbor or Terminal-Bench trial.
#[derive(Serialize, Deserialize)]
pub struct Trial {
    /// A run without calls.
    pub run: Run,
    /// The names of its steps, in the order in which they ran.
    pub steps: Vec<String>,
}

impl Verdicts {
    pub fn by_task(self) -> Option<(HashMap<String, bool>, bool)> {
        let Content::Tasks { results, others_failed } = self.content else { return None };
        Some((results.into_iter().map(|(task, it)| (task, it.passed)).collect(), others_failed))
    }
}
