//! Tables in JSON: one record a row, or one document in any of the shapes that pandas writes.

use std::io::Read;
use std::path::Path;

use hashbrown::HashMap;
use markov_base::{Facts, Fault, Place, Result, Workers, quote};
use markov_json::{BadJson, Buffers, Document, Json, Next, Record, Records};
use markov_storage::text::repaired;

use super::sheet::{BlockBuilder, Excess, LeftOut, MOST_COLUMNS, Sheet, Sought, trimmed};
use crate::columns::{Column, Overrides};
use crate::places::Unit;

const BLOCK_BYTES: usize = 512 << 10;
/// Whether a file is wanted is decided on the keys of this many rows.
const SAMPLE_ROWS: u64 = 200;
const MOST_DAMAGED_IN_A_ROW: usize = 100_000;

#[derive(Debug, thiserror::Error)]
enum Misshapen {
    #[error("too many damaged lines in a row; the rest is unread")]
    Noise,
    #[error("a whole table, where the other records are rows")]
    Table,
    #[error("not an object, as the other rows are")]
    NoObject,
    #[error("not a list with one cell for each header")]
    NoList,
    #[error("some columns end before this item; the rest is unread")]
    Ragged,
    /// The first damage in a file with no row at all.
    #[error("{0}.")]
    Hopeless(Fault),
}

impl Facts for Misshapen {}

/// A header such as `[run id]` starts with a bracket too.
pub fn starts_as_json(head: &[u8], is_named_so: bool) -> bool {
    let is_mark = |byte: &u8| byte.is_ascii_whitespace() || b"\xEF\xBB\xBF".contains(byte);
    let mut bytes = head.iter().filter(|byte| !is_mark(byte));
    let starts = matches!(
        (bytes.next(), bytes.next()),
        (Some(b'{'), Some(b'"' | b'}')) | (Some(b'['), Some(b'{' | b'[' | b']'))
    );
    let has_records =
        || head.split(|&byte| byte == b'\n').take(20).any(|l| matches!(l, [b'{' | b'[', ..]));
    starts || is_named_so && (has_records() || head.trim_ascii_start().starts_with(b"["))
}

pub fn read(
    path: &Path,
    text: &mut dyn Read,
    sought: Sought<'_>,
    workers: &Workers<'_>,
) -> Result<Vec<Sheet>> {
    let mut buffers = Buffers::default();
    let (mut records, mut rows) = (Records::new(text, &mut buffers), Filling::new(Unit::Line));
    let (mut document, mut left_out, mut damaged) = (Vec::new(), LeftOut::default(), 0);
    let (mut is_first, mut withheld) = (true, None);
    for count in 0.. {
        match records.next_record() {
            Next::End => break,
            Next::Damage { line, reason: reason @ BadJson::Unreadable(_), .. } => {
                left_out.ending = Some(Fault::from(reason).at(Place::Line(line)));
            }
            Next::Damage { line, reason, .. } if damaged < MOST_DAMAGED_IN_A_ROW => {
                left_out.add(reason, Place::Line(line));
                damaged += 1;
            }
            Next::Damage { line, .. } => {
                left_out.ending = Some(Fault::from(Misshapen::Noise).at(Place::Line(line)));
                break;
            }
            Next::Record(Record { json, place }) => {
                damaged = 0;
                // Only a record that turns out to be alone is the whole document.
                if let Some(line) = withheld.take() {
                    left_out.add(Misshapen::Table, Place::Line(line));
                }
                document = match (std::mem::take(&mut is_first), &place) {
                    (true, Place::Line(_)) => tables_in(json, sought.columns),
                    _ => Vec::new(),
                };
                let number = match place {
                    Place::Index(index) => {
                        rows.sheet.unit = Unit::Item;
                        index + 1
                    }
                    Place::Line(line) => line,
                    _ => count + 1,
                };
                match document.is_empty() {
                    true => rows.record(json, number, None),
                    false => withheld = Some(number),
                }
            }
        }
        if count == SAMPLE_ROWS && !(sought.is_wanted)(&rows.sheet.headers) {
            return Ok(Vec::new());
        } else if count % 4096 == 0 {
            workers.checkpoint()?;
        }
    }
    if document.is_empty() {
        if let Some(fault) = left_out.list().next().filter(|_| rows.sheet.headers.is_empty()) {
            let place = fault.place().cloned();
            return Err(Misshapen::Hopeless(fault.at(None)).in_file(path).at(place));
        }
        document.push(rows);
    }
    document
        .retain(|table| table.is_ours_but_too_wide() || (sought.is_wanted)(&table.sheet.headers));
    // What could not be read may have been all that was wanted of the file.
    let is_hopeless = |fault: &Fault| fault.facts().is_some_and(BadJson::is_hopeless);
    if let Some(fault) = left_out.list().find(is_hopeless).filter(|_| document.is_empty()) {
        return Err(fault.in_file(path));
    }
    let finish = |Filling { mut sheet, block, is_too_wide, .. }| {
        sheet.blocks.push(block.finish());
        sheet.left_out.append(std::mem::take(&mut left_out));
        if is_too_wide { Err(Excess::Columns.in_file(path)) } else { Ok(sheet) }
    };
    document.into_iter().map(finish).collect()
}

/// The tables of a document that is not itself one row.
fn tables_in(document: Json<'_>, chosen: &Overrides) -> Vec<Filling> {
    let values = || document.members().map(|(_, value)| value);
    let [columns, data] = document.pick(["columns", "data"]);
    let mut table = Filling::new(Unit::Item);
    if is_row(document) || values().next().is_none() {
        return Vec::new();
    } else if columns.first().is_text() && data.is_list() {
        table.list(columns, 0);
        data.items().zip(1..).for_each(|(row, number)| table.list(row, number));
    } else if values().any(|value| value.first().is_object()) {
        let lists = document.members().filter(|(_, list)| list.first().is_object());
        let table = |(key, list): (Json<'_>, Json<'_>)| {
            let mut table = Filling::new(Unit::Item);
            list.items().zip(1..).for_each(|(row, number)| table.record(row, number, None));
            table.sheet.member = Some(key.string().into_owned());
            table
        };
        return lists.map(table).collect();
    } else if values().all(Json::is_list) {
        table.columns(document.members().map(|(key, list)| (key, list.items())).collect());
    } else if document
        .members()
        .all(|(key, value)| value.bool().is_some() && meaning(key).is_none())
    {
        let [id, passed] =
            [Column::RunId, Column::Passed].map(|column| table.column(column.name()));
        for ((key, verdict), number) in document.members().zip(1..) {
            table.set(id, key);
            table.set(passed, verdict);
            table.end_row(number);
        }
    } else if !values().all(Json::is_object) {
        return Vec::new();
    } else if has_columns_outside(document, chosen) {
        table.indexed_columns(document);
    } else {
        for ((key, row), number) in document.members().zip(1..) {
            table.record(row, number, Some(key));
        }
    }
    vec![table]
}

fn is_row(record: Json<'_>) -> bool {
    let is_telling = |key: Json<'_>| {
        matches!(
            meaning(key),
            Some(Column::RunId | Column::TaskId | Column::ToolName | Column::State)
        )
    };
    record.members().any(|(key, value)| value.label().is_some() && is_telling(key))
}

/// A tokenizer's vocabulary has "run" and "session" for keys.
fn is_plainly_an_id(header: &str) -> bool {
    header.to_lowercase().ends_with("id") && Column::spelled(header) == Some(Column::RunId)
}

fn meaning(key: Json<'_>) -> Option<Column> {
    Column::spelled(&key.string())
}

/// Tells `{column: {row: cell}}` from `{row: {column: cell}}`.
fn has_columns_outside(document: Json<'_>, chosen: &Overrides) -> bool {
    let merit = |object: Json<'_>| {
        let keys = || object.members().take(256).map(|(key, _)| key);
        let is_chosen = |key: Json<'_>| chosen.headers().any(|(_, header)| key.is(header));
        let known = keys().filter(|&key| meaning(key).is_some() || is_chosen(key)).count();
        (known, keys().any(|key| key.int().is_none()))
    };
    merit(document) >= merit(document.members().next().unwrap_or_default().1)
}

/// A sheet whose columns are found as its rows come.
#[derive(Default)]
struct Filling {
    sheet: Sheet,
    block: BlockBuilder,
    positions: HashMap<String, usize>,
    /// The columns of the last row's keys, which the next row most likely repeats.
    last: Vec<usize>,
    input: Option<usize>,
    is_too_wide: bool,
    /// Whether the run's id is among the keys past the limit.
    has_lost_its_ids: bool,
}

impl Filling {
    fn new(unit: Unit) -> Self {
        Self { sheet: Sheet { unit, ..Sheet::default() }, ..Self::default() }
    }

    /// The keys that would show it to be a table of events may lie past the limit.
    fn is_ours_but_too_wide(&self) -> bool {
        let has_ids = || self.sheet.headers.iter().any(|header| is_plainly_an_id(header));
        self.is_too_wide && (self.has_lost_its_ids || has_ids())
    }

    fn column(&mut self, header: &str) -> usize {
        if let Some(&position) = self.positions.get(header) {
            return position;
        }
        let headers = &mut self.sheet.headers;
        // `runId` here and `run_id` there are one column.
        let letters = header.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase);
        let spelling = Column::spelled(header).map(|_| format!("\0{}", String::from_iter(letters)));
        if headers.len() == MOST_COLUMNS {
            self.is_too_wide = true;
            self.has_lost_its_ids |= spelling.is_some() && is_plainly_an_id(header);
            return 0;
        }
        let next = headers.len();
        let position = spelling.map_or(next, |key| *self.positions.entry(key).or_insert(next));
        if position == next {
            headers.push(trimmed(header).to_owned());
            self.input =
                self.input.or((Column::spelled(header) == Some(Column::ToolInput)).then_some(next));
        }
        self.positions.insert(header.to_owned(), position);
        position
    }

    fn set(&mut self, column: usize, value: Json<'_>) -> bool {
        let mut text = value.string();
        if text.contains('\u{fffd}') && value.is_text() {
            let list = format!("[\"{}\"]", repaired(value.raw()));
            let parsed = Document::parse(list.as_bytes());
            text = parsed.map_or(text, |list| list.root().first().string().into_owned().into());
        }
        self.block.set(column, if Some(column) == self.input { &text } else { trimmed(&text) })
    }

    fn end_row(&mut self, number: u64) {
        self.block.end_row(number);
        if self.block.bytes + self.block.rows * self.sheet.headers.len() >= BLOCK_BYTES {
            self.sheet.blocks.push(std::mem::take(&mut self.block).finish());
        }
    }

    fn skip(&mut self, number: u64, reason: Misshapen) {
        self.sheet.left_out.add(reason, self.sheet.unit.place(number));
    }

    /// A row that is listed under a `key` has that for its run id, if it has no other.
    fn record(&mut self, row: Json<'_>, number: u64, key: Option<Json<'_>>) {
        if row.is_list() {
            return self.list(row, number);
        } else if row.exists() && !row.is_object() {
            return self.skip(number, Misshapen::NoObject);
        } else if !row.members().any(|(_, value)| !value.raw().is_empty()) {
            return;
        }
        for (index, (name, value)) in row.members().enumerate().filter(|(_, m)| m.1.exists()) {
            let likely = self.last.get(index).copied().filter(|&c| name.is(&self.sheet.headers[c]));
            let column = likely.unwrap_or_else(|| self.column(&name.string()));
            if likely.is_none() {
                self.last.resize(self.last.len().max(index + 1), column);
                self.last[index] = column;
            }
            if !self.set(column, value) && self.sheet.warnings.is_empty() {
                self.sheet.warnings.push(format!(
                    "{} of a JSON table has the key {} twice; the first was used.",
                    self.sheet.unit.place(number),
                    quote(name.raw())
                ));
            }
        }
        let has_id = || row.members().any(|m| matches!(meaning(m.0), Some(Column::RunId)));
        if let Some(key) = key.filter(|_| !has_id()) {
            let column = self.column(Column::RunId.name());
            self.set(column, key);
        }
        self.end_row(number);
    }

    /// The first list holds the headers.
    fn list(&mut self, row: Json<'_>, number: u64) {
        if self.sheet.headers.is_empty() {
            self.last = row.items().map(|header| self.column(&header.string())).collect();
        } else if row.items().count() > self.last.len() || !row.is_list() {
            self.skip(number, Misshapen::NoList);
        } else if row.items().any(|cell| !cell.raw().is_empty()) {
            row.items().enumerate().for_each(|(index, cell)| _ = self.set(self.last[index], cell));
            self.end_row(number);
        }
    }

    fn columns<'a>(&mut self, mut lists: Vec<(Json<'a>, impl Iterator<Item = Json<'a>>)>) {
        let columns: Vec<_> = lists.iter().map(|(key, _)| self.column(&key.string())).collect();
        for number in 1.. {
            let cells: Vec<_> = lists.iter_mut().filter_map(|(_, list)| list.next()).collect();
            if cells.len() < lists.len().max(1) {
                if !cells.is_empty() {
                    self.skip(number, Misshapen::Ragged);
                }
                return;
            }
            columns.iter().zip(cells).for_each(|(&column, cell)| _ = self.set(column, cell));
            self.end_row(number);
        }
    }

    fn indexed_columns(&mut self, document: Json<'_>) {
        let (mut numbers, mut rows) = (HashMap::new(), Vec::<(Json<'_>, Vec<_>)>::new());
        for (header, cells) in document.members() {
            let column = self.column(&header.string());
            for (key, cell) in cells.members() {
                let row = *numbers.entry(key.raw()).or_insert(rows.len());
                if row == rows.len() {
                    rows.push((key, Vec::new()));
                }
                rows[row].1.push((column, cell));
            }
        }
        let has_id = document.members().any(|m| meaning(m.0) == Some(Column::RunId));
        let is_numbered = rows.iter().all(|(key, _)| key.int().is_some());
        let id = (!has_id && !is_numbered).then(|| self.column(Column::RunId.name()));
        for ((key, cells), number) in rows.into_iter().zip(1..) {
            let cells = cells.into_iter().chain(id.map(|column| (column, key)));
            cells.for_each(|(column, cell)| _ = self.set(column, cell));
            self.end_row(number);
        }
    }
}
