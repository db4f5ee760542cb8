//! Tables saved as text: CSV and its relatives, JSON and JSON Lines.
//!
//! A file is split into cells once, and kept in a `sheet`, unless it is large and can be read
//! again (`ranged`). How its numbers and dates are written is settled for each whole column, from a
//! `survey` of its cells.

mod delimited;
mod dialect;
mod file_names;
mod json_tables;
mod layout;
mod marks;
mod numbers;
mod plain_table;
mod ranged;
mod regular;
mod sheet;
mod sniff;
mod split;
mod style;
mod survey;
mod times;
mod twofold;

pub use file_names::{is_named_as_delimited, is_named_as_json, is_named_as_workbook, plain_name};
pub use plain_table::PlainTable;
pub use sheet::Sought;
pub use sniff::open;
