//! Tells delimited text from JSON, and both from files that are neither.

use std::io::{self, Read};
use std::path::Path;

use markov_base::{Facts, Fault, Result, Workers};
use markov_storage::{Location, Opened, stream};

use super::file_names::{is_named_as_json, is_named_as_workbook};
use super::plain_table::PlainTable;
use super::sheet::Sought;
use super::{delimited, json_tables};

/// The header and the separator are looked for in this much of a file.
const HEAD_BYTES: u64 = 256 << 10;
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
    let (head, rest) = start(file).map_err(|error| Fault::io(path, error))?;
    let mut text = head.as_slice().chain(rest);
    let is_binary = head.iter().take(64).filter(|&&byte| byte < 9).count() > 2;
    let sheets = if let Some(kind) = foreign_kind(&head, path) {
        return Err(kind.in_file(&**path));
    } else if head.trim_ascii().is_empty() || is_binary {
        Vec::new()
    } else if json_tables::starts_as_json(&head, is_named_as_json(path)) {
        let sheets = json_tables::read(path, &mut text, sought, workers)?;
        sheets.into_iter().map(|sheet| (sheet, None)).collect()
    } else {
        let stays = stays_on_disk(path, file, &head).map_err(|error| Fault::io(path, error))?;
        Vec::from_iter(delimited::read(path, &head, &mut text, stays, sought, workers)?)
    };
    sheets.into_iter().map(|sheet| PlainTable::new(path, sheet, sought.columns, workers)).collect()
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

/// The beginning of a file's text, and the rest.
fn start(file: &Opened) -> io::Result<(Vec<u8>, stream::ByteStream<'_>)> {
    let (magic, bytes) = stream::with_head(file.stream().take(file.size()))?;
    let (mut text, mut head) = (stream::text(magic, bytes, file.size())?, Vec::new());
    // A stream that breaks this early is still read up to the break.
    match text.by_ref().take(HEAD_BYTES).read_to_end(&mut head) {
        Err(error) if head.is_empty() => Err(error),
        Err(error) => Ok((head, Box::new(Broken(Some(error))))),
        Ok(_) => Ok((head, text)),
    }
}

struct Broken(Option<io::Error>);

impl Read for Broken {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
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
