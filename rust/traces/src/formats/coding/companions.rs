//! Which files only accompany a trace: its settings, its pieces, or its repeat in another form.

use std::ffi::OsStr;
use std::path::Path;

use hashbrown::{HashMap, HashSet};

use crate::file_name::{folder, stem};

/// By the name of a trace: the files and folders beside it. A `*` stands for any ending.
#[rustfmt::skip]
const BESIDE: &[(&[&str], &[&str])] = &[
    (
        &["api_conversation_history.json", "ui_messages.json"],
        &[
            "task_metadata.json", "history_item.json", "context_history.json", "settings.json",
            "focus_chain_*", "checkpoints", "command-output",
        ],
    ),
    (
        &["wire.jsonl"],
        &[
            "context.jsonl", "context_*", "state.json", "metadata.json", "meta.json", "prompt.txt",
            "output", "plans", "tasks", "blobs", "notifications",
        ],
    ),
];
/// Copilot's `events.jsonl` is told from a table of that name by its `workspace.yaml`.
#[rustfmt::skip]
const BESIDE_EVENTS: &[&str] = &[
    "workspace.yaml", "vscode.metadata.json", "vscode.requests.metadata.json", "plan.md",
    "session.db*", "inuse.*", "rewind-snapshots", "checkpoints", "files", "research",
];
/// Kimi Code keeps these beside its folder of agents.
const BESIDE_AGENTS: &[&str] = &["state.json", "logs", "tasks", "cron"];
/// Of opencode's `storage`, all but `session`.
#[rustfmt::skip]
const IN_STORAGE: &[&str] = &[
    "message", "part", "project", "session_diff", "session_share", "share", "todo", "migration",
];
/// What `NAME.jsonl` has beside it: anywhere, as a sub-agent's file, and in OpenClaw's folders.
const OWN_ENDINGS: &[&str] = &[".settings.json", ".settings.json.bak", ".runtime.json"];
const SUB_AGENT_ENDINGS: &[&str] = &[".meta.json"];
const OPENCLAW_ENDINGS: &[&str] = &[".trajectory-path.json", ".trajectory.jsonl", ".jsonl.lock"];
/// What Cline's `ID/ID.messages.json` has beside it, and beside its folder.
const CLINE_ENDINGS: &[&str] = &[".json", ".compaction.json"];
const BESIDE_CLINES: &[&str] =
    &["sessions.db*", "sessions.index.json", "subagent-spawn-queue.json"];
const DATABASE_ENDINGS: &[&str] = &["-wal", "-shm", "-journal"];

/// Knows them by their names, and only where their trace is read too.
pub struct Companions<'a> {
    files: HashSet<&'a OsStr>,
    by_folder: HashMap<&'a OsStr, &'static [&'static str]>,
}

fn name(path: &Path) -> &str {
    path.file_name().and_then(OsStr::to_str).unwrap_or_default()
}

fn is_openclaws(sessions: &Path) -> bool {
    name(sessions) == "sessions" && name(folder(folder(sessions))) == "agents"
}

/// Cline starts a session's name with the millisecond in which it began.
fn is_clines(session: &Path) -> bool {
    name(folder(session)) == "sessions"
        || name(session).bytes().take_while(u8::is_ascii_digit).count() == 13
}

fn is_named(path: &Path, patterns: &[&str]) -> bool {
    let name = name(path);
    patterns.iter().any(|it| it.strip_suffix('*').map_or(name == *it, |it| name.starts_with(it)))
}

impl<'a> Companions<'a> {
    pub fn among(files: impl Iterator<Item = &'a Path> + Clone) -> Self {
        let all: HashSet<_> = files.clone().map(Path::as_os_str).collect();
        let mut by_folder = HashMap::new();
        for file in files {
            let (own, home) = (name(file), folder(file));
            if let Some((_, others)) = BESIDE.iter().find(|(traces, _)| traces.contains(&own)) {
                by_folder.insert(home.as_os_str(), *others);
            }
            if own == "wire.jsonl" && name(folder(home)) == "agents" {
                by_folder.insert(folder(folder(home)).as_os_str(), BESIDE_AGENTS);
            } else if own == "workspace.yaml"
                && (name(folder(home)) == "session-state"
                    || all.contains(file.with_file_name("events.jsonl").as_os_str()))
            {
                by_folder.insert(home.as_os_str(), BESIDE_EVENTS);
            } else if own.strip_suffix(".messages.json") == Some(name(home)) && is_clines(home) {
                by_folder.insert(home.as_os_str(), &["hooks.jsonl"]);
                by_folder.insert(folder(home).as_os_str(), BESIDE_CLINES);
            } else if own == "history_item.json" {
                by_folder.entry(folder(home).as_os_str()).or_insert(&["_index.json"]);
            } else if own.starts_with("ses_") && name(folder(home)) == "session" {
                let storage = if name(home) == "info" { home } else { folder(home) };
                by_folder.insert(folder(storage).as_os_str(), IN_STORAGE);
            } else if own.contains(".jsonl") && is_openclaws(home) {
                by_folder.entry(home.as_os_str()).or_insert(&["sessions.json"]);
            }
        }
        Self { files: all, by_folder }
    }

    pub fn has(&self, file: &Path) -> bool {
        let is_listed = |path: &Path| {
            self.by_folder.get(folder(path).as_os_str()).is_some_and(|names| is_named(path, names))
        };
        let is_read = |other: &Path| self.files.contains(other.as_os_str());
        let follows = |endings: &[&str], trace: &str| {
            let mut starts = endings.iter().filter_map(|ending| name(file).strip_suffix(ending));
            starts.any(|start| is_read(&file.with_file_name(format!("{start}{trace}"))))
        };
        // Cursor left a session's text where it was when it went over to JSON Lines.
        let is_outdated = || {
            let lines = file.with_extension("jsonl");
            is_read(&lines) || is_read(&folder(file).join(stem(file)).join(name(&lines)))
        };
        follows(OWN_ENDINGS, ".jsonl")
            || name(file).starts_with("agent-") && follows(SUB_AGENT_ENDINGS, ".jsonl")
            || follows(OPENCLAW_ENDINGS, ".jsonl") && is_openclaws(folder(file))
            || is_clines(folder(file))
                && name(file).starts_with(name(folder(file)))
                && follows(CLINE_ENDINGS, ".messages.json")
            || follows(DATABASE_ENDINGS, "")
            || !self.by_folder.is_empty() && file.ancestors().any(is_listed)
            || name(file).ends_with(".txt")
                && file.iter().any(|part| part == "agent-transcripts")
                && is_outdated()
    }
}
