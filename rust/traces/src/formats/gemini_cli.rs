//! Gemini CLI sessions: one object, or in later versions a header and a line for each change.

use hashbrown::HashMap;

use crate::format::*;

pub const FORMAT: &str = "gemini_cli";

#[derive(Default)]
pub struct Gemini {
    run: Option<Run>,
    /// A message is written again whenever it changes: where its calls and tokens went.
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
        self.message(&mut run, json, &record.place);
        for (index, message) in json.get("$set").or(json).get("messages").items().enumerate() {
            self.message(&mut run, message, &record.place.within("messages", index));
        }
        self.run = Some(run);
    }

    fn finish(&mut self, found: &mut Found) {
        found.runs.extend(self.run.take());
    }
}

impl Gemini {
    fn message(&mut self, run: &mut Run, message: Json<'_>, place: &Place) {
        if !message.get("type").is("gemini") {
            return;
        }
        run.note_model(message.get("model"));
        let id = message.get("id").label().unwrap_or_else(|| place.to_string());
        let usage = message.get("tokens");
        if usage.exists() {
            let input = usage.total(["input", "tool"]);
            run.turn(None, id.as_bytes()).tokens =
                Tokens::new(input, usage.total(["output", "thoughts"]));
        }
        for (index, made) in message.get("toolCalls").items().enumerate() {
            let tool = made.get("name").string();
            let call = run.call(made.get("id").raw(), &tool, made.get("args"), place.clone());
            call.timestamp = made.get("timestamp").or(message.get("timestamp")).time();
            let response = made.get("result").first().at("functionResponse.response");
            let output =
                response.any(&["error", "output"]).or(made.any(&["result", "resultDisplay"]));
            let failed = made.get("status").is("error");
            if output.exists() || failed {
                let text = output.content();
                let tail = text.rfind("Exit Code: ").filter(|_| tool == "run_shell_command");
                let code = tail.and_then(|at| int_after(&text[at..], "Exit Code: "));
                // The command's first line of output follows a label.
                let labelled = text.split_once("Output: ").filter(|_| tool == "run_shell_command");
                call.settle(Some(failed), code, labelled.map_or(&*text, |(_, rest)| rest));
            }
            let slot = hash(&[id.as_bytes(), &index.to_le_bytes()]);
            keep_latest(&mut run.calls, self.calls.entry(slot));
        }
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
