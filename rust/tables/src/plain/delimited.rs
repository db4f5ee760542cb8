//! CSV and its relatives: cut into pieces of whole rows, which threads split side by side.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use csv::StringRecord;
use markov_base::{Facts, Fault, Place, Result, Workers, quote};
use markov_storage::text::repaired;

use super::dialect::{CsvRows, Dialect, Standard};
use super::layout::{self, Layout};
use super::sheet::{BlockBuilder, Excess, LeftOut, MOST_COLUMNS, RowBlock, Sheet, Sought, trimmed};
use crate::columns::{Column, same_spelling};
use crate::places::Unit;

const PIECE_BYTES: usize = 512 << 10;
const MOST_ROW_BYTES: usize = 128 << 20;
const TOTALS: [&str; 8] =
    ["total", "totals", "grand total", "sum", "summe", "gesamt", "average", "mean"];

#[derive(Debug, thiserror::Error)]
enum BadRow {
    #[error("a quote opens here and is never closed; the rest is unread")]
    OpenQuote,
    #[error(
        "a quote is never closed, or one row is past the limit of {} MiB; the rest is unread",
        MOST_ROW_BYTES >> 20
    )]
    TooLong,
    #[error("{0}; the rest is unread")]
    Unreadable(io::Error),
    #[error(
        "{cells} cells under {headers} headers; a cell that holds {} must be in double quotes",
        if *separator == b'\t' { "a tab".into() } else { quote([*separator]) }
    )]
    TooManyCells { cells: usize, headers: usize, separator: u8 },
    #[error("the last row is cut short")]
    Cut,
    #[error("{} is not a row of the table", quote(.0))]
    Note(String),
    #[error("{} is a row of totals", quote(.0))]
    Totals(String),
}

impl Facts for BadRow {}

pub fn read(
    path: &Path,
    head: &[u8],
    text: &mut dyn Read,
    sought: Sought<'_>,
    workers: &Workers<'_>,
) -> Result<Option<Sheet>> {
    let layout = layout::find(head, sought.columns);
    let Some(layout) = layout.filter(|layout| (sought.is_wanted)(&layout.headers)) else {
        return Ok(None);
    };
    if layout.headers.len() > MOST_COLUMNS {
        return Err(Excess::Columns.in_file(path));
    }
    let (mut source, dialect) = (BufReader::new(text), layout.dialect);
    for _ in 0..layout.lines {
        source.skip_until(dialect.newline).map_err(|error| Fault::io(path, error))?;
    }
    let (rest, line) = (Vec::new(), layout.lines + 1);
    let mut cutter = Cutter { source, dialect, rest, line, is_done: false, failure: None };
    let mut pieces = Vec::new();
    while !cutter.is_done {
        // The source cannot cross threads, so it is read in rounds.
        let round: Vec<_> = cutter.by_ref().take(4 * workers.threads()).collect();
        pieces.extend(workers.map(round, |piece| Ok(split(&piece, &layout)))?);
    }

    let mut sheet =
        Sheet { unit: Unit::Line, frees_the_comma: dialect.separator == b';', ..Sheet::default() };
    let name = path.display();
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
        sheet.left_out.append(piece.left_out);
    }
    if let Some(failure) = cutter.failure {
        sheet.left_out.add(failure, Place::Line(cutter.line));
    }
    sheet.headers = layout.headers;
    Ok(Some(sheet))
}

struct Cut {
    rows: Standard,
    line: u64,
    is_last: bool,
}

struct Cutter<'a> {
    source: BufReader<&'a mut dyn Read>,
    dialect: Dialect,
    rest: Vec<u8>,
    line: u64,
    is_done: bool,
    failure: Option<BadRow>,
}

impl Iterator for Cutter<'_> {
    type Item = Cut;

    fn next(&mut self) -> Option<Cut> {
        while !self.is_done {
            let wanted = PIECE_BYTES.max(self.rest.len());
            let read = self.source.by_ref().take(wanted as u64).read_to_end(&mut self.rest);
            let is_last = read.as_ref().is_ok_and(|&read| read < wanted);
            let (rows, line) = (self.dialect.standardise(&self.rest, is_last), self.line);
            let is_endless = !is_last && rows.taken == 0 && self.rest.len() >= MOST_ROW_BYTES;
            self.failure =
                is_endless.then_some(BadRow::TooLong).or(read.err().map(BadRow::Unreadable));
            self.is_done = is_last || self.failure.is_some();
            if rows.taken > 0 {
                self.rest.drain(..rows.taken);
                self.line += self.dialect.lines(&rows.text);
                return Some(Cut { rows, line, is_last });
            }
        }
        None
    }
}

struct Split {
    block: RowBlock,
    left_out: LeftOut,
    first_short_line: Option<u64>,
    first_foreign_line: Option<u64>,
}

fn split(piece: &Cut, layout: &Layout) -> Split {
    let (text, headers, dialect) = (repaired(&piece.rows.text), &layout.headers, layout.dialect);
    let first_foreign_line = matches!(text, Cow::Owned(_)).then(|| {
        let valid = piece.rows.text.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        piece.line + dialect.lines(valid.as_bytes())
    });
    let width = headers.iter().rposition(|header| !header.is_empty()).map_or(0, |last| last + 1);
    let input =
        headers.iter().position(|header| Column::spelled(header) == Some(Column::ToolInput));
    let input = input.filter(|_| !layout.is_padded);
    let open_quote = piece.rows.open_quote.map_or(0, |lines| piece.line + lines);
    let (mut rows, mut cells) = (CsvRows::new(&text, dialect, piece.line), StringRecord::new());
    let (mut block, mut left_out, mut first_short_line) =
        (BlockBuilder::default(), LeftOut::default(), None);
    while let Some(line) = rows.next_into(&mut cells) {
        let Some(first) = cells.iter().map(trimmed).find(|cell| !cell.is_empty()) else { continue };
        let (count, rest) = (cells.len(), rows.rest());
        if (line..rows.next_line).contains(&open_quote) && !starts_whole(rest, dialect, width) {
            left_out.add(BadRow::OpenQuote, Place::Line(line));
            break;
        }
        let is_cut = || rest.is_empty() && !text.ends_with(char::from(dialect.newline));
        let bad = if is_decoration(first, &cells, headers) {
            continue;
        } else if (headers.len()..count).any(|extra| !trimmed(&cells[extra]).is_empty()) {
            BadRow::TooManyCells {
                cells: count,
                headers: headers.len(),
                separator: dialect.separator,
            }
        } else if (2..width).contains(&count) && is_cut() && first_short_line.is_none() {
            BadRow::Cut
        } else if count == 1 && width > 1 || is_note(first, &cells, width) {
            BadRow::Note(first.into())
        } else if piece.is_last && !rest.contains(char::is_alphanumeric) && is_total(first, &cells)
        {
            BadRow::Totals(first.into())
        } else {
            first_short_line = first_short_line.or((count < width).then_some(line));
            for (column, cell) in cells.iter().take(headers.len()).enumerate() {
                block.set(column, if Some(column) == input { cell } else { bare(cell) });
            }
            block.end_row(line);
            continue;
        };
        left_out.add(bad, Place::Line(line));
    }
    Split { block: block.finish(), left_out, first_short_line, first_foreign_line }
}

/// `="007"` is how exports keep a spreadsheet from dropping zeros.
#[inline]
fn bare(cell: &str) -> &str {
    let cell = trimmed(cell);
    cell.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell)
}

/// A whole row on the next line tells a stray quote from a file that was cut inside a quoted cell.
fn starts_whole(text: &str, dialect: Dialect, width: usize) -> bool {
    let mut cells = StringRecord::new();
    CsvRows::new(text, dialect, 0).next_into(&mut cells) == Some(0) && cells.len() >= width
}

/// A ruled line or a fence, or the header again, as where files were joined.
#[inline]
fn is_decoration(first: &str, cells: &StringRecord, headers: &[String]) -> bool {
    let is_header = |(cell, header): (&str, &String)| same_spelling(cell, header);
    let starts_as_header =
        headers.iter().find(|h| !h.is_empty()).is_some_and(|h| h.eq_ignore_ascii_case(first));
    starts_as_header && cells.len() > 1 && cells.iter().zip(headers).all(is_header)
        || first.len() > 2 && cells.as_slice().bytes().all(|byte| b"-=:+` \t".contains(&byte))
}

/// A comment, or a sentence that a spreadsheet padded with empty cells.
#[inline]
fn is_note(first: &str, cells: &StringRecord, width: usize) -> bool {
    first.starts_with("# ")
        || width > 2
            && cells.iter().skip(1).all(|cell| trimmed(cell).is_empty())
            && first.contains(' ')
}

fn is_total(first: &str, cells: &StringRecord) -> bool {
    TOTALS.iter().any(|word| first.trim_end_matches(':').eq_ignore_ascii_case(word))
        && cells.iter().filter(|cell| cell.contains(char::is_alphabetic)).count() == 1
}
