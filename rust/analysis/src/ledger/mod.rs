//! What each run cost, and what the money bought. docs/cost.md gives the method.

mod account;
mod context;
mod entries;
mod itemise;
mod rates;
mod usage;

use markov_archive::Turns;
use markov_base::{Result, Workers};

pub use entries::{BySource, Gaps, Line, RunAccount, SOURCES, Source, StepCost, TurnCost};
pub use rates::{Rates, Tariff, Used};
pub use usage::{Day, Usage};

const RUNS_A_TASK: usize = 64;

/// An account for each of an archive's runs, by row.
pub struct Ledger {
    pub runs: Vec<RunAccount>,
    /// The models and days that [`Line::tariff`] numbers, and whether each has a price.
    pub tariffs: Vec<(String, Day, bool)>,
    /// Kept, so that no other pass has to gather them again.
    pub turns: Option<Turns>,
    /// By row of [`Turns`]; NaN where unknown.
    pub turn_prices: Vec<f64>,
}

impl Ledger {
    /// `tariffs` answer [`Usage::wanted`], in its order.
    pub fn new(usage: Usage, tariffs: &[Tariff], workers: &Workers<'_>) -> Result<Self> {
        let count = usage.archive.runs.len();
        let tasks = workers.map((0..count).step_by(RUNS_A_TASK), |first| {
            let rows = first..count.min(first + RUNS_A_TASK);
            let mut prices = Vec::new();
            let runs = rows.map(|row| account::of_run(&usage, tariffs, row, &mut prices));
            Ok((runs.collect::<Vec<_>>(), prices))
        })?;
        let (mut runs, mut turn_prices) = (Vec::with_capacity(count), Vec::new());
        for (accounts, prices) in tasks {
            runs.extend(accounts);
            turn_prices.extend(prices);
        }
        debug_assert_eq!(turn_prices.len(), usage.turns.as_ref().map_or(0, Turns::rows));
        let named = usage.wanted.into_iter().zip(tariffs);
        let tariffs = named.map(|((model, day), it)| (model, day, it.is_known()));
        Ok(Self { runs, tariffs: tariffs.collect(), turns: usage.turns, turn_prices })
    }
}
