//! What the sentences mean that Claude Code writes into a conversation.

use markov_calls::Outcome;

use crate::format::*;

/// What a message in the user's role is, if it holds no result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Said {
    Prompt,
    Interruption,
    /// What is left of the conversation after a compaction.
    Summary,
    /// Context, a notification, or the echo of a command that the model does not answer.
    Injected,
}

const INTERRUPTION: &str = "[Request interrupted by user";
const SUMMARY: &str = "This session is being continued from a previous conversation";
/// A command that the model is to carry out starts with `<command-message>`, and is a prompt.
const INJECTED: &[&str] = &[
    "<command-name>",
    "<command-message>The \"",
    "<local-command-",
    "<bash-",
    "<task-notification>",
    "<agent-notification>",
    "<teammate-message",
    "<user-prompt-submit-hook>",
    "<user-memory-input>",
    "[SYSTEM NOTIFICATION",
    "Caveat: The messages below",
    "Stop hook feedback:",
];
/// The user's own words may follow these in the same text.
const CONTEXT_TAGS: &[&str] = &["system-reminder>", "ide_opened_file>", "ide_selection>"];

/// How a failed call's output starts, where the tool did not simply fail.
const ENDINGS: &[(&str, Outcome)] = &[
    ("The user doesn't want to proceed", Outcome::Refused),
    ("User rejected", Outcome::Refused),
    ("Permission for this ", Outcome::Refused),
    ("Permission to use ", Outcome::Refused),
    ("Permission to read ", Outcome::Refused),
    ("Permission to edit ", Outcome::Refused),
    ("Claude requested permissions", Outcome::Refused),
    ("This command requires approval", Outcome::Refused),
    ("This Bash command contains multiple operations", Outcome::Refused),
    ("File is in a directory that is denied", Outcome::Refused),
    ("PreToolUse:", Outcome::Refused),
    ("Hook PreToolUse", Outcome::Refused),
    ("Execution stopped by PreToolUse hook", Outcome::Refused),
    ("Blocked by hook", Outcome::Refused),
    ("Blocked: ", Outcome::Refused),
    ("The user doesn't want to take this action", Outcome::Cancelled),
    ("Sibling tool call errored", Outcome::Cancelled),
    ("Cancelled: ", Outcome::Cancelled),
    ("Streaming fallback", Outcome::Cancelled),
    ("Interrupted by user", Outcome::Cancelled),
    ("Ripgrep search timed out", Outcome::Timeout),
    ("MCP error -32001", Outcome::Timeout),
    ("timeout of ", Outcome::Timeout),
];
const REFUSING_PHRASES: &[&str] = &[" operation blocked by hook", " was blocked. For security"];

pub fn said(content: Json<'_>) -> Said {
    if !content.is_list() {
        return said_in(&content.string());
    }
    let of_block = |block: Json<'_>| match block.get("text") {
        text if text.is_text() => said_in(&text.string()),
        _ => Said::Prompt,
    };
    content.items().map(of_block).find(|&said| said != Said::Injected).unwrap_or(Said::Injected)
}

pub fn said_in(text: &str) -> Said {
    let text = text.trim();
    let is_context = text.starts_with('<')
        && CONTEXT_TAGS.iter().any(|tag| text[1..].starts_with(tag))
        && CONTEXT_TAGS.iter().any(|tag| text.ends_with(tag));
    if text.starts_with(INTERRUPTION) {
        Said::Interruption
    } else if text.starts_with(SUMMARY) {
        Said::Summary
    } else if text.is_empty() || is_context || INJECTED.iter().any(|it| text.starts_with(it)) {
        Said::Injected
    } else {
        Said::Prompt
    }
}

/// Records a call's result.
pub fn settle(call: &mut Call, failed: bool, content: Json<'_>) {
    if !failed {
        return call.settle(Some(false), None, content);
    }
    let text = content.first().get("text").or(content);
    let (words, code) =
        (text.string(), text.raw().strip_prefix(b"Exit code ").and_then(leading_int));
    match content.is_text() {
        true => call.settle(Some(true), code, &*words),
        false => call.settle(Some(true), code, content),
    }
    if let Some(outcome) = ending(&words) {
        call.conclude(outcome, &*words);
    }
}

/// For the output of a failed call: whether it was refused, was cancelled or timed out.
pub fn ending(output: &str) -> Option<Outcome> {
    let output = output.trim();
    let text = output.strip_prefix("<tool_use_error>").unwrap_or(output);
    let text = text.strip_prefix("Error: ").unwrap_or(text);
    // After an exit code come a command's own words, which may be anything.
    let printed =
        text.strip_prefix("Exit code ").map(|it| it.split_once('\n').unwrap_or_default().1);
    let start = printed.unwrap_or(text);
    if start.starts_with("Command timed out") {
        return Some(Outcome::Timeout);
    }
    if start.starts_with(INTERRUPTION) || text.ends_with("aborted before completion</error>") {
        return Some(Outcome::Cancelled);
    }
    if printed.is_some() {
        return text.ends_with("</sandbox_violations>").then_some(Outcome::Refused);
    }
    let line = text.lines().next().unwrap_or_default();
    let is_refusal = REFUSING_PHRASES.iter().any(|phrase| line.contains(phrase));
    let known = ENDINGS.iter().find(|(start, _)| line.starts_with(start));
    known.map(|&(_, outcome)| outcome).or(is_refusal.then_some(Outcome::Refused))
}
