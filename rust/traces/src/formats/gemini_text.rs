//! What the sentences mean that Gemini CLI writes into a conversation.

use markov_calls::Outcome;

use crate::format::*;

pub const SHELL: &str = "run_shell_command";

const NO_PROMPTS: &[&str] =
    &["/", "?", "<session_context>", "<hook_context>", "<state_snapshot>", "System: "];
const REFUSALS: &[&str] = &[
    "User denied",
    "User did not allow",
    "denied by policy",
    "Tool execution blocked",
    "requires user confirmation",
];

/// False for commands to the CLI itself, and for what it adds in the user's name.
pub fn is_prompt(text: &str) -> bool {
    let text = text.trim_start();
    !text.is_empty() && !NO_PROMPTS.iter().any(|start| text.starts_with(start))
}

pub fn is_api_error(text: &str) -> bool {
    text.starts_with("[API Error")
}

/// Records a call's result. `status` is `success`, `error` or `cancelled`.
pub fn settle(call: &mut Call, status: &str, text: &str) {
    let is_shell = call.tool() == SHELL.as_bytes();
    let tail = text.rfind("Exit Code: ").filter(|_| is_shell);
    let code = tail.and_then(|at| int_after(&text[at..], "Exit Code: "));
    // The command's first line of output follows a label.
    let printed = text.split_once("Output: ").filter(|_| is_shell).map_or(text, |(_, rest)| rest);
    let line = text.trim_start_matches("<untrusted_context>").trim_start();
    let line = line.lines().next().unwrap_or_default();
    let failed = matches!(status, "error" | "cancelled");
    // A command that was stopped has the status `success`.
    let ending = if failed && REFUSALS.iter().any(|phrase| line.contains(phrase)) {
        Some(Outcome::Refused)
    } else if is_shell && line.starts_with("Command was automatically cancelled") {
        Some(Outcome::Timeout)
    } else if is_shell && line.starts_with("Command") && line.contains(" cancelled by user") {
        Some(Outcome::Cancelled)
    } else {
        (status == "cancelled" || failed && line.starts_with("[Operation Cancelled]"))
            .then_some(Outcome::Cancelled)
    };
    match ending {
        Some(outcome) => call.settle_as(outcome, code, printed),
        None => call.settle(Some(failed), code, printed),
    }
    if is_shell && call.outcome == Some(Outcome::Ok) {
        if printed.starts_with("(empty)") && code <= Some(1) {
            call.conclude(Outcome::Empty, printed);
        } else if code.is_some_and(|code| code != 0) {
            call.outcome = Some(Outcome::Failed);
        }
    }
    call.output_chars = call.output_chars.map(|_| text.chars().count() as u32);
}
