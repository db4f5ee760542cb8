//! Keeps a conversion from being read in halves, or beside its own sources.

use std::collections::BTreeMap;
use std::path::Path;

use hashbrown::HashSet;
use markov_base::{Facts, Result};
use markov_storage::real_path;
use markov_tables::columns::Column;

use crate::account::Account;
use crate::candidates::Candidate;
use crate::conversion::{check_version, note};
use crate::input::Input;
use crate::problem::SourceProblem;
use crate::role::{Holds, Role};
use crate::walk::Walk;

const TABLES: [&str; 3] = ["events.parquet", "runs.parquet", "turns.parquet"];

/// Refuses newer and mismatched tables, and leaves out those whose own sources are being read.
pub fn check(
    tables: &mut Vec<Candidate<'_>>,
    walk: &Walk,
    mut has_others: bool,
    account: &mut Account,
) -> Result<()> {
    let mut folders = BTreeMap::<_, Vec<_>>::new();
    for (position, &Candidate { file, ref input, role, .. }) in tables.iter().enumerate() {
        check_version(input.table.name(), input.table.schema())?;
        let is_in_place = TABLES.iter().any(|name| file.path.ends_with(name));
        match note(input.table.schema()) {
            Some(note) if is_in_place => {
                let folder = file.path.parent().unwrap_or(&file.path);
                folders.entry((folder, &file.variant)).or_default().push((position, note));
            }
            _ => has_others |= role == Role::Events,
        }
    }
    let mut copies = Vec::new();
    for ((folder, variant), tables_here) in folders {
        let [(_, note), _, ..] = &tables_here[..] else { continue };
        let positions = tables_here.iter().map(|&(position, _)| position);
        let shown = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
        if tables_here.iter().any(|(_, other)| note.id != other.id) {
            return Err(SourceProblem::MixedConversions.in_file(shown));
        }
        let is_read = |source| walk.covers(&folder.join(source), variant);
        if has_others && !note.sources.is_empty() && note.sources.iter().all(is_read) {
            copies.extend(positions.clone());
            account.warnings.push(format!(
                "The tables in {} were left out: they were converted from files that are read \
                 here too.",
                shown.display()
            ));
        }
        let has_events = positions.clone().any(|table| tables[table].role == Role::Events);
        for table in positions {
            if has_events && tables[table].role == Role::Runs {
                tables[table].role = Role::OwnRuns;
            }
        }
    }
    let mut positions = 0..;
    tables.retain(|_| positions.next().is_some_and(|position| !copies.contains(&position)));
    account.has_converted = tables.iter().any(|table| table.input.is_converted());
    Ok(())
}

/// Refuses a run that is there both as a trace and converted, which would count twice.
pub fn check_distinct(inputs: &[Input]) -> Result<()> {
    let of_runs = |converted| {
        inputs.iter().filter(move |i| i.holds == Holds::TraceRuns && i.is_converted() == converted)
    };
    if of_runs(true).next().is_none() || of_runs(false).next().is_none() {
        return Ok(());
    }
    let runs = |input: &Input| -> Result<Vec<_>> {
        let files = input.texts(Column::SourceFile)?.into_iter();
        let files = files.map(|file| real_path(Path::new(&file?)));
        let runs = input.texts(Column::RunId)?.into_iter().zip(files);
        Ok(runs.filter_map(|(id, file)| Some((id?, file?, input.variant.clone()))).collect())
    };
    let traced = of_runs(false).map(runs).collect::<Result<Vec<_>>>()?;
    let traced: HashSet<_> = traced.into_iter().flatten().collect();
    for input in of_runs(true) {
        if let Some((run, trace, _)) = runs(input)?.into_iter().find(|run| traced.contains(run)) {
            let converted = input.table.name().to_owned();
            return Err(SourceProblem::CountsTwice { run, trace, converted }.into());
        }
    }
    Ok(())
}
