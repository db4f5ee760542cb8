//! What every other crate stands on: faults, threads, seeded chance and messages.

pub mod clock;
mod fault;
pub mod memory;
pub mod message;
pub mod parallel;
mod place;
pub mod random;
pub mod vector;

pub use fault::{Facts, Fault, Kind, Result, quote};
pub use parallel::Workers;
pub use place::Place;
