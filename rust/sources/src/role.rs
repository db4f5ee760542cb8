//! Tells tables of events and of runs from strangers.

use std::path::Path;

use arrow_schema::Schema;
use markov_tables::columns::{Column, Mapping, Overrides};
use markov_tables::plain;
use serde::{Deserialize, Serialize};

use crate::conversion::is_converted;
use crate::walk::Listed;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Holds {
    Events,
    Runs,
    /// The calls found in agent traces.
    TraceEvents,
    /// What those traces, or a conversion, say of their runs. Like events, these are joined to a runs table.
    TraceRuns,
    /// The replies in those traces, or in a conversion.
    Turns,
}

impl Holds {
    pub fn is_events(self) -> bool {
        matches!(self, Self::Events | Self::TraceEvents)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Stranger,
    /// The turns of a conversion, which are of no use without its events.
    OwnTurns,
    Runs,
    /// The runs of a conversion, beside its events.
    OwnRuns,
    /// It seems meant to hold events, but lacks a column that they need.
    Lacking,
    Events,
}

/// Only such files are searched for a table: a page of notes may show one too.
pub fn is_named_as_text_table(path: &Path) -> bool {
    let name = plain::plain_name(path);
    plain::is_named_as_delimited(path)
        || plain::is_named_as_json(path)
        || name.ends_with(".txt")
        || named_as(path, 0).is_some() && (!name.contains('.') || plain::is_named_as_workbook(path))
}

/// Tells events from runs by the name of the file or of the list in it, or else by the columns.
pub fn role(schema: &Schema, file: &Listed, member: Option<&str>, columns: &Overrides) -> Role {
    let constants: Vec<_> = file.constants.iter().map(|(name, _)| name.as_str()).collect();
    let mut mapping = Mapping::new(schema, &constants, columns, true);
    mapping.name_runs_by_item();
    let has = |columns: &[Column]| columns.iter().any(|&column| mapping.has(column));
    let has_key = has(&[Column::RunId, Column::TaskId]);
    let has_calls = has(&[Column::ToolName, Column::State]);
    let has_results = has(&[Column::Passed, Column::Score, Column::ExitStatus]);
    let is_stepwise = has(&[Column::Seq, Column::ToolName]);
    let own_name = member.and_then(holds_by_name).or_else(|| named_as(&file.path, 0));
    let is_json = plain::is_named_as_json(&file.path);
    match own_name.or_else(|| named_as(&file.path, file.depth)) {
        _ if is_converted(schema)
            && !has_calls
            && schema.index_of("turn").is_ok()
            && !has_results =>
        {
            Role::OwnTurns
        }
        Some(Holds::Runs) if is_converted(schema) && own_name.is_some() => Role::Runs,
        Some(Holds::Runs) if !is_stepwise && (has_key || own_name.is_some() && !is_json) => {
            Role::Runs
        }
        _ if has(&[Column::RunId]) && has_calls => Role::Events,
        _ if own_name == Some(Holds::Events) => Role::Lacking,
        _ if has_key && has_results && !is_stepwise => Role::Runs,
        _ if is_stepwise && (has_calls || has(&[Column::RunId])) => Role::Lacking,
        _ if file.is_named && (has_key || has_calls) => Role::Lacking,
        _ => Role::Stranger,
    }
}

fn holds_by_name(name: &str) -> Option<Holds> {
    match name {
        "events" => Some(Holds::Events),
        "runs" => Some(Holds::Runs),
        _ => None,
    }
}

/// `runs.parquet`, `runs-3.csv.gz`, `day.runs.arrow` and `runs/part-0.parquet` are named as runs.
/// Only the `depth` folders below the one that the user named count.
pub fn named_as(path: &Path, depth: usize) -> Option<Holds> {
    let name = plain::plain_name(path);
    let stem = name.rsplit_once('.').map_or(&*name, |(stem, _)| stem);
    let unnumbered = stem.trim_end_matches(|c: char| c.is_ascii_digit() || "-_ ()".contains(c));
    let folders =
        path.ancestors().skip(1).take(depth).filter_map(|folder| folder.file_name()?.to_str());
    unnumbered.rsplit('.').chain(folders).find_map(holds_by_name)
}
