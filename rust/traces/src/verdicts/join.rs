//! Joins trials and reports to the runs that were read, before their copies are merged.

use std::path::{Path, PathBuf};

use hashbrown::HashMap;
use markov_base::Fault;
use markov_storage::real_path;

use super::content::Verdicts;
use super::{swe_bench, trials};
use crate::file_name::folder;
use crate::run::Run;
use crate::taken::{Taken, Takings};

/// Leaves out the traces that are no runs. Returns the reports that judge none, each with why.
pub fn join(
    runs: &mut Vec<Run>,
    verdicts: &[Verdicts],
    skipped: &mut Vec<Fault>,
    taken: &mut Takings,
) -> Vec<(PathBuf, Fault)> {
    let mut resolved = HashMap::new();
    let mut locate = |file: &Path| {
        let home = resolved.entry(folder(file).to_owned()).or_insert_with_key(|f| absolute(f));
        home.join(file.file_name().unwrap_or_default())
    };
    let files: Vec<_> = verdicts.iter().map(|it| (locate(&it.file), it)).collect();
    let trials = trials::Trials::of(&files);
    let before = runs.len();
    trials.leave_out_bystanders(runs, &mut locate);
    if runs.len() < before {
        taken.insert(Taken::Bystander, before - runs.len());
    }
    if verdicts.is_empty() {
        return Vec::new();
    }
    let traces: Vec<_> = runs.iter().map(|run| locate(&run.file)).collect();
    let folders = swe_bench::folders_around(&traces);
    trials.judge(runs, &traces, &folders, skipped);
    let outside = files.iter().filter(|(file, _)| !trials.holds(file));
    swe_bench::judge(runs, &traces, &folders, outside, skipped)
}

fn absolute(path: &Path) -> PathBuf {
    let resolved = real_path(if path.as_os_str().is_empty() { Path::new(".") } else { path });
    resolved.unwrap_or_else(|| path.to_owned())
}
