//! The events of an OpenHands 1.x conversation.

use hashbrown::{HashMap, HashSet};
use markov_calls::Outcome;

use super::openhands_metrics::{ModelRequest, Spent, give_to_turns};
use super::openhands_terminal::{Pane, Terminal};
use crate::format::*;
use crate::running::restate;
use crate::turn::{Turn, TurnKind};

/// How the SDK's own messages in the user's role start, when it cannot use a reply.
const COMPLAINTS: &[&str] = &[
    "Parameter '",
    "Missing required parameters for function '",
    "Function '",
    "Your previous response was blocked",
];
const NUDGE: &str = "Your last response did not include a function call";
const HOOK_FEEDBACK: &str = "[Stop hook feedback]";
/// Metrics list more models than this only in a file that was made up.
const MODELS: usize = 32;

#[derive(Default)]
pub struct SdkConversation {
    terminal: Terminal,
    /// The calls of an ACP agent, by id.
    acp_calls: HashMap<u64, usize>,
    /// The status in `base_state.json`, which is later than all events.
    saved_status: Option<String>,
    /// The error that stopped the conversation, unless it went on after that.
    error: Option<String>,
    /// Each model's requests, where the metrics list them.
    requests: Vec<(TurnKind, Vec<ModelRequest>)>,
    /// Where they do not: the last running total, and how many turns there were then.
    spent: Spent,
    turns_counted: usize,
    /// What a reply used, and when. The total grows before the reply's events are written.
    unclaimed: Option<(Spent, Option<i64>)>,
    /// No observation or prompt has come since the last reply.
    is_after_reply: bool,
}

impl SdkConversation {
    pub fn read_saved_state(&mut self, run: &mut Run, state: Json<'_>) {
        self.saved_status = state.any(&["execution_status", "agent_status"]).label();
        self.state(run, state, false);
    }

    pub fn read(&mut self, run: &mut Run, event: Json<'_>, place: impl FnOnce() -> Place) {
        let [kind, id, source, time] = event.pick(["kind", "id", "source", "timestamp"]);
        let (id, time) = (id.raw(), time.time());
        (run.tells_interruptions, run.tells_compactions) = (true, true);
        run.started = run.started.or(time);
        match kind.raw() {
            b"ActionEvent" => self.action(run, event, time, place()),
            b"ACPToolCallEvent" => self.acp_call(run, event, time, place()),
            b"ObservationEvent" | b"AgentErrorEvent" | b"UserRejectObservation" => {
                self.observation(run, kind, event, time);
            }
            b"MessageEvent" if source.is("agent") => {
                let parts = event.get("llm_message").pick(["content", "reasoning_content"]);
                let turn = self.reply(run, event, time);
                parts.into_iter().for_each(|part| turn.add_to_reply(part));
            }
            b"MessageEvent" => self.message(run, event, time),
            b"Condensation" => {
                // Other condensers only drop events, and ask no model.
                if event.get("summary").exists() {
                    let turn = self.reply(run, event, time);
                    turn.kind = TurnKind::Compaction;
                    turn.add_to_reply(event.get("summary"));
                    self.is_after_reply = false;
                }
                run.compaction(None, id, time);
            }
            b"PauseEvent" | b"InterruptEvent" => run.interruption(id, time),
            b"ConversationErrorEvent" => {
                self.error = Some(event.get("code").label().unwrap_or("error".into()));
            }
            b"ConversationStateUpdateEvent" => match event.pick(["key", "value"]) {
                [key, stats] if key.is("stats") => self.stats(run, stats, true, time),
                [key, status] if key.is("execution_status") => run.exit_status = status.label(),
                [key, state] if key.is("full_state") => self.state(run, state, true),
                _ => {}
            },
            _ => {}
        }
    }

    pub fn finish(&mut self, run: &mut Run) {
        self.terminal.finish(run);
        self.add_unclaimed(run);
        // The code of an error says more than the status that follows it.
        let status = self.error.take().or(self.saved_status.take());
        run.exit_status = status.or(run.exit_status.take());
        let requests = self.requests.iter().flat_map(|(_, requests)| requests);
        let keys: HashSet<_> = requests.map(|request| request.key).collect();
        let first = run.turns.iter().find(|turn| turn.is_recognisable);
        // A fork has its source's events, and by default none of its metrics.
        let has_spent = run.totals.input > Some(0);
        run.links.is_fork = first.is_some_and(|turn| !keys.contains(&turn.key))
            && (!has_spent || run.turns.iter().any(|turn| keys.contains(&turn.key)));
        for (kind, requests) in std::mem::take(&mut self.requests) {
            give_to_turns(run, requests, kind);
        }
    }

    fn state(&mut self, run: &mut Run, state: Json<'_>, is_event: bool) {
        run.note_model(state.at("agent.acp_model").or(state.at("agent.llm.model")));
        run.project = state.at("workspace.working_dir").label().or(run.project.take());
        let status = state.any(&["execution_status", "agent_status"]).label();
        run.exit_status = status.or(run.exit_status.take());
        self.stats(run, state.get("stats"), is_event, None);
    }

    /// The agent's model comes first. A condenser's may follow, and those of sub-agents, whose
    /// turns are in their own folders.
    fn stats(&mut self, run: &mut Run, stats: Json<'_>, is_event: bool, time: Option<i64>) {
        let (mut total, mut own, mut lists) = (Spent::default(), Spent::default(), Vec::new());
        for (name, metrics) in stats.get("usage_to_metrics").members() {
            let (name, spent) = (name.string(), Spent::accumulated(metrics));
            total = total.plus(spent);
            if name.starts_with("task:") || name.starts_with("delegate:") {
                continue;
            }
            own = own.plus(spent);
            let kind = match lists.iter().any(|(kind, _)| *kind == TurnKind::Reply) {
                _ if name.contains("condenser") => TurnKind::Compaction,
                true => TurnKind::Advisor,
                false => TurnKind::Reply,
            };
            if kind == TurnKind::Reply {
                run.note_model(metrics.get("model_name"));
            }
            lists.extend((lists.len() < MODELS).then(|| (kind, ModelRequest::all_in(metrics))));
        }
        total.state_as_totals(run);
        lists.retain(|(_, requests)| !requests.is_empty());
        if !lists.is_empty() {
            self.requests = lists;
        } else if is_event && self.requests.is_empty() && own.since(self.spent).has_tokens() {
            let added = own.since(std::mem::replace(&mut self.spent, own));
            self.add_unclaimed(run);
            match &mut run.turns[self.turns_counted..] {
                [] => self.unclaimed = Some((added, time)),
                [turn] if self.is_after_reply => added.give_to(turn),
                // Which of several replies used what cannot be told.
                _ => {}
            }
            self.turns_counted = run.turns.len();
        }
    }

    /// A request that left no event was paid for all the same.
    fn add_unclaimed(&mut self, run: &mut Run) {
        if let Some((spent, time)) = self.unclaimed.take() {
            let turn = run.turn(None, b"");
            turn.timestamp = time;
            spent.give_to(turn);
            self.turns_counted = run.turns.len();
        }
    }

    fn reply<'r>(&mut self, run: &'r mut Run, event: Json<'_>, time: Option<i64>) -> &'r mut Turn {
        let (id, count) = (event.get("llm_response_id").raw(), run.turns.len());
        (self.error, self.is_after_reply) = (None, true);
        run.turn(None, id);
        if run.turns.len() == count {
            return run.turn(None, id);
        }
        let turn = &mut run.turns[count];
        (turn.timestamp, turn.is_recognisable) = (time, id.len() >= RANDOM_ID_BYTES);
        if let Some((spent, _)) = self.unclaimed.take() {
            spent.give_to(turn);
            self.turns_counted = count + 1;
        }
        turn
    }

    fn action(&mut self, run: &mut Run, event: Json<'_>, time: Option<i64>, place: Place) {
        let [id, call_id, tool, action, written, thought, reasoning] = event.pick([
            "id",
            "tool_call_id",
            "tool_name",
            "action",
            "tool_call",
            "thought",
            "reasoning_content",
        ]);
        let written = written.get("arguments").or(written.at("function.arguments"));
        let turn = self.reply(run, event, time);
        [thought, reasoning, written.or(action)].into_iter().for_each(|it| turn.add_to_reply(it));
        self.terminal.note(run, action);
        let call = run.call(call_id.raw(), &tool.string(), action.or(written), place);
        (call.timestamp, call.origin) = (time, origin(id));
    }

    fn observation(&mut self, run: &mut Run, kind: Json<'_>, event: Json<'_>, time: Option<i64>) {
        let [id, seen, error] = event.pick(["tool_call_id", "observation", "error"]);
        self.is_after_reply = false;
        let Some((index, call)) = run.waiting(id.raw()).zip(run.answer(id.raw())) else { return };
        call.ended_at(time);
        let [code, is_error, timeout, metadata] =
            seen.pick(["exit_code", "is_error", "timeout", "metadata"]);
        let (code, output) = (code.int(), seen.any(&["content", "output"]).or(error));
        let stops = [&b"Tool call cancelled"[..], b"Tool call interrupted"];
        if kind.is("UserRejectObservation") {
            call.settle_as(Outcome::Refused, None, event.get("rejection_reason"));
        } else if stops.iter().any(|start| error.raw().starts_with(start)) {
            call.settle_as(Outcome::Cancelled, None, error);
        } else if timeout.is_true() && code != Some(-1) {
            call.settle_as(Outcome::Timeout, code, output);
        } else {
            let is_error = is_error.is_true() || kind.is("AgentErrorEvent");
            let screen = Pane { code, is_error, suffix: metadata.get("suffix"), output, time };
            self.terminal.answer(run, index, &screen);
        }
        run.project = run.project.take().or_else(|| metadata.get("working_dir").label());
    }

    /// An ACP agent's call has an event when it starts, and more as it goes on.
    fn acp_call(&mut self, run: &mut Run, event: Json<'_>, time: Option<i64>, place: Place) {
        let [id, kind, title, input, status] =
            event.pick(["tool_call_id", "tool_kind", "title", "raw_input", "status"]);
        let tool = match kind.label().filter(|kind| kind != "other") {
            Some(kind) if kind == "execute" => "terminal".into(),
            other => other.unwrap_or_else(|| title.string().into()),
        };
        let next = run.calls.len();
        let index = *self.acp_calls.entry(hash(&[id.raw()])).or_insert(next);
        self.error = None;
        // The other agent's replies are not recorded.
        run.end_turn();
        if index == next || input.exists() {
            let call = run.call(id.raw(), &tool, input.or(title), place);
            (call.timestamp, call.origin) = (time, origin(event.get("id")));
            if index != next {
                restate(run, id.raw(), index);
            }
        }
        let failed = event.get("is_error").is_true() || status.is("failed");
        if failed || status.is("completed") {
            let (call, raw) = (&mut run.calls[index], event.get("raw_output"));
            let output = raw.any(&["aggregated_output", "output"]).or(raw).or(event.get("content"));
            call.settle(Some(failed), raw.get("exit_code").int(), output);
            call.ended_at(time.filter(|_| index != next));
        }
    }

    fn message(&mut self, run: &mut Run, event: Json<'_>, time: Option<i64>) {
        let content = event.at("llm_message.content");
        let text = content.first().get("text").or(content);
        let starts = |start: &&str| text.raw().starts_with(start.as_bytes());
        let has_begun = !run.turns.is_empty() || !run.moments.is_empty();
        if starts(&NUDGE) {
            run.turns.last_mut().into_iter().for_each(|turn| turn.reject(text));
        } else if has_begun && COMPLAINTS.iter().any(starts) {
            self.reply(run, Json::default(), time).reject(text);
        } else if event.get("source").is("user") && !starts(&HOOK_FEEDBACK) {
            let blocks = content.items().map(|block| block.get("text").string());
            let text: String = blocks.filter(|_| run.keeps_details()).collect();
            run.prompt(None, event.get("id").raw(), time, &*text);
        }
        self.is_after_reply = false;
    }
}

/// A fork copies events with their ids.
fn origin(event_id: Json<'_>) -> Option<u64> {
    (event_id.raw().len() >= RANDOM_ID_BYTES).then(|| hash(&[event_id.raw()]))
}
