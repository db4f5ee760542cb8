//! Calls that a reply writes as tags, in the forms that models are trained on.

use std::borrow::Cow;
use std::sync::LazyLock;

use markov_calls::{Member, normal_form};
use memchr::memmem::{self, Finder};

use super::brief::{Add, Depth};
use super::value::write_quoted;
use crate::format::*;
use crate::formats::platforms::python_literal;

type Pairs<'a> = Vec<(&'a str, &'a str)>;

/// CodeAct's tags hold the code itself. With the tools that took their place.
const CODE_TAGS: [(&str, &str, &str); 3] = [
    ("execute_bash>", "</execute_bash>", "execute_bash"),
    ("execute_ipython>", "</execute_ipython>", "execute_ipython_cell"),
    ("execute_browse>", "</execute_browse>", "browser"),
];
const NAME_BYTES: usize = 128;
/// The search for the end of these may cross the whole reply, and a model in a loop writes thousands.
const SOUGHT: [&str; 3] = ["think>", "tool_call>", "execute_"];
const MOST_UNCLOSED: usize = 64;

static PARAMETER_END: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("</parameter>"));

pub fn has_call(text: &str) -> bool {
    let mut has_call = false;
    calls(text, Depth::Nothing, &mut |_, _| has_call = true);
    has_call
}

pub fn after_thinking(text: &str) -> &str {
    text.split_once("</think>").map_or(text, |halves| halves.1)
}

/// A call or a list of calls, as JSON or as Python prints it.
pub fn parsed(text: &str) -> Option<Document> {
    Document::parse(text.as_bytes())
        .or_else(|| Document::parse(python_literal::as_json(text)?.as_ref()))
}

pub fn calls(mut text: &str, depth: Depth, add: Add<'_>) {
    let (mut unclosed, mut ends_remain) = (0, true);
    while let Some(at) = memchr::memchr(b'<', text.as_bytes()) {
        text = &text[at + 1..];
        let is_sought = || SOUGHT.iter().any(|tag| text.starts_with(tag));
        let after = match text.as_bytes() {
            _ if unclosed > MOST_UNCLOSED && is_sought() => None,
            [b'f', b'u', ..] => element(text, "function", depth, &mut ends_remain, add),
            [b'i', b'n', ..] => element(text, "invoke", depth, &mut ends_remain, add),
            [b't', b'o', ..] => tool_call(text, depth, add),
            // A model may think about a call that it does not make.
            [b't', b'h', ..] => {
                text.strip_prefix("think>").and_then(|it| Some(it.split_once("</think>")?.1))
            }
            [b'e', b'x', ..] => code(text, add),
            _ => None,
        };
        // A `tool_call` may only wrap another tag.
        let wraps =
            || text.strip_prefix("tool_call>").is_some_and(|it| it.trim_start().starts_with('<'));
        unclosed += usize::from(after.is_none() && is_sought() && !wraps());
        text = after.unwrap_or(text);
    }
}

/// The text before `end`, and after it. A reply often stops at its last closing tag.
fn until<'a>(text: &'a str, end: &str) -> (&'a str, &'a str) {
    let at = memmem::find(text.as_bytes(), end.as_bytes());
    at.map_or((text, ""), |at| (&text[..at], &text[at + end.len()..]))
}

#[inline(always)]
fn leading_name(text: &str) -> Option<(&str, &str)> {
    let is_outside = |byte| !matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'-'..=b':');
    let length = text.bytes().position(is_outside).unwrap_or(text.len());
    (1..=NAME_BYTES).contains(&length).then(|| text.split_at(length))
}

/// The name in `TAG=NAME>` or `TAG name="NAME">`, and what follows.
#[inline(always)]
fn opening<'a>(text: &'a str, tag: &str) -> Option<(&'a str, &'a str)> {
    let rest = text.strip_prefix(tag)?;
    let spaced = || rest.trim_start_matches(' ').trim_start_matches("name").strip_prefix('=');
    let rest = rest.strip_prefix('=').or_else(spaced)?;
    let quoted = || leading_name(rest.trim_start_matches([' ', '"', '\'']));
    let (name, rest) = leading_name(rest).or_else(quoted)?;
    let end = rest.bytes().take(NAME_BYTES).position(|byte| matches!(byte, b'>' | b'\n'))?;
    Some((name, rest[end..].strip_prefix('>')?))
}

/// `<function=bash><parameter=command>ls</parameter></function>`, or with JSON inside.
/// `ends_remain` turns false once no parameter is closed any more, so that none is sought again.
#[inline(always)]
fn element<'a>(
    text: &'a str,
    tag: &str,
    depth: Depth,
    ends_remain: &mut bool,
    add: Add<'_>,
) -> Option<&'a str> {
    let (tool, rest) = opening(text, tag)?;
    let (mut rest, mut pairs, mut has_parameters) = (rest.trim_ascii_start(), Pairs::new(), false);
    if rest.starts_with('{') {
        let (json, rest) = until(rest, "</function>");
        add(tool, Arguments::of_text(tool, json, depth == Depth::Hash));
        return Some(rest);
    }
    while let Some((key, inside)) = rest.strip_prefix('<').and_then(|it| opening(it, "parameter")) {
        let end = ends_remain.then(|| PARAMETER_END.find(inside.as_bytes())).flatten();
        *ends_remain = end.is_some();
        let (value, after) = match end {
            Some(at) => (&inside[..at], &inside[at + PARAMETER_END.needle().len()..]),
            None => until(inside, "</function>"),
        };
        has_parameters = true;
        if depth != Depth::Nothing {
            pairs.push((key, value.trim_matches(['\n', '\r'])));
        }
        rest = after.trim_ascii_start();
    }
    // Otherwise the reply only speaks of the tag.
    let is_call = has_parameters || rest.is_empty() || rest.starts_with("</");
    is_call.then(|| add(tool, arguments(tool, &pairs, depth))).map(|()| rest)
}

/// Holds JSON as Hermes writes it, a name and its arguments as GLM does, or further tags.
fn tool_call<'a>(text: &'a str, depth: Depth, add: Add<'_>) -> Option<&'a str> {
    let rest = text.strip_prefix("tool_call>")?.trim_ascii_start();
    if rest.starts_with(['{', '[']) {
        let (json, rest) = until(rest, "</tool_call>");
        let calls = parsed(json.trim_ascii())?;
        for call in calls.root().items().chain([calls.root()]) {
            let call = call.get("function").or(call);
            if let Some(tool) = call.get("name").label() {
                let given = call.any(&["arguments", "parameters", "args"]);
                add(&tool, Arguments::of(&tool, given, depth == Depth::Hash));
            }
        }
        return Some(rest);
    }
    let (tool, rest) = leading_name(rest)?;
    let (mut rest, mut pairs) = (rest.trim_ascii_start(), Pairs::new());
    while let Some(inside) = rest.strip_prefix("<arg_key>") {
        let (key, after) = until(inside, "</arg_key>");
        let (value, after) =
            until(after.trim_ascii_start().strip_prefix("<arg_value>")?, "</arg_value>");
        pairs.push((key, value));
        rest = after.trim_ascii_start();
    }
    let is_call = !pairs.is_empty() || rest.starts_with("</tool_call>");
    is_call.then(|| add(tool, arguments(tool, &pairs, depth))).map(|()| rest)
}

fn code<'a>(text: &'a str, add: Add<'_>) -> Option<&'a str> {
    let (start, end, tool) = CODE_TAGS.iter().find(|tag| text.starts_with(tag.0))?;
    let (code, rest) = until(&text[start.len()..], end);
    let is_call = code.starts_with('\n') || text.contains(end);
    is_call.then(|| add(tool, Arguments::command(code.trim()))).map(|()| rest)
}

fn arguments<'a>(tool: &str, pairs: &Pairs<'a>, depth: Depth) -> Arguments<'a> {
    let first_of = |keys: &[&str]| {
        let pair = keys.iter().find_map(|key| pairs.iter().find(|pair| pair.0 == *key))?;
        Some(Member::Text(Cow::Borrowed(pair.1)))
    };
    if depth == Depth::Nothing {
        return Arguments::command("");
    }
    if depth == Depth::Input
        && let Some((input, on_file)) = normal_form(tool, first_of)
    {
        return Arguments { input, hash: None, on_file, is_probe: false };
    }
    let mut json = String::from("{");
    for (position, (key, value)) in pairs.iter().enumerate() {
        json.extend((position > 0).then_some(','));
        write_quoted(key, &mut json);
        json.push(':');
        write_quoted(value, &mut json);
    }
    json.push('}');
    Arguments::of_text(tool, &json, depth == Depth::Hash)
}
