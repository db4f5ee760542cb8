//! Tells Parquet and Arrow from other files.

use markov_base::{Facts, Result};
use markov_storage::Location;

use crate::ipc::{self, IpcTable};
use crate::ipc_message::CONTINUATION;
use crate::parquet::ParquetTable;
use crate::plain::{is_named_as_delimited, is_named_as_json};
use crate::table::Table;
use crate::table_file::{Corruption, TableFile};

#[derive(Debug, thiserror::Error)]
#[error("this is Feather version 1. Save it again as Feather version 2 or Parquet.")]
struct OldFeather;

impl Facts for OldFeather {}

/// Opens a Parquet or Arrow IPC file, known by its first bytes; `None` for any other kind.
pub fn open_columnar(path: &Location) -> Result<Option<Box<dyn Table>>> {
    // In a store, a look at the first bytes would double the requests for a folder of traces.
    if path.store().is_some() && (is_named_as_json(path) || is_named_as_delimited(path)) {
        return Ok(None);
    }
    let file = TableFile::open(path)?;
    let head = file.read(0, file.len().min(8) as usize)?;
    let extension = path.extension().and_then(|e| e.to_str()).unwrap_or("").to_ascii_lowercase();
    let named_arrow = ["arrow", "arrows", "feather", "ipc"].contains(&extension.as_str());
    if head.starts_with(b"PAR1") {
        Ok(Some(Box::new(ParquetTable::open(&file)?)))
    } else if head.starts_with(ipc::MAGIC) || head.starts_with(&CONTINUATION) {
        // Four bytes of ones are weak evidence: other binary files start that way too.
        let is_arrow =
            || named_arrow || head.starts_with(ipc::MAGIC) || ipc::starts_with_schema(&file);
        match IpcTable::open(&file) {
            Err(fault) if fault.is_in_the_data() && !is_arrow() => Ok(None),
            opened => Ok(Some(Box::new(opened?))),
        }
    } else if ipc::may_be_legacy_stream(&head) && ipc::starts_with_schema(&file) {
        Ok(Some(Box::new(IpcTable::open(&file)?)))
    } else if head.starts_with(b"FEA1") {
        Err(OldFeather.in_file(&**path))
    } else if named_arrow || ["parquet", "pq"].contains(&extension.as_str()) {
        Err(file.damaged(if head.is_empty() { Corruption::Empty } else { Corruption::Foreign }))
    } else {
        Ok(None)
    }
}
