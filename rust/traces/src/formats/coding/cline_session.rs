//! The sessions of Cline's SDK, which its CLI writes, and its extensions from version 4 on.

use markov_calls::Outcome::{Cancelled, Refused, Timeout};

use super::cline::FORMAT;
use super::ending::{Answer, Phrases};
use super::neighbours::Neighbours;
use super::session;
use super::text::{add_blocks, between, text_of};
use crate::format::*;
use crate::formats::usage;

const ENDINGS: Phrases = &[
    ("timed out after", Timeout),
    ("was aborted", Cancelled),
    ("denied by user", Refused),
    ("denied by the user", Refused),
    ("user denied", Refused),
    ("rejected by the user", Refused),
];
const EXITED: &str = "Command exited with code ";

#[derive(Default)]
pub struct ClineSession;

impl Format for ClineSession {
    fn recognises(record: Json<'_>) -> bool {
        let [agent, session, messages] = record.pick(["agent", "sessionId", "messages"]);
        let names_model = |message: Json<'_>| {
            message.get("modelInfo").pick(["id", "provider"]).iter().all(|it| it.is_text())
        };
        agent.is_any(&["lead", "subagent", "teammate"]) && session.is_text() && messages.is_list()
            || messages.items().take(2).any(names_model)
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let mut run = session::begin(found, FORMAT, "cline");
        (run.tells_interruptions, run.tells_compactions) = (false, false);
        for (index, message) in record.json.get("messages").items().enumerate() {
            if message.get("role").is("assistant") {
                reply(&mut run, message, &record.place.within("messages", index));
            } else if message.get("role").is("user") {
                answers(&mut run, message);
            }
        }
        describe(&mut run, record.json, found);
        session::end(run, found);
    }
}

/// `ID.messages.json` has the rest in `ID.json`. A sub-agent's file names the session that it serves.
fn describe(run: &mut Run, record: Json<'_>, found: &mut Found) {
    let [agent, session, origin] = record.pick(["agent", "sessionId", "origin"]);
    let name = run.name.strip_suffix(".messages").map(str::to_owned);
    run.agent_version = origin.get("version").label();
    if agent.is_any(&["subagent", "teammate"]) {
        run.name = name.unwrap_or(std::mem::take(&mut run.name));
        run.links.parent = origin.get("parentThreadId").or(session).label();
        run.links.session = Some(format!("{}/{}", session.string(), run.name));
        return;
    }
    let manifest = name.as_ref().map(|name| format!("{name}.json"));
    run.set_session(session.label().or(name));
    if let Some(about) = manifest.and_then(|it| Neighbours::above(found, 0).document(&it, found)) {
        let [model, start, status] = about.root().pick(["model", "started_at", "status"]);
        run.note_model(model);
        (run.project, run.started) =
            (about.root().any(&["cwd", "workspace_root"]).label(), start.time());
        run.exit_status = status.label().filter(|_| status.is_any(&["failed", "cancelled"]));
    }
}

/// Forks, and the later files of a teammate, repeat a message with both.
fn key_of(message: Json<'_>) -> Vec<u8> {
    let [id, time] = message.pick(["id", "ts"]);
    if id.exists() && time.exists() { [id.raw(), time.raw()].concat() } else { Vec::new() }
}

fn reply(run: &mut Run, message: Json<'_>, place: &Place) {
    let [content, time, metrics] = message.pick(["content", "ts", "metrics"]);
    let (key, time) = (key_of(message), time.time());
    let turn = session::reply(run, None, &key, time, message.at("modelInfo.id").label());
    turn.is_recognisable = key.len() >= RANDOM_ID_BYTES;
    turn.tokens = session::reported(usage::with_cache(session::with_cached(metrics)));
    turn.cost_usd = session::paid(metrics.get("cost"));
    add_blocks(turn, content.items().chain([content]));
    let stamp = if turn.is_recognisable { &key[..] } else { &[] };
    session::tool_uses(run, content, time, stamp, place);
}

fn answers(run: &mut Run, message: Json<'_>) {
    let (content, time) = (message.get("content"), message.get("ts").time());
    for block in content.items().filter(|block| block.get("type").is("tool_result")) {
        if let Some(call) = run.answer(block.get("tool_use_id").raw()) {
            settle(call, block);
            call.ended_at(time);
        }
    }
    let text = text_of(content);
    let tagged = between(&text, "<user_input", "</user_input>").and_then(|it| it.split_once('>'));
    // Cline's own reminders and summaries have the user's role too.
    let is_own = text.starts_with("[SYSTEM]") || message.at("metadata.kind").exists();
    let words = tagged.map(|it| it.1).or((!is_own).then_some(&*text));
    if let Some(words) = words.filter(|words| !words.trim().is_empty()) {
        run.prompt(None, &key_of(message), time, words);
    }
}

/// A call may do several things, and has a report for each. A failed one leaves the flag down.
fn settle(call: &mut Call, block: Json<'_>) {
    let (content, is_flagged) = (block.get("content"), block.get("is_error").is_true());
    let inner = content.is_text().then(|| Document::parse(content.string().as_bytes())).flatten();
    let whole = inner.as_ref().map_or(content, Document::root);
    let is_report =
        |it: &Json<'_>| it.get("success").exists() || is_flagged && it.get("error").exists();
    let reports = Vec::from_iter(whole.items().chain([whole]).filter(is_report));
    if reports.is_empty() {
        return Answer::new(&text_of(content)).settle(call, is_flagged, ENDINGS);
    }
    // A search that finds nothing reports no success, and no error.
    let has_failed = |it: &&Json<'_>| {
        !it.get("success").is_true()
            && (it.get("error").exists() || call.tool() != b"search_codebase")
    };
    let failure = reports.iter().find(has_failed);
    let complaint = failure.map(|it| it.get("error").string()).unwrap_or_default();
    let printed = |report: &Json<'_>| {
        let (result, error) = (text_of(report.get("result")), report.get("error").string());
        let mark = result.strip_prefix('[').filter(|it| it.starts_with(EXITED));
        let output = mark.map_or(&*result, |it| it.split_once('\n').unwrap_or_default().1);
        if result.is_empty() { error.into_owned() } else { output.to_owned() }
    };
    let text = Vec::from_iter(reports.iter().map(printed)).join("\n");
    let mut answer = Answer::new(&text);
    answer.code = int_after(&complaint, EXITED);
    let ending = answer.code.is_none().then(|| Answer::new(&complaint).says(ENDINGS)).flatten();
    answer.settle_as(call, Some(is_flagged || failure.is_some()), ending);
}
