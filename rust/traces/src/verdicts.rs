//! Verdict files, and which runs each of them judges.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::Skipped;
use super::formats::Format;
use super::found::Found;
use super::json::Json;
use super::records::Record;
use super::run::{Run, Tokens, folder, hash, stem};
use markov_base::Workers;
use markov_storage::{Location, real_path};

pub const FORMAT: &str = "verdicts";

/// The folders of a trial that hold what the agent wrote.
const AGENT_FOLDERS: &[&str] = &["agent", "agent-logs", "sessions"];
/// A folder with one of these in its name may hold verdicts for the traces beside it.
const VERDICT_FOLDERS: &[&str] = &["result", "log", "eval", "report", "verdict"];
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

#[derive(Serialize, Deserialize)]
pub struct Verdicts {
    #[serde(with = "markov_base::message::path")]
    file: Arc<Path>,
    content: Content,
}

impl Verdicts {
    pub fn by_task(self) -> Option<(HashMap<String, bool>, bool)> {
        match self.content {
            Content::Tasks { passed, others_failed } => Some((passed, others_failed)),
            Content::Trial(_) | Content::Summary => None,
        }
    }
}

#[derive(Serialize, Deserialize)]
enum Content {
    /// A SWE-bench report. One that lists only the passes fails every other task.
    Tasks { passed: HashMap<String, bool>, others_failed: bool },
    /// A Harbor trial's result, as a run without calls.
    Trial(Box<Run>),
    /// A job's summary, which repeats its trials.
    Summary,
}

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

/// The folders that could be the trial of this trace, nearest first.
fn trial_folders(trace: &Path) -> impl Iterator<Item = &Path> {
    let inside = trace.ancestors().filter(move |part| {
        part.file_name().is_some_and(|name| {
            AGENT_FOLDERS.iter().any(|folder| name == *folder)
                || *part == trace && name.as_encoded_bytes().starts_with(b"trajectory.")
        })
    });
    inside.map(folder)
}

/// The task that a SWE-bench report would know the run by.
fn task_of(run: &Run) -> Option<String> {
    let is_instance = |name: &String| {
        let number = name.rsplit_once('-').map(|(_, number)| number);
        name.contains("__") && number.is_some_and(|number| number.parse::<u64>().is_ok())
    };
    let from_file = || Some(stem(&run.file).trim_start_matches("rollout-").to_owned());
    run.task.clone().or_else(|| from_file().filter(is_instance))
}

fn absolute(path: &Path) -> PathBuf {
    let resolved = real_path(if path.as_os_str().is_empty() { Path::new(".") } else { path });
    resolved.unwrap_or_else(|| path.to_owned())
}

/// Verdict files in their usual places beside the traces, which the user did not name.
pub fn files_beside<'a>(
    runs: impl Iterator<Item = &'a Run>,
    given: &[&Location],
    workers: &Workers<'_>,
) -> markov_base::Result<Vec<Location>> {
    let given: HashMap<&Path, _> = given.iter().map(|&file| (&**file, file.store())).collect();
    let mut places = BTreeMap::new();
    for run in runs.filter(|run| run.passed.is_none()) {
        let store = given.get(&*run.file).copied().flatten();
        places.extend(usual_places(run).into_iter().map(|path| (path, store)));
    }
    places.retain(|path, _| !given.contains_key(path.as_path()));
    let found = workers.map(places, |(path, store)| Location::find(&path, store))?;
    Ok(found.into_iter().flatten().collect())
}

fn usual_places(run: &Run) -> Vec<PathBuf> {
    let mut places: Vec<_> = trial_folders(&run.file).map(|t| t.join("result.json")).collect();
    let Some(task) = task_of(run).filter(|task| !task.contains(['/', '\\'])) else { return places };
    let mut home = folder(&run.file);
    if home.ends_with(&task) {
        places.push(home.join("report.json"));
        home = folder(home);
    }
    places.extend([home.join("results.json"), home.join(format!("{task}.report.json"))]);
    places.push(run.file.with_file_name(format!("{task}.report.json")));
    if home.ends_with("trajs") {
        places.push(folder(home).join("results").join("results.json"));
        places.push(folder(home).join("logs").join(&task).join("report.json"));
    }
    places
}

pub fn join(runs: &mut [Run], verdicts: &[Verdicts], skipped: &mut Vec<Skipped>) {
    if verdicts.is_empty() {
        return;
    }
    let mut resolved = HashMap::new();
    let mut locate = |file: &Path| {
        let home = resolved.entry(folder(file).to_owned()).or_insert_with_key(|f| absolute(f));
        home.join(file.file_name().unwrap_or_default())
    };
    let traces: Vec<_> = runs.iter().map(|run| locate(&run.file)).collect();
    let files: Vec<_> = verdicts.iter().map(|verdicts| locate(&verdicts.file)).collect();
    let mut trials = HashMap::new();
    let mut reports = Reports::new(&traces);
    for (verdicts, file) in verdicts.iter().zip(&files) {
        match &verdicts.content {
            Content::Trial(trial) => drop(trials.insert(folder(file), trial)),
            Content::Tasks { passed, others_failed } => reports.add(file, passed, *others_failed),
            Content::Summary => {}
        }
    }
    let traced = &reports.trace_folders;
    for (verdicts, file) in verdicts.iter().zip(&files) {
        // Such trials have mostly failed, so the pass rate of the rest is too high.
        if matches!(verdicts.content, Content::Trial(_)) && !traced.contains(folder(file)) {
            let reason = "this trial has a result but no trace, so it is not counted";
            skipped.push(Skipped::new(&verdicts.file, None, reason.into()));
        }
    }
    for (run, trace) in runs.iter_mut().zip(&traces) {
        if let Some(trial) = trial_folders(trace).find_map(|folder| trials.get(folder)) {
            judge_trial(run, trial);
        } else if let Some(task) = task_of(run).filter(|_| run.passed.is_none()) {
            match reports.verdict(trace, &task) {
                Ok(None) => {}
                Ok(passed) => (run.passed, run.task) = (passed, Some(task)),
                Err(reason) => skipped.push(Skipped::new(&run.file, None, reason)),
            }
        }
    }
}

fn judge_trial(run: &mut Run, trial: &Run) {
    run.links.trial = trial.links.trial;
    (run.passed, run.score) = (trial.passed, trial.score);
    run.task = trial.task.clone().or(run.task.take());
    run.exit_status = trial.exit_status.clone().or(run.exit_status.take());
    run.agent = run.agent.take().or(trial.agent.clone());
    run.model = run.model.take().or(trial.model.clone());
    if run.links.parent.is_none() {
        run.name.clone_from(&trial.name);
        // The trial's totals cover all its files, so only a file that is alone may borrow them.
        if run.links.continued_in.is_none() && run.tokens() == Tokens::default() {
            run.totals = trial.totals;
            run.cost_usd = run.cost_usd.or(trial.cost_usd);
        }
    }
}

struct Report<'a> {
    file: &'a Path,
    passed: bool,
}

/// SWE-bench reports by their home: the nearest folder above them that has traces in it.
struct Reports<'a> {
    /// Each folder with traces somewhere inside.
    trace_folders: HashSet<&'a Path>,
    by_task: HashMap<(&'a Path, &'a str), Vec<Report<'a>>>,
    for_other_tasks: HashMap<&'a Path, Vec<Report<'a>>>,
}

impl<'a> Reports<'a> {
    fn new(traces: &'a [PathBuf]) -> Self {
        let trace_folders = traces.iter().flat_map(|trace| folder(trace).ancestors()).collect();
        Self { trace_folders, by_task: HashMap::new(), for_other_tasks: HashMap::new() }
    }

    fn add(&mut self, file: &'a Path, verdicts: &'a HashMap<String, bool>, others_failed: bool) {
        let below_home = file.ancestors().find(|part| self.trace_folders.contains(folder(part)));
        let Some(below_home) = below_home else { return };
        let name = below_home.file_name().unwrap_or_default().to_string_lossy();
        let for_verdicts = VERDICT_FOLDERS.iter().any(|word| name.to_lowercase().contains(word));
        // Any other folder is another experiment, whose traces were not given.
        if below_home != file && !for_verdicts && !verdicts.contains_key(&*name) {
            return;
        }
        let home = folder(below_home);
        for (task, &passed) in verdicts {
            self.by_task.entry((home, task)).or_default().push(Report { file, passed });
        }
        if others_failed {
            self.for_other_tasks.entry(home).or_default().push(Report { file, passed: false });
        }
    }

    fn verdict(&self, trace: &'a Path, task: &'a str) -> Result<Option<bool>, String> {
        for home in folder(trace).ancestors() {
            let named = self.by_task.get(&(home, task)).map_or(&[][..], Vec::as_slice);
            let others = self.for_other_tasks.get(home).into_iter().flatten();
            // `eval/a/…` and `eval/b/…` judge `trajs/a/…` and `trajs/b/…`.
            let rank = |report: &Report<'_>| {
                let below = report.file.strip_prefix(home).unwrap_or(report.file);
                let folders = folder(trace).strip_prefix(home).unwrap_or(home);
                let names = |name: &std::ffi::OsStr| {
                    let name = name.to_string_lossy();
                    let words = below.iter().map(|part| part.to_string_lossy());
                    name != task && { words }.any(|w| w == name || has_word(&w, &name))
                };
                let is_named = named.iter().any(|other| std::ptr::eq(other, report));
                (folders.iter().filter(|name| names(name)).count(), is_named)
            };
            let reports: Vec<_> = named.iter().chain(others).map(|r| (rank(r), r)).collect();
            let Some(&(best, first)) = reports.iter().max_by_key(|(rank, _)| *rank) else {
                continue;
            };
            return match reports.iter().find(|(rank, r)| *rank == best && r.passed != first.passed)
            {
                None => Ok(Some(first.passed)),
                Some((_, second)) => Err(format!(
                    "left without a verdict, since {} and {} disagree on {task}",
                    second.file.display(),
                    first.file.display()
                )),
            };
        }
        Ok(None)
    }
}

/// Whether `word` stands between dots in a file name such as `MODEL.RUN.json`.
fn has_word(name: &str, word: &str) -> bool {
    format!(".{name}").contains(&format!(".{word}."))
}
