//! Cursor's older transcripts, in plain text: a role on a line of its own, and then its message.

use super::cursor::{self, Cursor};
use super::session::{self, Agent};
use super::text::{call_of_text, object};
use crate::format::*;

const CALL: &str = "[Tool call] ";
pub const START_BYTES: u64 = 7;

pub fn may_start(head: &[u8]) -> bool {
    head.starts_with(b"user:\n") || head.starts_with(b"user:\r\n")
}

/// Leaves `found` as it is if the text is some other dialogue.
pub fn read(text: &str, found: &mut Found) {
    if !text.contains("<user_query>") && !text.lines().any(|line| line.starts_with(CALL)) {
        return;
    }
    let mut run = session::begin(found, Cursor::FORMAT, Cursor::NAME);
    Cursor.open(&mut run, found);
    let lines = Vec::from_iter((1..).zip(text.lines()));
    let is_role = |line: &str| matches!(line.trim_end(), "user:" | "assistant:");
    for message in lines.chunk_by(|_, next| !is_role(next.1)) {
        if message[0].1.starts_with("user") {
            cursor::prompt(&mut run, &joined(&message[1..]));
        } else {
            reply(&mut run, &message[1..]);
        }
    }
    found.format = Some(Cursor::FORMAT.into());
    session::end(run, found);
}

fn joined(lines: &[(u64, &str)]) -> String {
    Vec::from_iter(lines.iter().map(|line| line.1)).join("\n")
}

/// What belongs to a call or a result is indented below it. A result ends the model's turn.
fn reply(run: &mut Run, lines: &[(u64, &str)]) {
    run.end_turn();
    for block in lines.chunk_by(|_, next| next.1.is_empty() || next.1.starts_with([' ', '\t'])) {
        let (number, first) = block[0];
        if first.starts_with("[Tool result]") {
            run.end_turn();
            continue;
        }
        let whole = joined(block);
        if whole.trim().is_empty() {
            continue;
        } else if run.current_turn().is_none() {
            run.turn(None, &[]);
        }
        let arguments =
            first.strip_prefix(CALL).map(|tool| (tool, arguments(&joined(&block[1..]))));
        if let Some(turn) = run.current_turn() {
            turn.add_to_reply(arguments.as_ref().map_or(whole.trim(), |it| &it.1));
        }
        if let Some((tool, arguments)) = arguments {
            call_of_text(run, &[], tool.trim(), &arguments, Place::Line(number)).leave_unknown();
        }
    }
}

/// From lines of `name: value` or `name=value`. Any other line goes on with the value before it.
fn arguments(body: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let margin = body.lines().next().map_or(0, indent);
    let mut members = Vec::<(&str, String)>::new();
    for line in body.trim_end().lines() {
        let is_name =
            |it: &str| it.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-".contains(&b));
        let pair = line.trim_start().split_once([':', '=']);
        match (pair.filter(|it| indent(line) == margin && is_name(it.0)), members.last_mut()) {
            (Some((name, value)), _) => members.push((name, value.trim().into())),
            (None, Some((_, value))) => value.extend(["\n", line]),
            (None, None) => return body.trim().into(),
        }
    }
    object(members.iter().map(|(name, value)| (*name, &**value)))
}
