//! Messages made of `parts`: Gemini's, in either case, and those of OpenTelemetry's conventions.

use markov_calls::Outcome;

use super::returned;
use crate::format::*;

/// Google's ADK writes calls of these itself, to put a question to the client.
const QUESTIONS: &[&str] = &["adk_request_confirmation", "adk_request_credential"];
const AWAITS_APPROVAL: &str = "This tool call requires confirmation";
const REJECTED: &str = "This tool call is rejected";
const CODE_TOOL: &str = "code_execution";

fn call_in(part: Json<'_>) -> Json<'_> {
    let typed = part.get("type").is("tool_call");
    if typed { part } else { part.any(&["function_call", "functionCall"]) }
}

fn code_in(part: Json<'_>) -> Json<'_> {
    part.any(&["executable_code", "executableCode"]).get("code")
}

fn text_in(part: Json<'_>) -> Json<'_> {
    let text = part.any(&["text", "content"]);
    if text.is_text() { text } else { Json::default() }
}

pub fn text(parts: Json<'_>) -> String {
    let texts = parts.items().map(text_in).filter(|text| text.exists());
    Vec::from_iter(texts.map(Json::string)).join("\n")
}

/// Whether the model wrote any of them.
pub fn are_a_reply(parts: Json<'_>) -> bool {
    parts.items().any(|part| {
        let call = call_in(part);
        text_in(part).or(code_in(part)).exists()
            || call.exists() && !call.get("name").is_any(QUESTIONS)
    })
}

/// Adds the words and the calls to the current turn.
pub fn reply(run: &mut Run, parts: Json<'_>, time: Option<i64>, place: &Place) {
    for part in parts.items() {
        let (made, code) = (call_in(part), code_in(part));
        let (name, arguments) = (made.get("name"), made.any(&["args", "arguments"]));
        let said = text_in(part).or(arguments).or(code);
        if let Some(turn) = run.current_turn().filter(|_| said.exists()) {
            turn.add_to_reply(said);
        }
        let call = if code.exists() {
            let code = Arguments::command(code.string());
            run.call_with(CODE_TOOL.as_bytes(), CODE_TOOL, code, place.clone())
        } else if made.is_object() && !name.is_any(QUESTIONS) {
            run.call(id_of(made), &name.string(), arguments, place.clone())
        } else {
            continue;
        };
        (call.timestamp, call.is_error) = (time, None);
    }
}

fn id_of(call: Json<'_>) -> &[u8] {
    let id = call.get("id").raw();
    if id.is_empty() { call.get("name").raw() } else { id }
}

/// Settles the calls that these answer.
pub fn results(run: &mut Run, parts: Json<'_>, time: Option<i64>) {
    // Results without ids come in the order of their calls, and the latest call is found first.
    for part in Vec::from_iter(parts.items()).into_iter().rev() {
        let ran = part.any(&["code_execution_result", "codeExecutionResult"]);
        let typed = part.get("type").is("tool_call_response");
        let answer =
            if typed { part } else { part.any(&["function_response", "functionResponse"]) };
        let response = answer.any(&["response", "result"]);
        let error = response.get("error");
        if !answer.or(ran).exists() || error.raw().starts_with(AWAITS_APPROVAL.as_bytes()) {
            continue;
        }
        let id = if ran.exists() { CODE_TOOL.as_bytes() } else { id_of(answer) };
        let Some(call) = run.answer(id) else { continue };
        if ran.get("outcome").is("OUTCOME_DEADLINE_EXCEEDED") {
            call.settle_as(Outcome::Timeout, None, ran.get("output"));
        } else if ran.exists() {
            call.settle(Some(ran.get("outcome").is("OUTCOME_FAILED")), None, ran.get("output"));
        } else if error.raw().starts_with(REJECTED.as_bytes()) {
            call.settle_as(Outcome::Refused, None, error);
        } else if error.is_text() && !error.raw().is_empty() || error.members().next().is_some() {
            call.settle(Some(true), None, error.get("message").or(error));
        } else if response.get("status").is_any(&["error", "ERROR"]) {
            let message = response.any(&["error_message", "error_details", "message"]);
            call.settle(Some(true), None, message.or(response));
        } else {
            returned::settle(call, None, response);
        }
        call.ended_at(time);
    }
}

/// From Gemini's `usage_metadata`.
pub fn tokens_of(usage: Json<'_>) -> Tokens {
    let count = |snake, camel| usage.any(&[snake, camel]).int();
    let sum = |a: Option<i64>, b| a.into_iter().chain(b).reduce(i64::saturating_add);
    let of_tools = count("tool_use_prompt_token_count", "toolUsePromptTokenCount");
    let input = sum(count("prompt_token_count", "promptTokenCount"), of_tools);
    let written = count("candidates_token_count", "candidatesTokenCount");
    let output = sum(written, count("thoughts_token_count", "thoughtsTokenCount"));
    // For other providers' models, the thoughts are among the candidates too.
    let total = count("total_token_count", "totalTokenCount");
    let rest = total.zip(input).map(|(total, input)| total.saturating_sub(input));
    Tokens {
        cache_read: count("cached_content_token_count", "cachedContentTokenCount"),
        ..Tokens::new(input, if rest == written { written } else { output })
    }
}
