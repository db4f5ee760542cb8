//! OpenHands 1.x: a conversation's folder with a file for each event, or an event on each line.

use std::path::Path;

use super::openhands_sdk_events::SdkConversation;
use crate::format::*;

pub const FORMAT: &str = "openhands_sdk";

#[derive(Default)]
pub struct Sdk {
    run: Option<Run>,
    conversation: SdkConversation,
}

fn is_base_state(record: Json<'_>) -> bool {
    record.at("agent.llm").is_object() && record.any(&["execution_status", "agent_status"]).exists()
}

impl Format for Sdk {
    fn recognises(record: Json<'_>) -> bool {
        let kind = record.get("kind");
        let is_event = kind.raw().ends_with(b"Event")
            || kind.is_any(&["UserRejectObservation", "Condensation", "CondensationRequest"]);
        let source = record.get("source").is_any(&["agent", "user", "environment", "hook"]);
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
        let run = self.run.get_or_insert_with(|| {
            let mut run = found.new_run(FORMAT, "openhands");
            run.set_session(home.map(stem).filter(|name| !name.is_empty()));
            let nest = home.map(folder).filter(|nest| nest.ends_with("subagents"));
            run.links.parent = nest.map(|nest| stem(folder(nest))).filter(|name| !name.is_empty());
            run
        });
        run.file = found.path.clone();
        match is_base_state(json) {
            true => self.conversation.read_saved_state(run, json),
            false => self.conversation.read(run, json, || record.place.clone()),
        }
    }

    fn finish(&mut self, found: &mut Found) {
        if let Some(mut run) = self.run.take() {
            self.conversation.finish(&mut run);
            run.file = self.run_folder(&run.file).map_or(run.file.clone(), Into::into);
            found.runs.push(run);
        }
    }
}
