//! The chats of VS Code: one object, or a log of changes to it.

use markov_calls::Outcome::{self, Cancelled, Failed, Refused};

use super::ending::Answer;
use super::neighbours::{Neighbours, folders};
use super::session;
use super::text::between;
use super::vscode_log::Node;
use crate::format::*;

pub const FORMAT: &str = "vscode_chat";

/// There is no flag for an error, so only a result that starts like this is known to be one.
const ENDINGS: &[(&str, Outcome)] = &[
    ("The user chose to skip the tool call", Refused),
    ("The user cancelled the tool call", Cancelled),
    ("ERROR while calling tool", Failed),
    ("ERROR: Your input to the tool was invalid", Failed),
    ("String replacement failed", Failed),
    ("Applying patch failed", Failed),
];
const CANCELLED: i64 = 2;
const FAILED: i64 = 3;

#[derive(Debug, thiserror::Error)]
#[error("the chat that these changes add up to is past the limits for a JSON record")]
struct TooLarge;

impl Facts for TooLarge {}

#[derive(Default)]
pub struct VsCodeChat {
    replayed: Option<Node>,
}

fn is_chat(json: Json<'_>) -> bool {
    json.any(&["responderUsername", "requesterUsername"]).is_text()
        || json.get("requests").is_list() && json.any(&["creationDate", "initialLocation"]).exists()
        || json.get("requests").first().get("requestId").is_text() && json.get("sessionId").exists()
}

fn is_start(record: Json<'_>) -> bool {
    record.get("kind").raw() == b"0" && is_chat(record.get("v"))
}

impl Format for VsCodeChat {
    fn recognises(record: Json<'_>) -> bool {
        is_chat(record) || is_start(record)
    }

    fn has_other_records(&self) -> bool {
        self.replayed.is_some()
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let json = record.json;
        if is_start(json) {
            self.finish(found);
            self.replayed = Some(Node::of(json.get("v")));
        } else if is_chat(json) {
            chat(json, &record.place, found);
        } else if let Some(Err(stray)) = self.replayed.as_mut().map(|chat| chat.apply(json)) {
            found.skip(Some(&record.place), stray);
        }
    }

    fn finish(&mut self, found: &mut Found) {
        let Some(replayed) = self.replayed.take() else { return };
        let mut text = Vec::new();
        replayed.write(&mut text);
        drop(replayed);
        match Document::parse(&text) {
            Some(whole) => chat(whole.root(), &Place::Line(1), found),
            None => found.skip(None, TooLarge),
        }
    }
}

fn chat(chat: Json<'_>, place: &Place, found: &mut Found) {
    let mut run = session::begin(found, FORMAT, "vscode-chat");
    run.set_session(chat.get("sessionId").label());
    run.started = chat.get("creationDate").time();
    for (index, json) in chat.get("requests").items().enumerate() {
        request(&mut run, json, &place.within("requests", index));
    }
    if !run.moments.is_empty() && folders(found).first().is_some_and(|it| it == "chatSessions") {
        let about = Neighbours::above(found, 1).document("workspace.json", found);
        let uri = about.and_then(|it| it.root().any(&["folder", "workspace"]).label());
        run.project = uri.map(|uri| path_of(&uri)).or(run.project);
    }
    session::end(run, found);
}

/// A request is what the user wrote. Its `usage` is of one round only, and so is left out.
fn request(run: &mut Run, request: Json<'_>, place: &Place) {
    let [id, message, time, result] = request.pick(["requestId", "message", "timestamp", "result"]);
    let (id, time, metadata) = (id.raw(), time.time(), result.get("metadata"));
    if !request.get("isSystemInitiated").is_true() {
        run.prompt(None, id, time, message.get("text").or(message));
    }
    run.agent_version = run.agent_version.take().or(request.at("agent.extensionVersion").label());
    run.project = run.project.take().or_else(|| {
        metadata.get("cacheKey").label().filter(|it| it.starts_with("file:")).map(|it| path_of(&it))
    });
    let chosen = request.get("modelId");
    let resolved = metadata.get("resolvedModel").label();
    let model = resolved.filter(|_| chosen.raw().ends_with(b"auto")).or(chosen.label());
    let (rounds, results) = (metadata.get("toolCallRounds"), metadata.get("toolCallResults"));
    for (index, round) in rounds.items().enumerate() {
        let [id, text, calls, began] = round.pick(["id", "response", "toolCalls", "timestamp"]);
        let stamp = if id.raw().len() >= RANDOM_ID_BYTES { id.raw() } else { &[] };
        let turn = session::reply(run, None, stamp, began.time(), model.clone());
        turn.is_recognisable = !stamp.is_empty();
        let parts = [round.at("thinking.text"), text].into_iter();
        let parts = parts.chain(calls.items().map(|call| call.get("arguments")));
        parts.filter(|part| !part.raw().is_empty()).for_each(|part| turn.add_to_reply(part));
        for made in calls.items() {
            let [id, tool, arguments] = made.pick(["id", "name", "arguments"]);
            let place = place.within("result.metadata.toolCallRounds", index);
            let call = run.call(id.raw(), &tool.string(), arguments, place);
            session::stamp(call, began.time(), stamp);
            match results.get(&id.string()) {
                result if result.exists() => settle(call, result),
                _ => call.leave_unknown(),
            }
        }
        if round.get("summary").is_text() {
            run.compaction(None, stamp, began.time());
        }
    }
    let shown = request.get("response").items().filter(|part| !part.get("kind").exists());
    let shown = Vec::from_iter(shown.map(|part| part.get("value")).filter(|it| it.is_text()));
    if !rounds.first().exists() && !shown.is_empty() {
        let turn = session::reply(run, None, id, time, model);
        shown.into_iter().for_each(|part| turn.add_to_reply(part));
    }
    let summaries = metadata.get("summaries").items().chain([metadata.get("summary")]);
    for summary in summaries.filter(|it| it.is_object()).take(1) {
        if !rounds.items().any(|round| round.get("summary").is_text()) {
            run.compaction(None, summary.get("toolCallRoundId").raw(), None);
        }
    }
    let (state, error) = (request.at("modelState.value").int(), result.get("errorDetails"));
    let is_cancelled = request.get("isCanceled").is_true() || error.get("code").is("canceled");
    if is_cancelled || state == Some(CANCELLED) {
        run.interruption(id, None);
    } else if error.exists() || state == Some(FAILED) {
        run.exit_status = Some("error".into());
    }
}

fn settle(call: &mut Call, result: Json<'_>) {
    let mut text = String::new();
    add_text(result.get("content").or(result), &mut text);
    let mut answer = Answer::new(&text);
    if call.tool() == b"run_in_terminal" {
        answer = answer.with_last_line(&["Command exited with"]);
    }
    let words = between(&text, "<error>", "</error>").filter(|_| text.starts_with("<error>"));
    let ending = ENDINGS.iter().find(|(start, _)| words.unwrap_or(&text).starts_with(start));
    answer.settle_as(call, answer.code.map(|code| code != 0), ending.map(|it| it.1));
}

/// A result is a tree of the elements of a prompt, with the text in its leaves.
fn add_text(node: Json<'_>, text: &mut String) {
    let [leaf, breaks, value, root, children] =
        node.pick(["text", "lineBreakBefore", "value", "node", "children"]);
    if node.is_text() || leaf.is_text() {
        if breaks.is_true() && !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text.push_str(&leaf.or(node).string());
    } else if node.exists() {
        let below = node.items().chain(children.items()).chain([value, root]);
        below.for_each(|child| add_text(child, text));
    }
}

/// The folder that a `file:` address names. Any other address stays as it is.
fn path_of(uri: &str) -> String {
    let Some(mut rest) = uri.strip_prefix("file://").map(str::as_bytes) else { return uri.into() };
    let mut path = Vec::new();
    while let Some((&first, after)) = rest.split_first() {
        let digits = after.get(..2).filter(|_| first == b'%');
        let byte = digits.and_then(|it| u8::from_str_radix(str::from_utf8(it).ok()?, 16).ok());
        path.push(byte.unwrap_or(first));
        rest = &after[if byte.is_some() { 2 } else { 0 }..];
    }
    let has_drive = path.get(2) == Some(&b':');
    String::from_utf8_lossy(&path[usize::from(has_drive)..]).into()
}
