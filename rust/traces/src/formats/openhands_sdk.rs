//! OpenHands 1.x: a conversation's folder with a file for each event, or an event on each line.

use std::path::Path;

use crate::format::*;

pub const FORMAT: &str = "openhands_sdk";

#[derive(Default)]
pub struct Sdk {
    run: Option<Run>,
}

fn is_base_state(record: Json<'_>) -> bool {
    record.at("agent.llm").is_object() && record.any(&["execution_status", "agent_status"]).exists()
}

impl Format for Sdk {
    fn recognises(record: Json<'_>) -> bool {
        let is_event = record.get("kind").raw().ends_with(b"Event");
        let source = record.get("source").is_any(&["agent", "user", "environment"]);
        source && (is_event || record.get("llm_response_id").exists()) || is_base_state(record)
    }

    fn has_other_records(&self) -> bool {
        true
    }

    fn run_folder<'a>(&self, file: &'a Path) -> Option<&'a Path> {
        let (name, home) = (stem(file), folder(file));
        let is_piece = name.starts_with("event-") || name == "base_state";
        is_piece.then(|| if home.ends_with("events") { folder(home) } else { home })
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let (json, home) = (record.json, self.run_folder(&found.path));
        let run = self.run.get_or_insert_with(|| found.new_run(FORMAT, "openhands"));
        run.set_session(home.map(stem).filter(|name| !name.is_empty()));
        run.file = found.path.clone();
        if is_base_state(json) {
            run.note_model(json.at("agent.llm.model"));
            run.exit_status = json.any(&["execution_status", "agent_status"]).label();
            take_stats(run, json.get("stats"));
        }
        event(run, json, record.place.clone());
    }

    fn finish(&mut self, found: &mut Found) {
        if let Some(mut run) = self.run.take() {
            run.file = self.run_folder(&run.file).map_or(run.file.clone(), Into::into);
            found.runs.push(run);
        }
    }
}

/// The agent's model comes first; a condenser's may follow.
fn take_stats(run: &mut Run, stats: Json<'_>) {
    let (mut tokens, mut cost) = (Tokens::default(), None);
    for (_, metrics) in stats.get("usage_to_metrics").members() {
        run.note_model(metrics.get("model_name"));
        (run.totals, run.cost_usd) = Default::default();
        take_metrics(run, metrics);
        tokens = tokens.plus(run.totals);
        add_cost(&mut cost, run.cost_usd);
        (run.totals, run.cost_usd) = (tokens, cost);
    }
}

pub fn event(run: &mut Run, event: Json<'_>, place: Place) {
    let [kind, id, timestamp, observation] =
        event.pick(["kind", "tool_call_id", "timestamp", "observation"]);
    match &*kind.string() {
        "ActionEvent" => {
            let arguments = event.get("action").or(event.at("tool_call.arguments"));
            let call = run.call(id.raw(), &event.get("tool_name").string(), arguments, place);
            call.timestamp = timestamp.time();
        }
        "ObservationEvent" | "AgentErrorEvent" => {
            let Some(call) = run.answer(id.raw()) else { return };
            let code = observation.get("exit_code").int();
            let failed = kind.is("AgentErrorEvent")
                || observation.get("is_error").is_true()
                || code.is_some_and(|code| code != 0);
            let output = observation.any(&["content", "output"]).or(event.get("error"));
            call.settle(Some(failed), code, output);
            call.ended_at(timestamp.time());
        }
        "ConversationErrorEvent" => run.exit_status = event.get("code").label(),
        "ConversationStateUpdateEvent" if event.get("key").is("stats") => {
            take_stats(run, event.get("value"));
        }
        "ConversationStateUpdateEvent" if event.get("key").is("execution_status") => {
            // The code of the error says more than the status that follows it.
            let status = event.get("value");
            if !status.is("error") || run.exit_status.as_ref().is_none_or(|s| s == "running") {
                run.exit_status = status.label();
            }
        }
        _ => {}
    }
}

pub fn take_metrics(run: &mut Run, metrics: Json<'_>) {
    // Zero stands for a price that is not known.
    run.cost_usd = metrics.get("accumulated_cost").float().filter(|&c| c > 0.0).or(run.cost_usd);
    run.totals = Tokens::of_usage(metrics.get("accumulated_token_usage")).or(run.totals);
}
