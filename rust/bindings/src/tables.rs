//! Single files: a whole table, and what a converted one says of itself.

use std::path::PathBuf;

use markov_core::sources;
use pyo3::prelude::*;

use crate::arrow::PyTable;
use crate::call::run;

#[pyfunction]
pub fn read_table(py: Python<'_>, path: PathBuf) -> PyResult<PyTable> {
    run(py, None, None, |workers| sources::read_table(&path, workers).map(PyTable))
}

/// As JSON.
#[pyfunction]
pub fn conversion_note(path: PathBuf) -> Option<String> {
    sources::conversion_note(&path)
}
