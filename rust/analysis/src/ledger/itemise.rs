//! Says what each of a run's priced turns bought, and which step brought it in.

use std::ops::Range;

use markov_archive::{Archive, TurnRef, UNKNOWN};

use super::context::{Context, FRAME_CHARS, Owner};
use super::entries::{RunAccount, Source, StepCost, TurnCost};
use super::rates::{Rates, Used};

/// A turn or, without one, what a run's totals hold beyond its turns.
pub struct Item<'a> {
    pub turn: Option<TurnRef<'a>>,
    pub tariff: u32,
    pub used: Used,
    pub rates: Rates,
    /// Whether `rates` are its model's own.
    pub is_priced: bool,
    pub usd: Option<f64>,
}

impl Item<'_> {
    pub fn weight(&self) -> f64 {
        self.rates.of(self.used)
    }

    pub fn recorded(&self) -> Option<f64> {
        self.turn?.cost_usd().filter(|&cost| cost >= 0.0)
    }

    /// Gives it its cost, and rates at which its tokens come to that.
    pub fn settle(&mut self, usd: Option<f64>) {
        if self.weight() == 0.0 {
            self.rates = Rates::USUAL;
        }
        let factor = usd.filter(|_| !self.used.is_empty()).map_or(0.0, |usd| usd / self.weight());
        (self.usd, self.rates) = (usd, self.rates.times(factor));
    }

    /// Where all of its cost goes, unless it is a reply of the main agent.
    fn apart(&self) -> Option<Source> {
        match self.turn.map(|turn| (turn.is_main(), turn.kind())) {
            None => Some(Source::Unexplained),
            Some((false, _) | (_, "advisor")) => Some(Source::Subagents),
            Some((_, "compaction")) => Some(Source::Compaction),
            _ => None,
        }
    }
}

pub fn itemise(archive: &Archive, row: usize, items: &[Item<'_>], account: &mut RunAccount) {
    let has_context = |item: &Item<'_>| item.apart().is_none() && item.used.input() > 0.0;
    let is_itemised = items.iter().any(|item| has_context(item) && item.usd.is_some());
    for item in items.iter().filter(|item| !(is_itemised && has_context(item))) {
        let Some(usd) = item.usd else { continue };
        let source = item.apart().filter(|_| item.turn.is_some() || is_itemised);
        // Without its own prices, how much of a total went on output would be a guess.
        let is_split = source.is_none_or(|it| it == Source::Unexplained) && item.is_priced;
        let output = if is_split { item.used.output * item.rates.output } else { 0.0 };
        let line = account.line(item.tariff);
        line[Source::ModelText as usize] += output;
        line[source.unwrap_or(Source::NotItemised) as usize] += (usd - output).max(0.0);
    }
    if is_itemised {
        let replies: Vec<_> = items.iter().filter(|item| item.apart().is_none()).collect();
        carry(&Calls::of(archive, row), &replies, account);
    }
}

/// Takes the main agent's replies through its context.
fn carry(calls: &Calls<'_>, replies: &[&Item<'_>], account: &mut RunAccount) {
    let is_cached = replies.iter().any(|item| item.used.input() > item.used.fresh);
    let (mut context, mut is_compacted) = (Context::default(), false);
    // For each of the account's turns: its reply's cost and tokens, and what it paid for no step.
    let mut shared: Vec<[f64; 3]> = Vec::new();
    account.steps = vec![StepCost::default(); calls.count];
    for (item, turn) in replies.iter().filter_map(|item| Some((item, item.turn?))) {
        let (used, rates, steps) = (item.used, item.rates, calls.of_turn(turn));
        is_compacted |= turn.follows_compaction();
        context.add(Source::Prompts, Owner::Nobody, turn.prompt_chars().unwrap_or(0) as f64, 0.0);
        let mut owner = Owner::Nobody;
        if used.input() > 0.0 {
            let charge = context.charge(used, rates, std::mem::take(&mut is_compacted), is_cached);
            let (mut usd, output) = (charge.usd, used.output * rates.output);
            let fixed = [Source::Prefix, Source::Prompts, Source::Compaction, Source::Unexplained];
            shared.push([output, 0.0, fixed.iter().map(|&source| usd[source as usize]).sum()]);
            usd[Source::ModelText as usize] += output;
            if item.usd.is_some() {
                account.line(item.tariff).iter_mut().zip(usd).for_each(|(sum, usd)| *sum += usd);
            }
            owner = Owner::Turn(account.turns.len());
            for &(_, step) in &calls.by_turn[steps.clone()] {
                account.steps[step].turn = Some(account.turns.len() as u32);
                account.steps[step].share = 1.0 / steps.len() as f32;
            }
            account.turns.push(TurnCost {
                used,
                rates,
                time: turn.time(),
                tariff: item.tariff,
                context: context.restarts,
                carry_rate: charge.carry_rate,
                missed_tokens: charge.missed_tokens,
                missed_usd: usd[Source::CacheMisses as usize],
                held: std::array::from_fn(|source| context.held[source] as f32),
            });
        }
        let chars = turn.reply_chars().unwrap_or(0) as f64 + FRAME_CHARS * steps.len() as f64;
        context.add(Source::ModelText, owner, chars, used.output);
        for &(_, step) in &calls.by_turn[steps] {
            context.add(Source::ToolResults, Owner::Step(step), calls.result_chars(step), 0.0);
        }
    }
    for block in context.finish() {
        match block.owner {
            Owner::Nobody => {}
            Owner::Step(step) => {
                let step = &mut account.steps[step];
                (step.result_usd, step.result_tokens) = (block.usd, block.first_tokens as f32);
            }
            Owner::Turn(turn) => {
                shared[turn][0] += block.usd;
                shared[turn][1] = block.first_tokens;
            }
        }
    }
    for step in &mut account.steps {
        let Some(turn) = step.turn else { continue };
        let calls = (1.0 / f64::from(step.share)).round();
        let [reply_usd, tokens, fixed_usd] = shared[turn as usize].map(|whole| whole / calls);
        (step.reply_usd, step.reply_tokens, step.fixed_usd) = (reply_usd, tokens as f32, fixed_usd);
    }
}

/// The main agent's calls in one run.
struct Calls<'a> {
    count: usize,
    /// The number of a turn and one of its steps, sorted.
    by_turn: Vec<(u32, usize)>,
    output_chars: &'a [u32],
}

impl<'a> Calls<'a> {
    fn of(archive: &'a Archive, row: usize) -> Self {
        let (span, details) = (archive.runs.span(row), archive.details.as_deref());
        let own = |column: Option<&'a [u32]>| column.map_or(&[][..], |all| &all[span.clone()]);
        let numbers = own(details.and_then(|it| it.turn_numbers()));
        let mut by_turn: Vec<_> = numbers.iter().copied().zip(0..).collect();
        by_turn.sort_unstable();
        let output_chars = own(details.and_then(|it| it.output_chars()));
        Self { count: span.len(), by_turn, output_chars }
    }

    /// Positions in `by_turn`.
    fn of_turn(&self, turn: TurnRef<'_>) -> Range<usize> {
        let start = |number| self.by_turn.partition_point(|call| i64::from(call.0) < number);
        start(turn.number())..start(turn.number() + 1)
    }

    fn result_chars(&self, step: usize) -> f64 {
        let known = self.output_chars.get(step).filter(|&&chars| chars != UNKNOWN);
        known.map_or(0.0, |&chars| f64::from(chars) + FRAME_CHARS)
    }
}
