//! Where in its file something is.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Place {
    #[error("line {0}")]
    Line(u64),
    #[error("row {0}")]
    Row(u64),
    /// Counted from 1, as the rows of a table are.
    #[error("item {0}")]
    Item(u64),
    /// Counted from 0, as a path into a JSON list is.
    #[error("[{0}]")]
    Index(u64),
    /// A path into a document, or a member of a ZIP file.
    #[error("{0}")]
    Path(String),
}

impl Place {
    /// An item of the list `key` in the record at this place.
    pub fn within(&self, key: &str, index: usize) -> Self {
        Self::Path(match self {
            Self::Line(1) => format!("{key}[{index}]"),
            Self::Line(_) => format!("{self}, {key}[{index}]"),
            _ if key.is_empty() => format!("{self}[{index}]"),
            _ => format!("{self}.{key}[{index}]"),
        })
    }
}
