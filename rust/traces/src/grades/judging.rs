//! Finds the small files beside the runs, and takes what they say.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hashbrown::{HashMap, HashSet};
use markov_base::{Facts, Fault, Result, Workers};
use markov_json::Buffers;
use markov_storage::Location;

use super::grade::{Field, Fields, Grade};
use super::owners::{Name, Owner, Owners, homes, is_judgement};
use super::ratings;
use crate::damage::Damage;
use crate::file::Reading;
use crate::file_name::folder;
use crate::name_words::has_word;
use crate::run::{Run, TraceOptions};
use crate::taken::{Taken, Takings};
use crate::verdicts::{SingledOut, files_in, is_instance, is_judges_transcript};

/// A folder that was not searched is no single run's if it has more other files than this.
const MOST_NEIGHBOURS: usize = 32;
/// Listing a store may be slow or forbidden, so for a named object one of these has to be there.
const USUAL_NAMES: [&str; 5] = ["grade", "result", "verdict", "eval", "score"];

/// The files of folders that were not searched, but for those that were given.
type Neighbours = BTreeMap<PathBuf, Vec<Location>>;

struct Match<'a> {
    run: usize,
    file: &'a Location,
    role: String,
    grade: Grade,
}

/// `spare` are those of the `given` files that nothing else has a use for. Returns the files that
/// were taken or listed.
#[expect(clippy::too_many_arguments)]
pub fn judge(
    runs: &mut [Run],
    spare: &[&Location],
    given: &[&Location],
    singled_out: &SingledOut<'_>,
    fields: &Fields,
    skipped: &mut Vec<Fault>,
    taken: &mut Takings,
    workers: &Workers<'_>,
) -> Result<HashSet<PathBuf>> {
    ratings::take(runs, fields, skipped, taken);
    let is_asked =
        [&fields.passed, &fields.score, &fields.task].iter().any(|it| it.name().is_some());
    let is_open = |run: &Run| run.links.trial.is_none() && (is_asked || run.passed.is_none());
    let mut used = HashSet::new();
    if !runs.iter().any(is_open) {
        return Ok(used);
    }
    let neighbours =
        neighbours(runs.iter().filter(|run| is_open(run)), given, singled_out, workers)?;
    let files = spare.iter().copied().map(|file| (file, true));
    let files = files.chain(neighbours.values().flatten().map(|file| (file, false)));
    let files: Vec<_> =
        files.filter_map(|(it, is_given)| Some((it, Name::of(it)?, is_given))).collect();
    if files.is_empty() {
        return Ok(used);
    }
    let owners = Owners::new(runs, &files.iter().map(|(_, name, _)| name.folder).collect());
    let found = workers.map(&files, |&(file, ref name, _)| {
        let owner = owners.of(name);
        let (Owner::Namesake(run) | Owner::Neighbour(run)) = owner else {
            return Ok((owner, None));
        };
        let is_namesake = matches!(owner, Owner::Namesake(_));
        let unseen = || homes(&runs[run].file).filter_map(|home| neighbours.get(home)).flatten();
        let is_wanted =
            is_open(&runs[run]) && (is_namesake || unseen().nth(MOST_NEIGHBOURS).is_none());
        let role = name.role(is_namesake);
        let is_named_so = is_judgement(&role).or(is_asked.then_some(false)).filter(|_| is_wanted);
        let grade = match is_named_so.map_or(Ok(None), |it| Grade::read(file, it, fields)) {
            Err(fault) if !fault.is_in_the_data() => return Err(fault),
            grade => grade.transpose(),
        };
        let is_shared =
            grade.is_some() && !is_namesake && has_other_run(unseen(), file, &runs[run], workers)?;
        Ok((
            owner,
            grade.filter(|_| !is_shared).map(|it| it.map(|grade| Match { run, file, role, grade })),
        ))
    })?;
    drop(owners);

    // A file in a harness's usual place has been read before.
    let listed: HashSet<_> = skipped.iter().filter_map(|it| Some(it.file()?.to_owned())).collect();
    let (mut matches, mut strays) = (Vec::new(), Vec::new());
    for (&(file, ref name, is_given), (owner, found)) in files.iter().zip(found) {
        match (found, owner) {
            (Some(Ok(it)), _) if is_about_another_task(&it, &runs[it.run], fields) => {
                strays.extend(is_given.then_some((file, name, Damage::GradeWithoutRun)));
            }
            (Some(Ok(it)), _) => matches.push(it),
            (Some(Err(fault)), _) => {
                skipped
                    .extend((!listed.contains(fault.file().unwrap_or_default())).then_some(fault));
                used.insert(file.to_path_buf());
            }
            (None, Owner::Missing) if is_given => {
                strays.push((file, name, Damage::GradeWithoutRun))
            }
            (None, Owner::Several) if is_given => strays.push((file, name, Damage::SharedGrade)),
            (None, _) => {}
        }
    }
    // Other JSON files may have a `score` too. These are named as only a verdict would be.
    let roles: HashSet<_> = matches.iter().map(|it| &*it.role).collect();
    strays.retain(|(_, name, _)| {
        let (pattern, whole) = (name.pattern(), name.role(false));
        roles.contains(&*pattern)
            || roles.contains(&*whole)
            || has_word(&pattern, &["grade", "verdict"])
    });
    drop(roles);
    let strays =
        workers.map(strays, |(file, _, damage)| match Grade::read(file, true, fields) {
            Err(fault) if !fault.is_in_the_data() => Err(fault),
            grade => Ok(matches!(grade, Ok(Some(_))).then_some((file, damage))),
        })?;
    for (file, damage) in strays.into_iter().flatten() {
        skipped.push(damage.in_file(&**file));
        used.insert(file.to_path_buf());
    }

    let scores_judge = fields.passed == Field::Usual && matches.iter().all(|it| it.grade.is_unit());
    matches.sort_by_key(|it| it.run);
    for matches in matches.chunk_by(|a, b| a.run == b.run) {
        let run = &mut runs[matches[0].run];
        if let Err(damage) = take(run, matches, fields, scores_judge, taken) {
            skipped.push(damage.in_file(&run.file));
        }
    }
    used.extend(matches.iter().map(|it| it.file.to_path_buf()));
    Ok(used)
}

fn neighbours<'a>(
    runs: impl Iterator<Item = &'a Run>,
    given: &[&Location],
    singled_out: &SingledOut<'_>,
    workers: &Workers<'_>,
) -> Result<Neighbours> {
    if singled_out.is_empty() {
        return Ok(Neighbours::new());
    }
    let given: HashMap<&Path, &Location> = given.iter().map(|&file| (&**file, file)).collect();
    let mut folders = HashMap::new();
    for run in runs {
        if let Some((&is_named, &trace)) = singled_out.get(&*run.file).zip(given.get(&*run.file)) {
            folders.extend(homes(&run.file).map(|home| (home, (trace, is_named))));
        }
    }
    let listed = workers.map(Vec::from_iter(folders), |(home, (trace, is_named))| {
        let mut may_list = trace.store().is_none() || !is_named;
        for name in USUAL_NAMES.iter().filter(|_| home == folder(trace)) {
            may_list = may_list
                || Location::find(&home.join(format!("{name}.json")), trace.store())?.is_some();
        }
        let mut files = if may_list { files_in(home, trace)? } else { Vec::new() };
        files.retain(|file| !given.contains_key(&**file));
        Ok((!files.is_empty()).then(|| (home.to_owned(), files)))
    })?;
    Ok(listed.into_iter().flatten().collect())
}

/// Whether one of these files, which were not given, is the trace of another run than this.
fn has_other_run<'a>(
    files: impl Iterator<Item = &'a Location>,
    grade: &Location,
    run: &Run,
    workers: &Workers<'_>,
) -> Result<bool> {
    let mut buffers = Buffers::default();
    for file in files.filter(|file| ***file != **grade && !is_judges_transcript(file)) {
        workers.checkpoint()?;
        let alone = Workers::new(Some(1));
        let mut reading = Reading::new(TraceOptions::default(), false, &alone);
        reading.file(file, &mut buffers);
        let found = reading.finish()?;
        let is_other = |it: &Run| {
            let session = it.links.parent.as_ref().or(it.links.session.as_ref());
            session.is_none() || session != run.links.session.as_ref()
        };
        if !found.spans.is_empty() || found.runs.iter().any(is_other) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn is_about_another_task(found: &Match<'_>, run: &Run, fields: &Fields) -> bool {
    // Other ids may be two names for one task.
    let own = run.task.as_deref();
    let named = found.grade.task.as_ref().filter(|_| fields.task.name().is_none());
    own.zip(named)
        .is_some_and(|(own, (_, named))| own != named && is_instance(own) && is_instance(named))
}

/// What a trace says stands, unless the user named the field.
fn take(
    run: &mut Run,
    matches: &[Match<'_>],
    fields: &Fields,
    scores_judge: bool,
    taken: &mut Takings,
) -> Result<(), Damage> {
    let mut note = |column, field: &str, from: &Match<'_>| {
        let what = Taken::Field { column, field: field.into(), file: from.role.clone() };
        *taken.entry(what).or_default() += 1;
    };
    if fields.task.name().is_some()
        && let Some((from, (field, task))) =
            matches.iter().find_map(|it| Some((it, it.grade.task.as_ref()?)))
    {
        run.task = Some(task.clone());
        note("task_id", field, from);
    }
    let verdicts = || matches.iter().filter_map(|it| Some((it, it.grade.passed.as_ref()?)));
    let scores = || matches.iter().filter_map(|it| Some((it, it.grade.score.as_ref()?)));
    let verdict = verdicts().find(|(_, said)| said.1.is_some()).or_else(|| verdicts().next());
    let score = scores().next();
    let other_score = scores().find(|(_, said)| Some(said.1) != score.map(|it| it.1.1));
    let dispute = match verdict {
        Some((first, &(_, Some(passed)))) => {
            let by_word = verdicts().find(|(_, said)| said.1 == Some(!passed)).map(|it| it.0);
            let by_score = scores().find(|(it, said)| {
                scores_judge && it.grade.passed.is_none() && said.1 == f64::from(!passed)
            });
            by_word.or(by_score.map(|it| it.0)).map(|other| (first, other))
        }
        _ => score.zip(other_score).map(|(first, other)| (first.0, other.0)),
    };
    if let Some((first, other)) = dispute {
        let files = [first.file.to_path_buf(), other.file.to_path_buf()];
        return Err(Damage::Disputed { files, task: "it".into() });
    }
    let may_judge = run.passed.is_none() || fields.passed.name().is_some();
    if let Some((from, (field, value))) = score.filter(|_| other_score.is_none())
        && (run.score.is_none() || fields.score.name().is_some())
    {
        run.score = Some(*value);
        note("score", field, from);
        if scores_judge && may_judge && verdict.is_none() {
            run.set_score(Some(*value));
            note("passed", field, from);
        }
    }
    if let Some((from, (field, passed @ Some(_)))) = verdict.filter(|_| may_judge) {
        run.passed = *passed;
        note("passed", field, from);
    }
    run.submission = matches.iter().fold(run.submission, |all, it| it.grade.submission.or(all));
    Ok(())
}
