//! Which runs a SWE-bench report can belong to.
//!
//! A report's home is the nearest folder above it that has traces in it. The runs below a home form
//! batches, by their folders. A report is about one attempt at each task, so of the batches that
//! share tasks it judges the one that its name fits best, and none if two fit alike.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hashbrown::{HashMap, HashSet};
use markov_base::{Facts, Fault};

use super::content::{Content, TaskResult, Verdicts};
use super::report_name::{Fit, ReportName, Signature};
use crate::damage::Damage;
use crate::file_name::{folder, stem};
use crate::models::identity;
use crate::run::{RANDOM_ID_BYTES, Run, Submission};

/// A folder with one of these in its name may hold verdicts for the traces beside it.
const VERDICT_FOLDERS: &[&str] = &["result", "log", "eval", "report", "verdict"];

/// Such as `django__django-10999`.
pub fn is_instance(name: &str) -> bool {
    let number = name.rsplit_once('-').map(|(_, number)| number);
    number.is_some_and(|number| number.parse::<u64>().is_ok()) && name.contains("__")
}

/// The task that a report would know the run by.
pub fn task_of(run: &Run) -> Option<String> {
    let from_file = || Some(stem(&run.file).trim_start_matches("rollout-").to_owned());
    run.task.clone().or_else(|| from_file().filter(|name| is_instance(name)))
}

/// Each folder with one of these files somewhere inside.
pub fn folders_around(files: &[PathBuf]) -> HashSet<&Path> {
    let mut folders = HashSet::new();
    for file in files {
        let _ = folder(file).ancestors().all(|part| folders.insert(part));
    }
    folders
}

struct Report<'v> {
    number: usize,
    file: &'v Path,
    /// Its path below its home, without its task.
    name: String,
    results: &'v HashMap<String, TaskResult>,
    others_failed: bool,
}

#[derive(Default)]
struct Home<'v> {
    reports: Vec<Report<'v>>,
    runs: Vec<usize>,
}

/// How far a report came to judging a run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    NoRun,
    OtherModel,
    Contested,
    Matched,
}

/// Returns the reports that judge no run. Paths other than the verdicts' own are absolute.
pub fn judge<'a, 'v: 'a>(
    runs: &mut [Run],
    traces: &[PathBuf],
    traced: &HashSet<&Path>,
    files: impl Iterator<Item = &'a (PathBuf, &'v Verdicts)>,
    skipped: &mut Vec<Fault>,
) -> Vec<(PathBuf, Fault)> {
    let (mut homes, mut uses) = (HashMap::<&Path, Home<'_>>::new(), Vec::new());
    for &(ref path, verdicts) in files {
        let Content::Tasks { ref results, others_failed } = verdicts.content else { continue };
        let (number, file) = (uses.len(), &*verdicts.file);
        uses.push((file, Use::NoRun));
        if let Some((home, name)) = home_and_name(path, results, traced) {
            let report = Report { number, file, name, results, others_failed };
            homes.entry(home).or_default().reports.push(report);
        }
    }
    let tasks = if homes.is_empty() { Vec::new() } else { tasks_of(runs) };
    for at in (0..tasks.len()).filter(|&at| tasks[at].is_some()) {
        for part in folder(&traces[at]).ancestors() {
            homes.get_mut(part).into_iter().for_each(|home| home.runs.push(at));
        }
    }
    let mut homes = Vec::from_iter(homes);
    homes.sort_by_key(|(home, _)| (Reverse(home.as_os_str().len()), home.as_os_str()));
    let (mut disputed, mut contested) = (HashSet::new(), Vec::new());
    for (path, home) in &homes {
        let members = home.runs.iter().map(|&at| {
            let below = folder(&traces[at]).strip_prefix(path).unwrap_or(path);
            Member::new(&runs[at], tasks[at].as_deref().unwrap_or_default(), below)
        });
        let claims = Batches::of(members.collect()).claims(&home.reports);
        for (&at, claims) in home.runs.iter().zip(claims) {
            for claim in &claims {
                let (number, is_contested) = (claim.report.number, claim.state == Use::Contested);
                contested.extend(is_contested.then_some((number, at)));
                uses[number].1 = claim.state.max(uses[number].1);
            }
            if !disputed.contains(&at)
                && let Err(dispute) = settle(&mut runs[at], &tasks[at], claims)
            {
                disputed.insert(at);
                skipped.push(dispute.in_file(&runs[at].file));
            }
        }
    }
    // A contested report is no loss where nearer ones judged all those runs.
    let missed: HashSet<_> =
        contested.iter().filter(|it| runs[it.1].passed.is_none()).map(|it| it.0).collect();
    let fault = |(number, (file, state)): (usize, (&'v Path, Use))| {
        let damage = match state {
            Use::NoRun => Damage::ReportWithoutRun,
            Use::OtherModel => Damage::ReportOfOtherModel,
            Use::Contested if missed.contains(&number) => Damage::ContestedReport,
            Use::Contested | Use::Matched => return None,
        };
        Some((file.to_owned(), damage.in_file(file)))
    };
    uses.into_iter().enumerate().filter_map(fault).collect()
}

/// Of the runs that reports may judge. A folder names the task only where no trace claims that.
fn tasks_of(runs: &[Run]) -> Vec<Option<String>> {
    let stated: Vec<_> = runs.iter().map(task_of).collect();
    let claimed: HashSet<_> = stated.iter().flatten().map(String::as_str).collect();
    let task = |(run, stated): (&Run, &Option<String>)| {
        let mut folders = folder(&run.file).iter().rev().filter_map(|name| name.to_str());
        let by_folder = || folders.find(|it| is_instance(it)).filter(|it| !claimed.contains(it));
        let task = stated.as_deref().or_else(by_folder).filter(|_| run.links.trial.is_none());
        task.map(str::to_owned)
    };
    runs.iter().zip(&stated).map(task).collect()
}

fn home_and_name<'a>(
    file: &'a Path,
    results: &HashMap<String, TaskResult>,
    traced: &HashSet<&Path>,
) -> Option<(&'a Path, String)> {
    let top = file.ancestors().find(|part| traced.contains(folder(part)))?;
    let name = top.file_name()?.to_string_lossy();
    let for_verdicts = VERDICT_FOLDERS.iter().any(|word| name.to_lowercase().contains(word));
    // Any other folder is another experiment, whose traces were not given.
    if top != file && !for_verdicts && !results.contains_key(&*name) {
        return None;
    }
    let (home, stem) = (folder(top), stem(file));
    let folders = folder(file).strip_prefix(home).ok()?.iter().map(|part| part.to_string_lossy());
    let is_task = |part: &str| results.contains_key(part.strip_suffix(".report").unwrap_or(part));
    let parts: Vec<_> = folders.chain([stem.into()]).filter(|part| !is_task(part)).collect();
    Some((home, parts.join("/")))
}

struct Claim<'r, 'v> {
    report: &'r Report<'v>,
    state: Use,
    /// Its fit, and whether it names the task.
    rank: (Option<Fit>, bool),
    result: TaskResult,
}

/// The best report gives a run that has none its verdict, and all that agree give the details.
fn settle(
    run: &mut Run,
    task: &Option<String>,
    mut claims: Vec<Claim<'_, '_>>,
) -> Result<(), Damage> {
    claims.retain(|claim| claim.state == Use::Matched);
    claims.sort_by_key(|claim| Reverse(claim.rank));
    let Some(best) = claims.first() else { return Ok(()) };
    if run.passed.is_none() {
        let disagrees = |it: &&Claim<'_, '_>| it.result.passed != best.result.passed;
        if let Some(other) = claims.iter().take_while(|it| it.rank == best.rank).find(disagrees) {
            let files = [best.report.file.into(), other.report.file.into()];
            return Err(Damage::Disputed { files, task: task.clone().unwrap_or_default() });
        }
        (run.passed, run.task) = (Some(best.result.passed), task.clone());
    }
    let agreeing = claims.iter().filter(|claim| Some(claim.result.passed) == run.passed);
    let told = agreeing.fold(Submission::default(), |all, claim| all.or(claim.result.submission));
    // To SWE-bench an empty patch exists too, and then fails to apply.
    let is_empty = told.patch_applied == Some(false) && run.submission.has_patch == Some(false);
    run.submission = told.or(run.submission);
    run.submission.has_patch = run.submission.has_patch.map(|has_patch| has_patch && !is_empty);
    Ok(())
}

/// A run below a home.
struct Member<'a> {
    run: &'a Run,
    task: &'a str,
    /// From the home down, but for those named after its task.
    folders: Vec<Cow<'a, str>>,
}

impl<'a> Member<'a> {
    fn new(run: &'a Run, task: &'a str, below: &'a Path) -> Self {
        let is_its_own = |name: &str| name == task || is_instance(task) && name.contains(task);
        let folders = below.iter().map(|name| name.to_string_lossy());
        Self { run, task, folders: folders.filter(|name| !is_its_own(name)).collect() }
    }

    fn is_one_run_with(&self, other: &Self) -> bool {
        let (own, other) = (&self.run.links, &other.run.links);
        let is_telling = |id: &String| id.len() >= RANDOM_ID_BYTES || own.segment != other.segment;
        own.session == other.session && own.session.as_ref().is_some_and(is_telling)
            || own.parent.is_some()
            || other.parent.is_some()
    }
}

struct Batches<'a> {
    members: Vec<Member<'a>>,
    /// The batch of each member.
    numbers: Vec<usize>,
    signatures: Vec<Signature>,
    /// For each batch, the others that made an attempt at one of its tasks.
    rivals: Vec<HashSet<usize>>,
}

impl<'a> Batches<'a> {
    /// Each batch is compared with this many others on a task, which keeps the work linear.
    const MOST_RIVALS: usize = 256;

    fn of(members: Vec<Member<'a>>) -> Self {
        let mut identities = HashMap::new();
        for model in members.iter().filter_map(|member| member.run.model.as_deref()) {
            identities.entry(model).or_insert_with(|| identity(model));
        }
        let model = |member: &Member<'a>| identities.get(member.run.model.as_deref()?);
        // One folder is several batches only if several models tried one task in it.
        let (mut tried, mut mixed) = (HashMap::new(), HashSet::new());
        for (member, model) in members.iter().filter_map(|it| Some((it, model(it)?))) {
            if *tried.entry((&member.folders, member.task)).or_insert(model) != model {
                mixed.insert(&member.folders);
            }
        }
        let (mut known, mut batches) = (HashMap::new(), Vec::<(&Member<'_>, BTreeSet<_>)>::new());
        let mut by_task = HashMap::<&str, Vec<(usize, &Member<'_>)>>::new();
        let mut numbers = Vec::with_capacity(members.len());
        for member in &members {
            let key = (&member.folders, model(member).filter(|_| mixed.contains(&member.folders)));
            let number = *known.entry(key).or_insert(batches.len());
            if number == batches.len() {
                batches.push((member, BTreeSet::new()));
            }
            batches[number].1.extend(member.run.model.as_deref());
            by_task.entry(member.task).or_default().push((number, member));
            numbers.push(number);
        }
        let mut rivals = vec![HashSet::new(); batches.len()];
        for attempts in by_task.values().filter(|_| batches.len() > 1) {
            for &(batch, member) in attempts {
                let others = attempts.iter().take(Self::MOST_RIVALS);
                let others = others.filter(|it| it.0 != batch && !member.is_one_run_with(it.1));
                rivals[batch].extend(others.map(|it| it.0));
            }
        }
        let signature = |(first, models): (&Member<'_>, BTreeSet<&str>)| {
            let agent = first.run.agent.as_deref().unwrap_or_default();
            Signature::new(models.into_iter(), agent, first.folders.iter().map(|name| &**name))
        };
        let signatures = batches.into_iter().map(signature).collect();
        drop((known, by_task, tried, mixed));
        Self { members, numbers, signatures, rivals }
    }

    /// For each member, the reports that have a verdict on its task.
    fn claims<'r, 'v>(&self, reports: &'r [Report<'v>]) -> Vec<Vec<Claim<'r, 'v>>> {
        let (mut by_task, mut names) = (HashMap::<&str, Vec<_>>::new(), HashMap::new());
        for report in reports {
            names.entry(&*report.name).or_insert_with(|| ReportName::new(&report.name));
            for (task, &result) in report.results {
                by_task.entry(task).or_default().push((report, Some(result)));
            }
        }
        let failing: Vec<_> = reports.iter().filter(|report| report.others_failed).collect();
        let (mut fits, mut states, mut best) = (HashMap::new(), HashMap::new(), HashMap::new());
        let mut fit = |name: &'r str, batch: usize| {
            *fits.entry((name, batch)).or_insert_with(|| names[name].fit(&self.signatures[batch]))
        };
        let mut claim = |batch: usize, report: &'r Report<'v>, result: Option<TaskResult>| {
            let (name, own) = (&*report.name, fit(&report.name, batch));
            let state = *states.entry((name, batch)).or_insert_with(|| {
                match self.rivals[batch].iter().filter_map(|&rival| fit(name, rival)).max() {
                    _ if own.is_none() => Use::OtherModel,
                    rival if rival < own => Use::Matched,
                    rival if rival == own => Use::Contested,
                    _ => Use::NoRun,
                }
            });
            // Its silence on a task says nothing of a batch that it fits less than another.
            let of_all = || (0..self.signatures.len()).filter_map(|batch| fit(name, batch)).max();
            let speaks = result.is_some() || own >= *best.entry(name).or_insert_with(of_all);
            let rank = (own, result.is_some());
            speaks.then(|| Claim { report, state, rank, result: result.unwrap_or_default() })
        };
        let of_member = |(member, &batch): (&Member<'_>, &usize)| {
            let named = by_task.get(member.task).into_iter().flatten().copied();
            let silent = failing.iter().filter(|it| !it.results.contains_key(member.task));
            let all = named.chain(silent.map(|&report| (report, None)));
            let mut claims: Vec<_> = all.filter_map(|it| claim(batch, it.0, it.1)).collect();
            claims.retain(|claim| claim.state != Use::NoRun);
            claims.shrink_to_fit();
            claims
        };
        self.members.iter().zip(&self.numbers).map(of_member).collect()
    }
}
