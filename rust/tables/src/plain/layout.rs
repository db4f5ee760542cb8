//! Finds the separator and the header of delimited text.

use std::cmp::Reverse;

use csv::StringRecord;
use markov_storage::text::repaired;

use super::dialect::{CsvRows, Dialect};
use super::sheet::{MOST_COLUMNS, trimmed};
use crate::columns::{Column, Overrides, same_spelling};

const SEPARATORS: [u8; 5] = *b",\t;| ";
/// The header is among this many rows that are not blank.
const SAMPLE_ROWS: usize = 60;
/// Of a row. Enough to say of a table that it is ours, and too wide.
const SAMPLE_CELLS: usize = 4 * MOST_COLUMNS;
const LIKELY_SAMPLE_BYTES: usize = 16 << 10;

pub struct Layout {
    pub dialect: Dialect,
    pub headers: Vec<String>,
    /// That of the calls' inputs, which keep the spaces around them unless those line cells up.
    pub verbatim_column: Option<usize>,
    /// The lines that the header and all above it take.
    pub lines: u64,
}

struct Sampled {
    cells: Vec<String>,
    is_padded: bool,
    next_line: u64,
}

impl Sampled {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }
}

pub fn find(head: &[u8], columns: &Overrides) -> Option<Layout> {
    let head = repaired(head);
    let head = head.trim_start_matches('\u{feff}');
    // The first line decides: a cell further down may hold a break of the other kind.
    let first_break = &head[head.find(['\r', '\n']).unwrap_or(0)..];
    let is_mac =
        first_break.starts_with('\r') && !first_break.trim_start_matches('\r').starts_with('\n');
    let newline = if is_mac { b'\r' } else { b'\n' };
    let declared = declared_separator(head);
    let candidates = declared.as_ref().map_or(&SEPARATORS[..], std::slice::from_ref).iter();
    let layouts = candidates.filter_map(|&separator| {
        let with = |quote| judge(head, Dialect { separator, newline, quote }, columns);
        let double = with(b'"')?;
        let in_apostrophes = |header: &String| header.starts_with('\'') && header.ends_with('\'');
        if double.1.headers.iter().all(in_apostrophes) { with(b'\'') } else { Some(double) }
    });
    layouts.min_by_key(|(merit, _)| Reverse(*merit)).map(|(_, layout)| layout)
}

/// Excel's `sep=;` line.
fn declared_separator(head: &str) -> Option<u8> {
    let line = head.trim_start_matches('"').as_bytes();
    let (word, rest) = line.split_at_checked(4)?;
    let separator = *rest.first()?;
    let is_separator = separator.is_ascii_punctuation() || b" \t".contains(&separator);
    (word.eq_ignore_ascii_case(b"sep=") && is_separator && separator != b'"').then_some(separator)
}

/// Looks past the first `bytes` only if they hold too few rows.
fn sample(head: &str, bytes: usize, dialect: Dialect) -> Vec<Sampled> {
    let rows = dialect.standardise(&head.as_bytes()[..bytes], bytes == head.len());
    let (text, mut row, mut sample) = (repaired(&rows.text), StringRecord::new(), Vec::new());
    let mut rows = CsvRows::new(&text, dialect, 1);
    while let Some(line) = rows.next_into(&mut row).filter(|_| sample.len() < SAMPLE_ROWS) {
        let cells = row.iter().take(SAMPLE_CELLS).map(|cell| trimmed(cell).to_owned()).collect();
        let is_padded = row.iter().any(|cell| cell.starts_with(' ') || cell.ends_with(' '));
        let sampled = Sampled { cells, is_padded, next_line: rows.next_line };
        if sampled.filled() > 0 && !(line == 1 && declared_separator(head).is_some()) {
            sample.push(sampled);
        }
    }
    match sample.len() < SAMPLE_ROWS && bytes < head.len() {
        true => self::sample(head, head.len(), dialect),
        false => sample,
    }
}

/// The layout under one dialect, and how well that fits: by known headers, then by even rows.
fn judge(head: &str, dialect: Dialect, columns: &Overrides) -> Option<((usize, usize), Layout)> {
    let sample = sample(head, head.len().min(LIKELY_SAMPLE_BYTES), dialect);
    let known = |row: &Sampled| {
        let meaning = |cell: &String| {
            let chosen = columns.headers().find(|(_, header)| same_spelling(header, cell));
            chosen.map(|(column, _)| column).or_else(|| Column::spelled(cell))
        };
        let mut meanings: Vec<_> = row.cells.iter().take(256).filter_map(meaning).collect();
        meanings.sort_unstable();
        meanings.dedup();
        meanings.len()
    };
    let as_wide_as = |width| sample.iter().filter(|row| row.cells.len() == width).count();
    let usual = sample.iter().map(|row| row.cells.len()).max_by_key(|&w| (as_wide_as(w), w))?;
    let best_known = sample.iter().map(known).enumerate().min_by_key(|&(_, n)| Reverse(n))?;
    let (position, known) = match best_known {
        // Prose has spaces too, and words such as "run" and "tool".
        (position, known @ 2..)
            if dialect.separator != b' ' || 2 * known >= sample[position].filled() =>
        {
            (position, known)
        }
        _ if dialect.separator == b' ' => return None,
        _ => (sample.iter().position(|row| 2 * row.filled() > usual).unwrap_or(0), 0),
    };
    let (header, below) = (&sample[position], &sample[position + 1..]);
    let mut headers = header.cells.clone();
    // R writes row names with no header above them.
    let has_row_name = |row: &Sampled| {
        row.cells.len() == headers.len() + 1
            && row.cells[0].parse::<u64>().is_ok()
            && row.cells.last().is_some_and(|cell| !cell.is_empty())
    };
    if below.len() > 1 && below.iter().all(has_row_name) && below[0].cells[0] != below[1].cells[0] {
        headers.insert(0, String::new());
    }
    if let Some(first) = headers.first_mut().filter(|first| first.len() > 1) {
        *first = first.trim_start_matches(['#', ' ']).to_owned();
    }
    let is_input = |header: &String| Column::spelled(header) == Some(Column::ToolInput);
    let verbatim_column = headers.iter().position(is_input).filter(|_| !header.is_padded);
    let evenness = if usual > 1 { as_wide_as(usual) } else { 0 };
    Some((
        (known, evenness),
        Layout { dialect, headers, verbatim_column, lines: header.next_line - 1 },
    ))
}
