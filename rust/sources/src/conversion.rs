//! What the tables that `convert` wrote say of themselves.

use std::path::PathBuf;

use arrow_schema::Schema;
use markov_base::{Facts, Result};
use markov_storage::Location;
use markov_tables::open_columnar;
use serde::Deserialize;

use crate::problem::SourceProblem;

/// Version 2 added the table of turns, and columns to the other two.
pub const FORMAT_VERSION: u32 = 2;
const VERSION_KEY: &str = "markov_fast.format_version";
const DEFAULT_TAXONOMY: &str = "coding";
const NOTE_KEY: &str = "markov_fast.conversion";

#[derive(Deserialize)]
pub struct Note {
    /// The same in all its tables.
    pub id: String,
    /// The paths that were read, from the tables' folder. Empty where they cannot be read again.
    pub sources: Vec<PathBuf>,
    taxonomy: Option<String>,
}

pub fn note(schema: &Schema) -> Option<Note> {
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

pub fn check_version(name: &str, schema: &Schema) -> Result<()> {
    match schema.metadata().get(VERSION_KEY) {
        Some(version) if !version.parse().is_ok_and(|v: u32| v <= FORMAT_VERSION) => {
            Err(SourceProblem::NewerConversion { found: version.clone(), known: FORMAT_VERSION }
                .in_file(name))
        }
        _ => Ok(()),
    }
}
