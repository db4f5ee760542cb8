//! What harnesses write around a tool's output when they hand it to the model as text.

use markov_calls::Outcome;

use crate::format::*;
use crate::formats::swe_agent;
use crate::signs::Output;

const HEADINGS: &[&str] = &["OBSERVATION:", "Observation:", "<tool_response>"];
/// A tool's name follows these, and then `]:`.
const TOOL_HEADINGS: &[&str] = &["EXECUTION RESULT of [", "Execution output of ["];
/// OpenHands' remarks after a command, and SWE-agent's.
const REMARKS: &[&str] = &[
    "[The command completed with exit code ",
    "[Current working directory: ",
    "[Python Interpreter: ",
    "[Python interpreter: ",
    "[Command finished with exit code ",
    "(Open file: ",
];
const NO_OUTPUT: &str = "Your command ran successfully and did not produce any output.";
const EDITORS: &[&str] = &["str_replace_editor", "file_editor", "str_replace_based_edit_tool"];
const TAIL_BYTES: usize = 600;

pub fn is_swe_agents(text: &str) -> bool {
    text.starts_with(HEADINGS[0])
        || text.starts_with(NO_OUTPUT)
        || text.trim_end().ends_with("\nbash-$")
}

/// Whether a message in the user's role is a result.
pub fn wrote(text: &str) -> bool {
    HEADINGS.iter().chain(TOOL_HEADINGS).any(|start| text.starts_with(start)) || is_swe_agents(text)
}

/// One message may hold the results of several calls.
pub fn results(text: &str) -> impl Iterator<Item = &str> {
    let seam = [("<tool_response>", "</tool_response>\n"), (TOOL_HEADINGS[0], "\n")];
    let seam =
        seam.iter().find(|it| text.starts_with(it.0)).map(|it| (it.1.len(), [it.1, it.0].concat()));
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest.take()?;
        let end = seam.as_ref().and_then(|(before, seam)| Some(text.find(seam)? + before));
        rest = end.map(|end| &text[end..]);
        Some(&text[..end.unwrap_or(text.len())])
    })
}

/// What the tool itself printed, and its exit code.
fn unwrapped(text: &str) -> (&str, Option<i64>) {
    let stated = text.strip_prefix("Exit code: ").and_then(|rest| rest.split_once('\n'));
    let stated = stated.filter(|(_, rest)| rest.starts_with(TOOL_HEADINGS[1]));
    let (mut code, mut text) =
        stated.map_or((None, text), |it| (leading_int(it.0.as_bytes()), it.1));
    if let Some(rest) = text.strip_prefix("<returncode>") {
        let printed = rest.split_once("<output>").map_or(rest, |halves| halves.1);
        return (printed.trim_end().trim_end_matches("</output>"), leading_int(rest.as_bytes()));
    }
    if TOOL_HEADINGS.iter().any(|start| text.starts_with(start)) {
        text = text.split_once("]:").map_or(text, |halves| halves.1).trim_ascii_start();
    }
    if let Some(rest) = HEADINGS.iter().find_map(|start| text.strip_prefix(start)) {
        text = rest
            .trim_ascii_end()
            .trim_end_matches("</tool_response>")
            .trim_start_matches([' ', '\n']);
    }
    if text.trim_ascii_end().ends_with([']', '$']) {
        let start = (text.len().saturating_sub(TAIL_BYTES)..).find(|&at| text.is_char_boundary(at));
        let (start, tail) = (start.unwrap_or(0), &text[start.unwrap_or(0)..]);
        code = code.or_else(|| int_after(tail, REMARKS[4])).or_else(|| int_after(tail, REMARKS[0]));
        if let Some(at) = REMARKS.iter().filter_map(|remark| tail.find(remark)).min() {
            text = text[..start + at].trim_ascii_end();
        }
    }
    (if text == NO_OUTPUT { "" } else { text }, code)
}

/// `flag` is the message's own word on an error. With `is_command`, the call is named by its first
/// word, and may be one of SWE-agent's tools.
pub fn settle(call: &mut Call, text: &str, flag: Option<bool>, is_command: bool) {
    let (output, code) = unwrapped(text);
    let tool = String::from_utf8_lossy(call.tool()).into_owned();
    let is_editor = EDITORS.contains(&&*tool);
    let rejected = || match is_editor {
        true => Some(output.starts_with("ERROR") || swe_agent::is_rejection(output)),
        false => {
            (is_command && swe_agent::is_editor(&tool)).then(|| swe_agent::is_rejection(output))
        }
    };
    // OpenHands gives this code to a command that it stops waiting for.
    if code == Some(-1) {
        call.settle_as(Outcome::Timeout, code, output);
    } else {
        call.settle(flag.or(code.map(|code| code != 0)).or_else(rejected), code, output);
    }
    call.output_chars = call.output_chars.map(|_| Output::Text(text).chars());
    let own_tool = if is_command || is_editor || tool == "submit" { &tool } else { "" };
    if call.is_error != Some(true)
        && let Some(outcome) = swe_agent::outcome(own_tool, output.as_bytes(), "\n")
    {
        call.conclude(outcome, output);
    }
    swe_agent::set_prose_aside(call, own_tool, output.as_bytes());
}
