//! Reduces a call's arguments to the text that a taxonomy classifies.

use std::borrow::Cow;

use super::json::{Document, Json};
use super::run::hash;

/// Arguments in which the model explains itself. They do not make two calls different.
const NARRATION: &[&str] = &["description", "thought", "summary", "security_risk", "justification"];
const EDITOR_VERBS: &[&str] = &["view", "create", "str_replace", "insert", "undo_edit"];

pub struct Arguments<'a> {
    /// The command, path or pattern, or else compact JSON.
    pub input: Cow<'a, str>,
    /// Of all the arguments, where `input` leaves some out.
    pub hash: Option<u64>,
    /// The tool reads, searches or edits files, so its output is no report of a check.
    pub on_file: bool,
}

impl<'a> Arguments<'a> {
    pub fn command(text: impl Into<String>) -> Self {
        Self { input: Cow::Owned(text.into()), hash: None, on_file: false }
    }

    /// `arguments` is an object, JSON inside a string, or plain text.
    pub fn of(tool: &str, arguments: Json<'a>, hashed: bool) -> Self {
        if arguments.is_text() {
            let text = arguments.string();
            return match Document::parse(text.as_bytes()) {
                Some(inner) => {
                    let Arguments { input, hash, on_file } =
                        Arguments::of(tool, inner.root(), hashed);
                    Self { input: input.into_owned().into(), hash, on_file }
                }
                None => Self::command(text),
            };
        }
        let (input, on_file) = main_argument(tool, arguments);
        Self { input, hash: hashed.then(|| hash_all(arguments)), on_file }
    }
}

fn main_argument<'a>(tool: &str, arguments: Json<'a>) -> (Cow<'a, str>, bool) {
    let [command, cmd, file_path, path, pattern] =
        arguments.pick(["command", "cmd", "file_path", "path", "pattern"]);
    let (command, path) = (command.or(cmd), file_path.or(path));
    let joined = |first: Json<'_>, path: Json<'_>| format!("{} {}", first.string(), path.string());
    if command.is_any(EDITOR_VERBS) && path.is_text() {
        return (joined(command, path).into(), true);
    }
    if command.is_text() {
        return (command.string(), false);
    }
    if command.first().is_text() {
        return (command_line(command).into(), false);
    }
    let named = |words: &[&str]| words.iter().any(|word| tool.eq_ignore_ascii_case(word));
    let other_paths = ["absolute_path", "notebook_path", "dir_path", "filePath"];
    let path = if path.exists() { path } else { arguments.any(&other_paths) };
    let pattern =
        pattern.or(if named(&["grep", "glob"]) { arguments.get("query") } else { pattern });
    let target = match (pattern.is_text(), path.is_text()) {
        (true, true) => Some(joined(pattern, path).into()),
        (true, false) => Some(pattern.string()),
        (false, true) => Some(path.string()),
        (false, false) => None,
    };
    if let Some(target) = target {
        // A tool such as `run_tests` takes a path too.
        let file_words = ["read", "edit", "write", "grep", "glob", "search", "replace", "view"];
        let has = |word: &&str| {
            tool.as_bytes()
                .windows(word.len())
                .any(|part| part.eq_ignore_ascii_case(word.as_bytes()))
        };
        return (target, file_words.iter().any(has));
    }
    let text = if named(&["apply_patch"]) {
        arguments.any(&["input", "patch"])
    } else if named(&["python", "execute_ipython_cell", "run_ipython"]) {
        arguments.get("code")
    } else {
        arguments.get("keystrokes")
    };
    (if text.is_text() { text } else { arguments }.string(), false)
}

/// A command given as words: the script of `bash -lc SCRIPT`, or else the words, quoted.
fn command_line(words: Json<'_>) -> String {
    let words: Vec<_> = words.items().map(Json::string).collect();
    if let [shell, flag, script] = &words[..]
        && shell.ends_with("sh")
        && matches!(&**flag, "-c" | "-lc")
    {
        return script.to_string();
    }
    let plain = |c: char| c.is_alphanumeric() || "_-+=/.,:@%".contains(c);
    let quoted = words.iter().map(|word| match !word.is_empty() && word.chars().all(plain) {
        true => word.to_string(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    });
    quoted.collect::<Vec<_>>().join(" ")
}

/// The order of the keys makes no difference.
fn hash_all(arguments: Json<'_>) -> u64 {
    let members = arguments.members().filter(|(key, _)| !key.is_any(NARRATION));
    let hashes = members.map(|(key, value)| hash(&[key.raw(), value.raw()]));
    hashes.reduce(u64::wrapping_add).unwrap_or_else(|| hash(&[arguments.raw()]))
}
