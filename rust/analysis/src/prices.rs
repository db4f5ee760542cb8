//! What runs, turns and steps cost, for every finding that names dollars.

use markov_archive::TurnRef;

use crate::ledger::RunAccount;
use crate::view::{RunRef, View};

/// The price of each of one run's steps.
#[derive(Clone, Copy)]
pub enum StepPrices<'a> {
    Unknown,
    /// The run has only a total, which is spread evenly.
    Spread(f64),
    /// As the source records them; NaN for a step that has none.
    Each(&'a [f64]),
    /// What would have been saved without the step.
    Ledger(&'a RunAccount),
}

impl StepPrices<'_> {
    #[inline]
    pub fn is_known(self) -> bool {
        !matches!(self, Self::Unknown)
    }

    #[inline]
    pub fn is_spread(self) -> bool {
        matches!(self, Self::Spread(_))
    }

    /// In dollars; nothing where unknown.
    #[inline]
    pub fn of(self, step: usize) -> f64 {
        match self {
            Self::Spread(each) => each,
            Self::Each(prices) if prices[step].is_finite() => prices[step],
            Self::Ledger(account) => account.saved_without(std::iter::once(step)),
            _ => 0.0,
        }
    }

    /// Of several steps together, which ascend. It can be less than the sum of their prices, in
    /// which one step's result is paid for again by each later one.
    #[inline]
    pub fn of_steps(self, steps: impl IntoIterator<Item = usize>) -> f64 {
        match self {
            Self::Unknown => 0.0,
            Self::Spread(each) => each * steps.into_iter().count() as f64,
            Self::Each(_) => steps.into_iter().fold(0.0, |sum, step| sum + self.of(step)),
            Self::Ledger(account) => account.saved_without(steps.into_iter()),
        }
    }
}

impl View {
    /// By position among the events.
    pub(crate) fn call_costs(&self) -> Option<&[f64]> {
        self.details()?.costs()
    }

    #[inline]
    pub(crate) fn account(&self, run: RunRef<'_>) -> Option<&RunAccount> {
        self.ledger().map(|ledger| &ledger.runs[run.row()])
    }

    /// Recorded, or else estimated.
    #[inline]
    pub fn run_price(&self, run: RunRef<'_>) -> Option<f64> {
        Some(run.cost()).filter(|cost| cost.is_finite()).or_else(|| self.account(run)?.cost)
    }

    pub fn is_estimate(&self, run: RunRef<'_>) -> bool {
        !run.cost().is_finite() && self.account(run).is_some_and(|it| !it.lines.is_empty())
    }

    #[inline]
    pub fn step_prices(&self, run: RunRef<'_>) -> StepPrices<'_> {
        if let Some(account) = self.account(run).filter(|account| !account.turns.is_empty()) {
            return StepPrices::Ledger(account);
        }
        let own = self.call_costs().map_or(&[][..], |costs| &costs[run.span()]);
        if own.iter().any(|cost| cost.is_finite()) {
            return StepPrices::Each(own);
        }
        let spread = |cost: f64| StepPrices::Spread(cost / run.span().len().max(1) as f64);
        self.run_price(run).map_or(StepPrices::Unknown, spread)
    }

    /// What a step's result cost in all later turns, if the run says what each turn used.
    pub fn carried_cost(&self, run: RunRef<'_>, step: usize) -> Option<f64> {
        self.account(run)?.steps.get(step).map(|step| step.result_usd)
    }

    /// What one reply cost, if that is known.
    pub fn turn_price(&self, turn: TurnRef<'_>) -> Option<f64> {
        let price = self.ledger().map(|ledger| ledger.turn_prices[turn.row]);
        price.filter(|price| price.is_finite()).or_else(|| turn.cost_usd())
    }
}
