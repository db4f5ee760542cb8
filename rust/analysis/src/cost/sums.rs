//! The ledger's accounts, summed over a view's runs.

use std::collections::{BTreeMap, BTreeSet};

use markov_base::{Result, Workers};

use crate::ledger::{BySource, Ledger, Source, TurnCost};
use crate::prices::StepPrices;
use crate::view::View;

#[derive(Clone, Copy, Default)]
pub struct ProgramSum {
    /// Of its results, in all later turns.
    pub usd: f64,
    pub tokens: f64,
    pub calls: f64,
}

pub struct Sums {
    /// By position in [`Ledger::tariffs`]; `None` where nothing was spent.
    pub by_tariff: Vec<Option<BySource>>,
    /// By state code: dollars, and the steps that have a price.
    pub by_state: Vec<(f64, u64)>,
}

impl View {
    /// In the order of the runs, on one thread: it only adds, and rounding is then always the same.
    pub fn cost_sums(&self, ledger: &Ledger, workers: &Workers<'_>) -> Result<Sums> {
        let mut by_tariff = vec![None; ledger.tariffs.len()];
        let mut by_state = vec![(0.0, 0); self.states().len()];
        for part in self.parts() {
            workers.checkpoint()?;
            for run in self.runs_in(part) {
                let account = &ledger.runs[run.row()];
                for line in &account.lines {
                    let sums: &mut BySource =
                        by_tariff[line.tariff as usize].get_or_insert_default();
                    sums.iter_mut().zip(line.usd).for_each(|(sum, usd)| *sum += usd);
                }
                let prices = self.step_prices(run);
                // Calls' own costs can pass the total that a table states for their run.
                let own = match prices {
                    StepPrices::Each(each) => prices.of_steps(0..each.len()),
                    _ => 0.0,
                };
                let scale = account.cost.filter(|&cost| own > cost).map_or(1.0, |cost| cost / own);
                for (step, &state) in run.states().iter().enumerate().filter(|_| prices.is_known())
                {
                    let sum = &mut by_state[usize::from(state)];
                    sum.0 += match account.steps.get(step) {
                        Some(cost) => cost.result_usd + cost.reply_usd + cost.fixed_usd,
                        None => prices.of(step) * scale,
                    };
                    sum.1 += 1;
                }
            }
        }
        Ok(Sums { by_tariff, by_state })
    }

    /// What the results of each program cost to carry, with each run multiplied by its weight.
    pub fn cost_by_program(
        &self,
        ledger: &Ledger,
        weights: Option<&[f64]>,
        workers: &Workers<'_>,
    ) -> Result<Vec<(String, ProgramSum)>> {
        let is_itemised = self.runs().any(|run| !ledger.runs[run.row()].steps.is_empty());
        let programs = if is_itemised { self.programs(workers)? } else { None };
        let Some(programs) = programs else { return Ok(Vec::new()) };
        let mut sums = vec![ProgramSum::default(); programs.names.len()];
        for (at, run) in self.runs().enumerate() {
            let weight = weights.map_or(1.0, |weights| weights[at]);
            for (step, &code) in
                ledger.runs[run.row()].steps.iter().zip(&programs.codes[run.span()])
            {
                let sum = &mut sums[code as usize];
                sum.usd += weight * step.result_usd;
                sum.tokens += weight * f64::from(step.result_tokens);
                sum.calls += weight;
            }
        }
        Ok(programs.names.iter().cloned().zip(sums).filter(|it| it.1.usd > 0.0).collect())
    }

    /// The models without a price whose tokens no recorded cost covers, and the runs of each.
    pub fn unpriced_models<'a>(&self, ledger: &'a Ledger) -> BTreeMap<&'a str, u64> {
        let mut runs = BTreeMap::new();
        for run in self.runs() {
            let tariffs = ledger.runs[run.row()].gaps.unpriced.iter();
            let models: BTreeSet<_> =
                tariffs.map(|&at| ledger.tariffs[at as usize].0.as_str()).collect();
            models.into_iter().for_each(|model| *runs.entry(model).or_default() += 1);
        }
        runs
    }

    /// For each run, the tokens in its prefix; NaN if it does not say what each turn used.
    pub fn prefixes(&self, ledger: &Ledger) -> Vec<f64> {
        let prefix = |first: &TurnCost| f64::from(first.held[Source::Prefix as usize]);
        self.runs()
            .map(|run| ledger.runs[run.row()].turns.first().map_or(f64::NAN, prefix))
            .collect()
    }
}
