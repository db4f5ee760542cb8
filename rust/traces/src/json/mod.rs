//! A read-only view of JSON that decodes only what is asked for.
//!
//! `serde_json` does not fit traces: it refuses lone surrogates, invalid UTF-8 and `NaN`, all of
//! which agents write, and it stops at every escape in the long outputs that are never read.

mod parse;
mod scan;
mod time;
mod value;

pub use parse::{Flaw, MAX_DEPTH, MAX_VALUES, Tape};
pub use value::{Document, Json};
