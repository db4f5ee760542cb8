//! What a finding is about.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::episode::Episode;
use super::missing::Missing;
use super::recovery::Recovery;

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
