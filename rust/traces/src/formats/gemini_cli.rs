//! Gemini CLI sessions: one object, or in later versions a header and a line for each change.

use hashbrown::{HashMap, HashSet};

use super::gemini_text;
use crate::format::*;

pub const FORMAT: &str = "gemini_cli";

#[derive(Default)]
pub struct Gemini {
    run: Option<Run>,
    /// A message is written again whenever it changes: those seen, and where their calls went.
    messages: HashSet<u64>,
    calls: HashMap<u64, usize>,
}

impl Format for Gemini {
    fn recognises(record: Json<'_>) -> bool {
        let is_reply = |message: Json<'_>| message.get("type").is("gemini");
        let messages = record.get("messages");
        let has_turns = messages.first().get("type").is("user") || messages.items().any(is_reply);
        record.get("sessionId").is_text() && (record.get("projectHash").exists() || has_turns)
            || is_reply(record) && record.any(&["toolCalls", "tokens", "thoughts"]).exists()
    }

    fn has_other_records(&self) -> bool {
        true
    }

    /// Calls that a `$rewindTo` takes out of the conversation were still made, and stay.
    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let (json, session) = (record.json, record.json.get("sessionId"));
        let is_another = |run: &mut Run| session.exists() && !session.is(&run.name);
        if let Some(done) = self.run.take_if(is_another) {
            found.runs.push(done);
            *self = Self::default();
        }
        let mut run = self.run.take().unwrap_or_else(|| found.new_run(FORMAT, "gemini-cli"));
        run.set_session(session.label());
        if json.get("kind").is("subagent") {
            run.links.parent = Some(stem(folder(&found.path)));
        }
        run.tells_interruptions = true;
        let fields = json.get("$set").or(json);
        run.started = run.started.or(fields.get("startTime").time());
        run.project = run.project.take().or(fields.get("directories").first().label());
        self.message(&mut run, json, false, &record.place);
        let is_rewrite = json.get("$set").exists() && !run.turns.is_empty();
        for (index, message) in fields.get("messages").items().enumerate() {
            self.message(&mut run, message, is_rewrite, &record.place.within("messages", index));
        }
        self.run = Some(run);
    }

    fn finish(&mut self, found: &mut Found) {
        found.runs.extend(self.run.take());
    }
}

impl Gemini {
    /// What is new in a list that was rewritten from the model's history was put there by the CLI.
    fn message(&mut self, run: &mut Run, message: Json<'_>, is_rewrite: bool, place: &Place) {
        let [kind, id, content, time] = message.pick(["type", "id", "content", "timestamp"]);
        if !kind.is_text() {
            return;
        }
        let id = id.label().unwrap_or_else(|| place.to_string());
        let (id, time) = (id.as_bytes(), time.time());
        let is_new = self.messages.insert(hash(&[id, kind.raw()]));
        if kind.is("gemini") {
            let is_made_up = !message.any(&["tokens", "toolCalls"]).exists()
                && (is_rewrite || !message.get("model").exists());
            if !is_made_up {
                run.exit_status.take_if(|_| is_new);
                self.reply(run, id, message, place);
            }
        } else if is_new {
            let text = text_of(content);
            if kind.is("user") && text.trim_start().starts_with("<state_snapshot>") {
                // Only some versions save the summary, so a session without one tells nothing.
                run.tells_compactions = true;
                run.compaction(None, id, time);
            } else if kind.is("user") && !is_rewrite && gemini_text::is_prompt(&text) {
                run.prompt(None, id, time, &*text);
            } else if kind.is("info") && text.starts_with("Request cancelled") {
                run.interruption(id, time);
            } else if kind.is("error") && gemini_text::is_api_error(&text) {
                run.exit_status = Some("api_error".into());
            }
        }
    }

    fn reply(&mut self, run: &mut Run, id: &[u8], message: Json<'_>, place: &Place) {
        let keys = ["model", "tokens", "toolCalls", "timestamp"];
        let [model, usage, calls, time] = message.pick(keys);
        run.note_model(model);
        let turn = run.turn(None, id);
        turn.timestamp = turn.timestamp.or(time.time());
        turn.model = model.label().map(Into::into).or(turn.model.take());
        if usage.exists() {
            turn.tokens = Tokens {
                cache_read: usage.get("cached").int(),
                ..Tokens::new(usage.total(["input", "tool"]), usage.total(["output", "thoughts"]))
            };
        }
        if turn.keeps_details {
            let before = turn.reply_chars.take();
            turn.add_to_reply(&*text_of(message.get("content")));
            message.get("thoughts").items().for_each(|it| turn.add_to_reply(it.get("description")));
            calls.items().for_each(|call| turn.add_to_reply(call.get("args")));
            turn.reply_chars = turn.reply_chars.max(before);
        }
        let prompt = turn.prompt;
        for (index, made) in calls.items().enumerate() {
            let (slot, output) = (hash(&[id, &index.to_le_bytes()]), output_of(made));
            // To save context, an old output is later replaced with a stub.
            if output.raw().starts_with(b"<tool_output_masked>") && self.calls.contains_key(&slot) {
                continue;
            }
            let (tool, status) = (made.get("name").string(), made.get("status"));
            let call = run.call(made.get("id").raw(), &tool, made.get("args"), place.clone());
            (call.timestamp, call.prompt) = (made.get("timestamp").or(time).time(), prompt);
            if output.exists() || status.is_any(&["error", "cancelled", "success"]) {
                gemini_text::settle(call, &status.string(), &output.content());
            }
            keep_latest(&mut run.calls, self.calls.entry(slot));
        }
    }
}

/// A message's words: a string, or those of its parts that have any.
fn text_of(content: Json<'_>) -> String {
    if content.is_text() {
        return content.string().into_owned();
    }
    let parts = content.items().chain([content]).map(|it| it.get("text").or(it));
    Vec::from_iter(parts.filter(|it| it.is_text()).map(Json::string)).join("\n")
}

/// A call's `result` may hold the responses to all the calls of its turn.
fn output_of(call: Json<'_>) -> Json<'_> {
    let [id, result, shown] = call.pick(["id", "result", "resultDisplay"]);
    let responses = || {
        let parts = result.items().chain([result]);
        parts.map(|part| part.get("functionResponse")).filter(|response| response.exists())
    };
    let own = responses().find(|response| response.get("id").raw() == id.raw());
    let unnamed = || responses().find(|response| !response.get("id").exists() || !id.exists());
    match own.or_else(unnamed).map(|response| response.get("response")) {
        Some(response) => response.any(&["error", "output"]).or(response),
        None if responses().next().is_some() => shown,
        None => result.or(shown),
    }
}

type Slot<'a> = hashbrown::hash_map::Entry<'a, u64, usize, hashbrown::DefaultHashBuilder>;

/// Moves the last item to the place of its earlier version, if there is one.
fn keep_latest<T>(items: &mut Vec<T>, slot: Slot<'_>) {
    let last = items.len() - 1;
    let first_version = *slot.or_insert(last);
    if first_version != last {
        items.swap_remove(first_version);
    }
}
