//! The core of `markov_fast`: everything that touches each event, with no Python in it.

pub mod classify;

pub mod error;

pub mod parallel;

pub mod solve;

pub mod vocabulary;

pub use error::{Error, Result};
pub use parallel::Workers;
