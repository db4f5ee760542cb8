//! What a run had cost by each of its steps.

use markov_archive::Turns;

use crate::ledger::RunAccount;
use crate::prices::StepPrices;
use crate::view::{RunRef, View};

impl View {
    /// Fills `spent` with the dollars paid up to and including each step, and returns the run's
    /// total, if it has one. What cannot be placed in time is spread evenly.
    pub(super) fn spending(
        &self,
        run: RunRef<'_>,
        turns: Option<&Turns>,
        spent: &mut Vec<f64>,
    ) -> Option<f64> {
        let (prices, steps) = (self.step_prices(run), run.span().len());
        // The last place is for what was paid after the last step.
        spent.clear();
        spent.resize(steps + 1, 0.0);
        match prices {
            StepPrices::Unknown => return None,
            StepPrices::Ledger(account) => self.place_turns(run, account, turns, spent),
            _ => (0..steps).for_each(|step| spent[step] = prices.of(step)),
        }
        let placed: f64 = spent.iter().sum();
        let total = self.run_price(run).map_or(placed, |total| total.max(placed));
        let (share, mut so_far) = ((total - placed) / steps.max(1) as f64, 0.0);
        spent.pop();
        for paid in spent {
            so_far += *paid + share;
            *paid = so_far;
        }
        Some(total)
    }

    /// A reply is paid for at its first step, and a sub-agent's at the step that it worked in.
    fn place_turns(
        &self,
        run: RunRef<'_>,
        account: &RunAccount,
        turns: Option<&Turns>,
        paid: &mut [f64],
    ) {
        let turn_of_steps = account.steps.iter().map(|step| step.turn.map(|turn| turn as usize));
        let (mut next, mut starts) = (0, Vec::new());
        let price = |turn: usize| account.turns[turn].rates.of(account.turns[turn].used);
        for (step, turn) in turn_of_steps.enumerate() {
            let Some(turn) = turn.filter(|&turn| turn >= next) else { continue };
            paid[step] += (next..=turn).map(price).sum::<f64>();
            next = turn + 1;
            starts.extend(account.turns[turn].time.map(|time| (time, step)));
        }
        paid[account.steps.len()] += (next..account.turns.len()).map(price).sum::<f64>();
        let all = turns.into_iter().flat_map(|turns| turns.of_run(run.row()));
        for turn in all.filter(|turn| !turn.is_main()) {
            let Some((time, usd)) = turn.time().zip(self.turn_price(turn)) else { continue };
            let started = starts.partition_point(|&(start, _)| start <= time);
            if let Some(&(_, step)) = starts[..started].last() {
                paid[step] += usd;
            }
        }
    }
}
