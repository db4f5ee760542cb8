//! Tables saved as text: CSV and its relatives, JSON and JSON Lines.
//!
//! A file is split into cells once, and kept in a `sheet` no larger than its text. How its numbers
//! and dates are written is then settled for each whole column, in `style`.

mod delimited;
mod dialect;
mod file_names;
mod json_tables;
mod layout;
mod numbers;
mod plain_table;
mod sheet;
mod sniff;
mod style;
mod times;
mod twofold;

pub use file_names::{is_named_as_delimited, is_named_as_json, is_named_as_workbook, plain_name};
pub use plain_table::PlainTable;
pub use sheet::Sought;
pub use sniff::open;
