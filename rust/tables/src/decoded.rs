//! Tables that are already decoded: batches in memory, or a stream of them.

use std::iter::Peekable;
use std::sync::Mutex;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, Schema, SchemaRef};
use markov_base::parallel::lock;
use markov_base::{Facts, Result};

use crate::table::{BATCH_ROWS, Batch, Lazy, PART_ROWS, Part, Table, slices};

pub struct MemoryTable {
    name: String,
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
}

impl MemoryTable {
    pub fn new(name: impl Into<String>, schema: SchemaRef, batches: Vec<RecordBatch>) -> Self {
        Self { name: name.into(), schema, batches }
    }
}

impl Table for MemoryTable {
    fn name(&self) -> &str {
        &self.name
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> Option<u64> {
        Some(self.batches.iter().map(|batch| batch.num_rows() as u64).sum())
    }

    fn parts<'a>(&'a self, columns: &'a [usize]) -> Result<Lazy<'a, Part<'a>>> {
        Ok(parts_of(self.batches.iter().cloned().map(Ok), columns))
    }
}

#[derive(Debug, thiserror::Error)]
enum BadStream {
    #[error("a stream can be read only once")]
    Spent,
    #[error("the stream broke: {0}")]
    Broke(ArrowError),
}

impl Facts for BadStream {}

pub struct StreamTable {
    name: String,
    schema: SchemaRef,
    reader: Mutex<Option<Peekable<Box<dyn RecordBatchReader + Send>>>>,
}

impl StreamTable {
    pub fn new(name: impl Into<String>, reader: Box<dyn RecordBatchReader + Send>) -> Self {
        Self {
            name: name.into(),
            schema: reader.schema(),
            reader: Mutex::new(Some(reader.peekable())),
        }
    }

    pub fn into_memory(self) -> Result<MemoryTable> {
        let batches = self.batches()?.collect::<Result<_>>()?;
        Ok(MemoryTable::new(self.name, self.schema, batches))
    }

    fn batches(&self) -> Result<impl Iterator<Item = Result<RecordBatch>>> {
        let reader =
            lock(&self.reader).take().ok_or_else(|| BadStream::Spent.in_file(&self.name))?;
        Ok(reader.map(|batch| batch.map_err(|cause| BadStream::Broke(cause).in_file(&self.name))))
    }
}

impl Table for StreamTable {
    fn name(&self) -> &str {
        &self.name
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> Option<u64> {
        None
    }

    fn first_rows(&self, columns: &[usize], most: usize) -> Result<Vec<Batch>> {
        let mut reader = lock(&self.reader);
        let Some(reader) = reader.as_mut() else { return Ok(Vec::new()) };
        while reader.next_if(|it| it.as_ref().is_ok_and(|it| it.num_rows() == 0)).is_some() {}
        let Some(Ok(batch)) = reader.peek() else { return Ok(Vec::new()) };
        let chosen = columns.iter().map(|&column| batch.column(column).clone()).collect();
        Ok(slices(batch.num_rows().min(most), chosen, most.max(1)).collect())
    }

    fn can_be_read_again(&self) -> bool {
        false
    }

    fn parts<'a>(&'a self, columns: &'a [usize]) -> Result<Lazy<'a, Part<'a>>> {
        Ok(parts_of(self.batches()?, columns))
    }
}

fn parts_of<'a>(
    batches: impl Iterator<Item = Result<RecordBatch>> + Send + 'a,
    columns: &'a [usize],
) -> Lazy<'a, Part<'a>> {
    let mut next_row = 0;
    Box::new(batches.flat_map(move |batch| match batch {
        Err(error) => vec![Err(error)],
        Ok(batch) => {
            let chosen = columns.iter().map(|&column| batch.column(column).clone()).collect();
            let parts = slices(batch.num_rows(), chosen, PART_ROWS).map(|part| {
                let first_row = next_row;
                next_row += part.rows as u64;
                let batches = Box::new(slices(part.rows, part.columns, BATCH_ROWS).map(Ok));
                Ok(Part { first_row, batches })
            });
            parts.collect()
        }
    }))
}
