//! What the ledger holds of one run.

use super::rates::{Rates, Used};

/// What money buys. Those before `CacheMisses` are blocks of the main agent's context.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Prefix,
    Prompts,
    ToolResults,
    ModelText,
    Compaction,
    Unexplained,
    CacheMisses,
    Subagents,
    /// The trace does not say what each turn used.
    NotItemised,
}

pub const SOURCES: [&str; 9] = [
    "prefix",
    "prompts",
    "tool_results",
    "model_text",
    "compaction",
    "unexplained",
    "cache_misses",
    "subagents",
    "not_itemised",
];

pub type BySource = [f64; SOURCES.len()];

/// What a run spent on one model on one day.
pub struct Line {
    pub tariff: u32,
    pub usd: BySource,
}

/// One step of the main agent. It has an even share of whatever its turn has.
#[derive(Clone, Copy, Default)]
pub struct StepCost {
    /// Its result, in all later turns.
    pub result_usd: f64,
    /// Its reply, as output and in all later turns.
    pub reply_usd: f64,
    /// What its turn paid for blocks that belong to no step, such as the prefix.
    pub fixed_usd: f64,
    pub result_tokens: f32,
    pub reply_tokens: f32,
    pub share: f32,
    /// Among [`RunAccount::turns`], if its turn says what it used.
    pub turn: Option<u32>,
}

/// One turn of the main agent that says what it used.
pub struct TurnCost {
    pub used: Used,
    pub rates: Rates,
    pub time: Option<i64>,
    pub tariff: u32,
    /// Counts the times that the context has started anew.
    pub context: u32,
    /// The price of one more token in the context, had the cache worked as it does in this run.
    pub carry_rate: f64,
    /// Old tokens that the cache did not serve, and what they cost beyond being read from it.
    pub missed_tokens: f64,
    pub missed_usd: f64,
    /// The context's tokens, by [`Source`].
    pub held: [f32; Source::CacheMisses as usize],
}

/// Why a run's figures may fall short.
#[derive(Default)]
pub struct Gaps {
    /// The tariffs that have no price, of tokens that no recorded cost covers.
    pub unpriced: Vec<u32>,
    /// It has a total for input or for output, but not for both.
    pub lacks_a_total: bool,
    /// A recorded cost was divided in the usual proportions.
    pub is_divided_by_guess: bool,
    /// Turns or totals with a figure below zero, or more cached input than input.
    pub contradictions: u32,
    /// Its own totals are below the sum of its turns.
    pub has_low_totals: bool,
    pub turns_without_usage: u32,
    /// What the replies' text would cost beyond their output tokens, where those are too few.
    pub unrecorded_output_usd: f64,
}

#[derive(Default)]
pub struct RunAccount {
    /// From all its tokens, whether or not a cost is recorded.
    pub estimate: Option<f64>,
    /// Recorded, or else estimated. `lines` sum to this; without it, to what has a price.
    pub cost: Option<f64>,
    pub is_recorded: bool,
    pub used: Used,
    /// Whether its totals say how much was read from a cache, be that nothing.
    pub states_cache_reads: bool,
    pub lines: Vec<Line>,
    /// Both empty unless a turn of the main agent says what it used, and has a price.
    pub turns: Vec<TurnCost>,
    pub steps: Vec<StepCost>,
    pub gaps: Gaps,
}

impl RunAccount {
    pub(super) fn line(&mut self, tariff: u32) -> &mut BySource {
        let at = self.lines.iter().rposition(|line| line.tariff == tariff).unwrap_or_else(|| {
            self.lines.push(Line { tariff, usd: BySource::default() });
            self.lines.len() - 1
        });
        &mut self.lines[at].usd
    }

    pub fn by_source(&self) -> BySource {
        std::array::from_fn(|source| {
            self.lines.iter().map(|line| line.usd[source]).sum::<f64>() + 0.0
        })
    }

    /// What would have been saved without these steps, which ascend: their share of their turns,
    /// and their text in all later turns. What one of them carried for another counts once.
    pub fn saved_without(&self, steps: impl Iterator<Item = usize>) -> f64 {
        let (mut saved, mut last) = (0.0, None);
        // Tokens that earlier turns would not have added, and that this turn would not.
        let (mut gone, mut going) = (0.0, 0.0);
        for step in steps.map(|step| &self.steps[step]) {
            let Some(number) = step.turn else { continue };
            let turn = &self.turns[number as usize];
            match last.replace((number, turn.context)) {
                Some((_, context)) if context != turn.context => (gone, going) = (0.0, 0.0),
                Some((before, _)) if before != number => (gone, going) = (gone + going, 0.0),
                _ => {}
            }
            let context = (turn.used.input() - gone).max(0.0) * turn.carry_rate;
            saved += f64::from(step.share) * context + step.result_usd + step.reply_usd;
            going += f64::from(step.result_tokens + step.reply_tokens);
        }
        saved
    }
}
