//! A frame, cut up for threads.

use arrow_array::RecordBatch;
use arrow_schema::{ArrowError, FieldRef};
use markov_base::{Facts, Result};
use markov_tables::text_column::TextColumn;

const PIECE_ROWS: usize = 8192;

#[derive(Debug, thiserror::Error)]
pub enum BadFrame {
    #[error("the frame cannot be read: {0}")]
    Unreadable(ArrowError),
    #[error("{0} is not text.")]
    NotText(String),
    #[error("{0} rows pass the limit of {most}.", most = u32::MAX)]
    Rows(usize),
    #[error("expected a column of tools and one of inputs.")]
    NotCalls,
}

impl Facts for BadFrame {}

/// The rows of `batches`, in pieces of a size to share among threads.
pub fn pieces(batches: &[RecordBatch]) -> Vec<RecordBatch> {
    let cut = batches.iter().flat_map(|batch| {
        let rows = batch.num_rows();
        (0..rows).step_by(PIECE_ROWS).map(move |at| batch.slice(at, PIECE_ROWS.min(rows - at)))
    });
    cut.collect()
}

pub fn texts(piece: &RecordBatch) -> Result<Vec<TextColumn>> {
    let columns = piece.columns().iter().zip(piece.schema_ref().fields());
    let text = |(column, field): (_, &FieldRef)| {
        TextColumn::new(column).map_err(|_| BadFrame::NotText(field.name().clone()).into())
    };
    columns.map(text).collect()
}
