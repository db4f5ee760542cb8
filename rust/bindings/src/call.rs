//! The way into the core and back: the GIL, Ctrl-C, progress and errors.

use markov_core::engine::Engine;
use markov_core::{Error, Workers};
use pyo3::import_exception;
use pyo3::prelude::*;

import_exception!(markov_fast.errors, ChainError);
import_exception!(markov_fast.errors, ConvergenceError);
import_exception!(markov_fast.errors, InputError);
import_exception!(markov_fast.errors, MarkovError);
import_exception!(markov_fast.errors, SourceNotFoundError);
import_exception!(markov_fast.errors, TaxonomyError);

pub fn to_python(error: Error) -> PyErr {
    match error {
        Error::NotFound(_) => SourceNotFoundError::new_err(error.to_string()),
        Error::Input(message) => InputError::new_err(message),
        Error::Taxonomy(message) => TaxonomyError::new_err(message),
        Error::Chain(message) => ChainError::new_err(message),
        Error::NotConverged(message) => ConvergenceError::new_err(message),
        Error::Caller(cause) => match cause.downcast::<PyErr>() {
            Ok(raised) => *raised,
            Err(other) => MarkovError::new_err(other.to_string()),
        },
        Error::Stopped => MarkovError::new_err(error.to_string()),
    }
}

/// Carries a Python exception through the core, to be raised again as it was.
pub fn from_python(raised: PyErr) -> Error {
    Error::Caller(Box::new(raised))
}

/// Runs long work without the GIL, honouring Ctrl-C and calling `progress(done, expected)`.
pub fn run<T: Send>(
    py: Python<'_>,
    threads: Option<usize>,
    progress: Option<&Py<PyAny>>,
    work: impl FnOnce(&Workers<'_>) -> markov_core::Result<T> + Send,
) -> PyResult<T> {
    run_on(py, None, threads, progress, work)
}

/// As [`run`], with files read by an engine if there is one.
pub fn run_on<T: Send>(
    py: Python<'_>,
    engine: Option<&dyn Engine>,
    threads: Option<usize>,
    progress: Option<&Py<PyAny>>,
    work: impl FnOnce(&Workers<'_>) -> markov_core::Result<T> + Send,
) -> PyResult<T> {
    let watcher = |done: u64, expected: u64| {
        Python::attach(|py| {
            py.check_signals()?;
            progress.map_or(Ok(()), |report| report.call1(py, (done, expected)).map(drop))
        })
        .map_err(from_python)
    };
    py.detach(|| work(&Workers::new(threads).watched_by(&watcher).reading_on(engine)))
        .map_err(to_python)
}

/// How nested results cross over: Python parses them back into plain data.
pub fn to_json(value: &impl serde::Serialize) -> PyResult<String> {
    serde_json::to_string(value).map_err(|cause| MarkovError::new_err(cause.to_string()))
}
