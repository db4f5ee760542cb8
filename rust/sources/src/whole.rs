//! One table of any kind, read whole.

use std::path::Path;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchOptions, new_empty_array};
use arrow_schema::{ArrowError, DataType};
use markov_base::{Facts, Fault, Result, Workers};
use markov_storage::lfs::refuse_pointer;
use markov_storage::{Location, Store};
use markov_tables::columns::Overrides;
use markov_tables::{Batch, Table, open_columnar, plain};

use crate::problem::SourceProblem;
use crate::text_tables::faults;

/// The table, and the rows that had to be left out of it.
pub fn read_table(
    path: &Path,
    store: Option<&Arc<dyn Store>>,
    workers: &Workers<'_>,
) -> Result<(RecordBatch, Vec<Fault>)> {
    if store.is_none() {
        path.metadata().map_err(|error| Fault::io(path, error))?;
    }
    let Some(path) = &Location::find(path, store)? else {
        return Err(SourceProblem::NotOneFile.in_file(path));
    };
    refuse_pointer(path)?;
    let (table, skipped) = match open_columnar(path)? {
        Some(table) => (table, Vec::new()),
        None => text_table(path, workers)?,
    };
    Ok((in_one_batch(&*table, workers)?, skipped))
}

pub(crate) fn in_one_batch(table: &dyn Table, workers: &Workers<'_>) -> Result<RecordBatch> {
    let fields = table.schema().fields();
    let all: Vec<_> = (0..fields.len()).collect();
    let parts =
        workers.map(table.parts(&all)?, |part| part?.batches.collect::<Result<Vec<_>>>())?;
    let batches: Vec<_> = parts.into_iter().flatten().collect();
    let columns = fields.iter().enumerate().map(|(at, field)| {
        let array = joined(&batches, at, field.data_type())?;
        Ok((field.as_ref().clone().with_data_type(array.data_type().clone()), array))
    });
    let rows = RecordBatchOptions::new().with_row_count(Some(batches.iter().map(|b| b.rows).sum()));
    let batch =
        columns.collect::<Result<(Vec<_>, Vec<_>), ArrowError>>().and_then(|(fields, arrays)| {
            RecordBatch::try_new_with_options(
                Arc::new(table.places().noted_in(arrow_schema::Schema::new(fields))),
                arrays,
                &rows,
            )
        });
    batch.map_err(|cause| SourceProblem::Undecodable(cause).in_file(table.name()))
}

fn text_table(path: &Location, workers: &Workers<'_>) -> Result<(Box<dyn Table>, Vec<Fault>)> {
    let tables = plain::open(path, plain::Sought::any(&Overrides::default()), workers)?;
    let Some(table) = tables.into_iter().rev().max_by_key(Table::rows) else {
        return Err(SourceProblem::NoTable.in_file(&**path));
    };
    let skipped = faults(&table, path);
    Ok((Box::new(table), skipped))
}

fn joined(batches: &[Batch], column: usize, declared: &DataType) -> Result<ArrayRef, ArrowError> {
    let values = match declared {
        DataType::Dictionary(_, values) => values,
        plain => plain,
    };
    let data_type = if values.is_string() { &DataType::LargeUtf8 } else { values };
    let strict = arrow_cast::CastOptions { safe: false, ..Default::default() };
    let cast =
        |batch: &Batch| arrow_cast::cast_with_options(&batch.columns[column], data_type, &strict);
    let mut arrays = batches.iter().map(cast).collect::<Result<Vec<_>, _>>()?;
    arrays.push(new_empty_array(data_type));
    arrow_select::concat::concat(&arrays.iter().map(AsRef::as_ref).collect::<Vec<&dyn Array>>())
}
