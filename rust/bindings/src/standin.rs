//! What the stand-in for `markov_agent_analysis` needs besides `count` and `Solver`.

use std::path::PathBuf;

use arrow_array::RecordBatch;
use markov_analysis::frame_rows::{self, BadFrame};
use markov_traces::journal_runs::read_runs;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::arrow::import_stream;
use crate::border::{Numpy, run, to_plain, to_python};
use crate::taxonomy::PyClassifier;

fn batches(stream: &Bound<'_, PyCapsule>) -> PyResult<Vec<RecordBatch>> {
    let read: Result<_, _> = import_stream("the frame", stream)?.collect();
    read.map_err(|cause| to_python(BadFrame::Unreadable(cause).into()))
}

/// Each row's number, and each number's first row.
#[pyfunction]
pub fn distinct_rows(stream: &Bound<'_, PyCapsule>) -> PyResult<(Numpy<u32>, Numpy<u32>)> {
    let (py, batches) = (stream.py(), batches(stream)?);
    let [numbers, first_rows] =
        run(py, None, None, |workers| frame_rows::distinct_rows(&batches, workers))?;
    Ok((Numpy(numbers), Numpy(first_rows)))
}

/// Each row's position in the list of states, and that list.
#[pyfunction]
pub fn classify_rows(
    stream: &Bound<'_, PyCapsule>,
    classifier: &PyClassifier,
) -> PyResult<(Numpy<u16>, Vec<String>)> {
    let (py, batches, classifier) = (stream.py(), batches(stream)?, &classifier.inner);
    let threads = classifier.calls_back().then_some(1);
    let (codes, states) =
        run(py, threads, None, |workers| frame_rows::classify_rows(&batches, classifier, workers))?;
    Ok((Numpy(codes), states))
}

#[pyfunction]
pub fn journal_runs(
    py: Python<'_>,
    runs: Vec<Vec<PathBuf>>,
    format: &str,
    target_keys: Vec<String>,
) -> PyResult<Py<PyAny>> {
    let keys: Vec<_> = target_keys.iter().map(String::as_str).collect();
    to_plain(py, &run(py, None, None, |workers| read_runs(&runs, format, &keys, workers))?)
}
