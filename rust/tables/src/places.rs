//! Where a user finds a table's rows.

use arrow_schema::Schema;
use markov_base::Place;
use serde::{Deserialize, Serialize};

const METADATA_KEY: &str = "markov_fast.places";

/// What the numbers of a table's places count.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Unit {
    #[default]
    Row,
    Line,
    Item,
}

impl Unit {
    pub fn place(self, number: u64) -> Place {
        match self {
            Self::Row => Place::Row(number),
            Self::Line => Place::Line(number),
            Self::Item => Place::Item(number),
        }
    }
}

/// A text table's rows are known by their lines, which a title, a blank row or a cell of several
/// lines sets apart from their numbers.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Places {
    pub(crate) unit: Unit,
    /// Each row whose place does not follow from the row before, with that place.
    pub(crate) jumps: Vec<(u64, u64)>,
}

impl Places {
    /// Of a zero-based row.
    pub fn of(&self, row: u64) -> Place {
        let before = &self.jumps[..self.jumps.partition_point(|jump| jump.0 <= row)];
        let (first, place) = before.last().copied().unwrap_or((0, 1));
        self.unit.place(place.saturating_add(row.saturating_sub(first)))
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
