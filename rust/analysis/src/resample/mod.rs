//! Resampling. Each replicate has a random stream of its own, so threads never change a result.

pub mod chains;
mod task_counts;
