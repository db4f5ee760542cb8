//! From tables to an archive, or straight to counts.
//!
//! A `plan` says what is read of each table. Threads decode the rows into a `chunk` each, side by
//! side, and its segments are `dealt` to shares by a hash of their run. The `conveyor` hands each
//! share its segments in the order of the input: its `roster` gives them their lanes, and its `sink`
//! takes them. At the end, the `numbering` puts the runs of all shares in the order of the input,
//! and the first of the shares' faults is the one named. So neither depends on the threads.
//!
//! Counts of tables need no numbering, and are first tried in the leaner way of `shares`.

mod amounts;
mod archive_sink;
mod arrange;
mod asked;
mod census;
mod chunk;
mod conveyor;
mod counts_sink;
mod cutter;
mod dealt;
mod decoder;
mod facts;
mod feed;
mod glossary;
mod index;
mod intake;
mod join;
mod label;
mod merged_runs;
mod numbering;
mod parcel;
mod picks;
mod plan;
mod post;
mod reading;
mod refusal;
mod remarks;
mod roster;
mod runs_sink;
mod segment;
pub mod shares;
mod sink;
mod track;
mod windows;

pub use decoder::ReadPass;
pub use feed::{Aim, Feed, Keep, Planned};
pub use intake::{Chosen, Ingestion, RowDecoder};
pub use parcel::{Delivery, Packer, Parcel};
pub use plan::{Choices, Plan};
pub use windows::{Passed, Receiver, Totals, Window};
