//! The one normal form of a call, whether it comes from a trace, a table or a running agent.
//!
//! Readers of traces and the classifier must agree on it, and know nothing else of each other.

mod hashes;
pub mod loose;
mod normal;
mod outcome;
pub mod outputs;

pub use hashes::{call_hash, hash, known_hash};
pub use normal::{Member, normal_form, without_editor_verb};
pub use outcome::Outcome;
