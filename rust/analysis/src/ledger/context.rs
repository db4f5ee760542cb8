//! The main agent's context as a list of blocks, each of which pays for every turn that carries it.

use super::entries::{BySource, Source};
use super::rates::{Rates, Used};

/// Old tokens that are paid in full again, beyond this many, are a cache miss.
const MISS_TOKENS: f64 = 5000.0;
/// A context that shrinks to less than this share has started anew.
const RESTART_SHARE: f64 = 0.6;
pub const USUAL_CHARS_A_TOKEN: f64 = 4.0;
const FEWEST_CHARS_A_TOKEN: f64 = 2.0;
/// For the ids and tags around a call or a result.
pub const FRAME_CHARS: f64 = 100.0;

/// Who is told what a block cost.
#[derive(Clone, Copy)]
pub enum Owner {
    Nobody,
    Step(usize),
    Turn(usize),
}

/// Text that the next turn will be given.
struct Arrival {
    source: Source,
    owner: Owner,
    chars: f64,
    /// A reply may hold reasoning that the trace does not show, up to its output tokens.
    most_tokens: f64,
}

pub struct Block {
    pub owner: Owner,
    /// When it came.
    pub first_tokens: f64,
    pub usd: f64,
    source: Source,
    tokens: f64,
    /// `Context::clock` when `usd` was last brought up to date.
    since: f64,
}

/// What one turn paid for its input.
pub struct Charge {
    pub usd: BySource,
    pub carry_rate: f64,
    pub missed_tokens: f64,
}

#[derive(Default)]
pub struct Context {
    /// Tokens by source.
    pub held: BySource,
    pub restarts: u32,
    blocks: Vec<Block>,
    settled: Vec<Block>,
    arrivals: Vec<Arrival>,
    /// What a token would have paid had it always been there. With it, a turn takes no longer for
    /// having more blocks.
    clock: f64,
    size: f64,
}

impl Context {
    pub fn add(&mut self, source: Source, owner: Owner, chars: f64, most_tokens: f64) {
        self.arrivals.push(Arrival { source, owner, chars, most_tokens });
    }

    /// `is_cached` says whether the run uses a cache at all.
    pub fn charge(
        &mut self,
        used: Used,
        rates: Rates,
        is_compacted: bool,
        is_cached: bool,
    ) -> Charge {
        let (input, old) = (used.input(), self.resize(used.input(), is_compacted));
        let uncached = input - used.read;
        let full_rate =
            if uncached > 0.0 { rates.of_uncached(used) / uncached } else { rates.read };
        let carry_rate = if is_cached { rates.read } else { full_rate };
        let premium = full_rate - carry_rate;
        let rewritten = old - used.read;
        let missed_tokens = if premium > 0.0 && rewritten > MISS_TOKENS { rewritten } else { 0.0 };

        self.clock += carry_rate;
        let mut usd = self.held.map(|tokens| tokens * carry_rate);
        usd[Source::CacheMisses as usize] = missed_tokens * premium;
        let mut behind = if premium == 0.0 { 0.0 } else { uncached - missed_tokens };
        for block in self.blocks.iter_mut().rev() {
            if behind <= 0.0 {
                break;
            }
            let extra = block.tokens.min(behind) * premium;
            block.usd += extra;
            usd[block.source as usize] += extra;
            behind -= block.tokens;
        }
        Charge { usd, carry_rate, missed_tokens }
    }

    /// Every block there has been.
    pub fn finish(mut self) -> Vec<Block> {
        self.settle(|_| false);
        self.settled
    }

    /// Makes the blocks sum to `input`, and returns how much of that was there before.
    fn resize(&mut self, input: f64, is_compacted: bool) -> f64 {
        let before = std::mem::replace(&mut self.size, input);
        let prefix = self.held[Source::Prefix as usize].min(input);
        if before == 0.0 || is_compacted || input < before * RESTART_SHARE {
            self.restart(input, (before > 0.0).then_some(prefix));
            return 0.0;
        }
        if input >= before {
            self.admit(input - before);
            return before;
        }
        // Something was dropped, such as old reasoning or results. The trace does not say what.
        let new = (self.arriving_chars() / USUAL_CHARS_A_TOKEN).min((input - prefix) / 2.0);
        self.shrink(prefix, input - new - prefix);
        self.admit(new);
        input - new
    }

    /// What stays behind a known `prefix` is the summary of what went.
    fn restart(&mut self, input: f64, prefix: Option<f64>) {
        self.settle(|_| false);
        self.restarts += 1;
        self.arrivals.retain(|arrival| arrival.source == Source::Prompts);
        let room = input - prefix.unwrap_or(0.0);
        let prompts = (self.arriving_chars() / USUAL_CHARS_A_TOKEN).min(room);
        let prefix = prefix.unwrap_or(input - prompts);
        self.push(Source::Prefix, Owner::Nobody, prefix);
        self.push(Source::Compaction, Owner::Nobody, input - prefix - prompts);
        self.admit(prompts);
    }

    fn arriving_chars(&self) -> f64 {
        self.arrivals.iter().map(|arrival| arrival.chars).sum()
    }

    /// Splits the growth among what has arrived, by characters.
    fn admit(&mut self, growth: f64) {
        let chars = self.arriving_chars();
        let tokens_a_char = (growth / chars.max(1.0)).min(1.0 / FEWEST_CHARS_A_TOKEN);
        let mut left = growth - chars * tokens_a_char;
        let mut arrivals = std::mem::take(&mut self.arrivals);
        for Arrival { source, owner, chars, most_tokens } in arrivals.drain(..) {
            let shown = chars * tokens_a_char;
            let hidden = (most_tokens - shown).min(left).max(0.0);
            left -= hidden;
            self.push(source, owner, shown + hidden);
        }
        self.arrivals = arrivals;
        self.push(Source::Unexplained, Owner::Nobody, left);
    }

    /// The blocks behind the prefix give way in proportion, to leave `rest` tokens.
    fn shrink(&mut self, prefix: f64, rest: f64) {
        let before = self.held.iter().sum::<f64>() - self.held[Source::Prefix as usize];
        let kept = if before > 0.0 { rest / before } else { 0.0 };
        self.settle(|block| {
            block.tokens =
                if block.source == Source::Prefix { prefix } else { block.tokens * kept };
            block.tokens >= 1.0
        });
        self.push(
            Source::Unexplained,
            Owner::Nobody,
            prefix + rest - self.held.iter().sum::<f64>(),
        );
    }

    /// Brings every block's cost up to date, and closes those that do not stay.
    fn settle(&mut self, stays: impl Fn(&mut Block) -> bool) {
        let (clock, mut held) = (std::mem::take(&mut self.clock), BySource::default());
        self.settled.extend(self.blocks.extract_if(.., |block| {
            block.usd += block.tokens * (clock - std::mem::take(&mut block.since));
            let is_kept = stays(block);
            held[block.source as usize] += if is_kept { block.tokens } else { 0.0 };
            !is_kept
        }));
        self.held = held;
    }

    fn push(&mut self, source: Source, owner: Owner, tokens: f64) {
        // Rounding leaves dust where nothing is meant.
        if tokens > 1e-6 {
            let since = self.clock;
            self.held[source as usize] += tokens;
            self.blocks.push(Block {
                owner,
                first_tokens: tokens,
                usd: 0.0,
                source,
                tokens,
                since,
            });
        }
    }
}
