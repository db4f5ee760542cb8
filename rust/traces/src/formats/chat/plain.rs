//! Reads a conversation of plain messages into a run.

use std::collections::VecDeque;

use super::brief::{Brief, Depth};
use super::harness;
use super::message::{Message, Role};
use super::script::{Script, Setting, refuses};
use super::tags;
use super::value::Value;
use crate::format::*;
use crate::formats::claude_text::{Said, said_in};
use crate::run::TraceOptions;

struct Reader<'r> {
    run: &'r mut Run,
    options: TraceOptions,
    script: Option<Script>,
    /// The last reply's calls that have no result yet. Without ids, results come in their order.
    waiting: VecDeque<usize>,
}

/// Takes a call's id, its tool and its arguments.
type Listed<'a> = &'a mut dyn FnMut(&[u8], &str, &str);

fn script_of<'a, V: Value<'a>>(messages: &[Message<V>], setting: Setting) -> Option<Script> {
    let spoken = messages.iter().map(|message| (message.role, message.content));
    if messages.iter().any(Message::has_calls) { None } else { Script::of(spoken, setting) }
}

fn listed_calls<'a, V: Value<'a>>(message: &Message<V>, with_arguments: bool, add: Listed<'_>) {
    if message.role == Role::Call || message.calls.is_text() {
        let written = if message.role == Role::Call { message.content } else { message.calls };
        if let Some(calls) = tags::parsed(&written.content()) {
            each_call(calls.root(), with_arguments, add);
        }
    } else if message.calls.exists() {
        each_call(message.calls, with_arguments, add);
    }
}

/// `calls` is a list of them, or one.
fn each_call<'a>(calls: impl Value<'a>, with_arguments: bool, add: Listed<'_>) {
    for call in calls.items().chain((!calls.is_list()).then_some(calls)) {
        let [id, call_id, function, custom] = call.pick(["id", "call_id", "function", "custom"]);
        // Some libraries save the name and the arguments beside the id.
        let holder = if function.is_text() { call } else { function.or(custom).or(call) };
        let given = || {
            let [arguments, input, args, parameters] =
                holder.pick(["arguments", "input", "args", "parameters"]);
            arguments.or(input).or(args).or(parameters).string()
        };
        let given = if with_arguments { given() } else { "".into() };
        add(id.or(call_id).raw(), &holder.get("name").or(function).string(), &given);
    }
}

/// As [`read`], but the calls go to `brief`, and nothing else is looked at.
pub fn count<'a, V: Value<'a>>(
    run: &mut Run,
    messages: &[Message<V>],
    setting: Setting,
    brief: &mut Brief,
) {
    let (script, depth) = (script_of(messages, setting), brief.depth);
    let is_reply = |message: &Message<V>| matches!(message.role, Role::Assistant | Role::Call);
    for (index, message) in messages.iter().enumerate().filter(|it| is_reply(it.1)) {
        let before = brief.count();
        let mut add =
            |tool: &str, with: Arguments<'_>| brief.add(tool.as_bytes(), with.input.as_bytes());
        let Some(script) = &script else {
            listed_calls(message, depth != Depth::Nothing, &mut |_, tool, given| {
                add(tool, Arguments::of_text(tool, given, false));
            });
            continue;
        };
        let is_doubtful = script.calls_in(&message.content.content(), depth, &mut add);
        let next = messages[index + 1..].iter().find(|next| next.role != Role::System);
        let answer = next.filter(|next| !is_reply(next)).map(|next| next.content.opening());
        if refuses(answer.unwrap_or_default(), is_doubtful) {
            brief.truncate(before);
        }
    }
    script.into_iter().for_each(|mut script| script.finish(run));
}

pub fn read<'a, V: Value<'a>>(
    run: &mut Run,
    messages: &[Message<V>],
    setting: Setting,
    place: &dyn Fn(usize) -> Place,
) {
    let script = script_of(messages, setting);
    let mut reader = Reader { run, options: setting.options, script, waiting: VecDeque::new() };
    let is_counted = !setting.options.outputs && !setting.options.details;
    let mut last = Role::System;
    for (index, message) in messages.iter().enumerate() {
        let place = || if setting.options.details { place(index) } else { Place::Line(0) };
        match message.role {
            Role::System => {}
            Role::Assistant | Role::Call => {
                let goes_on =
                    message.role == Role::Call && matches!(last, Role::Assistant | Role::Call);
                if !is_counted && !goes_on {
                    reader.run.turn(None, b"");
                    reader.waiting.clear();
                }
                reader.reply(message, &place);
            }
            Role::User | Role::Tool => {
                let script = reader.script.as_mut();
                let is_taken = script.is_some_and(|it| it.answer(reader.run, message.content));
                if !is_taken && !is_counted {
                    reader.input(message);
                }
            }
        }
        last = message.role;
    }
    reader.script.iter_mut().for_each(|script| script.finish(reader.run));
}

impl Reader<'_> {
    fn reply<'a, V: Value<'a>>(&mut self, message: &Message<V>, place: &dyn Fn() -> Place) {
        let is_read = self.script.is_some() || self.options.details;
        let text = if is_read { message.content.content() } else { "".into() };
        let turn = self.run.current_turn().filter(|turn| turn.keeps_details);
        if let Some(turn) = turn.filter(|_| message.role == Role::Assistant) {
            let thought = message.thought.is_text().then(|| message.thought.string());
            let parts = [message.content.exists().then_some(&text), thought.as_ref()];
            parts.into_iter().flatten().for_each(|part| turn.add_to_reply(&**part));
        }
        if let Some(script) = &mut self.script {
            return script.reply(self.run, &text, place);
        }
        listed_calls(message, true, &mut |id, tool, given| {
            if let Some(turn) = self.run.current_turn() {
                turn.add_to_reply(given);
            }
            if self.options.outputs {
                self.waiting.push_back(self.run.calls.len());
            }
            let with = Arguments::of_text(tool, given, self.options.outputs);
            self.run.call_with(id, tool, with, place()).is_error = None;
        });
    }

    fn input<'a, V: Value<'a>>(&mut self, message: &Message<V>) {
        let (text, id) = (message.content.content(), message.answers.raw());
        if message.role == Role::User && (self.waiting.is_empty() || !harness::wrote(&text)) {
            if said_in(&text) == Said::Prompt {
                self.run.prompt(None, b"", None, &*text);
            }
            return;
        }
        let by_id = self.run.waiting(id).filter(|_| !id.is_empty());
        let Some(index) = by_id else {
            // A result with an unknown id is no other call's, unless the calls have none.
            let may_be_next = id.is_empty() || self.run.waiting(b"").is_some();
            for result in harness::results(&text).filter(|_| may_be_next) {
                let Some(index) = self.waiting.pop_front() else { return };
                harness::settle(&mut self.run.calls[index], result, message.is_error.bool(), false);
            }
            return;
        };
        self.run.answer(id);
        self.waiting.retain(|&other| other != index);
        harness::settle(&mut self.run.calls[index], &text, message.is_error.bool(), false);
    }
}
