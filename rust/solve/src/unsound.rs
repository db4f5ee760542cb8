//! Why numbers are not an absorbing chain, or cannot be solved.

use markov_base::{Facts, Kind};

#[derive(Debug, thiserror::Error)]
pub enum Unsound {
    #[error(
        "the sparse matrix's index arrays do not fit its shape. Build it again from its entries."
    )]
    Indices,
    #[error(
        "{0} is negative ({1:?}). Give probabilities from 0 to 1; if this is a rounding error, \
         clip it to 0."
    )]
    Negative(Chance, f64),
    #[error(
        "{0} is {1}. Give probabilities from 0 to 1; dividing a row of counts by a total of 0 is \
         the usual cause, so drop states that never occur."
    )]
    NotFinite(Chance, f64),
    #[error(
        "row {row} ({name}) of Q and R together sums to {sum}, which is more than 1. If the \
         entries are counts or coarsely rounded, divide each row of both by that sum."
    )]
    RowSum { row: usize, name: String, sum: f64 },
    #[error(
        "row {row} ({name}) of Q and R is all zero, so nothing says what follows that state. Drop \
         the state, put a 1 in R if runs end there, or put a 1 on Q's diagonal if they stay for \
         ever."
    )]
    EmptyRow { row: usize, name: String },
    #[error(
        "start and start_ends together sum to {0}, not 1. Divide them by that sum, or give the \
         share of runs that end before their first step in start_ends."
    )]
    StartSum(f64),
    #[error(
        "a group of {states} states is left with a chance too small for a float: runs stay there \
         for over {steps:e} steps. Remove its ways out to treat it as never ending."
    )]
    Underflow { states: usize, steps: f64 },
    #[error(
        "the solve did not converge to {tolerance:e} on a group of {states} states that all reach \
         one another, and the group is too densely linked to eliminate. It has parts that runs \
         almost never leave: merge states, or use a lower order."
    )]
    NotConverged { states: usize, tolerance: f64 },
}

/// One of the numbers given.
#[derive(Debug, thiserror::Error)]
pub enum Chance {
    #[error("{matrix}[{row}, {column}] ({from} → {to})")]
    Move { matrix: char, row: usize, column: usize, from: String, to: String },
    #[error("the start at {0}")]
    Start(String),
}

impl Facts for Unsound {
    fn kind(&self) -> Kind {
        if matches!(self, Self::NotConverged { .. }) { Kind::NotConverged } else { Kind::Chain }
    }
}
