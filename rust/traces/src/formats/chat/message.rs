//! One message that holds only text and calls, under any of the names that data sets use.

use super::value::Value;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Also an example that the model was shown.
    System,
    User,
    Assistant,
    /// Its text is a call, as JSON.
    Call,
    Tool,
}

impl Role {
    #[inline]
    pub fn named(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"system" | b"developer" => Self::System,
            b"user" | b"human" => Self::User,
            b"assistant" | b"ai" | b"gpt" => Self::Assistant,
            b"function_call" | b"tool_call" => Self::Call,
            b"tool" | b"function" | b"observation" | b"tool_response" | b"function_response"
            | b"ipython" | b"environment" => Self::Tool,
            _ => return None,
        })
    }
}

/// The members that [`Message::of`] reads, by what they are needed for.
pub const ROLES: [&str; 2] = ["role", "from"];
pub const TEXTS: [&str; 3] = ["content", "text", "value"];
pub const OF_CALLS: [&str; 3] = ["tool_calls", "function_call", "is_demo"];
pub const OF_RESULTS: [&str; 3] = ["tool_call_id", "tool_call_ids", "is_error"];
pub const THOUGHTS: [&str; 2] = ["reasoning_content", "reasoning"];
/// With one of these, a message says more than a plain one.
pub const FURTHER: [&str; 8] =
    ["usage", "extra", "model", "timestamp", "created", "created_at", "createdAt", "call_id"];

#[derive(Clone, Copy)]
pub struct Message<V> {
    pub role: Role,
    pub content: V,
    pub thought: V,
    /// A list of calls or a single one, or either as JSON in a string.
    pub calls: V,
    pub answers: V,
    pub is_error: V,
}

impl<'a, V: Value<'a>> Message<V> {
    /// `None` for one that needs the full reader of the APIs' messages.
    #[inline]
    pub fn of(message: V) -> Option<Self> {
        let [mut role, mut content, mut other_text, mut thought] = [V::default(); 4];
        let [mut calls, mut answers, mut is_error] = [V::default(); 3];
        let (mut is_demo, mut says_more) = (false, false);
        for (key, value) in message.members().filter(|member| member.1.exists()) {
            match key {
                b"role" => role = value,
                b"from" => role = role.or(value),
                b"content" => content = value,
                b"text" | b"value" => other_text = value,
                b"tool_calls" if holds_calls(value) => calls = value,
                b"function_call" if holds_calls(value) => calls = calls.or(value),
                b"is_demo" => is_demo = value.bool() == Some(true),
                b"tool_call_id" => answers = value,
                b"tool_call_ids" => answers = answers.or(value.first()),
                b"is_error" => is_error = value,
                b"reasoning_content" | b"reasoning" => thought = thought.or(value),
                _ => says_more |= FURTHER.iter().any(|it| it.as_bytes() == key),
            }
        }
        let has_blocks = content.items().any(|it| !it.get("text").or(it).is_text());
        if says_more && !other_text.exists() || has_blocks || !role.is_text() {
            return None;
        }
        let role = Role::named(role.raw()).filter(|_| !is_demo).unwrap_or(Role::System);
        Some(Self { role, content: content.or(other_text), thought, calls, answers, is_error })
    }

    pub fn has_calls(&self) -> bool {
        self.role == Role::Call || self.role == Role::Assistant && self.calls.exists()
    }
}

/// A table has the member in every message, and may fill it with something empty.
fn holds_calls<'a>(calls: impl Value<'a>) -> bool {
    if calls.is_text() {
        return calls.raw().contains(&b'{');
    }
    calls.first().exists() || calls.pick(["name", "function"]).iter().any(|it| !it.raw().is_empty())
}
