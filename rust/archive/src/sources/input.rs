//! One table, and what it is known to hold.

use super::converted::{is_classified_again, is_converted};
use super::damage::Damage;
use super::remote::Recipe;
use markov_base::Result;
use markov_tables::Table;
use markov_tables::columns::{Column, Mapping, Overrides, same_spelling};
use markov_tables::text_column::TextColumn;
use markov_traces::Marks;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Holds {
    Events,
    Runs,
    /// The calls found in agent traces.
    TraceEvents,
    /// What those traces, or a conversion, say of their runs. Like events, these are joined to a runs table.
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
    /// For traces that an engine read. The table may then lack the text of the calls.
    pub classified: Option<Marks>,
    pub(super) damage: Option<Damage>,
    pub(super) recipe: Option<Recipe>,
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
        Self { table, holds, constants, variant, classified: None, damage: None, recipe: None }
    }

    pub(super) fn add_constant(&mut self, name: &str, value: Option<String>) {
        if !self.table.schema().fields().iter().any(|field| same_spelling(field.name(), name)) {
            self.constants.insert(0, (name.to_owned(), value));
        }
    }

    pub(super) fn constant_named(&self, name: &str) -> Option<&str> {
        self.constants.iter().find(|constant| constant.0 == name)?.1.as_deref()
    }

    /// What the report counts this as. Traces are counted by their formats.
    pub(super) fn kind(&self) -> Option<&'static str> {
        match self.holds {
            Holds::Events => Some("events table"),
            Holds::Runs => Some("runs table"),
            Holds::TraceRuns if self.is_converted() => Some("runs table"),
            Holds::TraceEvents | Holds::TraceRuns => None,
        }
    }

    /// Whether `convert` wrote this. Its runs are then told apart as those of an events table are.
    pub fn is_converted(&self) -> bool {
        is_converted(self.table.schema())
    }

    /// One of our own columns of a small table, which is empty if the table lacks it.
    pub(super) fn texts(&self, column: Column) -> Result<Vec<Option<String>>> {
        let Ok(position) = self.table.schema().index_of(column.name()) else { return Ok(vec![]) };
        let (position, mut texts) = ([position], Vec::new());
        for part in self.table.parts(&position)? {
            for batch in part?.batches {
                let batch = batch?;
                let text = TextColumn::new(&batch.columns[0]).ok();
                texts.extend((0..batch.rows).map(|row| text.as_ref()?.string(row)));
            }
        }
        Ok(texts)
    }

    /// Damage that a worker found.
    pub(crate) fn note_damage(&self, message: &str) {
        self.damage.iter().for_each(|damage| _ = damage.set(message.to_owned()));
    }

    pub(crate) fn damage(&self) -> Option<&str> {
        self.damage.as_ref()?.get().map(String::as_str)
    }

    pub(super) fn has_ready_states(&self, overrides: &Overrides) -> bool {
        self.holds == Holds::Events && self.mapping(overrides).has(Column::State)
    }

    pub fn mapping(&self, overrides: &Overrides) -> Mapping {
        let constants: Vec<_> = self.constants.iter().map(|(name, _)| name.as_str()).collect();
        let is_ours =
            matches!(self.holds, Holds::TraceEvents | Holds::TraceRuns) && !self.is_converted();
        let overrides = if is_ours { &Overrides::default() } else { overrides };
        let mut mapping =
            Mapping::new(self.table.schema(), &constants, overrides, self.holds == Holds::Runs);
        if mapping.has(Column::ToolName) && is_classified_again(self.table.schema()) {
            mapping.set(Column::State, None);
        }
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
