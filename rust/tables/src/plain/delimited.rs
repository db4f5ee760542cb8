//! CSV and its relatives: cut into pieces of whole rows, which threads split side by side.

use std::io::{BufRead, BufReader, Read};

use markov_base::{Facts, Fault, Result, Workers};
use markov_storage::Location;

use super::dialect::Dialect;
use super::layout::Layout;
use super::ranged::Ranged;
use super::regular::{Need, Regular};
use super::sheet::{Excess, MOST_COLUMNS, RowBlock, Sheet, Sought};
use super::split::{BadRow, Cut, MOST_ROW_BYTES, Oddities, Split, split};
use super::survey::Survey;
use crate::places::Unit;

const PIECE_BYTES: usize = 512 << 10;

/// If the text stays `on_disk`, where it had this size, the sheet's blocks have no cells, and the
/// second part reads them.
pub fn read(
    path: &Location,
    layout: Layout,
    text: &mut dyn Read,
    on_disk: Option<u64>,
    sought: Sought<'_>,
    workers: &Workers<'_>,
) -> Result<(Sheet, Option<Ranged>)> {
    if layout.headers.len() > MOST_COLUMNS {
        return Err(Excess::Columns.in_file(&**path));
    }
    let (mut source, dialect, mut above) = (BufReader::new(text), layout.dialect, 0);
    for _ in 0..layout.lines {
        above += source.skip_until(dialect.newline).map_err(|error| Fault::io(path, error))?;
    }
    let (headers, line) = (layout.headers.clone(), layout.lines + 1);
    let (ranged, blocks, oddities) = if let Some(size) = on_disk {
        let asked = Survey::foreseen(&headers, sought.columns);
        let (ranged, outlines, oddities) =
            Ranged::open(path, size, layout, (above as u64, line), &asked, workers)?;
        (Some(ranged), outlines, oddities)
    } else {
        let cutter =
            Cutter { source, dialect, rest: Vec::new(), line, is_done: false, failure: None };
        let (blocks, oddities) = split_all(cutter, &layout, workers)?;
        (None, blocks, oddities)
    };

    let frees_the_comma = dialect.separator == b';';
    let mut sheet =
        Sheet { headers, blocks, unit: Unit::Line, frees_the_comma, ..Sheet::default() };
    let name = path.display();
    if let Some(line) = oddities.first_foreign_line {
        sheet.warnings.push(format!(
            "{name} is not UTF-8 (line {line}), so it was read as Windows-1252. If names look \
             wrong, save it as UTF-8."
        ));
    }
    if let Some(line) = oddities.first_short_line {
        sheet.warnings.push(format!(
            "{name}: line {line} has fewer cells than the header. In such rows the last columns \
             were taken to be empty."
        ));
    }
    sheet.left_out = oddities.into_left_out();
    Ok((sheet, ranged))
}

fn split_all(
    mut cutter: Cutter<'_>,
    layout: &Layout,
    workers: &Workers<'_>,
) -> Result<(Vec<RowBlock>, Oddities)> {
    let needs = vec![Need::All; layout.headers.len()];
    let split_one = |starts: &mut Vec<u32>, cut: Cut| {
        let may_be_regular = !cut.is_last && cut.rows.open_quote.is_none();
        let regular = may_be_regular.then(|| Regular::of(&cut.rows.text, layout, starts));
        Ok(match regular.flatten().filter(Regular::holds_only_data) {
            Some(regular) => Split::from(regular.block(&needs, cut.line)),
            None => split(&cut, layout),
        })
    };
    let (mut blocks, mut oddities) = (Vec::new(), Oddities::default());
    while !cutter.is_done {
        // The source cannot cross threads, so it is read in rounds.
        let round: Vec<_> = cutter.by_ref().take(4 * workers.threads()).collect();
        for piece in workers.map_with(round, Vec::new, split_one)?.0 {
            blocks.push(piece.block);
            oddities.append(piece.oddities, 0);
        }
    }
    if let Some(failure) = cutter.failure {
        oddities.leave_out(failure, cutter.line);
    }
    Ok((blocks, oddities))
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
            let wanted = PIECE_BYTES.max(self.rest.len()).min(MOST_ROW_BYTES + 1 - self.rest.len());
            let read = self.source.by_ref().take(wanted as u64).read_to_end(&mut self.rest);
            let is_last = read.as_ref().is_ok_and(|&read| read < wanted);
            let (rows, line) = (self.dialect.standardise(&self.rest, is_last), self.line);
            let is_endless = !is_last && rows.taken == 0 && self.rest.len() > MOST_ROW_BYTES;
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
