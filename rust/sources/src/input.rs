//! One table, and what it is known to hold.

use std::collections::BTreeSet;

use markov_base::{Facts, Fault, Result, Workers};
use markov_tables::columns::{Column, Mapping, Overrides, same_spelling};
use markov_tables::text_column::TextColumn;
use markov_tables::{ArgumentTable, Table, open_columnar};
use markov_traces::Marks;

use crate::conversion::{is_classified_again, is_converted};
use crate::problem::SourceProblem;
use crate::role::Holds;
use crate::text_tables;
use crate::walk::Listed;
use crate::watched::{FirstFault, Watched};

/// What `by` calls the folder that tells files apart.
pub const FOLDER: &str = "folder";

/// How to open a table again.
#[derive(Clone)]
pub struct Recipe {
    pub file: Listed,
    /// For a text file: how its columns were read, and which of its tables this is.
    pub text: Option<(Overrides, usize)>,
    /// The name under which the calls' arguments were gathered, if they had to be.
    pub arguments: Option<String>,
}

impl Recipe {
    /// `shape` is the table's own from when it was first opened.
    pub fn open(
        self,
        shape: &(Vec<String>, Option<u64>),
        holds: Holds,
        workers: &Workers<'_>,
    ) -> Result<Input> {
        let table = match &self.text {
            None => open_columnar(&self.file.path)?,
            Some((columns, position)) => {
                let tables = text_tables::open(&self.file, columns, workers)?;
                tables.into_iter().nth(*position).map(|text| text.table)
            }
        };
        let changed = SourceProblem::Changed.in_file(&*self.file.path);
        let input = table.map(|table| Input::new(table, holds, Vec::new(), None));
        let input = input.map(|input| input.gathering(self.arguments.clone()).opened_by(self));
        input.filter(|input| input.shape() == *shape).ok_or(changed)
    }
}

pub struct Input {
    pub table: Box<dyn Table>,
    pub holds: Holds,
    /// Columns with one value throughout, which follow the table's own.
    pub constants: Vec<(String, Option<String>)>,
    /// If given, it is the last constant and stands in for the table's variant.
    pub variant: Option<String>,
    /// With these, a table of traces may lack the text of the calls.
    pub marks: Option<Marks>,
    /// The fields of other files from which some of its values came.
    pub fields: Vec<String>,
    pub(crate) damage: Option<FirstFault>,
    pub recipe: Option<Recipe>,
    pub(crate) arguments: Option<String>,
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
        Self {
            table,
            holds,
            constants,
            variant,
            marks: None,
            fields: Vec::new(),
            damage: None,
            recipe: None,
            arguments: None,
        }
    }

    /// For a table of events, whose calls' arguments may be nested or spread over columns.
    pub(crate) fn with_arguments(self, columns: &Overrides) -> Self {
        let name = ArgumentTable::name_in(self.table.schema(), columns);
        self.gathering(name)
    }

    fn gathering(mut self, arguments: Option<String>) -> Self {
        if let Some(name) = &arguments {
            self.table = Box::new(ArgumentTable::new(self.table, name));
        }
        Self { arguments, ..self }
    }

    /// Text was checked as it was opened, but Parquet and Arrow may yet prove damaged.
    pub(crate) fn opened_by(mut self, recipe: Recipe) -> Self {
        if recipe.text.is_none() {
            let (table, damage) = Watched::new(self.table);
            (self.table, self.damage) = (Box::new(table), Some(damage));
        }
        Self { recipe: Some(recipe), ..self }
    }

    pub(crate) fn add_constant(&mut self, name: &str, value: Option<String>) {
        if !self.table.schema().fields().iter().any(|field| same_spelling(field.name(), name)) {
            self.constants.insert(0, (name.to_owned(), value));
        }
    }

    pub(crate) fn constant_named(&self, name: &str) -> Option<&str> {
        self.constants.iter().find(|constant| constant.0 == name)?.1.as_deref()
    }

    /// What the account counts this as. Traces are counted by their formats.
    pub(crate) fn kind(&self) -> Option<&'static str> {
        match self.holds {
            Holds::Events => Some("events table"),
            Holds::Runs => Some("runs table"),
            Holds::TraceRuns if self.is_converted() => Some("runs table"),
            Holds::TraceEvents | Holds::TraceRuns | Holds::Turns => None,
        }
    }

    /// Whether `convert` wrote this. Its runs are then told apart as those of an events table are.
    pub fn is_converted(&self) -> bool {
        is_converted(self.table.schema())
    }

    /// One of our own columns of a small table, which is empty if the table lacks it.
    pub(crate) fn texts(&self, column: Column) -> Result<Vec<Option<String>>> {
        self.table.schema().index_of(column.name()).map_or(Ok(vec![]), |at| self.texts_at(at))
    }

    pub(crate) fn texts_at(&self, position: usize) -> Result<Vec<Option<String>>> {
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

    /// Hands over each row's run id, variant and task, as far as the table has them.
    pub(crate) fn each_key(
        &self,
        columns: &Overrides,
        mut take: impl FnMut([Option<&str>; 3]),
    ) -> Result<()> {
        let mut mapping = self.mapping(columns);
        mapping.name_runs_by_item();
        let positions =
            [Column::RunId, Column::Variant, Column::TaskId].map(|it| mapping.position(it));
        let stored = positions.into_iter().flatten().filter(|&at| !self.is_constant(at));
        let stored = Vec::from_iter(BTreeSet::from_iter(stored));
        for part in self.table.parts(&stored)? {
            for batch in part?.batches {
                let batch = batch?;
                let texts = Vec::from_iter(batch.columns.iter().map(|it| TextColumn::new(it).ok()));
                for row in 0..batch.rows {
                    let text = |at: usize| match stored.binary_search(&at) {
                        Ok(column) => texts[column].as_ref()?.string(row),
                        Err(_) => self.constant(at).map(str::to_owned),
                    };
                    take(positions.map(|at| text(at?)).each_ref().map(Option::as_deref));
                }
            }
        }
        Ok(())
    }

    /// For a reader that has its own copy of the table.
    pub fn note_damage(&self, fault: &Fault) {
        self.damage.iter().for_each(|damage| damage.set(fault.clone()));
    }

    /// Says in which columns to look for damage.
    pub fn will_be_read(&self, columns: &[usize]) {
        self.damage.iter().for_each(|damage| damage.want(columns));
    }

    pub fn damage(&self) -> Option<&Fault> {
        self.damage.as_ref()?.get()
    }

    /// Its headers, and how many rows it has.
    pub fn shape(&self) -> (Vec<String>, Option<u64>) {
        let headers = self.table.schema().fields().iter().map(|field| field.name().clone());
        (headers.collect(), self.table.rows())
    }

    pub(crate) fn has_ready_states(&self, overrides: &Overrides) -> bool {
        self.holds == Holds::Events && self.mapping(overrides).has(Column::State)
    }

    pub fn mapping(&self, overrides: &Overrides) -> Mapping {
        let constants: Vec<_> = self.constants.iter().map(|(name, _)| name.as_str()).collect();
        let is_ours = !matches!(self.holds, Holds::Events | Holds::Runs) && !self.is_converted();
        let overrides = if is_ours { &Overrides::default() } else { overrides };
        let mut mapping =
            Mapping::new(self.table.schema(), &constants, overrides, self.holds == Holds::Runs);
        // A conversion carries the user's other columns, which meant nothing to us the first time.
        if self.is_converted() && self.holds.is_events() {
            mapping.keep_own_names(self.table.schema(), overrides);
        }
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
