//! Tables whose rows are long and nested, read a few rows and only some members at a time.

mod in_arrow;
mod in_parquet;
mod pages;
mod stretch;

use std::ops::Range;

use arrow_schema::Schema;
use markov_base::Result;
use markov_storage::Location;

use self::in_arrow::InArrow;
pub use self::in_arrow::batches_of;
use self::in_parquet::InParquet;
pub use self::stretch::{Batches, Stretch, Wants};
use crate::table_file::TableFile;

/// Holds no descriptor between reads.
pub struct LongRows(Stored);

enum Stored {
    Parquet(InParquet),
    Arrow(InArrow),
}

impl LongRows {
    /// The file is known to be Parquet or Arrow.
    pub fn open(path: &Location) -> Result<Self> {
        let file = TableFile::open(path)?;
        Ok(Self(match file.read(0, 4)? == b"PAR1" {
            true => Stored::Parquet(InParquet::open(file)?),
            false => Stored::Arrow(InArrow::open(&file)?),
        }))
    }

    pub fn schema(&self) -> &Schema {
        match &self.0 {
            Stored::Parquet(table) => table.schema(),
            Stored::Arrow(table) => table.schema(),
        }
    }

    /// All the rows, cut so that each stretch can be read without the others.
    pub fn stretches(&self) -> Vec<Stretch> {
        match &self.0 {
            Stored::Parquet(table) => table.stretches(),
            Stored::Arrow(table) => table.stretches(),
        }
    }

    /// At least these rows, and just these if they are a stretch. Text may come as binary. Damage
    /// costs the rest of its row group or batch.
    pub fn batches<'a>(&'a self, rows: Range<u64>, wants: Wants<'a>) -> Batches<'a> {
        match &self.0 {
            Stored::Parquet(table) => table.batches(rows, wants),
            Stored::Arrow(table) => table.batches(rows, wants),
        }
    }
}
