//! What all the sorters and shares of one attempt agree on, and why an attempt may fail.

use markov_base::{Facts, Result};
use markov_sources::Holds;
use serde::{Deserialize, Serialize};

use crate::ingest::label::Label;
use crate::ingest::picks::MOST_SHARES;
use crate::ingest::plan::Plan;

/// So that a thread seldom finds a share in another's hands.
const SHARES_A_THREAD: usize = 4;
/// Few enough to be put in order within the cache.
const PILED_ROWS: u64 = 1 << 19;
/// What one task on a cluster gathers, if there are few workers.
const GATHERED_ROWS: u64 = 1 << 26;

/// Users never see these: counting starts again in another way.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, thiserror::Error)]
pub enum Setback {
    #[error("events arrive out of order")]
    Disordered { are_mixed: bool },
    #[error("a run has no row in the runs table, and the warning needs its id")]
    Unnamed,
    #[error("the input has a fault, or needs the full reading")]
    Irregular,
}

impl Facts for Setback {}

impl Setback {
    /// Any fault of the input is one, since another may come before it.
    pub fn of<T>(result: Result<T>) -> Result<Result<T, Self>> {
        match result {
            Err(fault) if fault.is_in_the_data() => {
                Ok(Err(fault.facts().copied().unwrap_or(Self::Irregular)))
            }
            result => result.map(Ok),
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Rules {
    pub shares: usize,
    /// Whether shares keep their events, to put them in order at the end.
    pub(super) piles: bool,
    /// Whether lots carry ids.
    pub(super) names: bool,
    is_on_cluster: bool,
    pub(super) group: Option<Label>,
    /// `None` without a runs table.
    pub(super) joins_on: Option<Vec<Label>>,
    /// Labels for which a runs table overrules the events.
    pub(super) overruled: Vec<Label>,
    /// Of all shares together, as far as the headers tell.
    pub(super) listed_runs: usize,
    pub(super) rows: u64,
}

impl Rules {
    /// `None` for traces, for a join without ids, and for groups that go by the roster's numbers.
    pub(in crate::ingest) fn on_threads(plan: &Plan<'_>, threads: usize) -> Option<Self> {
        let has_traces = plan.holding(|it| !matches!(it, Holds::Runs | Holds::Events)).count() > 0;
        (!has_traces && plan.aim.joins_on_id && plan.groups.is_none()).then(|| Self {
            shares: threads.saturating_mul(SHARES_A_THREAD).min(MOST_SHARES),
            piles: false,
            names: false,
            is_on_cluster: false,
            group: plan.aim.group,
            joins_on: plan.runs_tables().next().map(|_| plan.joins_on.clone()),
            overruled: plan.overruled(),
            listed_runs: plan.listed_runs(),
            rows: plan.rows(),
        })
    }

    /// Ids are sent from the first, since a cluster would learn only at the end that it needs one.
    pub(in crate::ingest) fn on_cluster(self, slots: usize) -> Self {
        let shares = slots.max((self.rows / GATHERED_ROWS) as usize).clamp(1, MOST_SHARES);
        Self { shares, names: self.joins_on.is_some(), is_on_cluster: true, ..self }
    }

    /// Whether steps may come as briefs, which have no names and are never renumbered.
    pub(super) fn has_briefs(&self) -> bool {
        self.piles && !self.names && !self.is_on_cluster
    }

    /// The rules of the next attempt, if there are any that get past this.
    pub(in crate::ingest) fn after(self, setback: Setback) -> Option<Self> {
        match setback {
            Setback::Disordered { are_mixed: true } if !self.piles => {
                let shares = self.shares.max((self.rows / PILED_ROWS) as usize).min(MOST_SHARES);
                Some(Self { shares, piles: true, ..self })
            }
            Setback::Unnamed if !self.names => Some(Self { names: true, ..self }),
            _ => None,
        }
    }
}
