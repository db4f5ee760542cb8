//! Opens the files that may be tables in text.

use arrow_schema::{DataType, Field, Schema};

use super::files::{Role, faults, role};
use super::walk::Found;
use super::{Skipped, remote};
use markov_base::{Result, Workers};
use markov_tables::Table;
use markov_tables::columns::Overrides;
use markov_tables::plain::{self, PlainTable};

/// A text file of this size has all the threads to itself; smaller ones have one each.
const LARGE_BYTES: u64 = 1 << 20;

pub struct TextTable {
    pub table: Box<dyn Table>,
    /// The key of the list that this is, in a JSON document.
    pub member: Option<String>,
    /// The rows that were left out of it.
    pub faults: Vec<Skipped>,
}

pub fn bytes_in(file: &Found) -> u64 {
    file.path.size().unwrap_or(0)
}

/// The tables of a file whose headers are ours.
pub fn open(file: &Found, columns: &Overrides, workers: &Workers<'_>) -> Result<Vec<TextTable>> {
    let is_wanted = |headers: &[String]| {
        let fields = headers.iter().map(|header| Field::new(header, DataType::Utf8, true));
        role(&Schema::new(fields.collect::<Vec<_>>()), file, None, columns) != Role::Stranger
    };
    let described = |table: PlainTable| TextTable {
        member: table.member().map(str::to_owned),
        faults: faults(&table, file),
        table: Box::new(table),
    };
    let tables = plain::open(&file.path, plain::Sought { columns, is_wanted: &is_wanted }, workers);
    Ok(tables?.into_iter().map(described).collect())
}

/// As [`open`], for each file. An interruption is the outer error.
pub fn open_all(
    files: &[&Found],
    columns: &Overrides,
    workers: &Workers<'_>,
) -> Result<Vec<Result<Vec<TextTable>>>> {
    if let Some(engine) = workers.engine() {
        return remote::open_text(engine, files, columns, workers);
    }
    let small = workers.map(files, |file| {
        Ok((bytes_in(file) < LARGE_BYTES).then(|| open(file, columns, &Workers::new(Some(1)))))
    })?;
    let finish = |(file, opened): (&&Found, Option<_>)| match opened
        .unwrap_or_else(|| open(file, columns, workers))
    {
        Err(error) if !error.is_in_the_data() => Err(error),
        opened => Ok(opened),
    };
    files.iter().zip(small).map(finish).collect()
}
