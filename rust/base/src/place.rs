//! Where in its file something is.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Place {
    Line(u64),
    Row(u64),
    /// Counted from 1, as the rows of a table are.
    Item(u64),
    /// Counted from 0, as a path into a JSON list is.
    Index(u64),
    /// A path into a document, or a member of a ZIP file.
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

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(out, "line {line}"),
            Self::Row(row) => write!(out, "row {row}"),
            Self::Item(item) => write!(out, "item {item}"),
            Self::Index(index) => write!(out, "[{index}]"),
            Self::Path(path) => out.write_str(path),
        }
    }
}
