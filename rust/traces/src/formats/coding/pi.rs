//! pi's sessions, which OpenClaw writes too. Calls on abandoned branches did run, and count.

use markov_calls::Outcome::{Cancelled, Refused, Timeout};

use super::ending::{Answer, Phrases};
use super::neighbours::folders;
use super::session::{self, Agent};
use super::text::{add_blocks, text_of};
use crate::format::*;
use crate::turn::TurnKind;

pub const FORMAT: &str = "pi";

const SHELLS: &[&str] = &["bash", "exec", "powershell"];
const ENDINGS: Phrases = &[
    ("Command timed out after", Timeout),
    ("Command aborted", Cancelled),
    ("Operation aborted", Cancelled),
    ("Skipped due to queued user message", Cancelled),
    ("Tool execution was blocked", Refused),
    ("Blocked by user", Refused),
    ("exec denied", Refused),
];
/// OpenClaw notes what it sent by itself as a reply of these.
const NO_MODELS: &[&str] = &["delivery-mirror", "gateway-injected"];

#[derive(Default)]
pub struct Pi;

fn is_header(record: Json<'_>) -> bool {
    record.get("type").is("session")
        && record.get("id").is_text()
        && (record.get("cwd").is_text() || record.get("version").int().is_some())
}

impl Agent for Pi {
    const FORMAT: &str = FORMAT;
    const NAME: &str = "pi";

    fn recognises(record: Json<'_>) -> bool {
        is_header(record)
            || record.get("type").is("message") && record.at("message.stopReason").is_text()
    }

    fn starts_anew(_: &Run, record: Json<'_>) -> bool {
        is_header(record)
    }

    fn open(&mut self, run: &mut Run, found: &mut Found) {
        let is_claw = |name: &String| name.starts_with(".openclaw") || name == ".clawdbot";
        if folders(found).iter().any(is_claw) {
            run.agent = Some("openclaw".into());
        }
    }

    fn read(&mut self, run: &mut Run, record: Json<'_>, place: &Place) {
        let [kind, id, written, message] = record.pick(["type", "id", "timestamp", "message"]);
        let time = written.or(message.get("timestamp")).time();
        // With `--mode json`, pi prints the same messages as events.
        if kind.is_any(&["message", "message_end"]) {
            let [role, content, begun] = message.pick(["role", "content", "timestamp"]);
            // Only version 2 and later files have ids, and theirs are short.
            let key = begun.or(written).raw();
            let key = (!key.is_empty()).then(|| hash(&[key, content.raw()]).to_le_bytes());
            let key = key.as_ref().map_or(&[][..], |key| key);
            if role.is("user") {
                run.prompt(None, key, time, &*text_of(content));
            } else if role.is("assistant") {
                reply(run, message, key, time, place);
            } else if role.is("toolResult") {
                result(run, message, time);
            }
        } else if kind.is_any(&["compaction", "branch_summary"]) {
            let (usage, key) = (record.get("usage"), [id.raw(), written.raw()].concat());
            if usage.exists() {
                let model = run.turns.last().and_then(|turn| turn.model.clone());
                let turn = run.turn(None, &key);
                (turn.kind, turn.timestamp, turn.model) = (TurnKind::Compaction, time, model);
                (turn.tokens, turn.cost_usd) = spent(usage);
                turn.is_recognisable = written.exists();
            }
            if kind.is("compaction") {
                run.compaction(None, &key, time);
            }
        } else if is_header(record) {
            run.set_session(id.label());
            (run.started, run.project) = (time, record.get("cwd").label());
            run.links.is_fork = record.any(&["parentSession", "branchedFrom"]).exists();
        }
    }
}

fn spent(usage: Json<'_>) -> (Tokens, Option<f64>) {
    let tokens = session::uncached(usage.pick(["input", "cacheRead", "cacheWrite", "output"]));
    let tokens = Tokens { cache_write_1h: usage.get("cacheWrite1h").int(), ..tokens };
    (session::reported(tokens), session::paid(usage.at("cost.total")))
}

fn reply(run: &mut Run, message: Json<'_>, key: &[u8], time: Option<i64>, place: &Place) {
    let [content, model, usage, stop] = message.pick(["content", "model", "usage", "stopReason"]);
    if model.is_any(NO_MODELS) {
        return;
    }
    let (tokens, cost) = spent(usage);
    let is_void = !content.first().exists() && !content.is_text() && tokens == Tokens::default();
    if !is_void {
        let turn = session::reply(run, None, key, time, model.label());
        (turn.tokens, turn.cost_usd, turn.is_recognisable) = (tokens, cost, !key.is_empty());
        add_blocks(turn, content.items().chain([content]));
    }
    for block in content.items().filter(|block| block.get("type").is("toolCall")) {
        let [id, tool, arguments] = block.pick(["id", "name", "arguments"]);
        session::stamp(run.call(id.raw(), &tool.string(), arguments, place.clone()), time, key);
    }
    if stop.is("aborted") {
        run.interruption(key, time);
    } else if stop.is("error") {
        session::api_error(run);
    }
}

fn result(run: &mut Run, message: Json<'_>, time: Option<i64>) {
    let [id, content, failed, details, usage] =
        message.pick(["toolCallId", "content", "isError", "details", "usage"]);
    // A tool may ask a model itself.
    let (tokens, cost) = spent(usage);
    run.besides = run.besides.plus(tokens);
    add_cost(&mut run.cost_usd, cost);
    let Some(call) = run.answer(id.raw()) else { return };
    let text = text_of(content);
    let mut answer = Answer::new(&text);
    if SHELLS.iter().any(|shell| call.tool() == shell.as_bytes()) {
        answer = answer.with_last_line(&["Command exited with", "(Command exited with"]);
        answer.code = answer.code.or(details.get("exitCode").int());
    }
    // OpenClaw answers for a tool that threw, and leaves the flag down.
    let threw = details.get("status").is("error") && details.get("error").is_text();
    answer.settle(call, failed.is_true() || threw, ENDINGS);
    call.ended_at(time);
}
