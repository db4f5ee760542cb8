//! OpenHands 0.x: a list of events, a file for each event, or an evaluation's `output.jsonl`.

use std::path::Path;

use super::openhands_sdk::take_metrics;
use crate::format::*;

pub const FORMAT: &str = "openhands";

const NOT_CALLS: &[&str] = &[
    "message",
    "system",
    "recall",
    "change_agent_state",
    "null",
    "condensation",
    "agent_state_changed",
];

#[derive(Default)]
pub struct OpenHands {
    run: Option<Run>,
}

fn is_event(json: Json<'_>) -> bool {
    let is_action = json.get("action").is_text() && json.get("args").is_object();
    let is_observation = json.get("observation").is_text() && json.get("extras").is_object();
    (is_action || is_observation) && json.get("source").is_text()
}

impl Format for OpenHands {
    fn recognises(record: Json<'_>) -> bool {
        let first = record.get("history").first();
        let is_evaluation = record.get("instance_id").exists()
            && (record.get("test_result").is_object()
                || record.at("metadata.agent_class").exists());
        is_event(record) || is_event(first) || is_event(first.first()) || is_evaluation
    }

    fn has_other_records(&self) -> bool {
        self.run.is_some()
    }

    fn run_folder<'a>(&self, file: &'a Path) -> Option<&'a Path> {
        let is_numbered = stem(file).split('-').all(|part| part.parse::<u64>().is_ok());
        let in_store = ["events", "event_cache"].iter().any(|name| folder(file).ends_with(name));
        (is_numbered && in_store).then(|| folder(folder(file)))
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let json = record.json;
        if !json.get("instance_id").exists() && !json.get("history").exists() {
            let store = self.run_folder(&found.path);
            let run = self.run.get_or_insert_with(|| found.new_run(FORMAT, "openhands"));
            run.set_session(store.map(stem));
            run.file = found.path.clone();
            // The store's cache pages repeat its events.
            if !folder(&found.path).ends_with("event_cache") || store.is_none() {
                event(run, json, record.place.clone());
            }
            return;
        }
        let mut run = found.new_run(FORMAT, "openhands");
        run.set_task(json.get("instance_id").label());
        run.note_model(json.at("metadata.llm_config.model"));
        for (index, entry) in json.get("history").items().enumerate() {
            // The oldest files pair each action with its observation.
            for entry in entry.items().chain(entry.is_object().then_some(entry)) {
                let place = record.place.within("history", index);
                event(&mut run, entry, place.clone());
                super::openhands_sdk::event(&mut run, entry, place);
            }
        }
        take_metrics(&mut run, json.get("metrics"));
        run.exit_status = json.get("error").label().map(exit_status).or(run.exit_status);
        run.passed = json.at("report.resolved").or(json.at("test_result.report.resolved")).bool();
        found.runs.push(run);
    }

    fn finish(&mut self, found: &mut Found) {
        found.runs.extend(self.run.take());
    }
}

/// The first sentence of the error, which goes on with counts that differ from run to run.
fn exit_status(error: String) -> String {
    let sentence = error.lines().next().unwrap_or_default().split(". ").next().unwrap_or_default();
    sentence.chars().take(200).collect()
}

fn event(run: &mut Run, event: Json<'_>, place: Place) {
    let [action, observation, args, extras, metadata, timestamp] =
        event.pick(["action", "observation", "args", "extras", "tool_call_metadata", "timestamp"]);
    take_metrics(run, event.get("llm_metrics"));
    if action.is_text() && event.get("source").is("agent") && !action.is_any(NOT_CALLS) {
        let response = metadata.get("model_response");
        run.note_model(response.get("model"));
        let reply = hash(&[response.get("id").raw()]);
        if response.exists() {
            run.turn(None, &reply.to_le_bytes()).tokens = Tokens::of_usage(response.get("usage"));
        }
        let tool = metadata.get("function_name").or(action).string();
        let mut arguments = Arguments::of(&tool, args, true);
        if action.is_any(&["read", "edit", "write"]) {
            let verb = if action.is("read") { "view".into() } else { editor_verb(args) };
            arguments.input = format!("{verb} {}", args.get("path").string()).into();
            arguments.on_file = true;
        }
        let call = run.call_with(event.get("id").raw(), &tool, arguments, place);
        call.timestamp = timestamp.time();
        if action.is("finish") {
            run.exit_status = action.label();
        }
    } else if observation.is("agent_state_changed") && extras.get("agent_state").is("error") {
        run.exit_status = Some(extras.get("reason").label().map_or("error".into(), exit_status));
    } else if observation.is_text()
        && !observation.is_any(NOT_CALLS)
        && let Some(call) = run.answer(event.get("cause").raw())
    {
        let code = extras.at("metadata.exit_code").or(extras.get("exit_code")).int();
        let content = event.get("content");
        let failed = code.is_some_and(|code| code != 0)
            || observation.is("error")
            || content.raw().starts_with(b"ERROR");
        call.settle(Some(failed), code, content);
        call.ended_at(timestamp.time());
    }
}

/// Older files keep the editor's command only inside the Python that ran it.
fn editor_verb(args: Json<'_>) -> String {
    let code = args.get("translated_ipython_code").string();
    let quoted = code.split_once("'command': '").and_then(|(_, rest)| rest.split_once('\''));
    args.get("command").label().unwrap_or(quoted.map_or("str_replace", |(verb, _)| verb).into())
}
