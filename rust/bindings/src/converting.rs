//! The loading that `convert` does.

use std::sync::{Arc, OnceLock};

use arrow_array::{ArrayRef, RecordBatch, TimestampNanosecondArray};
use markov_archive::ingest::{Keep, Passed, Window};
use markov_base::{Fault, Kind};
use markov_traces::TraceOptions;
use pyo3::prelude::*;

use crate::archive::PyArchive;
use crate::arrow::PyTable;
use crate::border::{Numpy, from_python};
use crate::loading::PyRequest;
use crate::taxonomy::PyClassifier;

/// As `load` with everything, but where it can, the events go to `receive(table, rows)` and their
/// text is not kept. The third part then has the earliest time of each run's events.
#[pyfunction]
pub fn load_in_windows(
    py: Python<'_>,
    request: PyRequest<'_>,
    classifier: Py<PyClassifier>,
    receive: Py<PyAny>,
) -> PyResult<(PyArchive, Py<PyAny>, Option<PyTable>)> {
    let traces = TraceOptions { outputs: true, details: true, ..TraceOptions::default() };
    let receive = |Window { table, rows }| {
        let given = (PyTable(table), rows.map(Numpy));
        Python::attach(|py| receive.call1(py, given).map(drop)).map_err(from_python)
    };
    let first_times = OnceLock::new();
    let (archive, account) = request.read(py, traces, |ingestion| {
        let passed = ingestion.in_windows(&classifier.get().inner, receive)?;
        let Some(Passed { archive, account, starts }) = passed else {
            return ingestion.load(Keep::Everything);
        };
        let starts: ArrayRef =
            Arc::new(TimestampNanosecondArray::from(starts).with_timezone("UTC"));
        let starts = RecordBatch::try_from_iter([("started_at", starts)]);
        _ = first_times.set(PyTable(starts.map_err(|error| Fault::new(Kind::Input, error))?));
        Ok((archive, account))
    })?;
    Ok((PyArchive(archive.into()), account, first_times.into_inner()))
}
