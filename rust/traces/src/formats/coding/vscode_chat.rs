//! The chats of VS Code: one object, or a log of changes to it.

use markov_calls::Outcome::{self, Cancelled, Failed, Refused};
use percent_encoding::percent_decode_str;

use super::ending::Answer;
use super::neighbours::{Neighbours, folders};
use super::text::between;
use super::vscode_log::Node;
use super::{session, vscode_shown};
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
    run.project = chat.get("workingDirectory").label().map(|uri| path_of(&uri));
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
    let response = request.get("response");
    // A click on a button, such as the one to go on, is saved as a request too.
    if !request.get("isSystemInitiated").is_true() && !request.get("confirmation").is_text() {
        run.prompt(None, id, time, message.get("text").or(message));
    }
    run.agent_version = run.agent_version.take().or(request.at("agent.extensionVersion").label());
    run.project = run.project.take().or_else(|| workspace(metadata, response));
    let chosen = request.get("modelId");
    let resolved = metadata.get("resolvedModel").label();
    let model = resolved.filter(|_| chosen.raw().ends_with(b"auto")).or(chosen.label());
    let (rounds, results) = (metadata.get("toolCallRounds"), metadata.get("toolCallResults"));
    let mut commands = vscode_shown::commands(response);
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
            let shown = commands.iter().position(|it| it.0.as_bytes() == call.input());
            let code = shown.and_then(|at| commands.remove(at).1);
            match results.get(&id.string()) {
                result if result.exists() => settle(call, result, code),
                _ => call.leave_unknown(),
            }
        }
        if round.get("summary").is_text() {
            run.compaction(None, stamp, began.time());
        }
    }
    let (state, error) = (request.at("modelState.value").int(), result.get("errorDetails"));
    let is_cancelled = request.get("isCanceled").is_true()
        || error.get("code").is("canceled")
        || state == Some(CANCELLED);
    if !rounds.first().exists() {
        vscode_shown::read(run, response, is_cancelled, place);
        run.model = run.model.take().or(model.clone());
        let shown = response.items().filter(|part| !part.get("kind").exists());
        let mut shown = shown.map(|part| part.get("value")).filter(|it| it.is_text()).peekable();
        if shown.peek().is_some() {
            let turn = session::reply(run, None, id, time, model);
            shown.for_each(|part| turn.add_to_reply(part));
        }
    }
    let summaries = metadata.get("summaries").items().chain([metadata.get("summary")]);
    for summary in summaries.filter(|it| it.is_object()).take(1) {
        if !rounds.items().any(|round| round.get("summary").is_text()) {
            run.compaction(None, summary.get("toolCallRoundId").raw(), None);
        }
    }
    if is_cancelled {
        run.interruption(id, None);
    } else if error.exists() || state == Some(FAILED) {
        run.exit_status = Some("error".into());
    }
}

/// Older versions name it only as what the links in a reply start from.
fn workspace(metadata: Json<'_>, response: Json<'_>) -> Option<String> {
    let named = metadata.get("cacheKey").label().filter(|it| it.starts_with("file:"));
    named.map(|uri| path_of(&uri)).or_else(|| {
        let mut bases = response.items().map(|part| part.get("baseUri"));
        let path = bases.find(|base| base.get("scheme").is("file"))?.get("path").label()?;
        Some(without_slash_before_drive(path.trim_end_matches('/')).into())
    })
}

fn settle(call: &mut Call, result: Json<'_>, shown_code: Option<i64>) {
    let mut text = String::new();
    add_text(result.get("content").or(result), &mut text);
    let mut answer = Answer::new(&text);
    if call.tool() == b"run_in_terminal" {
        answer = answer.with_last_line(&["Command exited with"]);
        answer.code = answer.code.or(shown_code);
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
    let Some(path) = uri.strip_prefix("file://") else { return uri.into() };
    without_slash_before_drive(&percent_decode_str(path).decode_utf8_lossy()).into()
}

fn without_slash_before_drive(path: &str) -> &str {
    path.strip_prefix('/').filter(|rest| rest.as_bytes().get(1) == Some(&b':')).unwrap_or(path)
}
