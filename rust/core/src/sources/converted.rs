//! What the tables that `convert` wrote say of themselves.

use std::path::{Path, PathBuf};

use arrow_schema::Schema;
use hashbrown::HashMap;
use serde::Deserialize;

use super::Report;
use super::files::{Candidate, Role};
use super::walk::Walk;
use crate::tables::open_columnar;
use crate::{Error, Result};

pub const FORMAT_VERSION: u32 = 1;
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
pub fn conversion_note(path: &Path) -> Option<String> {
    let table = open_columnar(path.is_file().then_some(path)?).ok()??;
    let metadata = table.schema().metadata();
    check_version(table.name(), table.schema()).ok()?;
    note(table.schema()).and(metadata.get(NOTE_KEY).cloned())
}

fn check_version(name: &str, schema: &Schema) -> Result<()> {
    match schema.metadata().get(VERSION_KEY) {
        Some(version) if !version.parse().is_ok_and(|v: u32| v <= FORMAT_VERSION) => {
            Err(Error::Input(format!(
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
    let (mut notes, mut has_others) = (HashMap::new(), has_others);
    for Candidate { file, input, role, .. } in tables.iter() {
        check_version(input.table.name(), input.table.schema())?;
        let Some(note) = note(input.table.schema()) else {
            has_others |= *role == Role::Events;
            continue;
        };
        let name = file.path.file_name().unwrap_or_default();
        let folder = file.path.parent().unwrap_or(&file.path);
        if name != "events.parquet" && name != "runs.parquet" {
            continue;
        }
        let id = note.id.clone();
        if notes.insert(folder, note).is_some_and(|other| other.id != id) {
            return Err(Error::Input(format!(
                "{}: events.parquet and runs.parquet come from different conversions. Run \
                 `markov-fast convert` again.",
                folder.display()
            )));
        }
    }
    tables.retain(|Candidate { file, input, .. }| {
        let folder = file.path.parent().unwrap_or(&file.path);
        let is_copy = has_others
            && !file.is_named
            && note(input.table.schema()).is_some_and(|Note { sources, .. }| {
                let is_read = |source| walk.covers(&folder.join(source), &file.variant);
                !sources.is_empty() && sources.iter().all(is_read)
            });
        if is_copy && notes.remove(folder).is_some() {
            report.warnings.push(format!(
                "The tables in {} were left out: they were converted from files that are read here too.",
                std::path::absolute(&file.path).unwrap_or_default().parent().unwrap_or(folder).display()
            ));
        }
        !is_copy
    });
    report.has_converted = tables.iter().any(|table| is_converted(table.input.table.schema()));
    Ok(())
}
