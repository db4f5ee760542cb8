//! A trial of Harbor or Terminal-Bench is one run, whatever traces its folder holds.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use hashbrown::{HashMap, HashSet};
use markov_base::{Facts, Fault};

use super::content::{Content, Trial, Verdicts};
use crate::damage::Damage;
use crate::file_name::folder;
use crate::name_words::{has_word, own_part};
use crate::run::{Run, Submission};
use crate::tokens::Tokens;

/// The folders of a trial that hold what the agent wrote.
const AGENT_FOLDERS: &[&str] = &["agent", "agent-logs", "sessions"];
const SIMULATED_USER: &str = "user-agent";
pub const VERIFIER: &str = "verifier";
/// Leaves room between the segments of two steps for the continuations of the first.
const STEP_SEGMENTS: usize = 1 << 16;

fn is_called(path: &Path, names: &[&str]) -> bool {
    path.file_name().is_some_and(|name| names.iter().any(|known| name == *known))
}

/// The trials that `part` may be a folder of: `TRIAL/part`, and `TRIAL/steps/STEP/part`.
fn owners(part: &Path) -> impl Iterator<Item = (&Path, Option<&OsStr>)> {
    let (home, steps) = (folder(part), folder(folder(part)));
    let stepped = is_called(steps, &["steps"]).then(|| (folder(steps), home.file_name()));
    [(home, None)].into_iter().chain(stepped)
}

/// The folders that could be the trial of this trace, nearest first, each with the trace's step.
pub fn trial_folders(trace: &Path) -> impl Iterator<Item = (&Path, Option<&OsStr>)> {
    let is_trajectory =
        trace.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"trajectory."));
    let inside = folder(trace).ancestors().filter(|part| is_called(part, AGENT_FOLDERS));
    is_trajectory.then_some(trace).into_iter().chain(inside).flat_map(owners)
}

/// The folders above this trace in which a trial would keep what others than its agent wrote.
fn side_folders(trace: &Path) -> impl Iterator<Item = &Path> {
    folder(trace).ancestors().filter(|part| is_called(part, &[SIMULATED_USER, VERIFIER]))
}

pub fn trials_watched_by(trace: &Path) -> impl Iterator<Item = &Path> {
    side_folders(trace).flat_map(owners).map(|(trial, _)| trial)
}

/// Such as `judge_output.txt`.
pub fn is_judges_transcript(trace: &Path) -> bool {
    let name = trace.file_name().unwrap_or_default().to_string_lossy();
    has_word(&name, &["judge", "grader"]) && own_part(&name).is_empty()
}

pub struct Trials<'a> {
    by_folder: HashMap<&'a Path, (&'a Trial, Submission)>,
    files: &'a [(PathBuf, &'a Verdicts)],
}

impl<'a> Trials<'a> {
    pub fn of(files: &'a [(PathBuf, &'a Verdicts)]) -> Self {
        let mut by_folder = HashMap::new();
        for (file, verdicts) in files {
            if let Content::Trial(trial) = &verdicts.content {
                by_folder.insert(folder(file), (&**trial, trial.run.submission));
            }
        }
        // A SWE-bench report knows which tests were to be mended, so it comes first.
        let reports = files.iter().filter_map(|(file, it)| match &it.content {
            Content::Tasks { results, .. } if results.len() == 1 => {
                Some((file, results.values().next()?.submission))
            }
            _ => None,
        });
        let tests = files.iter().filter_map(|(file, it)| match it.content {
            Content::Tests(tests) => Some((file, tests)),
            _ => None,
        });
        for (file, tests) in reports.chain(tests) {
            let verifier = folder(file);
            for (home, step) in owners(verifier).filter(|_| is_called(verifier, &[VERIFIER])) {
                if let Some((trial, known)) = by_folder.get_mut(home)
                    && step == trial.steps.last().map(OsStr::new)
                {
                    *known = known.or(tests);
                }
            }
        }
        Self { by_folder, files }
    }

    pub fn holds(&self, file: &Path) -> bool {
        !self.by_folder.is_empty() && file.ancestors().any(|part| self.by_folder.contains_key(part))
    }

    /// Simulated users and judges are agents too, but not under test. Read alone, they stay.
    pub fn leave_out_bystanders(
        &self,
        runs: &mut Vec<Run>,
        mut locate: impl FnMut(&Path) -> PathBuf,
    ) {
        let is_suspect =
            |run: &Run| is_judges_transcript(&run.file) || side_folders(&run.file).next().is_some();
        if !runs.iter().any(is_suspect) {
            return;
        }
        let others = runs.iter().filter(|run| !is_judges_transcript(&run.file));
        let with_agent: HashSet<_> = others.flat_map(|run| folder(&run.file).ancestors()).collect();
        let mut is_bystander = |run: &Run| {
            let has_agent_beside = |side: &Path| {
                side.ends_with(SIMULATED_USER)
                    && with_agent.contains(&*side.with_file_name("agent"))
            };
            is_judges_transcript(&run.file) && with_agent.contains(folder(&run.file))
                || side_folders(&run.file).any(has_agent_beside)
                || trials_watched_by(&locate(&run.file)).any(|it| self.by_folder.contains_key(it))
        };
        let stays: Vec<_> =
            runs.iter().map(|run| !(is_suspect(run) && is_bystander(run))).collect();
        drop(with_agent);
        if stays.contains(&true) {
            let mut stays = stays.into_iter();
            runs.retain(|_| stays.next() == Some(true));
        }
    }

    /// `traced` are the folders with a trace somewhere inside.
    pub fn judge(
        &self,
        runs: &mut [Run],
        traces: &[PathBuf],
        traced: &HashSet<&Path>,
        skipped: &mut Vec<Fault>,
    ) {
        if self.by_folder.is_empty() {
            return;
        }
        for (file, verdicts) in self.files {
            // Such trials have mostly failed, so the pass rate of the rest is too high.
            if matches!(verdicts.content, Content::Trial(_)) && !traced.contains(folder(file)) {
                skipped.push(Damage::TrialWithoutTrace.in_file(&verdicts.file));
            }
        }
        for (run, trace) in runs.iter_mut().zip(traces) {
            let known = |(home, step)| Some((self.by_folder.get(home)?, step));
            let Some((&(trial, tests), step)) = trial_folders(trace).find_map(known) else {
                continue;
            };
            if !trial.steps.is_empty() {
                // The step that a trial broke off in may still lie in `TRIAL/agent`.
                let position = trial.steps.iter().position(|name| Some(OsStr::new(name)) == step);
                run.links.segment += STEP_SEGMENTS * (1 + position.unwrap_or(trial.steps.len()));
            }
            run.submission = tests.or(run.submission);
            judge_by_trial(run, &trial.run);
        }
    }
}

fn judge_by_trial(run: &mut Run, trial: &Run) {
    run.links.trial = trial.links.trial;
    (run.passed, run.score) = (trial.passed, trial.score);
    run.task = trial.task.clone().or(run.task.take());
    run.agent = run.agent.take().or(trial.agent.clone());
    run.model = run.model.take().or(trial.model.clone());
    if run.links.parent.is_none() {
        run.name.clone_from(&trial.name);
    }
}

/// A trial's totals and its exception cover all its files, so they apply once those are one run.
pub fn fill_in_from_trials(runs: &mut [Run], verdicts: &[Verdicts]) {
    let trials = verdicts.iter().filter_map(|it| match &it.content {
        Content::Trial(trial) => Some((trial.run.links.trial?, &trial.run)),
        _ => None,
    });
    let trials: HashMap<_, _> = trials.collect();
    for run in runs.iter_mut().filter(|run| run.links.parent.is_none()) {
        let Some(trial) = run.links.trial.and_then(|trial| trials.get(&trial)) else { continue };
        if run.tokens() == Tokens::default() {
            run.totals = trial.totals;
            run.cost_usd = run.cost_usd.or(trial.cost_usd);
        }
        run.exit_status = trial.exit_status.clone().or(run.exit_status.take());
        run.agent_version = run.agent_version.take().or(trial.agent_version.clone());
        let turns = run.turns.iter().map(|turn| turn.timestamp);
        if turns.chain(run.calls.iter().map(|call| call.timestamp)).all(|time| time.is_none()) {
            run.started = run.started.or(trial.started);
        }
    }
}
