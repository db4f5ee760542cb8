//! One table, and what it is known to hold.

use std::path::Path;

use super::walk::Found;
use crate::tables::Table;
use crate::tables::columns::{Column, Mapping, Overrides, same_spelling};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holds {
    Events,
    Runs,
    /// The calls found in agent traces.
    TraceEvents,
    /// What those traces say of their runs. Like events, these are joined to a runs table.
    TraceRuns,
}

impl Holds {
    pub fn is_events(self) -> bool {
        matches!(self, Self::Events | Self::TraceEvents)
    }
}

pub struct Input {
    pub table: Box<dyn Table>,
    pub holds: Holds,
    /// Columns with one value throughout, which follow the table's own.
    pub constants: Vec<(String, Option<String>)>,
    /// If given, it is the last constant and stands in for the table's variant.
    pub variant: Option<String>,
}

impl Input {
    pub fn new(
        table: Box<dyn Table>,
        holds: Holds,
        mut constants: Vec<(String, Option<String>)>,
        variant: Option<String>,
    ) -> Self {
        let fields = table.schema().fields();
        constants.retain(|(name, _)| !fields.iter().any(|field| same_spelling(field.name(), name)));
        constants.extend(variant.clone().map(|name| (Column::Variant.name().into(), Some(name))));
        Self { table, holds, constants, variant }
    }

    /// Tells events from runs by the file's name, or else by its columns. A table that was merely
    /// found, and has none of our columns, is a stranger and comes back as the error.
    pub fn of_file(
        table: Box<dyn Table>,
        file: &Found,
        overrides: &Overrides,
    ) -> Result<Self, Box<Self>> {
        let mut input = Self::new(table, Holds::Runs, file.constants.clone(), file.variant.clone());
        let mut mapping = input.mapping(overrides);
        mapping.name_runs_by_item();
        let has = |columns: &[Column]| columns.iter().any(|&column| mapping.has(column));
        let has_key = has(&[Column::RunId, Column::TaskId]);
        let has_calls = has(&[Column::ToolName, Column::State]);
        let has_results = has(&[Column::Passed, Column::Score, Column::ExitStatus]);
        let is_stepwise = has(&[Column::Seq, Column::ToolName]);
        let is_runs = match named_as(&file.path, file.depth) {
            Some(Holds::Runs) => !is_stepwise,
            Some(_) => false,
            None if has_key && has_results && !has_calls && !is_stepwise => true,
            None if file.is_named || (has(&[Column::RunId]) && (has_calls || is_stepwise)) => false,
            None if has_calls && is_stepwise => false,
            None => return Err(Box::new(input)),
        };
        input.holds = if is_runs { Holds::Runs } else { Holds::Events };
        Ok(input)
    }

    pub fn mapping(&self, overrides: &Overrides) -> Mapping {
        let constants: Vec<_> = self.constants.iter().map(|(name, _)| name.as_str()).collect();
        let is_ours = matches!(self.holds, Holds::TraceEvents | Holds::TraceRuns);
        let overrides = if is_ours { &Overrides::default() } else { overrides };
        let mut mapping =
            Mapping::new(self.table.schema(), &constants, overrides, self.holds == Holds::Runs);
        if self.variant.is_some() {
            mapping.set(Column::Variant, Some(mapping.headers().len() - 1));
        }
        mapping
    }

    pub fn is_constant(&self, position: usize) -> bool {
        position >= self.table.schema().fields().len()
    }

    pub fn constant(&self, position: usize) -> Option<&str> {
        self.constants[position - self.table.schema().fields().len()].1.as_deref()
    }
}

/// `runs.parquet`, `runs-3.arrow`, `day.runs.arrow` and `runs/part-0.parquet` are named as runs.
/// Only the `depth` folders below the one that the user named count.
fn named_as(path: &Path, depth: usize) -> Option<Holds> {
    let named = |name: &str| match name {
        "events" => Some(Holds::Events),
        "runs" => Some(Holds::Runs),
        _ => None,
    };
    let stem = path.file_stem()?.to_string_lossy().to_lowercase();
    let unnumbered = stem.trim_end_matches(|c: char| c.is_ascii_digit() || "-_".contains(c));
    let folders =
        path.ancestors().skip(1).take(depth).filter_map(|folder| folder.file_name()?.to_str());
    unnumbered.rsplit('.').chain(folders).find_map(named)
}
