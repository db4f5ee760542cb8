//! What joining events to runs has shown, and the warnings that follow from it.

use markov_sources::{Account, Holds, Inputs};
use serde::{Deserialize, Serialize};

use super::plan::Plan;
use crate::negative;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Census {
    /// The runs that have a row in a runs table, and those of them that have no events.
    pub listed: usize,
    pub unclaimed: usize,
    pub repeated_rows: u64,
    /// The runs that have no row there.
    pub unlisted: u64,
    /// The place in the input and the name of the first of them.
    pub first_unlisted: (i64, String),
    pub steps: u64,
    pub subagent_steps: u64,
}

impl Census {
    /// For runs in the order of the input.
    pub fn add_unlisted(&mut self, place: i64, name: impl FnOnce() -> String) {
        if self.unlisted == 0 {
            self.first_unlisted = (place, name());
        }
        self.unlisted += 1;
    }

    /// Adds that of other runs.
    pub fn add(&mut self, other: Self) {
        if other.unlisted > 0 && (self.unlisted == 0 || other.first_unlisted < self.first_unlisted)
        {
            self.first_unlisted = other.first_unlisted;
        }
        self.listed += other.listed;
        self.unclaimed += other.unclaimed;
        self.repeated_rows += other.repeated_rows;
        self.unlisted += other.unlisted;
        self.steps += other.steps;
        self.subagent_steps += other.subagent_steps;
    }

    /// That of the inputs, with what reading and joining them has shown.
    pub fn account(&self, plan: &Plan<'_>, inputs: &Inputs) -> Account {
        let mut account = inputs.account.clone();
        account.columns = plan.renamed_columns().into_iter().collect();
        account.classified = plan.classifies();
        account.subagent_steps = self.subagent_steps;
        account.notes.extend(plan.reuse.note.clone());
        let turns = plan.holding(|it| it == Holds::Turns).filter(|it| !it.input.is_converted());
        account.notes.extend(turns.flat_map(|feed| negative::of_turns(&*feed.input.table)));
        let warnings = &mut account.warnings;
        warnings.extend(plan.feeds.iter().flat_map(|feed| feed.input.table.warnings()));
        warnings.extend(plan.warnings.iter().chain(&plan.reuse.warning).cloned());

        let Self { unlisted, first_unlisted: (_, example), .. } = self;
        let only_traces_are_unlisted =
            !inputs.has_chosen_runs && plan.holding(|h| h == Holds::TraceRuns).count() > 0;
        if *unlisted > 0 && plan.runs_tables().count() > 0 && !only_traces_are_unlisted {
            warnings.push(format!(
            "{unlisted} run(s) have no row in the runs table (joined on {}), such as {example}. \
             They are kept, without what that table would say of them.",
            plan.join_names()
        ));
        }
        let unclaimed = self.unclaimed;
        // Otherwise they are runs that made no call.
        if !plan.aim.joins_on_id || *unlisted > 0 {
            account.mismatches.rows = unclaimed;
        }
        if unclaimed > 0 && !plan.aim.joins_on_id {
            warnings.push(format!(
            "{unclaimed} row(s) of the runs table match no run on {} and, having no run_id, were \
             left out.",
            plan.join_names()
        ));
        } else if unclaimed > 0 && (*unlisted > 0 || unclaimed * 2 > self.listed) {
            warnings.push(format!(
            "{unclaimed} of the {} runs in the runs table have no events and count with length 0. \
             If they had calls, check that every events file was given and that the ids match.",
            self.listed
        ));
        }
        if self.repeated_rows > 0 {
            warnings.push(format!(
                "{} row(s) of the runs table repeat an earlier row's run; each run counts once.",
                self.repeated_rows
            ));
        }
        if self.subagent_steps > 0 && self.subagent_steps == self.steps {
            warnings.push(
            "Every event has an agent_id, so all are sub-agents' steps and the chains are empty. \
             Leave agent_id null for the main agent, or ignore it with --column agent_id= \
             (columns={'agent_id': None})."
                .into(),
        );
        }
        account
    }
}
