//! Single files: a whole table, what a converted one says of itself, and bytes as text.

use std::path::PathBuf;

use markov_sources as sources;
use markov_storage::Location;
use pyo3::prelude::*;

use crate::arrow::PyTable;
use crate::border::run;
use crate::store::PyStore;

/// The table, and the rows left out of it.
#[pyfunction]
#[pyo3(signature = (path, store=None))]
pub fn read_table(
    py: Python<'_>,
    path: PathBuf,
    store: Option<PyStore>,
) -> PyResult<(PyTable, Vec<String>)> {
    let store = store.map(PyStore::shared);
    let (table, skipped) =
        run(py, None, None, |workers| sources::read_table(&path, store.as_ref(), workers))?;
    Ok((PyTable(table), skipped.iter().map(|fault| format!("{fault:#}")).collect()))
}

/// As JSON.
#[pyfunction]
#[pyo3(signature = (path, store=None))]
pub fn conversion_note(
    py: Python<'_>,
    path: PathBuf,
    store: Option<PyStore>,
) -> PyResult<Option<String>> {
    let store = store.map(PyStore::shared);
    run(py, Some(1), None, |_| {
        Location::find(&path, store.as_ref())?
            .map_or(Ok(None), |file| sources::conversion_note(&file))
    })
}

#[pyfunction]
pub fn decode(data: &[u8]) -> String {
    markov_storage::text::decode(data)
}
