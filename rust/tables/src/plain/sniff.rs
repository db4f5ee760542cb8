//! Tells delimited text from JSON, and both from files that are neither.

use std::io::{self, Read};
use std::path::Path;

use markov_base::{Facts, Fault, Result, Workers};
use markov_storage::{Location, Opened, stream};

use super::file_names::{is_named_as_delimited, is_named_as_json, is_named_as_workbook};
use super::layout::{self, Layout};
use super::plain_table::PlainTable;
use super::ranged::Ranged;
use super::sheet::{Excess, MOST_HEADER_BYTES, Sheet, Sought};
use super::{delimited, json_tables};

/// The header and the separator are looked for in this much of a file, unless its lines are longer.
const HEAD_BYTES: usize = 256 << 10;
/// Smaller files are split once, and held in memory.
const HELD_BYTES: u64 = 2 << 20;

#[derive(Debug, thiserror::Error)]
enum NotText {
    #[error("this is a spreadsheet workbook. Save it as CSV or Parquet.")]
    Workbook,
    #[error("this is a ZIP file or a spreadsheet workbook. Save it as CSV or Parquet.")]
    Zip,
    #[error("this is compressed with neither gzip nor zstd. Save it as CSV or Parquet.")]
    Compressed,
}

impl Facts for NotText {}

/// The wanted tables of a file: one, or none, or more in a JSON document of several lists.
pub fn open(path: &Location, sought: Sought<'_>, workers: &Workers<'_>) -> Result<Vec<PlainTable>> {
    let file = path.open().map_err(|error| Fault::io(path, error))?;
    let tables = read(path, &file, sought, workers);
    file.check_store().and(tables)
}

fn read(
    path: &Location,
    file: &Opened,
    sought: Sought<'_>,
    workers: &Workers<'_>,
) -> Result<Vec<PlainTable>> {
    let mut text = stream::text_of(file).map_err(|error| Fault::io(path, error))?;
    let sheets = sheets(path, file, &mut text, sought, workers);
    let soundness = match &sheets {
        Ok(sheets) if !sheets.is_empty() => text.verify(),
        Err(fault) if !fault.is_in_the_data() => Ok(()),
        _ => text.so_far(),
    };
    soundness.map_err(|corrupt| corrupt.in_file(&**path))?;
    sheets?.into_iter().map(|sheet| PlainTable::new(path, sheet, sought.columns, workers)).collect()
}

fn sheets(
    path: &Location,
    file: &Opened,
    text: &mut dyn Read,
    sought: Sought<'_>,
    workers: &Workers<'_>,
) -> Result<Vec<(Sheet, Option<Ranged>)>> {
    let mut head = Head { bytes: Vec::new(), rest: Rest { text, failure: None } };
    head.grow_to(HEAD_BYTES);
    let is_binary = head.bytes.iter().take(64).filter(|&&byte| byte < 9).count() > 2;
    let sheets = if let Some(kind) = foreign_kind(&head.bytes, path) {
        return Err(kind.in_file(&**path));
    } else if is_binary {
        return Ok(Vec::new());
    } else if head.bytes.trim_ascii().is_empty() {
        Vec::new()
    } else if json_tables::starts_as_json(&head.bytes, is_named_as_json(path)) {
        let mut text = head.bytes.as_slice().chain(&mut head.rest);
        let sheets = json_tables::read(path, &mut text, sought, workers)?;
        sheets.into_iter().map(|sheet| (sheet, None)).collect()
    } else if let Some(layout) = head.layout(path, sought)? {
        let stays =
            stays_on_disk(path, file, &head.bytes).map_err(|error| Fault::io(path, error))?;
        let mut text = head.bytes.as_slice().chain(&mut head.rest);
        let on_disk = stays.then_some(file.size());
        vec![delimited::read(path, layout, &mut text, on_disk, sought, workers)?]
    } else {
        Vec::new()
    };
    // Without its beginning, nobody can say that the file was no table.
    head.rest.failure.map_or(Ok(sheets), |error| Err(Fault::io(path, error)))
}

/// The beginning of a file's text, and the rest.
struct Head<'a> {
    bytes: Vec<u8>,
    rest: Rest<'a>,
}

/// A stream that breaks within the head is still read up to the break.
struct Rest<'a> {
    text: &'a mut dyn Read,
    failure: Option<io::Error>,
}

impl Read for Rest<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.failure.take().map_or_else(|| self.text.read(buffer), Err)
    }
}

impl Head<'_> {
    fn grow_to(&mut self, bytes: usize) {
        let more = (bytes - self.bytes.len()) as u64;
        self.rest.failure = (&mut self.rest).take(more).read_to_end(&mut self.bytes).err();
    }

    /// `None` for a table that is not wanted. The head grows until it holds the whole header.
    fn layout(&mut self, path: &Path, sought: Sought<'_>) -> Result<Option<Layout>> {
        let mut asked = HEAD_BYTES;
        loop {
            let whole = memchr::memrchr2(b'\n', b'\r', &self.bytes).map_or(0, |end| end + 1);
            let ends_in_long_line = self.bytes.len() == asked && whole < asked / 2;
            let text = if ends_in_long_line { &self.bytes[..whole] } else { &self.bytes };
            let layout = layout::find(text, sought.columns);
            let layout = layout.filter(|layout| (sought.is_wanted)(&layout.headers));
            if layout.is_some() || !ends_in_long_line {
                return Ok(layout);
            } else if asked > MOST_HEADER_BYTES {
                let is_meant = is_named_as_delimited(path) && whole < HEAD_BYTES;
                return if is_meant { Err(Excess::Header.in_file(path)) } else { Ok(None) };
            }
            asked = (4 * asked).min(MOST_HEADER_BYTES) + 1;
            self.grow_to(asked);
        }
    }
}

/// Only text that is stored as it is read, not compressed or wide, can be read again by ranges.
fn stays_on_disk(path: &Location, file: &Opened, head: &[u8]) -> io::Result<bool> {
    if path.store().is_some() || file.size() < HELD_BYTES {
        return Ok(false);
    }
    let mut stored = [0; 64];
    path.open()?.read_exact_at(&mut stored, 0)?;
    Ok(head.starts_with(&stored))
}

fn foreign_kind(head: &[u8], path: &Path) -> Option<NotText> {
    match head {
        [0xD0, 0xCF, 0x11, 0xE0, ..] => Some(NotText::Workbook),
        [b'P', b'K', 3, 4, ..] if is_named_as_workbook(path) => Some(NotText::Workbook),
        [b'P', b'K', 3, 4, ..] => Some(NotText::Zip),
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] | [0xFD, b'7', b'z', b'X', b'Z', ..] => {
            Some(NotText::Compressed)
        }
        _ => None,
    }
}
