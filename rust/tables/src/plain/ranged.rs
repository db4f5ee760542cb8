//! Delimited text that stays on disk. Threads survey it once, and split it again for each reading.
//!
//! Where a piece starts is a guess, since a line may begin inside a quoted cell. A piece counts only
//! if the one before it ended there, and is split again from the true start if not.

use std::hash::BuildHasher;
use std::mem::take;
use std::ops::Range;

use foldhash::fast::FixedState;
use markov_base::{Result, Workers, ensure, message};
use markov_storage::Location;
use memchr::memchr_iter;

use super::layout::Layout;
use super::regular::{Need, Regular};
use super::sheet::RowBlock;
use super::split::{BadRow, Cut, MOST_ROW_BYTES, Oddities, Split, split};
use super::survey::Survey;
use crate::table_file::{Corruption, TableFile};

/// With what is made of it, a piece stays in a core's own cache.
const PIECE_BYTES: u64 = 256 << 10;
/// The start of a row is looked for this far.
const GUESS_BYTES: u64 = 8 << 10;
const PIECES_A_ROUND: u64 = 512;

#[derive(Debug, thiserror::Error)]
#[error("it changed while it was being read")]
struct Changed;

pub struct Ranged {
    path: Location,
    layout: Layout,
    pieces: Vec<Piece>,
    pub survey: Survey,
}

struct Piece {
    /// It may end in part of a row, which belongs to the next.
    bytes: Range<u64>,
    digest: u64,
    is_regular: bool,
    is_last: bool,
    /// Those of its rows, in about two bytes each: a file may have one for most of its rows.
    places: Box<[u8]>,
}

/// A piece whose lines count from zero.
struct Visited {
    piece: Piece,
    taken: u64,
    lines: u64,
    outline: RowBlock,
    oddities: Oddities,
    survey: Survey,
}

/// One thread's memory.
#[derive(Default)]
pub struct Scratch {
    text: Vec<u8>,
    starts: Vec<u32>,
}

fn read<'t>(file: &TableFile, bytes: &Range<u64>, text: &'t mut Vec<u8>) -> Result<&'t [u8]> {
    let len = (bytes.end - bytes.start) as usize;
    text.resize(text.len().max(len), 0);
    file.read_into(bytes.start, &mut text[..len])?;
    Ok(&text[..len])
}

fn digest(text: &[u8]) -> u64 {
    FixedState::default().hash_one(text)
}

impl Ranged {
    /// Also gives each piece's rows without their cells. They start at this byte and line.
    pub fn open(
        path: &Location,
        size: u64,
        layout: Layout,
        (first, mut line): (u64, u64),
        asked: &Survey,
        workers: &Workers<'_>,
    ) -> Result<(Self, Vec<RowBlock>, Oddities)> {
        let file = TableFile::open(path)?;
        ensure!(file.len() >= size, file.damaged(Corruption::Shrank));
        let surveyor =
            Surveyor { file: &file, layout: &layout, asked, needs: asked.needs(), first };
        let (mut pieces, mut outlines) = (Vec::new(), Vec::new());
        let (mut survey, mut oddities) = (asked.clone(), Oddities::default());
        let (mut at, mut least, mut scratch) = (first, 1, Scratch::default());
        let count = surveyor.pieces();
        workers.expect(file.len());
        'file: for round in (0..count).step_by(PIECES_A_ROUND as usize) {
            let numbers = round..count.min(round + PIECES_A_ROUND);
            let guess = |scratch: &mut Scratch, number| {
                workers.advance(PIECE_BYTES);
                surveyor.guess(number, scratch)
            };
            for mut visited in workers.map_with(numbers, Scratch::default, guess)?.0 {
                let bytes = at..visited.piece.bytes.end;
                let len = bytes.end - at;
                if len < least && !visited.piece.is_last {
                    continue;
                } else if visited.piece.bytes != bytes {
                    let text = read(&file, &bytes, &mut scratch.text)?;
                    if starts_past_the_limit(text, &layout) {
                        oddities.leave_out(BadRow::TooLong, line);
                        break 'file;
                    }
                    visited = surveyor.visit(text, bytes, &mut scratch.starts);
                    workers.checkpoint()?;
                }
                // A row without an end is tried again at twice the length.
                least =
                    if visited.taken == 0 { (2 * len).min(MOST_ROW_BYTES as u64 + 1) } else { 1 };
                survey.append(visited.survey, line);
                oddities.append(visited.oddities, line);
                if visited.outline.rows > 0 {
                    visited.piece.places = packed(take(&mut visited.outline.places), line)?;
                    outlines.push(visited.outline);
                    pieces.push(visited.piece);
                }
                (at, line) = (at + visited.taken, line + visited.lines);
            }
        }
        Ok((Self { path: path.clone(), layout, pieces, survey }, outlines, oddities))
    }

    /// No descriptor is held between readings: a folder may have more files than would fit.
    pub fn file(&self) -> Result<TableFile> {
        TableFile::open(&self.path)
    }

    /// As [`RowBlock::places`], which the outlines lack.
    pub fn places(&self, number: usize) -> Vec<(usize, u64)> {
        let mut places: Vec<(usize, u64)> =
            message::decode("", &self.pieces[number].places).unwrap_or_default();
        for at in 1..places.len() {
            places[at] = (places[at - 1].0 + places[at].0, places[at - 1].1 + places[at].1);
        }
        places
    }

    /// The cells of the piece of this number.
    pub fn block(
        &self,
        file: &TableFile,
        number: usize,
        needs: &[Need],
        scratch: &mut Scratch,
    ) -> Result<RowBlock> {
        let piece = &self.pieces[number];
        let text = read(file, &piece.bytes, &mut scratch.text)?;
        if digest(text) != piece.digest {
            return Err(file.damaged(Changed));
        }
        let regular =
            piece.is_regular.then(|| Regular::of(text, &self.layout, &mut scratch.starts));
        let mut block = match regular.flatten() {
            Some(regular) => regular.block(needs, 0),
            None => carefully(text, &self.layout, piece.is_last).0.block,
        };
        block.places = self.places(number);
        Ok(block)
    }
}

fn starts_past_the_limit(text: &[u8], layout: &Layout) -> bool {
    let most = text.get(..=MOST_ROW_BYTES);
    most.is_some_and(|most| layout.dialect.standardise(most, false).taken == 0)
}

/// Each as its step from the one before, for a piece that starts at this line.
fn packed(mut places: Vec<(usize, u64)>, line: u64) -> Result<Box<[u8]>> {
    for at in (1..places.len()).rev() {
        places[at] = (places[at].0 - places[at - 1].0, places[at].1 - places[at - 1].1);
    }
    places.iter_mut().take(1).for_each(|first| first.1 += line);
    message::encode("", &places).map(|bytes| bytes[..].into())
}

/// With the bytes and the lines that the rows took.
fn carefully(text: &[u8], layout: &Layout, is_last: bool) -> (Split, u64, u64) {
    let cut = Cut { rows: layout.dialect.standardise(text, is_last), line: 0, is_last };
    (split(&cut, layout), cut.rows.taken as u64, layout.dialect.lines(&cut.rows.text))
}

struct Surveyor<'a> {
    file: &'a TableFile,
    layout: &'a Layout,
    asked: &'a Survey,
    needs: Vec<Need>,
    first: u64,
}

impl Surveyor<'_> {
    /// The last is the longest.
    fn pieces(&self) -> u64 {
        (self.file.len().saturating_sub(self.first) / PIECE_BYTES).max(1)
    }

    fn guess(&self, number: u64, scratch: &mut Scratch) -> Result<Visited> {
        let (from, is_last) = (self.first + number * PIECE_BYTES, number + 1 == self.pieces());
        let to = if is_last { self.file.len().max(from) } else { from + PIECE_BYTES + GUESS_BYTES };
        let text = read(self.file, &(from..to), &mut scratch.text)?;
        let near =
            |at: u64| at as usize + self.likely_start(&text[at as usize..][..GUESS_BYTES as usize]);
        let start = if number == 0 { 0 } else { near(0) };
        let end = if is_last { text.len() } else { near(PIECE_BYTES) };
        Ok(self.visit(
            &text[start..end],
            from + start as u64..from + end as u64,
            &mut scratch.starts,
        ))
    }

    /// The first line that reads as a whole row, or else the first line.
    fn likely_start(&self, text: &[u8]) -> usize {
        let dialect = self.layout.dialect;
        let starts_row = |&start: &usize| {
            let (mut cells, mut is_inside, mut previous) = (1, false, dialect.separator);
            for &byte in &text[start..] {
                if byte == dialect.quote {
                    if !is_inside && ![dialect.separator, dialect.quote].contains(&previous) {
                        return false;
                    }
                    is_inside = !is_inside;
                } else if !is_inside && byte == dialect.newline {
                    return cells == self.layout.headers.len();
                }
                cells += usize::from(!is_inside && byte == dialect.separator);
                previous = byte;
            }
            false
        };
        let lines = || memchr_iter(dialect.newline, text).map(|end| end + 1);
        lines().take(256).find(starts_row).or_else(|| lines().next()).unwrap_or(0)
    }

    fn visit(&self, text: &[u8], bytes: Range<u64>, starts: &mut Vec<u32>) -> Visited {
        let is_last = bytes.end >= self.file.len();
        // The last rows may be totals, or cut short.
        let regular = (!is_last).then(|| Regular::of(text, self.layout, starts)).flatten();
        let regular = regular.filter(Regular::holds_only_data);
        let (digest, is_regular) = (digest(text), regular.is_some());
        let piece = Piece { bytes, digest, is_regular, is_last, places: Box::default() };
        let (Split { block, oddities }, taken, lines) = match regular {
            Some(it) => (it.block(&self.needs, 0).into(), text.len() as u64, it.lines),
            None => carefully(text, self.layout, is_last),
        };
        let survey = self.asked.of(&block);
        let outline = RowBlock::of_columns(block.rows, std::iter::empty(), block.places);
        Visited { piece, taken, lines, outline, oddities, survey }
    }
}
