//! The JavaScript from which Codex calls its tools: `await tools.exec_command({cmd: "ls"})`.

use std::str::Chars;

const PATCH_START: &str = "*** Begin Patch";

/// A call that gives a command's result.
#[derive(Clone, Copy, Default)]
pub enum Nested {
    #[default]
    Command,
    /// `session` is `None` where a variable holds it. `interrupts` is for Ctrl-C.
    Poll { session: Option<i64>, interrupts: bool },
}

#[derive(Default)]
pub struct Script {
    /// The commands and patches that are written out, as a shell would take them, or a patch
    /// alone. `None` where only the whole script shows what it does.
    pub input: Option<String>,
    pub nested: Vec<Nested>,
}

impl Script {
    pub fn read(source: &str) -> Self {
        let (mut commands, mut patches, mut nested) = (Vec::new(), Vec::new(), Vec::new());
        let (mut patched_at, mut uses_web, mut wants_command) = (None, false, false);
        let mut before = [Token::Mark(' '), Token::Mark(' ')];
        let mut rest = source.chars();
        while let Some(token) = next_token(&mut rest) {
            let key = matches!(before[1], Token::Mark(':')).then(|| before[0].text());
            match (&before, &token, key, nested.last_mut()) {
                ([Token::Word("tools"), Token::Mark('.')], Token::Word(tool), ..) => {
                    wants_command = matches!(*tool, "exec_command" | "shell_command");
                    nested.extend(match *tool {
                        "write_stdin" => Some(Nested::Poll { session: None, interrupts: false }),
                        _ => wants_command.then_some(Nested::Command),
                    });
                    patched_at = patched_at.or((*tool == "apply_patch").then_some(commands.len()));
                    uses_web |= *tool == "web__run";
                }
                (_, Token::Text(command), Some("cmd" | "command"), _) if wants_command => {
                    commands.push(command.clone());
                    wants_command = false;
                }
                (_, id, Some("session_id"), Some(Nested::Poll { session, .. })) => {
                    *session = session.or(id.text().parse().ok());
                }
                (_, Token::Text(keys), Some("chars"), Some(Nested::Poll { interrupts, .. })) => {
                    *interrupts = keys.contains('\u{3}');
                }
                (_, Token::Text(text), ..) if is_patch(text) => {
                    patches.push(text.trim().to_owned())
                }
                _ => {}
            }
            before.swap(0, 1);
            before[1] = token;
        }
        let parts = match patched_at {
            Some(_) if commands.is_empty() => patches,
            Some(at) => {
                // Only the lines that name files, so that no code in a patch passes for a call.
                let lines = patches.iter().flat_map(|patch| patch.lines());
                let outline = Vec::from_iter(lines.filter(|it| it.starts_with("*** "))).join("\n");
                commands.insert(at, format!("apply_patch <<'PATCH'\n{outline}\nPATCH"));
                commands
            }
            None if uses_web => Vec::new(),
            None => commands,
        };
        Self { input: (!parts.is_empty()).then(|| parts.join("\n")), nested }
    }
}

/// A patch that is put together from pieces starts with a string that holds only its first line.
fn is_patch(text: &str) -> bool {
    text.trim().strip_prefix(PATCH_START).is_some_and(|rest| !rest.is_empty())
}

enum Token<'a> {
    Word(&'a str),
    /// The value of a string.
    Text(String),
    Mark(char),
}

impl Token<'_> {
    fn text(&self) -> &str {
        match self {
            Self::Word(word) => word,
            Self::Text(text) => text,
            Self::Mark(_) => "",
        }
    }
}

fn next_token<'a>(rest: &mut Chars<'a>) -> Option<Token<'a>> {
    let mut source = rest.as_str().trim_start();
    while let Some(end) = match source.as_bytes() {
        [b'/', b'/', ..] => Some("\n"),
        [b'/', b'*', ..] => Some("*/"),
        _ => None,
    } {
        source = source.split_once(end)?.1.trim_start();
    }
    let length = source.bytes().take_while(|b| b.is_ascii_alphanumeric() || *b == b'_').count();
    *rest = source[length..].chars();
    if length > 0 {
        return Some(Token::Word(&source[..length]));
    }
    Some(match rest.next()? {
        quote @ ('"' | '\'' | '`') => Token::Text(string_value(quote, rest)?),
        mark => Token::Mark(mark),
    })
}

fn string_value(quote: char, rest: &mut Chars<'_>) -> Option<String> {
    let mut value = String::new();
    loop {
        value.push(match rest.next()? {
            '\\' => match rest.next()? {
                'n' => '\n',
                't' => '\t',
                'u' => coded_character(rest, 4).unwrap_or('u'),
                'x' => coded_character(rest, 2).unwrap_or('x'),
                other => other,
            },
            // A quote that its line does not close was part of a regular expression.
            end if end == quote || end == '\n' && quote != '`' => return Some(value),
            other => other,
        });
    }
}

fn coded_character(rest: &mut Chars<'_>, digits: usize) -> Option<char> {
    let (code, after) = rest.as_str().split_at_checked(digits)?;
    let code = u32::from_str_radix(code, 16).ok()?;
    *rest = after.chars();
    Some(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER))
}
