//! From what the user named to the tables that hold events and runs.

mod account;
mod agents;
mod candidates;
mod conversion;
mod converted;
mod copies;
mod experiment;
mod experiment_results;
mod folder_levels;
mod folder_names;
mod input;
mod notes;
mod open;
mod problem;
mod report_table;
mod role;
mod study;
pub mod text_tables;
mod trace_reader;
pub mod trajectories;
mod walk;
mod watched;
mod whole;

pub use account::Account;
pub use conversion::{FORMAT_VERSION, conversion_note};
pub use input::{FOLDER, Input, Recipe};
pub use markov_traces::rows::Marker;
pub use markov_traces::{Call, Mark, Marks, no_turns};
pub use open::{Given, Inputs, Opener, Request, Source, open};
pub use role::Holds;
pub use walk::Listed;
pub use whole::read_table;
