//! Factory's Droid: Anthropic's messages a line each, with the model and tokens in a second file.

use markov_calls::Outcome::{Cancelled, Refused, Timeout};

use super::ending::{Answer, Phrases};
use super::neighbours::Neighbours;
use super::session::{self, Agent};
use super::text::{add_blocks, text_of, texts};
use crate::format::*;
use crate::formats::claude_text::{Said, said_in};

pub const FORMAT: &str = "droid";

const ENDINGS: Phrases = &[
    ("cancelled by user", Cancelled),
    ("interrupted by user", Cancelled),
    ("Command timed out", Timeout),
    ("rejected by user", Refused),
    ("denied by user", Refused),
    ("blocked by hook", Refused),
    ("insufficient permission to proceed", Refused),
];
const INTERRUPTIONS: &[&str] = &["Request cancelled by user", "Request interrupted by user"];

#[derive(Default)]
pub struct Droid {
    /// From the settings, where it is the one chosen last.
    model: Option<String>,
}

impl Agent for Droid {
    const FORMAT: &str = FORMAT;
    const NAME: &str = "droid";

    fn recognises(record: Json<'_>) -> bool {
        record.get("type").is("session_start")
            && record.get("id").is_text()
            && record.any(&["title", "sessionTitle", "owner", "cwd"]).is_text()
            && !record.get("run_id").exists()
    }

    fn starts_anew(_: &Run, record: Json<'_>) -> bool {
        Self::recognises(record)
    }

    fn open(&mut self, run: &mut Run, found: &mut Found) {
        let name = format!("{}.settings.json", stem(&found.path));
        if found.runs.is_empty()
            && let Some(settings) = Neighbours::above(found, 0).document(&name, found)
        {
            let [model, usage] = settings.root().pick(["model", "tokenUsage"]);
            let keys = ["inputTokens", "cacheReadTokens", "cacheCreationTokens", "outputTokens"];
            run.besides = session::reported(session::uncached(usage.pick(keys)));
            self.model = model.label();
        }
    }

    fn read(&mut self, run: &mut Run, record: Json<'_>, place: &Place) {
        let [kind, id, written, message] = record.pick(["type", "id", "timestamp", "message"]);
        let (time, key) = (written.time(), [id.raw(), written.raw()].concat());
        if kind.is("session_start") {
            run.set_session(id.label());
            run.project = record.get("cwd").label();
            run.links.parent = record.get("callingSessionId").label();
            run.links.is_fork = record.get("parent").is_text();
        } else if kind.is("compaction_state") {
            run.compaction(None, &key, time);
        } else if kind.is("message") {
            let [role, content, shown] = message.pick(["role", "content", "visibility"]);
            let shown = shown.or(record.get("visibility"));
            if role.is("user") {
                results(run, content, time);
                if !shown.is("llm_only") {
                    said(run, content, &key, time, shown.is("user_only"));
                }
            } else if role.is("assistant") && !shown.is("user_only") {
                let key = if id.exists() { &key[..] } else { &[] };
                let model = message.any(&["modelId", "model"]).label();
                let turn = session::reply(run, None, key, time, model);
                turn.is_recognisable = id.raw().len() >= RANDOM_ID_BYTES;
                add_blocks(turn, content.items().chain([content]));
                let stamp = if turn.is_recognisable { key } else { &[] };
                session::tool_uses(run, content, time, stamp, place);
            }
        }
    }

    fn close(&mut self, run: &mut Run) {
        run.model = run.model.take().or(self.model.take());
    }
}

/// A notice is shown to the user and not sent to the model.
fn said(run: &mut Run, content: Json<'_>, key: &[u8], time: Option<i64>, is_notice: bool) {
    let Some(text) = texts(content).map(Json::string).find(|it| said_in(it) != Said::Injected)
    else {
        return;
    };
    if said_in(&text) == Said::Interruption || INTERRUPTIONS.iter().any(|it| text.starts_with(it)) {
        run.interruption(key, time);
    } else if !is_notice {
        run.prompt(None, key, time, &*text);
    }
}

fn results(run: &mut Run, content: Json<'_>, time: Option<i64>) {
    for block in content.items().filter(|block| block.get("type").is("tool_result")) {
        let Some(call) = run.answer(block.get("tool_use_id").raw()) else { continue };
        let text = text_of(block.get("content"));
        let mut answer = Answer::new(&text);
        if call.tool() == b"Execute" {
            answer = answer.with_last_line(&["[Process exited with"]);
            let words = answer.printed.strip_prefix("Error: ").unwrap_or(answer.printed);
            if let Some(rest) = words.strip_prefix("Command failed (exit code: ") {
                answer.code = leading_int(rest.as_bytes());
                answer.printed = rest.split_once('\n').unwrap_or_default().1;
            }
        }
        answer.settle(call, block.get("is_error").is_true(), ENDINGS);
        call.ended_at(time);
    }
}
