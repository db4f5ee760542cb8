//! What a row, or a wrapper around messages, says of its run.

use crate::format::*;
use crate::formats::benchmark::repository_of;
use crate::formats::usage;

// Keys joined by dots lead into objects. The best comes first.
const MODELS: &[&str] = &["model", "model_name", "model_name_or_path", "metadata.model"];
const TASKS: &[&str] = &["task_id", "instance_id", "task_name", "problem_id"];
const OWN_IDS: &[&str] = &["traj_id", "trajectory_id", "trial_name"];
const IDS: &[&str] = &["run_id", "trace_id"];
const SCORES: &[&str] = &["reward", "score"];
const VERDICTS: &[&str] =
    &["passed", "resolved", "is_resolved", "report.resolved", "test_result.report.resolved"];
const COSTS: &[&str] = &["cost_usd", "cost", "instance_cost"];
const OTHERS: &[&str] =
    &["task", "target", "variant", "agent", "exit_status", "trial", "repo", "usage"];
/// A column called `patch` is as often the task's reference solution.
pub const PATCHES: &[&str] =
    &["model_patch", "generated_patch", "git_patch", "rollout_patch", "test_result.git_patch"];
/// With [`PATCHES`], all that is read.
pub const MEMBERS: [&[&str]; 8] = [MODELS, TASKS, OWN_IDS, IDS, SCORES, VERDICTS, COSTS, OTHERS];
/// A longer `task` is its statement.
const ID_BYTES: usize = 200;

fn first_of<'a>(record: Json<'a>, paths: &[&str]) -> Json<'a> {
    paths.iter().map(|path| record.at(path)).find(|value| value.exists()).unwrap_or_default()
}

/// Whether the record is one whole attempt, and so no request that a later one repeats.
pub fn is_attempt(record: Json<'_>) -> bool {
    [TASKS, OWN_IDS, IDS, SCORES, VERDICTS].iter().any(|paths| first_of(record, paths).exists())
}

pub fn task(record: Json<'_>) -> Option<String> {
    let is_id = |task: &String| task.len() <= ID_BYTES && !task.contains(char::is_whitespace);
    first_of(record, TASKS).label().or_else(|| record.get("task").label().filter(is_id))
}

/// Any other number, such as -1, stands for a run that was not judged.
pub fn verdict(value: Json<'_>) -> Option<bool> {
    match value.raw() {
        b"true" | b"True" | b"1" | b"1.0" => Some(true),
        b"false" | b"False" | b"0" | b"0.0" => Some(false),
        _ => None,
    }
}

pub fn identify(run: &mut Run, record: Json<'_>) {
    let [target, variant, status, trial, repository] =
        record.pick(["target", "variant", "exit_status", "trial", "repo"]);
    let id = first_of(record, IDS).label();
    run.note_model(first_of(record, MODELS));
    // OpenHands names a batch of runs after its model and its limit.
    let in_id = || Some(id.as_ref()?.split_once("_maxiter_")?.0.to_owned());
    run.model = run.model.take().or_else(in_id);
    run.variant = variant.label();
    run.exit_status = status.label().or(run.exit_status.take());
    run.set_score(first_of(record, SCORES).float());
    run.passed = verdict(first_of(record, VERDICTS)).or(target.bool()).or(run.passed);
    run.set_task(task(record));
    run.project = repository.label().or_else(|| repository_of(run.task.as_ref()?));
    if let Some(trial) = trial.label() {
        run.name = format!("{}/{trial}", run.name);
    }
    if let Some(id) = first_of(record, OWN_IDS).label().or(id) {
        run.name = id;
    }
}

/// As [`identify`], with what only a whole attempt has.
pub fn describe(run: &mut Run, record: Json<'_>) {
    identify(run, record);
    let (usage, patch) = (record.get("usage"), first_of(record, PATCHES));
    run.agent = record.get("agent").label().or(run.agent.take());
    run.cost_usd = first_of(record, COSTS).float().or(run.cost_usd);
    if usage.exists() {
        run.totals = usage::tokens_of(usage).or(run.totals);
    }
    if patch.is_text() {
        let is_blank = patch.raw().len() < ID_BYTES && patch.string().trim().is_empty();
        run.submission.has_patch = Some(!is_blank);
    }
}

/// Some data sets give all the runs of a batch one id. Each is then named by its task too.
pub fn tell_batches_apart(runs: &mut [Run]) {
    let mut tasks = hashbrown::HashMap::<&str, (&Option<String>, bool)>::new();
    for run in runs.iter().filter(|run| run.task.is_some()) {
        let (first, is_shared) = tasks.entry(&run.name).or_insert((&run.task, false));
        *is_shared |= **first != run.task;
    }
    let shared =
        Vec::from_iter(runs.iter().map(|run| tasks.get(&*run.name).is_some_and(|it| it.1)));
    drop(tasks);
    for (run, _) in runs.iter_mut().zip(shared).filter(|it| it.1) {
        if let Some(task) = &run.task {
            run.name = format!("{task}/{}", run.name);
        }
    }
}
