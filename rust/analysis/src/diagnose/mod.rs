//! What diagnosis measures in runs. Statistics on the measurements are left to the caller.

mod evidence;
mod knowledge;
mod locate;
mod misses;
mod orders;
mod profile;
mod search;
mod survey;

pub(crate) use evidence::is_waste;
pub use search::LoopSearch;
