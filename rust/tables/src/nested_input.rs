//! Makes one column of JSON text out of arguments that are nested, or spread over many columns.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow_array::ArrayRef;
use arrow_array::builder::LargeStringBuilder;
use arrow_schema::{DataType, Field, Schema};
use markov_base::{Facts, Fault, Result, quote};

use crate::bad_cell::BadCell;
use crate::columns::{Column, Mapping, Overrides, same_spelling};
use crate::json_cells::{JsonCells, is_missing};
use crate::places::Places;
use crate::table::{Batch, Lazy, Part, Table};
use crate::text_column::TextColumn;

/// With one of these, headers such as `args_command` are surely a call's, as `args_hash` is not.
const TELLING_KEYS: [&str; 6] = ["command", "cmd", "commands", "file_path", "path", "pattern"];
/// The rest of a longer header is one key.
const MAX_NESTING: usize = 8;

#[derive(Debug, thiserror::Error)]
#[error("column {} {problem}.", quote(.header))]
struct BadArguments {
    header: String,
    problem: Fault,
}

impl Facts for BadArguments {}

/// The table that it wraps, with the arguments as text: in place of their column, or else last.
pub struct ArgumentTable {
    table: Box<dyn Table>,
    schema: Schema,
    position: usize,
    /// The columns that the arguments are spread over, each with its key.
    spread: Vec<(usize, String)>,
    choices: Choices,
}

/// The sets of stored columns asked for so far, which parts borrow for as long as the table lives.
#[derive(Default)]
struct Choices(OnceLock<Box<(Vec<usize>, Choices)>>);

impl Choices {
    fn keep(&self, columns: &[usize]) -> &[usize] {
        let (known, later) =
            &**self.0.get_or_init(|| Box::new((columns.to_vec(), Self::default())));
        if known == columns { known } else { later.keep(columns) }
    }
}

/// The key in a header such as `tool_input.command`, and whether a dot sets it off.
fn key_under<'h>(name: &str, header: &'h str) -> Option<(&'h str, bool)> {
    let mut marks = header.match_indices(['.', '_', '/', ':']).take(MAX_NESTING);
    let (at, mark) = marks.find(|(at, _)| same_spelling(&header[..*at], name))?;
    let key = header[at..].trim_start_matches(mark);
    (!key.is_empty() && Column::spelled(header).is_none()).then_some((key, mark == "."))
}

fn spread_under(name: &str, schema: &Schema) -> Vec<(usize, String)> {
    let fields = schema.fields().iter().enumerate();
    let keys =
        Vec::from_iter(fields.filter_map(|(at, field)| Some((at, key_under(name, field.name())?))));
    let has_dots = keys.iter().any(|(_, (_, is_dotted))| *is_dotted);
    let keys = keys.into_iter().filter(|(_, (_, is_dotted))| *is_dotted == has_dots);
    let keys = Vec::from_iter(keys.map(|(at, (key, _))| (at, key.to_owned())));
    if has_dots || is_telling(&keys) { keys } else { Vec::new() }
}

fn is_telling(spread: &[(usize, String)]) -> bool {
    spread.iter().any(|(_, key)| TELLING_KEYS.contains(&key.as_str()))
}

fn position_of(name: &str, schema: &Schema) -> Option<usize> {
    let alike = || schema.fields().iter().position(|field| same_spelling(field.name(), name));
    schema.index_of(name).ok().or_else(alike)
}

fn is_nested(data_type: &DataType) -> bool {
    match data_type {
        DataType::Dictionary(_, values) => values.is_nested(),
        DataType::RunEndEncoded(_, values) => values.data_type().is_nested(),
        other => other.is_nested(),
    }
}

impl ArgumentTable {
    /// The name under which a table's arguments must be gathered, unless they are text already.
    pub fn name_in(schema: &Schema, overrides: &Overrides) -> Option<String> {
        if overrides.ignores(Column::ToolInput) {
            return None;
        }
        let chosen = overrides.headers().find(|(column, _)| *column == Column::ToolInput);
        let whole = Mapping::new(schema, &[], overrides, false).position(Column::ToolInput);
        let names = chosen.map_or(Column::ToolInput.spellings().to_vec(), |(_, name)| vec![name]);
        for name in names {
            let (own, spread) = (position_of(name, schema), spread_under(name, schema));
            let is_spread = !spread.is_empty() && (whole.is_none() || is_telling(&spread));
            match own {
                // The user took that column for something else.
                Some(_) if own != whole => {}
                Some(at) => {
                    let field = schema.field(at);
                    return (is_spread || is_nested(field.data_type()))
                        .then(|| field.name().clone());
                }
                None if is_spread => return Some(name.to_owned()),
                None => {}
            }
        }
        None
    }

    pub fn new(table: Box<dyn Table>, name: &str) -> Self {
        let stored = table.schema();
        let (mut fields, spread) = (stored.fields().to_vec(), spread_under(name, stored));
        let position = position_of(name, stored).unwrap_or(fields.len());
        let text = Arc::new(Field::new(name, DataType::LargeUtf8, true));
        match fields.get_mut(position) {
            Some(field) => *field = text,
            None => fields.push(text),
        }
        let schema = Schema::new_with_metadata(fields, stored.metadata().clone());
        Self { table, schema, position, spread, choices: Choices::default() }
    }

    /// The stored columns that these are made of.
    fn sources(&self, columns: &[usize]) -> Vec<usize> {
        let spread = self.spread.iter().map(|(at, _)| *at);
        let mut sources = Vec::from_iter(columns.iter().copied().chain(spread));
        sources.retain(|&at| at < self.table.schema().fields().len());
        sources.sort_unstable();
        sources.dedup();
        sources
    }

    fn rewrite(&self, batch: &Batch, sources: &[usize], columns: &[usize]) -> Result<Batch> {
        let stored = |at: usize| sources.binary_search(&at).ok().map(|at| &batch.columns[at]);
        let spread = self.spread.iter().filter_map(|(at, key)| Some((key.as_str(), stored(*at)?)));
        let text = as_text(batch.rows, stored(self.position), spread.collect()).map_err(|bad| {
            let header = self.schema.field(self.position).name().clone();
            BadArguments { header, problem: bad.problem }.in_file(self.name())
        })?;
        let column =
            |&at: &usize| stored(at).filter(|_| at != self.position).unwrap_or(&text).clone();
        Ok(Batch { rows: batch.rows, columns: columns.iter().map(column).collect() })
    }
}

/// `action.command` is the member `command` of the member `action`.
fn gather(columns: &[(&str, &ArrayRef)], depth: usize) -> Result<JsonCells, BadCell> {
    let outer = |key: &str| key.find('.').filter(|_| depth < MAX_NESTING);
    let same_member =
        |a: &(&str, _), b: &(&str, _)| outer(a.0).is_some_and(|dot| b.0.starts_with(&a.0[..=dot]));
    let members = columns.chunk_by(same_member).map(|member| {
        let (key, array) = member[0];
        let Some(dot) = outer(key) else { return Ok((key.to_owned(), JsonCells::spread(array)?)) };
        let inner = Vec::from_iter(member.iter().map(|&(key, array)| (&key[dot + 1..], array)));
        Ok((key[..dot].to_owned(), gather(&inner, depth + 1)?))
    });
    members.collect::<Result<_, _>>().map(JsonCells::gathered)
}

/// Where only some rows had objects to spread, the others keep their input in `whole`.
fn as_text(
    rows: usize,
    whole: Option<&ArrayRef>,
    mut spread: Vec<(&str, &ArrayRef)>,
) -> Result<ArrayRef, BadCell> {
    spread.sort_by_key(|(key, _)| *key);
    let gathered = gather(&spread, 0)?;
    let nested = whole.filter(|it| is_nested(it.data_type())).map(JsonCells::new).transpose()?;
    let plain = whole.filter(|_| nested.is_none()).map(TextColumn::new).transpose()?;
    let (mut texts, mut json, mut spare) = (LargeStringBuilder::new(), Vec::new(), Vec::new());
    for row in 0..rows {
        json.clear();
        let text = plain.as_ref().and_then(|plain| plain.get(row, &mut spare));
        if let Some(text) = text.filter(|text| !is_missing(text)) {
            texts.append_value(String::from_utf8_lossy(text));
        } else if nested.as_ref().is_some_and(|it| it.write(row, &mut json))
            || gathered.write(row, &mut json)
        {
            texts.append_value(String::from_utf8_lossy(&json));
        } else {
            texts.append_null();
        }
    }
    Ok(Arc::new(texts.finish()))
}

impl Table for ArgumentTable {
    fn name(&self) -> &str {
        self.table.name()
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> Option<u64> {
        self.table.rows()
    }

    fn parts<'a>(&'a self, columns: &'a [usize]) -> Result<Lazy<'a, Part<'a>>> {
        if !columns.contains(&self.position) {
            return self.table.parts(columns);
        }
        let sources = self.choices.keep(&self.sources(columns));
        Ok(Box::new(self.table.parts(sources)?.map(move |part| {
            let Part { first_row, batches } = part?;
            let batches = batches.map(move |batch| self.rewrite(&batch?, sources, columns));
            Ok(Part { first_row, batches: Box::new(batches) })
        })))
    }

    /// Not for the arguments themselves.
    fn first_rows(&self, columns: &[usize], most: usize) -> Result<Vec<Batch>> {
        if columns.contains(&self.position) {
            Ok(Vec::new())
        } else {
            self.table.first_rows(columns, most)
        }
    }

    fn can_be_read_again(&self) -> bool {
        self.table.can_be_read_again()
    }

    fn places(&self) -> Places {
        self.table.places()
    }

    fn places_of(&self, rows: Range<u64>) -> Places {
        self.table.places_of(rows)
    }

    fn warnings(&self) -> Vec<String> {
        self.table.warnings()
    }
}
