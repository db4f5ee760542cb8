//! The core of `markov_fast`: everything that touches each event, with no Python in it.

pub mod archive;
pub mod classify;
pub mod compat;
pub mod count;
pub mod diagnose;
pub mod draws;
pub mod engine;
pub mod error;
pub mod ingest;
pub mod loops;
mod memory;
pub mod parallel;
pub mod resample;
pub mod route;
pub mod solve;
pub mod sources;
pub mod storage;
pub mod sums;
pub mod tables;
pub mod traces;
mod vector;
pub mod vocabulary;
mod wire;

pub use error::{Error, Result};
pub use parallel::Workers;
