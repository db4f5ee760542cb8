//! The results that SWE-bench and Harbor write beside traces.

use hashbrown::HashMap;

use crate::format::*;
use crate::verdicts::{Content, FORMAT, Verdicts};

const FAILED_LISTS: &[&str] = &[
    "unresolved_ids",
    "error_ids",
    "empty_patch_ids",
    "submitted_ids",
    "completed_ids",
    "unresolved",
    "generated",
    "no_generation",
    "no_logs",
];

#[derive(Default)]
pub struct VerdictFile;

fn is_trial(record: Json<'_>) -> bool {
    let has = |keys: &[&str]| record.members().any(|(key, _)| key.is_any(keys));
    record.get("verifier_result").is_object()
        || has(&["trial_name"]) && has(&["verifier_result", "exception_info", "failure_mode"])
}

fn is_summary(record: Json<'_>) -> bool {
    record.get("n_total_trials").exists() && record.get("stats").is_object()
}

/// One task's report, taken out of the object that names the task.
fn is_bare_report(record: Json<'_>) -> bool {
    record.get("resolved").bool().is_some()
        && record.any(&["patch_exists", "tests_status"]).exists()
        && !record.get("run_id").exists()
}

fn is_batch(record: Json<'_>) -> bool {
    let passes = record.any(&["resolved_ids", "resolved"]);
    passes.is_list() && passes.items().all(Json::is_text)
}

impl Format for VerdictFile {
    fn recognises(record: Json<'_>) -> bool {
        let judged = |(_, report): (_, Json<'_>)| report.get("resolved").bool().is_some();
        let is_report = record.members().next().is_some() && record.members().all(judged);
        is_report
            || is_bare_report(record)
            || is_batch(record)
            || is_trial(record)
            || is_summary(record)
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let json = record.json;
        let content = if is_trial(json) {
            Content::Trial(Box::new(trial(json, found)))
        } else if is_summary(json) {
            Content::Summary
        } else if is_bare_report(json) {
            let name = stem(&found.path);
            let task = json.get("instance_id").label();
            let task = task.or(name.strip_suffix(".report").map(Into::into));
            let task = task.unwrap_or_else(|| stem(folder(&found.path)));
            let passed = HashMap::from_iter([(task, json.get("resolved").is_true())]);
            Content::Tasks { passed, others_failed: false }
        } else if is_batch(json) {
            let listed = |list: &str, passed| {
                json.get(list).items().filter_map(Json::label).map(move |task| (task, passed))
            };
            let failed = FAILED_LISTS.iter().flat_map(|list| listed(list, false));
            let passed = failed.chain(listed("resolved", true)).chain(listed("resolved_ids", true));
            let others_failed = !json.any(&["unresolved_ids", "submitted_ids"]).exists();
            Content::Tasks { passed: passed.collect(), others_failed }
        } else {
            let reports = json.members();
            let passed =
                reports.map(|(task, r)| (task.string().into(), r.get("resolved").is_true()));
            Content::Tasks { passed: passed.collect(), others_failed: false }
        };
        found.verdicts.push(Verdicts { file: found.path.clone(), content });
    }
}

fn trial(result: Json<'_>, found: &Found) -> Run {
    let mut run = found.new_run(FORMAT, &result.at("agent_info.name").string());
    let rewards = result.at("verifier_result.rewards");
    let only = rewards.members().next().filter(|_| rewards.members().count() == 1);
    let resolved = result.get("is_resolved").bool().map(f64::from);
    run.set_score(rewards.get("reward").or(only.unwrap_or_default().1).float().or(resolved));
    run.task = result.any(&["task_name", "task_id"]).label();
    run.name = result.get("trial_name").label().unwrap_or_else(|| stem(folder(&found.path)));
    run.note_model(
        result.at("agent_info.model_info.name").or(result.at("config.agent.model_name")),
    );
    let fault = result.at("exception_info.exception_type").or(result.get("failure_mode"));
    run.exit_status = fault.label().filter(|fault| fault != "unset" && fault != "none");
    run.cost_usd = result.at("agent_result.cost_usd").float();
    run.totals = Tokens::of(result.get("agent_result"), "n_input_tokens", "n_output_tokens");
    run.links.trial = Some(hash(&[run.name.as_bytes(), result.raw()]));
    run
}
