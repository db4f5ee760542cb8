//! Commands that a reply gives as a fenced block, or as keystrokes for a terminal.

use super::brief::Add;
use super::tags::after_thinking;
use crate::format::*;
use crate::formats::swe_agent;

/// The language and the text of the last block that lies in no other. An edit may hold blocks.
fn last(text: &str) -> Option<(&str, &str)> {
    let (mut depth, mut opening, mut found) = (0, ("", 0), None);
    let is_at_margin = |&at: &usize| at == 0 || text.as_bytes()[at - 1] == b'\n';
    for at in memchr::memmem::find_iter(text.as_bytes(), "```").filter(is_at_margin) {
        let line = text[at..].split_inclusive('\n').next().unwrap_or_default();
        let language = line.trim_matches('`').trim().trim_matches('`');
        if depth == 0 {
            (depth, opening) = (1, (language, at + line.len()));
        } else if !language.is_empty() && language.bytes().all(|it| it.is_ascii_alphanumeric()) {
            depth += 1;
        } else {
            depth -= 1;
            found = if depth == 0 { Some((opening.0, text[opening.1..at].trim())) } else { found };
        }
    }
    found
}

/// Whether the reply stops at the end of a block that may be a command.
pub fn ends_reply(text: &str) -> bool {
    text.trim_end().ends_with("```")
        && last(text).is_some_and(|block| matches!(block.0, "" | "bash" | "sh" | "shell"))
}

/// Named by its first word, as in SWE-agent's own files.
pub fn last_block(text: &str, add: Add<'_>) {
    let Some((_, command)) = last(text) else { return };
    let Some(tool) = command.split_whitespace().next() else { return };
    if !swe_agent::is_exit(command) {
        add(tool, swe_agent::arguments(tool, command));
    }
}

/// The object in which Terminus says what to type.
pub fn plan(text: &str) -> Option<Document> {
    memchr::memmem::find(text.as_bytes(), b"\"commands\"")?;
    let text = after_thinking(text);
    let plan = Document::parse(text.get(text.find('{')?..=text.rfind('}')?)?.as_bytes())?;
    let [commands, analysis] = plan.root().pick(["commands", "analysis"]);
    let is_plan =
        commands.first().get("keystrokes").exists() || commands.is_list() && analysis.exists();
    is_plan.then_some(plan)
}

/// Under the names that they have in Terminus's own trajectories.
pub fn keystrokes(text: &str, hashed: bool, add: Add<'_>) {
    let Some(plan) = plan(text) else { return };
    for command in plan.root().get("commands").items() {
        add("bash_command", Arguments::of("bash_command", command, hashed));
    }
    if plan.root().any(&["task_complete", "is_task_complete"]).is_true() {
        add("mark_task_complete", Arguments::command("{}"));
    }
}
