//! Cursor's transcripts. They have calls without results, and no model or tokens.

use super::neighbours::folders;
use super::session::{self, Agent};
use super::text::{add_blocks, between, text_of};
use crate::format::*;

pub const FORMAT: &str = "cursor";

const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

#[derive(Default)]
pub struct Cursor;

impl Agent for Cursor {
    const FORMAT: &str = FORMAT;
    const NAME: &str = "cursor";

    fn recognises(record: Json<'_>) -> bool {
        let [role, message] = record.pick(["role", "message"]);
        role.is_any(&["user", "assistant"])
            && message.get("content").exists()
            && !record.any(&["type", "content", "run_id"]).exists()
    }

    /// All that is known of the session is in its path.
    fn open(&mut self, run: &mut Run, found: &mut Found) {
        (run.tells_interruptions, run.tells_compactions) = (false, false);
        let folders = folders(found);
        let home = folders.iter().position(|name| name == "agent-transcripts");
        run.project = home.and_then(|home| folders.get(home + 1)).cloned();
        if home.is_some() || folders.first() == Some(&run.name) {
            run.links.session = Some(run.name.clone());
        }
        if let [own, parent, ..] = &folders[..]
            && own == "subagents"
        {
            run.links.parent = Some(parent.clone());
        }
    }

    fn read(&mut self, run: &mut Run, record: Json<'_>, place: &Place) {
        let (role, content) = (record.get("role"), record.at("message.content"));
        if role.is("user") {
            prompt(run, &text_of(content));
        } else if role.is("assistant") {
            let turn = session::reply(run, None, &[], None, None);
            add_blocks(turn, content.items().chain([content]));
            for block in content.items().filter(|block| block.get("type").is("tool_use")) {
                let [tool, input] = block.pick(["name", "input"]);
                run.call(&[], &tool.string(), input, place.clone()).leave_unknown();
            }
        } else if record.get("type").is("turn_ended") {
            run.tells_interruptions = true;
            let [status, error] = record.pick(["status", "error"]);
            run.exit_status = status.label();
            if status.is("aborted") || error.raw().starts_with(b"User aborted") {
                run.exit_status = Some("aborted".into());
                run.interruption(&[], None);
            }
        }
    }
}

/// A message that has only other tags than that of the user's words is Cursor's own.
pub fn prompt(run: &mut Run, text: &str) {
    let untagged = (!text.trim_start().starts_with('<')).then(|| text.trim());
    let query = between(text, "<user_query>", "</user_query>").or(untagged);
    if let Some(query) = query.filter(|query| !query.is_empty()) {
        run.prompt(None, &[], between(text, "<timestamp>", "</timestamp>").and_then(time), query);
    }
}

/// As in `Monday, Jan 5, 2026, 3:04 PM (UTC-4)`.
fn time(text: &str) -> Option<i64> {
    let words = Vec::from_iter(text.split([' ', ',', '(', ')']).filter(|word| !word.is_empty()));
    let [_, month, day, year, clock, half, zone] = words[..] else { return None };
    let month = MONTHS.iter().position(|name| month.starts_with(name))? + 1;
    let (hour, minute) = clock.split_once(':')?;
    let hour = hour.parse::<u8>().ok()? % 12 + if half == "PM" { 12 } else { 0 };
    let zone = zone.strip_prefix("UTC")?;
    let (sign, zone) =
        (if zone.starts_with('-') { '-' } else { '+' }, zone.trim_matches(['+', '-']));
    let (hours, minutes) = zone.split_once(':').unwrap_or((zone, "00"));
    let date = format!("{year}-{month:02}-{day:0>2}");
    let list = format!(r#"["{date}T{hour:02}:{minute}:00{sign}{hours:0>2}:{minutes}"]"#);
    Document::parse(list.as_bytes())?.root().first().time()
}
