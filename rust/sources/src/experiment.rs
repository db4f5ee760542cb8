//! Gives traces the tasks that their folders name, and finds arms that would be pooled.

use std::collections::BTreeSet;

use markov_tables::columns::{Column, Overrides};
use markov_traces::own_part;

use crate::account::Account;
use crate::agents::Agents;
use crate::folder_levels::{FolderLevels, Placed};
use crate::folder_names::{Says, split_last};
use crate::notes;

/// Returns a warning for the case that runs are grouped by their own variants.
pub fn read_folders(
    agents: &mut [Agents<'_>],
    columns: &Overrides,
    account: &mut Account,
) -> Option<String> {
    let runs = agents.iter().enumerate().flat_map(|(source, traces)| traces.placed(source));
    let runs: Vec<_> = runs.collect();
    let layout = FolderLevels::of(&runs)?;
    let is_wanted = !columns.ignores(Column::TaskId) && runs.iter().any(lacks_task);
    let mut tasks = if is_wanted { layout.tasks() } else { Vec::new() };
    for (task, run) in tasks.iter_mut().zip(&runs) {
        task.take_if(|_| !lacks_task(run));
    }
    let is_named = agents.iter().any(Agents::has_named_variants);
    let pooled = if is_named { BTreeSet::new() } else { layout.pooled_arms(&tasks) };
    let warning = (!pooled.is_empty()).then(|| notes::of_pooled(&pooled));
    let names: BTreeSet<_> = tasks.iter().flatten().map(String::as_str).collect();
    if !names.is_empty() {
        account.notes.push(notes::of_tasks(tasks.iter().flatten().count(), &names));
        let mut tasks = tasks.into_iter();
        for traces in agents {
            traces.tasks = tasks.by_ref().take(traces.paths().count()).collect();
        }
    }
    warning
}

/// Some formats call the task after the file, which says nothing if it is `trajectory` or `run1`.
fn lacks_task(run: &Placed<'_>) -> bool {
    run.task.is_none_or(|task| {
        split_last(run.file).1.starts_with(task)
            && (matches!(own_part(task), "" | "run") || Says::of(own_part(task)) == Says::Repeat)
    })
}
