//! A read-only view of JSON that decodes only what is asked for.
//!
//! `serde_json` does not fit traces or tables: it refuses lone surrogates, invalid UTF-8 and `NaN`, all of
//! which agents write, and it stops at every escape in the long outputs that are never read.
//! On JSON Lines it made the whole job 1.7 times slower.

mod parse;
mod records;
mod scan;
mod time;
mod value;

pub use parse::Tape;
pub use records::{BadJson, Buffers, Next, Record, Records};
pub use value::{Document, Json};
