//! What is measured in an archive's runs: sums, loops, model fit and resampling.

pub mod audit;
mod commonest;
mod contexts;
pub mod cost;
mod diagnose;
pub mod draws;
pub mod find;
pub mod frame_rows;
pub mod guard;
pub mod ledger;
pub mod loops;
pub mod prices;
pub mod resample;
pub mod show;
pub mod subjects;
mod sums;
pub mod trend;
mod view;

pub use view::{RunRef, View};
