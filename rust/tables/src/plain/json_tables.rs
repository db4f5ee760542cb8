//! Tables in JSON: one record a row, or one document in any of the shapes that pandas writes.

use std::io::Read;
use std::path::Path;

use hashbrown::HashMap;
use markov_base::{Facts, Fault, Result, Workers, quote};

use super::json_stream::{TopValue, TopValues};
use super::json_value::{KeyValue, Written};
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
    let (mut values, mut rows) = (TopValues::new(text), Filling::new(Unit::Line));
    let (mut document, mut left_out, mut damaged) = (Vec::new(), LeftOut::default(), 0);
    let (mut is_first, mut withheld) = (true, None);
    for count in 0.. {
        let next = values.next(|record, unit, number| {
            // Only a record that turns out to be alone is the whole document.
            if let Some(place) = withheld.take() {
                left_out.add(Misshapen::Table, place);
            }
            document = match (std::mem::take(&mut is_first), &record, unit) {
                (true, TopValue::Object(members), Unit::Line) => tables_in(members, sought.columns),
                _ => Vec::new(),
            };
            if unit == Unit::Item {
                rows.sheet.unit = unit;
            }
            match record {
                _ if !document.is_empty() => withheld = Some(unit.place(number)),
                TopValue::Object(members) => rows.object(&members, number, None),
                TopValue::Other(value) => rows.row(value, number),
            }
        });
        match next {
            None => break,
            Some(Ok(())) => damaged = 0,
            Some(Err(fault)) if damaged < MOST_DAMAGED_IN_A_ROW => {
                left_out.push(fault);
                damaged += 1;
            }
            Some(Err(fault)) => {
                left_out.add(Misshapen::Noise, fault.place().cloned());
                break;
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
    document.retain(|table| (sought.is_wanted)(&table.sheet.headers));
    let finish = |Filling { mut sheet, block, is_too_wide, .. }| {
        sheet.blocks.push(block.finish());
        sheet.left_out.append(std::mem::take(&mut left_out));
        if is_too_wide { Err(Excess::Columns.in_file(path)) } else { Ok(sheet) }
    };
    document.into_iter().map(finish).collect()
}

/// The tables of a document that is not itself one row.
fn tables_in(document: &[KeyValue<'_>], chosen: &Overrides) -> Vec<Filling> {
    let values = || document.iter().map(|member| member.1);
    let get = |name| document.iter().rfind(|member| member.0.text() == name).map(|member| member.1);
    let mut table = Filling::new(Unit::Item);
    if document.is_empty() || document.iter().any(is_of_a_row) {
        return Vec::new();
    } else if let (Some(columns), Some(data)) = (get("columns"), get("data"))
        && columns.lists('"')
        && data.opens_with('[')
    {
        table.list(columns, 0);
        data.items().into_iter().zip(1..).for_each(|(row, number)| table.list(row, number));
    } else if values().any(|value| value.lists('{')) {
        let table = |(key, list): &KeyValue<'_>| {
            let mut table = Filling::new(Unit::Item);
            list.items().into_iter().zip(1..).for_each(|(row, number)| table.row(row, number));
            table.sheet.member = Some(key.text().into_owned());
            table
        };
        return document.iter().filter(|member| member.1.lists('{')).map(table).collect();
    } else if values().all(|value| value.opens_with('[')) {
        table.columns(document);
    } else if document.iter().all(|(key, value)| value.is_bool() && meaning(*key).is_none()) {
        let columns = [Column::RunId, Column::Passed].map(|column| table.column(column.name()));
        for (&(id, passed), number) in document.iter().zip(1..) {
            table.fill(columns.into_iter().zip([id, passed]), number);
        }
    } else if !values().all(|value| value.opens_with('{')) {
        return Vec::new();
    } else if has_columns_outside(document, chosen) {
        table.indexed_columns(document);
    } else {
        for (&(key, row), number) in document.iter().zip(1..) {
            table.object(&row.members(), number, Some(key));
        }
    }
    vec![table]
}

fn is_of_a_row(&(key, value): &KeyValue<'_>) -> bool {
    let is_label =
        !(value.is_blank() || value.is_bool() || value.opens_with('[') || value.opens_with('{'));
    let telling = [Column::RunId, Column::TaskId, Column::ToolName, Column::State];
    is_label && meaning(key).is_some_and(|column| telling.contains(&column))
}

fn meaning(key: Written<'_>) -> Option<Column> {
    Column::spelled(&key.text())
}

fn has_run_id(object: &[KeyValue<'_>]) -> bool {
    object.iter().any(|member| meaning(member.0) == Some(Column::RunId))
}

fn is_number(key: Written<'_>) -> bool {
    key.raw().parse().is_ok_and(f64::is_finite)
}

/// Tells `{column: {row: cell}}` from `{row: {column: cell}}`.
fn has_columns_outside(document: &[KeyValue<'_>], chosen: &Overrides) -> bool {
    let merit = |object: &[KeyValue<'_>]| {
        let keys = || object.iter().take(256).map(|member| member.0);
        let is_chosen = |key: Written<'_>| chosen.headers().any(|(_, header)| key.text() == header);
        let known = keys().filter(|&key| meaning(key).is_some() || is_chosen(key)).count();
        (known, !keys().all(is_number))
    };
    merit(document) >= merit(&document[0].1.members())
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
}

impl Filling {
    fn new(unit: Unit) -> Self {
        Self { sheet: Sheet { unit, ..Sheet::default() }, ..Self::default() }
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

    fn set(&mut self, column: usize, value: Written<'_>) -> bool {
        let text = value.text();
        self.block.set(column, if Some(column) == self.input { &text } else { trimmed(&text) })
    }

    /// Ends a row with these cells.
    fn fill<'a>(&mut self, cells: impl IntoIterator<Item = (usize, Written<'a>)>, number: u64) {
        cells.into_iter().for_each(|(column, cell)| _ = self.set(column, cell));
        self.block.end_row(number);
        if self.block.bytes + self.block.rows * self.sheet.headers.len() >= BLOCK_BYTES {
            self.sheet.blocks.push(std::mem::take(&mut self.block).finish());
        }
    }

    fn skip(&mut self, number: u64, reason: Misshapen) {
        self.sheet.left_out.add(reason, self.sheet.unit.place(number));
    }

    fn row(&mut self, row: Written<'_>, number: u64) {
        if row.opens_with('[') {
            self.list(row, number);
        } else if row.opens_with('{') {
            self.object(&row.members(), number, None);
        } else if !row.is_null() {
            self.skip(number, Misshapen::NoObject);
        }
    }

    /// A row that is listed under a `key` has that for its run id, if it has no other.
    fn object(&mut self, row: &[KeyValue<'_>], number: u64, key: Option<Written<'_>>) {
        if row.iter().all(|member| member.1.is_blank()) {
            return;
        }
        for (index, &(name, value)) in row.iter().enumerate().filter(|(_, m)| !m.1.is_null()) {
            let likely = self.last.get(index).filter(|&&at| name.raw() == self.sheet.headers[at]);
            let column = likely.copied().unwrap_or_else(|| self.column(&name.text()));
            self.last.resize(self.last.len().max(index + 1), column);
            self.last[index] = column;
            if !self.set(column, value) && self.sheet.warnings.is_empty() {
                self.sheet.warnings.push(format!(
                    "{} of a JSON table has the key {} twice; the first was used.",
                    self.sheet.unit.place(number),
                    quote(name.raw())
                ));
            }
        }
        let id =
            key.filter(|_| !has_run_id(row)).map(|key| (self.column(Column::RunId.name()), key));
        self.fill(id, number);
    }

    /// The first list holds the headers.
    fn list(&mut self, row: Written<'_>, number: u64) {
        let cells = row.items();
        if self.sheet.headers.is_empty() {
            self.last = cells.iter().map(|header| self.column(&header.text())).collect();
        } else if cells.len() > self.last.len() || !row.opens_with('[') {
            self.skip(number, Misshapen::NoList);
        } else if !cells.iter().all(|cell| cell.is_blank()) {
            self.fill(self.last.clone().into_iter().zip(cells), number);
        }
    }

    fn columns(&mut self, document: &[KeyValue<'_>]) {
        let column =
            |(key, list): &(Written<'_>, _)| (self.column(&key.text()), Written::items(*list));
        let lists: Vec<_> = document.iter().map(column).collect();
        let rows = lists.iter().map(|(_, cells)| cells.len()).min().unwrap_or(0);
        for row in 0..rows {
            self.fill(lists.iter().map(|(column, cells)| (*column, cells[row])), row as u64 + 1);
        }
        if lists.iter().any(|(_, cells)| cells.len() > rows) {
            self.skip(rows as u64 + 1, Misshapen::Ragged);
        }
    }

    fn indexed_columns(&mut self, document: &[KeyValue<'_>]) {
        let (mut numbers, mut rows) = (HashMap::new(), Vec::<(Written<'_>, Vec<_>)>::new());
        for (header, cells) in document {
            let column = self.column(&header.text());
            for (key, cell) in cells.members() {
                let row = *numbers.entry(key.raw()).or_insert(rows.len());
                if row == rows.len() {
                    rows.push((key, Vec::new()));
                }
                rows[row].1.push((column, cell));
            }
        }
        let keys_are_ids = !has_run_id(document) && !rows.iter().all(|(key, _)| is_number(*key));
        let id = keys_are_ids.then(|| self.column(Column::RunId.name()));
        for ((key, cells), number) in rows.into_iter().zip(1..) {
            self.fill(cells.into_iter().chain(id.map(|column| (column, key))), number);
        }
    }
}
