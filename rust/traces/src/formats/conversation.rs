//! Reads a list of messages, in the shapes of OpenAI, Anthropic, Bedrock and the AI SDK.

use hashbrown::HashMap;
use markov_calls::Outcome;

use super::chat::message::Role;
use super::chat::script::{Script, Setting};
use super::claude_text::{self, Said};
use super::{responses_items as items, usage};
use crate::format::*;

pub const OPENAI: &str = "openai_chat";
pub const ANTHROPIC: &str = "anthropic_messages";

const ROLES: &[&str] = &["system", "developer", "user", "assistant", "tool", "function"];
const CALL_BLOCKS: &[&str] = &["tool_use", "server_tool_use", "mcp_tool_use"];

pub struct Conversation<'a, 'r> {
    pub run: &'r mut Run,
    /// tau-bench's tools say so when they fail. Nothing else in OpenAI messages does.
    says_errors: bool,
    last: Last,
    /// The id of the current turn.
    turn: [u8; 8],
    approvals: HashMap<&'a [u8], Json<'a>>,
    script: Option<Script>,
}

/// The Responses API writes one reply as several items.
#[derive(Clone, Copy, PartialEq)]
enum Last {
    Message,
    Item,
    Input,
}

pub fn is_message(json: Json<'_>) -> bool {
    // A table of events may have a `role` column too.
    json.get("role").is_any(ROLES)
        && json.any(&["content", "tool_calls", "function_call"]).exists()
        && !json.any(&["run_id", "state"]).exists()
}

/// For messages that gave `run` no call: how to follow those that their text may hold.
pub fn script_of(run: &Run, messages: &[Json<'_>], setting: Setting) -> Option<Script> {
    let spoken = messages.iter().map(|message| {
        let [role, content] = message.pick(["role", "content"]);
        (Role::named(role.raw()).unwrap_or(Role::System), content)
    });
    run.calls.is_empty().then(|| Script::of(spoken, setting))?
}

pub fn is_reply(message: Json<'_>) -> bool {
    message.get("role").is("assistant") || items::is_part_of_reply(message)
}

impl<'a, 'r> Conversation<'a, 'r> {
    pub fn new(run: &'r mut Run, says_errors: bool) -> Self {
        let approvals = HashMap::new();
        Self { run, says_errors, last: Last::Input, turn: [0; 8], approvals, script: None }
    }

    /// With a script, [`Self::finish`] has to be called.
    pub fn following(self, script: Option<Script>) -> Self {
        Self { script, ..self }
    }

    pub fn finish(mut self) {
        self.script.iter_mut().for_each(|script| script.finish(self.run));
    }

    /// Starts the model's next reply, whatever came last.
    pub fn begin_reply(&mut self) {
        self.turn = (self.run.turns.len() as u64).to_le_bytes();
        self.run.turn(None, &self.turn);
        self.last = Last::Item;
    }

    /// Gives the current reply the model, time and usage of a response or a message.
    pub fn describe_reply(&mut self, holder: Json<'_>, usage: Json<'_>) {
        let Some(turn) = self.run.current_turn() else { return };
        turn.model = holder.get("model").label().map(Into::into).or(turn.model.take());
        turn.timestamp = turn.timestamp.or(time_of(holder));
        if usage.exists() {
            turn.tokens = usage::tokens_of(usage);
            usage::add_side_turns(self.run, None, &self.turn, usage);
        }
    }

    pub fn read(&mut self, message: Json<'a>, place: &dyn Fn() -> Place) {
        let [role, kind, content] = message.pick(["role", "type", "content"]);
        self.run.note_model(message.get("model"));
        let (calls_before, is_item) = (self.run.calls.len(), items::is_part_of_reply(message));
        let is_reply = is_item || role.is("assistant");
        if is_reply {
            if self.last == Last::Input || self.last == Last::Message && !is_item {
                self.begin_reply();
            }
            self.last = if is_item { Last::Item } else { Last::Message };
            self.describe_reply(message, message.get("usage"));
            self.measure(message);
        } else if !kind.is("mcp_list_tools") {
            self.last = Last::Input;
        }
        let mut has_results = false;
        for block in content.items() {
            has_results |= self.anthropic_block(block, place) | self.look_alike_block(block, place);
        }
        self.listed_calls(message, place);
        if let Some(script) = self.script.as_mut().filter(|_| role.is("assistant")) {
            script.reply(self.run, &content.content(), place);
        } else if let Some(script) = self.script.as_mut().filter(|_| role.is_any(&["user", "tool"]))
            && script.answer(self.run, content)
        {
            return;
        } else if items::is_call(message) {
            items::call(self.run, message, place());
        } else if items::is_output(message) {
            items::output(self.run, message);
        } else if role.is_any(&["tool", "function"]) {
            self.tool_message(message);
        } else if role.is("user") && !has_results {
            self.user_message(message);
        } else {
            self.other_item(message, place);
        }
        if self.run.calls.len() > calls_before {
            let time = self.run.current_turn().and_then(|turn| turn.timestamp);
            self.run.calls[calls_before..].iter_mut().for_each(|call| call.timestamp = time);
        }
    }

    fn measure(&mut self, message: Json<'_>) {
        let Some(turn) = self.run.current_turn().filter(|turn| turn.keeps_details) else { return };
        let content = message.get("content");
        for block in content.items().chain(message.get("summary").items()) {
            let text = block.any(&["text", "thinking", "input", "args"]);
            let bedrock =
                block.at("toolUse.input").or(block.at("reasoningContent.reasoningText.text"));
            turn.add_to_reply(text.or(bedrock));
        }
        listed(message).for_each(|(_, function)| turn.add_to_reply(items::arguments(function)));
        let thought = message.any(&["reasoning_content", "reasoning"]);
        [content, thought]
            .into_iter()
            .filter(|it| it.is_text())
            .for_each(|it| turn.add_to_reply(it));
        if items::is_call(message) {
            turn.add_to_reply(items::arguments(message));
        }
    }

    fn listed_calls(&mut self, message: Json<'_>, place: &dyn Fn() -> Place) {
        for (id, function) in listed(message) {
            let tool = function.any(&["name", "function"]).string();
            let call = self.run.call(id.raw(), &tool, items::arguments(function), place());
            call.is_error = self.says_errors.then_some(false);
        }
    }

    fn tool_message(&mut self, message: Json<'_>) {
        let Some(call) = self.run.answer(message.any(&["tool_call_id", "call_id"]).raw()) else {
            return;
        };
        let output = message.any(&["content", "output"]);
        let failed = self.says_errors.then(|| output.raw().starts_with(b"Error"));
        call.settle(message.get("is_error").bool().or(failed), None, output);
        call.ended_at(time_of(message));
    }

    /// A log of Claude Code's requests has its notices in it.
    fn user_message(&mut self, message: Json<'_>) {
        let (content, time) = (message.get("content"), time_of(message));
        if claude_text::said(content) == Said::Prompt {
            self.run.prompt(None, b"", time, content);
        }
    }

    fn other_item(&mut self, item: Json<'a>, place: &dyn Fn() -> Place) {
        let kind = item.get("type");
        if kind.is("compaction") {
            self.compaction();
        } else if kind.is("mcp_approval_request") {
            self.approvals.insert(item.get("id").raw(), item);
        } else if item.get("approve").bool() == Some(false)
            && let Some(asked) = self.approvals.remove(item.get("approval_request_id").raw())
        {
            // An approved request comes again as an `mcp_call`.
            let call = items::call(self.run, asked, place());
            call.settle_as(Outcome::Refused, None, item.get("reason"));
        }
    }

    /// Only the provider's own compactions show, so a list without one tells nothing.
    fn compaction(&mut self) {
        self.run.tells_compactions = true;
        self.run.compaction(None, b"", None);
    }

    /// Returns whether it is a result.
    fn anthropic_block(&mut self, block: Json<'_>, place: &dyn Fn() -> Place) -> bool {
        let [kind, answers, content] = block.pick(["type", "tool_use_id", "content"]);
        if kind.is_any(CALL_BLOCKS) {
            self.run.format = ANTHROPIC.into();
            let tool = block.get("name").string();
            self.run.call(block.get("id").raw(), &tool, block.get("input"), place());
        } else if kind.is("compaction") {
            self.compaction();
        } else if let Some(call) =
            answers.exists().then(|| self.run.answer(answers.raw())).flatten()
        {
            // A tool that the provider runs reports failure by the type of its result.
            let failed =
                block.get("is_error").is_true() || content.get("type").raw().ends_with(b"_error");
            let code = content.get("return_code").int();
            call.settle(Some(failed), code, content);
            if content.get("error_code").is("execution_time_exceeded") {
                call.outcome = Some(Outcome::Timeout);
            } else if code.is_some_and(|code| code != 0) {
                call.outcome = Some(Outcome::Failed);
            } else if failed && call.wants_outcome() {
                call.outcome = claude_text::ending(&content.content()).or(call.outcome);
            }
        }
        answers.exists()
    }

    /// Bedrock's Converse API and Vercel's AI SDK have the same messages, with blocks of their own.
    /// Returns whether it is a result.
    fn look_alike_block(&mut self, block: Json<'_>, place: &dyn Fn() -> Place) -> bool {
        let [kind, made, answer] = block.pick(["type", "toolUse", "toolResult"]);
        let made = if kind.is("tool-call") { block } else { made };
        let answer = if kind.is_any(&["tool-result", "tool-error"]) { block } else { answer };
        let id = made.or(answer).any(&["toolUseId", "toolCallId"]).raw();
        if made.is_object() {
            let tool = made.any(&["name", "toolName"]).string();
            self.run.call(id, &tool, made.any(&["input", "args"]), place());
        } else if let Some(call) = answer.is_object().then(|| self.run.answer(id)).flatten() {
            let failed = answer.get("status").is("error")
                || answer.get("isError").is_true()
                || kind.is("tool-error")
                || answer.at("output.type").raw().starts_with(b"error");
            let output = answer.any(&["content", "output", "result", "error"]);
            if output.get("type").is("execution-denied") {
                call.settle_as(Outcome::Refused, None, output.get("reason"));
            } else {
                call.settle(Some(failed), None, answer.at("output.value").or(output));
            }
        }
        answer.is_object()
    }
}

/// The calls of an OpenAI message: each one's id, and what has its name and arguments.
fn listed(message: Json<'_>) -> impl Iterator<Item = (Json<'_>, Json<'_>)> {
    // Some libraries save the name and the arguments beside the id.
    let listed = message.get("tool_calls").items().map(|call| {
        let function = call.any(&["function", "custom"]);
        (call.get("id"), if function.is_object() { function } else { call })
    });
    let single = message.get("function_call");
    listed.chain(single.is_object().then(|| (single.get("call_id"), single)))
}

fn time_of(holder: Json<'_>) -> Option<i64> {
    holder.any(&["timestamp", "created", "created_at", "createdAt"]).time()
}
