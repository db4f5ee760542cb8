//! What is measured in an archive's runs: sums, loops, model fit and resampling.

mod commonest;
pub mod compat;
mod contexts;
mod diagnose;
pub mod draws;
pub mod loops;
pub mod resample;
mod sums;
mod surprise;
mod view;

pub use view::{RunRef, View};
