//! The messages of pydantic-ai, as `all_messages_json()` writes them.

use markov_calls::Outcome;

use super::listed::Dialect;
use super::returned;
use crate::format::*;

#[derive(Default)]
pub struct PydanticAi;

impl Dialect for PydanticAi {
    const FORMAT: &str = "pydantic_ai";
    const PATHS: &[&str] = &["messages", "all_messages", "message_history", "history"];

    fn is_message(json: Json<'_>) -> bool {
        let [kind, parts] = json.pick(["kind", "parts"]);
        parts.first().get("part_kind").is_text() && (kind.is_any(&["request", "response"]))
    }

    fn read(&mut self, run: &mut Run, message: Json<'_>, place: Place) {
        run.agent.get_or_insert_with(|| "pydantic-ai".into());
        if run.links.session.is_none() {
            run.links.session = message.any(&["conversation_id", "run_id"]).label();
        }
        let is_reply = message.get("kind").is("response");
        if is_reply {
            begin_reply(run, message);
        }
        for part in message.get("parts").items() {
            let [kind, tool, id, content, time] =
                part.pick(["part_kind", "tool_name", "tool_call_id", "content", "timestamp"]);
            // Early versions have no id for the calls of some providers.
            let id = id.or(tool);
            // Before version 0.0.20, the arguments were inside an envelope.
            let arguments = part.get("args");
            let arguments = arguments.any(&["args_dict", "args_json"]).or(arguments);
            let is_call = kind.raw().ends_with(b"tool-call");
            if let Some(turn) =
                run.current_turn().filter(|_| is_reply && (is_call || !tool.exists()))
            {
                turn.add_to_reply(if content.is_text() { content } else { arguments });
            }
            if is_call {
                let call = run.call(id.raw(), &tool.string(), arguments, place.clone());
                call.timestamp = message.get("timestamp").time();
            } else if kind.is("user-prompt") {
                let id = if time.exists() { [time.raw(), content.raw()].concat() } else { vec![] };
                run.prompt(None, &id, time.time(), content);
            } else if kind.is("retry-prompt") && !tool.exists() {
                run.current_turn().into_iter().for_each(|turn| turn.reject(&*complaint(content)));
            } else if kind.is("compaction") {
                run.tells_compactions = true;
                run.compaction(None, b"", message.get("timestamp").time());
            } else if let Some(call) = tool.exists().then(|| run.answer(id.raw())).flatten() {
                settle(call, part);
                call.ended_at(time.time());
            }
        }
    }
}

fn begin_reply(run: &mut Run, message: Json<'_>) {
    let [model, usage, time] = message.pick(["model_name", "usage", "timestamp"]);
    // Some providers give the time in whole seconds.
    let number = run.turns.len().to_le_bytes();
    let id = message.any(&["provider_response_id", "vendor_id"]);
    let id = if id.raw().len() >= RANDOM_ID_BYTES { id.raw() } else { &number };
    let cost = usage.get("cost").or(message.at("provider_details.cost")).float();
    run.note_model(model);
    add_cost(&mut run.cost_usd, cost);
    let turn = run.turn(None, &[id, time.raw()].concat());
    (turn.model, turn.timestamp) = (model.label().map(Into::into), time.time());
    let details = usage.get("details");
    let read = details.any(&["cache_read_input_tokens", "cached_tokens", "cached_content_tokens"]);
    let written = details.get("cache_creation_input_tokens");
    turn.cost_usd = cost;
    turn.tokens = Tokens {
        input: usage.any(&["input_tokens", "request_tokens"]).int(),
        cache_read: usage.get("cache_read_tokens").or(read).int(),
        cache_write: usage.get("cache_write_tokens").or(written).int(),
        cache_write_1h: None,
        output: usage.any(&["output_tokens", "response_tokens"]).int(),
    };
}

fn settle(call: &mut Call, result: Json<'_>) {
    let [kind, outcome, content] = result.pick(["part_kind", "outcome", "content"]);
    let outcome = match outcome.raw() {
        _ if kind.is("retry-prompt") => {
            let complaint = complaint(content);
            let is_late = complaint.starts_with("Timed out after");
            let outcome = if is_late { Outcome::Timeout } else { Outcome::Failed };
            return call.settle_as(outcome, None, &*complaint);
        }
        b"" | b"success" => return returned::settle(call, Some(false), content),
        b"denied" => Outcome::Refused,
        b"interrupted" => Outcome::Cancelled,
        _ => Outcome::Failed,
    };
    call.settle_as(outcome, None, content);
}

/// A message, or a list of the errors of validation.
fn complaint(content: Json<'_>) -> String {
    if !content.is_list() {
        return content.string().into();
    }
    let line = |error: Json<'_>| {
        let place = Vec::from_iter(error.get("loc").items().map(Json::string)).join(".");
        format!("ValidationError: {place}: {}", error.get("msg").string())
    };
    Vec::from_iter(content.items().map(line)).join("\n")
}
