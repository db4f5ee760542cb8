//! Which cell of a batch could not be read, and why.

use arrow_array::ArrayRef;
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType};
use markov_base::{Facts, Fault};

/// What is wrong with a cell, or with its whole column when there is no `row`.
#[derive(Debug)]
pub struct BadCell {
    pub row: Option<usize>,
    /// Its words follow "column 'x'", and have no full stop.
    pub problem: Fault,
}

#[derive(Debug, thiserror::Error)]
enum BadType {
    #[error("has the type {0}, but must hold {1}")]
    Other(DataType, &'static str),
    #[error("cannot be read ({0})")]
    Cast(ArrowError),
}

impl Facts for BadType {}

impl BadCell {
    pub fn at(row: usize, problem: impl Into<Fault>) -> Self {
        Self { row: Some(row), problem: problem.into() }
    }

    pub fn wrong_type(found: &DataType, wanted: &'static str) -> Self {
        Self { row: None, problem: BadType::Other(found.clone(), wanted).into() }
    }
}

/// Casts without turning a failure into a null.
pub fn convert(array: &ArrayRef, to: &DataType) -> Result<ArrayRef, BadCell> {
    let strict = CastOptions { safe: false, ..CastOptions::default() };
    cast_with_options(array, to, &strict)
        .map_err(|cause| BadCell { row: None, problem: BadType::Cast(cause).into() })
}
