//! Tables from any source, offered as parts that threads decode independently.

mod bad_cell;
pub mod cells;
pub mod changes;
pub mod clocks;
mod columnar;
pub mod columns;
mod decoded;
pub mod examples;
mod hybrid;
mod ipc;
mod ipc_message;
mod ipc_slices;
mod json_cells;
pub mod labels;
pub mod long_rows;
mod nested_input;
pub mod packed;
mod parquet;
mod parquet_keys;
mod places;
pub mod plain;
mod short_texts;
mod table;
mod table_file;
pub mod text_column;

pub use columnar::open_columnar;
pub use decoded::{MemoryTable, StreamTable};
pub use nested_input::ArgumentTable;
pub use places::Places;
pub use table::{Batch, Lazy, Part, Table};
