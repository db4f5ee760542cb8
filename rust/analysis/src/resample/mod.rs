//! Resampling. Each replicate has a random stream of its own, so threads never change a result.

mod task_counts;
mod task_sample;

pub use task_sample::{Replicates, TaskSample};
