//! Where a user finds a table's rows.

use arrow_schema::Schema;
use serde::{Deserialize, Serialize};

const METADATA_KEY: &str = "markov_fast.places";

/// A text table's rows are known by their lines, which a title, a blank row or a cell of several
/// lines sets apart from their numbers.
#[derive(Clone, Serialize, Deserialize)]
pub struct Places {
    unit: String,
    /// Each row whose place does not follow from the row before, with that place.
    jumps: Vec<(u64, u64)>,
}

impl Default for Places {
    fn default() -> Self {
        Self::new("row", [])
    }
}

impl Places {
    pub fn new(unit: &str, jumps: impl IntoIterator<Item = (u64, u64)>) -> Self {
        Self { unit: unit.to_owned(), jumps: jumps.into_iter().collect() }
    }

    /// As in "line 12", for a zero-based row.
    pub fn of(&self, row: u64) -> String {
        let before = &self.jumps[..self.jumps.partition_point(|jump| jump.0 <= row)];
        let (first, place) = before.last().copied().unwrap_or((0, 1));
        format!("{} {}", self.unit, place.saturating_add(row.saturating_sub(first)))
    }

    /// Lets the places travel with a table that is handed on as Arrow.
    pub fn noted_in(&self, schema: Schema) -> Schema {
        let note = serde_json::to_string(self).unwrap_or_default();
        schema.with_metadata([(METADATA_KEY.to_owned(), note)])
    }

    pub fn noted(schema: &Schema) -> Self {
        let note = schema.metadata().get(METADATA_KEY);
        note.and_then(|note| serde_json::from_str(note).ok()).unwrap_or_default()
    }
}
