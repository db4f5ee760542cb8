//! The model's replies, as typed rows.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type, TimestampNanosecondType};
use arrow_array::{Array, ArrowPrimitiveType, RecordBatch};
use markov_base::Result;

use crate::archive::Archive;

/// The rows of `archive.turns()`, run after run.
pub struct Turns {
    table: RecordBatch,
    /// Where each run's rows start, and then where the last one's end.
    starts: Vec<usize>,
}

/// One row of [`Turns`]. Columns are read by their public names.
#[derive(Clone, Copy)]
pub struct TurnRef<'a> {
    table: &'a RecordBatch,
    pub row: usize,
}

impl Archive {
    /// `None` if the source records no turn, or its details were not kept.
    pub fn turns(&self) -> Result<Option<Turns>> {
        let Some((_, of_turn)) = self.details.as_ref().map(|details| &details.turns) else {
            return Ok(None);
        };
        if of_turn.is_empty() {
            return Ok(None);
        }
        let mut starts = vec![0; self.runs.len() + 1];
        for &run in of_turn.iter().filter(|&&run| (run as usize) < self.runs.len()) {
            starts[run as usize + 1] += 1;
        }
        (1..starts.len()).for_each(|run| starts[run] += starts[run - 1]);
        Ok(Some(Turns { table: self.turns_table()?, starts }))
    }
}

impl Turns {
    /// Those of the run in this row of the archive, sub-agents' included.
    pub fn of_run(&self, run: usize) -> impl ExactSizeIterator<Item = TurnRef<'_>> + Clone {
        (self.starts[run]..self.starts[run + 1]).map(|row| TurnRef { table: &self.table, row })
    }
}

impl<'a> TurnRef<'a> {
    pub fn text(self, column: &str) -> Option<&'a str> {
        let texts = self.table.column_by_name(column)?.as_string_opt::<i64>()?;
        texts.is_valid(self.row).then(|| texts.value(self.row))
    }

    pub fn whole(self, column: &str) -> Option<i64> {
        self.number::<Int64Type>(column)
    }

    pub fn cost_usd(self) -> Option<f64> {
        self.number::<Float64Type>("cost_usd")
    }

    /// In nanoseconds since 1970.
    pub fn time(self) -> Option<i64> {
        self.number::<TimestampNanosecondType>("timestamp")
    }

    fn number<T: ArrowPrimitiveType>(self, column: &str) -> Option<T::Native> {
        let numbers = self.table.column_by_name(column)?.as_primitive_opt::<T>()?;
        numbers.is_valid(self.row).then(|| numbers.value(self.row))
    }
}
