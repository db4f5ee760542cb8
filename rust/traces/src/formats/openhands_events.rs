//! The actions and observations of OpenHands 0.x.

use std::sync::Arc;

use markov_calls::Outcome;

use super::openhands_metrics::{Spent, usage_tokens};
use super::openhands_terminal::{Pane, Terminal};
use crate::format::*;
use crate::turn::{Turn, TurnKind};

const NOT_CALLS: &[&str] = &[
    "message",
    "system",
    "recall",
    "change_agent_state",
    "null",
    "condensation",
    "agent_state_changed",
];

#[derive(Default)]
pub struct History {
    terminal: Terminal,
    /// The sub-agents at work, innermost last, each with the id of the call that started it.
    delegates: Vec<(Arc<str>, Vec<u8>)>,
    /// The id of the last call, if that waits for the user's leave. It is then recorded again.
    unconfirmed: Option<Vec<u8>>,
    /// The running total that the last reply carried.
    spent: Spent,
}

/// The resolver writes an event's fields flat, and leaves out its id, time and source.
struct Event<'a> {
    whole: Json<'a>,
    source: Json<'a>,
    fields: Json<'a>,
    time: Option<i64>,
}

/// The first sentence of the error, which goes on with counts that differ from run to run.
pub fn exit_status(error: String) -> String {
    let sentence = error.lines().next().unwrap_or_default().split(". ").next().unwrap_or_default();
    sentence.chars().take(200).collect()
}

impl History {
    pub fn read(&mut self, run: &mut Run, whole: Json<'_>, place: impl FnOnce() -> Place) {
        let [action, observation, args, extras, source, time] =
            whole.pick(["action", "observation", "args", "extras", "source", "timestamp"]);
        let event = Event { whole, source, fields: args.or(extras).or(whole), time: time.time() };
        (run.tells_interruptions, run.tells_compactions) = (source.exists(), true);
        run.started = run.started.or(event.time);
        if action.is_text() {
            self.action(run, action, &event, place);
        } else if observation.is_text() {
            self.observation(run, observation, &event);
        }
        Spent::accumulated(whole.get("llm_metrics")).state_as_totals(run);
    }

    pub fn finish(&mut self, run: &mut Run) {
        self.terminal.finish(run);
    }

    fn agent(&self) -> Option<&Arc<str>> {
        self.delegates.last().map(|(agent, _)| agent)
    }

    fn action(
        &mut self,
        run: &mut Run,
        action: Json<'_>,
        event: &Event<'_>,
        place: impl FnOnce() -> Place,
    ) {
        let Event { source, fields, time, .. } = *event;
        let is_agents = match action.is("message") && !source.exists() {
            true => fields.get("wait_for_response").is_true(),
            false => source.is("agent") || !source.exists(),
        };
        let id = || event.whole.get("id").raw();
        match action.raw() {
            b"system" => run.agent_version = fields.get("openhands_version").label(),
            b"message" if is_agents => self.reply(run, event).add_to_reply(fields.get("content")),
            b"message" if !source.is("environment") => {
                run.prompt(self.agent(), id(), time, fields.get("content"));
            }
            b"change_agent_state"
                if source.is("user")
                    && fields.get("agent_state").is_any(&["paused", "stopped"]) =>
            {
                run.interruption(id(), time);
            }
            b"condensation" => {
                // Other condensers only drop events, and ask no model.
                let summary = fields.get("summary");
                if summary.exists() {
                    let turn = self.reply(run, event);
                    turn.kind = TurnKind::Compaction;
                    turn.add_to_reply(summary);
                }
                run.compaction(self.agent(), id(), time);
            }
            _ if is_agents && !action.is_any(NOT_CALLS) => self.call(run, action, event, place()),
            _ => {}
        }
    }

    /// The turn of an action of the agent. Parallel calls each carry the whole response.
    fn reply<'r>(&mut self, run: &'r mut Run, event: &Event<'_>) -> &'r mut Turn {
        let response = event.whole.at("tool_call_metadata.model_response");
        let [id, model, usage, choices] = response.pick(["id", "model", "usage", "choices"]);
        let (count, keeps_details) = (run.turns.len(), run.keeps_details());
        if self.delegates.is_empty() {
            run.note_model(model);
            run.exit_status = None;
        }
        run.turn(self.agent(), id.or(response).raw());
        if run.turns.len() > count {
            let total = Spent::accumulated(event.whole.get("llm_metrics"));
            let own = Spent { tokens: usage_tokens(usage), cost_usd: None };
            let added = total.since(self.spent);
            self.spent = if total == Spent::default() { self.spent.plus(own) } else { total };
            // What the total grew by beyond this reply went on one that was refused before it.
            if let [.., refused, _] = &mut run.turns[..]
                && refused.kind == TurnKind::Rejected
                && own.has_tokens()
                && added.since(own).has_tokens()
            {
                refused.tokens = added.since(own).tokens;
            }
            let turn = &mut run.turns[count];
            turn.tokens = if own.has_tokens() { own.tokens } else { added.tokens };
            (turn.timestamp, turn.cost_usd) = (event.time, added.cost_usd);
            if keeps_details && response.exists() {
                turn.model = model.label().map(Into::into);
                let message = choices.first().get("message");
                let calls = message.get("tool_calls").items().map(|it| it.at("function.arguments"));
                let parts = message.pick(["content", "reasoning_content"]).into_iter().chain(calls);
                parts.filter(|part| part.exists()).for_each(|part| turn.add_to_reply(part));
            }
        }
        let key = id.or(response).raw();
        if key.is_empty() { &mut run.turns[count] } else { run.turn(None, key) }
    }

    fn call(&mut self, run: &mut Run, action: Json<'_>, event: &Event<'_>, place: Place) {
        let (id, args) = (event.whole.get("id").raw(), event.fields);
        let leave = args.get("confirmation_state");
        match self.unconfirmed.take().filter(|_| leave.is_any(&["confirmed", "rejected"])) {
            Some(first) => {
                run.answer(&first);
                run.calls.pop();
            }
            None => _ = self.reply(run, event),
        }
        self.unconfirmed = leave.is("awaiting_confirmation").then(|| id.into());
        let tool = event.whole.at("tool_call_metadata.function_name").or(action).string();
        let mut arguments = Arguments::of(&tool, args, true);
        if action.is_any(&["read", "edit", "write"]) {
            let verb = if action.is("read") { "view".into() } else { editor_verb(args) };
            arguments.input = format!("{verb} {}", args.get("path").string()).into();
            arguments.on_file = true;
        } else if action.is("run") {
            self.terminal.note(run, args);
        }
        let call = run.call_with(id, &tool, arguments, place);
        call.timestamp = event.time;
        if leave.is("rejected") {
            call.settle_as(Outcome::Refused, None, "Action has been rejected by the user!");
        } else if action.is("delegate") {
            let name = format!("{}-{}", args.get("agent").string(), run.calls.len());
            self.delegates.push((name.into(), id.into()));
        } else if action.is_any(&["finish", "reject"]) {
            // These get no result, and must not take another's where there are no ids.
            run.answer(id);
            if self.delegates.is_empty() {
                run.exit_status = action.label();
            }
        }
    }

    fn observation(&mut self, run: &mut Run, kind: Json<'_>, event: &Event<'_>) {
        let (fields, content) = (event.fields, event.whole.get("content"));
        if kind.is("agent_state_changed") && self.delegates.is_empty() {
            match fields.get("agent_state") {
                state if state.is("error") => {
                    let reason = fields.get("reason").label();
                    run.exit_status = Some(reason.map_or("error".into(), exit_status));
                }
                state if state.is("rate_limited") => run.exit_status = state.label(),
                _ => {}
            }
        } else if kind.is("recall") {
            run.project = run.project.take().or_else(|| fields.get("repo_name").label());
        }
        if kind.is_any(NOT_CALLS) {
            return;
        }
        let starter = kind.is("delegate").then(|| self.delegates.pop()).flatten();
        let cause = starter.as_ref().map_or(event.whole.get("cause").raw(), |(_, id)| id);
        let Some((index, call)) = run.waiting(cause).zip(run.answer(cause)) else {
            // An error that no action caused is about a reply that could not be read.
            if kind.is("error") && cause.is_empty() && !event.source.is("environment") {
                let turn = run.turn(self.agent(), b"");
                turn.timestamp = event.time;
                turn.reject(content);
            }
            return;
        };
        let metadata = fields.get("metadata");
        let code = metadata.get("exit_code").or(fields.get("exit_code")).int();
        let is_error = kind.is("error") || content.raw().starts_with(b"ERROR");
        call.ended_at(event.time);
        if kind.is("user_rejected") {
            call.settle_as(Outcome::Refused, None, content);
        } else if is_error && fields.get("error_id").raw().ends_with(b"NOT_EXECUTED_STOPPED") {
            call.settle_as(Outcome::Cancelled, None, content);
        } else if kind.is("run") {
            let suffix = metadata.get("suffix");
            // What a command that ran prints is no complaint of the terminal's.
            let has_run = code > Some(0) || code == Some(-1) && !suffix.raw().is_empty();
            let is_error = is_error && !has_run;
            let screen = Pane { code, is_error, suffix, output: content, time: event.time };
            self.terminal.answer(run, index, &screen);
            run.project = run.project.take().or_else(|| metadata.get("working_dir").label());
        } else {
            call.settle(Some(is_error || code.is_some_and(|code| code != 0)), code, content);
        }
    }
}

/// Older files keep the editor's command only inside the Python that ran it.
fn editor_verb(args: Json<'_>) -> String {
    let code = args.get("translated_ipython_code").string();
    let quoted = code.split_once("'command': '").and_then(|(_, rest)| rest.split_once('\''));
    args.get("command").label().unwrap_or(quoted.map_or("str_replace", |(verb, _)| verb).into())
}
