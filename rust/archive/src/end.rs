//! Where a run is absorbed.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum End {
    Success,
    Failure,
    Limit,
    Unknown,
}

impl End {
    pub const ALL: [Self; 4] = [Self::Success, Self::Failure, Self::Limit, Self::Unknown];

    pub fn of(passed: Option<bool>, limited: bool) -> Self {
        match passed {
            Some(true) => Self::Success,
            Some(false) if limited => Self::Limit,
            Some(false) => Self::Failure,
            None => Self::Unknown,
        }
    }

    pub fn passed(self) -> Option<bool> {
        (self != Self::Unknown).then_some(self == Self::Success)
    }

    pub fn name(self) -> &'static str {
        ["SUCCESS", "FAILURE", "LIMIT", "UNKNOWN"][self as usize]
    }
}

/// Whether an exit status says that a step, cost, context or time limit stopped the run.
pub fn is_limit(exit_status: &str) -> bool {
    const ALONE: [&str; 8] =
        ["limit", "limits", "timeout", "timedout", "budget", "deadline", "cap", "capped"];
    const RUNNING_OUT: [&str; 10] = [
        "max",
        "maximum",
        "exit",
        "exceeded",
        "exhausted",
        "reached",
        "out",
        "many",
        "over",
        "overflow",
    ];
    const RESOURCES: [&str; 14] = [
        "cost",
        "context",
        "time",
        "timed",
        "step",
        "steps",
        "turn",
        "turns",
        "iteration",
        "iterations",
        "iter",
        "tokens",
        "calls",
        "messages",
    ];
    let words = words(exit_status);
    // A provider's rate limit is an accident, not a bound that was set on the run.
    let is_excused =
        |at: usize| at > 0 && ["rate", "no", "within", "under"].contains(&&*words[at - 1]);
    let has =
        |set: &[&str]| (0..words.len()).any(|at| set.contains(&&*words[at]) && !is_excused(at));
    has(&ALONE) || (has(&RUNNING_OUT) && has(&RESOURCES))
}

/// Splits `snake_case`, `camelCase` and prose alike.
fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lowercase = false;
    for letter in text.chars() {
        if !letter.is_alphabetic() || (after_lowercase && letter.is_uppercase()) {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase().filter(|c| c.is_alphabetic()));
        after_lowercase = letter.is_lowercase();
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::is_limit;

    #[test]
    fn limits_are_known_in_each_harness_spelling() {
        for status in [
            "submitted (exit_cost)",
            "exit_context",
            "no_result:agent_timeout",
            "LimitsExceeded",
            "error_max_turns",
            "AgentTimeoutError",
            "timed out",
            "MAX_STEPS",
            "token_limit",
            "RuntimeError: Agent reached maximum iteration",
            "exit_total_execution_time",
            "ContextWindowExceededError",
            "error_max_budget_usd",
        ] {
            assert!(is_limit(status), "{status}");
        }
    }

    #[test]
    fn other_endings_are_not_limits() {
        for status in [
            "",
            "Submitted",
            "success",
            "no_result:unset",
            "exit_error",
            "exit_format",
            "end_turn",
            "RateLimitError",
            "unlimited",
            "bad delimiter",
            "no_limit",
            "out of memory",
        ] {
            assert!(!is_limit(status), "{status}");
        }
    }
}
