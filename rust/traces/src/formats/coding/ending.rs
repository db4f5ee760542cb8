//! How a call ended, from the words that its agent wraps around the output.

use markov_calls::Outcome;

use crate::format::*;

/// What an agent says of a call that was refused, was cancelled or timed out.
pub type Phrases = &'static [(&'static str, Outcome)];

pub struct Answer<'a> {
    /// All that the model was given.
    whole: &'a str,
    /// The same, without the agent's line about the exit code.
    pub printed: &'a str,
    pub code: Option<i64>,
}

impl<'a> Answer<'a> {
    pub fn new(whole: &'a str) -> Self {
        Self { whole, printed: whole, code: None }
    }

    /// Takes the exit code from a last line that starts with one of `starts`, and ends in it.
    pub fn with_last_line(mut self, starts: &[&str]) -> Self {
        let text = self.printed.trim_end();
        let (before, last) = text.rsplit_once('\n').unwrap_or(("", text));
        if starts.iter().any(|start| last.starts_with(start))
            && let Some((words, code)) =
                last.trim_end_matches(['.', ')', ']', '>']).rsplit_once(' ')
            && words.trim_end_matches(':').ends_with("code")
            && let Ok(code) = code.parse()
        {
            (self.printed, self.code) = (before.trim_end(), Some(code));
        }
        self
    }

    pub fn exited_badly(&self) -> bool {
        self.code.is_some_and(|code| code != 0)
    }

    /// A command that ran to its exit code may print any words, so they do not count then.
    pub fn says(&self, phrases: Phrases) -> Option<Outcome> {
        const CLOSING_LINES: usize = 3;
        if self.code.is_some_and(|code| code >= 0) {
            return None;
        }
        let text = self.whole.trim();
        let mut lines = text.lines().take(1).chain(text.lines().rev().take(CLOSING_LINES));
        let phrase = lines.find_map(|line| phrases.iter().find(|it| line.contains(it.0)));
        phrase.map(|&(_, outcome)| outcome)
    }

    /// `phrases` are looked for only if the call failed.
    pub fn settle(&self, call: &mut Call, failed: bool, phrases: Phrases) {
        self.settle_as(call, Some(failed), failed.then(|| self.says(phrases)).flatten());
    }

    /// With an `ending`, the call is an error whatever `failed` says.
    pub fn settle_as(&self, call: &mut Call, failed: Option<bool>, ending: Option<Outcome>) {
        match ending {
            Some(outcome) => call.settle_as(outcome, self.code, self.printed),
            None => call.settle(failed, self.code, self.printed),
        }
        if self.exited_badly() && call.outcome == Some(Outcome::Ok) {
            call.outcome = Some(Outcome::Failed);
        }
        if self.printed.len() != self.whole.len() {
            call.output_chars = call.output_chars.map(|_| self.whole.chars().count() as u32);
        }
    }
}
