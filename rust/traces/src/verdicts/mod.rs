//! Which runs each of a harness's verdict files judges.

mod content;
mod join;
mod places;
mod report_name;
mod reports;
mod trials;

pub use content::{Content, FORMAT, TaskResult, Trial, Verdicts};
pub use join::join;
pub use places::{SingledOut, files_beside, files_in};
pub use reports::is_instance;
pub use trials::{fill_in_from_trials, is_judges_transcript};
