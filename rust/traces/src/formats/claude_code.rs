//! Claude Code: the session files under `~/.claude/projects`, and `--output-format stream-json`.

use hashbrown::HashMap;

use super::claude_line::Line;
use super::claude_session::Session;
use crate::format::*;

pub const SESSION: &str = "claude_code_session";
pub const STREAM: &str = "claude_code_stream";

#[derive(Debug, thiserror::Error)]
#[error("a closing result without the calls; save runs with --output-format stream-json --verbose")]
struct OnlyResult;

impl Facts for OnlyResult {}

/// A file usually holds one session, but logs get appended to and joined.
#[derive(Default)]
pub struct ClaudeCode<const STREAMED: bool> {
    sessions: Vec<Session<STREAMED>>,
    by_id: HashMap<String, usize>,
    current: usize,
    started: Option<i64>,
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
        let (json, line) = (record.json, Line::of::<STREAMED>(record.json));
        if self.started.is_none() {
            self.started = line.timestamp.time();
        }
        if line.kind.is("assistant") || line.kind.is("user") {
            self.session(&line, found).message(&line, &record.place);
        } else if line.kind.is("progress") {
            let data = json.get("data");
            if data.get("type").is_any(&["agent_progress", "skill_progress"]) {
                self.session(&line, found).echo(&line, data, &record.place);
            }
        } else if line.kind.is("system") {
            let subtype = json.get("subtype");
            if subtype.is("compact_boundary") {
                self.session(&line, found).compaction(&line);
            } else if STREAMED && subtype.is("init") {
                self.session(&line, found).init(json);
            } else if let Some(session) = self.known_session(&line) {
                session.task_event(&line, subtype);
            }
        } else if STREAMED && line.kind.is("result") {
            self.session(&line, found).result(json);
        } else if let Some(session) = self.known_session(&line) {
            session.aside(&line);
        }
    }

    fn finish(&mut self, found: &mut Found) {
        for session in self.sessions.drain(..) {
            match session.into_run() {
                Some(run) => found.runs.push(run),
                None => found.skip(None, OnlyResult),
            }
        }
    }
}

impl<const STREAMED: bool> ClaudeCode<STREAMED> {
    fn position(&self, id: Json<'_>) -> Option<usize> {
        let is_current = !id.exists() || id.is(&self.sessions.get(self.current)?.run.name);
        if is_current { Some(self.current) } else { self.by_id.get(&*id.string()).copied() }
    }

    /// For the records that make no session by themselves.
    fn known_session(&mut self, line: &Line<'_>) -> Option<&mut Session<STREAMED>> {
        let position = self.position(line.session)?;
        self.sessions.get_mut(position)
    }

    fn session(&mut self, line: &Line<'_>, found: &Found) -> &mut Session<STREAMED> {
        let is_first = self.sessions.is_empty();
        if let Some(known) = self.position(line.session).filter(|_| !is_first) {
            self.current = known;
            return &mut self.sessions[known];
        }
        // A resumed session may replay its history under the old id, and go on under a new one.
        let goes_on = line.parent_uuid.exists() || line.record.get("logicalParentUuid").exists();
        if is_first || !goes_on {
            let mut run = found.new_run(if STREAMED { STREAM } else { SESSION }, "claude-code");
            run.started = if is_first { self.started } else { line.timestamp.time() };
            run.links.started = run.started;
            run.links.is_fork = line.record.get("forkedFrom").exists();
            self.current = self.sessions.len();
            self.sessions.push(Session::new(run));
        }
        self.by_id.insert(line.session.string().into_owned(), self.current);
        self.sessions[self.current].run.set_session(line.session.label());
        &mut self.sessions[self.current]
    }
}
