//! Lets the core hand tasks to an engine in Python, and lets a worker do them.

use markov_base::Result;
use markov_cluster::{Engine, Pending, Site};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::border::{from_python, run};
use crate::store::PyStore;
use crate::taxonomy::PyClassifier;

/// `markov_fast.archive.engines.Dispatcher`.
#[derive(FromPyObject)]
pub struct PyEngine {
    slots: usize,
    submit: Py<PyAny>,
}

/// `markov_fast.archive.engines.Pending`, until it has answered.
struct PyPending(Option<Py<PyAny>>);

impl Engine for PyEngine {
    fn slots(&self) -> usize {
        self.slots.max(1)
    }

    fn submit(&self, task: &[u8]) -> Result<Box<dyn Pending>> {
        let pending = Python::attach(|py| self.submit.call1(py, (PyBytes::new(py, task),)));
        Ok(Box::new(PyPending(Some(pending.map_err(from_python)?))))
    }
}

impl Pending for PyPending {
    fn answer(&mut self) -> Result<Option<Vec<u8>>> {
        Python::attach(|py| {
            let Some(pending) = &self.0 else { return Ok(None) };
            let answer = pending.bind(py).call_method0("answer")?;
            let Ok(bytes) = answer.cast::<PyBytes>() else { return Ok(None) };
            self.0 = None;
            Ok(Some(bytes.as_bytes().to_vec()))
        })
        .map_err(from_python)
    }
}

impl Drop for PyPending {
    fn drop(&mut self) {
        if let Some(pending) = self.0.take() {
            // The error that led here says more than any from cancelling would.
            Python::attach(move |py| drop(pending.call_method0(py, "cancel")));
        }
    }
}

/// The engine sets how many tasks run at once, so each has one thread.
#[pyfunction]
pub fn work<'py>(
    py: Python<'py>,
    task: &[u8],
    classifier: Py<PyClassifier>,
    store: PyStore,
) -> PyResult<Bound<'py, PyBytes>> {
    let (classifier, store) = (&classifier.get().inner, store.shared());
    let answer = run(py, Some(1), None, |workers| {
        markov_cluster::work(task, &Site { classifier, store, workers })
    })?;
    Ok(PyBytes::new(py, &answer))
}
