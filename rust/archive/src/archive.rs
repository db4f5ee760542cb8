//! Runs and their events, in memory. Every result is a function of an [`Archive`].

use std::sync::Arc;

use markov_base::{Facts, Result, message};
use serde::{Deserialize, Serialize};

use crate::details::Details;
use crate::events::Events;
use crate::groups::Groups;
use crate::runs::Runs;

/// Raise the number whenever the fields of anything in an archive change.
const PICKLE_TAG: &str = "markov_fast.archive 3";

#[derive(Debug, thiserror::Error)]
#[error(
    "this pickled archive is damaged, or from another version of markov_fast. Load its sources \
     again, and use convert to keep an archive."
)]
struct ForeignPickle;

impl Facts for ForeignPickle {}

#[derive(Clone, Serialize, Deserialize)]
pub struct Archive {
    /// State names, by code.
    pub states: Vec<String>,
    pub events: Arc<Events>,
    pub runs: Arc<Runs>,
    pub groups: Groups,
    pub details: Option<Arc<Details>>,
}

impl Archive {
    /// The main agent's states in one run.
    #[inline]
    pub fn states_of(&self, run: usize) -> &[u16] {
        &self.events.states[self.runs.span(run)]
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        message::encode(PICKLE_TAG, self)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Ok(message::decode(PICKLE_TAG, bytes).ok_or(ForeignPickle)?)
    }
}
