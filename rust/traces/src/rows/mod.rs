//! Data sets: a trajectory a row, in files too large for one thread or for memory.
//!
//! A file is cut into stretches, which are read side by side into a [`Portion`] each. No row refers
//! to another, so only the numbers of their lines have to be put together afterwards.

mod cells;
mod job;
mod layout;
mod lines;
mod portion;
mod reader;

pub use job::{Job, Marker, Sought, Span, Stretch, Wishes};
pub use layout::Layout;
pub use lines::{is_large, read_text, spans_of};
pub use portion::Portion;
pub(crate) use portion::{carried_columns, states_table};
pub use reader::{NeedsText, read_batch};
