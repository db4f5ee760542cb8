//! The database of opencode, and of Kilo's CLI. Its other tables hold accounts, and are not read.

use std::collections::BTreeSet;

use hashbrown::{HashMap, HashSet};

use super::database::{Database, Rows, text};
use super::opencode_session::{FORMAT, Session};
use super::session;
use crate::format::*;

/// Leaves some other database alone. Reading ends early once `goes_on` says no.
pub fn read(
    database: &Database,
    found: &mut Found,
    goes_on: &mut dyn FnMut() -> bool,
) -> rusqlite::Result<()> {
    let has_sessions = database.has("session", &["id"])?;
    let mut apart = None;
    if database.has("message", &["id", "session_id", "time_created", "data"])?
        && database.has("part", &["id", "message_id", "data"])?
    {
        let messages = database.rows("message", ["session_id", "time_created, id", "data"])?;
        apart = Some((messages, database.rows("part", ["message_id", "id", "data"])?));
    }
    let mut flat = None;
    if database.has("session_message", &["id", "session_id", "type", "time_created", "data"])? {
        let is_numbered = database.has("session_message", &["seq"])?;
        let order = if is_numbered { "seq, time_created, id" } else { "time_created, id" };
        flat = Some(database.rows("session_message", ["session_id", order, "data, type"])?);
    }
    if apart.is_none() && flat.is_none() {
        return Ok(());
    }
    found.format = Some(FORMAT.into());

    let mut sessions = if has_sessions { described(database, found)? } else { Vec::new() };
    // Version 2 may keep its sessions in a table of their own. Their messages are here all the same.
    let known: HashSet<_> = sessions.iter().map(|session| session.run.name.clone()).collect();
    let tables = apart.iter().map(|it| &it.0).chain(&flat);
    let owners = tables.flat_map(|rows| rows.by_owner.keys()).filter(|id| !known.contains(*id));
    for id in BTreeSet::from_iter(owners) {
        let mut session = Session::new(found);
        session.run.set_session(Some(id.clone()));
        sessions.push(session);
    }
    let mut parents = HashMap::new();
    for mut session in sessions.into_iter().take_while(|_| goes_on()) {
        fill(&mut session, apart.as_mut(), flat.as_mut(), found);
        session.run.close();
        parents.extend(session.children.into_iter().map(|child| (child, session.run.name.clone())));
        session::end(session.run, found);
    }
    for run in found.runs.iter_mut().filter(|run| run.links.parent.is_none()) {
        run.links.parent = parents.remove(&run.name);
    }
    Ok(())
}

/// The sessions in the order of their starts.
fn described(database: &Database, found: &Found) -> rusqlite::Result<Vec<Session>> {
    let mut sessions = Vec::new();
    database.each("SELECT * FROM session", |row| {
        let mut session = Session::new(found);
        let run = &mut session.run;
        run.set_session(text(row, "id"));
        run.links.parent = text(row, "parent_id").filter(|id| !id.is_empty());
        (run.project, run.agent_version) = (text(row, "directory"), text(row, "version"));
        run.started = row.get("time_created").ok().and_then(|ms: i64| ms.checked_mul(1_000_000));
        sessions.push(session);
    })?;
    sessions.sort_by(|a, b| (a.run.started, &a.run.name).cmp(&(b.run.started, &b.run.name)));
    Ok(sessions)
}

/// Versions on the way to 2 write a message in both forms, so flat ones count only after the rest.
fn fill(
    session: &mut Session,
    apart: Option<&mut (Rows<'_>, Rows<'_>)>,
    flat: Option<&mut Rows<'_>>,
    found: &mut Found,
) {
    let (id, mut ids, mut until) = (session.run.name.clone(), HashSet::new(), None);
    if let Some((messages, parts)) = apart {
        for message in messages.take(&id, found) {
            let (info, parts) = (message.data.root(), parts.take(&message.id, found));
            let parts = Vec::from_iter(parts.iter().map(|it| (it.place.clone(), it.data.root())));
            session.message(info, &parts);
            let starts = parts.iter().map(|part| part.1.at("state.time.start").time());
            let end = info.get("time").any(&["completed", "created"]).time();
            until = starts.fold(until.max(end), Option::max);
            ids.insert(message.id);
        }
    }
    for message in flat.map(|rows| rows.take(&id, found)).unwrap_or_default() {
        let json = message.data.root();
        if !ids.contains(&message.id) && (until.is_none() || json.at("time.created").time() > until)
        {
            session.flat_message(message.kind.as_bytes(), json, &message.place);
        }
    }
}
