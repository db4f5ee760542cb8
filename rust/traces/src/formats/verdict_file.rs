//! The results that SWE-bench, Harbor and Terminal-Bench write beside traces.

use hashbrown::HashMap;

use super::trial_result;
use crate::format::*;
use crate::run::Submission;
use crate::verdicts::{Content, TaskResult, Verdicts};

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
const PASSED_LISTS: &[&str] = &["resolved", "resolved_ids"];
const NO_PATCH_LISTS: &[&str] = &["empty_patch_ids", "no_generation"];

#[derive(Default)]
pub struct VerdictFile;

fn is_summary(record: Json<'_>) -> bool {
    record.get("n_total_trials").exists() && record.get("stats").is_object()
}

/// In the Common Test Report Format, which Harbor's verifiers write.
fn is_test_report(record: Json<'_>) -> bool {
    let results = record.get("results");
    results.get("tool").is_object() && results.at("summary.passed").exists()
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
            || trial_result::is_trial(record)
            || is_summary(record)
            || is_test_report(record)
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let json = record.json;
        let content = if trial_result::is_trial(json) {
            Content::Trial(Box::new(trial_result::trial(json, found)))
        } else if is_summary(json) {
            Content::Summary
        } else if is_test_report(json) {
            let count = |which| u32::try_from(json.at("results.summary").get(which).int()?).ok();
            let (tests_passed, tests_failed) = (count("passed"), count("failed"));
            Content::Tests(Submission { tests_passed, tests_failed, ..Submission::default() })
        } else if is_bare_report(json) {
            let name = stem(&found.path);
            let task = json.get("instance_id").label();
            let task = task.or(name.strip_suffix(".report").map(Into::into));
            let task = task.unwrap_or_else(|| {
                folder(&found.path).file_name().unwrap_or_default().to_string_lossy().into()
            });
            let results = HashMap::from_iter([(task, task_result(json))]);
            Content::Tasks { results, others_failed: false }
        } else if is_batch(json) {
            let others_failed = !json.any(&["unresolved_ids", "submitted_ids"]).exists();
            Content::Tasks { results: batch_results(json), others_failed }
        } else {
            let results = json.members().map(|(task, it)| (task.string().into(), task_result(it)));
            Content::Tasks { results: results.collect(), others_failed: false }
        };
        found.verdicts.push(Verdicts { file: found.path.clone(), content });
    }
}

pub fn task_result(report: Json<'_>) -> TaskResult {
    let tests = |path| {
        let list = report.get("tests_status").at(path);
        list.is_list().then(|| list.items().count() as u32)
    };
    let submission = Submission {
        has_patch: report.get("patch_exists").bool(),
        patch_applied: report.get("patch_successfully_applied").bool(),
        tests_passed: tests("FAIL_TO_PASS.success"),
        tests_failed: tests("FAIL_TO_PASS.failure"),
        tests_broken: tests("PASS_TO_PASS.failure"),
    };
    TaskResult { passed: report.get("resolved").is_true(), submission }
}

fn batch_results(report: Json<'_>) -> HashMap<String, TaskResult> {
    let listed = |lists: &'static [&str]| {
        lists.iter().flat_map(move |list| report.get(list).items().filter_map(Json::label))
    };
    // Only a report that lists the empty patches tells that the others were not.
    let has_patch = report.any(NO_PATCH_LISTS).is_list().then_some(true);
    let submission = Submission { has_patch, ..Submission::default() };
    let with = |passed| move |task| (task, TaskResult { passed, submission });
    let mut results: HashMap<_, _> = listed(FAILED_LISTS).map(with(false)).collect();
    // These were submitted, but have not been evaluated yet.
    listed(&["pending_ids"]).for_each(|task| _ = results.remove(&task));
    results.extend(listed(PASSED_LISTS).map(with(true)));
    let mut note = |lists, write: fn(&mut Submission)| {
        for task in listed(lists) {
            results.get_mut(&task).into_iter().for_each(|result| write(&mut result.submission));
        }
    };
    note(NO_PATCH_LISTS, |it| it.has_patch = Some(false));
    note(&["applied"], |it| it.patch_applied = Some(true));
    note(&["no_apply"], |it| it.patch_applied = Some(false));
    results
}
