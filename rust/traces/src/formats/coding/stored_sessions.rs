//! Reads whichever sessions a SQLite database holds.

use super::database::{Database, Trouble};
use super::opencode_database;
use crate::format::*;
use crate::formats::messages::{Messages, OPENAI};

const ATTEMPTS: usize = 3;

/// Leaves `found` unclaimed if the database is of no agent. Reading ends once `goes_on` says no.
pub fn read(found: &mut Found, goes_on: &mut dyn FnMut() -> bool) {
    for _ in 0..ATTEMPTS {
        let database = match Database::open(found.location.as_ref()) {
            Ok(database) => database,
            Err(trouble) => return found.skip(None, trouble),
        };
        let read = opencode_database::read(&database, found, goes_on)
            .and_then(|()| agents_sdk(&database, found, goes_on));
        if !database.was_disturbed() {
            return read.unwrap_or_else(|error| found.skip(None, Trouble::from(error)));
        }
        found.clear();
    }
    found.skip(None, Trouble::Restless);
}

/// The `SQLiteSession` of OpenAI's Agents SDK has a row for each item of a conversation.
fn agents_sdk(
    database: &Database,
    found: &mut Found,
    goes_on: &mut dyn FnMut() -> bool,
) -> rusqlite::Result<()> {
    if !database.has("agent_messages", &["id", "session_id", "message_data"])? {
        return Ok(());
    }
    found.format = Some(OPENAI.into());
    let mut rows = database.rows("agent_messages", ["session_id", "id", "message_data"])?;
    let mut sessions = Vec::from_iter(rows.by_owner.keys().cloned());
    sessions.sort_unstable();
    for session in sessions.into_iter().take_while(|_| goes_on()) {
        let (mut format, first) = (Messages::default(), found.runs.len());
        for item in rows.take(&session, found) {
            format.read(&Record { json: item.data.root(), place: item.place }, found);
        }
        format.finish(found);
        found.runs[first..].iter_mut().for_each(|run| run.set_session(Some(session.clone())));
    }
    Ok(())
}
