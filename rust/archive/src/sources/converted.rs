//! What the tables that `convert` wrote say of themselves.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use arrow_schema::Schema;
use hashbrown::HashSet;
use serde::Deserialize;

use super::files::{Candidate, Role};
use super::walk::Walk;
use super::{Holds, Input, Report};
use markov_base::quote;
use markov_base::{Fault, Result};
use markov_storage::{Location, real_path};
use markov_tables::columns::Column;
use markov_tables::open_columnar;

pub const FORMAT_VERSION: u32 = 1;
const TABLES: [&str; 2] = ["events.parquet", "runs.parquet"];
const VERSION_KEY: &str = "markov_fast.format_version";
const DEFAULT_TAXONOMY: &str = "coding";
const NOTE_KEY: &str = "markov_fast.conversion";

#[derive(Deserialize)]
struct Note {
    /// The same in both tables.
    id: String,
    /// The paths that were read, from the tables' folder. Empty where they cannot be read again.
    sources: Vec<PathBuf>,
    taxonomy: Option<String>,
}

fn note(schema: &Schema) -> Option<Note> {
    serde_json::from_str(schema.metadata().get(NOTE_KEY)?).ok()
}

pub fn is_converted(schema: &Schema) -> bool {
    schema.metadata().contains_key(NOTE_KEY)
}

/// Whether a table's calls are to be classified again, which finds more than their states.
pub fn is_classified_again(schema: &Schema) -> bool {
    note(schema).is_some_and(|note| note.taxonomy.as_deref() == Some(DEFAULT_TAXONOMY))
}

/// The note of a file as JSON, if `convert` wrote it.
pub fn conversion_note(path: &Location) -> Result<Option<String>> {
    let table = match open_columnar(path) {
        Ok(Some(table)) if check_version(table.name(), table.schema()).is_ok() => table,
        Err(fault) if !fault.is_in_the_data() => return Err(fault),
        _ => return Ok(None),
    };
    Ok(note(table.schema()).and(table.schema().metadata().get(NOTE_KEY).cloned()))
}

fn check_version(name: &str, schema: &Schema) -> Result<()> {
    match schema.metadata().get(VERSION_KEY) {
        Some(version) if !version.parse().is_ok_and(|v: u32| v <= FORMAT_VERSION) => {
            Err(Fault::untyped_input(format!(
                "{name}: a newer markov_fast wrote this, in format version {}, and this one reads \
                 version {FORMAT_VERSION}. Upgrade markov_fast, or convert the sources again.",
                version.escape_debug()
            )))
        }
        _ => Ok(()),
    }
}

/// Refuses newer and mismatched tables, and leaves out those whose own sources are being read.
pub fn check(
    tables: &mut Vec<Candidate<'_>>,
    walk: &Walk,
    has_others: bool,
    report: &mut Report,
) -> Result<()> {
    let mut has_others = has_others;
    let mut pairs = BTreeMap::<_, Vec<_>>::new();
    for (position, &Candidate { file, ref input, role, .. }) in tables.iter().enumerate() {
        check_version(input.table.name(), input.table.schema())?;
        let is_in_place = TABLES.iter().any(|name| file.path.ends_with(name));
        match note(input.table.schema()) {
            Some(note) if is_in_place => {
                let folder = file.path.parent().unwrap_or(&file.path);
                pairs.entry((folder, &file.variant)).or_default().push((position, note));
            }
            _ => has_others |= role == Role::Events,
        }
    }
    let mut copies = Vec::new();
    for ((folder, variant), pair) in pairs {
        let [(events, note), (runs, other)] = &pair[..] else { continue };
        let shown = if folder.as_os_str().is_empty() { Path::new(".") } else { folder }.display();
        if note.id != other.id {
            return Err(Fault::untyped_input(format!(
                "{shown}: events.parquet and runs.parquet come from different conversions. Run \
                 `markov-fast convert` again."
            )));
        }
        let is_read = |source| walk.covers(&folder.join(source), variant);
        if has_others && !note.sources.is_empty() && note.sources.iter().all(is_read) {
            copies.extend([*events, *runs]);
            report.warnings.push(format!(
                "The tables in {shown} were left out: they were converted from files that are \
                 read here too."
            ));
        }
        for table in [*events, *runs] {
            if tables[table].role == Role::Runs {
                tables[table].role = Role::OwnRuns;
            }
        }
    }
    let mut positions = 0..;
    tables.retain(|_| positions.next().is_some_and(|position| !copies.contains(&position)));
    report.has_converted = tables.iter().any(|table| table.input.is_converted());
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
        if let Some((id, file, _)) = runs(input)?.iter().find(|&run| traced.contains(run)) {
            return Err(Fault::untyped_input(format!(
                "run {} would count twice: it is in {}, and in {}, which was converted from that. \
                 Read only one of them.",
                quote(id.as_bytes()),
                file.display(),
                input.table.name()
            )));
        }
    }
    Ok(())
}
