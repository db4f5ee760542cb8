//! What the sentences mean that Cline, Roo Code and Kilo Code put in the user's role.

use markov_calls::Outcome::{self, Cancelled, Failed, Refused, Timeout};

use super::ending::Answer;
use super::text::between;
use crate::format::*;

const HEADER_END: &str = "] Result:";
const STARTS: &[(&str, Outcome)] = &[
    ("The tool execution failed with the following error:\n<error>\nAccess to ", Refused),
    ("The tool execution failed", Failed),
    ("Missing value for required parameter", Failed),
    ("Unable to apply diff to file", Failed),
    ("File does not exist at path", Failed),
    ("<error_details>", Failed),
    ("The user denied this operation", Refused),
    ("Command execution blocked by", Refused),
    ("Command execution timed out", Timeout),
    ("Command timed out", Timeout),
    ("The command was terminated after exceeding", Timeout),
    ("Command was cancelled by the user", Cancelled),
    ("Task was interrupted before this tool call", Cancelled),
    ("Skipping tool", Cancelled),
    ("Tool was interrupted and not executed", Cancelled),
];
/// The user's next words come as the result of these.
const LAST_WORDS: &[&str] = &["attempt_completion", "plan_mode_respond", "plan_mode_response"];
/// Words that are added to an approval or a refusal are no prompt.
const ASIDES: &[&str] =
    &["The user provided the following", "The user denied", "The user approved"];

/// The tool that a block is about, if it starts as a result does, or says why there is none.
pub fn tool_named(block: &str) -> Option<&str> {
    let excuses = ["Skipping tool [", "Tool ["];
    let excused = excuses.iter().find_map(|start| block.strip_prefix(start));
    let rest = excused.or(block.strip_prefix('[').filter(|rest| rest.contains(HEADER_END)))?;
    rest.split([' ', ']']).next()
}

/// What follows `[TOOL for 'INPUT'] Result:`. The input may have those words too.
pub fn without_header<'a>(block: &'a str, call: &Call) -> &'a str {
    let header = [b"[", call.tool(), b" for '", call.input()].concat();
    let from = if block.as_bytes().starts_with(&header) { header.len() } else { 0 };
    let is_own =
        block.starts_with('[') && tool_named(block).map(str::as_bytes) == Some(call.tool());
    let body = block.get(from..).filter(|_| is_own).and_then(|rest| rest.split_once(HEADER_END));
    body.map_or(block, |(_, body)| body.trim_start())
}

pub fn settle(call: &mut Call, body: &str, is_flagged: bool) {
    let mut answer = Answer::new(body);
    if call.tool() == b"execute_command" && body.starts_with("Command ") {
        let (status, printed) = body.split_once("\nOutput:").unwrap_or((body, ""));
        answer.code = int_after(status, "exit code ").or(int_after(status, "Exit code: "));
        if answer.code.is_some() || status == "Command executed." {
            answer.printed = printed.trim_start();
        }
    } else if body.starts_with("The tool execution failed") {
        answer.printed = between(body, "<error>", "</error>").unwrap_or(body);
    }
    let report =
        body.starts_with("{\"status\"").then(|| Document::parse(body.as_bytes())).flatten();
    let report = report.as_ref().map(Document::root).unwrap_or_default();
    let complaint = report.any(&["error", "message"]).string();
    let ending = match report.get("status").raw() {
        b"denied" => Some(Refused),
        b"error" if report.get("type").is("access_denied") => Some(Refused),
        b"error" => Some(Failed),
        _ if body.starts_with("Tool [") && body.contains("was not executed") => Some(Cancelled),
        _ => STARTS.iter().find(|(start, _)| body.starts_with(start)).map(|it| it.1),
    };
    if ending.is_some() && !complaint.is_empty() {
        answer.printed = &complaint;
    }
    let is_signalled = body.starts_with("Command execution was not successful")
        || body.starts_with("Command terminated by signal");
    let failed = is_flagged || answer.exited_badly() || is_signalled && answer.code.is_none();
    answer.settle_as(call, Some(failed), ending);
}

/// The user's words in a block that is no result, or is that of `tool`.
pub fn prompt_in<'a>(block: &'a str, tool: Option<&[u8]>) -> Option<&'a str> {
    let may_have = match tool {
        Some(tool) => LAST_WORDS.iter().any(|it| it.as_bytes() == tool),
        None => !ASIDES.iter().any(|start| block.starts_with(start)),
    };
    let block = block.split("<environment_details>").next().filter(|_| may_have)?;
    let tags = ["task", "feedback", "user_message"];
    tags.iter().find_map(|tag| between(block, &format!("<{tag}>"), &format!("</{tag}>")))
}
