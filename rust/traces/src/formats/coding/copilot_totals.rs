//! The totals that Copilot writes when it shuts down. After a session is resumed, later versions
//! count on from the last totals, and earlier ones start again at zero.

use super::session;
use crate::format::*;

#[derive(Default)]
pub struct Totals {
    /// From before the count started again.
    closed: Tokens,
    last: Tokens,
    last_requests: i64,
    /// Since the last shutdown or resumption: the replies, and the output tokens that they state.
    replies: i64,
    written: i64,
}

impl Totals {
    pub fn add_reply(&mut self, output_tokens: Option<i64>) {
        self.replies += 1;
        self.written = self.written.saturating_add(output_tokens.unwrap_or(0));
    }

    pub fn resume(&mut self) {
        (self.replies, self.written) = (0, 0);
    }

    /// Returns those of the whole session so far.
    pub fn shut_down(&mut self, by_model: Json<'_>) -> Tokens {
        let models = || by_model.members().map(|(_, metrics)| metrics);
        let used = models().map(|metrics| session::with_cached(metrics.get("usage")));
        let used = used.fold(Tokens::default(), Tokens::plus);
        let requests = models().filter_map(|metrics| metrics.at("requests.count").int());
        let requests = requests.fold(0, i64::saturating_add);
        if session::reported(used) != Tokens::default() {
            if self.started_again(used, requests) {
                self.closed = self.closed.plus(self.last);
            }
            (self.last, self.last_requests) = (used, requests);
            self.resume();
        }
        self.closed.plus(self.last)
    }

    /// Whether the figures are nearer to those of the latest replies alone than with the earlier.
    fn started_again(&self, used: Tokens, requests: i64) -> bool {
        let (stated, own, earlier) = match used.output.zip(self.last.output) {
            Some((stated, earlier)) if self.written > 0 => (stated, self.written, earlier),
            _ => (requests, self.replies, self.last_requests),
        };
        let beyond = stated.saturating_sub(own);
        used.input < self.last.input || earlier > 0 && beyond.saturating_mul(2) < earlier
    }
}
