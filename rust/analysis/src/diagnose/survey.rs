//! The one pass that finds every run's loops and profile.

use std::ops::Range;

use markov_base::memory::filled;
use markov_base::{Result, Workers};

use super::evidence::Evidence;
use super::misses::Misses;
use super::profile::{Profile, Profiler, counts};
use crate::loops::bits::each;
use crate::loops::episodes::KINDS;
use crate::loops::stretch::{StepColumns, Stretch};
use crate::loops::{Finder, LoopKind};
use crate::prices::StepPrices;
use crate::view::{RUNS_A_TASK, RUNS_AHEAD, View};

pub struct LoopSurvey {
    pub names: Vec<String>,
    /// For each name in turn, a value for each run.
    pub columns: Vec<u32>,
    /// For each failed call, its run and its state.
    pub errors: (Vec<u32>, Vec<u16>),
    pub totals: Vec<(&'static str, u64)>,
    /// By kind of loop. Whole numbers add up alike in any order.
    pub picodollars: [i128; KINDS],
}

counts! {
    /// Sums over the runs.
    SurveyTotals: u64,
    steps_with_call,
    steps_with_output,
    failed_checks,
    signed_failed_checks,
    runs_with_call_costs,
    /// Runs that only have a total cost, which is spread evenly over their steps.
    runs_with_spread_cost,
}

impl SurveyTotals {
    #[inline]
    fn add(&mut self, steps: &Stretch<'_>) {
        self.steps_with_call += u64::from(steps.with_call.count_ones());
        self.steps_with_output += u64::from(steps.with_output.count_ones());
        for place in each(steps.failed & steps.checks) {
            self.failed_checks += 1;
            let (of, at) = (steps.of, place as usize);
            self.signed_failed_checks += u64::from(of.signatures[at] | of.outputs[at] != 0);
        }
    }
}

type ThreadSums = (SurveyTotals, [i128; KINDS]);

impl View {
    pub fn survey(&self, workers: &Workers<'_>) -> Result<LoopSurvey> {
        let of_loops = |what| LoopKind::NAMES.map(|kind| format!("{kind}_{what}"));
        let own = Profile::NAMES.iter().chain(Evidence::NAMES).map(|&name| name.to_owned());
        let names: Vec<_> = own.chain(of_loops("loops")).chain(of_loops("steps")).collect();

        let mut columns = filled(0, names.len() * self.rows().len());
        let mut tasks: Vec<_> = self.parts().map(|part| (part, Vec::new())).collect();
        for column in columns.chunks_mut(self.rows().len().max(1)) {
            tasks.iter_mut().zip(column.chunks_mut(RUNS_A_TASK)).for_each(|(t, c)| t.1.push(c));
        }
        let (errors, sums) =
            workers.map_with(tasks, ThreadSums::default, |sums, (part, mut columns)| {
                Ok(self.survey_some(part, &mut columns, sums))
            })?;
        let total = |at: usize| sums.iter().map(|it| it.0.values()[at]).sum();
        let totals = SurveyTotals::NAMES.iter().copied().zip((0..).map(total)).collect();
        let picodollars = std::array::from_fn(|kind| sums.iter().map(|it| it.1[kind]).sum());
        let errors = errors.into_iter().flatten().unzip();
        Ok(LoopSurvey { names, columns, errors, totals, picodollars })
    }

    /// Returns the failed calls.
    fn survey_some(
        &self,
        part: Range<usize>,
        columns: &mut [&mut [u32]],
        sums: &mut ThreadSums,
    ) -> Vec<(u32, u16)> {
        let (mut finder, mut calls) = (Finder::default(), StepColumns::default());
        let (first_row, mut errors) = (part.start, Vec::new());
        for (row, run) in self.runs_in(part).enumerate() {
            if let Some(ahead) = self.run(first_row + row + RUNS_AHEAD) {
                ahead.fetch_steps();
            }
            let (mut profiler, mut misses) = (Profiler::default(), Misses::default());
            finder.restart();
            run.walk(&mut calls, |steps| {
                finder.observe(steps);
                profiler.observe(steps);
                misses.observe(steps);
                sums.0.add(steps);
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
            add_costs(self.step_prices(run), &finder, steps, sums);
            let (own, others) = columns.split_at_mut(Profile::NAMES.len());
            let (of_evidence, of_loops) = others.split_at_mut(Evidence::NAMES.len());
            let evidence = Evidence::of(&misses.finish(), &finder.record);
            // The columns start as zeros, and most runs have nothing to add.
            for (column, value) in
                of_evidence.iter_mut().zip(evidence.values()).filter(|it| it.1 > 0)
            {
                column[row] = value;
            }
            for (column, &value) in own.iter_mut().zip(&profiler.finish().0.values()) {
                column[row] = value;
            }
            for (column, &value) in of_loops.iter_mut().zip([episodes, steps].as_flattened()) {
                column[row] = value;
            }
        }
        errors
    }
}

#[inline]
fn add_costs(prices: StepPrices<'_>, finder: &Finder, steps: [u32; KINDS], sums: &mut ThreadSums) {
    if !prices.is_known() {
        return;
    }
    let (totals, picodollars) = sums;
    let dollars: [f64; KINDS] = if prices.is_spread() {
        totals.runs_with_spread_cost += 1;
        steps.map(|steps| f64::from(steps) * prices.of(0))
    } else {
        totals.runs_with_call_costs += 1;
        std::array::from_fn(|kind| {
            let marks = finder.record.steps().zip((0..).step_by(64));
            prices.of_steps(
                marks.flat_map(|(it, first)| each(it[kind]).map(move |at| first + at as usize)),
            )
        })
    };
    for (sum, dollars) in picodollars.iter_mut().zip(dollars) {
        *sum += i128::from((dollars * 1e12 + 0.5) as i64);
    }
}
