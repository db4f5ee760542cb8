//! Calls whose result comes later, or in pieces, as the answers to other calls.

use markov_calls::Outcome;

use crate::call::Call;
use crate::run::Run;
use crate::signs::Output;

/// A check says how it went at its end, so the start of a longer output is dropped.
const KEPT_BYTES: usize = 1 << 20;

/// How a call, or one of the commands in it, ended.
#[derive(Clone, Copy)]
pub struct Ending {
    pub outcome: Outcome,
    pub code: Option<i64>,
}

impl Default for Ending {
    fn default() -> Self {
        Outcome::Ok.into()
    }
}

impl From<Outcome> for Ending {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, code: None }
    }
}

impl Ending {
    pub fn of_code(code: Option<i64>) -> Self {
        let outcome = if code.unwrap_or(0) == 0 { Outcome::Ok } else { Outcome::Failed };
        Self { outcome, code }
    }

    pub fn is_ok(self) -> bool {
        self.outcome == Outcome::Ok
    }

    /// Of two parts of one call, the first that went wrong.
    pub fn and(self, later: Self) -> Self {
        let (first, other) = if self.is_ok() { (later, self) } else { (self, later) };
        let agrees = |code: &i64| first.is_ok() == (*code == 0);
        Self { code: first.code.or(other.code.filter(agrees)), ..first }
    }

    pub fn settle<'a>(self, call: &mut Call, output: impl Into<Output<'a>>) {
        match self.outcome {
            Outcome::Ok | Outcome::Empty => call.settle(Some(false), self.code, output),
            Outcome::Failed => call.settle(Some(true), self.code, output),
            Outcome::Unanswered => {
                call.settle(Some(false), None, output);
                call.outcome = Some(Outcome::Unanswered);
            }
            other => call.settle_as(other, self.code, output),
        }
    }
}

/// What a call has printed so far.
#[derive(Default)]
pub struct Printed(String);

impl Printed {
    pub fn add(&mut self, more: &str) {
        let text = &mut self.0;
        if text.len() > 2 * KEPT_BYTES {
            let start = (text.len() - KEPT_BYTES..).find(|&at| text.is_char_boundary(at));
            text.drain(..start.unwrap_or(0));
        }
        if !text.is_empty() && !more.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text.push_str(more);
    }

    /// The call's size stays that of its own answer, since each poll has the size of its piece.
    pub fn settle(&self, call: &mut Call, ending: Ending) {
        let chars = call.output_chars;
        ending.settle(call, &*self.0);
        call.output_chars = chars;
    }
}

/// Records the answer to a call that only fetched another's output, and so did not fail with it.
pub fn settle_poll<'a>(call: &mut Call, output: impl Into<Output<'a>>) {
    call.settle(Some(false), None, output);
    call.outcome = Some(Outcome::Ok);
    if let Some(signs) = &mut call.signs {
        (signs.check_failed, signs.signature) = (false, None);
    }
}

/// Puts the last call, whose id is `id`, in the place of an earlier statement of the same call.
pub fn restate(run: &mut Run, id: &[u8], earlier: usize) {
    run.answer(id);
    let Some(new) = run.calls.pop() else { return };
    if let Some(old) = run.calls.get_mut(earlier) {
        (old.text, old.tool_bytes, old.arguments) = (new.text, new.tool_bytes, new.arguments);
    }
}
