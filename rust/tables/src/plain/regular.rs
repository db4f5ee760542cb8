//! Splits a piece of delimited text in which nothing is odd, without looking at single bytes.
//!
//! Any doubt, about a quote or about a row, leaves the whole piece to `split`.

use arrow_buffer::OffsetBuffer;
use memchr::{memchr, memchr_iter, memmem};

use super::dialect::Dialect;
use super::layout::Layout;
use super::marks::marks;
use super::sheet::{RULED, RowBlock, bare, trimmed};
use crate::cells::is_blank;

/// How much of a column is taken from a piece. The rest may come as empty.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Nothing,
    /// Enough to tell whether it is empty.
    Sign,
    /// Enough to tell whether a spreadsheet or pandas has turned its ids into floats.
    Ids,
    All,
}

/// Whole rows that each have a cell for every header, with quotes as RFC 4180 has them.
pub struct Regular<'a> {
    text: &'a str,
    layout: &'a Layout,
    /// Where each cell starts, and the end of the text.
    starts: &'a [u32],
    rows: usize,
    pub lines: u64,
}

/// The state of a scan between two blocks of 64 bytes. All but `inside` have only the lowest bit.
#[derive(Default)]
struct Carried {
    inside: u64,
    in_cell: u64,
    closed: u64,
    closed_by_return: u64,
}

impl Carried {
    /// The ends of cells, the ends of rows and all line feeds; `None` at a quote that is out of place.
    #[inline(always)]
    fn scan(&mut self, bytes: &[u8; 64], dialect: Dialect) -> Option<[u64; 3]> {
        let [separators, feeds, quotes, returns] =
            marks(bytes, [dialect.separator, b'\n', dialect.quote, b'\r']);
        if quotes | self.inside | self.closed | self.closed_by_return == 0 {
            self.in_cell = !(separators | feeds) >> 63;
            return Some([separators | feeds, feeds, feeds]);
        }
        let odd = [1, 2, 4, 8, 16, 32].into_iter().fold(quotes, |bits, by| bits ^ (bits << by));
        let inside = odd ^ self.inside;
        let (ends, closing) = ((separators | feeds) & !inside, quotes & !inside);
        let closed = closing << 1 | self.closed;
        let misplaced = quotes & inside & (!ends << 1 | self.in_cell) & !closed
            | closed & !(ends | quotes | returns)
            | ((closed & returns) << 1 | self.closed_by_return) & !feeds;
        *self = Self {
            inside: (inside >> 63).wrapping_neg(),
            in_cell: !ends >> 63,
            closed: closing >> 63,
            closed_by_return: (closed & returns) >> 63,
        };
        (misplaced == 0).then_some([ends, feeds & !inside, feeds])
    }
}

impl<'a> Regular<'a> {
    /// `starts` is memory to work in.
    pub fn of(text: &'a [u8], layout: &'a Layout, starts: &'a mut Vec<u32>) -> Option<Self> {
        let (dialect, width) = (layout.dialect, layout.headers.len());
        let is_usual = dialect.newline == b'\n' && dialect.separator != b' ' && width > 0;
        if !is_usual || text.last() != Some(&b'\n') || text.len() > i32::MAX as usize {
            return None;
        }
        let (blocks, rest) = text.as_chunks::<64>();
        let mut last = [0; 64];
        last[..rest.len()].copy_from_slice(rest);
        let (mut carried, mut count, mut rows, mut lines) = (Carried::default(), 1, 0, 0);
        for (number, bytes) in blocks.iter().chain([&last]).enumerate() {
            let [mut ends, row_ends, feeds] = carried.scan(bytes, dialect)?;
            if starts.len() < count + 72 {
                starts.resize(2 * count + 72, 0);
            }
            // Writing eight at a time, needed or not, spares a branch that cannot be predicted.
            let (found, after) = (ends.count_ones() as usize, 64 * number as u32 + 1);
            for eight in starts[count..count + 64].as_chunks_mut::<8>().0 {
                for start in eight {
                    *start = after + ends.trailing_zeros();
                    ends &= ends.wrapping_sub(1);
                }
                if ends == 0 {
                    break;
                }
            }
            count += found;
            rows += row_ends.count_ones() as usize;
            lines += u64::from(if feeds == row_ends { 0 } else { (feeds ^ row_ends).count_ones() });
        }
        let starts = &starts[..count];
        let ends_row = |&start: &u32| text[start as usize - 1] == b'\n';
        let is_even = carried.inside == 0
            && count == rows * width + 1
            && starts.iter().step_by(width).skip(1).all(ends_row);
        let text = str::from_utf8(text).ok().filter(|_| is_even)?;
        Some(Self { text, layout, starts, rows, lines: lines + rows as u64 })
    }

    /// Without its quotes, though any inside are still doubled.
    #[inline(always)]
    fn cell(&self, row: usize, column: usize) -> (&'a str, bool) {
        let at = row * self.layout.headers.len() + column;
        let mut cell = &self.text[self.starts[at] as usize..self.starts[at + 1] as usize - 1];
        while cell.as_bytes().last() == Some(&b'\r') {
            cell = &cell[..cell.len() - 1];
        }
        match cell.as_bytes().first() == Some(&self.layout.dialect.quote) {
            true => (&cell[1..cell.len() - 1], true),
            false => (cell, false),
        }
    }

    /// False if any row may be blank, a rule, a note or the header again.
    pub fn holds_only_data(&self) -> bool {
        let headers = &self.layout.headers;
        let Some(header) = headers.iter().find(|header| !header.is_empty()) else { return false };
        let is_data = |row| {
            let filled = |column| Some(trimmed(self.cell(row, column).0)).filter(|c| !c.is_empty());
            (0..headers.len()).find_map(filled).is_some_and(|first| {
                !(first.starts_with("# ")
                    || first.eq_ignore_ascii_case(header)
                    || first.len() > 2 && first.bytes().all(|byte| RULED.contains(&byte))
                    || (1..headers.len()).find_map(filled).is_none() && first.contains(' '))
            })
        };
        !header.contains(char::from(self.layout.dialect.quote)) && (0..self.rows).all(is_data)
    }

    /// `line` is that of the first row, and `needs` are by column.
    pub fn block(&self, needs: &[Need], line: u64) -> RowBlock {
        let may_be_rounded =
            needs.contains(&Need::Ids) && memmem::find(self.text.as_bytes(), b"E+").is_some();
        let column = |(column, need): (usize, &Need)| match need {
            Need::Nothing => None,
            Need::Sign => Some(self.column(column, |cell| !cell.is_empty())),
            Need::Ids if !may_be_rounded => {
                Some(self.column(column, |cell| !is_blank(cell) && !cell.ends_with(".0")))
            }
            _ => Some(self.column(column, |_| false)),
        };
        RowBlock::of_columns(self.rows, needs.iter().enumerate().map(column), self.places(line))
    }

    /// As far as the first cell that `is_enough`.
    fn column(
        &self,
        column: usize,
        is_enough: impl Fn(&str) -> bool,
    ) -> (Vec<u8>, OffsetBuffer<i32>) {
        const AT_ONCE: usize = 48;
        let (width, quote) = (self.layout.headers.len(), self.layout.dialect.quote);
        let is_verbatim = self.layout.verbatim_column == Some(column);
        let spans = self.starts[column..].chunks(width).take(self.rows);
        let most: usize = match is_enough("enough") {
            true => 0,
            false => self.starts[column + 1..]
                .iter()
                .step_by(width)
                .zip(spans)
                .map(|(end, start)| (end - start[0] - 1) as usize)
                .sum(),
        };
        let mut bytes = Vec::with_capacity(most + AT_ONCE);
        let mut ends = Vec::with_capacity(self.rows + 1);
        ends.push(0);
        let (text, mut unescaped) = (self.text.as_bytes(), String::new());
        let is_plain = |byte: u8| byte.is_ascii_graphic() && byte != quote && byte != b'=';
        for row in 0..self.rows {
            let at = row * width + column;
            let (mut start, mut end) = (self.starts[at] as usize, self.starts[at + 1] as usize - 1);
            let is_quoted = text[start] == quote && text[end - 1] == quote;
            if is_quoted {
                (start, end) = (start + 1, end - 1);
            }
            // A copy of a fixed length needs no call.
            let short = text[start..].first_chunk::<AT_ONCE>().filter(|short| {
                (1..=AT_ONCE).contains(&(end - start))
                    && is_plain(short[0])
                    && is_plain(short[end - start - 1])
                    && !(is_quoted && first_of(short, quote) < end - start)
            });
            let cell = if let Some(short) = short {
                let filled = bytes.len() + end - start;
                bytes.extend_from_slice(short);
                bytes.truncate(filled);
                self.text.get(start..end).unwrap_or_default()
            } else {
                let (mut cell, is_quoted) = self.cell(row, column);
                if is_quoted && memchr(quote, cell.as_bytes()).is_some() {
                    undouble(cell, quote, &mut unescaped);
                    cell = &unescaped;
                }
                let cell = if is_verbatim { cell } else { bare(cell) };
                bytes.extend_from_slice(cell.as_bytes());
                cell
            };
            ends.push(bytes.len() as i32);
            if is_enough(cell) {
                break;
            }
        }
        ends.resize(self.rows + 1, bytes.len() as i32);
        (bytes, OffsetBuffer::new(ends.into()))
    }

    fn places(&self, mut line: u64) -> Vec<(usize, u64)> {
        let mut places = vec![(0, line)];
        if self.lines > self.rows as u64 {
            let width = self.layout.headers.len();
            for row in 1..self.rows {
                let above =
                    self.starts[(row - 1) * width] as usize..self.starts[row * width] as usize;
                let lines = self.layout.dialect.lines(&self.text.as_bytes()[above]);
                line += lines;
                places.extend((lines > 1).then_some((row, line)));
            }
        }
        places
    }
}

/// The length of `bytes` if none is `sought`.
#[inline(always)]
fn first_of<const N: usize>(bytes: &[u8; N], sought: u8) -> usize {
    const ONES: u64 = u64::MAX / 255;
    for (at, &eight) in bytes.as_chunks::<8>().0.iter().enumerate() {
        let differences = u64::from_le_bytes(eight) ^ (ONES * u64::from(sought));
        let zeros = differences.wrapping_sub(ONES) & !differences & (ONES << 7);
        if zeros != 0 {
            return 8 * at + zeros.trailing_zeros() as usize / 8;
        }
    }
    N
}

fn undouble(cell: &str, quote: u8, out: &mut String) {
    out.clear();
    let mut start = 0;
    for first in memchr_iter(quote, cell.as_bytes()).step_by(2) {
        out.push_str(&cell[start..=first]);
        start = first + 2;
    }
    out.push_str(&cell[start..]);
}
