//! What Claude Code, Codex and Gemini CLI hand to a hook, read as their saved traces are.

use std::borrow::Cow;
use std::path::Path;

use markov_calls::Outcome;

use super::claude_text::{self, Said};
use super::gemini_text;
use crate::format::*;
use crate::run::TraceOptions;

/// Members of a response that the model is not shown, and that differ between equal calls.
const UNSHOWN: &[&str] =
    &["durationMs", "durationSeconds", "totalDurationMs", "oldTodos", "originalFile"];

pub struct HookEvent {
    /// As the agent spells it. The answer has to repeat it.
    pub name: String,
    /// A hash of the session and, since each has loops of its own, of the sub-agent.
    pub session: u64,
    /// `None` for a prompt of the user's.
    pub call: Option<Call>,
}

impl HookEvent {
    /// `None` for anything but a call that has ended and a prompt.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let document = Document::parse(text)?;
        let event = document.root();
        let [name, session, agent, prompt] =
            event.pick(["hook_event_name", "session_id", "agent_id", "prompt"]);
        let session = hash(&[session.label()?.as_bytes(), agent.raw()]);
        let (name, words) = (name.label()?, prompt.string());
        let call = match name.as_str() {
            "PostToolUse" => Some(call_in(event, settle_response)?),
            "PostToolUseFailure" => Some(call_in(event, settle_failure)?),
            "AfterTool" => Some(call_in(event, settle_gemini)?),
            // Notices from background jobs arrive as prompts too.
            "UserPromptSubmit"
                if words.trim().is_empty() || claude_text::said_in(&words) == Said::Prompt =>
            {
                None
            }
            "BeforeAgent" => None,
            _ => return None,
        };
        Some(Self { name, session, call })
    }
}

fn call_in(event: Json<'_>, settle: fn(&mut Call, Json<'_>)) -> Option<Call> {
    let options = TraceOptions { outputs: true, ..TraceOptions::default() };
    let mut run = Run::new("hook", "", Path::new("").into(), options);
    let tool = event.get("tool_name").label()?;
    settle(run.call(b"", &tool, event.get("tool_input"), Place::Line(1)), event);
    run.calls.pop()
}

fn settle_failure(call: &mut Call, event: Json<'_>) {
    match event.get("is_interrupt").is_true() {
        true => call.settle_as(Outcome::Cancelled, None, event.get("error")),
        false => claude_text::settle(call, true, event.get("error")),
    }
}

fn settle_response(call: &mut Call, event: Json<'_>) {
    let response = event.get("tool_response");
    let shown = shown(response);
    if response.get("interrupted").is_true() {
        return call.settle_as(Outcome::Cancelled, None, &*shown);
    }
    let code = response.any(&["exit_code", "exitCode"]).int();
    let failed = response.any(&["is_error", "isError"]).is_true() || code.unwrap_or(0) != 0;
    call.settle(Some(failed), code, &*shown);
}

fn settle_gemini(call: &mut Call, event: Json<'_>) {
    let [content, error] = event.get("tool_response").pick(["llmContent", "error"]);
    let status = if error.exists() { "error" } else { "success" };
    gemini_text::settle(call, status, &content.or(error.get("message")).content());
}

/// Claude Code gives a hook the tool's data, from which it then makes the text for the model.
fn shown(response: Json<'_>) -> Cow<'_, str> {
    let [stdout, stderr, job, files, content] =
        response.pick(["stdout", "stderr", "backgroundTaskId", "filenames", "content"]);
    if stdout.exists() || stderr.exists() {
        let parts = [stdout, stderr, job].map(Json::string);
        let said = parts.iter().map(|part| &**part).filter(|part| !part.is_empty());
        return Vec::from_iter(said).join("\n").into();
    }
    if files.is_list() && response.get("numMatches").int().unwrap_or(0) == 0 {
        return content.or(files).content();
    }
    if content.is_list() {
        return content.content();
    }
    if response.members().any(|(key, _)| key.is_any(UNSHOWN)) {
        let kept = response.members().filter(|(key, _)| !key.is_any(UNSHOWN));
        let telling = kept.filter(|(key, _)| !key.is("structuredPatch"));
        return Vec::from_iter(telling.map(|(_, value)| value.string())).join("\n").into();
    }
    response.content()
}
