//! What a table offers, whatever its source: parts that threads decode independently.

use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_schema::Schema;
use markov_base::Result;

use crate::places::Places;

/// Rows decoded at once: few enough to stay in a core's own cache while they are worked on.
pub const BATCH_ROWS: usize = 4096;
/// Rows in a part, where the format lets us choose.
pub const PART_ROWS: usize = 16 * BATCH_ROWS;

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

    /// At most `most` rows, in batches that are not empty. A stream loses nothing by this.
    fn first_rows(&self, columns: &[usize], most: usize) -> Result<Vec<Batch>> {
        let (mut batches, mut left) = (Vec::new(), most);
        for part in self.parts(columns)? {
            for batch in part?.batches {
                let Batch { rows, columns } = batch?;
                batches.extend(slices(rows.min(left), columns, most.max(1)));
                left = left.saturating_sub(rows);
                if left == 0 {
                    return Ok(batches);
                }
            }
        }
        Ok(batches)
    }

    fn can_be_read_again(&self) -> bool {
        true
    }

    fn places(&self) -> Places {
        self.places_of(0..u64::MAX)
    }

    /// Good only for these rows.
    fn places_of(&self, _rows: Range<u64>) -> Places {
        Places::default()
    }

    /// What the user should know about how the table was read.
    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }
}

/// Cuts decoded columns into batches, without copying.
pub fn slices(
    rows: usize,
    columns: Vec<ArrayRef>,
    size: usize,
) -> impl Iterator<Item = Batch> + Send {
    (0..rows).step_by(size).map(move |start| {
        let rows = size.min(rows - start);
        Batch { rows, columns: columns.iter().map(|column| column.slice(start, rows)).collect() }
    })
}
