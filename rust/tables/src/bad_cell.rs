//! Which cell of a batch could not be read, and why.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_cast::{CastOptions, cast, cast_with_options};
use arrow_schema::{ArrowError, DataType, FieldRef};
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
    let array = if to.is_string() { with_plain_zones(array) } else { Ok(array.clone()) };
    array
        .and_then(|array| cast_with_options(&array, to, &strict))
        .map_err(|cause| BadCell { row: None, problem: BadType::Cast(cause).into() })
}

/// The same instants in UTC. Arrow can write times only in a zone that is an offset, not a name.
pub fn with_plain_zones(array: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    fn plain(data_type: &DataType) -> DataType {
        use DataType::*;
        let field = |it: &FieldRef| Arc::new((**it).clone().with_data_type(plain(it.data_type())));
        match data_type {
            Timestamp(unit, Some(zone)) if !zone.starts_with(['+', '-']) => {
                Timestamp(*unit, Some("+00:00".into()))
            }
            Dictionary(keys, values) => Dictionary(keys.clone(), plain(values).into()),
            Struct(members) => Struct(members.iter().map(field).collect()),
            List(item) => List(field(item)),
            LargeList(item) => LargeList(field(item)),
            FixedSizeList(item, size) => FixedSizeList(field(item), *size),
            Map(entry, is_sorted) => Map(field(entry), *is_sorted),
            other => other.clone(),
        }
    }
    let wanted = plain(array.data_type());
    if wanted == *array.data_type() { Ok(array.clone()) } else { cast(array, &wanted) }
}
