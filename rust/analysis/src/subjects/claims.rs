//! Gives each step to one finding at most, and prices what each is left with.

use markov_base::{Result, Workers};
use serde::Serialize;

use super::calls::Calls;
use super::census::ToolUse;
use super::episode::Episode;
use super::topic::{Candidate, Story, Topic};
use crate::diagnose::LoopSearch;
use crate::loops::bits::each;
use crate::loops::episodes::KINDS;
use crate::view::{RUNS_AHEAD, RunRef, View};

#[derive(Serialize)]
pub struct Named {
    pub topic: Topic,
    pub story: Story,
    /// What a fix would save: steps, or refused replies.
    pub steps: u64,
    /// `None` if none of its runs has a price.
    pub cost_usd: Option<f64>,
    /// In the order of the view.
    #[serde(skip)]
    pub episodes: Vec<Episode>,
}

pub struct Subjects {
    /// The busiest first.
    pub tools: Vec<ToolUse>,
    /// No step counts towards two.
    pub named: Vec<Named>,
    /// Whether any call of the archive comes with the text of its error.
    pub has_errors: bool,
    /// For each run, its steps that those claim.
    pub claimed: Vec<u32>,
    /// For each kind of loop in turn and each run, its claimed steps in such loops.
    pub claimed_in_loops: Vec<Vec<u32>>,
}

pub struct Claims<'a> {
    view: &'a View,
    /// Bits, by position among the events.
    taken: Vec<u64>,
    of_runs: Vec<u32>,
}

impl<'a> Claims<'a> {
    pub fn new(view: &'a View) -> Self {
        let taken = vec![0; view.events().len().div_ceil(64)];
        Self { view, taken, of_runs: vec![0; view.rows().len()] }
    }

    fn is_taken(&self, position: usize) -> bool {
        self.taken[position / 64] >> (position % 64) & 1 != 0
    }

    /// `None` if earlier findings have most of its steps, so that it would only repeat them.
    pub fn settle(&mut self, calls: &Calls<'_>, candidate: Candidate) -> Option<Named> {
        let view = self.view;
        let Candidate { topic, story, mut episodes, fewest_steps, reply_prices } = candidate;
        if let Some(prices) = reply_prices {
            let (steps, cost_usd) = (prices.len() as u64, total(prices.into_iter()));
            return Some(Named { topic, story, steps, cost_usd, episodes });
        }
        // A routine has no failures, and is its saved steps.
        let core = |it: &Episode| if it.failures == 0 { it.wasted } else { it.failures };
        let (mut steps, mut wanted, mut left) = (0, 0, 0);
        for episode in &mut episodes {
            let (start, own) = (episode.position(view), core(episode));
            let taken = each(episode.wasted).filter(|&place| self.is_taken(start + place as usize));
            episode.wasted = taken.fold(episode.wasted, |left, place| left & !(1 << place));
            steps += u64::from(episode.wasted.count_ones());
            wanted += u64::from(own.count_ones());
            left += u64::from((own & episode.wasted).count_ones());
        }
        if 2 * left <= wanted || steps < fewest_steps {
            return None;
        }
        let mut own = Vec::new();
        let prices = episodes.chunk_by(|a, b| a.run == b.run).map(|of_run| {
            let run = of_run[0].in_view(view);
            own.clear();
            own.extend(of_run.iter().flat_map(|it| it.wasted_steps()));
            self.of_runs[of_run[0].run as usize] += own.len() as u32;
            for position in own.iter().map(|step| run.span().start + step) {
                self.taken[position / 64] |= 1 << (position % 64);
            }
            let prices = view.step_prices(run);
            let of_turns = matches!(topic, Topic::Routine(..)).then(|| of_turns(calls, run, &own));
            let of_steps = || prices.is_known().then(|| prices.of_steps(own.iter().copied()));
            of_turns.flatten().or_else(of_steps)
        });
        let cost_usd = total(prices);
        Some(Named { topic, story, steps, cost_usd, episodes })
    }

    pub fn close(
        self,
        tools: Vec<ToolUse>,
        named: Vec<Named>,
        workers: &Workers<'_>,
    ) -> Result<Subjects> {
        let (parts, _) =
            workers.map_with(self.view.parts(), LoopSearch::default, |search, part| {
                let claimed = Vec::from_iter(part.filter(|&at| self.of_runs[at] > 0));
                let run = |place: usize| self.view.run(*claimed.get(place)?);
                let in_loops = claimed.iter().enumerate().filter_map(|(place, &at)| {
                    run(place + RUNS_AHEAD).inspect(|ahead| ahead.fetch_steps());
                    Some((at, self.in_loops(run(place)?, search)))
                });
                Ok(Vec::from_iter(in_loops))
            })?;
        let mut claimed_in_loops = vec![vec![0; self.of_runs.len()]; KINDS];
        for (run, steps) in parts.into_iter().flatten() {
            claimed_in_loops
                .iter_mut()
                .zip(steps)
                .for_each(|(of_kind, steps)| of_kind[run] = steps);
        }
        let has_errors = !self.view.archive().events.signatures.is_empty();
        Ok(Subjects { tools, named, has_errors, claimed: self.of_runs, claimed_in_loops })
    }

    fn in_loops(&self, run: RunRef<'_>, search: &mut LoopSearch) -> [u32; KINDS] {
        let mut steps = [0; KINDS];
        for (marks, start) in search.of(run).steps().zip(run.span().step_by(64)) {
            for (steps, marks) in steps.iter_mut().zip(marks) {
                *steps +=
                    each(marks).filter(|&at| self.is_taken(start + at as usize)).count() as u32;
            }
        }
        steps
    }
}

/// A routine's results are still needed, so only the turns that asked for them are saved.
fn of_turns(calls: &Calls<'_>, run: RunRef<'_>, steps: &[usize]) -> Option<f64> {
    let turn_of = |step: &usize| calls.turn(run.span().start + step).map(i64::from);
    let numbers: Vec<_> = steps.iter().map(turn_of).collect();
    let saved = calls.turns?.of_run(run.row()).filter(|turn| {
        turn.text("agent_id").is_none() && numbers.binary_search(&turn.whole("turn")).is_ok()
    });
    total(saved.map(|turn| calls.view.turn_price(turn)))
}

/// Of those that are known. Whole numbers add up alike in any order.
fn total(prices: impl Iterator<Item = Option<f64>>) -> Option<f64> {
    let picodollars = prices.flatten().map(|dollars| (dollars * 1e12).round() as i128);
    picodollars.reduce(|sum, next| sum + next).map(|sum| sum as f64 / 1e12)
}
