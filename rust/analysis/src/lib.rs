//! What is measured in an archive's runs: sums, loops, model fit and resampling.

mod commonest;
mod contexts;
mod diagnose;
pub mod draws;
pub mod frame_rows;
pub mod loops;
pub mod prices;
pub mod resample;
mod sums;
mod view;

pub use view::{RunRef, View};
