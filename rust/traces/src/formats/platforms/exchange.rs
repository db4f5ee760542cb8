//! What the input and output of one request to a model say, in whichever library's messages.

use super::langchain::{self, LangChain, Speaker};
use super::listed::Dialect;
use super::parts;
use crate::format::*;
use crate::formats::conversation::Conversation;
use crate::formats::{responses_items, usage};

/// A request's messages.
pub fn request(input: Json<'_>) -> Vec<Json<'_>> {
    let holder = input.any(&["kwargs", "llm_request"]).or(input);
    let list = holder.any(&["messages", "contents", "input", "prompt", "prompts"]).or(holder);
    // LangChain sends a batch of one.
    let list = if list.first().is_list() { list.first() } else { list };
    // Langfuse adds the definitions of the tools, as if they were messages.
    let is_definition = |it: Json<'_>| {
        let content = it.get("content");
        let is_tools = it.get("role").is("tool") && !it.get("tool_call_id").exists();
        is_tools && content.any(&["function", "input_schema", "parameters", "description"]).exists()
    };
    one_or_all(list).filter(|&it| !is_definition(it)).collect()
}

fn one_or_all(list: Json<'_>) -> impl Iterator<Item = Json<'_>> {
    list.items().chain((!list.is_list() && list.exists()).then_some(list))
}

/// The message or the items of a response.
pub fn reply(output: Json<'_>) -> Vec<Json<'_>> {
    let [generations, choices, candidates, items, messages] =
        output.pick(["generations", "choices", "candidates", "output", "messages"]);
    let generation = generations.first().first().or(generations.first());
    let chosen = generation.or(choices.first()).or(candidates.first());
    let message = chosen.or(output).any(&["message", "text"]).or(chosen.get("content"));
    let of_gemini = Some(output.get("content")).filter(|content| content.get("parts").is_list());
    let last = messages.items().last().unwrap_or_default();
    let list = of_gemini.unwrap_or(message.or(items.get("message")).or(items).or(last).or(output));
    one_or_all(list).collect()
}

/// The model that answered, and what it used, as the response itself says.
pub fn figures(output: Json<'_>) -> (Option<String>, Tokens) {
    let message = langchain::fields(reply(output).first().copied().unwrap_or_default());
    let holders = [output, message, message.get("response_metadata"), output.get("llm_output")];
    let model = holders.iter().find_map(|it| it.any(&["model", "model_name"]).label());
    let of = |holder: &Json<'_>| {
        let metadata = holder.any(&["usage_metadata", "usageMetadata"]);
        let raw = usage::tokens_of(holder.any(&["usage", "token_usage", "tokenUsage"]));
        langchain::tokens_of(metadata).or(parts::tokens_of(metadata)).or(raw)
    };
    (model, holders.iter().map(of).fold(Tokens::default(), Tokens::or))
}

pub fn is_of_model(message: Json<'_>) -> bool {
    langchain::speaker(message) == Some(Speaker::Model)
        || message.get("role").is("model")
        || responses_items::is_part_of_reply(message)
}

/// The text of a message, if the user wrote it and it is no tool's result.
pub fn users_text(message: Json<'_>) -> Option<String> {
    let content =
        if message.is_text() { message } else { langchain::fields(message).get("content") };
    let text = match content.is_text() {
        true => content.string().into(),
        false => {
            let blocks = content.or(message.get("parts"));
            let is_result = |block: Json<'_>| block.get("tool_use_id").exists();
            if blocks.items().any(is_result) { String::new() } else { parts::text(blocks) }
        }
    };
    let is_users = message.is_text() || langchain::speaker(message) == Some(Speaker::User);
    (is_users && !text.is_empty()).then_some(text)
}

/// Adds the messages' replies, calls and results to `run`.
pub fn read(run: &mut Run, messages: &[Json<'_>], place: &Place) {
    let mut conversation = Conversation::new(run, false);
    for &message in messages {
        let (listed, run) = (message.get("parts"), &mut *conversation.run);
        if message.is_text() {
            run.turn(None, b"").add_to_reply(message);
        } else if listed.is_list() {
            if is_of_model(message) {
                run.turn(None, b"");
                parts::reply(run, listed, None, place);
            }
            parts::results(run, listed, None);
        } else if LangChain::is_message(message) || repeats_its_calls(message) {
            LangChain::default().read(run, message, place.clone());
        } else {
            conversation.read(message, &|| place.clone());
        }
    }
}

/// Platforms give LangChain's messages a role, and keep the copies of their calls.
fn repeats_its_calls(message: Json<'_>) -> bool {
    message.get("additional_kwargs").is_object()
        || message.get("tool_calls").first().exists() && message.get("content").is_list()
}
