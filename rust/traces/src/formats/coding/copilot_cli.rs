//! GitHub Copilot's events, from its CLI or from the transcripts of its VS Code extension.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use markov_calls::Outcome::{self, Cancelled, Refused, Timeout};

use super::copilot_totals::Totals;
use super::ending::{Answer, Phrases};
use super::session::{self, Agent, with_cached};
use crate::format::*;
use crate::turn::TurnKind;

pub const FORMAT: &str = "copilot_cli";

const CODES: &[(&str, Outcome)] =
    &[("rejected", Refused), ("denied", Refused), ("timeout", Timeout), ("aborted", Cancelled)];
const ENDINGS: Phrases = &[
    ("The user rejected", Refused),
    ("Permission denied and could not request", Refused),
    ("Permission to run this tool was denied", Refused),
    ("cancelled by user", Cancelled),
    ("operation was aborted", Cancelled),
];

type SubAgent = Option<Arc<str>>;

#[derive(Default)]
pub struct Copilot {
    /// The one that was chosen last. Older versions do not name it in a reply.
    model: Option<String>,
    /// The ids of the calls that were asked for or started, which is the same call twice.
    calls: HashSet<u64>,
    agents: HashMap<SubAgent, Speaker>,
    totals: Totals,
}

#[derive(Default)]
struct Speaker {
    /// Its latest reply: the id of the turn, and of the request to the model.
    turn: Option<(Vec<u8>, u64)>,
    /// The usage of a reply that is yet to be written.
    early_usage: Tokens,
}

struct Event<'a> {
    agent: SubAgent,
    id: &'a [u8],
    time: Option<i64>,
    data: Json<'a>,
    place: &'a Place,
}

impl Agent for Copilot {
    const FORMAT: &str = FORMAT;
    const NAME: &str = "copilot-cli";

    fn recognises(record: Json<'_>) -> bool {
        let [kind, data] = record.pick(["type", "data"]);
        kind.is("session.start") && data.get("sessionId").is_text()
            || kind.is("user.message") && data.get("content").is_text()
            || kind.is("assistant.message") && data.any(&["messageId", "toolRequests"]).exists()
    }

    fn starts_anew(run: &Run, record: Json<'_>) -> bool {
        record.get("type").is("session.start") && run.links.session.is_some()
    }

    fn read(&mut self, run: &mut Run, record: Json<'_>, place: &Place) {
        let [kind, data, id, time, agent] =
            record.pick(["type", "data", "id", "timestamp", "agentId"]);
        let agent = agent.or(data.get("parentToolCallId")).label().map(Arc::from);
        let event = Event { agent, id: id.raw(), time: time.time(), data, place };
        let Event { ref agent, id, time, .. } = event;
        match kind.raw() {
            b"session.start" => self.start(run, &event),
            b"session.model_change" | b"session.auto_mode_resolved" if agent.is_none() => {
                self.model = chosen(data.any(&["newModel", "chosenModel"]));
            }
            // Skills, autopilot and the like speak in the user's role, and name themselves.
            b"user.message" if agent.is_some() || is_users(data.get("source")) => {
                run.prompt(agent.as_ref(), id, time, data.get("content"));
            }
            b"assistant.message" => self.reply(run, &event),
            b"session.usage_record" => self.usage(run, &event),
            b"tool.user_requested" => drop(self.calls.insert(hash(&[call_id(data)]))),
            b"tool.execution_start" => self.execution(run, &event),
            b"tool.execution_complete" => result(run, &event),
            b"session.compaction_complete" => compaction(run, &event),
            b"abort" if agent.is_none() => run.interruption(id, time),
            b"session.error" if agent.is_none() => run.exit_status = Some("error".into()),
            b"session.resume" => self.totals.resume(),
            b"session.shutdown" => {
                run.totals = self.totals.shut_down(data.get("modelMetrics"));
                self.model = self.model.take().or(chosen(data.get("currentModel")));
            }
            _ => {}
        }
    }

    fn close(&mut self, run: &mut Run) {
        run.model = run.model.take().or(self.model.take());
        let unclaimed = self.agents.values().map(|speaker| speaker.early_usage);
        run.besides = unclaimed.fold(run.besides, Tokens::plus);
        // A session that was resumed and then killed has gone past its last totals.
        if run.totals != Tokens::default() {
            run.totals = run.totals.max(run.tokens_of_turns().plus(run.besides));
        }
    }
}

impl Copilot {
    fn start(&mut self, run: &mut Run, event: &Event<'_>) {
        let data = event.data;
        run.set_session(data.get("sessionId").label());
        run.started = data.get("startTime").time().or(event.time);
        run.project = data.at("context.cwd").label();
        run.agent_version = data.get("copilotVersion").label();
        self.model = chosen(data.get("selectedModel"));
        if data.get("vscodeVersion").exists() {
            run.agent = Some("vscode-chat".into());
        }
    }

    fn reply(&mut self, run: &mut Run, event: &Event<'_>) {
        let Event { ref agent, data, time, .. } = *event;
        let speaker = self.agents.entry(agent.clone()).or_default();
        let is_sequel = data.get("chunkIndex").int() > Some(0);
        let id = match speaker.turn.take().filter(|_| is_sequel) {
            Some((id, _)) => id,
            None if event.id.is_empty() => event.place.to_string().into(),
            None => event.id.to_vec(),
        };
        let model = data.get("model").label().or_else(|| self.model.clone());
        let turn = session::reply(run, agent.as_ref(), &id, time, model);
        turn.is_recognisable = event.id.len() >= RANDOM_ID_BYTES;
        let written = Tokens::new(None, data.get("outputTokens").int());
        self.totals.add_reply(written.output);
        turn.tokens = turn.tokens.max(written).max(std::mem::take(&mut speaker.early_usage));
        speaker.turn = Some((id, hash(&[data.get("apiCallId").raw()])));
        let requests = data.get("toolRequests");
        let parts = data.pick(["reasoningText", "content"]).into_iter();
        let parts = parts.chain(requests.items().map(|request| request.get("arguments")));
        parts.filter(|part| !part.raw().is_empty()).for_each(|part| turn.add_to_reply(part));
        for request in requests.items() {
            if run.waiting(call_id(request)).is_none() {
                self.call(run, event, request, request.get("name"));
            }
        }
    }

    fn call(&mut self, run: &mut Run, event: &Event<'_>, holder: Json<'_>, tool: Json<'_>) {
        let id = call_id(holder);
        self.calls.insert(hash(&[id]));
        let call = run.call(id, &tool.string(), holder.get("arguments"), event.place.clone());
        call.agent.clone_from(&event.agent);
        let stamp = if event.id.len() >= RANDOM_ID_BYTES { event.id } else { &[] };
        session::stamp(call, event.time, stamp);
    }

    fn execution(&mut self, run: &mut Run, event: &Event<'_>) {
        let id = call_id(event.data);
        if let Some(index) = run.waiting(id) {
            run.calls[index].timestamp = event.time.or(run.calls[index].timestamp);
        } else if !self.calls.contains(&hash(&[id])) {
            match self.agents.get(&event.agent).and_then(|speaker| speaker.turn.as_ref()) {
                Some((turn, _)) => drop(run.turn(event.agent.as_ref(), turn)),
                None => run.end_turn(),
            }
            self.call(run, event, event.data, event.data.get("toolName"));
        }
    }

    /// Later versions write one for each request, just before or just after its reply.
    fn usage(&mut self, run: &mut Run, event: &Event<'_>) {
        let usage = event.data.get("usage");
        let (request, used) = (usage.get("apiCallId"), with_cached(usage));
        let speaker = self.agents.entry(event.agent.clone()).or_default();
        if let Some((id, asked)) = &speaker.turn
            && (!request.exists() || *asked == hash(&[request.raw()]))
            && let turn = run.turn(event.agent.as_ref(), id)
            && turn.tokens.input.is_none()
        {
            turn.tokens = used.or(turn.tokens);
            turn.model = usage.get("model").label().map(Into::into).or(turn.model.take());
        } else {
            run.besides = run.besides.plus(std::mem::replace(&mut speaker.early_usage, used));
        }
    }
}

fn chosen(model: Json<'_>) -> Option<String> {
    model.label().filter(|model| model != "auto")
}

fn is_users(source: Json<'_>) -> bool {
    source.raw().is_empty() || source.is("user")
}

/// VS Code adds a mark of its own to some copies of an id.
fn call_id(holder: Json<'_>) -> &[u8] {
    let id = holder.get("toolCallId").raw();
    memchr::memmem::find(id, b"__vscode-").map_or(id, |mark| &id[..mark])
}

fn compaction(run: &mut Run, event: &Event<'_>) {
    let [success, usage] = event.data.pick(["success", "compactionTokensUsed"]);
    if usage.get("inputTokens").exists() {
        let turn = run.turn(event.agent.as_ref(), event.id);
        (turn.kind, turn.timestamp, turn.tokens) =
            (TurnKind::Compaction, event.time, with_cached(usage));
        turn.model = usage.get("model").label().map(Into::into);
    }
    if success.bool() != Some(false) {
        run.compaction(event.agent.as_ref(), event.id, event.time);
    }
}

fn result(run: &mut Run, event: &Event<'_>) {
    let [success, result, error, model] = event.data.pick(["success", "result", "error", "model"]);
    if event.agent.is_none() {
        run.note_model(model);
    }
    let Some(call) = run.answer(call_id(event.data)) else { return };
    let output = result.get("content").or(error.get("message")).or(error).or(result);
    let text = output.content();
    let answer = Answer::new(&text).with_last_line(&["<"]);
    let failed = success.bool() == Some(false) || answer.exited_badly();
    match CODES.iter().find(|(code, _)| error.get("code").is(code)) {
        Some(&(_, outcome)) => answer.settle_as(call, Some(true), Some(outcome)),
        // VS Code's transcripts leave the output out, which is not to say that there was none.
        None if !output.exists() => {
            (call.is_error, call.outcome) = (Some(failed), Some(Outcome::of_error(failed)));
        }
        None => answer.settle(call, failed, ENDINGS),
    }
    call.ended_at(event.time);
}
