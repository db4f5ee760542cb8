//! opencode's sessions in JSON: an export, or the folders in which older versions store them.

use super::neighbours::{Neighbours, folders, is_plain_name};
pub use super::opencode_session::FORMAT;
use super::opencode_session::Session;
use super::session;
use crate::format::*;

#[derive(Debug, thiserror::Error)]
#[error("an opencode session without its messages. Give the whole `storage` folder, or an export")]
struct Bare;

impl Facts for Bare {}

#[derive(Default)]
pub struct Opencode {
    /// The session of a bare list of messages, as opencode's server returns one.
    loose: Option<Session>,
}

fn is_info(json: Json<'_>) -> bool {
    json.get("id").raw().starts_with(b"ses_")
}

fn is_message(json: Json<'_>) -> bool {
    json.at("info.sessionID").raw().starts_with(b"ses_") && json.get("parts").is_list()
}

impl Format for Opencode {
    fn recognises(record: Json<'_>) -> bool {
        is_info(record.get("info"))
            || is_info(record) && record.at("time.created").exists()
            || is_message(record)
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let json = record.json;
        if is_message(json) {
            let id = json.at("info.sessionID");
            if self.loose.as_ref().is_some_and(|session| !id.is(&session.run.name)) {
                self.finish(found);
            }
            let session = self.loose.get_or_insert_with(|| Session::new(found));
            session.run.set_session(id.label());
            return exported(session, json, &record.place);
        }
        let mut session = Session::new(found);
        session.describe(json.get("info").or(json));
        if json.get("info").exists() || json.get("messages").exists() {
            for (index, message) in json.get("messages").items().enumerate() {
                exported(&mut session, message, &record.place.within("messages", index));
            }
        } else {
            stored(&mut session, found);
        }
        session::end(session.run, found);
    }

    fn finish(&mut self, found: &mut Found) {
        if let Some(session) = self.loose.take() {
            session::end(session.run, found);
        }
    }
}

fn exported(session: &mut Session, message: Json<'_>, place: &Place) {
    let [kind, info, parts] = message.pick(["type", "info", "parts"]);
    if kind.is_text() {
        return session.flat_message(kind.raw(), message, place);
    }
    let parts = parts.items().enumerate().map(|(index, part)| (place.within("parts", index), part));
    session.message(info.or(message), &Vec::from_iter(parts));
}

/// The session is `storage/session/PROJECT/ID.json`, or at first `storage/session/info/ID.json`.
fn stored(session: &mut Session, found: &mut Found) {
    let (id, folders) = (session.run.name.clone(), folders(found));
    if !is_plain_name(&id) || folders.get(1).is_none_or(|name| name != "session") {
        return found.skip(None, Bare);
    }
    let is_first_layout = folders[0] == "info";
    let mut storage = Neighbours::above(found, if is_first_layout { 1 } else { 2 });
    let parts_home = if is_first_layout { format!("part/{id}") } else { "part".into() };
    let mut messages = Vec::new();
    for name in storage.list(&format!("message/{id}"), found) {
        messages.extend(storage.document(&name, found).map(|it| (stem(name.as_ref()), it)));
    }
    messages.sort_by_cached_key(|(_, message)| message.root().at("time.created").time());
    for (id, message) in &messages {
        let mut parts = Vec::new();
        for name in storage.list(&format!("{parts_home}/{id}"), found) {
            parts.extend(storage.document(&name, found).map(|part| (Place::Path(name), part)));
        }
        let parts = Vec::from_iter(parts.iter().map(|(place, part)| (place.clone(), part.root())));
        session.message(message.root(), &parts);
    }
}
