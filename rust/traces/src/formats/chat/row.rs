//! A row of a data set: one run, whatever the other rows hold.

use markov_json::Tape;

use super::brief::Brief;
use super::message::{Message, OF_CALLS, ROLES, Role, TEXTS};
use super::script::{Script, Setting};
use super::value::Value;
use super::{described, plain};
use crate::format::*;
use crate::formats::conversation::{self, Conversation, OPENAI};
use crate::formats::mini_swe_agent as mini;

/// What rows call their conversation, best first.
#[rustfmt::skip]
pub const LISTS: &[&str] = &[
    "messages", "traj", "trajectory", "history", "conversation", "conversations", "messages_json",
    "trajectory_json", "stitched",
];
/// These make a record a logged request, or a row of a table of calls.
const OF_REQUESTS: &[&str] = &["response", "request", "body", "traj", "system"];
const OF_EVENTS: &[&str] = &["tool_name", "state"];

#[derive(Debug, thiserror::Error)]
pub enum BadRow {
    #[error("its conversation is missing")]
    Missing,
    #[error("its conversation is not valid JSON")]
    NotJson,
    #[error("its conversation is no list of messages")]
    NoMessages,
}

impl Facts for BadRow {}

fn is_message<'a>(message: impl Value<'a>) -> bool {
    let [role, from] = message.pick(ROLES);
    let mut members = TEXTS.iter().chain(&OF_CALLS).chain(&["system_prompt"]);
    Role::named(role.or(from).raw()).is_some() && members.any(|key| message.get(key).exists())
}

/// Whether this is a list of messages or one message, as JSON in a string of JSON.
fn is_written(text: Json<'_>, opener: u8) -> bool {
    let has = |key: &str| memchr::memmem::find(text.raw(), key.as_bytes()).is_some();
    text.is_text()
        && text.raw().first() == Some(&opener)
        && (has(r#"\"role\""#) || has(r#"\"from\""#))
}

/// The conversation of a record that is a row, and its key.
pub fn list_in(record: Json<'_>) -> Option<(&'static str, Json<'_>)> {
    let is_list = |list: Json<'_>| {
        is_message(list.first()) || is_written(list, b'[') || is_written(list.first(), b'{')
    };
    let mut lists = LISTS.iter().map(|&key| (key, record.get(key))).filter(|it| it.1.exists());
    let Some((key, list)) = lists.clone().find(|it| is_list(it.1)) else {
        let is_empty = |list: Json<'_>| list.is("[]") || list.is_list() && !list.first().exists();
        return lists.find(|it| is_empty(it.1) && record.get("instance_id").exists());
    };
    if !conversation::is_message(list.first()) {
        return (!record.any(OF_EVENTS).exists()).then_some((key, list));
    }
    let may_go_on = || {
        record.any(&["model", "modelId", "tools"]).exists()
            && !described::is_attempt(record)
            && !list.items().last().is_some_and(conversation::is_reply)
    };
    (!record.any(OF_REQUESTS).exists() && !may_go_on()).then_some((key, list))
}

/// Whether mini-swe-agent made these calls of its one tool.
fn is_minis<'a>(messages: &[Message<impl Value<'a>>]) -> bool {
    messages.iter().any(|it| it.role == Role::Tool && mini::is_result(it.content.opening()))
}

/// Whether the run's calls, and who made them, can be told without the text of its messages.
pub fn lists_calls<'a, V: Value<'a>>(list: V) -> bool {
    let is_telling = |call: V| call.get("function").or(call).get("name").raw() != b"bash";
    let is_call = |message: V| matches!(message.get("role").raw(), b"function_call" | b"tool_call");
    let mut messages = list.items().filter_map(Message::of);
    messages.any(|it| it.has_calls() && it.calls.items().any(is_telling))
        && !list.items().any(is_call)
}

pub struct Row<'r> {
    /// All but the conversation is read from this.
    pub record: Json<'r>,
    pub key: &'r str,
    /// Of the message at a position.
    pub place: &'r dyn Fn(usize) -> Place,
    pub found: &'r Found,
    /// With this, the calls of plain messages go here, and not into the run.
    pub brief: Option<&'r mut Brief>,
}

impl Row<'_> {
    /// `list` may be JSON in a string, and so may each of its messages.
    pub fn read<'a>(&mut self, list: impl Value<'a>, tape: &mut Tape) -> Result<Run, BadRow> {
        let mut run = match list.first() {
            _ if !list.exists() => return Err(BadRow::Missing),
            _ if list.is_text() => self.written(&list.string(), tape)?,
            first if first.is_text() => {
                let messages = Vec::from_iter(list.items().map(Value::string));
                self.written(&format!("[{}]", messages.join(",")), tape)?
            }
            _ => match self.plain(list) {
                Some(run) => run,
                None => self.written(&list.string(), tape)?,
            },
        };
        described::describe(&mut run, self.record);
        run.close();
        Ok(run)
    }

    fn written(&mut self, text: &str, tape: &mut Tape) -> Result<Run, BadRow> {
        let text = text.trim_ascii().as_bytes();
        if text.is_empty() {
            return Err(BadRow::Missing);
        }
        let fits = text.len() <= markov_storage::stream::MAX_RECORD_BYTES;
        if !fits || !tape.parse(text).is_ok_and(|parsed| parsed.bytes == text.len()) {
            return Err(BadRow::NotJson);
        }
        let list = tape.root(text).get("messages").or(tape.root(text));
        let has_messages = list.items().any(is_message) || list.is_list() && !list.first().exists();
        let run = || self.plain(list).unwrap_or_else(|| self.in_full(list));
        has_messages.then(run).ok_or(BadRow::NoMessages)
    }

    fn setting(&self) -> Setting {
        Setting { options: self.found.options, is_on_task: self.record.get("instance_id").exists() }
    }

    /// `None` where the messages hold more than text and calls.
    fn plain<'a, V: Value<'a>>(&mut self, list: V) -> Option<Run> {
        let mut messages = Vec::with_capacity(list.items().size_hint().0);
        for message in list.items() {
            messages.push(Message::of(message)?);
        }
        // tau-bench has a rule of its own for errors.
        if !list.is_list() || self.key == "traj" || is_minis(&messages) {
            return None;
        }
        let mut run = self.found.new_run(OPENAI, "");
        let setting = self.setting();
        match &mut self.brief {
            Some(brief) => plain::count(&mut run, &messages, setting, brief),
            None => plain::read(&mut run, &messages, setting, self.place),
        }
        Some(run)
    }

    fn in_full(&self, list: Json<'_>) -> Run {
        let messages = Vec::from_iter(list.items());
        if mini::wrote(&messages) {
            return mini::conversation(&messages, self.place, self.found);
        }
        let read = |script: Option<Script>| {
            let mut run = self.found.new_run(OPENAI, "");
            let mut conversation =
                Conversation::new(&mut run, self.key == "traj").following(script);
            for (index, &message) in messages.iter().enumerate() {
                conversation.read(message, &|| (self.place)(index));
            }
            conversation.finish();
            run
        };
        let run = read(None);
        conversation::script_of(&run, &messages, self.setting()).map_or(run, |it| read(Some(it)))
    }
}
