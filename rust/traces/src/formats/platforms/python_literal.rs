//! Python's `repr` of a dictionary, which LangChain logs as a tool's input.

use std::fmt::Write;
use std::str::Chars;

/// The same as JSON, which is yet to be checked. `None` if it plainly is no literal.
pub fn as_json(text: &str) -> Option<String> {
    let (mut json, mut chars) = (String::with_capacity(text.len()), text.chars());
    loop {
        let rest = chars.as_str();
        let words = [("True", "true"), ("False", "false"), ("None", "null"), (",)", "]")];
        if let Some((word, same)) = words.iter().find(|(word, _)| rest.starts_with(word)) {
            json.push_str(same);
            chars = rest[word.len()..].chars();
            continue;
        }
        match chars.next() {
            None => return Some(json),
            Some(quote @ ('\'' | '"')) => string(&mut chars, quote, &mut json)?,
            Some('(') => json.push('['),
            Some(')') => json.push(']'),
            Some(other) => json.push(other),
        }
    }
}

fn string(chars: &mut Chars<'_>, quote: char, json: &mut String) -> Option<()> {
    json.push('"');
    loop {
        let character = match chars.next()? {
            '\\' => escaped(chars)?,
            end if end == quote => break,
            plain => plain,
        };
        match character {
            '"' | '\\' => json.extend(['\\', character]),
            '\n' => json.push_str("\\n"),
            '\t' => json.push_str("\\t"),
            '\0'..' ' => write!(json, "\\u{:04x}", character as u32).ok()?,
            _ => json.push(character),
        }
    }
    json.push('"');
    Some(())
}

fn escaped(chars: &mut Chars<'_>) -> Option<char> {
    let digits = match chars.next()? {
        'n' => return Some('\n'),
        'r' => return Some('\r'),
        't' => return Some('\t'),
        'x' => 2,
        'u' => 4,
        'U' => 8,
        same => return Some(same),
    };
    let (code, rest) = chars.as_str().split_at_checked(digits)?;
    *chars = rest.chars();
    Some(char::from_u32(u32::from_str_radix(code, 16).ok()?).unwrap_or(char::REPLACEMENT_CHARACTER))
}
