//! Lets the core hand tasks to an engine in Python, and lets a worker do them.

use markov_base::Result;
use markov_cluster::{Engine, Exchange, Pending, Site};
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
    exchange: Option<Py<PyAny>>,
}

/// `markov_fast.archive.engines.Exchange`.
#[derive(FromPyObject)]
struct PyExchange {
    scatter: Py<PyAny>,
    gather: Py<PyAny>,
}

/// `markov_fast.archive.engines.Pending`, until it has answered.
struct PyPending(Option<Py<PyAny>>);

impl Engine for PyEngine {
    fn slots(&self) -> usize {
        self.slots.max(1)
    }

    fn submit(&self, task: &[u8]) -> Result<Box<dyn Pending>> {
        submit(&self.submit, task)
    }

    fn can_exchange(&self) -> bool {
        self.exchange.is_some()
    }

    fn exchange(&self, shares: usize) -> Result<Box<dyn Exchange>> {
        let open = |py: Python<'_>| -> PyResult<PyExchange> {
            self.exchange.as_ref().into_pyobject(py)?.call1((shares,))?.extract()
        };
        Ok(Box::new(Python::attach(open).map_err(from_python)?))
    }
}

impl Exchange for PyExchange {
    fn scatter(&self, task: &[u8]) -> Result<Box<dyn Pending>> {
        submit(&self.scatter, task)
    }

    fn gather(&self, task: &[u8]) -> Result<Box<dyn Pending>> {
        submit(&self.gather, task)
    }
}

fn submit(function: &Py<PyAny>, task: &[u8]) -> Result<Box<dyn Pending>> {
    let pending = Python::attach(|py| function.call1(py, (PyBytes::new(py, task),)));
    Ok(Box::new(PyPending(Some(pending.map_err(from_python)?))))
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

/// The answer, and then whatever the task leaves for others. The engine sets how many tasks run at
/// once, so each has one thread.
#[pyfunction]
#[pyo3(signature = (task, classifier, store, handed = Vec::new()))]
pub fn work<'py>(
    py: Python<'py>,
    task: &[u8],
    classifier: Py<PyClassifier>,
    store: PyStore,
    handed: Vec<Bound<'py, PyBytes>>,
) -> PyResult<Vec<Bound<'py, PyBytes>>> {
    let (classifier, store) = (&classifier.get().inner, store.shared());
    let handed = &Vec::from_iter(handed.iter().map(|bytes| bytes.as_bytes()));
    let (answer, left) = run(py, Some(1), None, |workers| {
        let site = Site { classifier, store, workers, handed, left: Default::default() };
        Ok((markov_cluster::work(task, &site)?, site.left.into_inner()))
    })?;
    Ok([answer].into_iter().chain(left).map(|bytes| PyBytes::new(py, &bytes)).collect())
}
