//! Gives each tool call a behavioural state.
//!
//! Ordered rules look at the tool and its input. A rule names a state, or an action that the
//! taxonomy maps to one, or hands the input to the shell reader, which knows programs by action.

mod call_batch;
mod classification;
mod classifier;
mod defect;
mod function;
mod matcher;
mod meanings;
mod names;
mod paths;
mod program_codes;
mod prose;
mod shell;
mod sorting;
mod spec;
mod target;
mod tool_rules;
pub mod traits;
pub mod vocabulary;

pub use call_batch::Calls;
pub use classification::Classification;
pub use classifier::{Classifier, Explanation, Scratch};
pub use function::Function;
pub use program_codes::ProgramCodes;
pub use target::Target;
