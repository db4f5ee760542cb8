//! What only Claude Code's streams have: opening and closing records, and replies that are dropped.

use hashbrown::{HashMap, HashSet};

use crate::format::*;
use crate::turn::TurnKind;

pub const API_ERROR: &str = "api_error";

#[derive(Default)]
pub struct Stream {
    /// As `--output-format json` prints: taking it for a run without calls would be wrong.
    pub has_only_result: bool,
    /// A stream seldom repeats the prompt, but one comes before the reply that follows `init`.
    pub awaits_prompt: bool,
    /// A task has ended since the last reply, and may set the model going without a prompt.
    pub is_notified: bool,
    /// Each call's message.
    messages: Vec<u64>,
    abandoned: HashSet<usize>,
    /// By agent: the turn that is being written.
    open_turns: HashMap<u64, usize>,
    /// The totals are from `usage`, which covers only the main agent's own replies.
    has_partial_totals: bool,
}

impl Stream {
    pub fn init(&mut self, run: &mut Run, record: Json<'_>) {
        run.note_model(record.get("model"));
        run.project = run.project.take().or(record.get("cwd").label());
        run.agent_version = run.agent_version.take().or(record.get("claude_code_version").label());
        self.awaits_prompt = !self.is_notified;
    }

    /// Whether the main agent's next reply answers a prompt that the stream does not show.
    pub fn take_prompt(&mut self) -> bool {
        self.is_notified = false;
        std::mem::take(&mut self.awaits_prompt)
    }

    /// After a line of a reply, before which the run had `count` turns.
    pub fn replied(&mut self, agent: &[u8], count: usize, run: &Run) {
        if run.turns.len() > count {
            self.open_turns.insert(hash(&[agent]), count);
        }
    }

    /// With `--include-partial-messages`, the event that ends a reply has its full usage.
    pub fn partial(&mut self, run: &mut Run, agent: &[u8], event: Json<'_>) {
        let kind = event.get("type");
        if kind.is_any(&["message_start", "message_delta"])
            && let Some(index) = self.open_turns.remove(&hash(&[agent]))
            && kind.is("message_delta")
        {
            let turn = &mut run.turns[index];
            turn.tokens = turn.tokens.max(Tokens::of_usage(event.get("usage")));
        }
    }

    /// A streamed reply can be dropped and retried: the id then comes again in a new message.
    pub fn calling(&mut self, run: &mut Run, id: &[u8], message: u64) {
        if let Some(earlier) = run.waiting(id).filter(|&call| self.messages[call] != message) {
            self.abandoned.insert(earlier);
            run.answer(id);
        }
        self.messages.push(message);
    }

    /// The figures of the closing record are cumulative, except for `usage`.
    pub fn result(&mut self, run: &mut Run, result: Json<'_>) {
        let [subtype, is_error, reason] = result.pick(["subtype", "is_error", "terminal_reason"]);
        // `success` only says that the loop came to an end, which a failed request is too.
        let has_failed = is_error.is_true() || run.exit_status.as_deref() == Some(API_ERROR);
        run.exit_status = match subtype.is("success") && has_failed {
            true => reason.label().filter(|it| it != "completed").or(Some(API_ERROR.into())),
            false => subtype.label(),
        };
        run.cost_usd = result.any(&["total_cost_usd", "cost_usd"]).float();
        let by_model = result.get("modelUsage").members().map(|(_, usage)| Tokens {
            input: usage.total(["inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"]),
            cache_read: usage.get("cacheReadInputTokens").int(),
            cache_write: usage.get("cacheCreationInputTokens").int(),
            cache_write_1h: None,
            output: usage.get("outputTokens").int(),
        });
        let by_model = by_model.reduce(Tokens::plus);
        self.has_partial_totals = by_model.is_none();
        run.totals = by_model.unwrap_or(run.totals.plus(Tokens::of_usage(result.get("usage"))));
    }

    /// `None` if there was only a closing record.
    pub fn finish(self, mut run: Run) -> Option<Run> {
        if !self.abandoned.is_empty() {
            let mut indices = 0..;
            run.calls.retain(|_| indices.next().is_some_and(|i| !self.abandoned.contains(&i)));
        }
        // A run that breaks off closes with zeros.
        if run.totals.input == Some(0) && run.tokens_of_turns().input > Some(0) {
            run.totals = Tokens::default();
        } else if self.has_partial_totals && run.totals.input.is_some() {
            let apart =
                run.turns.iter().filter(|it| it.agent.is_some() || it.kind != TurnKind::Reply);
            run.totals = apart.fold(run.totals, |sum, turn| sum.plus(turn.tokens));
        }
        (!self.has_only_result).then_some(run)
    }
}
