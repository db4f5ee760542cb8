//! What a tool call looks like in any format. Definitions of tools, examples, reference solutions
//! and talk about calls are none.

use markov_json::{Document, Json};

#[rustfmt::skip]
const KINDS: &[&str] = &[
    "tool_use", "tool-use", "toolUse", "server_tool_use", "mcp_tool_use", "tool_call", "tool-call",
    "tool.call", "toolCall", "ToolCall", "function_call", "functionCall", "custom_tool_call",
];
#[rustfmt::skip]
const HOLDERS: &[&str] = &[
    "tool_calls", "toolCalls", "tool_call", "toolCall", "tool_uses", "tool_use", "toolUse",
    "function_calls", "function_call", "functionCalls", "functionCall", "toolRequests",
    "toolInvocations", "tool_invocations", "ai.response.toolCalls",
];
const NAMES: &[&str] = &["name", "tool_name", "toolName", "tool", "function_name", "function"];
const ARGUMENTS: &[&str] = &["arguments", "args", "input", "parameters", "params", "tool_input"];
/// Members in which calls are not the agent's, by the start of their names.
#[rustfmt::skip]
const OTHERS: &[&str] = &[
    "tools", "functions", "tool_choice", "tool_def", "task", "demo", "example", "few_shot",
    "expected", "reference", "ground_truth", "gold", "responses_create_params", "user_",
];
/// Members whose text may be JSON, by the end of their names.
const ENCODED: &[&str] =
    &["messages", "trajectory", "conversation", "conversations", "output", "outputs", "Outputs"];
/// How a call that is written as text begins, and how it ends the reply.
const TAGS: &[(&str, &str)] = &[
    ("<function=", "</function>"),
    ("<function=", "</parameter>"),
    ("<tool_call>", "</tool_call>"),
    ("<tool_use>", "</tool_use>"),
    ("<function_call>", "</function_call>"),
    ("<invoke name=", "</invoke>"),
    ("<invoke name=", "calls>"),
    ("<invoke name=", "tool_call>"),
    ("<|tool_call", "end|>"),
    ("<｜tool▁call", "end｜>"),
    ("[TOOL_CALLS]", "}"),
    ("[TOOL_CALLS]", "]"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    All,
    /// A span's input may repeat the calls of earlier traces.
    Replies,
    /// Inspect's events are its scorers' too.
    Messages,
}

pub fn holds_call(json: Json<'_>, scope: Scope) -> bool {
    search(json, scope, true)
}

fn search(json: Json<'_>, scope: Scope, decodes: bool) -> bool {
    if !json.is_object() {
        return json.items().any(|item| search(item, scope, decodes));
    }
    let [kind, role, from, caller, is_demo, key, value] =
        json.pick(["type", "role", "from", "requestor", "is_demo", "key", "value"]);
    let role = role.or(from);
    if role.or(caller).is_any(&["user", "human", "system"])
        || caller.is("user")
        || is_demo.is_true()
    {
        return false;
    }
    // OpenTelemetry lists attributes as pairs.
    let pair = key.is_text().then(|| (key, value.get("stringValue").or(value)));
    kind.is_any(KINDS) && is_named(json)
        || role.is_any(&["tool", "function_call"]) && json.any(&["content", "value"]).exists()
        || role.is_any(&["assistant", "ai", "gpt", "model"]) && ends_in_call(json)
        || json.members().chain(pair).any(|(key, value)| in_member(key, value, scope, decodes))
}

fn in_member(key: Json<'_>, value: Json<'_>, scope: Scope, decodes: bool) -> bool {
    let name = key.string();
    let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
    let is_outside = match scope {
        Scope::All => false,
        Scope::Replies => has(&["input", "Input", "prompt", "request"]) || name == "messages",
        Scope::Messages => name == "events",
    };
    if is_outside || OTHERS.iter().any(|start| name.starts_with(start)) {
        return false;
    }
    let is_holder = key.is_any(HOLDERS);
    let is_encoded = decodes && (is_holder || ENCODED.iter().any(|end| name.ends_with(end)));
    let inner = (is_encoded && value.is_text()).then(|| Document::parse(value.string().as_bytes()));
    let inner = inner.flatten();
    let value = inner.as_ref().map_or(value, Document::root);
    let first = value.first().or(value);
    let has_arguments = || first.get("function").or(first).any(ARGUMENTS).or(first.any(ARGUMENTS));
    is_holder && is_named(first) && has_arguments().exists()
        || name.contains(".tool_calls.") && name.ends_with(".name")
        || key.is_any(&["toolCallNames", "tool_call_names"]) && value.first().is_text()
        || search(value, scope, decodes && inner.is_none())
}

fn is_named(call: Json<'_>) -> bool {
    let name = call.any(NAMES);
    name.get("name").or(name).label().is_some()
}

fn ends_in_call(message: Json<'_>) -> bool {
    let text = message.any(&["content", "text", "value"]).content();
    let text = text.trim_end();
    TAGS.iter().any(|(start, end)| text.ends_with(end) && text.contains(start))
}
