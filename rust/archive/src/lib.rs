//! Runs and their events, and the one way from tables to them or straight to their counts.

mod archive;
mod call_columns;
mod count;
mod details;
mod end;
mod events;
mod export;
mod groups;
pub mod ingest;
mod kept;
mod kept_types;
mod named;
mod negative;
mod programs;
mod runs;
mod selection;
mod spill;
mod starts;
mod stated;
mod targets;
mod transcript;
mod turns;

pub use archive::Archive;
pub use call_columns::{CallTexts, UNKNOWN};
pub use count::{Cell, Counts, FIRST_END, START, Tally};
pub use details::{CallPrograms, CallText, Details};
pub use end::{End, is_limit};
pub use events::{Events, flags};
pub use groups::Groups;
pub use markov_tables::columns::Column;
pub use named::NameParts;
pub use runs::{Labels, Runs, Subagent};
pub use targets::{CallTargets, TargetScratch};
pub use transcript::CallRecord;
pub use turns::{TurnRef, Turns};
