//! Says what a task does from the words of its name, whichever runner it is given to.

use super::program::Program;
use super::windows;
use crate::names::Names;
use crate::paths::{is_file_name, name_words, split_path};

const MAX_NAME: usize = 64;
const SCRIPT_FOLDERS: [&[u8]; 6] = [b"bin", b"ci", b"hack", b"script", b"scripts", b"tools"];

/// The `_words` entry of programs.toml.
#[derive(Default)]
pub struct Tasks {
    words: Program,
    /// The names that are taken for tasks even where the program is unknown.
    usual: Names<()>,
}

impl Tasks {
    pub fn new(words: Program, usual: &str) -> Self {
        Self { words, usual: usual.split_whitespace().collect() }
    }

    /// The first word that is not minor decides, and any other may refine it, as in `fmt:check`.
    pub fn named(&self, name: &[u8]) -> Option<&Program> {
        // `@scope/package:test` is a task, and `tests/unit` a folder.
        let name = memchr::memrchr(b':', name)
            .filter(|_| name.contains(&b'/'))
            .map_or(name, |colon| &name[colon + 1..]);
        let is_other = |byte: &u8| matches!(byte, b'/' | b'\\' | b'=' | b',' | b' ');
        if name.len() > MAX_NAME || name.iter().any(is_other) || is_file_name(name) {
            return None;
        }
        let known = name_words(name).filter_map(|word| self.word(word));
        let task = known.filter(|it| it.does.is_some()).min_by_key(|it| it.is_minor)?;
        let refined = name_words(name).find_map(|word| task.targets.in_any_case(word));
        Some(refined.map_or(task, |it| it))
    }

    pub fn usual(&self, name: &[u8]) -> Option<&Program> {
        self.usual.in_any_case(name).and_then(|()| self.named(name))
    }

    /// Whether the first operand of an unknown program may be a task, or lead to one.
    pub fn may_start(&self, operand: &[u8]) -> bool {
        operand == b"run" || self.usual(operand).is_some()
    }

    /// A script that is named after a task and nothing else, such as `scripts/run-lint.sh`. Agents
    /// make up names like `fix.py` for experiments, so code counts only in a folder of scripts.
    pub fn of_script(&self, path: &[u8]) -> Option<&Program> {
        let (folder, file) = split_path(path);
        let in_folder = || {
            let last = folder.rsplit(is_slash).nth(1).filter(|it| SCRIPT_FOLDERS.contains(it));
            last.and(file.split(|&byte| byte == b'.').next())
        };
        let stem = command_stem(file).or_else(in_folder)?;
        let is_all_known = name_words(stem).all(|word| self.word(word).is_some());
        is_all_known.then(|| self.named(stem))?.filter(|task| !task.is_minor)
    }

    fn word(&self, word: &[u8]) -> Option<&Program> {
        self.words.commands.in_any_case(word).map(|it| &**it)
    }
}

/// Whether a file of the project can be its task runner, rather than the program that it builds.
pub fn may_run_tasks(path: &[u8]) -> bool {
    let (folder, file) = split_path(path);
    command_stem(file).is_some()
        && !folder.split(is_slash).any(|part| windows::OUTPUT_FOLDERS.contains(&part))
        && folder != b"/tmp/"
}

fn is_slash(byte: &u8) -> bool {
    matches!(byte, b'/' | b'\\')
}

/// Of a shell script, or a file with no extension.
fn command_stem(file: &[u8]) -> Option<&[u8]> {
    let of_windows = || windows::stem(file).filter(|_| windows::is_script(file));
    let stem = file.strip_suffix(b".sh").or_else(|| file.strip_suffix(b".bash"));
    stem.or_else(of_windows).or((!file.contains(&b'.')).then_some(file))
}
