//! What diagnosis measures in runs. Statistics on the measurements are left to the caller.

mod knowledge;
mod locate;
mod orders;
mod profile;
mod search;
mod survey;

pub use search::LoopSearch;
