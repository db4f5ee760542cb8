//! Tables from any source, offered as parts that threads decode independently.

pub mod cells;
pub mod changes;
pub mod columns;
mod file;
mod ipc;
mod ipc_message;
mod ipc_slices;
pub mod labels;
mod memory;
pub mod packed;
mod parquet;
mod places;
pub mod plain;
pub mod text;

use arrow_array::ArrayRef;
use arrow_schema::Schema;

pub use memory::{MemoryTable, StreamTable};
pub use places::Places;

use markov_base::{Fault, Kind, Result};
use markov_storage::Location;

/// Rows decoded at once: few enough to stay in a core's own cache while they are worked on.
const BATCH_ROWS: usize = 4096;
/// Rows in a part, where the format lets us choose.
const PART_ROWS: usize = 16 * BATCH_ROWS;

/// Some rows of the columns asked for. Text may come as binary, its UTF-8 not yet checked.
pub struct Batch {
    pub rows: usize,
    pub columns: Vec<ArrayRef>,
}

pub type Lazy<'a, T> = Box<dyn Iterator<Item = Result<T>> + Send + 'a>;

/// Consecutive rows, read and decoded by whichever thread iterates `batches`.
pub struct Part<'a> {
    pub first_row: u64,
    pub batches: Lazy<'a, Batch>,
}

pub trait Table: Send + Sync {
    /// What messages call this table: usually its path.
    fn name(&self) -> &str;

    fn schema(&self) -> &Schema;

    fn rows(&self) -> Option<u64>;

    /// `columns` are ascending positions in the schema.
    fn parts<'a>(&'a self, columns: &'a [usize]) -> Result<Lazy<'a, Part<'a>>>;

    fn can_be_read_again(&self) -> bool {
        true
    }

    fn places(&self) -> Places {
        Places::default()
    }

    /// What the user should know about how the table was read.
    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }
}

/// Opens a Parquet or Arrow IPC file, known by its first bytes; `None` for any other kind.
pub fn open_columnar(path: &Location) -> Result<Option<Box<dyn Table>>> {
    // In a store, a look at the first bytes would double the requests for a folder of traces.
    if path.store().is_some()
        && (plain::is_named_as_json(path) || plain::is_named_as_delimited(path))
    {
        return Ok(None);
    }
    let file = file::TableFile::open(path)?;
    let head = file.read(0, file.len().min(8) as usize)?;
    let extension = path.extension().and_then(|e| e.to_str()).unwrap_or("").to_ascii_lowercase();
    let named_arrow = ["arrow", "arrows", "feather", "ipc"].contains(&extension.as_str());
    if head.starts_with(b"PAR1") {
        Ok(Some(Box::new(parquet::ParquetTable::open(&file)?)))
    } else if head.starts_with(ipc::MAGIC) {
        Ok(Some(Box::new(ipc::IpcTable::open(&file)?)))
    } else if head.starts_with(&ipc_message::CONTINUATION) {
        // Four bytes of ones are weak evidence: other binary files start that way too.
        match ipc::IpcTable::open(&file) {
            Err(fault)
                if fault.kind() == Kind::Input
                    && !named_arrow
                    && !ipc::IpcTable::starts_with_schema(&file) =>
            {
                Ok(None)
            }
            opened => Ok(Some(Box::new(opened?))),
        }
    } else if head.starts_with(b"FEA1") {
        Err(Fault::untyped_input(format!(
            "{}: this is Feather version 1. Save it again as Feather version 2 or Parquet.",
            path.display()
        )))
    } else if named_arrow || ["parquet", "pq"].contains(&extension.as_str()) {
        Err(file.damaged(match file.len() {
            0 => "it is empty",
            _ => "it starts like neither Parquet nor Arrow",
        }))
    } else {
        Ok(None)
    }
}

/// Cuts decoded columns into batches, without copying.
fn slices(rows: usize, columns: Vec<ArrayRef>, size: usize) -> impl Iterator<Item = Batch> + Send {
    (0..rows).step_by(size).map(move |start| {
        let rows = size.min(rows - start);
        Batch { rows, columns: columns.iter().map(|column| column.slice(start, rows)).collect() }
    })
}
