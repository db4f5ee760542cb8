//! What is measured in an archive's runs: sums, loops, model fit and resampling.

pub mod compat;
pub mod diagnose;
pub mod draws;
pub mod loops;
pub mod resample;
pub mod sums;
