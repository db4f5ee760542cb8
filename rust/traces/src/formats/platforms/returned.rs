//! What a tool written as a function was given and gave back, without the framework's wrapping.

use markov_calls::Outcome;

use super::langchain;
use crate::format::*;

/// The value of an object's only member, if that has one of these names.
pub fn alone<'a>(object: Json<'a>, names: &[&str]) -> Option<Json<'a>> {
    let mut members = object.members();
    let (_, value) = members.next().filter(|(name, _)| name.is_any(names))?;
    members.next().is_none().then_some(value)
}

/// `failed` is what the framework says. A value that reports a failure itself overrules it.
pub fn settle(call: &mut Call, failed: Option<bool>, value: Json<'_>) {
    let value = alone(value, &["output", "result"]).unwrap_or(value);
    // A LangGraph tool may return a change of state, with its message inside.
    let value = value.at("update.messages").items().last().unwrap_or(value);
    let fields = langchain::fields(value);
    let is_message = fields.get("tool_call_id").exists();
    let is_of_mcp = value.get("content").first().get("type").is_text();
    let says_error = is_message && fields.get("status").is("error")
        || value.any(&["isError", "is_error"]).is_true();
    let failed = says_error.then_some(true).or(failed);
    let streams = value.pick(["stdout", "stderr"]);
    if streams[0].is_text() {
        let code = value.any(&["exit_code", "exitCode", "returncode", "return_code"]).int();
        let printed = streams.map(Json::string).into_iter().filter(|text| !text.is_empty());
        let exited_badly = code.map(|code| code != 0);
        call.settle(failed.or(exited_badly), code, &*Vec::from_iter(printed).join("\n"));
        if exited_badly == Some(true) && call.outcome != Some(Outcome::Empty) {
            call.outcome = Some(Outcome::Failed);
        }
    } else if is_message || is_of_mcp {
        call.settle(failed, None, fields.get("content"));
    } else {
        call.settle(failed, None, value);
    }
}

/// For a tool that raised an exception.
pub fn settle_raised(call: &mut Call, complaint: &str) {
    let name = complaint.split(['(', ':', '\n']).next().unwrap_or_default().trim_end();
    let outcome = match name.rsplit('.').next().unwrap_or_default() {
        "CancelledError" | "KeyboardInterrupt" | "AbortError" => Outcome::Cancelled,
        name if !name.contains(' ') && name.contains("Timeout") => Outcome::Timeout,
        _ => Outcome::Failed,
    };
    call.settle_as(outcome, None, complaint);
}
