//! Splits a piece of delimited text in which nothing is odd, without looking at single bytes.
//!
//! Any doubt, about a quote or about a row, leaves the whole piece to `split`.

use arrow_buffer::OffsetBuffer;
use memchr::{memchr, memchr_iter, memmem};

use super::layout::Layout;
use super::marks::{Marks, Scan, scan};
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

/// The cells end to end, and where each starts.
type ColumnCells = (Vec<u8>, OffsetBuffer<i32>);

/// Whole rows that each have a cell for every header, with quotes as RFC 4180 has them.
pub struct Regular<'a> {
    /// UTF-8.
    text: &'a [u8],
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
    fn ends(&mut self, [separators, feeds, quotes, returns, _]: Marks) -> Option<[u64; 3]> {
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

struct Cells<'a> {
    text: &'a [u8],
    sought: [u8; 4],
    starts: &'a mut Vec<u32>,
}

struct Found {
    /// Of the starts, which follow a zero.
    count: usize,
    rows: usize,
    lines: u64,
    is_ascii: bool,
}

impl Scan for Cells<'_> {
    type Output = Option<Found>;

    #[inline(always)]
    fn run(self, marks: impl Fn(&[u8; 64], [u8; 4]) -> Marks) -> Option<Found> {
        let (Self { text, sought, starts }, mut foreign) = (self, 0u64);
        let (blocks, rest) = text.as_chunks::<64>();
        let mut last = [0; 64];
        last[..rest.len()].copy_from_slice(rest);
        let (mut carried, mut count, mut rows, mut lines) =
            (Carried::default(), 1usize, 0usize, 0u64);
        for (number, bytes) in blocks.iter().chain([&last]).enumerate() {
            let marks = marks(bytes, sought);
            foreign |= marks[4];
            let [mut ends, row_ends, feeds] = carried.ends(marks)?;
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
            lines += u64::from(feeds.count_ones());
        }
        (carried.inside == 0).then_some(Found { count, rows, lines, is_ascii: foreign == 0 })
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
        let sought = [dialect.separator, b'\n', dialect.quote, b'\r'];
        let Found { count, rows, lines, is_ascii } =
            scan(Cells { text, sought, starts: &mut *starts })?;
        let starts = &starts[..count];
        let ends_row = |&start: &u32| text[start as usize - 1] == b'\n';
        let is_even =
            count == rows * width + 1 && starts.iter().step_by(width).skip(1).all(ends_row);
        let is_text = is_ascii || str::from_utf8(text).is_ok();
        (is_even && is_text).then_some(Self { text, layout, starts, rows, lines })
    }

    /// Without its quotes, though any inside are still doubled.
    fn cell(&self, row: usize, column: usize) -> (&'a str, bool) {
        let at = row * self.layout.headers.len() + column;
        let cell = &self.text[self.starts[at] as usize..self.starts[at + 1] as usize - 1];
        let mut cell = str::from_utf8(cell).unwrap_or_default();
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
        let is_data = |row: usize| {
            let filled = |column| Some(trimmed(self.cell(row, column).0)).filter(|c| !c.is_empty());
            (0..headers.len()).find_map(filled).is_some_and(|first| {
                !(first.starts_with("# ")
                    || first.eq_ignore_ascii_case(header)
                    || first.len() > 2 && first.bytes().all(|byte| RULED.contains(&byte))
                    || (1..headers.len()).find_map(filled).is_none() && first.contains(' '))
            })
        };
        let (text, quote, header_bytes) = (self.text, self.layout.dialect.quote, header.as_bytes());
        let inner = |start: u32| start as usize + usize::from(text[start as usize] == quote);
        // Two cells that start as words or numbers do settle it, unless the first is the header.
        let is_plainly_data = |starts: &[u32]| {
            let [first, second, ..] = *starts else { return false };
            let first = &text[inner(first)..];
            first[0].is_ascii_alphanumeric()
                && text[inner(second)].is_ascii_alphanumeric()
                && !first
                    .get(..header_bytes.len())
                    .is_some_and(|it| it.eq_ignore_ascii_case(header_bytes))
        };
        let mut rows = self.starts.chunks_exact(headers.len()).take(self.rows).enumerate();
        !header_bytes.contains(&quote)
            && rows.all(|(row, starts)| is_plainly_data(starts) || is_data(row))
    }

    /// `line` is that of the first row, and `needs` are by column.
    pub fn block(&self, needs: &[Need], line: u64) -> RowBlock {
        let may_be_rounded = needs.contains(&Need::Ids) && memmem::find(self.text, b"E+").is_some();
        let column = |(column, need): (usize, &Need)| match need {
            Need::Nothing => None,
            Need::Sign => Some(self.column_until(column, |cell| !cell.is_empty())),
            Need::Ids if !may_be_rounded => {
                Some(self.column_until(column, |cell| !is_blank(cell) && !cell.ends_with(".0")))
            }
            _ => Some(self.column(column)),
        };
        RowBlock::of_columns(self.rows, needs.iter().enumerate().map(column), self.places(line))
    }

    /// A cell as the table has it. `spare` is where one with doubled quotes gets written.
    #[inline(never)]
    fn value<'s>(&'s self, row: usize, column: usize, spare: &'s mut String) -> &'s str {
        let ((cell, is_quoted), quote) = (self.cell(row, column), self.layout.dialect.quote);
        let cell: &'s str = if is_quoted && memchr(quote, cell.as_bytes()).is_some() {
            undouble(cell, quote, spare);
            spare.as_str()
        } else {
            cell
        };
        if self.layout.verbatim_column == Some(column) { cell } else { bare(cell) }
    }

    /// As far as the first cell that `is_enough`.
    fn column_until(&self, column: usize, is_enough: impl Fn(&str) -> bool) -> ColumnCells {
        let (mut bytes, mut ends, mut spare) = (Vec::<u8>::new(), vec![0i32], String::new());
        for row in 0..self.rows {
            let cell = self.value(row, column, &mut spare);
            bytes.extend_from_slice(cell.as_bytes());
            ends.push(bytes.len() as i32);
            if is_enough(cell) {
                break;
            }
        }
        ends.resize(self.rows + 1, bytes.len() as i32);
        (bytes, OffsetBuffer::new(ends.into()))
    }

    fn column(&self, column: usize) -> ColumnCells {
        let most: usize = self.spans(column).map(|(start, end)| end - start).sum();
        match most / self.rows {
            0..=11 => self.column_by::<16>(column, most),
            _ => self.column_by::<48>(column, most),
        }
    }

    #[inline(always)]
    fn spans(&self, column: usize) -> impl Iterator<Item = (usize, usize)> {
        let pairs = self.starts[column..].windows(2).step_by(self.layout.headers.len());
        pairs.map(|pair| (pair[0] as usize, pair[1] as usize - 1))
    }

    /// Copies `N` bytes of each cell that is no longer, since a fixed length needs no call.
    fn column_by<const N: usize>(&self, column: usize, most: usize) -> ColumnCells {
        let (text, quote) = (self.text, self.layout.dialect.quote);
        let is_plain: [bool; 256] = std::array::from_fn(|byte| {
            let byte = byte as u8;
            byte.is_ascii_graphic() && byte != quote && byte != b'='
        });
        let (mut bytes, mut ends) = (vec![0u8; most + N], vec![0i32; self.rows + 1]);
        let (mut filled, mut spare) = (0usize, String::new());
        for (row, ((mut start, mut end), place)) in
            self.spans(column).zip(&mut ends[1..]).enumerate()
        {
            let is_quoted = text[start] == quote && text[end - 1] == quote;
            if is_quoted {
                (start, end) = (start + 1, end - 1);
            }
            let (len, rest) = (end - start, &text[start..]);
            let is_bare =
                len > 0 && is_plain[usize::from(rest[0])] & is_plain[usize::from(rest[len - 1])];
            filled += match rest.first_chunk::<N>() {
                Some(short)
                    if is_bare && len <= N && !(is_quoted && first_of(short, quote) < len) =>
                {
                    bytes[filled..filled + N].copy_from_slice(short);
                    len
                }
                _ if len == 0 => 0,
                _ => {
                    let cell = match is_bare && !is_quoted {
                        true => &rest[..len],
                        false => self.value(row, column, &mut spare).as_bytes(),
                    };
                    bytes[filled..filled + cell.len()].copy_from_slice(cell);
                    cell.len()
                }
            };
            *place = filled as i32;
        }
        bytes.truncate(filled);
        (bytes, OffsetBuffer::new(ends.into()))
    }

    fn places(&self, mut line: u64) -> Vec<(usize, u64)> {
        let mut places = vec![(0, line)];
        if self.lines > self.rows as u64 {
            let width = self.layout.headers.len();
            for row in 1..self.rows {
                let above =
                    self.starts[(row - 1) * width] as usize..self.starts[row * width] as usize;
                let lines = self.layout.dialect.lines(&self.text[above]);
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
