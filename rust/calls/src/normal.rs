//! Reduces a call's arguments to the text that a taxonomy classifies.

use std::borrow::Cow;

/// Where a shell tool keeps its command, the usual ones first.
pub const COMMAND_KEYS: [&str; 7] =
    ["command", "cmd", "commands", "script", "code", "keystrokes", "CommandLine"];
pub const PATH_KEYS: &[&str] =
    &["file_path", "path", "absolute_path", "notebook_path", "dir_path", "filePath"];
const EDITOR_VERBS: &[&str] = &["view", "create", "str_replace", "insert", "undo_edit"];
/// A tool such as `run_tests` takes a path too, and is no file tool for that.
const FILE_WORDS: &[&str] = &["read", "edit", "write", "grep", "glob", "search", "replace", "view"];

/// One of a call's arguments.
pub enum Member<'a> {
    Text(Cow<'a, str>),
    Words(Vec<Cow<'a, str>>),
    Other,
}

/// The command, path or pattern, and whether the tool reads, searches or edits files. `None` for
/// arguments with none of those. `first_of` gives the first of some keys that has a value.
#[inline]
pub fn normal_form<'a>(
    tool: &str,
    first_of: impl Fn(&[&str]) -> Option<Member<'a>>,
) -> Option<(Cow<'a, str>, bool)> {
    let text = |keys: &[&str]| match first_of(keys)? {
        Member::Text(text) => Some(text),
        _ => None,
    };
    match first_of(&COMMAND_KEYS[..2]) {
        Some(Member::Text(command)) => {
            let path = EDITOR_VERBS.contains(&&*command).then(|| text(&PATH_KEYS[..2])).flatten();
            return Some(match path {
                Some(path) => (format!("{command} {path}").into(), true),
                None => (command, false),
            });
        }
        Some(Member::Words(words)) => {
            let mut line = Vec::new();
            command_line(&Vec::from_iter(words.iter().map(|word| word.as_bytes())), &mut line);
            return Some((String::from_utf8_lossy(&line).into_owned().into(), false));
        }
        _ => {}
    }
    let named = |names: &[&str]| names.iter().any(|name| tool.eq_ignore_ascii_case(name));
    let pattern = text(match tool {
        "search_files" => &["pattern", "regex"],
        _ if named(&["grep", "glob"]) => &["pattern", "query"],
        _ => &["pattern"],
    });
    let target = match (pattern, text(PATH_KEYS)) {
        (Some(pattern), Some(path)) => Some(format!("{pattern} {path}").into()),
        (pattern, path) => pattern.or(path),
    };
    if let Some(target) = target {
        let has = |word: &&str| {
            let mut parts = tool.as_bytes().windows(word.len());
            parts.any(|part| part.eq_ignore_ascii_case(word.as_bytes()))
        };
        return Some((target, FILE_WORDS.iter().any(has)));
    }
    let keys: &[&str] = if named(&["apply_patch", "applypatch"]) {
        &["input", "patch", "patchText"]
    } else if named(&["python", "execute_ipython_cell", "run_ipython"]) {
        &["code"]
    } else {
        &["keystrokes"]
    };
    Some((text(keys)?, false))
}

/// The path in the normal form of an editor's call, `view PATH`.
pub fn without_editor_verb(input: &[u8]) -> &[u8] {
    let after = |verb: &&str| match input.strip_prefix(verb.as_bytes())? {
        [] => Some(&[][..]),
        rest => rest.strip_prefix(b" "),
    };
    EDITOR_VERBS.iter().find_map(after).unwrap_or(input)
}

/// A command given as a list: the script of `bash -lc SCRIPT`, whole commands one a line, or a
/// program and its arguments, quoted.
pub fn command_line(words: &[&[u8]], line: &mut Vec<u8>) {
    let is_plain = |byte: &u8| {
        byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"_-+=/.,:@%".contains(byte)
    };
    let is_path = |word: &[u8]| word.starts_with(b"/") || word.get(1) == Some(&b':');
    match words {
        [shell, b"-c" | b"-lc", script] if shell.ends_with(b"sh") => line.extend(*script),
        // The space in `C:\Program Files\…` sets off no argument.
        [first, ..] if first.contains(&b' ') && !is_path(first) => line.extend(words.join(&b'\n')),
        _ => {
            let quoted = words.iter().map(|word| match word.iter().all(is_plain) {
                true if !word.is_empty() => word.to_vec(),
                _ => {
                    let pieces = Vec::from_iter(word.split(|&byte| byte == b'\''));
                    [b"'", &pieces.join(&br"'\''"[..])[..], b"'"].concat()
                }
            });
            line.extend(Vec::from_iter(quoted).join(&b' '));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_becomes_one_command_line() {
        for (words, expected) in [
            (&["/bin/zsh", "-lc", "ls | wc"][..], "ls | wc"),
            (&["git", "commit", "-m", "it's done", ""], r"git commit -m 'it'\''s done' ''"),
            (&["cd src", "make"], "cd src\nmake"),
            (&[r"C:\Program Files\pwsh.exe", "-Command"], r"'C:\Program Files\pwsh.exe' -Command"),
        ] {
            let mut line = Vec::new();
            command_line(&Vec::from_iter(words.iter().map(|word| word.as_bytes())), &mut line);
            assert_eq!(str::from_utf8(&line), Ok(expected));
        }
    }
}
