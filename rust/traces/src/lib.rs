//! Reads the files that agents write into the events and runs tables.
//!
//! Each file is split into JSON records, which one of the `formats` turns into runs. Then
//! `verdicts` are joined, `merge` makes each call count once, and `batches` builds the columns.

mod arguments;
mod batches;
mod damage;
mod file;
mod format;
mod formats;
mod found;
pub mod journal_runs;
mod merge;
pub mod outcome;
mod read;
mod run;
mod spans;
mod steady;
#[cfg(test)]
mod tests;
mod verdicts;

pub use arguments::Arguments;
pub use found::Found;
pub use markov_json::Buffers;
pub use read::{
    GroupReader, Marks, TraceOptions, Traces, format_titles, parse, read, read_group, task_verdicts,
};
pub use run::{Call, Mark};
