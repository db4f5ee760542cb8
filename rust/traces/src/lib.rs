//! Reads the files that agents write into the events and runs tables.
//!
//! Each file is split into JSON records, which one of the `formats` turns into runs. Then
//! `verdicts` are joined, `merge` makes each call count once, `grades` judge the runs that are left,
//! `models` get one name each, and `batches` builds the columns.

mod arguments;
mod batches;
mod call;
mod call_shapes;
mod damage;
mod data_sets;
mod file;
mod file_name;
mod format;
mod formats;
mod found;
mod grades;
mod group_reader;
pub mod journal_runs;
mod merge;
mod models;
mod name_words;
mod read;
pub mod reread;
pub mod rows;
mod run;
mod running;
pub mod signs;
mod spans;
mod steady;
mod taken;
mod tally;
#[cfg(test)]
mod tests;
mod tokens;
mod turn;
mod unread;
mod verdicts;

pub use arguments::Arguments;
pub use batches::no_turns;
pub use call::{Call, Mark};
pub use damage::Loss;
pub use formats::coding::companions::Companions;
pub use formats::coding::database::foreign_database;
pub use formats::{HookEvent, outcome_in};
pub use found::Found;
pub use grades::{Field, Fields};
pub use group_reader::GroupReader;
pub use markov_json::Buffers;
pub use models::identity as model_identity;
pub use name_words::own_part;
pub use read::{Marks, Traces, format_titles, parse, read, read_group, task_verdicts};
pub use run::TraceOptions;
pub use taken::{Taken, Takings};
pub use verdicts::SingledOut;
