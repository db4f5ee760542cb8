//! Scores chains of rising order on runs that they were not fitted to.

use hashbrown::HashMap;
use markov_base::{Result, Workers};

use crate::view::View;

const FOLDS: usize = 5;
const HIGHEST_ORDER: usize = 4;
/// How many observations the next lower order's prediction is worth.
const PRIOR: f64 = 10.0;
/// Few enough that their product cannot underflow.
const CHANCES_A_LOGARITHM: usize = 6;
/// Stands before a run's first step, and after its last, whatever the verdict.
const EDGE: u16 = u16::MAX;

/// Numbers each pair of a context and a state, and counts it in each fold.
#[derive(Default)]
struct Pairs {
    numbers: HashMap<u64, u32>,
    counts: Vec<[u32; FOLDS]>,
}

impl Pairs {
    #[inline(always)]
    fn add(&mut self, context: u32, state: u16, fold: usize) -> u32 {
        let key = u64::from(context) << 16 | u64::from(state);
        let number = *self.numbers.entry(key).or_insert_with(|| {
            self.counts.push([0; FOLDS]);
            self.counts.len() as u32 - 1
        });
        self.counts[number as usize][fold] += 1;
        number
    }

    #[inline]
    fn outside(&self, number: u32, fold: usize) -> f64 {
        let counts = &self.counts[number as usize];
        f64::from(counts.iter().sum::<u32>() - counts[fold])
    }
}

/// One transition, at the order reached so far.
#[derive(Clone, Copy)]
struct Prediction {
    context: u32,
    outcome: u32,
    chance: f64,
}

impl View {
    /// For each order from 0, each run's log loss in bits under the counts of the other folds.
    /// Runs of one unit share a fold. Stops after the first order above 1 that is no better.
    pub fn held_out_losses(&self, units: &[u32], workers: &Workers<'_>) -> Result<Vec<Vec<f64>>> {
        let paths =
            || self.runs().zip(units).map(|(run, &unit)| (run.states(), unit as usize % FOLDS));
        let mut is_seen = vec![false; self.states().len()];
        paths().flat_map(|path| path.0).for_each(|&state| is_seen[usize::from(state)] = true);
        let choices = 1 + is_seen.iter().filter(|&&seen| seen).count();
        let uniform = Prediction { context: 0, outcome: 0, chance: 1.0 / choices as f64 };
        let mut predictions: Vec<_> = paths().map(|path| vec![uniform; path.0.len() + 1]).collect();

        let mut losses: Vec<Vec<f64>> = Vec::new();
        for order in 0..=HIGHEST_ORDER {
            let (mut contexts, mut outcomes) = (Pairs::default(), Pairs::default());
            for ((states, fold), predictions) in paths().zip(&mut predictions) {
                workers.checkpoint()?;
                for (at, prediction) in predictions.iter_mut().enumerate() {
                    let oldest = if order == 0 || at < order { EDGE } else { states[at - order] };
                    prediction.context = contexts.add(prediction.context, oldest, fold);
                    let next = states.get(at).copied().unwrap_or(EDGE);
                    prediction.outcome = outcomes.add(prediction.context, next, fold);
                }
            }
            let of_runs = paths().zip(&mut predictions).map(|((_, fold), predictions)| {
                let bits = predictions.chunks_mut(CHANCES_A_LOGARITHM).map(|predictions| {
                    let chances = predictions.iter_mut().map(|it| {
                        it.chance = (outcomes.outside(it.outcome, fold) + PRIOR * it.chance)
                            / (contexts.outside(it.context, fold) + PRIOR);
                        it.chance
                    });
                    -chances.product::<f64>().log2()
                });
                bits.sum()
            });
            losses.push(of_runs.collect());
            let total = |order: usize| losses[order].iter().sum::<f64>();
            if order > 1 && total(order) >= total(order - 1) {
                break;
            }
        }
        Ok(losses)
    }
}
