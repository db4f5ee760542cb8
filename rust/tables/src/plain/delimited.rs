//! CSV and its relatives: cut into pieces of whole rows, which threads split side by side.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};

use super::encoding::{repaired, trimmed};
use super::layout::{self, Layout};
use super::split::{Dialect, Row, Rows};
use super::store::{Block, BlockBuilder, Faults, Sheet};
use super::{MOST_COLUMNS, Sought};
use crate::columns::{Column, same_spelling};
use markov_base::quote;
use markov_base::{Fault, Result, Workers};

const PIECE_BYTES: usize = 512 << 10;
const MOST_ROW_BYTES: usize = 128 << 20;
const TOTALS: [&str; 8] =
    ["total", "totals", "grand total", "sum", "summe", "gesamt", "average", "mean"];

struct Piece {
    text: Vec<u8>,
    line: u64,
    is_last: bool,
}

pub fn read(
    name: &str,
    head: &[u8],
    text: &mut dyn Read,
    options: Sought<'_>,
    workers: &Workers<'_>,
) -> Result<Option<Sheet>> {
    let layout = layout::find(head, options.columns);
    let Some(layout) = layout.filter(|layout| (options.is_wanted)(&layout.headers)) else {
        return Ok(None);
    };
    if layout.headers.len() > MOST_COLUMNS {
        return Err(Fault::untyped_input(format!(
            "{name}: past the limit of {MOST_COLUMNS} columns."
        )));
    }
    let mut text = BufReader::new(text);
    for _ in 0..layout.lines {
        let skipped = text.skip_until(layout.dialect.newline);
        skipped.map_err(|error| Fault::untyped_input(format!("{name}: {error}")))?;
    }
    let mut cutter = Cutter::new(&mut text, layout.dialect, layout.lines + 1);
    let mut pieces = Vec::new();
    while !cutter.is_done {
        // The source cannot cross threads, so it is read in rounds.
        let round: Vec<_> = cutter.by_ref().take(4 * workers.threads()).collect();
        pieces.extend(workers.map(round, |piece| Ok(split(&piece, &layout)))?);
    }

    let frees_the_comma = layout.dialect.separator == b';';
    let mut sheet = Sheet { unit: "line", frees_the_comma, ..Sheet::default() };
    if let Some(line) = pieces.iter().find_map(|piece| piece.first_foreign_line) {
        sheet.warnings.push(format!(
            "{name} is not UTF-8 (line {line}), so it was read as Windows-1252. If names look \
             wrong, save it as UTF-8."
        ));
    }
    if let Some(line) = pieces.iter().find_map(|piece| piece.first_short_line) {
        sheet.warnings.push(format!(
            "{name}: line {line} has fewer cells than the header. In such rows the last columns \
             were taken to be empty."
        ));
    }
    for piece in pieces {
        sheet.blocks.push(piece.block);
        sheet.faults.append(piece.faults);
    }
    if let Some(error) = cutter.failure {
        sheet.faults.at_line(cutter.line, format!("{error}; the rest is unread"));
    }
    sheet.headers = layout.headers;
    Ok(Some(sheet))
}

struct Cutter<'a> {
    source: &'a mut dyn Read,
    dialect: Dialect,
    rest: Vec<u8>,
    line: u64,
    is_done: bool,
    failure: Option<io::Error>,
}

impl<'a> Cutter<'a> {
    fn new(source: &'a mut dyn Read, dialect: Dialect, line: u64) -> Self {
        Self { source, dialect, rest: Vec::new(), line, is_done: false, failure: None }
    }
}

impl Iterator for Cutter<'_> {
    type Item = Piece;

    fn next(&mut self) -> Option<Piece> {
        let mut text = std::mem::take(&mut self.rest);
        while !self.is_done {
            let wanted = PIECE_BYTES.max(text.len());
            text.reserve_exact(wanted);
            match (&mut self.source).take(wanted as u64).read_to_end(&mut text) {
                Ok(read) if read < wanted => {
                    self.is_done = true;
                    return Some(Piece { text, line: self.line, is_last: true });
                }
                Ok(_) => {}
                Err(error) => self.failure = Some(error),
            }
            let (whole, line) = (self.dialect.whole_rows(&text), self.line);
            if whole == 0 && text.len() >= MOST_ROW_BYTES {
                self.failure = Some(io::Error::other(format!(
                    "a quote is never closed, or one row is past the limit of {} MiB",
                    MOST_ROW_BYTES >> 20
                )));
            }
            self.is_done = self.failure.is_some();
            if whole > 0 {
                self.rest = text.split_off(whole);
                self.line += memchr::memchr_iter(self.dialect.newline, &text).count() as u64;
                return Some(Piece { text, line, is_last: false });
            }
        }
        None
    }
}

struct Split {
    block: Block,
    faults: Faults,
    first_short_line: Option<u64>,
    first_foreign_line: Option<u64>,
}

fn split(piece: &Piece, layout: &Layout) -> Split {
    let (text, headers) = (repaired(&piece.text), &layout.headers);
    let first_foreign_line = matches!(text, Cow::Owned(_)).then(|| {
        let valid = piece.text.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        piece.line + valid.bytes().filter(|&byte| byte == layout.dialect.newline).count() as u64
    });
    let width = headers.iter().rposition(|header| !header.is_empty()).map_or(0, |last| last + 1);
    let input =
        headers.iter().position(|header| Column::spelled(header) == Some(Column::ToolInput));
    let input = input.filter(|_| !layout.is_padded);
    let (mut rows, mut row) = (Rows::new(&text, layout.dialect, piece.line), Row::default());
    let (mut block, mut faults, mut first_short_line) =
        (BlockBuilder::default(), Faults::default(), None);
    while rows.next_into(&mut row) {
        let cells = &row.cells;
        let Some(first) = cells.iter().map(|cell| trimmed(cell)).find(|cell| !cell.is_empty())
        else {
            continue;
        };
        if row.has_open_quote && !next_row_is_whole(&rows, width) {
            faults.at_line(row.line, "a quote opens here and is never closed; the rest is unread");
            break;
        }
        let is_short = cells.len() < width;
        let is_last = || piece.is_last && !rows.rest().contains(char::is_alphanumeric);
        if is_decoration(first, cells, headers) {
        } else if cells.iter().skip(headers.len()).any(|cell| !trimmed(cell).is_empty()) {
            faults.at_line(row.line, too_many_cells(cells.len(), layout));
        } else if is_short && !row.has_newline && first_short_line.is_none() && cells.len() > 1 {
            faults.at_line(row.line, "the last row is cut short");
        } else if is_short && cells.len() == 1 || is_note(first, cells, width) {
            faults.at_line(
                row.line,
                format!("{} is not a row of the table", quote(first.as_bytes())),
            );
        } else if is_last() && is_total(first, cells) {
            faults.at_line(row.line, format!("{} is a row of totals", quote(first.as_bytes())));
        } else {
            first_short_line = first_short_line.or(is_short.then_some(row.line));
            for (column, cell) in cells.iter().take(headers.len()).enumerate() {
                block.set(column, if Some(column) == input { cell } else { bare(cell) });
            }
            block.end_row(row.line);
        }
    }
    Split { block: block.finish(), faults, first_short_line, first_foreign_line }
}

/// `="007"` is how exports keep a spreadsheet from dropping zeros.
#[inline]
fn bare(cell: &str) -> &str {
    let cell = trimmed(cell);
    cell.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell)
}

/// Tells a stray quote from a file that was cut inside a quoted cell.
fn next_row_is_whole(rows: &Rows<'_>, width: usize) -> bool {
    let mut next = Row::default();
    rows.clone().next_into(&mut next) && next.cells.len() >= width
}

/// A ruled line or a fence, or the header again, as where files were joined.
#[inline]
fn is_decoration(first: &str, cells: &[Cow<'_, str>], headers: &[String]) -> bool {
    let is_rule = |cell: &str| cell.bytes().all(|byte| b"-=:+` \t".contains(&byte));
    let is_header = |(cell, header): (&Cow<'_, str>, &String)| same_spelling(cell, header);
    let starts_as_header =
        headers.iter().find(|h| !h.is_empty()).is_some_and(|h| h.eq_ignore_ascii_case(first));
    starts_as_header && cells.len() > 1 && cells.iter().zip(headers).all(is_header)
        || first.len() > 2 && cells.iter().all(|cell| is_rule(cell))
}

/// A comment, or a sentence that a spreadsheet padded with empty cells.
#[inline]
fn is_note(first: &str, cells: &[Cow<'_, str>], width: usize) -> bool {
    first.starts_with("# ")
        || width > 2
            && cells[1..].iter().all(|cell| trimmed(cell).is_empty())
            && first.contains(' ')
}

fn is_total(first: &str, cells: &[Cow<'_, str>]) -> bool {
    TOTALS.iter().any(|word| first.trim_end_matches(':').eq_ignore_ascii_case(word))
        && cells.iter().filter(|cell| cell.contains(char::is_alphabetic)).count() == 1
}

fn too_many_cells(cells: usize, layout: &Layout) -> String {
    let separator = match layout.dialect.separator {
        b'\t' => "a tab".to_owned(),
        other => quote(&[other]),
    };
    format!(
        "{cells} cells under {} headers; a cell that holds {separator} must be in double quotes",
        layout.headers.len()
    )
}
