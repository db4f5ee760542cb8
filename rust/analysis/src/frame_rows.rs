//! Row-by-row answers about a data frame, for the stand-in for `markov_agent_analysis`.

use arrow_array::RecordBatch;
use arrow_schema::{ArrowError, FieldRef};
use hashbrown::HashTable;
use markov_base::{Facts, Result, Workers, ensure};
use markov_classify::{Calls, Classifier, Scratch};
use markov_tables::labels::Labeler;
use markov_tables::text_column::TextColumn;
use xxhash_rust::xxh3::xxh3_128_with_seed;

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
fn pieces(batches: &[RecordBatch]) -> Vec<RecordBatch> {
    let cut = batches.iter().flat_map(|batch| {
        let rows = batch.num_rows();
        (0..rows).step_by(PIECE_ROWS).map(move |at| batch.slice(at, PIECE_ROWS.min(rows - at)))
    });
    cut.collect()
}

fn texts(piece: &RecordBatch) -> Result<Vec<TextColumn>> {
    let columns = piece.columns().iter().zip(piece.schema_ref().fields());
    let text = |(column, field): (_, &FieldRef)| {
        TextColumn::new(column).map_err(|_| BadFrame::NotText(field.name().clone()).into())
    };
    columns.map(text).collect()
}

/// Equal rows side by side. The hash is so wide that comparing the text would add nothing.
struct EqualRows {
    hash: [u64; 2],
    rows: u32,
}

/// Numbers the distinct rows in the order they first appear: each row's number, and each number's
/// first row. A null equals empty text.
pub fn distinct_rows(batches: &[RecordBatch], workers: &Workers<'_>) -> Result<[Vec<u32>; 2]> {
    let rows: usize = batches.iter().map(RecordBatch::num_rows).sum();
    ensure!(rows <= u32::MAX as usize, BadFrame::Rows(rows));
    let hashed = workers.map(pieces(batches), |piece| stretches(&piece))?;
    let (mut numbers, mut first_rows) = (Vec::with_capacity(rows), Vec::new());
    let (mut known, mut hashes) = (HashTable::<u32>::new(), Vec::<[u64; 2]>::new());
    for piece in hashed {
        for EqualRows { hash, rows } in piece {
            let is_same = |&number: &u32| hashes[number as usize] == hash;
            let entry = known.entry(hash[0], is_same, |&number| hashes[number as usize][0]);
            let number = *entry.or_insert(hashes.len() as u32).get();
            if number as usize == hashes.len() {
                hashes.push(hash);
                first_rows.push(numbers.len() as u32);
            }
            numbers.extend(std::iter::repeat_n(number, rows as usize));
        }
        workers.checkpoint()?;
    }
    Ok([numbers, first_rows])
}

fn stretches(piece: &RecordBatch) -> Result<Vec<EqualRows>> {
    let columns = texts(piece)?;
    let mut changed = vec![0; piece.num_rows()];
    columns.iter().for_each(|column| column.mark_changes(&mut changed));
    let (mut found, mut spare) = (Vec::<EqualRows>::new(), Vec::new());
    for (row, &is_changed) in changed.iter().enumerate() {
        if let Some(last) = found.last_mut().filter(|_| is_changed == 0) {
            last.rows += 1;
            continue;
        }
        let hash = columns.iter().fold(0, |before: u128, column| {
            let text = column.get(row, &mut spare).unwrap_or_default();
            xxh3_128_with_seed(text, before as u64) ^ (before >> 64)
        });
        found.push(EqualRows { hash: [hash as u64, (hash >> 64) as u64], rows: 1 });
    }
    Ok(found)
}

/// From columns of tools and inputs: each row's position in the list of states, and that list.
pub fn classify_rows(
    batches: &[RecordBatch],
    classifier: &Classifier,
    workers: &Workers<'_>,
) -> Result<(Vec<u16>, Vec<String>)> {
    let classification = classifier.begin()?;
    let (states, _) = workers.map_with(pieces(batches), Scratch::default, |scratch, piece| {
        let (rows, columns) = (piece.num_rows(), texts(&piece)?);
        let [tool, input] = &columns[..] else {
            return Err(BadFrame::NotCalls.into());
        };
        let (mut labeler, mut tools, mut spare) = (Labeler::default(), Vec::new(), None);
        labeler.label(tool, 0..rows, &mut tools);
        let names = labeler.names();
        let tool_names: Vec<_> = (0..names.len()).map(|label| names.get(label)).collect();
        let calls =
            Calls { tool_names: &tool_names, tools: &tools, inputs: &input.slices(&mut spare) };
        let mut states = vec![0; rows];
        classification.classify(&calls, scratch, &mut states, &mut vec![0; rows])?;
        Ok(states)
    })?;
    Ok((states.concat(), classification.vocabulary().names()))
}
