//! Claude Code: the session files under `~/.claude/projects`, and `--output-format stream-json`.

use std::borrow::Cow;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use crate::format::*;

pub const SESSION: &str = "claude_code_session";
pub const STREAM: &str = "claude_code_stream";

const USUAL_CALLS: usize = 100;

#[derive(Debug, thiserror::Error)]
#[error("a closing result without the calls; save runs with --output-format stream-json --verbose")]
struct OnlyResult;

impl Facts for OnlyResult {}

/// A file usually holds one session, but logs get appended to and joined.
#[derive(Default)]
pub struct ClaudeCode<const STREAMED: bool> {
    sessions: Vec<Session>,
    by_id: HashMap<String, usize>,
    current: usize,
    started: Option<i64>,
}

struct Session {
    run: Run,
    has_main_agent: bool,
    /// As `--output-format json` prints: taking it for a run without calls would be wrong.
    has_only_result: bool,
    /// The sub-agent of each record, for version 1.0, which gave them no ids.
    sidechains: HashMap<u64, Arc<str>>,
    last_subagent: Option<Arc<str>>,
    /// For a stream, each call's message; for a session, the calls that were seen.
    messages: Vec<u64>,
    origins: HashSet<u64>,
    abandoned: HashSet<usize>,
}

/// The members of a record that are read.
struct Line<'a> {
    kind: Json<'a>,
    message: Json<'a>,
    uuid: Json<'a>,
    parent_uuid: Json<'a>,
    timestamp: Json<'a>,
    is_sidechain: Json<'a>,
    agent_id: Json<'a>,
    parent_call: Json<'a>,
}

impl<const STREAMED: bool> Format for ClaudeCode<STREAMED> {
    fn recognises(record: Json<'_>) -> bool {
        let kind = record.get("type");
        let is_turn = kind.is_any(&["user", "assistant"]) && record.get("message").is_object();
        if STREAMED {
            let frames = kind.is_any(&["system", "result"]) && record.get("subtype").is_text();
            return (is_turn || frames) && record.get("session_id").exists();
        }
        is_turn
            || kind.is_any(&["file-history-snapshot", "queue-operation"])
            || kind.is_text() && record.any(&["leafUuid", "isSidechain"]).exists()
    }

    fn has_other_records(&self) -> bool {
        true
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let [kind, message, id, uuid, parent_uuid, timestamp, is_sidechain, agent_id, parent_call] =
            record.json.pick([
                "type",
                "message",
                if STREAMED { "session_id" } else { "sessionId" },
                "uuid",
                "parentUuid",
                "timestamp",
                "isSidechain",
                "agentId",
                "parent_tool_use_id",
            ]);
        if self.started.is_none() {
            self.started = timestamp.time();
        }
        let line = Line {
            kind,
            message,
            uuid,
            parent_uuid,
            timestamp,
            is_sidechain,
            agent_id,
            parent_call,
        };
        if kind.is("assistant") || kind.is("user") {
            self.session(id, &line, found).turn::<STREAMED>(&line, &record.place);
        } else if STREAMED && kind.is("result") {
            self.session(id, &line, found).result(record.json);
        } else if STREAMED && record.json.get("subtype").is("init") {
            self.session(id, &line, found).run.note_model(record.json.get("model"));
        }
    }

    fn finish(&mut self, found: &mut Found) {
        for session in self.sessions.drain(..) {
            if session.has_only_result {
                found.skip(None, OnlyResult);
            } else {
                found.runs.push(session.into_run());
            }
        }
    }
}

impl<const STREAMED: bool> ClaudeCode<STREAMED> {
    fn session(&mut self, id: Json<'_>, line: &Line<'_>, found: &Found) -> &mut Session {
        let current = self.sessions.get(self.current);
        if current.is_some_and(|session| !id.exists() || id.is(&session.run.name)) {
            return &mut self.sessions[self.current];
        }
        let name = id.string().into_owned();
        if let Some(&known) = self.by_id.get(&name) {
            self.current = known;
            return &mut self.sessions[known];
        }
        // A resumed session may replay its history under the old id, and go on under a new one.
        if current.is_none() || !line.parent_uuid.exists() {
            let mut run = found.new_run(if STREAMED { STREAM } else { SESSION }, "claude-code");
            run.links.started =
                if current.is_none() { self.started } else { line.timestamp.time() };
            self.current = self.sessions.len();
            self.sessions.push(Session::new(run));
        }
        self.by_id.insert(name, self.current);
        self.sessions[self.current].run.set_session(id.label());
        &mut self.sessions[self.current]
    }
}

impl Session {
    fn new(run: Run) -> Self {
        Self {
            run,
            has_main_agent: false,
            has_only_result: false,
            sidechains: HashMap::new(),
            last_subagent: None,
            messages: Vec::new(),
            origins: HashSet::with_capacity(USUAL_CALLS),
            abandoned: HashSet::new(),
        }
    }

    fn agent(&mut self, line: &Line<'_>) -> Option<Arc<str>> {
        if !line.is_sidechain.is_true() && !line.parent_call.exists() {
            self.has_main_agent = true;
            return None;
        }
        let agent = match line.parent_call.or(line.agent_id).label() {
            Some(id) => id.into(),
            None => {
                let parent = self.sidechains.get(&hash(&[line.parent_uuid.raw()])).cloned();
                let agent = parent.unwrap_or_else(|| match line.uuid.label() {
                    Some(first_record) => first_record.into(),
                    None => "sidechain".into(),
                });
                self.sidechains.insert(hash(&[line.uuid.raw()]), agent.clone());
                agent
            }
        };
        self.last_subagent = Some(agent.clone());
        Some(agent)
    }

    fn turn<const STREAMED: bool>(&mut self, line: &Line<'_>, place: &Place) {
        self.has_only_result = false;
        let agent = self.agent(line);
        let [content, id, usage, model] = line.message.pick(["content", "id", "usage", "model"]);
        let is_reply = line.kind.is("assistant");
        let message = if is_reply { hash(&[id.or(line.uuid).raw()]) } else { 0 };
        if is_reply && !model.is("<synthetic>") {
            if agent.is_none() || !self.has_main_agent {
                self.run.note_model(model);
            }
            self.count(message, id.exists(), usage);
        }
        for block in content.items() {
            let [kind, id, name, input, answers, content, is_error] =
                block.pick(["type", "id", "name", "input", "tool_use_id", "content", "is_error"]);
            // In a stream, a sub-agent's ids can collide with its parent's.
            let id = match line.parent_call.raw() {
                [] => Cow::Borrowed(answers.or(id).raw()),
                parent => [parent, b"/", answers.or(id).raw()].concat().into(),
            };
            if kind.is("tool_use") || kind.is("server_tool_use") {
                let origin = hash(&[line.uuid.raw(), line.timestamp.raw(), &id, name.raw()]);
                if STREAMED {
                    self.replace_abandoned(&id, message);
                } else if line.uuid.exists() && !self.origins.insert(origin ^ hash(&[input.raw()]))
                {
                    continue;
                }
                let call = self.run.call(&id, &name.string(), input, place.clone());
                (call.agent, call.timestamp) = (agent.clone(), line.timestamp.time());
                let recognisable = line.uuid.exists() || id.len() >= RANDOM_ID_BYTES;
                call.origin = (recognisable && !STREAMED).then_some(origin ^ call.key);
            } else if answers.exists()
                && let Some(call) = self.run.answer(&id)
            {
                let failed = is_error.is_true();
                let text = failed.then(|| content.first().get("text").or(content));
                let exit_code = text.and_then(|text| text.raw().strip_prefix(b"Exit code "));
                call.settle(Some(failed), exit_code.and_then(leading_int), content);
                call.ended_at(line.timestamp.time());
            }
        }
    }

    /// One reply is written as a line for each block, each with the usage so far.
    fn count(&mut self, message: u64, has_id: bool, usage: Json<'_>) {
        if !usage.exists() {
            return;
        }
        let id = message.to_le_bytes();
        self.run.turn(None, if has_id { &id } else { &[] }).tokens = Tokens::of_usage(usage);
    }

    /// A streamed reply can be dropped and retried: the id then comes again in a new message.
    fn replace_abandoned(&mut self, id: &[u8], message: u64) {
        if let Some(earlier) = self.run.waiting(id).filter(|&call| self.messages[call] != message) {
            self.abandoned.insert(earlier);
            self.run.answer(id);
        }
        self.messages.push(message);
    }

    /// The figures of a stream's closing record are cumulative, except for `usage`.
    fn result(&mut self, result: Json<'_>) {
        self.has_only_result |= !self.has_main_agent && self.run.model.is_none();
        self.has_main_agent = true;
        self.run.exit_status = result.get("subtype").label();
        self.run.cost_usd = result.any(&["total_cost_usd", "cost_usd"]).float();
        let by_model = result.get("modelUsage").members().map(|(_, usage)| Tokens {
            input: usage.total(["inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"]),
            output: usage.get("outputTokens").int(),
            ..Tokens::default()
        });
        let so_far = || self.run.totals.plus(Tokens::of_usage(result.get("usage")));
        self.run.totals = by_model.reduce(Tokens::plus).unwrap_or_else(so_far);
    }

    fn into_run(self) -> Run {
        let (mut run, mut indices) = (self.run, 0..);
        if !self.abandoned.is_empty() {
            run.calls.retain(|_| indices.next().is_some_and(|i| !self.abandoned.contains(&i)));
        }
        if let Some(agent) = self.last_subagent.filter(|_| !self.has_main_agent) {
            run.calls.iter_mut().for_each(|call| call.agent = None);
            // These files hold a summary of the context, not work.
            if agent.starts_with("acompact-") {
                run.calls.clear();
            }
            run.links.parent = run.links.session.take();
            run.links.session = run.links.parent.as_ref().map(|parent| format!("{parent}/{agent}"));
            run.name = agent.to_string();
        }
        run
    }
}
