//! Row-by-row answers about a data frame, for the stand-in for `markov_agent_analysis`.

mod distinct;
mod states;

use arrow_array::RecordBatch;

pub use distinct::{Distinct, distinct_rows};
pub use states::classify_rows;

use markov_base::{Fault, Result};
use markov_tables::text_column::TextColumn;

const PIECE_ROWS: usize = 8192;

/// The rows of `batches`, in pieces of a size to share among threads.
fn pieces(batches: &[RecordBatch]) -> Vec<RecordBatch> {
    let cut = batches.iter().flat_map(|batch| {
        let rows = batch.num_rows();
        (0..rows).step_by(PIECE_ROWS).map(move |at| batch.slice(at, PIECE_ROWS.min(rows - at)))
    });
    cut.collect()
}

fn texts(piece: &RecordBatch) -> Result<Vec<TextColumn>> {
    let columns = piece.columns().iter().zip(piece.schema_ref().fields());
    let text = |(column, field): (_, &arrow_schema::FieldRef)| {
        TextColumn::new(column)
            .map_err(|_| Fault::untyped_input(format!("{} is not text.", field.name())))
    };
    columns.map(text).collect()
}
