//! Conversations as the OpenAI and Anthropic APIs take them, bare or in a wrapper.

use super::mini_swe_agent;
use crate::format::*;

pub const OPENAI: &str = "openai_chat";
const ANTHROPIC: &str = "anthropic_messages";

const ROLES: &[&str] = &["system", "developer", "user", "assistant", "tool", "function"];
const LISTS: &[&str] =
    &["messages", "traj", "trajectory", "history", "conversation", "conversations", "input"];
const CALL_BLOCKS: &[&str] = &["tool_use", "server_tool_use", "mcp_tool_use"];

/// Holds the messages of a bare list until it ends, since only all of them tell who wrote it.
#[derive(Default)]
pub struct Messages {
    loose: Vec<(Place, Document)>,
}

fn is_message(json: Json<'_>) -> bool {
    // A table of events may have a `role` column too.
    json.get("role").is_any(ROLES)
        && json.any(&["content", "tool_calls", "function_call"]).exists()
        && !json.any(&["run_id", "state"]).exists()
}

/// The name of the list of messages in a record, and the object that holds it.
fn wrapped(record: Json<'_>) -> Option<(&'static str, Json<'_>)> {
    let holders = [record, record.get("request"), record.get("body"), record.at("request.body")];
    holders.into_iter().find_map(|holder| {
        LISTS.iter().find(|key| is_message(holder.get(key).first())).map(|key| (*key, holder))
    })
}

impl Format for Messages {
    fn recognises(record: Json<'_>) -> bool {
        let is_empty_run = record.get("traj").is_list() && record.get("reward").exists();
        is_message(record)
            || is_message(record.first())
            || wrapped(record).is_some()
            || is_empty_run
    }

    fn has_other_records(&self) -> bool {
        // Among loose messages are tool results, reasoning items and the like.
        !self.loose.is_empty()
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let (json, place) = (record.json, &record.place);
        if json.is_object() && wrapped(json).is_none() && !json.get("traj").is_list() {
            if *place == Place::Index(0) {
                self.finish(found);
            }
            return self
                .loose
                .extend(Document::parse(json.raw()).map(|copy| (place.clone(), copy)));
        }
        let (key, holder) = wrapped(json).unwrap_or(("", json));
        let messages: Vec<_> = holder.get(key).or(json).items().collect();
        let mut run = conversation(&messages, &|index| place.within(key, index), json, found);
        describe(&mut run, json, holder, &messages);
        found.runs.push(run);
    }

    fn finish(&mut self, found: &mut Found) {
        let loose = std::mem::take(&mut self.loose);
        let messages: Vec<_> = loose.iter().map(|(_, message)| message.root()).collect();
        if !messages.is_empty() {
            let place = |index: usize| loose[index].0.clone();
            found.runs.push(conversation(&messages, &place, Json::default(), found));
        }
    }
}

fn conversation(
    messages: &[Json<'_>],
    place: &dyn Fn(usize) -> Place,
    wrapper: Json<'_>,
    found: &Found,
) -> Run {
    if mini_swe_agent::wrote(messages) {
        return mini_swe_agent::conversation(messages, place, found);
    }
    let mut run =
        found.new_run(if wrapper.get("system").exists() { ANTHROPIC } else { OPENAI }, "");
    // tau-bench's tools say so when they fail. Nothing else in OpenAI messages does.
    let says_errors = wrapper.get("traj").exists();
    for (index, &message) in messages.iter().enumerate() {
        run.note_model(message.get("model"));
        run.totals = run.totals.plus(Tokens::of_usage(message.get("usage")));
        for block in message.get("content").items() {
            anthropic_block(&mut run, block, || place(index));
            look_alike_block(&mut run, block, || place(index));
        }
        let listed = message.get("tool_calls").items();
        // Some libraries save the name and the arguments beside the id.
        let listed = listed.map(|call| {
            let function = call.any(&["function", "custom"]);
            (call.get("id"), if function.is_object() { function } else { call })
        });
        let is_item = message.get("type").is_any(&["function_call", "custom_tool_call"]);
        let single = if is_item { message } else { message.get("function_call") };
        let single = single.is_object().then(|| (single.get("call_id"), single));
        for (id, function) in listed.chain(single) {
            let tool = function.any(&["name", "function"]);
            let arguments = function.any(&["arguments", "input", "args"]);
            let call = run.call(id.raw(), &tool.string(), arguments, place(index));
            call.is_error = says_errors.then_some(false);
        }
        let is_result = message.get("role").is_any(&["tool", "function"])
            || message.get("type").raw().ends_with(b"_call_output");
        let id = message.any(&["tool_call_id", "call_id"]).raw();
        if let Some(call) = is_result.then(|| run.answer(id)).flatten() {
            let output = message.any(&["content", "output"]);
            let failed = says_errors.then(|| output.raw().starts_with(b"Error"));
            call.settle(message.get("is_error").bool().or(failed), None, output);
        }
    }
    run
}

fn anthropic_block(run: &mut Run, block: Json<'_>, place: impl Fn() -> Place) {
    let (answers, content) = (block.get("tool_use_id"), block.get("content"));
    if block.get("type").is_any(CALL_BLOCKS) {
        run.format = ANTHROPIC.into();
        run.call(block.get("id").raw(), &block.get("name").string(), block.get("input"), place());
    } else if let Some(call) = answers.exists().then(|| run.answer(answers.raw())).flatten() {
        // A tool that the provider runs reports failure by the type of its result.
        let failed =
            block.get("is_error").is_true() || content.get("type").raw().ends_with(b"_error");
        call.settle(Some(failed), content.get("return_code").int(), content);
    }
}

/// Bedrock's Converse API and Vercel's AI SDK have the same messages, with blocks of their own.
fn look_alike_block(run: &mut Run, block: Json<'_>, place: impl Fn() -> Place) {
    let [kind, made, answer] = block.pick(["type", "toolUse", "toolResult"]);
    let made = if kind.is("tool-call") { block } else { made };
    let answer = if kind.is("tool-result") { block } else { answer };
    let id = made.or(answer).any(&["toolUseId", "toolCallId"]).raw();
    if made.is_object() {
        let tool = made.any(&["name", "toolName"]).string();
        run.call(id, &tool, made.any(&["input", "args"]), place());
    } else if let Some(call) = answer.is_object().then(|| run.answer(id)).flatten() {
        let failed = answer.get("status").is("error")
            || answer.get("isError").is_true()
            || answer.at("output.type").raw().starts_with(b"error");
        let output = answer.at("output.value").or(answer.any(&["content", "output", "result"]));
        call.settle(Some(failed), None, output);
    }
}

/// Takes what the wrapper says about the run.
fn describe(run: &mut Run, record: Json<'_>, holder: Json<'_>, messages: &[Json<'_>]) {
    let response = record.at("response.body").or(record.get("response"));
    run.note_model(holder.get("model").or(response.get("model")));
    run.totals = Tokens::of_usage(record.get("usage").or(response.get("usage"))).or(run.totals);
    run.cost_usd = record.any(&["cost_usd", "cost"]).float().or(run.cost_usd);
    run.variant = record.get("variant").label();
    run.exit_status = record.get("exit_status").label().or(run.exit_status.take());
    run.set_score(record.any(&["reward", "score"]).float());
    run.passed = record.any(&["passed", "resolved"]).bool().or(run.passed);
    run.set_task(record.any(&["task_id", "instance_id"]).label());
    if let Some(trial) = record.get("trial").label() {
        run.name = format!("{}/{trial}", run.name);
    }
    if let Some(id) = record.any(&["run_id", "trace_id"]).label() {
        run.name = id;
        return;
    }
    let ends_with_reply = messages.last().is_some_and(|last| last.get("role").is("assistant"));
    let is_request = response.exists() || holder.any(&["model", "tools"]).exists();
    if is_request && !ends_with_reply && run.task.is_none() && run.score.is_none() {
        let start = hash(&[holder.get("model").raw()]);
        let history = messages.iter().scan(start, |so_far, message| {
            *so_far = hash(&[&so_far.to_le_bytes(), &fingerprint(*message).to_le_bytes()]);
            Some(*so_far)
        });
        run.links.history = history.collect();
    }
}

/// Leaves out what clients change from one request to the next, such as cache marks.
fn fingerprint(message: Json<'_>) -> u64 {
    let content = message.get("content");
    let blocks = content.items().map(|block| block.any(&["text", "id", "tool_use_id"]));
    let calls =
        message.get("tool_calls").items().flat_map(|call| [call.get("id"), call.get("function")]);
    let parts = blocks.chain(content.is_text().then_some(content)).chain(calls);
    hash(&parts.chain([message.get("role")]).map(Json::raw).collect::<Vec<_>>())
}
