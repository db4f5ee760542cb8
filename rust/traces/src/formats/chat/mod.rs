//! The conversations of data sets, whose calls may be written out in the replies.

pub mod brief;
mod commands;
pub mod described;
mod harness;
pub mod message;
pub mod plain;
pub mod row;
pub mod script;
mod tags;
pub mod value;
