//! The model's replies, as typed rows.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type, TimestampNanosecondType};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, RecordBatch};
use markov_base::Result;

use crate::archive::Archive;

/// The rows of `archive.turns()`, run after run.
pub struct Turns {
    table: RecordBatch,
    /// Where each run's rows start, and then where the last one's end.
    starts: Vec<usize>,
    /// By [`Often`].
    often: Vec<Option<ArrayRef>>,
}

/// Columns that are read of every turn, and so are found once.
#[derive(Clone, Copy)]
enum Often {
    Agent,
    Number,
    Time,
    Model,
    Cost,
    Kind,
    PromptChars,
    ReplyChars,
    FollowsCompaction,
    /// And the four after it.
    Tokens,
}

const OFTEN: [&str; 14] = [
    "agent_id",
    "turn",
    "timestamp",
    "model",
    "cost_usd",
    "kind",
    "prompt_chars",
    "reply_chars",
    "follows_compaction",
    "input_tokens",
    "cache_read_tokens",
    "cache_write_tokens",
    "cache_write_1h_tokens",
    "output_tokens",
];

/// One row of [`Turns`]. Columns are read by their public names.
#[derive(Clone, Copy)]
pub struct TurnRef<'a> {
    turns: &'a Turns,
    pub row: usize,
}

impl Archive {
    pub fn has_turns(&self) -> bool {
        self.details.as_ref().is_some_and(|details| !details.turns.1.is_empty())
    }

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
        let table = self.turns_table()?;
        let often = OFTEN.map(|name| table.column_by_name(name).cloned()).into();
        Ok(Some(Turns { table, starts, often }))
    }
}

impl Turns {
    pub fn rows(&self) -> usize {
        self.table.num_rows()
    }

    /// Those of the run in this row of the archive, sub-agents' included.
    pub fn of_run(&self, run: usize) -> impl ExactSizeIterator<Item = TurnRef<'_>> + Clone {
        (self.starts[run]..self.starts[run + 1]).map(|row| TurnRef { turns: self, row })
    }
}

impl<'a> TurnRef<'a> {
    pub fn text(self, column: &str) -> Option<&'a str> {
        self.text_in(self.turns.table.column_by_name(column))
    }

    pub fn whole(self, column: &str) -> Option<i64> {
        self.number_in::<Int64Type>(self.turns.table.column_by_name(column))
    }

    /// In nanoseconds since 1970.
    pub fn instant(self, column: &str) -> Option<i64> {
        self.number_in::<TimestampNanosecondType>(self.turns.table.column_by_name(column))
    }

    pub fn is_main(self) -> bool {
        self.text_in(self.often(Often::Agent)).is_none()
    }

    /// From 0 for each agent.
    pub fn number(self) -> i64 {
        self.number_in::<Int64Type>(self.often(Often::Number)).unwrap_or(-1)
    }

    pub fn model(self) -> Option<&'a str> {
        self.text_in(self.often(Often::Model))
    }

    pub fn kind(self) -> &'a str {
        self.text_in(self.often(Often::Kind)).unwrap_or_default()
    }

    pub fn cost_usd(self) -> Option<f64> {
        self.number_in::<Float64Type>(self.often(Often::Cost))
    }

    /// In nanoseconds since 1970.
    pub fn time(self) -> Option<i64> {
        self.number_in::<TimestampNanosecondType>(self.often(Often::Time))
    }

    pub fn prompt_chars(self) -> Option<i64> {
        self.number_in::<Int64Type>(self.often(Often::PromptChars))
    }

    pub fn reply_chars(self) -> Option<i64> {
        self.number_in::<Int64Type>(self.often(Often::ReplyChars))
    }

    pub fn follows_compaction(self) -> bool {
        let flags = self.often(Often::FollowsCompaction).and_then(|it| it.as_boolean_opt());
        flags.is_some_and(|flags| flags.is_valid(self.row) && flags.value(self.row))
    }

    /// Input, cache reads, cache writes, those of them for an hour, and output.
    pub fn tokens(self) -> [Option<i64>; 5] {
        let columns = &self.turns.often[Often::Tokens as usize..];
        std::array::from_fn(|kind| self.number_in::<Int64Type>(columns[kind].as_ref()))
    }

    fn often(self, column: Often) -> Option<&'a ArrayRef> {
        self.turns.often[column as usize].as_ref()
    }

    fn text_in(self, column: Option<&'a ArrayRef>) -> Option<&'a str> {
        let texts = column?.as_string_opt::<i64>()?;
        texts.is_valid(self.row).then(|| texts.value(self.row))
    }

    fn number_in<T: ArrowPrimitiveType>(self, column: Option<&ArrayRef>) -> Option<T::Native> {
        let numbers = column?.as_primitive_opt::<T>()?;
        numbers.is_valid(self.row).then(|| numbers.value(self.row))
    }
}
