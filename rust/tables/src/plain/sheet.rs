//! Cells in memory: each column's text, with one byte or so a cell for its length.

use arrow_array::StringArray;
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer};
use markov_base::vector::holds_for_all;
use markov_base::{Facts, Fault, Place};

use crate::columns::Overrides;
use crate::places::Unit;

pub const MOST_COLUMNS: usize = 16_384;
/// With all that is above it.
pub const MOST_HEADER_BYTES: usize = 16 << 20;
/// Further faults in one file are counted, not listed.
pub const LISTED_FAULTS: usize = 100;
/// What ruled lines and fences are made of.
pub const RULED: &[u8] = b"-=:+` \t";

#[derive(Debug, thiserror::Error)]
pub enum Excess {
    #[error("past the limit of {MOST_COLUMNS} columns.")]
    Columns,
    #[error("no header ends within the limit of {} MiB.", MOST_HEADER_BYTES >> 20)]
    Header,
    #[error("{0} more rows")]
    Faults(usize),
}

impl Facts for Excess {}

/// The tables that a reader is after.
#[derive(Clone, Copy)]
pub struct Sought<'a> {
    pub columns: &'a Overrides,
    /// Asked of a file's headers before the rest of it is read.
    pub is_wanted: &'a (dyn Fn(&[String]) -> bool + Sync),
}

impl<'a> Sought<'a> {
    pub fn any(columns: &'a Overrides) -> Self {
        Self { columns, is_wanted: &|headers| !headers.is_empty() }
    }
}

/// One table as it was split, before any cell is interpreted.
#[derive(Default)]
pub struct Sheet {
    /// The list that it is, in a JSON document of several.
    pub member: Option<String>,
    pub headers: Vec<String>,
    pub blocks: Vec<RowBlock>,
    /// What the blocks' places count.
    pub unit: Unit,
    /// Cells are separated by something other than a comma, so a comma is likely a decimal one.
    pub frees_the_comma: bool,
    pub left_out: LeftOut,
    pub warnings: Vec<String>,
}

/// The rows that could not be read, each with its place and reason.
#[derive(Default)]
pub struct LeftOut {
    listed: Vec<Fault>,
    pub unlisted: usize,
    /// Why the rest of the file is unread, which is said however many faults came before.
    pub ending: Option<Fault>,
}

impl LeftOut {
    pub fn push(&mut self, fault: Fault) {
        match self.listed.len() < LISTED_FAULTS {
            true => self.listed.push(fault),
            false => self.unlisted += 1,
        }
    }

    pub fn add(&mut self, reason: impl Facts, place: impl Into<Option<Place>>) {
        self.push(Fault::from(reason).at(place));
    }

    pub fn append(&mut self, later: Self) {
        later.listed.into_iter().for_each(|fault| self.push(fault));
        self.unlisted += later.unlisted;
        self.ending = self.ending.take().or(later.ending);
    }

    pub fn list(&self) -> impl Iterator<Item = Fault> {
        let more = (self.unlisted > 0).then(|| Excess::Faults(self.unlisted).into());
        self.listed.iter().cloned().chain(more).chain(self.ending.clone())
    }
}

/// Without the spaces around it, seen or unseen, and without the end mark of DOS.
#[inline]
pub fn trimmed(text: &str) -> &str {
    match text.as_bytes() {
        [] | [b'!'..=b'~'] | [b'!'..=b'~', .., b'!'..=b'~'] => text,
        _ => text.trim_matches(|c: char| {
            c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}' | '\u{1a}' | '\0')
        }),
    }
}

/// `="007"` is how exports keep a spreadsheet from dropping zeros.
#[inline]
pub fn bare(cell: &str) -> &str {
    let cell = trimmed(cell);
    cell.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell)
}

enum Ends {
    Lengths(Box<[u8]>),
    Offsets(OffsetBuffer<i32>),
}

/// Consecutive rows. Columns may be fewer or shorter than the table's: the rest is empty.
pub struct RowBlock {
    pub rows: usize,
    columns: Vec<Option<(Buffer, Ends)>>,
    /// Each row whose place does not follow from the row before, with that place.
    pub places: Vec<(usize, u64)>,
}

impl RowBlock {
    pub fn of_columns(
        rows: usize,
        columns: impl Iterator<Item = Option<(Vec<u8>, OffsetBuffer<i32>)>>,
        places: Vec<(usize, u64)>,
    ) -> Self {
        let columns = columns.map(|it| it.map(|(bytes, ends)| (bytes.into(), Ends::Offsets(ends))));
        Self { rows, columns: columns.collect(), places }
    }

    pub fn place(&self, row: usize) -> u64 {
        let (first, place) = self.places[self.places.partition_point(|p| p.0 <= row) - 1];
        place + (row - first) as u64
    }

    /// All of a column's cells, end to end.
    pub fn bytes(&self, column: usize) -> &[u8] {
        self.columns.get(column).and_then(Option::as_ref).map_or(&[], |(bytes, _)| bytes)
    }

    /// Shares the stored text. A cell of at most `longest` bytes is null where `is_null` says so.
    pub fn texts(
        &self,
        column: usize,
        longest: i32,
        is_null: impl Fn(&[u8]) -> bool,
    ) -> StringArray {
        let Some(Some((bytes, ends))) = self.columns.get(column) else {
            return StringArray::new_null(self.rows);
        };
        let ends = match ends {
            Ends::Lengths(lengths) => offsets(lengths, self.rows),
            Ends::Offsets(offsets) => offsets.clone(),
        };
        let (text, at) = (bytes.as_slice(), &ends[..]);
        let is_valid = |row: usize| !is_null(&text[at[row] as usize..at[row + 1] as usize]);
        let are_long = holds_for_all(at, &at[1..], |start, end| end - start > longest);
        let nulls =
            (!are_long).then(|| NullBuffer::new(BooleanBuffer::collect_bool(self.rows, is_valid)));
        let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
        StringArray::new(ends, bytes.clone(), nulls)
    }
}

fn offsets(lengths: &[u8], rows: usize) -> OffsetBuffer<i32> {
    let (mut ends, mut end, mut shift) = (Vec::with_capacity(rows + 1), 0, 0);
    ends.push(0);
    for &byte in lengths {
        end += i32::from(byte & 0x7F) << shift;
        shift = if byte < 0x80 { 0 } else { shift + 7 };
        if shift == 0 {
            ends.push(end);
        }
    }
    ends.resize(rows + 1, end);
    OffsetBuffer::new(ends.into())
}

#[derive(Default)]
struct ColumnText {
    text: String,
    /// Seven bits a byte, low ones first; the high bit says that more follow.
    lengths: Vec<u8>,
    rows: usize,
}

#[derive(Default)]
pub struct BlockBuilder {
    pub rows: usize,
    pub bytes: usize,
    columns: Vec<ColumnText>,
    places: Vec<(usize, u64)>,
}

impl BlockBuilder {
    /// Fills a cell of the row being built. False if it was filled before.
    #[inline]
    pub fn set(&mut self, column: usize, text: &str) -> bool {
        if self.columns.len() <= column {
            self.columns.resize_with(column + 1, ColumnText::default);
        }
        let cells = &mut self.columns[column];
        if cells.rows > self.rows {
            return false;
        } else if cells.rows < self.rows {
            cells.lengths.resize(cells.lengths.len() + self.rows - cells.rows, 0);
        }
        let mut length = text.len();
        while length >= 0x80 {
            cells.lengths.push(length as u8 | 0x80);
            length >>= 7;
        }
        cells.lengths.push(length as u8);
        cells.text.push_str(text);
        cells.rows = self.rows + 1;
        self.bytes += text.len() + 1;
        true
    }

    #[inline]
    pub fn end_row(&mut self, place: u64) {
        let follows = |&(row, first): &(usize, u64)| first + (self.rows - row) as u64 == place;
        if !self.places.last().is_some_and(follows) {
            self.places.push((self.rows, place));
        }
        self.rows += 1;
    }

    pub fn finish(self) -> RowBlock {
        // Copying to the exact size leaves no holes in the heap, as shrinking in place would.
        let pack = |cells: ColumnText| {
            Some((cells.text.as_bytes().to_vec().into(), Ends::Lengths(cells.lengths[..].into())))
        };
        let columns = self.columns.into_iter().map(pack).collect();
        RowBlock { rows: self.rows, columns, places: self.places }
    }
}
