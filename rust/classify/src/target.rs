//! What a call runs, and on what.

use markov_calls::{loose, without_editor_verb};

use crate::meanings::Concern;
use crate::paths::{after_pattern, is_file_name, is_path, name_words, patched};
use crate::shell::Sighting;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Target {
    /// The tool or, for a shell, the command that decided the state, with its subcommand or task.
    pub program: String,
    /// The file or folder that the call reads, edits or searches, as written.
    pub path: Option<String>,
    /// Whether its job is to find something, so that it may rightly come back empty.
    pub is_search: bool,
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn path_text(path: &[u8]) -> Option<String> {
    is_path(path).then(|| text(path))
}

impl Target {
    pub(crate) fn of_command(tool: &[u8], input: &[u8], seen: &Sighting) -> Self {
        let is_patch = matches!(&*seen.program, b"apply_patch" | b"applypatch");
        let path = if is_patch { patched(input).next() } else { Some(&*seen.path) };
        Self {
            program: text(if seen.program.is_empty() { tool } else { &seen.program }),
            path: path.and_then(path_text),
            is_search: seen.is_search,
        }
    }

    /// `concern` is that of the rule that matched, if one did.
    pub(crate) fn of_tool(tool: &[u8], input: &[u8], concern: Option<Concern>) -> Self {
        let is_search = match concern {
            Some(Concern::Finding) => true,
            Some(Concern::Changing) => false,
            Some(Concern::Web) if !has_word(tool, &["search"]) => asks_for_search(input),
            _ => is_named_as_search(tool),
        };
        let path = match concern {
            Some(concern) if concern.has_path() => tool_path(tool, input, concern),
            None if has_word(tool, &["file", "files", "dir", "directory", "folder"]) => {
                let concern = if is_search { Concern::Finding } else { Concern::Reading };
                let is_sure =
                    |path: &String| loose::has_members(input) || is_file_name(path.as_bytes());
                tool_path(tool, input, concern).filter(is_sure)
            }
            _ => None,
        };
        Self { program: text(tool), path, is_search }
    }
}

fn tool_path(tool: &[u8], input: &[u8], concern: Concern) -> Option<String> {
    let patched = || patched(input).next().filter(|_| concern == Concern::Changing);
    if loose::has_members(input) {
        return loose::path(input).as_deref().or_else(patched).and_then(path_text);
    }
    let path = match concern {
        Concern::Finding => after_pattern(input, has_word(tool, &["glob"]))?,
        _ => patched().unwrap_or_else(|| without_editor_verb(input.trim_ascii())),
    };
    // Some agents type a whole command into a file tool.
    path_text(path).filter(|path| !path.contains(" -") || path.contains(" - "))
}

/// A tool that both searches and opens pages says which in its arguments.
fn asks_for_search(input: &[u8]) -> bool {
    memchr::memmem::find(input, b"search_query").is_some()
}

fn is_named_as_search(tool: &[u8]) -> bool {
    let own = memchr::memmem::rfind(tool, b"__").map_or(tool, |at| &tool[at + 2..]);
    let own = own.rsplit(|&byte| byte == b'.').next().unwrap_or(own);
    let starts = own.get(..5).is_some_and(|start| start.eq_ignore_ascii_case(b"query"));
    let changes = ["replace", "create", "update", "delete", "save", "add", "set"];
    (starts || has_word(own, &["search", "websearch", "find", "grep", "glob", "lookup"]))
        && !has_word(own, &changes)
}

/// Whether a name in snake case or camel case has one of these words.
fn has_word(name: &[u8], words: &[&str]) -> bool {
    let is_among =
        |part: &[u8]| words.iter().any(|word| part.eq_ignore_ascii_case(word.as_bytes()));
    name_words(name).flat_map(|word| word.split(u8::is_ascii_digit)).any(is_among)
}
