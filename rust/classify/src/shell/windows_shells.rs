//! How PowerShell and `cmd.exe` are handed a command.

use super::windows::is_script;
use super::word::{Source, Word};

/// PowerShell's switches that take a value, each with the shortest start that it accepts.
const VALUED: [(&str, usize); 14] = [
    ("executionpolicy", 2),
    ("ep", 2),
    ("windowstyle", 1),
    ("workingdirectory", 2),
    ("wd", 2),
    ("inputformat", 3),
    ("if", 2),
    ("outputformat", 1),
    ("of", 2),
    ("configurationname", 6),
    ("configurationfile", 14),
    ("settingsfile", 8),
    ("psconsolefile", 2),
    ("version", 1),
];

/// What a shell's arguments hand it.
pub enum Handed<'w> {
    Nothing,
    Command(&'w [Word]),
    Script(&'w [Word]),
    /// A command that must be read as a text of its own.
    Text(Vec<u8>),
}

pub fn handed_to_powershell<'w>(mut words: &'w [Word], source: Source<'_>) -> Handed<'w> {
    while let [word, rest @ ..] = words {
        let text = word.text(source);
        let switch = match text {
            [b'-', b'-', name @ ..] | [b'-', name @ ..] => name,
            [b'/', name @ ..] if name.iter().all(u8::is_ascii_alphabetic) => name,
            _ if is_script(text) && !text.contains(&b' ') => return Handed::Script(words),
            _ => return powershell_command(words, source),
        };
        let is = |name: &str, least: usize| {
            let start = name.as_bytes().get(..switch.len());
            switch.len() >= least && start.is_some_and(|it| it.eq_ignore_ascii_case(switch))
        };
        words = rest;
        if is("commandwithargs", 1) || is("cwa", 3) {
            return powershell_command(rest, source);
        } else if is("file", 1) && !rest.is_empty() {
            return Handed::Script(rest);
        } else if is("encodedcommand", 1) || is("ec", 2) {
            return rest
                .first()
                .map_or(Handed::Nothing, |it| Handed::Text(decoded(it.text(source))));
        } else if VALUED.iter().any(|&(name, least)| is(name, least)) {
            words = rest.get(1..).unwrap_or_default();
        }
    }
    Handed::Nothing
}

fn powershell_command<'w>(words: &'w [Word], source: Source<'_>) -> Handed<'w> {
    let [first, rest @ ..] = words else { return Handed::Nothing };
    let mut text = Vec::new();
    if first.text(source) == b"-" {
        return Handed::Nothing;
    } else if first.is_quoted() && rest.is_empty() {
        first.unquote_keeping_paths(source, &mut text);
    } else if first.raw(source).starts_with(b"{") {
        text.extend(first.through(words[words.len() - 1], source));
    } else {
        return Handed::Command(words);
    }
    let called = text.trim_ascii().strip_prefix(b"&").unwrap_or(&text).trim_ascii();
    let block = called.strip_prefix(b"{").map(|it| it.strip_suffix(b"}").unwrap_or(it).to_vec());
    Handed::Text(block.unwrap_or(text))
}

pub fn handed_to_cmd<'w>(mut words: &'w [Word], source: Source<'_>) -> Handed<'w> {
    while let [word, rest @ ..] = words {
        words = rest;
        // Git Bash needs `//c`, or it would take the switch for a path.
        let ([b'/', b'/', switch @ ..] | [b'/', switch @ ..]) = word.text(source) else { break };
        let [b'c' | b'C' | b'k' | b'K' | b'r' | b'R', joined @ ..] = switch else { continue };
        let Some(&last) = rest.last().or(Some(word).filter(|_| !joined.is_empty())) else { break };
        let line = match joined {
            [] => rest[0].through(last, source),
            _ => word.last_bytes(joined.len()).through(last, source),
        };
        // It drops the outermost quotes, whatever lies between: `""C:\a b\c.exe" d"`.
        return match line {
            [b'"', inner @ .., b'"'] if inner.starts_with(b"\"") => Handed::Text(inner.to_vec()),
            [b'"', inner @ .., b'"'] if !joined.is_empty() => Handed::Text(inner.to_vec()),
            _ if joined.is_empty() => Handed::Command(rest),
            _ => Handed::Text(line.to_vec()),
        };
    }
    Handed::Nothing
}

/// The text in Base64 of UTF-16.
fn decoded(base64: &[u8]) -> Vec<u8> {
    let digit = |byte: &u8| match byte {
        b'A'..=b'Z' => Some(byte - b'A'),
        b'a'..=b'z' => Some(byte - b'a' + 26),
        b'0'..=b'9' => Some(byte - b'0' + 52),
        b'+' => Some(62),
        b'/' => Some(63),
        _ => None,
    };
    let (mut bits, mut count) = (0_u32, 0);
    let units = base64.iter().map_while(digit).filter_map(|digit| {
        (bits, count) = (bits << 6 | u32::from(digit), count + 6);
        (count >= 16).then(|| {
            count -= 16;
            ((bits >> count) as u16).swap_bytes()
        })
    });
    String::from_iter(char::decode_utf16(units).map(|it| it.unwrap_or('_'))).into_bytes()
}
