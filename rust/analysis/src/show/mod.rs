//! One run, call by call.

mod align;

use markov_archive::{CallRecord, Column, NameParts};
use markov_calls::Outcome;

use crate::view::{RunRef, View};

/// What a step cost, and the part of that which later turns paid for its result.
pub type StepCost = (f64, Option<f64>);

impl View {
    /// Rows of the archive.
    pub fn runs_named(&self, parts: &NameParts<'_>) -> Vec<u32> {
        self.archive().runs_named(parts)
    }

    pub fn own_variant(&self, run: RunRef<'_>) -> Option<String> {
        self.archive().own_variant(run.row())
    }

    pub fn transcript(&self, run: RunRef<'_>) -> Vec<CallRecord> {
        self.archive().transcript(run.row(), self.namer())
    }

    /// Those of the first `most` steps that did not end well, each with its outcome and its error.
    pub fn mishaps(&self, run: RunRef<'_>, most: usize) -> Vec<(usize, &'static str, String)> {
        let errors = self.details().map(|details| details.text_of(Column::ErrorSignature));
        let failed = run.failed_steps();
        let mishap = |(step, position): (usize, usize)| {
            let outcome = self.archive().outcome(position, self.namer()).unwrap_or(Outcome::Ok);
            let error = || errors.as_ref().map(|it| it.string(position)).unwrap_or_default();
            let is_amiss = outcome != Outcome::Ok || failed.binary_search(&(step as u32)).is_ok();
            is_amiss.then(|| (step, outcome.name(), error()))
        };
        run.span().take(most).enumerate().filter_map(mishap).collect()
    }

    /// Of each of the main agent's steps. Empty if no more than the run's total is known.
    pub fn step_costs(&self, run: RunRef<'_>) -> Vec<StepCost> {
        let prices = self.step_prices(run);
        let steps = if prices.is_known() && !prices.is_spread() { run.span().len() } else { 0 };
        (0..steps).map(|step| (prices.of(step), self.carried_cost(run, step))).collect()
    }

    /// The steps that match in two runs, counted from 0 and ascending on both sides.
    pub fn aligned(&self, runs: [RunRef<'_>; 2]) -> Vec<(usize, usize)> {
        align::aligned(&self.archive().events, runs.map(RunRef::span))
    }
}
