//! A text table in memory, whose columns are given their types as they are asked for.

use std::iter;

use arrow_schema::{DataType, Field, Schema};

use super::numbers::{COMMA, POINT};
use super::store::Sheet;
use super::style::{Problem, Style, Survey, has_float_ids, rounded_id};
use crate::columns::{Column, Mapping, Overrides};
use crate::places::{Places, Unit};
use crate::table::{BATCH_ROWS, Lazy, Part, Table, slices};
use markov_base::quote;
use markov_base::{Fault, Result, Workers};

const LABELS: [Column; 5] = [
    Column::TaskId,
    Column::AgentId,
    Column::ExitStatus,
    Column::ErrorSignature,
    Column::OutputHash,
];
/// Each with whether it counts something. A timestamp may be a count of seconds or less.
const NUMBERS: [(Column, bool); 8] = [
    (Column::Seq, true),
    (Column::ExitCode, true),
    (Column::InputTokens, true),
    (Column::OutputTokens, true),
    (Column::Timestamp, true),
    (Column::CostUsd, false),
    (Column::Score, false),
    (Column::DurationMs, false),
];

pub struct PlainTable {
    name: String,
    schema: Schema,
    sheet: Sheet,
    /// The first row of each block, and the end of the last.
    starts: Vec<u64>,
    styles: Vec<Style>,
    /// Messages about columns, which are errors only if the column is read.
    problems: Vec<(usize, String)>,
}

impl PlainTable {
    pub(super) fn new(
        file: &str,
        mut sheet: Sheet,
        columns: &Overrides,
        workers: &Workers<'_>,
    ) -> Result<Self> {
        sheet.blocks.retain(|block| block.rows > 0);
        let ends = sheet.blocks.iter().scan(0, |end, block| {
            *end += block.rows as u64;
            Some(*end)
        });
        let is_empty = |column| {
            !sheet.blocks.is_empty() && sheet.blocks.iter().all(|b| b.bytes(column).is_empty())
        };
        let style = |column| if is_empty(column) { Style::Empty } else { Style::Text };
        let mut table = Self {
            name: sheet
                .member
                .as_ref()
                .map_or(file.into(), |list| format!("{file}, {}", quote(list.as_bytes()))),
            schema: Schema::empty(),
            starts: iter::once(0).chain(ends).collect(),
            styles: (0..sheet.headers.len()).map(style).collect(),
            problems: Vec::new(),
            sheet,
        };
        table.schema = table.describe();
        table.settle_styles(&Mapping::new(&table.schema, &[], columns, false), workers)?;
        table.schema = table.describe();
        Ok(table)
    }

    /// The key of the list that this is, in a JSON document.
    pub fn member(&self) -> Option<&str> {
        self.sheet.member.as_deref()
    }

    /// The rows that were left out: where, and why.
    pub fn faults(&self) -> impl Iterator<Item = Fault> {
        let fault = |(place, reason): (Option<String>, _)| {
            Fault::untyped_input(reason).at(place.map(markov_base::Place::Path))
        };
        self.sheet.faults.list().map(fault)
    }

    fn describe(&self) -> Schema {
        let field = |(position, (header, style)): (usize, (&String, &Style))| {
            let name = if header.is_empty() { &format!("column {}", position + 1) } else { header };
            Field::new(name, style.data_type(), true)
        };
        let fields = self.sheet.headers.iter().zip(&self.styles).enumerate().map(field);
        Schema::new(fields.collect::<Vec<_>>())
    }

    fn settle_styles(&mut self, mapping: &Mapping, workers: &Workers<'_>) -> Result<()> {
        let filled = |column| {
            mapping
                .position(column)
                .filter(|&at| self.schema.field(at).data_type() != &DataType::Null)
        };
        let mut surveys = Vec::new();
        for (column, counts) in NUMBERS {
            if let Some(at) = filled(column) {
                surveys.push((column, at, counts, Survey::of_numbers(&self.sheet, at, workers)?));
            }
        }
        let is_seen =
            |mark: usize| surveys.iter().any(|s| s.3.is_readable() && s.3.only[mark].is_some());
        let usual = match (is_seen(POINT), is_seen(COMMA)) {
            (true, false) => Some(POINT),
            (false, true) => Some(COMMA),
            _ => None,
        };
        let mut styles = Vec::new();
        for (column, at, counts, survey) in surveys {
            let style = if column == Column::Timestamp && !survey.is_readable() {
                Survey::of_times(&self.sheet, at, workers)?.style()
            } else {
                let has_commas = self.sheet.blocks.iter().any(|b| b.bytes(at).contains(&b','));
                let likely = (self.sheet.frees_the_comma && has_commas).then_some(COMMA);
                survey.style(counts, usual.or(likely)).map(|style| (style, None))
            };
            styles.push((column, at, style));
        }
        for column in [Column::RunId, Column::TaskId] {
            let floats = filled(column).filter(|&at| has_float_ids(&self.sheet, at));
            styles.extend(floats.map(|at| (column, at, Ok((Style::Whole(POINT), None)))));
            let problem = filled(column).and_then(|at| Some((at, rounded_id(&self.sheet, at)?)));
            styles.extend(problem.map(|(at, problem)| (column, at, Err(problem))));
        }
        for at in LABELS.into_iter().filter_map(filled) {
            self.styles[at] = Style::Label;
        }

        let is_events = mapping.has(Column::ToolName) || mapping.has(Column::State);
        for (column, at, style) in styles {
            // A column that no result depends on stays text rather than stop the job.
            let matters = match column {
                Column::DurationMs => false,
                Column::Timestamp => is_events && !mapping.has(Column::Seq),
                Column::Seq | Column::ExitCode => is_events,
                _ => true,
            };
            match style {
                Ok((style, guess)) => {
                    self.styles[at] = style;
                    let warning = guess.map(|guess| self.message(at, &guess));
                    self.sheet.warnings.extend(warning);
                }
                Err(problem) if matters => {
                    let (message, name) = (self.message(at, &problem), column.name());
                    let or_else = format!(
                        " Or ignore the column with --column {name}= (columns={{'{name}': None}})."
                    );
                    let or_else = if column == Column::RunId { "" } else { &or_else };
                    self.problems.push((at, message + or_else));
                }
                Err(_) => {}
            }
        }
        Ok(())
    }

    fn message(&self, column: usize, problem: &Problem) -> String {
        let header = quote(self.sheet.headers[column].as_bytes());
        let (name, unit) = (&self.name, self.sheet.unit);
        format!("{name}, {unit} {}: column {header} {}.", problem.place, problem.text)
    }
}

impl Table for PlainTable {
    fn name(&self) -> &str {
        &self.name
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> Option<u64> {
        self.starts.last().copied()
    }

    fn parts<'a>(&'a self, columns: &'a [usize]) -> Result<Lazy<'a, Part<'a>>> {
        if let Some((_, problem)) = self.problems.iter().find(|(at, _)| columns.contains(at)) {
            return Err(Fault::untyped_input(problem.clone()));
        }
        Ok(Box::new(self.sheet.blocks.iter().zip(&self.starts).map(move |(block, &first_row)| {
            let arrays =
                move || columns.iter().map(|&at| self.styles[at].array(block, at)).collect();
            let batches =
                iter::once_with(arrays).flat_map(|all| slices(block.rows, all, BATCH_ROWS));
            Ok(Part { first_row, batches: Box::new(batches.map(Ok)) })
        })))
    }

    fn places(&self) -> Places {
        let jumps = self.sheet.blocks.iter().zip(&self.starts).flat_map(|(block, &start)| {
            block.places.iter().map(move |&(row, place)| (start + row as u64, place))
        });
        let unit = if self.sheet.unit == "line" { Unit::Line } else { Unit::Item };
        Places { unit, jumps: jumps.collect() }
    }

    fn warnings(&self) -> Vec<String> {
        self.sheet.warnings.clone()
    }
}
