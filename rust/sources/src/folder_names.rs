//! What the name of a folder in an experiment says.

use markov_traces::own_part;

/// Followed by a number, these count the attempts at one task.
#[rustfmt::skip]
const REPEATS: &[&str] = &[
    "run", "trial", "seed", "attempt", "try", "rep", "repeat", "repetition", "replicate", "epoch",
    "iter", "iteration", "rollout", "checkpoint", "ckpt", "step", "shard", "part", "batch", "worker",
];
/// With a number, these may count attempts or tasks.
const NUMBERED: &[&str] = &["", "r", "s", "v", "sample", "episode", "gen"];
#[rustfmt::skip]
const SORTINGS: &[&str] = &[
    "train", "test", "dev", "val", "valid", "validation", "pass", "passed", "fail", "failed",
    "success", "failure", "resolved", "unresolved", "runs", "trials", "subagents", "archive",
    "backup", "old", "new",
];

/// By format: the folder below which its agent files sessions by project.
#[rustfmt::skip]
const HISTORIES: &[(&str, &str)] = &[
    ("pi", "sessions"), ("droid", "sessions"), ("kimi", "sessions"), ("opencode", "session"),
    ("cursor", "projects"), ("qwen_code", "projects"), ("vscode_chat", "workspaceStorage"),
    ("copilot_cli", "workspaceStorage"), ("copilot_cli", "session-state"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Says {
    /// It may be an arm's or a task's.
    Name,
    /// `run3`, `seed_42`
    Repeat,
    /// `7`, `sample-7`
    Number,
    /// `logs`, `failed`: a task's only among others that have names.
    Role,
    /// A date, a `key=value` column or a hidden folder.
    Nothing,
}

impl Says {
    pub fn of(name: &str) -> Self {
        let is_among =
            |word: &str, words: &[&str]| words.iter().any(|it| it.eq_ignore_ascii_case(word));
        let (word, rest) =
            name.split_at(name.find(|it: char| it.is_ascii_digit()).unwrap_or(name.len()));
        let (word, digits) =
            (word.trim_end_matches(['_', '-', ' ', '.', '#']), leading_digits(rest));
        let is_date = word.is_empty()
            && rest.starts_with("20")
            && (digits >= 8
                || digits == 4
                    && rest.len() >= 10
                    && leading_digits(&rest[4..].replace(['-', '_'], "")) >= 4);
        if is_date || name.is_empty() || name.contains('=') || name.starts_with('.') {
            Self::Nothing
        } else if digits > 0 && is_among(word, REPEATS) {
            Self::Repeat
        } else if digits > 0 && digits == rest.len() && is_among(word, NUMBERED) {
            Self::Number
        } else if own_part(name).is_empty() || is_among(name, SORTINGS) {
            Self::Role
        } else {
            Self::Name
        }
    }
}

fn leading_digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

pub fn split_last(path: &str) -> (&str, &str) {
    path.rsplit_once(std::path::is_separator).unwrap_or(("", path))
}

/// A trace's folder without the part that the agent itself made, to file its sessions by project,
/// date or checkpoint. Those repeat between two histories, and are no tasks.
pub fn above_history<'a>(folder: &'a str, format: &str) -> &'a str {
    let is_number = |name: &str, digits| name.len() == digits && leading_digits(name) == digits;
    let is_hex = |name: &str| name.bytes().all(|byte| byte.is_ascii_hexdigit());
    let mut rest = folder;
    // Sub-agents' files lie a few folders down.
    for depth in 0..5 {
        let (above, name) = split_last(rest);
        let (top, parent) = split_last(above);
        let is_project = format == "claude_code_session"
            && (depth == 0 || folder[rest.len()..].contains("subagents"))
            && (parent == "projects" || name.starts_with('-') || name.get(1..3) == Some("--"));
        if is_project || HISTORIES.contains(&(format, parent)) {
            return above;
        } else if depth == 0 && name == "chats"
            || parent.len() == 2 && name.len() == 10 && is_hex(parent) && is_hex(name)
        {
            return top;
        } else if depth == 0
            && is_number(name, 2)
            && is_number(parent, 2)
            && is_number(split_last(top).1, 4)
        {
            return split_last(top).0;
        }
        rest = above;
    }
    folder
}
