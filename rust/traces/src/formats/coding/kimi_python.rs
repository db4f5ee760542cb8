//! The messages of the Kimi CLI that is written in Python, and the results of both Kimis.

use std::collections::BTreeMap;
use std::sync::Arc;

use markov_calls::Outcome::{Cancelled, Refused, Timeout};

use super::ending::{Answer, Phrases};
use super::session;
use super::text::{add_blocks, call_of_text, text_of};
use crate::format::*;
use crate::turn::Turn;

const ENDINGS: Phrases = &[
    ("because the user rejected", Refused),
    ("rejected by the user", Refused),
    ("was denied by permission", Refused),
    ("Blocked by PreToolUse hook", Refused),
    ("approval request was cancelled", Cancelled),
    ("nterrupted by user", Cancelled),
    ("manually interrupted", Cancelled),
    ("was aborted", Cancelled),
    ("killed by timeout", Timeout),
];
/// Sub-agents start none of their own, so only a hand-made file nests deeper.
const MAX_NESTING: usize = 8;

pub fn settle(call: &mut Call, text: &str, failed: bool) {
    let closings: &[&str] = if failed { &["Command failed with exit"] } else { &[] };
    Answer::new(text).with_last_line(closings).settle(call, failed, ENDINGS);
}

/// The main agent, and the sub-agents whose messages it passes on.
#[derive(Default)]
pub struct Wire {
    speakers: BTreeMap<Option<Arc<str>>, Speaker>,
}

#[derive(Default)]
struct Speaker {
    agent: Option<Arc<str>>,
    steps: usize,
    /// The id of its turn.
    step: String,
    /// A call whose arguments are still coming in.
    partial: Option<Partial>,
}

struct Partial {
    id: Vec<u8>,
    tool: String,
    arguments: String,
    time: Option<i64>,
    place: Place,
}

impl Wire {
    pub fn read(&mut self, run: &mut Run, record: Json<'_>, place: &Place) {
        let [time, mut message] = record.pick(["timestamp", "message"]);
        let mut agent = None;
        for _ in 0..MAX_NESTING {
            if message.get("type").is("SubagentEvent") {
                let payload = message.get("payload");
                let id = payload.any(&["agent_id", "parent_tool_call_id", "task_tool_call_id"]);
                (agent, message) = (Some(Arc::from(id.string())), payload.get("event"));
            }
        }
        let speaker = self.speakers.entry(agent.clone());
        let speaker = speaker.or_insert_with(|| Speaker { agent, ..Speaker::default() });
        speaker.read(run, message, time, place);
    }

    pub fn close(&mut self, run: &mut Run) {
        self.speakers.values_mut().for_each(|speaker| speaker.make_call(run));
    }
}

impl Speaker {
    fn read(&mut self, run: &mut Run, message: Json<'_>, written: Json<'_>, place: &Place) {
        let [kind, payload] = message.pick(["type", "payload"]);
        let (stamp, time) = (written.raw(), written.time());
        if kind.is_any(&["TurnBegin", "SteerInput", "StepBegin", "ToolCall"]) {
            self.make_call(run);
        }
        match kind.raw() {
            b"TurnBegin" | b"SteerInput" => {
                run.prompt(self.agent.as_ref(), stamp, time, &*text_of(payload.get("user_input")));
            }
            b"StepBegin" => {
                self.steps += 1;
                // A sub-agent's own file has the same steps, at slightly other times.
                let own = run.links.parent.as_ref().map(|_| &*run.name);
                let mark = self.agent.as_deref().or(own).map_or(written.string(), Into::into);
                self.step = format!("{mark} {}", self.steps);
            }
            b"ContentPart" | b"TextPart" | b"ThinkPart" => {
                add_blocks(self.turn(run, time), [payload].into_iter());
            }
            b"ToolCall" => {
                let [tool, arguments] = payload.get("function").pick(["name", "arguments"]);
                let (id, tool) = (payload.get("id").raw().into(), tool.string().into());
                let place = place.clone();
                self.partial = Some(Partial { id, tool, arguments: String::new(), time, place });
                self.add_arguments(run, arguments);
            }
            b"ToolCallPart" => self.add_arguments(run, payload.get("arguments_part")),
            b"ToolResult" => self.result(run, payload, time),
            b"StatusUpdate" if payload.get("token_usage").is_object() => {
                let keys = ["input_other", "input_cache_read", "input_cache_creation", "output"];
                let used = session::uncached(payload.get("token_usage").pick(keys));
                let turn = self.turn(run, time);
                turn.tokens = turn.tokens.plus(session::reported(used));
            }
            b"StepInterrupted" if self.agent.is_none() => run.interruption(stamp, time),
            b"CompactionEnd" => run.compaction(self.agent.as_ref(), stamp, time),
            _ => {}
        }
    }

    fn turn<'r>(&self, run: &'r mut Run, time: Option<i64>) -> &'r mut Turn {
        let unnumbered = || self.agent.as_deref().unwrap_or("first");
        let id = if self.step.is_empty() { unnumbered() } else { &self.step };
        session::reply(run, self.agent.as_ref(), id.as_bytes(), time, None)
    }

    fn add_arguments(&mut self, run: &mut Run, more: Json<'_>) {
        let Some(Partial { arguments, .. }) = &mut self.partial else { return };
        let is_first = arguments.is_empty();
        arguments.push_str(&more.string());
        // Most come whole. The others wait for what follows, as trying each part would be slow.
        if is_first && Document::parse(arguments.as_bytes()).is_some() {
            self.make_call(run);
        }
    }

    fn make_call(&mut self, run: &mut Run) {
        let Some(Partial { id, tool, arguments, time, place }) = self.partial.take() else {
            return;
        };
        self.turn(run, time).add_to_reply(&*arguments);
        let stamp = time.map(i64::to_le_bytes);
        let call = call_of_text(run, &id, &tool, &arguments, place);
        session::stamp(call, time, stamp.as_ref().map_or(&[], |stamp| stamp));
    }

    fn result(&mut self, run: &mut Run, payload: Json<'_>, time: Option<i64>) {
        let [id, value] = payload.pick(["tool_call_id", "return_value"]);
        if self.partial.as_ref().is_some_and(|partial| partial.id == id.raw()) {
            self.make_call(run);
        }
        let Some(call) = run.answer(id.raw()) else { return };
        let [failed, output, message] = value.pick(["is_error", "output", "message"]);
        let (mut text, failed) = (text_of(output), failed.is_true());
        // Of a call that went well, the message says no more than that.
        if failed || text.is_empty() {
            text = format!("{}\n{}", text.trim_end(), message.string()).trim().to_owned().into();
        }
        settle(call, &text, failed);
        call.ended_at(time);
    }
}
