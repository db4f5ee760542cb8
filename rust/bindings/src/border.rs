//! The way into the core and back: the GIL, Ctrl-C, progress and errors.

use markov_base::{Fault, Kind, Workers};
use numpy::{Element, IntoPyArray, PyArray1};
use pyo3::import_exception;
use pyo3::prelude::*;

import_exception!(markov_fast.errors, ChainError);
import_exception!(markov_fast.errors, ConvergenceError);
import_exception!(markov_fast.errors, InputError);
import_exception!(markov_fast.errors, MarkovError);
import_exception!(markov_fast.errors, SourceNotFoundError);
import_exception!(markov_fast.errors, TaxonomyError);

pub fn to_python(fault: Fault) -> PyErr {
    if let Some(raised) = fault.facts::<PyErr>() {
        return Python::attach(|py| raised.clone_ref(py));
    }
    let message = fault.to_string();
    match fault.kind() {
        Kind::NotFound => SourceNotFoundError::new_err(message),
        Kind::Input => InputError::new_err(message),
        Kind::Taxonomy => TaxonomyError::new_err(message),
        Kind::Chain => ChainError::new_err(message),
        Kind::NotConverged => ConvergenceError::new_err(message),
        Kind::Caller | Kind::Stopped => MarkovError::new_err(message),
    }
}

/// Carries a Python exception through the core, to be raised again as it was.
pub fn from_python(raised: PyErr) -> Fault {
    Fault::new(Kind::Caller, raised)
}

/// Runs long work without the GIL, honouring Ctrl-C. It tells `markov_fast._progress` how far it
/// is, and also calls `progress(done, expected)`.
pub fn run<T: Send>(
    py: Python<'_>,
    threads: Option<usize>,
    progress: Option<&Py<PyAny>>,
    work: impl FnOnce(&Workers<'_>) -> markov_base::Result<T> + Send,
) -> PyResult<T> {
    let watcher = |done: u64, expected: u64| {
        Python::attach(|py| {
            py.check_signals()?;
            py.import("markov_fast._progress")?.call_method1("advance", (done, expected))?;
            progress.map_or(Ok(()), |report| report.call1(py, (done, expected)).map(drop))
        })
        .map_err(from_python)
    };
    py.detach(|| work(&Workers::new(threads).watched_by(&watcher))).map_err(to_python)
}

/// A small nested result as Python's own dicts, lists and numbers. Long arrays go through NumPy.
pub fn to_plain(py: Python<'_>, value: &impl serde::Serialize) -> PyResult<Py<PyAny>> {
    Ok(pythonize::pythonize(py, value)?.unbind())
}

/// Becomes a NumPy array, without a copy.
pub struct Numpy<T>(pub Vec<T>);

impl<'py, T: Element> IntoPyObject<'py> for Numpy<T> {
    type Target = PyArray1<T>;
    type Output = Bound<'py, PyArray1<T>>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        Ok(self.0.into_pyarray(py))
    }
}
