//! Cells in memory: each column's text, with one byte or so a cell for its length.

use arrow_array::StringArray;
use arrow_buffer::{Buffer, NullBuffer, OffsetBuffer};

/// Further faults in one file are counted, not listed.
const LISTED_FAULTS: usize = 100;

/// One table as it was split, before any cell is interpreted.
#[derive(Default)]
pub struct Sheet {
    /// The list that it is, in a JSON document of several.
    pub member: Option<String>,
    pub headers: Vec<String>,
    pub blocks: Vec<Block>,
    /// What the blocks' places count: lines, or items of a JSON list.
    pub unit: &'static str,
    /// Cells are separated by something other than a comma, so a comma is likely a decimal one.
    pub frees_the_comma: bool,
    pub faults: Faults,
    pub warnings: Vec<String>,
}

/// The places that were left out, each with the reason.
#[derive(Clone, Default)]
pub struct Faults {
    listed: Vec<(String, String)>,
    unlisted: usize,
}

impl Faults {
    pub fn add(&mut self, place: String, reason: String) {
        match self.listed.len() < LISTED_FAULTS {
            true => self.listed.push((place, reason)),
            false => self.unlisted += 1,
        }
    }

    pub fn at_line(&mut self, line: u64, reason: impl Into<String>) {
        self.add(format!("line {line}"), reason.into());
    }

    pub fn append(&mut self, later: Self) {
        later.listed.into_iter().for_each(|(place, reason)| self.add(place, reason));
        self.unlisted += later.unlisted;
    }

    pub fn list(&self) -> impl Iterator<Item = (Option<String>, String)> {
        let more = (self.unlisted > 0).then(|| (None, format!("{} more rows", self.unlisted)));
        self.listed.iter().map(|(place, reason)| (Some(place.clone()), reason.clone())).chain(more)
    }
}

/// Consecutive rows. Columns may be fewer or shorter than the table's: the rest is empty.
pub struct Block {
    pub rows: usize,
    columns: Vec<(Buffer, Box<[u8]>)>,
    /// Each row whose place does not follow from the row before, with that place.
    pub places: Vec<(usize, u64)>,
}

impl Block {
    pub fn place(&self, row: usize) -> u64 {
        let (first, place) = self.places[self.places.partition_point(|p| p.0 <= row) - 1];
        place + (row - first) as u64
    }

    /// All of a column's cells, end to end.
    pub fn bytes(&self, column: usize) -> &[u8] {
        self.columns.get(column).map_or(&[], |(bytes, _)| bytes)
    }

    /// Shares the stored text. A cell is null where `is_null` says so.
    pub fn texts(&self, column: usize, is_null: impl Fn(&[u8]) -> bool) -> StringArray {
        let Some((bytes, lengths)) = self.columns.get(column) else {
            return StringArray::new_null(self.rows);
        };
        let (mut ends, mut end, mut shift) = (Vec::with_capacity(self.rows + 1), 0, 0);
        ends.push(0);
        for &byte in lengths {
            end += i32::from(byte & 0x7F) << shift;
            shift = if byte < 0x80 { 0 } else { shift + 7 };
            if shift == 0 {
                ends.push(end);
            }
        }
        ends.resize(self.rows + 1, end);
        let valid =
            ends.windows(2).map(|cell| !is_null(&bytes[cell[0] as usize..cell[1] as usize]));
        let nulls = Some(NullBuffer::from_iter(valid)).filter(|nulls| nulls.null_count() > 0);
        StringArray::new(OffsetBuffer::new(ends.into()), bytes.clone(), nulls)
    }
}

#[derive(Default)]
struct Cells {
    text: String,
    /// Seven bits a byte, low ones first; the high bit says that more follow.
    lengths: Vec<u8>,
    rows: usize,
}

#[derive(Default)]
pub struct BlockBuilder {
    pub rows: usize,
    pub bytes: usize,
    columns: Vec<Cells>,
    places: Vec<(usize, u64)>,
}

impl BlockBuilder {
    /// Fills a cell of the row being built. False if it was filled before.
    #[inline]
    pub fn set(&mut self, column: usize, text: &str) -> bool {
        if self.columns.len() <= column {
            self.columns.resize_with(column + 1, Cells::default);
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

    pub fn finish(self) -> Block {
        // Copying to the exact size leaves no holes in the heap, as shrinking in place would.
        let pack = |cells: Cells| (cells.text.as_bytes().to_vec().into(), cells.lengths[..].into());
        let columns = self.columns.into_iter().map(pack).collect();
        Block { rows: self.rows, columns, places: self.places }
    }
}
