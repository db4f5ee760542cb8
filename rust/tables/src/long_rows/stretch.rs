//! The pieces in which long rows are handed out.

use std::ops::Range;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field};
use markov_base::{Facts, Fault, Place, Result};

/// Enough to be worth a task, and few enough that threads finish together.
pub const STRETCH_BYTES: u64 = 16 << 20;
/// A batch of this size is still in the processor's cache when it is worked on.
const BATCH_BYTES: u64 = 1 << 20;

/// Says of a column's name, and those of the members of structs down to a value, whether to read it.
pub type Wants<'a> = &'a (dyn Fn(&[&str]) -> bool + Sync);
/// Each with its first row, counted from 0.
pub type Batches<'a> = Box<dyn Iterator<Item = Result<(u64, RecordBatch)>> + Send + 'a>;

#[derive(Clone)]
pub struct Stretch {
    pub rows: Range<u64>,
    pub bytes: u64,
}

impl Stretch {
    pub fn overlaps(&self, rows: &Range<u64>) -> bool {
        self.rows.start.max(rows.start) < self.rows.end.min(rows.end)
    }

    /// How many of its rows make a batch.
    pub fn batch_rows(&self) -> usize {
        let rows = self.rows.end - self.rows.start;
        (BATCH_BYTES.saturating_mul(rows) / self.bytes.max(1)).clamp(1, 256) as usize
    }

    /// Of the rows from `row` on.
    pub fn lost_from(&self, row: u64, cause: Fault) -> Fault {
        match cause.file().filter(|_| cause.is_in_the_data()) {
            None => cause,
            Some(file) => Lost { last: self.rows.end, cause: cause.clone() }
                .in_file(file)
                .at(Place::Row(row + 1)),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the rows from here to row {last} cannot be read: {}", cause.reason())]
struct Lost {
    last: u64,
    cause: Fault,
}

impl Facts for Lost {}

/// Joins neighbours until they have `least` bytes.
pub fn joined(pieces: impl Iterator<Item = Stretch>, least: u64) -> Vec<Stretch> {
    let mut all = Vec::<Stretch>::new();
    for piece in pieces.filter(|piece| !piece.rows.is_empty()) {
        match all.last_mut().filter(|last| last.bytes < least) {
            Some(last) => {
                (last.rows.end, last.bytes) =
                    (piece.rows.end, last.bytes.saturating_add(piece.bytes))
            }
            None => all.push(piece),
        }
    }
    all
}

/// Whether each value below `field` is wanted, in the order in which they are stored.
pub fn wanted_leaves(field: &Field, wants: Wants<'_>) -> Vec<bool> {
    fn walk(kind: &DataType, path: &[&str], wants: Wants<'_>, leaves: &mut Vec<bool>) {
        use DataType::*;
        match kind {
            Struct(members) => members.iter().for_each(|member| {
                walk(member.data_type(), &[path, &[member.name()]].concat(), wants, leaves);
            }),
            List(item)
            | LargeList(item)
            | ListView(item)
            | LargeListView(item)
            | FixedSizeList(item, _) => {
                walk(item.data_type(), path, wants, leaves);
            }
            // Keys and values go together.
            Map(entries, _) => walk(entries.data_type(), path, &|_| wants(path), leaves),
            _ => leaves.push(wants(path)),
        }
    }
    let mut leaves = Vec::new();
    walk(field.data_type(), &[field.name()], wants, &mut leaves);
    leaves
}
