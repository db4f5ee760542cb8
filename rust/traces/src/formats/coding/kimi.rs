//! The `wire.jsonl` of Kimi Code, and through `kimi_python` that of the older Kimi CLI.

use super::kimi_python::{self, Wire};
use super::neighbours::{Neighbours, folders, session_in};
use super::session::{self, Agent};
use super::text::{add_blocks, text_of};
use crate::format::*;
use crate::turn::{Turn, TurnKind};

pub const FORMAT: &str = "kimi";

#[derive(Default)]
pub struct Kimi {
    model: Option<String>,
    /// The id of the current step. One whose request fails has nothing else, and is no turn.
    step: Vec<u8>,
    steps: usize,
    has_random_step: bool,
    python: Wire,
}

impl Agent for Kimi {
    const FORMAT: &str = FORMAT;
    const NAME: &str = "kimi";

    fn recognises(record: Json<'_>) -> bool {
        let [kind, message] = record.pick(["type", "message"]);
        kind.is("metadata") && record.get("protocol_version").exists()
            || kind.is_any(&["turn.prompt", "context.append_loop_event"])
            || message.get("type").is_any(&["TurnBegin", "StepBegin"])
                && message.get("payload").is_object()
    }

    fn open(&mut self, run: &mut Run, found: &mut Found) {
        if run.name != "wire" {
            return;
        }
        let folders = folders(found);
        let is_nested = folders.get(1).is_some_and(|it| it == "agents" || it == "subagents");
        let home = if is_nested { &folders[2..] } else { &folders[..] };
        let session = session_in(home);
        if is_nested && folders[0] != "main" {
            run.name.clone_from(&folders[0]);
            run.links.session = Some(format!("{session}/{}", run.name));
            run.links.parent = Some(session);
            return;
        }
        run.set_session(home.first().cloned());
        run.links.session = Some(session);
        if is_nested && let Some(state) = Neighbours::above(found, 2).document("state.json", found)
        {
            run.project = state.root().any(&["workDir", "cwd"]).label();
            run.links.is_fork = state.root().get("forkedFrom").exists();
        }
    }

    fn read(&mut self, run: &mut Run, record: Json<'_>, place: &Place) {
        let [kind, written] = record.pick(["type", "time"]);
        let (stamp, time) = (written.raw(), written.time());
        match kind.raw() {
            b"" => self.python.read(run, record, place),
            b"metadata" => {
                run.started = run.started.or(record.get("created_at").time());
                run.agent_version = run.agent_version.take().or(record.get("app_version").label());
            }
            b"config.update" | b"profile.bind" | b"llm.request" => {
                run.project = run.project.take().or(record.get("cwd").label());
                self.model = record.get("modelAlias").label().or(self.model.take());
            }
            b"turn.prompt" | b"turn.steer" => {
                let origin = record.get("origin");
                let is_users =
                    origin.get("kind").is("user") || origin.get("trigger").is("user-slash");
                if is_users || run.links.parent.is_some() {
                    run.prompt(None, stamp, time, &*text_of(record.get("input")));
                }
            }
            b"turn.cancel" => run.interruption(stamp, time),
            b"context.apply_compaction" => run.compaction(None, stamp, time),
            b"context.append_loop_event" => self.event(run, record.get("event"), written, place),
            b"usage.record" => self.usage(run, record, written),
            _ => {}
        }
    }

    fn close(&mut self, run: &mut Run) {
        self.python.close(run);
    }
}

impl Kimi {
    fn turn<'r>(&self, run: &'r mut Run, time: Option<i64>) -> &'r mut Turn {
        let id = if self.step.is_empty() { b"first" } else { &self.step[..] };
        let turn = session::reply(run, None, id, time, self.model.clone());
        turn.is_recognisable = self.has_random_step;
        turn
    }

    fn begin_step(&mut self, id: &[u8]) {
        self.steps += 1;
        self.has_random_step = id.len() >= RANDOM_ID_BYTES;
        self.step = if self.has_random_step { id.into() } else { self.steps.to_string().into() };
    }

    fn event(&mut self, run: &mut Run, event: Json<'_>, written: Json<'_>, place: &Place) {
        let (id, time) = (event.get("toolCallId").raw(), written.time());
        match event.get("type").raw() {
            b"step.begin" => self.begin_step(event.get("uuid").raw()),
            b"content.part" => add_blocks(self.turn(run, time), [event.get("part")].into_iter()),
            b"tool.call" => {
                add_blocks(self.turn(run, time), [event].into_iter());
                let [tool, arguments] = event.pick(["name", "args"]);
                let call = run.call(id, &tool.string(), arguments, place.clone());
                session::stamp(call, time, if self.has_random_step { &self.step } else { &[] });
            }
            b"tool.result" => {
                if let Some(call) = run.answer(id) {
                    let [output, failed] = event.get("result").pick(["output", "isError"]);
                    kimi_python::settle(call, &text_of(output), failed.is_true());
                    call.ended_at(time);
                }
            }
            _ => {}
        }
    }

    fn usage(&mut self, run: &mut Run, record: Json<'_>, written: Json<'_>) {
        let [model, usage, scope] = record.pick(["model", "usage", "usageScope"]);
        let keys = ["inputOther", "inputCacheRead", "inputCacheCreation", "output"];
        let tokens = session::reported(session::uncached(usage.pick(keys)));
        if scope.is("session") {
            let turn = run.turn(None, &[written.raw(), usage.raw()].concat());
            (turn.kind, turn.timestamp) = (TurnKind::Compaction, written.time());
            (turn.tokens, turn.model) = (tokens, model.label().map(Into::into));
            return;
        }
        self.model = model.label().or(self.model.take());
        if self.turn(run, written.time()).tokens != Tokens::default() {
            self.begin_step(&[]);
        }
        self.turn(run, written.time()).tokens = tokens;
    }
}
