//! Joins, orders and checks events, into an archive or straight into counts.

pub mod archive;
pub mod count;
pub mod engine;
pub mod ingest;
mod read_traces;
pub mod sources;
