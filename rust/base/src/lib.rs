//! What every other crate stands on: faults, threads, seeded chance and messages.

pub mod ahead;
pub mod clock;
mod fault;
pub mod gauge;
pub mod memory;
pub mod message;
pub mod parallel;
mod place;
pub mod quoting;
pub mod random;
pub mod secrets;
pub mod vector;

pub use fault::{Facts, Fault, Kind, Result};
pub use parallel::Workers;
pub use place::Place;
pub use quoting::{quote, quote_name};
