//! What a reply or a run used.

use markov_json::Json;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tokens {
    /// Those read from the cache or written to it included.
    pub input: Option<i64>,
    pub cache_read: Option<i64>,
    pub cache_write: Option<i64>,
    /// The part of `cache_write` that is kept for an hour, at a higher price.
    pub cache_write_1h: Option<i64>,
    pub output: Option<i64>,
}

impl Tokens {
    /// From the `usage` of an OpenAI or Anthropic reply. Only Anthropic counts cached input apart.
    pub fn of_usage(usage: Json<'_>) -> Self {
        let [prompt, completion, input, output, read, written, by_time, of_prompt, of_input] =
            usage.pick([
                "prompt_tokens",
                "completion_tokens",
                "input_tokens",
                "output_tokens",
                "cache_read_input_tokens",
                "cache_creation_input_tokens",
                "cache_creation",
                "prompt_tokens_details",
                "input_tokens_details",
            ]);
        let parts = [input, read, written].into_iter().filter_map(Json::int);
        let details = of_prompt.or(of_input);
        Self {
            input: prompt.int().or_else(|| parts.reduce(i64::saturating_add)),
            cache_read: read.or(details.get("cached_tokens")).int(),
            cache_write: written
                .or(details.any(&["cache_creation_tokens", "cache_write_tokens"]))
                .int(),
            cache_write_1h: by_time.get("ephemeral_1h_input_tokens").int(),
            output: completion.or(output).int(),
        }
    }

    pub fn new(input: Option<i64>, output: Option<i64>) -> Self {
        Self { input, output, ..Self::default() }
    }

    pub fn of(holder: Json<'_>, input: &str, output: &str) -> Self {
        Self::new(holder.get(input).int(), holder.get(output).int())
    }

    fn with(self, other: Self, join: impl Fn(Option<i64>, Option<i64>) -> Option<i64>) -> Self {
        Self {
            input: join(self.input, other.input),
            cache_read: join(self.cache_read, other.cache_read),
            cache_write: join(self.cache_write, other.cache_write),
            cache_write_1h: join(self.cache_write_1h, other.cache_write_1h),
            output: join(self.output, other.output),
        }
    }

    pub fn plus(self, other: Self) -> Self {
        self.with(other, |a, b| sum(a, b, i64::saturating_add))
    }

    /// Never below zero.
    pub fn minus(self, other: Self) -> Self {
        self.with(other, |a, b| Some(a?.saturating_sub(b.unwrap_or(0)).max(0)))
    }

    pub fn max(self, other: Self) -> Self {
        self.with(other, Option::max)
    }

    pub fn or(self, other: Self) -> Self {
        self.with(other, Option::or)
    }
}

pub fn add_cost(total: &mut Option<f64>, cost: Option<f64>) {
    *total = sum(*total, cost, |a, b| a + b);
}

/// A negative amount stands for an unknown one. It stays only where it is alone, to be reported.
fn sum<T: Default + PartialOrd>(a: Option<T>, b: Option<T>, add: fn(T, T) -> T) -> Option<T> {
    a.into_iter().chain(b).reduce(|a, b| match (a < T::default(), b < T::default()) {
        (false, false) => add(a, b),
        (false, true) => a,
        (true, _) => b,
    })
}
