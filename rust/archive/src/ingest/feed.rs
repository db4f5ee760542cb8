//! One table, and what is read of it.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::{ArrayRef, DictionaryArray, StringArray};
use arrow_schema::DataType;
use markov_base::{Facts, Fault, Result, quote, quote_name};
use markov_sources::{FOLDER, Holds, Input};
use markov_tables::Batch;
use markov_tables::cells::BadCell;
use markov_tables::columns::{Column, Mapping, Overrides, Storage, TRACED, same_spelling};
use serde::{Deserialize, Serialize};

use super::label::Label;
use super::refusal::Refusal;
use crate::kept::Piece;
use crate::spill::Spill;

pub const NUMBERS: &[Storage] = &[Storage::Rating, Storage::Amount, Storage::Count];
/// What an event's flags and hashes are made of.
const TELLING: [Column; 7] = [
    Column::ToolName,
    Column::ToolInput,
    Column::IsError,
    Column::CheckFailed,
    Column::ExitCode,
    Column::ErrorSignature,
    Column::OutputHash,
];

/// Where a table that was made of traces has the columns that only those give.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Traced {
    pub prompt: Option<usize>,
    pub outcome: Option<usize>,
}

impl Traced {
    /// A user's `outcome` or `prompt` may mean anything. So a stored table counts only if it has all
    /// that `events()` gives for traces, which is more than it gives for a user's table.
    fn of(input: &Input) -> Option<Self> {
        let position = |name| input.table.schema().index_of(name).ok();
        let mut names = TELLING.map(Column::name).into_iter().chain(TRACED.map(|column| column.0));
        let is_export = input.holds == Holds::Events && names.all(|name| position(name).is_some());
        (is_export || input.holds == Holds::TraceEvents)
            .then(|| Self { prompt: position("prompt"), outcome: position("outcome") })
    }
}

/// How much of each event is kept, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Keep {
    Nothing,
    States,
    /// Also flags and hashes, and everything about runs.
    Events,
    /// Also call text and source positions.
    Details,
    /// Also the user's own columns.
    Everything,
}

/// What all the tables of one reading have in common.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Aim {
    pub keep: Keep,
    /// The label that groups runs, if any does.
    pub(super) group: Option<Label>,
    pub(super) joins_on_id: bool,
    /// Whether a row tells its run's group, whatever the other tables say.
    pub(super) rows_tell_groups: bool,
}

pub type Feed<'a> = Planned<&'a Input>;

/// Columns are positions among the mapping's headers.
#[derive(Serialize, Deserialize)]
pub struct Planned<I> {
    pub input: I,
    pub(super) mapping: Mapping,
    /// The stored columns to decode, ascending.
    pub(super) read: Vec<usize>,
    pub(super) labels: Vec<(Label, usize)>,
    /// The labels that, with the run id, tell this table's runs apart.
    pub(super) key: Vec<Label>,
    pub(super) numbers: Vec<(Column, usize)>,
    pub(super) order: Option<Column>,
    pub(super) classifies: bool,
    pub(super) traced: Option<Traced>,
    /// Columns kept as they are, under these names.
    pub(super) kept: Vec<(String, usize)>,
    /// `None` where kept text is soon let go of.
    #[serde(skip)]
    pub(super) spill: Option<Spill>,
}

impl<I> Planned<I> {
    /// The same plan, for the table as another process has it.
    pub fn on<J>(&self, input: J) -> Planned<J> {
        Planned {
            input,
            mapping: self.mapping.clone(),
            read: self.read.clone(),
            labels: self.labels.clone(),
            key: self.key.clone(),
            numbers: self.numbers.clone(),
            order: self.order,
            classifies: self.classifies,
            traced: self.traced,
            kept: self.kept.clone(),
            spill: None,
        }
    }
}

impl<'a> Feed<'a> {
    pub(super) fn new(input: &'a Input, columns: &Overrides, taxonomy_is_chosen: bool) -> Self {
        let mapping = input.mapping(columns);
        let states_are_given =
            mapping.has(Column::State) && !(taxonomy_is_chosen && mapping.has(Column::ToolName));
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
            traced: Traced::of(input),
            kept: Vec::new(),
            spill: Some(Spill::default()),
        }
    }

    pub(super) fn name(&self) -> &str {
        self.input.table.name()
    }

    /// The kept columns, each with the type that the table declared. A constant is text.
    pub(super) fn piece(&self, rows: usize, array: impl Fn(usize) -> ArrayRef) -> Piece {
        let column = |(name, at): &(String, usize)| (name.clone(), self.type_at(*at), array(*at));
        Piece::new(rows, self.kept.iter().map(column))
    }

    pub(super) fn type_at(&self, position: usize) -> DataType {
        let fields = self.input.table.schema().fields();
        fields.get(position).map_or(DataType::Utf8, |field| field.data_type().clone())
    }

    /// Says of a fault that it is in this row.
    pub(super) fn at(&self, row: u64, fault: impl Into<Fault>) -> Fault {
        fault.into().in_file(self.name()).at(self.input.table.places().of(row))
    }

    /// The fault for a bad cell of the batch that starts at `first_row`.
    pub(super) fn bad_cell(&self, position: usize, first_row: u64, cell: BadCell) -> Fault {
        let (header, column) = (self.quoted_header(position), self.mapping.column_at(position));
        let refusal = Refusal::BadCell { header, column, problem: cell.problem };
        match cell.row {
            Some(row) => self.at(first_row + row as u64, refusal),
            None => refusal.in_file(self.name()),
        }
    }

    pub(super) fn quoted_header(&self, position: usize) -> String {
        quote_name(&self.mapping.headers()[position])
    }

    pub(super) fn lacks(&self, column: Column) -> Fault {
        let headers = list_headers(std::slice::from_ref(self));
        Refusal::MissingColumn { column, headers }.in_file(self.name())
    }

    pub(super) fn require_columns(&self, by: Option<&str>) -> Result<()> {
        if self.input.holds != Holds::Runs && !self.mapping.has(Column::RunId) {
            return Err(self.lacks(Column::RunId));
        }
        if self.classifies && !self.mapping.has(Column::ToolName) {
            return Err(self.lacks(Column::ToolName));
        }
        let stored = &self.mapping.headers()[..self.input.table.schema().fields().len()];
        let is_repeated = |header: &&str| stored.iter().filter(|known| known == header).count() > 1;
        let used = Column::ALL.iter().filter_map(|&column| self.mapping.header(column));
        match used.chain(by).find(is_repeated) {
            None => Ok(()),
            Some(header) => Err(Refusal::RepeatedHeader(header.into()).in_file(self.name())),
        }
    }

    pub(super) fn by_column(&self, by: &str) -> Option<usize> {
        let renamed = || self.mapping.position(Column::named(by)?);
        self.mapping.find(by).or_else(renamed).filter(|_| self.input.holds != Holds::TraceEvents)
    }

    /// `by` is the header of [`Label::BY`].
    pub(super) fn choose_columns(
        &mut self,
        keep: Keep,
        by: Option<&str>,
        needs_input: bool,
        columns: &Overrides,
    ) {
        let (mapping, is_events) = (&self.mapping, self.input.holds.is_events());
        let placed = |column| Some((column, mapping.position(column)?));
        let labels = Label::of_runs().map(|(label, column)| (label, mapping.position(column)));
        let by = (Label::BY, by.and_then(|by| self.by_column(by)));
        let agent = (Label::AGENT, mapping.position(Column::AgentId).filter(|_| is_events));
        self.labels = labels.chain([by, agent]).filter_map(|(l, at)| Some((l, at?))).collect();

        if self.input.holds == Holds::Turns {
            self.labels.retain(|(label, _)| self.key.contains(label));
            self.read = Vec::from_iter(0..self.input.table.schema().fields().len());
            self.kept = self.read.iter().map(|&at| (mapping.headers()[at].clone(), at)).collect();
            return;
        }
        let mut used = Vec::from_iter([Column::RunId].into_iter().chain(self.order));
        if self.classifies {
            used.push(Column::ToolName);
            used.extend(needs_input.then_some(Column::ToolInput));
        } else if is_events {
            used.push(Column::State);
        }
        if keep >= Keep::Events {
            self.numbers = Column::stored_as(NUMBERS).filter_map(placed).collect();
            used.extend(TELLING.into_iter().filter(|_| is_events));
        }
        let headers = mapping.headers().iter().cloned().zip(0..);
        if keep >= Keep::Events && !is_events {
            let is_taken = |column: Column| {
                matches!(column, Column::RunId | Column::AgentId)
                    || !matches!(column.storage(), Storage::Structure | Storage::Detail)
            };
            self.kept =
                headers.filter(|&(_, at)| !mapping.column_at(at).is_some_and(is_taken)).collect();
        } else if keep >= Keep::Details {
            // The outcome of a call that shows nothing is settled later, and by this.
            let is_error = (self.input.holds == Holds::TraceEvents).then_some(Column::IsError);
            let details = Column::stored_as(&[Storage::Detail, Storage::Amount])
                .chain(is_error)
                .filter_map(placed);
            let is_ours = self.traced.is_some() || self.input.is_converted();
            let is_wanted = |header: &str| {
                keep == Keep::Everything || is_ours && TRACED.iter().any(|it| it.0 == header)
            };
            let own = headers
                .filter(|&(ref header, at)| is_wanted(header) && self.is_users_own(at, columns));
            self.kept =
                details.map(|(column, at)| (column.name().to_owned(), at)).chain(own).collect();
        }

        let traced = self.traced.filter(|_| keep >= Keep::Events);
        let read: BTreeSet<_> = (used.into_iter().filter_map(|column| mapping.position(column)))
            .chain(traced.into_iter().flat_map(|it| [it.prompt, it.outcome]).flatten())
            .chain(self.labels.iter().map(|&(_, position)| position))
            .chain(self.numbers.iter().map(|&(_, position)| position))
            .chain(self.kept.iter().map(|&(_, position)| position))
            .filter(|&position| !self.input.is_constant(position))
            .collect();
        self.read = read.into_iter().collect();
    }

    /// Whether a column of events is none of ours, has no name of ours, and is not to be ignored.
    fn is_users_own(&self, position: usize, columns: &Overrides) -> bool {
        let header = &self.mapping.headers()[position];
        let is_ours =
            |column: Column| same_spelling(column.name(), header) || columns.ignores(column);
        // As a text table calls a blank column, or a frame's index.
        let is_unnamed = *header == format!("column {}", position + 1);
        let is_added = self.input.is_constant(position) && header == FOLDER;
        let is_read = self.mapping.column_at(position).is_some();
        !(is_read || is_unnamed || is_added || Column::spelled(header).is_some_and(is_ours))
    }
}

pub fn list_headers(feeds: &[Feed<'_>]) -> String {
    let headers: BTreeSet<_> = feeds.iter().flat_map(|feed| feed.mapping.headers()).collect();
    headers.iter().take(60).map(quote).collect::<Vec<_>>().join(", ")
}

/// A batch, with what is needed to name its cells in an error.
pub struct Rows<'a> {
    pub feed: &'a Feed<'a>,
    pub batch: &'a Batch,
    pub first_row: u64,
}

impl Rows<'_> {
    pub fn array(&self, position: usize) -> ArrayRef {
        if let Ok(found) = self.feed.read.binary_search(&position) {
            return self.batch.columns[found].clone();
        }
        let value = Arc::new(StringArray::from(vec![self.feed.input.constant(position)]));
        Arc::new(DictionaryArray::<Int32Type>::new(vec![0; self.batch.rows].into(), value))
    }

    pub fn read<T>(
        &self,
        position: usize,
        reader: impl FnOnce(&ArrayRef) -> Result<T, BadCell>,
    ) -> Result<T> {
        reader(&self.array(position))
            .map_err(|cell| self.feed.bad_cell(position, self.first_row, cell))
    }

    /// As [`Self::read`], for a column that the table may lack.
    pub fn column<T>(
        &self,
        column: Column,
        reader: impl FnOnce(&ArrayRef) -> Result<T, BadCell>,
    ) -> Result<Option<T>> {
        self.feed.mapping.position(column).map(|position| self.read(position, reader)).transpose()
    }

    /// The columns that are kept as they are.
    pub fn piece(&self) -> Piece {
        let (Planned { input, spill, .. }, rows) = (self.feed, self.batch.rows);
        // Other tables are in memory already, so that a copy would free nothing.
        let is_columnar_file = input.recipe.as_ref().is_some_and(|it| it.text.is_none());
        let is_spilled = input.holds == Holds::Events && is_columnar_file;
        let Some(spill) = spill.as_ref().filter(|_| is_spilled) else {
            return self.feed.piece(rows, |position| self.array(position));
        };
        let piece = self.feed.piece(rows, |position| spill.kept(self.array(position)));
        spill.passed(rows, input.table.rows());
        piece
    }
}
