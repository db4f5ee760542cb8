//! Conversations as the OpenAI and Anthropic APIs take them: bare, in a wrapper, or in a log of
//! requests with their responses.

use hashbrown::HashMap;
use markov_json::Tape;

use super::chat::described;
use super::chat::row::{self, Row};
use super::chat::script::{Script, Setting};
pub use super::conversation::OPENAI;
use super::conversation::{ANTHROPIC, Conversation, is_message, is_reply, script_of};
use super::{mini_swe_agent, responses_items, usage};
use crate::format::*;

const LISTS: &[&str] =
    &["messages", "traj", "trajectory", "history", "conversation", "conversations", "input"];

#[derive(Default)]
pub struct Messages {
    /// Holds the messages of a bare list until it ends, since only all of them tell who wrote it.
    loose: Vec<(Place, Document)>,
    /// A request may name a response or a stored conversation in place of the history: its run.
    threads: HashMap<u64, usize>,
    tape: Tape,
}

/// One record: a conversation, and maybe the model's answer to it.
#[derive(Default)]
struct Exchange<'a> {
    record: Json<'a>,
    /// What holds the list of messages, and the list's name.
    request: Json<'a>,
    key: &'static str,
    response: Json<'a>,
}

fn wrapped(record: Json<'_>) -> Option<Exchange<'_>> {
    let holders = [record, record.get("request"), record.get("body"), record.at("request.body")];
    let response = record.at("response.body").or(record.get("response"));
    holders.into_iter().find_map(|request| {
        let listed = LISTS.iter().copied().find(|key| is_message(request.get(key).first()));
        // The Responses API also takes a bare prompt, or only what is new.
        let input = request.get("input");
        let is_input = responses_items::is_output(input.first())
            || input.exists() && response.get("output").first().get("type").is_text();
        let key = listed.or(is_input.then_some("input"))?;
        Some(Exchange { record, request, key, response })
    })
}

impl Messages {
    /// Whether the record holds a whole conversation, as a logged request or tau-bench's run does.
    pub fn is_wrapper(record: Json<'_>) -> bool {
        wrapped(record).is_some() || record.get("traj").is_list() && record.get("reward").exists()
    }
}

impl Format for Messages {
    fn recognises(record: Json<'_>) -> bool {
        is_message(record)
            || is_message(record.first())
            || Self::is_wrapper(record)
            || row::list_in(record).is_some()
            || responses_items::opens_a_list(record)
    }

    fn has_other_records(&self) -> bool {
        // Among loose messages are tool results, reasoning items and the like.
        !self.loose.is_empty()
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let (json, place) = (record.json, &record.place);
        if let Some((key, list)) = row::list_in(json) {
            let place_of = &|index| place.within(key, index);
            let mut row = Row { record: json, key, place: place_of, found, brief: None };
            return match row.read(list, &mut self.tape) {
                Ok(run) => found.runs.push(run),
                Err(bad) => found.skip(Some(place), bad),
            };
        }
        let exchange = wrapped(json);
        if json.is_object() && exchange.is_none() && !json.get("traj").is_list() {
            if *place == Place::Index(0) {
                self.finish(found);
            }
            return self
                .loose
                .extend(Document::parse(json.raw()).map(|copy| (place.clone(), copy)));
        }
        let exchange =
            exchange.unwrap_or(Exchange { record: json, request: json, ..Exchange::default() });
        let messages: Vec<_> = exchange.request.get(exchange.key).or(json).items().collect();
        let place_of = |index| place.within(exchange.key, index);
        let thread = exchange.thread();
        let known = thread.and_then(|thread| self.threads.get(&thread)).copied();
        let index = known.unwrap_or(found.runs.len());
        if let Some(run) = found.runs.get_mut(index) {
            let repeated = run.links.turns_in_history;
            exchange.read(run, &messages, &place_of, place, None);
            run.links.turns_in_history = repeated;
            // A first prompt alone may be another conversation's too.
            if repeated == 0 {
                run.links.history.clear();
            }
        } else {
            let mut run = exchange.start(&messages, &place_of, place, found);
            exchange.describe(&mut run);
            if exchange.is_request(&run, &messages) {
                run.links.history = exchange.history(&messages);
            }
            found.runs.push(run);
        }
        let id = exchange.response.get("id");
        let own = (id.exists() && exchange.key == "input").then(|| hash(&[id.raw()]));
        self.threads.extend(own.into_iter().chain(thread).map(|thread| (thread, index)));
    }

    fn finish(&mut self, found: &mut Found) {
        let loose = std::mem::take(&mut self.loose);
        let messages: Vec<_> = loose.iter().map(|(_, message)| message.root()).collect();
        if let Some((first, _)) = loose.first() {
            let place = |index: usize| loose[index].0.clone();
            found.runs.push(Exchange::default().start(&messages, &place, first, found));
        }
    }
}

impl<'a> Exchange<'a> {
    fn thread(&self) -> Option<u64> {
        let id = self.request.any(&["previous_response_id", "conversation"]);
        let id = id.get("id").or(id);
        (id.is_text() && self.key == "input").then(|| hash(&[id.raw()]))
    }

    fn start(
        &self,
        messages: &[Json<'a>],
        place_of: &dyn Fn(usize) -> Place,
        place: &Place,
        found: &Found,
    ) -> Run {
        if mini_swe_agent::wrote(messages) {
            let mut run = mini_swe_agent::conversation(messages, place_of, found);
            let usage = self.record.get("usage").or(self.response.get("usage"));
            run.totals = usage::tokens_of(usage).or(run.totals);
            run.cost_usd = self.cost().or(run.cost_usd);
            run.links.turns_in_history = run.turns.len();
            return run;
        }
        let format = if self.record.get("system").exists() { ANTHROPIC } else { OPENAI };
        let read = |script| {
            let mut run = found.new_run(format, "");
            self.read(&mut run, messages, place_of, place, script);
            run
        };
        let run = read(None);
        if !run.calls.is_empty() {
            return run;
        }
        let is_on_task = self.record.get("instance_id").exists();
        let (all, setting) =
            ([messages, &self.reply().1].concat(), Setting { options: found.options, is_on_task });
        script_of(&run, &all, setting).map_or(run, |script| read(Some(script)))
    }

    fn read(
        &self,
        run: &mut Run,
        messages: &[Json<'a>],
        place_of: &dyn Fn(usize) -> Place,
        place: &Place,
        script: Option<Script>,
    ) {
        let prompt = self.request.get(self.key);
        if prompt.is_text() {
            run.prompt(None, b"", None, prompt);
        }
        let mut conversation =
            Conversation::new(run, self.record.get("traj").exists()).following(script);
        for (index, &message) in messages.iter().enumerate() {
            conversation.read(message, &|| place_of(index));
        }
        conversation.run.links.turns_in_history = conversation.run.turns.len();
        let (stated, of_response) = (self.record.get("usage"), self.response.get("usage"));
        let (key, reply) = self.reply();
        let has_failed =
            self.response.get("error").exists() || self.response.get("status").is("failed");
        let has_reply = !reply.is_empty() || of_response.is_object() && !has_failed;
        if has_reply && self.is_among(messages, &reply) {
            // The list was saved after the reply, and the usage may be of all of it.
            conversation.run.totals = usage::tokens_of(stated.or(of_response));
        } else if has_reply {
            conversation.begin_reply();
            conversation.describe_reply(self.response, of_response.or(stated));
            conversation.describe_reply(self.record, Json::default());
            for (index, &item) in reply.iter().enumerate() {
                conversation.read(item, &|| place.within(key, index));
            }
        }
        conversation.finish();
        if let Some(turn) = run.current_turn().filter(|_| has_reply) {
            let is_whole_run = self.record.any(&["task_id", "instance_id", "run_id"]).exists();
            turn.cost_usd = self.cost().filter(|_| !is_whole_run);
        }
        if stated.exists() && (!has_reply || of_response.exists()) {
            run.totals = usage::tokens_of(stated);
        }
        add_cost(&mut run.cost_usd, self.cost());
        run.exit_status = has_failed.then(|| "api_error".into());
    }

    fn cost(&self) -> Option<f64> {
        self.record.any(&["cost_usd", "cost"]).float()
    }

    /// Where the response has its message or items, and those.
    fn reply(&self) -> (&'static str, Vec<Json<'a>>) {
        let [choices, output] = self.response.pick(["choices", "output"]);
        if output.is_list() {
            return ("response.output", output.items().collect());
        }
        let key = if choices.is_list() { "response.choices" } else { "response" };
        let message = choices.first().get("message").or(output.get("message")).or(self.response);
        (key, Vec::from_iter(is_reply(message).then_some(message)))
    }

    /// Whether the messages already have the response's reply as their last.
    fn is_among(&self, messages: &[Json<'_>], reply: &[Json<'_>]) -> bool {
        let Some(position) = messages.iter().rposition(|&it| is_reply(it)) else { return false };
        let is_last = position + 1 == messages.len();
        let Some(&end) = reply.last() else { return is_last };
        // A model may well repeat itself after a result, and a short id with it.
        let has_random_id = ids(end).any(|id| id.raw().len() >= RANDOM_ID_BYTES);
        (is_last || has_random_id) && fingerprint(end) == fingerprint(messages[position])
    }

    /// Takes what the wrapper says about the run.
    fn describe(&self, run: &mut Run) {
        let record = self.record;
        run.note_model(self.request.get("model").or(self.request.get("modelId")));
        run.note_model(self.response.get("model"));
        described::identify(run, record);
    }

    /// Whether a later record may repeat this one, and go on.
    fn is_request(&self, run: &Run, messages: &[Json<'_>]) -> bool {
        (self.response.exists() || self.request.any(&["model", "modelId", "tools"]).exists())
            && !messages.last().is_some_and(|&last| is_reply(last))
            && !self.record.any(&["run_id", "trace_id"]).exists()
            && (run.task.is_none() && run.score.is_none())
    }

    fn history(&self, messages: &[Json<'_>]) -> Vec<u64> {
        let thread = self.thread().unwrap_or(0).to_le_bytes();
        let start = hash(&[self.request.get("model").raw(), &thread]);
        let prompt = Some(self.request.get(self.key)).filter(|prompt| prompt.is_text());
        let prints = prompt.map(|prompt| hash(&[prompt.raw(), b"user"])).into_iter();
        let prints = prints.chain(messages.iter().map(|&message| fingerprint(message)));
        let history = prints.scan(start, |so_far, print| {
            *so_far = hash(&[&so_far.to_le_bytes(), &print.to_le_bytes()]);
            Some(*so_far)
        });
        history.collect()
    }
}

/// The ids of a message's calls.
fn ids(message: Json<'_>) -> impl Iterator<Item = Json<'_>> {
    let blocks =
        message.get("content").items().map(|it| it.get("id").or(it.at("toolUse.toolUseId")));
    let listed = message.get("tool_calls").items().map(|call| call.get("id"));
    blocks.chain(listed).chain([message.get("call_id")]).filter(|id| id.exists())
}

/// Leaves out what clients change from one request to the next, such as cache marks.
fn fingerprint(message: Json<'_>) -> u64 {
    let content = message.get("content");
    let blocks = content.items().map(|block| block.any(&["text", "tool_use_id", "toolCallId"]));
    let functions = message.get("tool_calls").items().map(|call| call.get("function"));
    let calls = functions.chain([message]).flat_map(|it| it.pick(["name", "arguments"]));
    let parts = blocks.chain(content.is_text().then_some(content)).chain(calls).chain(ids(message));
    let parts = parts.chain([message.get("role")]).map(Json::raw).filter(|part| !part.is_empty());
    hash(&parts.collect::<Vec<_>>())
}
