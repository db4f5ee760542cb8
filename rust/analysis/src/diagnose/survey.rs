//! The one pass that finds every run's loops and profile.

use markov_archive::Column;
use serde::{Serialize, Serializer};

use super::profile::{Profile, Profiler};
use super::{Examiner, RUNS_A_TASK};
use crate::loops::bits::each;
use crate::loops::stretch::{Calls, Stretch};
use crate::loops::{Finder, Kind};
use markov_base::memory::large_vec;
use markov_base::{Result, Workers};

const KINDS: usize = Kind::NAMES.len();

pub struct Survey {
    pub names: Vec<String>,
    /// For each name in turn, a value for each run.
    pub columns: Vec<u32>,
    /// For each failed call, its run's place in the list, and its state.
    pub errors: (Vec<u32>, Vec<u16>),
    pub totals: Totals,
}

/// Sums over the runs.
#[derive(Default, Serialize)]
pub struct Totals {
    pub steps_with_call: u64,
    pub steps_with_output: u64,
    pub failed_checks: u64,
    pub signed_failed_checks: u64,
    pub runs_with_call_costs: u64,
    /// Runs that only have a total cost, which is spread evenly over their steps.
    pub runs_with_spread_cost: u64,
    /// By kind of loop. Whole numbers add up alike in any order.
    #[serde(serialize_with = "by_name")]
    pub picodollars: [i128; KINDS],
}

fn by_name<S: Serializer>(sums: &[i128; KINDS], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(Kind::NAMES.iter().zip(sums))
}

impl Totals {
    #[inline]
    fn add(&mut self, steps: &Stretch<'_>) {
        self.steps_with_call += u64::from(steps.with_call.count_ones());
        self.steps_with_output += u64::from(steps.with_output.count_ones());
        for place in each(steps.failed & steps.checks) {
            self.failed_checks += 1;
            self.signed_failed_checks += u64::from(steps.of.signatures[place as usize] != 0);
        }
    }

    fn plus(mut self, other: &Self) -> Self {
        self.picodollars.iter_mut().zip(other.picodollars).for_each(|(sum, more)| *sum += more);
        self.steps_with_call += other.steps_with_call;
        self.steps_with_output += other.steps_with_output;
        self.failed_checks += other.failed_checks;
        self.signed_failed_checks += other.signed_failed_checks;
        self.runs_with_call_costs += other.runs_with_call_costs;
        self.runs_with_spread_cost += other.runs_with_spread_cost;
        self
    }
}

impl Examiner {
    pub fn survey(&self, runs: &[u32], workers: &Workers<'_>) -> Result<Survey> {
        let of_loops = |what| Kind::NAMES.map(|kind| format!("{kind}_{what}"));
        let own = Profile::NAMES.iter().map(|&name| name.to_owned());
        let names: Vec<_> = own.chain(of_loops("loops")).chain(of_loops("steps")).collect();

        let mut columns = large_vec(names.len() * runs.len(), || 0);
        let mut tasks: Vec<_> = runs.chunks(RUNS_A_TASK).map(|runs| (runs, Vec::new())).collect();
        for column in columns.chunks_mut(runs.len().max(1)) {
            tasks.iter_mut().zip(column.chunks_mut(RUNS_A_TASK)).for_each(|(t, c)| t.1.push(c));
        }
        let (errors, totals) = workers.map_with(
            tasks.into_iter().enumerate(),
            Totals::default,
            |totals, (task, (runs, mut columns))| {
                Ok(self.survey_some(runs, task * RUNS_A_TASK, &mut columns, totals))
            },
        )?;
        let totals = totals.iter().fold(Totals::default(), Totals::plus);
        Ok(Survey { names, columns, errors: errors.into_iter().flatten().unzip(), totals })
    }

    /// Returns the failed calls.
    fn survey_some(
        &self,
        runs: &[u32],
        first_row: usize,
        columns: &mut [&mut [u32]],
        totals: &mut Totals,
    ) -> Vec<(u32, u16)> {
        let (mut finder, mut calls, mut errors) = (Finder::default(), Calls::default(), Vec::new());
        let events = &*self.archive.events;
        for (row, &run) in runs.iter().enumerate() {
            self.fetch_ahead(&events.states, runs, row);
            self.fetch_ahead(&events.flags, runs, row);
            for hashes in [&events.calls, &events.outputs, &events.signatures] {
                self.fetch_ahead(hashes, runs, row);
            }
            let mut profiler = Profiler::default();
            finder.restart();
            self.walk(run, &mut calls, |steps| {
                finder.observe(steps);
                profiler.observe(steps);
                totals.add(steps);
                for place in each(steps.failed) {
                    errors.push(((first_row + row) as u32, steps.of.states[place as usize]));
                }
            });
            finder.finish();

            let (mut episodes, mut steps) = ([0; KINDS], [0; KINDS]);
            finder.record.episodes.iter().for_each(|found| episodes[found.kind as usize] += 1);
            for marks in finder.record.steps() {
                (0..KINDS).for_each(|kind| steps[kind] += marks[kind].count_ones());
            }
            self.add_costs(run, &finder, steps, totals);
            let (own, of_loops) = columns.split_at_mut(Profile::NAMES.len());
            for (column, &value) in own.iter_mut().zip(&profiler.finish().0.values()) {
                column[row] = value;
            }
            for (column, &value) in of_loops.iter_mut().zip([episodes, steps].as_flattened()) {
                column[row] = value;
            }
        }
        errors
    }

    #[inline]
    fn add_costs(&self, run: u32, finder: &Finder, steps: [u32; KINDS], totals: &mut Totals) {
        let (runs, mut dollars) = (&*self.archive.runs, [0.0; KINDS]);
        let span = runs.span(run as usize);
        let of_calls = self.costs.as_ref().map_or(&[][..], |costs| &costs[span.clone()]);
        if of_calls.iter().any(|cost| cost.is_finite()) {
            for (marks, costs) in finder.record.steps().zip(of_calls.chunks(64)) {
                for (sum, marks) in dollars.iter_mut().zip(marks) {
                    let costs = each(marks).map(|place| costs[place as usize]);
                    *sum += costs.filter(|cost| cost.is_finite()).sum::<f64>();
                }
            }
            totals.runs_with_call_costs += 1;
        } else if runs.numbers(Column::CostUsd)[run as usize].is_finite() {
            let a_step = runs.numbers(Column::CostUsd)[run as usize] / span.len().max(1) as f64;
            (0..KINDS).for_each(|kind| dollars[kind] = f64::from(steps[kind]) * a_step);
            totals.runs_with_spread_cost += 1;
        } else {
            return;
        }
        for (sum, dollars) in totals.picodollars.iter_mut().zip(dollars) {
            *sum += i128::from((dollars * 1e12 + 0.5) as i64);
        }
    }
}
