//! The one pass that finds every run's loops and profile.

use serde::{Serialize, Serializer};

use super::profile::{Profile, Profiler};
use super::{Examiner, RUNS_A_TASK};
use crate::loops::{Finder, Kind, role};
use crate::memory::large_vec;
use crate::{Result, Workers};

const KINDS: usize = Kind::NAMES.len();

pub struct Survey {
    pub names: Vec<String>,
    /// For each name in turn, a value for each run.
    pub columns: Vec<u32>,
    pub totals: Totals,
}

/// Sums over the runs.
#[derive(Serialize)]
pub struct Totals {
    /// By state code.
    pub errors: Vec<u64>,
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
    fn new(states: usize) -> Self {
        Self {
            errors: vec![0; states],
            steps_with_call: 0,
            steps_with_output: 0,
            failed_checks: 0,
            signed_failed_checks: 0,
            runs_with_call_costs: 0,
            runs_with_spread_cost: 0,
            picodollars: [0; KINDS],
        }
    }

    fn plus(mut self, other: &Self) -> Self {
        self.errors.iter_mut().zip(&other.errors).for_each(|(sum, more)| *sum += more);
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
        let no_totals = || Totals::new(self.roles.len());
        let scratch = || (Finder::default(), no_totals());
        let (_, scratches) = workers.map_with(tasks, scratch, |(finder, totals), mut task| {
            for (row, &run) in task.0.iter().enumerate() {
                let profile = self.walk(run, finder, totals);
                let (mut episodes, mut steps) = ([0; KINDS], [0; KINDS + 1]);
                if !finder.episodes().is_empty() {
                    finder.episodes().iter().for_each(|found| episodes[found.kind as usize] += 1);
                    finder.marks().iter().for_each(|&mark| steps[place(mark)] += 1);
                }
                self.add_costs(run, finder.marks(), steps, totals);
                let mut cells = task.1.iter_mut();
                profile.values().chain(episodes).chain(steps).for_each(|value| {
                    cells.next().into_iter().for_each(|column| column[row] = value);
                });
            }
            Ok(())
        })?;
        let totals = scratches.iter().fold(no_totals(), |sum, (_, totals)| sum.plus(totals));
        Ok(Survey { names, columns, totals })
    }

    fn walk(&self, run: u32, finder: &mut Finder, totals: &mut Totals) -> Profile {
        let mut profiler = Profiler::default();
        finder.restart();
        for step in self.steps(run) {
            finder.observe(step);
            profiler.observe(step);
            if step.failed() {
                totals.errors[usize::from(step.state)] += 1;
                totals.failed_checks += u64::from(step.has(role::CHECK));
                totals.signed_failed_checks +=
                    u64::from(step.has(role::CHECK) & (step.signature != 0));
            }
        }
        finder.finish();
        let known = |hashes: &[u32]| {
            let hashes = hashes.get(self.archive.runs.span(run as usize)).unwrap_or_default();
            u64::from(hashes.iter().map(|&hash| u32::from(hash != 0)).sum::<u32>())
        };
        totals.steps_with_call += known(&self.archive.events.calls);
        totals.steps_with_output += known(&self.archive.events.outputs);
        profiler.finish().0
    }

    fn add_costs(
        &self,
        run: u32,
        marks: &[Option<Kind>],
        steps: [u32; KINDS + 1],
        totals: &mut Totals,
    ) {
        let (runs, mut dollars) = (&*self.archive.runs, [0.0; KINDS + 1]);
        let of_calls = self.costs.as_ref().map_or(&[][..], |costs| &costs[runs.span(run as usize)]);
        if of_calls.iter().any(|cost| cost.is_finite()) {
            let priced = marks.iter().zip(of_calls).filter(|(_, cost)| cost.is_finite());
            priced.for_each(|(&mark, cost)| dollars[place(mark)] += cost);
            totals.runs_with_call_costs += 1;
        } else if runs.costs[run as usize].is_finite() {
            let a_step = runs.costs[run as usize] / marks.len().max(1) as f64;
            dollars = steps.map(|steps| f64::from(steps) * a_step);
            totals.runs_with_spread_cost += 1;
        }
        for (sum, dollars) in totals.picodollars.iter_mut().zip(dollars) {
            *sum += i128::from((dollars * 1e12 + 0.5) as i64);
        }
    }
}

/// A kind's place in a tally, whose last place is for steps in no loop.
fn place(mark: Option<Kind>) -> usize {
    mark.map_or(KINDS, |kind| kind as usize)
}
