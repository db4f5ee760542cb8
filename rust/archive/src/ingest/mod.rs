//! From tables to an archive, or straight to counts.
//!
//! A `plan` says what is read of each table. Threads decode the rows into a `chunk` each, side by
//! side. In the order of the input, the `roster` then gives each stretch of a chunk the lane of its
//! run, and a `sink` takes it. So numbering, results and the first fault are the same on any number
//! of threads.
//!
//! Counts need no numbering, so for tables they are first tried in `shares`, with no such order.

mod archive_sink;
mod arrange;
mod asked;
mod census;
mod chunk;
mod counts_sink;
mod cutter;
mod decoder;
mod feed;
mod index;
mod intake;
mod label;
mod mixed;
mod order;
mod parcel;
mod plan;
mod refusal;
mod roster;
mod run_facts;
mod runs_sink;
mod segment;
pub mod shares;
mod sink;
mod windows;

pub use decoder::ReadPass;
pub use feed::{Aim, Feed, Keep, Planned};
pub use intake::{Chosen, Delivery, Ingestion, RowDecoder};
pub use parcel::{Packer, Parcel};
pub use plan::{Choices, Plan};
pub use windows::{Passed, Window};
