//! Opens the files that may be tables in text.

use std::path::Path;

use arrow_schema::{DataType, Field, Schema};
use markov_base::{Fault, Result, Workers};
use markov_storage::lfs::refuse_pointer;
use markov_tables::Table;
use markov_tables::columns::Overrides;
use markov_tables::plain::{self, PlainTable};

use crate::role::{Role, role};
use crate::walk::Listed;

/// A text file of this size has all the threads to itself; smaller ones have one each.
const LARGE_BYTES: u64 = 1 << 20;

pub struct TextTable {
    pub table: Box<dyn Table>,
    /// The key of the list that this is, in a JSON document.
    pub member: Option<String>,
    /// The rows that were left out of it.
    pub faults: Vec<Fault>,
}

/// The tables of a file whose headers are ours.
pub fn open(file: &Listed, columns: &Overrides, workers: &Workers<'_>) -> Result<Vec<TextTable>> {
    // Reading them as traces has shown that of the others.
    if file.is_named || plain::is_named_as_delimited(&file.path) {
        refuse_pointer(&file.path)?;
    }
    let is_wanted = |headers: &[String]| {
        let fields = headers.iter().map(|header| Field::new(header, DataType::Utf8, true));
        role(&Schema::new(fields.collect::<Vec<_>>()), file, None, columns) != Role::Stranger
    };
    let described = |table: PlainTable| TextTable {
        member: table.member().map(str::to_owned),
        faults: faults(&table, &file.path),
        table: Box::new(table),
    };
    let tables = plain::open(&file.path, plain::Sought { columns, is_wanted: &is_wanted }, workers);
    Ok(tables?.into_iter().map(described).collect())
}

pub(crate) fn faults(table: &PlainTable, file: &Path) -> Vec<Fault> {
    table.faults().map(|fault| fault.in_file(file)).collect()
}

pub trait TextOpener {
    /// What [`open`] gives for each file. An interruption is the outer fault.
    fn open_all(
        &self,
        files: &[&Listed],
        columns: &Overrides,
        workers: &Workers<'_>,
    ) -> Result<Vec<Result<Vec<TextTable>>>>;
}

pub(crate) struct OnThreads;

impl TextOpener for OnThreads {
    fn open_all(
        &self,
        files: &[&Listed],
        columns: &Overrides,
        workers: &Workers<'_>,
    ) -> Result<Vec<Result<Vec<TextTable>>>> {
        let small = workers.map(files, |file| {
            let is_small = file.path.size().unwrap_or(0) < LARGE_BYTES;
            Ok(is_small.then(|| open(file, columns, &Workers::new(Some(1)))))
        })?;
        let opened = files.iter().zip(small).map(|(file, opened)| {
            match opened.unwrap_or_else(|| open(file, columns, workers)) {
                Err(fault) if !fault.is_in_the_data() => Err(fault),
                opened => Ok(opened),
            }
        });
        opened.collect()
    }
}
