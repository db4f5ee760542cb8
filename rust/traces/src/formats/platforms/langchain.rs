//! LangChain's messages, and the states of LangGraph that hold them.

use hashbrown::HashSet;

use super::listed::Dialect;
use super::{has_key, is_event_row};
use crate::format::*;
use crate::formats::usage;

#[derive(Default)]
pub struct LangChain {
    /// A stream of states, saved as it came, repeats messages.
    seen: HashSet<u64>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Speaker {
    User,
    Model,
    Tool,
    System,
}

/// `dumpd` and `messages_to_dict` each put a message inside an envelope.
pub fn fields(message: Json<'_>) -> Json<'_> {
    let [kwargs, data] = message.pick(["kwargs", "data"]);
    let is_content = |inner: &Json<'_>| has_key(*inner, &["content"]);
    [kwargs, data].into_iter().find(is_content).unwrap_or(message)
}

pub fn speaker(message: Json<'_>) -> Option<Speaker> {
    let class = message.get("id").items().last().unwrap_or_default();
    let own = fields(message);
    [own.get("type"), message.get("type"), class, own.get("role")].into_iter().find_map(|word| {
        let word = word.raw();
        Some(match word.strip_suffix(b"Chunk").unwrap_or(word) {
            b"human" | b"HumanMessage" | b"user" => Speaker::User,
            b"ai" | b"AIMessage" | b"assistant" => Speaker::Model,
            b"tool" | b"ToolMessage" | b"function" | b"FunctionMessage" => Speaker::Tool,
            b"system" | b"SystemMessage" => Speaker::System,
            _ => return None,
        })
    })
}

/// From `usage_metadata`, in which input includes the cache.
pub fn tokens_of(usage: Json<'_>) -> Tokens {
    let details = usage.get("input_token_details");
    // A tier of service prefixes the names, as in `priority_cache_read`.
    let sum = |ending: &str| {
        let named = details.members().filter(|(key, _)| key.raw().ends_with(ending.as_bytes()));
        named.filter_map(|(_, count)| count.int()).reduce(i64::saturating_add)
    };
    let by_time = details.total(["ephemeral_5m_input_tokens", "ephemeral_1h_input_tokens"]);
    Tokens {
        cache_read: sum("cache_read"),
        cache_write: sum("cache_creation").max(by_time),
        cache_write_1h: details.get("ephemeral_1h_input_tokens").int(),
        ..Tokens::of(usage, "input_tokens", "output_tokens")
    }
}

impl Dialect for LangChain {
    const FORMAT: &str = "langchain_messages";
    const PATHS: &[&str] = &[
        "messages",
        "values.messages",
        "channel_values.messages",
        "checkpoint.channel_values.messages",
        "state.messages",
        "output.messages",
        "outputs.messages",
        "result.messages",
        "history",
        "chat_history",
        "trajectory",
    ];

    fn is_message(json: Json<'_>) -> bool {
        let (kind, own) = (json.get("type"), fields(json));
        let is_named = match kind.raw() {
            b"human" | b"ai" | b"HumanMessage" | b"AIMessage" | b"AIMessageChunk" => true,
            b"SystemMessage" | b"ToolMessage" => true,
            b"system" => has_key(own, &["additional_kwargs"]) || own.members().count() == 2,
            b"tool" => own.get("tool_call_id").exists(),
            b"constructor" => speaker(json).is_some(),
            _ => false,
        };
        // With a role, it is a message of the APIs.
        is_named
            && has_key(own, &["content"])
            && !json.get("role").exists()
            && !(is_event_row(json) && json.get("run_id").exists())
    }

    fn read(&mut self, run: &mut Run, message: Json<'_>, place: Place) {
        let own = fields(message);
        let [id, content, calls] = own.pick(["id", "content", "tool_calls"]);
        let key = hash(&[id.raw(), content.raw(), calls.raw()]);
        let is_known = id.raw().len() >= RANDOM_ID_BYTES;
        if is_known && !self.seen.insert(key) {
            return;
        }
        let key = key.to_le_bytes();
        let key = if is_known { &key[..] } else { &[] };
        match speaker(message) {
            Some(Speaker::User) => run.prompt(None, key, None, content),
            Some(Speaker::Model) => {
                // Every state of one conversation has the same first reply.
                if run.turns.is_empty() && is_known {
                    run.links.session = id.label();
                }
                reply(run, key, own, &place);
            }
            Some(Speaker::Tool) => {
                if let Some(call) = run.answer(own.get("tool_call_id").raw()) {
                    call.settle(Some(own.get("status").is("error")), None, content);
                }
            }
            Some(Speaker::System) | None => {}
        }
    }

    fn describe(run: &mut Run, record: Json<'_>) {
        let thread = record.get("thread_id").or(record.at("config.configurable.thread_id"));
        let name = record.get("run_id").or(thread).label().filter(|_| run.task.is_none());
        run.name = name.unwrap_or(std::mem::take(&mut run.name));
    }

    /// A thread's history: all its states, of which those from before the first reply are no runs.
    fn is_run(run: &Run, record: Json<'_>) -> bool {
        !run.turns.is_empty() || !record.any(&["values", "channel_values", "checkpoint"]).exists()
    }
}

fn reply(run: &mut Run, id: &[u8], message: Json<'_>, place: &Place) {
    let [content, about, usage, invalid] =
        message.pick(["content", "response_metadata", "usage_metadata", "invalid_tool_calls"]);
    let model = about.any(&["model_name", "model", "model_id"]);
    let raw_usage = about.any(&["token_usage", "tokenUsage", "usage"]);
    let (calls, cost) = (calls(message), raw_usage.get("cost").float());
    let time = about.any(&["created_at", "created"]).time();
    run.note_model(model);
    add_cost(&mut run.cost_usd, cost);
    let turn = run.turn(None, id);
    (turn.model, turn.timestamp, turn.cost_usd) = (model.label().map(Into::into), time, cost);
    turn.tokens = tokens_of(usage).or(usage::tokens_of(raw_usage));
    let texts = content.items().map(|it| it.any(&["text", "thinking", "reasoning"]).or(it));
    texts.chain([content]).filter(|it| it.is_text()).for_each(|text| turn.add_to_reply(text));
    calls.iter().for_each(|&call| turn.add_to_reply(arguments(call)));
    if calls.is_empty() && invalid.first().exists() {
        turn.reject(invalid.first().get("error"));
    }
    for made in calls {
        let tool = made.get("function").or(made).get("name").string();
        run.call(made.get("id").raw(), &tool, arguments(made), place.clone()).timestamp = time;
    }
    for block in content.items() {
        let id = block.any(&["tool_use_id", "tool_call_id"]);
        if let Some(call) = id.exists().then(|| run.answer(id.raw())).flatten() {
            let output = block.any(&["content", "output"]);
            let failed =
                block.get("status").is("error") || output.get("type").raw().ends_with(b"_error");
            call.settle(Some(failed), None, output);
        }
    }
}

fn arguments(call: Json<'_>) -> Json<'_> {
    call.get("function").or(call).any(&["args", "arguments", "input"])
}

/// Those that the provider ran, and one of the up to three copies of the others.
fn calls(message: Json<'_>) -> Vec<Json<'_>> {
    let [parsed, invalid, extra, content] =
        message.pick(["tool_calls", "invalid_tool_calls", "additional_kwargs", "content"]);
    let blocks = |kinds: &'static [&str]| {
        content.items().filter(move |block| block.get("type").is_any(kinds))
    };
    let mut calls = Vec::from_iter(parsed.items());
    if calls.is_empty() && !invalid.first().exists() {
        let single = Some(extra.get("function_call")).filter(|call| call.is_object());
        calls.extend(extra.get("tool_calls").items().chain(single));
        if calls.is_empty() {
            calls.extend(blocks(&["tool_use", "tool_call"]));
        }
    }
    blocks(&["server_tool_use", "server_tool_call", "mcp_tool_use"]).chain(calls).collect()
}
