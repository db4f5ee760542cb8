//! The words in messages, and arguments that were written as text.

use std::borrow::Cow;

use crate::format::*;
use crate::turn::Turn;

/// A string, or each of a list's blocks that has text. Images have none.
pub fn texts(content: Json<'_>) -> impl Iterator<Item = Json<'_>> {
    let blocks = content.items().map(|block| block.get("text").or(block));
    blocks.chain([content]).filter(|text| text.is_text())
}

pub fn text_of(content: Json<'_>) -> Cow<'_, str> {
    let join = |all: Cow<'_, str>, more: Cow<'_, str>| Cow::Owned(all.into_owned() + "\n" + &more);
    texts(content).map(Json::string).reduce(join).unwrap_or_default()
}

/// Counts the text, the reasoning or the arguments of each block as part of the reply.
pub fn add_blocks<'a>(turn: &mut Turn, blocks: impl Iterator<Item = Json<'a>>) {
    const KEYS: &[&str] = &["text", "thinking", "think", "arguments", "input", "args"];
    if turn.keeps_details {
        let parts = blocks.map(|block| if block.is_text() { block } else { block.any(KEYS) });
        parts.filter(|part| !part.raw().is_empty()).for_each(|part| turn.add_to_reply(part));
    }
}

/// What lies between the first `open` and the next `close`.
pub fn between<'a>(text: &'a str, open: &str, close: &str) -> Option<&'a str> {
    Some(text.split_once(open)?.1.split_once(close)?.0.trim())
}

/// Names and values as a JSON object.
pub fn object<'a>(members: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    serde_json::Value::from_iter(members).to_string()
}

/// A call whose arguments are JSON in `text`, or else plain text.
pub fn call_of_text<'r>(
    run: &'r mut Run,
    id: &[u8],
    tool: &str,
    text: &str,
    place: Place,
) -> &'r mut Call {
    let arguments = Arguments::of_text(tool, text, run.keeps_outputs());
    run.call_with(id, tool, arguments, place)
}
