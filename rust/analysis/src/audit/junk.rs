//! Text around a shell command that no one would type, and that a broken parser leaves there.

const LONGEST: usize = 60;
/// Programs that every agent runs, by which the true start of a command is recognised.
#[rustfmt::skip]
const EVERYDAY: &[&str] = &[
    "ls", "cd", "cat", "grep", "rg", "find", "sed", "head", "tail", "echo", "git", "python",
    "python3", "pytest", "pip", "npm", "node", "make", "cargo", "mkdir", "pwd", "curl",
];
/// Commands that are of use alone, before another.
#[rustfmt::skip]
const ALONE: &[&str] = &[
    "clear", "reset", "date", "env", "set", "true", "whoami", "id", "hostname", "uname", "sync",
    "wait", "popd", "deactivate", "cls", "dir", "tree", "time",
];
/// The labels of code blocks, and what programs print for a missing value.
#[rustfmt::skip]
const LABELS: &[&str] = &[
    "bash", "sh", "shell", "zsh", "console", "json", "text", "undefined", "null", "None", "nan",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Side {
    Before,
    After,
}

pub fn junk_in(command: &str) -> Option<(Side, &str)> {
    let command = command.trim();
    let before = head(command).map(|junk| (Side::Before, junk));
    let (side, junk) = before.or_else(|| tail(command).map(|junk| (Side::After, junk)))?;
    Some((side, &junk[..junk.char_indices().nth(LONGEST).map_or(junk.len(), |it| it.0)]))
}

fn head(command: &str) -> Option<&str> {
    let word = command.split([' ', '\t', '\r', '\n', ';']).next()?;
    markup(command, word).or_else(|| stray_line(command)).or_else(|| stray_word(command, word))
}

/// A fence, a tag, a prompt, a label, or the end of something else.
fn markup<'a>(command: &'a str, word: &'a str) -> Option<&'a str> {
    if word.starts_with(['{', '[', '(', '#', '\'', '"']) {
        return word.starts_with("\"}").then(|| &word[..2]);
    }
    if word.starts_with("```") {
        return Some(&word[..3]);
    }
    let is_tag = word.starts_with('<') && !word.starts_with("<<") && !word.starts_with("<(");
    if is_tag && let Some(end) = command.find('>').filter(|&end| end < LONGEST) {
        return Some(&command[..=end]);
    }
    let is_stray = |it: char| "}])>,=|;*\u{fffd}\u{feff}".contains(it) || it.is_control();
    let rest = command.trim_start_matches(is_stray);
    let rest = rest.strip_prefix("\\n").or(rest.strip_prefix("$ ")).unwrap_or(rest);
    if rest.len() < command.len() {
        return Some(&command[..command.len() - rest.len()]);
    }
    let end = word.find(|it: char| !is_of_word(it))?;
    let is_label = match &word[end..] {
        ":" => end > 1,
        after => after.strip_prefix('>').is_some_and(|it| it.is_empty() || is_everyday(it)),
    };
    (is_label && end > 0).then(|| &word[..=end])
}

/// A first line that is a lone word or a sentence, with the command on the next.
fn stray_line(command: &str) -> Option<&str> {
    let (line, rest) = command.split_once(['\n', ';'])?;
    let line = line.trim_end();
    let is_lone = line.chars().all(is_of_word) && !ALONE.contains(&line) && !is_everyday(line);
    let is_prose = line.starts_with(char::is_uppercase)
        && line.ends_with([':', '.'])
        && line.trim_end_matches([':', '.']).split(' ').all(|it| {
            !it.is_empty() && it.chars().all(|letter| letter.is_alphabetic() || letter == '\'')
        });
    (!line.is_empty() && !rest.trim().is_empty() && (is_lone || is_prose)).then_some(line)
}

/// A label before a program's name, with or without a space.
fn stray_word<'a>(command: &'a str, word: &'a str) -> Option<&'a str> {
    LABELS.iter().find_map(|label| {
        let rest = command.strip_prefix(label)?;
        let rest = rest.strip_prefix("\\n").unwrap_or(rest);
        let program = rest.split_whitespace().next()?;
        is_everyday(program).then(|| &word[..label.len()])
    })
}

/// A closing fence, a closing tag or a model's special token.
fn tail(command: &str) -> Option<&str> {
    if command.ends_with("```") {
        return Some("```");
    }
    let tag = &command[command.rfind('<').filter(|_| command.ends_with('>'))?..];
    (tag.starts_with("</") || tag.starts_with("<|") || tag.starts_with("<｜")).then_some(tag)
}

fn is_everyday(word: &str) -> bool {
    EVERYDAY.contains(&word)
}

fn is_of_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}
