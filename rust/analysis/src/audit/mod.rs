//! Faults of the experiment itself, and how failed runs ended.

mod duplicates;
mod endings;
mod junk;
mod mangled;
mod open_file;

pub use endings::Ending;
pub use mangled::Mangling;
