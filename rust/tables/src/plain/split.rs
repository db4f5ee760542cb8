//! Splits a piece of delimited text row by row, and tells data from all else that such files hold.

use std::borrow::Cow;
use std::io;

use csv::StringRecord;
use markov_base::{Facts, Fault, Place, quote};
use markov_storage::text::repaired;

use super::dialect::{CsvRows, Dialect, Standard};
use super::layout::Layout;
use super::sheet::{BlockBuilder, LISTED_FAULTS, LeftOut, RULED, RowBlock, bare, trimmed};
use crate::columns::same_spelling;

pub const MOST_ROW_BYTES: usize = 128 << 20;
const TOTALS: [&str; 8] =
    ["total", "totals", "grand total", "sum", "summe", "gesamt", "average", "mean"];

#[derive(Debug, thiserror::Error)]
pub enum BadRow {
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

pub struct Cut {
    pub rows: Standard,
    pub line: u64,
    pub is_last: bool,
}

pub struct Split {
    pub block: RowBlock,
    pub oddities: Oddities,
}

impl From<RowBlock> for Split {
    fn from(block: RowBlock) -> Self {
        Self { block, oddities: Oddities::default() }
    }
}

/// What the user is told of, by line.
#[derive(Default)]
pub struct Oddities {
    left_out: Vec<(BadRow, u64)>,
    unlisted: usize,
    ending: Option<(BadRow, u64)>,
    pub first_short_line: Option<u64>,
    pub first_foreign_line: Option<u64>,
}

impl Oddities {
    pub fn leave_out(&mut self, row: BadRow, line: u64) {
        match row {
            BadRow::OpenQuote | BadRow::TooLong | BadRow::Unreadable(_) => {
                _ = self.ending.get_or_insert((row, line))
            }
            _ if self.left_out.len() < LISTED_FAULTS => self.left_out.push((row, line)),
            _ => self.unlisted += 1,
        }
    }

    /// Takes in those of later rows, whose numbers lack `lines`.
    pub fn append(&mut self, later: Self, lines: u64) {
        let rows = later.left_out.into_iter().chain(later.ending);
        rows.for_each(|(row, line)| self.leave_out(row, line + lines));
        self.unlisted += later.unlisted;
        let lower = |line: Option<u64>| line.map(|line| line + lines);
        self.first_short_line = self.first_short_line.or(lower(later.first_short_line));
        self.first_foreign_line = self.first_foreign_line.or(lower(later.first_foreign_line));
    }

    pub fn into_left_out(self) -> LeftOut {
        let mut all = LeftOut::default();
        self.left_out.into_iter().for_each(|(row, line)| all.add(row, Place::Line(line)));
        all.unlisted += self.unlisted;
        all.ending = self.ending.map(|(row, line)| Fault::from(row).at(Place::Line(line)));
        all
    }
}

pub fn split(piece: &Cut, layout: &Layout) -> Split {
    let (text, headers, dialect) = (repaired(&piece.rows.text), &layout.headers, layout.dialect);
    let first_foreign_line = matches!(text, Cow::Owned(_)).then(|| {
        let valid = piece.rows.text.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        piece.line + dialect.lines(valid.as_bytes())
    });
    let width = headers.iter().rposition(|header| !header.is_empty()).map_or(0, |last| last + 1);
    let input = layout.verbatim_column;
    let open_quote = piece.rows.open_quote.map_or(u64::MAX, |lines| piece.line + lines);
    let (mut rows, mut cells) = (CsvRows::new(&text, dialect, piece.line), StringRecord::new());
    let (mut block, mut oddities, mut first_short_line) =
        (BlockBuilder::default(), Oddities::default(), None);
    while let Some(line) = rows.next_into(&mut cells) {
        let Some(first) = cells.iter().map(trimmed).find(|cell| !cell.is_empty()) else { continue };
        let (count, rest) = (cells.len(), rows.rest());
        if (line..rows.next_line).contains(&open_quote) && !starts_whole(rest, dialect, width) {
            oddities.leave_out(BadRow::OpenQuote, line);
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
        oddities.leave_out(bad, line);
    }
    Split {
        block: block.finish(),
        oddities: Oddities { first_short_line, first_foreign_line, ..oddities },
    }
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
        || first.len() > 2 && cells.as_slice().bytes().all(|byte| RULED.contains(&byte))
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
