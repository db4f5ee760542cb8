//! Google's Agent Development Kit: a session, its events alone, or the results of an evaluation.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use super::listed::Dialect;
use super::parts;
use crate::format::*;

#[derive(Default)]
pub struct Adk {
    seen: HashSet<u64>,
}

impl Dialect for Adk {
    const FORMAT: &str = "google_adk";
    const PATHS: &[&str] =
        &["events", "session.events", "session_details.events", "sessionDetails.events"];

    fn is_message(json: Json<'_>) -> bool {
        json.get("author").is_text()
            && (json.any(&["invocation_id", "invocationId"]).is_text()
                || json.get("actions").is_object() && json.at("content.parts").is_list())
    }

    fn read(&mut self, run: &mut Run, event: Json<'_>, place: Place) {
        let [id, author, content, time] = event.pick(["id", "author", "content", "timestamp"]);
        let (parts, time) = (content.get("parts"), time.time());
        // The pieces of a streamed reply come again as a whole.
        let is_piece = event.get("partial").or(event.at("options.partial")).is_true();
        if is_piece || !self.seen.insert(hash(&[event.raw()])) {
            return;
        }
        // Agents that take turns are one sequence. Those that run side by side have a branch each.
        let branch = event.get("branch").label().filter(|branch| branch.contains('.'));
        let agent = branch.map(Arc::<str>::from);
        let usage = event.any(&["usage_metadata", "usageMetadata"]);
        if event.at("actions.compaction").is_object() {
            run.tells_compactions = true;
            run.compaction(agent.as_ref(), id.raw(), time);
        } else if author.is("user") {
            let text = parts::text(parts);
            if !text.is_empty() {
                run.prompt(None, id.raw(), time, &*text);
            }
        } else if usage.exists() || !content.get("role").is("user") && parts::are_a_reply(parts) {
            let model = event.any(&["model_version", "modelVersion"]);
            run.note_model(model);
            run.exit_status = None;
            let turn = run.turn(agent.as_ref(), id.raw());
            (turn.timestamp, turn.model) = (time, model.label().map(Into::into));
            turn.tokens = parts::tokens_of(usage).or(turn.tokens);
            turn.tokens.cache_write =
                event.any(&["cache_creation_token_count", "cacheCreationTokenCount"]).int();
            parts::reply(run, parts, time, &place);
        }
        parts::results(run, parts, time);
        if event.get("interrupted").is_true() {
            run.tells_interruptions = true;
            run.interruption(id.raw(), time);
        }
        let error = event.any(&["error_code", "errorCode"]).label();
        run.exit_status = error.or(run.exit_status.take());
    }

    fn describe(run: &mut Run, record: Json<'_>) {
        let session = record.any(&["session", "session_details", "sessionDetails"]).or(record);
        run.set_session(session.get("id").label());
        run.agent = session.any(&["app_name", "appName"]).label();
        run.set_task(record.any(&["eval_id", "evalId"]).label().or(run.task.clone()));
        run.passed = match record.any(&["final_eval_status", "finalEvalStatus"]).raw() {
            b"1" | b"PASSED" => Some(true),
            b"2" | b"FAILED" => Some(false),
            _ => run.passed,
        };
        add_logged_responses(run, session.get("event_logs"));
    }

    fn runs_in(record: Json<'_>) -> Option<(&'static str, Json<'_>)> {
        let lists = ["eval_case_results", "evalCaseResults"].map(|key| (key, record.get(key)));
        lists.into_iter().find(|(_, cases)| cases.is_list())
    }
}

/// The first versions kept the model and its usage apart from the events.
fn add_logged_responses(run: &mut Run, logs: Json<'_>) {
    let by_event: HashMap<_, _> =
        logs.items().map(|log| (hash(&[log.get("event_id").raw()]), log)).collect();
    for turn in &mut run.turns {
        let Some(log) = by_event.get(&turn.key) else { continue };
        let model = log.at("model_response.model_version").or(log.at("model_request.model"));
        turn.tokens = turn.tokens.or(parts::tokens_of(log.at("model_response.usage_metadata")));
        turn.model = model.label().map(Into::into);
        run.model = run.model.take().or(model.label());
    }
}
