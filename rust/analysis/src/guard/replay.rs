//! What the hook would have said in recorded runs, and what stopping them would have saved.

use markov_base::{Result, Workers};

use super::watch::{Lap, REMEMBERED, Step, Watch};
use crate::diagnose::LoopSearch;
use crate::loops::LoopKind;
use crate::loops::stretch::StepColumns;
use crate::view::{RunRef, View};

/// Sums of dollars that should be equal may differ by this share.
const ROUNDING: f64 = 1e-9;

/// When a run is stopped.
#[derive(Clone, Copy)]
pub enum Stop {
    /// At this warning of a kind, counted from 1.
    Warned(LoopKind, usize),
    Steps(usize),
    /// At the step with which it has cost this much.
    Dollars(f64),
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub runs: u64,
    pub steps: u64,
    pub usd: f64,
}

impl Tally {
    fn add(&mut self, other: Self) {
        self.runs += other.runs;
        self.steps += other.steps;
        self.usd += other.usd;
    }
}

#[derive(Default)]
pub struct Replayed {
    /// For each rule and each group of runs, those stopped and what was left of them.
    pub saved: Vec<Vec<Tally>>,
    /// For each run, how often the hook would have spoken.
    pub warnings: Vec<u32>,
    /// For each run, or NaN. Unlike the run's price, this may be the sum of its calls' prices.
    pub costs: Vec<f64>,
    pub steps_with_output: u64,
    /// Those with only a total cost.
    pub spread_runs: u64,
}

#[derive(Default)]
struct Replayer {
    search: LoopSearch,
    watch: Watch,
    buffer: StepColumns,
    laps: Vec<(usize, Lap)>,
}

impl Replayer {
    fn replay(&mut self, run: RunRef<'_>) {
        self.laps.clear();
        // Most runs have no loop, which is far quicker to see 64 steps at a time.
        if run.span().len() <= REMEMBERED
            && self.search.of(run).episodes.iter().all(|it| it.kind < LoopKind::Friction)
        {
            return;
        }
        self.watch.restart(&[]);
        run.walk(&mut self.buffer, |steps| {
            for at in 0..steps.len as usize {
                let lap = self.watch.observe(Step::at(steps.of, at));
                self.laps.extend(lap.map(|lap| (steps.first as usize + at, lap)));
            }
        });
    }
}

impl RunRef<'_> {
    /// The steps, counted from 0, after which the hook would have spoken.
    pub fn warnings(self) -> Vec<(usize, Lap)> {
        let mut replayer = Replayer::default();
        replayer.replay(self);
        replayer.laps.into_iter().filter(|(_, lap)| lap.is_spoken()).collect()
    }
}

impl Stop {
    /// The last step that is taken.
    fn step(self, laps: &[(usize, Lap)], spent: Option<&[f64]>) -> Option<usize> {
        match self {
            Self::Warned(kind, number) => {
                let mut of_kind = laps.iter().filter(|(_, lap)| lap.kind == kind);
                of_kind.nth(number.checked_sub(1)?).map(|&(step, _)| step)
            }
            Self::Steps(most) => most.checked_sub(1),
            Self::Dollars(most) => spent?.iter().position(|&usd| usd >= most * (1.0 - ROUNDING)),
        }
    }
}

impl View {
    /// `groups` has a number below `count` for each run. A run that has no step left is not stopped.
    pub fn replay(
        &self,
        rules: &[Stop],
        (groups, count): (&[u8], usize),
        workers: &Workers<'_>,
    ) -> Result<Replayed> {
        let (turns, outputs) = (self.turns()?, &self.archive().events.outputs);
        let nothing = || Replayed {
            saved: vec![vec![Tally::default(); count]; rules.len()],
            ..Replayed::default()
        };
        let parts = workers.map(self.parts(), |part| {
            let (mut found, mut replayer, mut spent) = (nothing(), Replayer::default(), Vec::new());
            for (run, &group) in self.runs_in(part.clone()).zip(&groups[part]) {
                replayer.replay(run);
                let (laps, total) = (&replayer.laps, self.spending(run, turns, &mut spent));
                for (rule, saved) in rules.iter().zip(&mut found.saved) {
                    let last = rule.step(laps, total.map(|_| &spent[..]));
                    let Some(last) = last.filter(|last| last + 1 < run.span().len()) else {
                        continue;
                    };
                    let steps = (run.span().len() - 1 - last) as u64;
                    let usd = total.map_or(0.0, |total| (total - spent[last]).max(0.0));
                    saved[usize::from(group)].add(Tally { runs: 1, steps, usd });
                }
                found.warnings.push(laps.iter().filter(|(_, lap)| lap.is_spoken()).count() as u32);
                found.costs.push(total.unwrap_or(f64::NAN));
                found.spread_runs += u64::from(self.step_prices(run).is_spread());
                let known = outputs.get(run.span()).unwrap_or_default().iter();
                found.steps_with_output += known.filter(|&&output| output != 0).count() as u64;
            }
            Ok(found)
        })?;
        let mut whole = nothing();
        for part in parts {
            let tallies = whole.saved.iter_mut().flatten().zip(part.saved.into_iter().flatten());
            tallies.for_each(|(sum, tally)| sum.add(tally));
            whole.warnings.extend(part.warnings);
            whole.costs.extend(part.costs);
            whole.steps_with_output += part.steps_with_output;
            whole.spread_runs += part.spread_runs;
        }
        Ok(whole)
    }
}
