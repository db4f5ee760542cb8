//! Which runs each verdict file judges.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::damage::Damage;
use super::file_name::{folder, stem};
use super::run::Run;
use super::tokens::Tokens;
use markov_base::{Facts, Fault, Workers};
use markov_storage::{Location, real_path};

pub const FORMAT: &str = "verdicts";

/// The folders of a trial that hold what the agent wrote.
const AGENT_FOLDERS: &[&str] = &["agent", "agent-logs", "sessions"];
/// A folder with one of these in its name may hold verdicts for the traces beside it.
const VERDICT_FOLDERS: &[&str] = &["result", "log", "eval", "report", "verdict"];

#[derive(Serialize, Deserialize)]
pub struct Verdicts {
    #[serde(with = "markov_base::message::path")]
    pub file: Arc<Path>,
    pub content: Content,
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
pub enum Content {
    /// A SWE-bench report. One that lists only the passes fails every other task.
    Tasks { passed: HashMap<String, bool>, others_failed: bool },
    /// A Harbor trial's result, as a run without calls.
    Trial(Box<Run>),
    /// A job's summary, which repeats its trials.
    Summary,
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

pub fn join(runs: &mut [Run], verdicts: &[Verdicts], skipped: &mut Vec<Fault>) {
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
    let mut reports = TaskReports::new(&traces);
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
            skipped.push(Damage::TrialWithoutTrace.in_file(&verdicts.file));
        }
    }
    for (run, trace) in runs.iter_mut().zip(&traces) {
        if let Some(trial) = trial_folders(trace).find_map(|folder| trials.get(folder)) {
            judge_trial(run, trial);
        } else if let Some(task) = task_of(run).filter(|_| run.passed.is_none()) {
            match reports.verdict(trace, &task) {
                Ok(None) => {}
                Ok(passed) => (run.passed, run.task) = (passed, Some(task)),
                Err(reason) => skipped.push(reason.in_file(&run.file)),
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

struct TaskReport<'a> {
    file: &'a Path,
    passed: bool,
}

/// SWE-bench reports by their home: the nearest folder above them that has traces in it.
struct TaskReports<'a> {
    /// Each folder with traces somewhere inside.
    trace_folders: HashSet<&'a Path>,
    by_task: HashMap<(&'a Path, &'a str), Vec<TaskReport<'a>>>,
    for_other_tasks: HashMap<&'a Path, Vec<TaskReport<'a>>>,
}

impl<'a> TaskReports<'a> {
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
            self.by_task.entry((home, task)).or_default().push(TaskReport { file, passed });
        }
        if others_failed {
            self.for_other_tasks.entry(home).or_default().push(TaskReport { file, passed: false });
        }
    }

    fn verdict(&self, trace: &'a Path, task: &'a str) -> Result<Option<bool>, Damage> {
        for home in folder(trace).ancestors() {
            let named = self.by_task.get(&(home, task)).map_or(&[][..], Vec::as_slice);
            let others = self.for_other_tasks.get(home).into_iter().flatten();
            // `eval/a/…` and `eval/b/…` judge `trajs/a/…` and `trajs/b/…`.
            let rank = |report: &TaskReport<'_>| {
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
                Some((_, second)) => Err(Damage::Disputed {
                    files: [second.file.into(), first.file.into()],
                    task: task.into(),
                }),
            };
        }
        Ok(None)
    }
}

/// Whether `word` stands between dots in a file name such as `MODEL.RUN.json`.
fn has_word(name: &str, word: &str) -> bool {
    format!(".{name}").contains(&format!(".{word}."))
}
