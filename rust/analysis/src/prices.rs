//! What steps and turns cost, for every finding that names dollars.

use markov_archive::TurnRef;

use crate::view::{RunRef, View};

/// The price of each of one run's steps.
#[derive(Clone, Copy)]
pub enum StepPrices<'a> {
    Unknown,
    /// The run has only a total, which is spread evenly.
    Spread(f64),
    /// NaN for a step that has none.
    Each(&'a [f64]),
}

impl StepPrices<'_> {
    #[inline]
    pub fn is_known(self) -> bool {
        !matches!(self, Self::Unknown)
    }

    /// In dollars; nothing where unknown.
    #[inline]
    pub fn of(self, step: usize) -> f64 {
        match self {
            Self::Spread(each) => each,
            Self::Each(prices) if prices[step].is_finite() => prices[step],
            _ => 0.0,
        }
    }
}

impl View {
    /// By position among the events.
    pub(crate) fn call_costs(&self) -> Option<&[f64]> {
        self.details()?.costs()
    }

    #[inline]
    pub fn step_prices(&self, run: RunRef<'_>) -> StepPrices<'_> {
        let own = self.call_costs().map_or(&[][..], |costs| &costs[run.span()]);
        if own.iter().any(|cost| cost.is_finite()) {
            StepPrices::Each(own)
        } else if run.cost().is_finite() {
            StepPrices::Spread(run.cost() / run.span().len().max(1) as f64)
        } else {
            StepPrices::Unknown
        }
    }

    /// What one reply cost, if that is known.
    pub fn turn_price(&self, turn: TurnRef<'_>) -> Option<f64> {
        turn.cost_usd()
    }
}
