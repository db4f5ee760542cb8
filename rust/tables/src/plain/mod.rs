//! Tables saved as text: CSV and its relatives, JSON and JSON Lines.
//!
//! A file is split into cells once, and kept in a `store` no larger than its text. How its numbers
//! and dates are written is then settled for each whole column, in `style`.

mod delimited;
mod encoding;
mod json;
mod layout;
mod numbers;
mod split;
mod store;
mod style;
mod table;
mod times;

use std::io::{self, Cursor, Read};
use std::path::Path;

pub use table::PlainTable;

use self::store::Sheet;
use super::columns::Overrides;
use markov_base::{Fault, Result, Workers};
use markov_storage::stream;
use markov_storage::{Location, Opened};

const MOST_COLUMNS: usize = 16_384;
/// The header and the separator are looked for in this much of a file.
const HEAD_BYTES: u64 = 256 << 10;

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

/// A file's name in lower case, without any ending for compression.
pub fn plain_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let endings = [".gz", ".gzip", ".zst", ".zstd"];
    endings.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(&name).to_owned()
}

fn ends_in(path: &Path, endings: &[&str]) -> bool {
    plain_name(path).rsplit_once('.').is_some_and(|(_, ending)| endings.contains(&ending))
}

pub fn is_named_as_delimited(path: &Path) -> bool {
    ends_in(path, &["csv", "tsv", "tab", "psv"])
}

pub fn is_named_as_json(path: &Path) -> bool {
    ends_in(path, &["json", "jsonl", "ndjson"])
}

/// The wanted tables of a file: one, or none, or more in a JSON document of several lists.
pub fn open(
    path: &Location,
    options: Sought<'_>,
    workers: &Workers<'_>,
) -> Result<Vec<PlainTable>> {
    let file = path.open().map_err(|error| Fault::io(path, error))?;
    let tables = read(path, &file, options, workers);
    file.check_store().and(tables)
}

fn read(
    path: &Path,
    file: &Opened,
    options: Sought<'_>,
    workers: &Workers<'_>,
) -> Result<Vec<PlainTable>> {
    let name = path.display().to_string();
    let (head, mut text) = start(file).map_err(|error| Fault::io(path, error))?;
    if let Some(kind) = foreign_kind(&head, path) {
        return Err(Fault::untyped_input(format!(
            "{name}: this is {kind}. Save it as CSV or Parquet."
        )));
    }
    let sheets = if head.trim_ascii().is_empty() || is_binary(&head) {
        Vec::new()
    } else if json::starts_as_json(&head, is_named_as_json(path)) {
        json::read(&name, &mut text, options, workers)?
    } else {
        Vec::from_iter(delimited::read(&name, &head, &mut text, options, workers)?)
    };
    let table = |sheet: Sheet| PlainTable::new(&name, sheet, options.columns, workers);
    sheets.into_iter().map(table).collect()
}

/// The beginning of a file's text, and all of it.
fn start(file: &Opened) -> io::Result<(Vec<u8>, impl Read)> {
    let size = file.size();
    let (magic, bytes) = stream::with_head(file.stream().take(size))?;
    let (mut text, mut head) = (stream::text(magic, bytes, size)?, Vec::new());
    // A stream that breaks this early is still read up to the break.
    let failure = text.by_ref().take(HEAD_BYTES).read_to_end(&mut head).err();
    let text: stream::Source<'_> = match failure {
        Some(error) if head.is_empty() => return Err(error),
        Some(error) => Box::new(Broken(Some(error))),
        None => text,
    };
    Ok((head.clone(), Cursor::new(head).chain(text)))
}

struct Broken(Option<io::Error>);

impl Read for Broken {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}

fn is_binary(head: &[u8]) -> bool {
    head.iter().take(64).filter(|&&byte| byte < 9).count() > 2
}

pub fn is_named_as_workbook(path: &Path) -> bool {
    ends_in(path, &["xlsx", "xlsm", "xlsb", "xls", "ods", "numbers"])
}

fn foreign_kind(head: &[u8], path: &Path) -> Option<&'static str> {
    match head {
        [0xD0, 0xCF, 0x11, 0xE0, ..] => Some("a spreadsheet workbook"),
        [b'P', b'K', 3, 4, ..] if is_named_as_workbook(path) => Some("a spreadsheet workbook"),
        [b'P', b'K', 3, 4, ..] => Some("a ZIP file or a spreadsheet workbook"),
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] | [0xFD, b'7', b'z', b'X', b'Z', ..] => {
            Some("compressed with neither gzip nor zstd")
        }
        _ => None,
    }
}
