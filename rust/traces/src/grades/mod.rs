//! Small JSON files of no known harness, each of which judges the run beside it.

mod grade;
mod judge;
mod owners;

pub use grade::{Field, Fields};
pub use judge::judge;
