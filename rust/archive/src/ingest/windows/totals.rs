//! What the windows add up to.

use std::collections::{BTreeMap, BTreeSet};

use markov_tables::columns::Column;
use markov_tables::labels::NO_LABEL;
use serde::Serialize;

use super::stash::Keys;
use crate::archive::Archive;
use crate::end::End;
use crate::ingest::index::{Fingerprint, Keyed};
use crate::spill::Spill;

#[derive(Default, Serialize)]
pub struct Totals {
    pub runs: u64,
    /// A run without one is a task of its own.
    tasks: u64,
    subagent_steps: u64,
    empty_runs: u64,
    missing_verdicts: u64,
    /// The main agents', for every state that the archive would list.
    pub steps_by_state: BTreeMap<String, u64>,
}

impl Totals {
    /// Of the table of events.
    pub fn rows(&self) -> u64 {
        self.steps_by_state.values().sum::<u64>() + self.subagent_steps
    }
}

pub struct Adder<'a> {
    totals: Totals,
    tasks: Keys<'a>,
    groups: BTreeSet<String>,
}

impl<'a> Adder<'a> {
    pub fn new(spill: &'a Spill) -> Self {
        Self { totals: Totals::default(), tasks: Keys::new(spill), groups: BTreeSet::new() }
    }

    pub fn add(&mut self, window: &Archive) {
        let (totals, runs) = (&mut self.totals, &*window.runs);
        let (tasks, mut steps) = (runs.labels(Column::TaskId), vec![0; window.states.len()]);
        let mut is_used = vec![false; tasks.names.len()];
        for run in 0..runs.len() {
            window.states_of(run).iter().for_each(|&state| steps[usize::from(state)] += 1);
            totals.empty_runs += u64::from(runs.span(run).is_empty());
            totals.missing_verdicts += u64::from(runs.ends[run] == End::Unknown);
            totals.tasks += u64::from(tasks.of_run[run] == NO_LABEL);
            is_used[tasks.of_run[run] as usize] = true;
        }
        totals.runs += runs.len() as u64;
        totals.subagent_steps += runs.subagents.iter().map(|it| it.span.len() as u64).sum::<u64>();
        for (state, steps) in window.states.iter().zip(steps) {
            *totals.steps_by_state.entry(state.clone()).or_default() += steps;
        }
        for task in (1..is_used.len()).filter(|&task| is_used[task]) {
            self.tasks.add(Fingerprint::of_id(tasks.names.get(task)).words(), [0; 2]);
        }
        self.groups.extend(window.groups.names.iter().cloned());
    }

    /// With the names of the groups, sorted.
    pub fn finish(self) -> (Totals, Vec<String>) {
        let Self { mut totals, tasks, groups } = self;
        tasks.all(|_| {
            totals.tasks += 1;
            true
        });
        (totals, groups.into_iter().collect())
    }
}
