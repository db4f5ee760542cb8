//! Row-by-row answers about a data frame, for the stand-in for `markov_agent_analysis`.

mod distinct;
mod pieces;
mod row_states;

pub use distinct::{Distinct, distinct_rows};
pub use pieces::BadFrame;
pub use row_states::classify_rows;
