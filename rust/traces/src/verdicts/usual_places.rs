//! Finds the verdict files that lie beside the traces, but were not given with them.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use hashbrown::{HashMap, HashSet};
use markov_base::{Result, Workers};
use markov_storage::Location;

use super::swe_bench::{is_instance, task_of};
use super::trials::{VERIFIER, trial_folders, trials_watched_by};
use crate::file_name::folder;
use crate::name_words::own_part;
use crate::run::Run;

/// The files that were given one by one, so that their folders were not searched. True for one
/// that was named, and false for a pattern's match.
pub type SingledOut<'a> = HashMap<&'a Path, bool>;

/// The files directly in a folder. One that cannot be listed has none.
pub fn files_in(home: &Path, known: &Location) -> Result<Vec<Location>> {
    if let Some(store) = known.store() {
        let objects = store.list(&markov_storage::url(home))?.into_iter();
        let objects = objects.map(|(url, size)| Location::in_store(store, url.into(), size));
        return Ok(objects.filter(|object| folder(object) == home).collect());
    }
    let entries = fs::read_dir(if home.as_os_str().is_empty() { Path::new(".") } else { home });
    let is_file = |entry: &fs::DirEntry| {
        entry.file_type().is_ok_and(|it| it.is_file() || it.is_symlink() && entry.path().is_file())
    };
    let files = entries.into_iter().flatten().flatten().filter(is_file);
    let mut names: Vec<OsString> = files.map(|entry| entry.file_name()).collect();
    names.sort_unstable();
    Ok(names.into_iter().map(|name| Location::on_disk(home.join(name))).collect())
}

pub fn files_beside<'a>(
    runs: impl Iterator<Item = &'a Run>,
    given: &[&Location],
    singled_out: &SingledOut<'_>,
    workers: &Workers<'_>,
) -> Result<Vec<Location>> {
    let given: HashMap<&Path, _> = given.iter().map(|&file| (&**file, file)).collect();
    let (mut places, mut batches) = (BTreeMap::new(), HashSet::new());
    for run in runs.filter(|run| run.passed.is_none()) {
        let store = given.get(&*run.file).and_then(|file| file.store());
        let of_trial = trial_places(&run.file, singled_out.contains_key(&*run.file));
        places.extend(of_trial.into_iter().map(|path| (path, store)));
        let Some(task) = task_of(run).filter(|task| !task.contains(['/', '\\'])) else { continue };
        let home = folder(&run.file);
        let batch = if home.ends_with(&task) { folder(home) } else { home };
        places.extend(report_places(home, batch, &task).into_iter().map(|path| (path, store)));
        // A store has no way to list a folder without all that is below it.
        if store.is_none() && is_instance(&task) {
            batches.insert(if batch.ends_with("trajs") { folder(batch) } else { batch });
        }
    }
    places.extend(reports_named_after(&batches, workers)?.into_iter().map(|path| (path, None)));
    places.retain(|path, _| !given.contains_key(path.as_path()));
    let found = workers.map(places, |(path, store)| Location::find(&path, store))?;
    Ok(found.into_iter().flatten().collect())
}

fn trial_places(trace: &Path, is_singled_out: bool) -> Vec<PathBuf> {
    let trials = trial_folders(trace).map(|(trial, _)| trial).chain(trials_watched_by(trace));
    let mut places: Vec<_> = trials.map(|trial| trial.join("result.json")).collect();
    for part in trace.ancestors().filter(|_| is_singled_out) {
        if part.ends_with("agent") {
            let verifier = part.with_file_name(VERIFIER);
            places.extend([verifier.join("report.json"), verifier.join("ctrf.json")]);
        } else if part.ends_with("agent-logs") {
            places.push(part.with_file_name("results.json"));
        }
    }
    places
}

/// `batch` is the trace's folder `home`, or the one above if that is named after the task.
fn report_places(home: &Path, batch: &Path, task: &str) -> Vec<PathBuf> {
    let own = format!("{task}.report.json");
    let mut places = vec![batch.join("results.json"), batch.join(&own)];
    if home != batch {
        places.extend([home.join("report.json"), home.join(&own)]);
    }
    if batch.ends_with("trajs") {
        places.push(folder(batch).join("results").join("results.json"));
        places.push(folder(batch).join("logs").join(task).join("report.json"));
    }
    places
}

/// Each `MODEL.RUN_ID.json` beside one of these folders, where the model or the id is its name.
/// The model of its runs would not do: a neighbour that was not given may have the same.
fn reports_named_after(batches: &HashSet<&Path>, workers: &Workers<'_>) -> Result<Vec<PathBuf>> {
    let folders: HashSet<_> = batches.iter().map(|batch| folder(batch)).collect();
    let reports = workers.map(Vec::from_iter(folders), |above| {
        let mut reports = Vec::new();
        for file in files_in(above, &Location::on_disk(above.into()))? {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            let Some(name) = name.strip_suffix(".json") else { continue };
            let is_batch =
                |name: &str| !own_part(name).is_empty() && batches.contains(&*above.join(name));
            let names_batch = name.match_indices('.').any(|(dot, _)| {
                let (model, id) = (&name[..dot], &name[dot + 1..]);
                is_batch(id) || is_batch(model) || model.rsplit("__").next().is_some_and(is_batch)
            });
            reports.extend(names_batch.then(|| file.to_path_buf()));
        }
        Ok(reports)
    })?;
    Ok(reports.concat())
}
