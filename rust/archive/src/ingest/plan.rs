//! Decides, from the tables' headers alone, which columns are read and what they are used for.

use std::collections::BTreeSet;

use arrow_schema::DataType;
use serde::{Deserialize, Serialize};

use super::{Keep, Options};
use crate::sources::{Holds, Input};
use markov_base::quote;
use markov_base::{Fault, Result};
use markov_tables::cells::BadCell;
use markov_tables::columns::{Column, Mapping};

/// Text that describes a run. `By` is the grouping column when it is none of the others.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Label {
    Variant,
    Task,
    Passed,
    ExitStatus,
    By,
    Agent,
}

pub const LABELS: [(Label, Option<Column>); 6] = [
    (Label::Variant, Some(Column::Variant)),
    (Label::Task, Some(Column::TaskId)),
    (Label::Passed, Some(Column::Passed)),
    (Label::ExitStatus, Some(Column::ExitStatus)),
    (Label::By, None),
    (Label::Agent, Some(Column::AgentId)),
];
pub const NUMBERS: [Column; 4] =
    [Column::CostUsd, Column::Score, Column::InputTokens, Column::OutputTokens];
const KEY_LABELS: [(Label, Column); 2] =
    [(Label::Variant, Column::Variant), (Label::Task, Column::TaskId)];
const DETAILS: [Column; 12] = [
    Column::Seq,
    Column::Timestamp,
    Column::ToolName,
    Column::ToolInput,
    Column::CheckFailed,
    Column::ExitCode,
    Column::ErrorSignature,
    Column::OutputHash,
    Column::CostUsd,
    Column::DurationMs,
    Column::SourceFile,
    Column::SourcePosition,
];
const OUTCOMES: [Column; 5] = [
    Column::IsError,
    Column::CheckFailed,
    Column::ExitCode,
    Column::ErrorSignature,
    Column::OutputHash,
];

pub struct Plan<'a> {
    /// Runs tables first, since events look their rows up as they arrive.
    pub sources: Vec<Source<'a>>,
    pub keep: Keep,
    /// The label that groups runs, if any does.
    pub group: Option<Label>,
    pub joins_on_id: bool,
    pub joins_on: Vec<Label>,
    pub warnings: Vec<String>,
}

/// One table. Columns are positions among its mapping's headers.
#[derive(Clone)]
pub struct Source<'a> {
    pub input: &'a Input,
    pub mapping: Mapping,
    /// The stored columns to decode, ascending.
    pub read: Vec<usize>,
    pub labels: Vec<(Label, usize)>,
    /// The labels that, with the run id, tell this table's runs apart.
    pub key: Vec<Label>,
    /// Positions in [`NUMBERS`], with their columns.
    pub numbers: Vec<(usize, usize)>,
    pub order: Option<Column>,
    pub classifies: bool,
    /// Columns kept as they are, under these names.
    pub kept: Vec<(String, usize)>,
}

impl<'a> Plan<'a> {
    pub fn new(inputs: &'a [Input], options: &Options<'_>, keep: Keep) -> Result<Self> {
        let mut sources: Vec<_> = inputs.iter().map(|input| Source::new(input, options)).collect();
        sources.sort_by_key(|source| source.input.holds != Holds::Runs);
        check_overrides(&sources, options)?;
        let mut by_item = false;
        for source in sources.iter_mut().rev() {
            if source.input.holds == Holds::Events || by_item {
                by_item |= source.mapping.name_runs_by_item();
            }
            source.require_columns(options)?;
        }
        let (group, by) = choose_group(&sources, options.by.as_deref())?;
        let mut plan =
            Self { sources, keep, group, joins_on_id: false, joins_on: vec![], warnings: vec![] };
        plan.choose_keys()?;
        for source in &mut plan.sources {
            source.choose_columns(options, keep, by);
        }
        Ok(plan)
    }

    pub fn holding(&self, holds: fn(Holds) -> bool) -> impl Iterator<Item = &Source<'a>> {
        self.sources.iter().filter(move |source| holds(source.input.holds))
    }

    pub fn runs_tables(&self) -> impl Iterator<Item = &Source<'a>> {
        self.holding(|holds| holds == Holds::Runs)
    }

    pub fn join_names(&self) -> String {
        let labels = KEY_LABELS.iter().filter(|(label, _)| self.joins_on.contains(label));
        let id = self.joins_on_id.then_some(Column::RunId);
        let columns = id.into_iter().chain(labels.map(|&(_, column)| column));
        columns.map(Column::name).collect::<Vec<_>>().join(", ")
    }

    fn choose_keys(&mut self) -> Result<()> {
        let joins_on_id = self.runs_tables().all(|source| source.mapping.has(Column::RunId));
        for source in self.sources.iter_mut().filter(|source| source.input.holds != Holds::Runs) {
            // Trace readers make run ids unique themselves; their variant and task only describe.
            let identifies = |&&(label, column): &&(Label, Column)| match source.input.holds {
                Holds::Events => source.mapping.has(column),
                _ if source.input.is_converted() => source.mapping.has(column),
                _ => label == Label::Variant && source.input.variant.is_some(),
            };
            source.key = KEY_LABELS.iter().filter(identifies).map(|&(label, _)| label).collect();
        }
        let is_shared = |&&(label, column): &&(Label, Column)| {
            self.sources.iter().all(|source| match source.input.holds {
                Holds::Runs => source.mapping.has(column),
                Holds::TraceRuns if !joins_on_id => true,
                Holds::TraceEvents if !joins_on_id => true,
                _ => source.key.contains(&label),
            })
        };
        self.joins_on = KEY_LABELS.iter().filter(is_shared).map(|&(label, _)| label).collect();
        self.joins_on_id = joins_on_id;
        if let Some(source) = self.runs_tables().find(|source| !source.mapping.has(Column::RunId))
            && !self.joins_on.contains(&Label::Task)
        {
            return Err(source.lacks("run_id", Column::RunId));
        }
        for source in self.sources.iter_mut().filter(|source| source.input.holds == Holds::Runs) {
            source.key.clone_from(&self.joins_on);
        }
        let tables: Vec<_> = self.holding(|holds| holds == Holds::Events).collect();
        if let Some(pair) = tables.windows(2).find(|pair| pair[0].key != pair[1].key) {
            let warning = format!(
                "{} and {} do not both have the same of variant and task_id, so a run split over \
                 them counts as two.",
                pair[0].name(),
                pair[1].name()
            );
            self.warnings.push(warning);
        }
        Ok(())
    }

    /// Each column that goes by another name, with that name.
    pub fn renamed_columns(&self) -> BTreeSet<(&'static str, String)> {
        let renamed = |source: &Source<'_>, column: Column| {
            let position = source.mapping.position(column).filter(|p| source.read.contains(p))?;
            let header = &source.mapping.headers()[position];
            (header != column.name()).then(|| (column.name(), header.clone()))
        };
        let sources = self.sources.iter();
        sources.flat_map(|s| Column::ALL.iter().filter_map(move |&c| renamed(s, c))).collect()
    }
}

fn check_overrides(sources: &[Source<'_>], options: &Options<'_>) -> Result<()> {
    let is_unknown =
        |&(_, header): &(Column, &str)| sources.iter().all(|s| s.mapping.find(header).is_none());
    match options.columns.headers().find(is_unknown) {
        None => Ok(()),
        Some((column, header)) => Err(Fault::untyped_input(format!(
            "columns: no table has a column '{header}' to use as {}. There are: {}.",
            column.name(),
            list_headers(sources)
        ))),
    }
}

fn list_headers(sources: &[Source<'_>]) -> String {
    let headers: BTreeSet<_> = sources.iter().flat_map(|s| s.mapping.headers()).collect();
    headers.iter().take(60).map(|header| quote(header.as_bytes())).collect::<Vec<_>>().join(", ")
}

/// The label to group on, and the header to read for it if it is not one that we read anyway.
fn choose_group<'b>(
    sources: &[Source<'_>],
    by: Option<&'b str>,
) -> Result<(Option<Label>, Option<&'b str>)> {
    let Some(by) = by else { return Ok((None, None)) };
    let means = |source: &Source<'_>, column: Column| {
        let position = source.mapping.position(column);
        position.is_some() && (column.name() == by || position == source.mapping.find(by))
    };
    let known = LABELS.iter().find(|&&(label, column)| {
        label != Label::Agent && column.is_some_and(|c| sources.iter().any(|s| means(s, c)))
    });
    match known {
        Some(&(label, _)) => Ok((Some(label), None)),
        None if by == Column::Variant.name() => Ok((Some(Label::Variant), None)),
        None if sources.iter().any(|s| s.by_column(by).is_some()) => {
            Ok((Some(Label::By), Some(by)))
        }
        None => Err(Fault::untyped_input(format!(
            "by: no table has a column '{by}' to group runs on. There are: {}.",
            list_headers(sources)
        ))),
    }
}

impl<'a> Source<'a> {
    fn new(input: &'a Input, options: &Options<'_>) -> Self {
        let mapping = input.mapping(&options.columns);
        let states_are_given = mapping.has(Column::State)
            && !(options.taxonomy_is_chosen && mapping.has(Column::ToolName));
        let order = [Column::Seq, Column::Timestamp].into_iter().find(|&c| mapping.has(c));
        let is_events = input.holds.is_events();
        Self {
            input,
            mapping,
            read: Vec::new(),
            labels: Vec::new(),
            key: Vec::new(),
            numbers: Vec::new(),
            order: order.filter(|_| is_events),
            classifies: is_events && !states_are_given,
            kept: Vec::new(),
        }
    }

    pub fn name(&self) -> &str {
        self.input.table.name()
    }

    /// A constant is text.
    pub fn declared_type(&self, position: usize) -> DataType {
        let fields = self.input.table.schema().fields();
        fields.get(position).map_or(DataType::Utf8, |field| field.data_type().clone())
    }

    pub fn place(&self, row: u64) -> String {
        format!("{}, {}", self.name(), self.input.table.places().of(row))
    }

    fn require_columns(&self, options: &Options<'_>) -> Result<()> {
        if self.input.holds != Holds::Runs && !self.mapping.has(Column::RunId) {
            return Err(self.lacks("run_id", Column::RunId));
        }
        if self.classifies && !self.mapping.has(Column::ToolName) {
            return Err(self.lacks("tool_name or state", Column::ToolName));
        }
        let headers = self.mapping.headers();
        let stored = &headers[..self.input.table.schema().fields().len()];
        let is_repeated = |header: &&str| stored.iter().filter(|known| known == header).count() > 1;
        let used = Column::ALL.iter().filter_map(|&column| self.mapping.header(column));
        match used.chain(options.by.as_deref()).find(is_repeated) {
            None => Ok(()),
            Some(header) => Err(Fault::untyped_input(format!(
                "{}: two columns are named '{header}'. Rename or remove one.",
                self.name()
            ))),
        }
    }

    fn lacks(&self, what: &str, column: Column) -> Fault {
        let name = column.name();
        Fault::untyped_input(format!(
            "{}: there is no {what} column, only {}. Add one, or say which it is: \
             --column {name}=YOURS, or columns={{'{name}': 'YOURS'}} in Python.",
            self.name(),
            list_headers(std::slice::from_ref(self))
        ))
    }

    fn by_column(&self, by: &str) -> Option<usize> {
        let renamed = || self.mapping.position(Column::named(by)?);
        self.mapping.find(by).or_else(renamed).filter(|_| self.input.holds != Holds::TraceEvents)
    }

    fn choose_columns(&mut self, options: &Options<'_>, keep: Keep, by: Option<&str>) {
        let (mapping, is_events) = (&self.mapping, self.input.holds.is_events());
        let position_of = |label, column: Option<Column>| match column {
            _ if label == Label::Agent && !is_events => None,
            Some(column) => mapping.position(column),
            None => self.by_column(by?),
        };
        let labels = LABELS.iter().filter_map(|&(l, column)| Some((l, position_of(l, column)?)));
        self.labels = labels.collect();

        let mut used = vec![Some(Column::RunId), self.order];
        if self.classifies {
            let input = options.classifier.needs_input().then_some(Column::ToolInput);
            used.extend([Some(Column::ToolName), input]);
        } else if is_events {
            used.push(Some(Column::State));
        }
        if keep >= Keep::Events {
            let numbers = NUMBERS.iter().enumerate();
            self.numbers = numbers.filter_map(|(n, &c)| Some((n, mapping.position(c)?))).collect();
            if is_events {
                used.extend(
                    [Column::ToolName, Column::ToolInput].into_iter().chain(OUTCOMES).map(Some),
                );
            } else {
                let described = LABELS.iter().filter_map(|&(_, column)| column).chain(NUMBERS);
                let taken: Vec<_> =
                    described.chain([Column::RunId]).map(|c| mapping.position(c)).collect();
                let others = mapping.headers().iter().cloned().zip(0..);
                self.kept =
                    others.filter(|&(_, position)| !taken.contains(&Some(position))).collect();
            }
        }
        if keep == Keep::Details && is_events {
            let named =
                |column: &Column| Some((column.name().to_owned(), mapping.position(*column)?));
            self.kept = DETAILS.iter().filter_map(named).collect();
        }

        let stored = self.input.table.schema().fields().len();
        let read: BTreeSet<_> = (used.into_iter().filter_map(|column| mapping.position(column?)))
            .chain(self.labels.iter().map(|&(_, position)| position))
            .chain(self.numbers.iter().map(|&(_, position)| position))
            .chain(self.kept.iter().map(|&(_, position)| position))
            .filter(|&position| position < stored)
            .collect();
        self.read = read.into_iter().collect();
    }

    /// The error for a bad cell of the batch that starts at `first_row`.
    pub fn bad_cell(&self, position: usize, first_row: u64, cell: &BadCell) -> Fault {
        let place =
            cell.row.map_or(self.name().to_owned(), |row| self.place(first_row + row as u64));
        let header = quote(self.mapping.headers()[position].as_bytes());
        let meaning = Column::ALL.iter().find(|&&c| self.mapping.position(c) == Some(position));
        let fix = match meaning.map(|column| (column, column.name())) {
            None => String::new(),
            Some((Column::RunId | Column::ToolName, name)) => format!(
                " Correct it, or choose another column with --column {name}=YOURS \
                 (columns={{'{name}': 'YOURS'}})."
            ),
            Some((_, name)) => format!(
                " Correct it, or ignore the column with --column {name}= (columns={{'{name}': None}})."
            ),
        };
        Fault::untyped_input(format!("{place}: column {header} {}.{fix}", cell.problem))
    }
}
