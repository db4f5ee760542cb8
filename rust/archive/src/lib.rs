//! Runs and their events, and the one way from tables to them or straight to their counts.

mod archive;
mod count;
mod details;
mod end;
mod events;
mod export;
mod groups;
pub mod ingest;
mod kept;
mod runs;
mod starts;
mod targets;

pub use archive::Archive;
pub use count::{Cell, Counts, FIRST_END, START, Tally};
pub use details::{CallText, Details};
pub use end::{End, is_limit};
pub use events::{Events, flags};
pub use groups::Groups;
pub use markov_tables::columns::Column;
pub use runs::{Labels, Runs, Subagent};
