//! A text table, whose columns are given their types as they are asked for.

use std::iter;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::{DataType, Field, Schema};
use markov_base::{Facts, Fault, Result, Workers, quote};

use super::numbers::{COMMA, POINT};
use super::ranged::{Ranged, Scratch};
use super::regular::Need;
use super::sheet::{RowBlock, Sheet};
use super::style::{Doubt, Doubtful, Style};
use super::survey::{ID_COLUMNS, Survey, number_columns};
use crate::columns::{Column, Mapping, Overrides, Storage};
use crate::places::Places;
use crate::table::{BATCH_ROWS, Lazy, Part, Table, slices};

/// On disk, this many blocks are a part, and share the memory that they are split in.
const BLOCKS_A_PART: usize = 16;

/// The columns in which `NA` and its like mean that there is none.
fn labels() -> impl Iterator<Item = Column> {
    let of_runs = Column::stored_as(&[Storage::Label]);
    let of_runs = of_runs.filter(|column| !matches!(column, Column::Variant | Column::Passed));
    of_runs.chain([Column::AgentId, Column::ErrorSignature, Column::OutputHash])
}

#[derive(Debug, thiserror::Error)]
#[error("column {} holds {}, {doubt}.{}", quote(.header), quote(.word), .optional.map_or(String::new(), or_ignore))]
struct DoubtfulCell {
    header: String,
    word: String,
    doubt: Doubt,
    /// What the column stands for, if the job could do without it.
    optional: Option<Column>,
}

impl Facts for DoubtfulCell {}

fn or_ignore(column: Column) -> String {
    format!(" Or ignore the column with --column {0}= (columns={{'{0}': None}}).", column.name())
}

pub struct PlainTable {
    name: String,
    schema: Schema,
    sheet: Sheet,
    /// Reads the cells, if the sheet has none.
    ranged: Option<Ranged>,
    /// The first row of each block, and the end of the last.
    starts: Vec<u64>,
    styles: Vec<Style>,
    /// By column. Each stops the job only if its column is read.
    problems: Vec<(usize, Fault)>,
}

impl PlainTable {
    pub(super) fn new(
        path: &Path,
        (mut sheet, ranged): (Sheet, Option<Ranged>),
        columns: &Overrides,
        workers: &Workers<'_>,
    ) -> Result<Self> {
        sheet.blocks.retain(|block| block.rows > 0);
        let ends = sheet.blocks.iter().scan(0, |end, block| {
            *end += block.rows as u64;
            Some(*end)
        });
        let is_empty = |column: usize| {
            !sheet.blocks.is_empty()
                && match &ranged {
                    Some(ranged) => !ranged.survey.0[column].is_filled,
                    None => sheet.blocks.iter().all(|block| block.bytes(column).is_empty()),
                }
        };
        let style = |column| if is_empty(column) { Style::Empty } else { Style::Text };
        let list = sheet.member.as_ref().map_or(String::new(), |key| format!(", {}", quote(key)));
        let mut table = Self {
            name: format!("{}{list}", path.display()),
            schema: Schema::empty(),
            starts: iter::once(0).chain(ends).collect(),
            styles: (0..sheet.headers.len()).map(style).collect(),
            problems: Vec::new(),
            sheet,
            ranged,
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
        self.sheet.left_out.list()
    }

    fn describe(&self) -> Schema {
        let field = |(position, (header, style)): (usize, (&String, &Style))| {
            let name = if header.is_empty() { &format!("column {}", position + 1) } else { header };
            Field::new(name, style.data_type(), true)
        };
        let fields = self.sheet.headers.iter().zip(&self.styles).enumerate().map(field);
        Schema::new(fields.collect::<Vec<_>>())
    }

    fn survey(&self, asked: &Survey, workers: &Workers<'_>) -> Result<Survey> {
        let blocks = &self.sheet.blocks;
        let surveys = match &self.ranged {
            None => workers.map(blocks, |block| Ok(asked.of(block)))?,
            Some(ranged) if ranged.survey.answers(asked) => return Ok(ranged.survey.clone()),
            Some(ranged) => {
                let (file, needs) = (ranged.file()?, asked.needs());
                let survey = |scratch: &mut Scratch, block| {
                    Ok(asked.of(&ranged.block(&file, block, &needs, scratch)?))
                };
                workers.map_with(0..blocks.len(), Scratch::default, survey)?.0
            }
        };
        let mut all = asked.clone();
        surveys.into_iter().for_each(|survey| all.append(survey, 0));
        Ok(all)
    }

    fn arrays(&self, block: &RowBlock, columns: &[usize]) -> Vec<ArrayRef> {
        columns.iter().map(|&at| self.styles[at].array(block, at)).collect()
    }

    fn parts_on_disk<'a>(
        &'a self,
        ranged: &'a Ranged,
        columns: &'a [usize],
    ) -> Result<Lazy<'a, Part<'a>>> {
        let need = |at| if columns.contains(&at) { Need::All } else { Need::Nothing };
        let needs: Arc<[Need]> = (0..self.styles.len()).map(need).collect();
        let (file, blocks) = (Arc::new(ranged.file()?), &self.sheet.blocks);
        Ok(Box::new((0..blocks.len()).step_by(BLOCKS_A_PART).map(move |first| {
            let (file, needs, mut scratch) = (file.clone(), needs.clone(), Scratch::default());
            let numbers = (first..blocks.len()).take(BLOCKS_A_PART);
            let batches = numbers.flat_map(move |number| {
                match ranged.block(&file, number, &needs, &mut scratch) {
                    Ok(block) => slices(block.rows, self.arrays(&block, columns), 2 * BATCH_ROWS)
                        .map(Ok)
                        .collect(),
                    Err(fault) => vec![Err(fault)],
                }
            });
            Ok(Part { first_row: self.starts[first], batches: Box::new(batches) })
        })))
    }

    fn settle_styles(&mut self, mapping: &Mapping, workers: &Workers<'_>) -> Result<()> {
        let filled = |column| {
            mapping
                .position(column)
                .filter(|&at| self.schema.field(at).data_type() != &DataType::Null)
        };
        let Survey(surveyed) = self.survey(&Survey::asking(self.styles.len(), filled), workers)?;
        let census = |(column, counts)| {
            let at = filled(column)?;
            Some((column, at, counts, &surveyed[at].numbers.as_ref()?.0))
        };
        let censuses: Vec<_> = number_columns().filter_map(census).collect();
        let is_seen =
            |mark: usize| censuses.iter().any(|s| s.3.is_readable() && s.3.only[mark].is_some());
        let usual = match (is_seen(POINT), is_seen(COMMA)) {
            (true, false) => Some(POINT),
            (false, true) => Some(COMMA),
            _ => None,
        };
        let mut styles = Vec::new();
        for (column, at, counts, census) in censuses {
            let is_time = column == Column::Timestamp && !census.is_readable();
            let style = if let Some(times) = surveyed[at].times.as_ref().filter(|_| is_time) {
                times.clone().style()
            } else {
                let has_commas = surveyed[at].numbers.as_ref().is_some_and(|numbers| numbers.1);
                let likely = (self.sheet.frees_the_comma && has_commas).then_some(COMMA);
                census.style(counts, usual.or(likely)).map(|style| (style, None))
            };
            styles.push((column, at, style));
        }
        for column in ID_COLUMNS.into_iter().filter(|_| !self.sheet.blocks.is_empty()) {
            let Some(at) = filled(column) else { continue };
            let Some((are_floats, rounded)) = surveyed[at].ids.clone() else { continue };
            styles.extend(are_floats.then_some((column, at, Ok((Style::Whole(POINT), None)))));
            styles.extend(rounded.map(|problem| (column, at, Err(problem))));
        }
        for at in labels().filter_map(filled) {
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
                    let warning = guess.map(|guess| self.fault(at, guess, None).to_string());
                    self.sheet.warnings.extend(warning);
                }
                Err(problem) if matters => {
                    let optional = Some(column).filter(|&column| column != Column::RunId);
                    self.problems.push((at, self.fault(at, problem, optional)));
                }
                Err(_) => {}
            }
        }
        Ok(())
    }

    fn fault(&self, at: usize, (cell, doubt): Doubtful, optional: Option<Column>) -> Fault {
        let header = self.sheet.headers[at].clone();
        let facts = DoubtfulCell { header, word: cell.word, doubt, optional };
        facts.in_file(&self.name).at(self.sheet.unit.place(cell.place))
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
            return Err(problem.clone());
        }
        if let Some(ranged) = &self.ranged {
            return self.parts_on_disk(ranged, columns);
        }
        Ok(Box::new(self.sheet.blocks.iter().zip(&self.starts).map(move |(block, &first_row)| {
            let arrays = move || self.arrays(block, columns);
            let batches =
                iter::once_with(arrays).flat_map(|all| slices(block.rows, all, BATCH_ROWS));
            Ok(Part { first_row, batches: Box::new(batches.map(Ok)) })
        })))
    }

    fn places_of(&self, rows: Range<u64>) -> Places {
        let first = self.starts.partition_point(|&start| start <= rows.start) - 1;
        let blocks = (first..self.sheet.blocks.len()).take_while(|&at| self.starts[at] < rows.end);
        let jumps = blocks.flat_map(|at| {
            let own = match &self.ranged {
                Some(ranged) => ranged.places(at),
                None => self.sheet.blocks[at].places.clone(),
            };
            own.into_iter().map(move |(row, place)| (self.starts[at] + row as u64, place))
        });
        Places { unit: self.sheet.unit, jumps: jumps.collect() }
    }

    fn warnings(&self) -> Vec<String> {
        self.sheet.warnings.clone()
    }
}
