//! Which runs each of a harness's verdict files judges.

mod content;
mod join;
mod report_name;
mod swe_bench;
mod trials;
mod usual_places;

pub use content::{Content, FORMAT, TaskResult, Trial, Verdicts};
pub use join::join;
pub use swe_bench::is_instance;
pub use trials::{fill_in_from_trials, is_judges_transcript};
pub use usual_places::{SingledOut, files_beside, files_in};
