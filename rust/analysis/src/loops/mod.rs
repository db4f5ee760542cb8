//! Finds loops within a run as its steps arrive, so that archives and live agents share the code.

pub(crate) mod bits;
pub(crate) mod episodes;
mod finder;
mod friction;
mod monitor;
mod repairs;
mod repeats;
mod roles;
pub(crate) mod stretch;
#[cfg(test)]
mod tests;

pub use episodes::{Episode, LoopKind, LoopRecord};
pub(crate) use finder::Finder;
pub use monitor::Monitor;
pub use roles::{Roles, role};
