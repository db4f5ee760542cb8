//! Small JSON files of no known harness, each of which judges the run beside it.

mod grade;
mod judging;
mod owners;
mod ratings;

pub use grade::{Field, Fields};
pub use judging::judge;
