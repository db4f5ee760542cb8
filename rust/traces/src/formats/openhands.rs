//! OpenHands 0.x: a list of events, a file for each event, or the `output.jsonl` of an evaluation
//! or of the issue resolver.

use std::path::Path;

use hashbrown::HashSet;

use super::chat::row;
use super::openhands_events::{History, exit_status};
use super::openhands_metrics::{ModelRequest, Spent, give_to_turns};
use super::openhands_sdk_events::SdkConversation;
use crate::format::*;
use crate::run::Submission;
use crate::turn::TurnKind;

pub const FORMAT: &str = "openhands";

#[derive(Default)]
pub struct OpenHands {
    run: Option<Run>,
    history: History,
}

fn is_event(json: Json<'_>) -> bool {
    let is_action = json.get("action").is_text() && json.get("args").is_object();
    let is_observation = json.get("observation").is_text() && json.get("extras").is_object();
    (is_action || is_observation) && json.get("source").is_text()
}

fn is_resolvers(json: Json<'_>) -> bool {
    json.at("issue.number").exists() && json.get("issue_type").is_text()
}

impl Format for OpenHands {
    fn recognises(record: Json<'_>) -> bool {
        let first = record.get("history").first();
        // SWE-Gym's rows keep an evaluation's result beside the messages.
        let is_evaluation = record.get("instance_id").exists()
            && (first.exists() || row::list_in(record).is_none_or(|list| list.0 == "history"))
            && (record.get("test_result").is_object()
                || record.at("metadata.agent_class").exists());
        is_event(record)
            || is_event(first)
            || is_event(first.first())
            || is_evaluation
            || is_resolvers(record)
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
        if json.any(&["instance_id", "history", "issue_type"]).exists() {
            let run = whole_run(record, found.new_run(FORMAT, "openhands"));
            return found.runs.push(run);
        }
        let store = self.run_folder(&found.path);
        let run = self.run.get_or_insert_with(|| found.new_run(FORMAT, "openhands"));
        run.set_session(store.map(stem));
        run.file = found.path.clone();
        // The store's cache pages repeat its events.
        if !folder(&found.path).ends_with("event_cache") || store.is_none() {
            self.history.read(run, json, || record.place.clone());
        }
    }

    fn finish(&mut self, found: &mut Found) {
        if let Some(mut run) = self.run.take() {
            self.history.finish(&mut run);
            found.runs.push(run);
        }
    }
}

fn whole_run(record: &Record<'_>, mut run: Run) -> Run {
    let json = record.json;
    run.set_task(json.get("instance_id").label());
    run.note_model(json.at("metadata.llm_config.model").or(json.at("metadata.llm.model")));
    run.project = json.at("instance.repo").label();
    if is_resolvers(json) {
        let [owner, name, number] = json.get("issue").pick(["owner", "repo", "number"]);
        let repository = format!("{}/{}", owner.string(), name.string());
        run.set_task(Some(format!("{repository}#{}", number.string())));
        run.project = Some(repository);
    }
    let (mut history, mut conversation) = (History::default(), SdkConversation::default());
    for (index, entry) in json.get("history").items().enumerate() {
        // The oldest files pair each action with its observation.
        for entry in entry.items().chain(entry.is_object().then_some(entry)) {
            let place = || record.place.within("history", index);
            match entry.get("kind").is_text() {
                true => conversation.read(&mut run, entry, place),
                false => history.read(&mut run, entry, place),
            }
        }
    }
    history.finish(&mut run);
    conversation.finish(&mut run);
    take_metrics(&mut run, json.get("metrics"));
    run.exit_status = json.get("error").label().map(exit_status).or(run.exit_status);
    // The resolver's `success` is a model's guess, and no verdict.
    let report = json.get("report").or(json.at("test_result.report"));
    run.passed = report.get("resolved").or(json.at("test_result.report.resolved")).bool();
    run.submission = submission(json.at("test_result.git_patch").or(json.get("git_patch")), report);
    run
}

fn take_metrics(run: &mut Run, metrics: Json<'_>) {
    let (mut total, requests) = (Spent::accumulated(metrics), ModelRequest::all_in(metrics));
    if !total.has_tokens() && !requests.is_empty() {
        total.tokens = requests.iter().fold(total.tokens, |sum, it| sum.plus(it.spent.tokens));
    }
    let mut summaries = Vec::new();
    if !requests.is_empty() && metrics.get("condenser").first().exists() {
        // Some versions keep the condenser's requests out of the run's metrics.
        let mut counted: HashSet<_> = requests.iter().map(|request| request.key).collect();
        let mut before = Spent::default();
        for note in metrics.get("condenser").items() {
            let mut request = ModelRequest::of_response(note.get("response"));
            let so_far = Spent::accumulated(note.get("metrics"));
            request.spent.cost_usd = so_far.since(before).cost_usd;
            before = so_far;
            if request.spent.has_tokens() && counted.insert(request.key) {
                total = total.plus(request.spent);
                summaries.push(request);
            }
        }
    }
    total.state_as_totals(run);
    if run.keeps_details() {
        give_to_turns(run, requests, TurnKind::Reply);
        give_to_turns(run, summaries, TurnKind::Compaction);
    }
}

fn submission(patch: Json<'_>, report: Json<'_>) -> Submission {
    let flag = |name| report.get(name).bool();
    let count = |group, result| {
        let tests = report.get("tests_status").get(group).get(result);
        tests.is_list().then(|| tests.items().count() as u32)
    };
    let has_patch = patch.is_text().then(|| !patch.string().trim().is_empty());
    let has_patch = has_patch.or(flag("empty_generation").map(|is_empty| !is_empty));
    // No failure to apply is reported where nothing was tried, either.
    let was_tried = flag("empty_generation") != Some(true) && flag("error_eval") != Some(true);
    let applied = flag("failed_apply_patch").map(|it| !it).filter(|&applied| was_tried || !applied);
    Submission {
        has_patch,
        patch_applied: flag("patch_successfully_applied").or(applied),
        tests_passed: count("FAIL_TO_PASS", "success"),
        tests_failed: count("FAIL_TO_PASS", "failure"),
        tests_broken: count("PASS_TO_PASS", "failure"),
    }
}
