//! Numbers the distinct rows of a table.

use arrow_array::RecordBatch;
use hashbrown::HashTable;
use markov_base::{Result, Workers};
use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::pieces::{BadFrame, pieces, texts};

pub struct Distinct {
    /// For each row, its number. Rows are numbered in the order they first appear.
    pub numbers: Vec<u32>,
    /// For each number, the first row that has it.
    pub first_rows: Vec<u32>,
}

/// Equal rows side by side. The hash is so wide that comparing the text would add nothing.
struct EqualRows {
    hash: [u64; 2],
    rows: u32,
}

/// A null equals empty text.
pub fn distinct_rows(batches: &[RecordBatch], workers: &Workers<'_>) -> Result<Distinct> {
    let rows: usize = batches.iter().map(RecordBatch::num_rows).sum();
    if rows > u32::MAX as usize {
        return Err(BadFrame::Rows(rows).into());
    }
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
    Ok(Distinct { numbers, first_rows })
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
