//! The archive, and what is read off it.

use std::sync::Arc;

use markov_archive::{Archive, Column};
use numpy::{IntoPyArray, PyArray1, ToPyArray};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyType};

use crate::arrow::PyTable;
use crate::border::{Numpy, run};
use crate::taxonomy::PyClassifier;

#[pyclass(frozen, name = "Archive", module = "markov_fast._core")]
pub struct PyArchive(pub Arc<Archive>);

#[pymethods]
impl PyArchive {
    #[new]
    fn new(py: Python<'_>, stored: &[u8]) -> PyResult<Self> {
        run(py, None, None, |_| Archive::from_bytes(stored).map(|it| Self(it.into())))
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyType>, (Bound<'py, PyBytes>,))> {
        let stored = run(py, None, None, |_| self.0.to_bytes())?;
        Ok((py.get_type::<Self>(), (PyBytes::new(py, &stored),)))
    }

    #[getter]
    fn states(&self) -> Vec<String> {
        self.0.states.clone()
    }

    #[getter]
    fn variants(&self) -> Vec<String> {
        self.0.groups.names.clone()
    }

    #[getter]
    fn size(&self) -> (usize, usize) {
        (self.0.runs.len(), self.0.runs.steps())
    }

    #[getter]
    fn has_details(&self) -> bool {
        self.0.details.is_some()
    }

    fn runs_table(&self, py: Python<'_>) -> PyResult<PyTable> {
        run(py, None, None, |_| self.0.runs_table().map(PyTable))
    }

    fn turns_table(&self, py: Python<'_>) -> PyResult<PyTable> {
        run(py, None, None, |_| self.0.turns_table().map(PyTable))
    }

    fn events_table(
        &self,
        py: Python<'_>,
        threads: Option<usize>,
        classifier: Py<PyClassifier>,
    ) -> PyResult<PyTable> {
        let classifier = &classifier.get().inner;
        run(py, threads, None, |workers| self.0.events_table(classifier, workers).map(PyTable))
    }

    fn regrouped(&self, py: Python<'_>, by: Option<&str>) -> PyResult<Self> {
        run(py, None, None, |_| self.0.regrouped(by).map(|it| Self(it.into())))
    }

    /// The fields of `markov_fast.archive.archive.RunArrays`.
    fn run_arrays<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (runs, arrays) = (&*self.0.runs, PyDict::new(py));
        arrays.set_item("variant", self.0.groups.of_run.to_pyarray(py))?;
        arrays.set_item("task", runs.task_numbers().into_pyarray(py))?;
        arrays.set_item("steps", Numpy(runs.spans.iter().map(|s| s.len() as i64).collect()))?;
        arrays.set_item("subagent_steps", runs.subagent_steps().into_pyarray(py))?;
        arrays.set_item("end", PyArray1::from_iter(py, runs.ends.iter().map(|&end| end as u8)))?;
        arrays.set_item("limited", runs.limited.to_pyarray(py))?;
        arrays.set_item("exit_status", runs.labels(Column::ExitStatus).of_run.to_pyarray(py))?;
        arrays.set_item("score", runs.numbers(Column::Score).to_pyarray(py))?;
        arrays.set_item("cost_usd", runs.numbers(Column::CostUsd).to_pyarray(py))?;
        arrays.set_item("input_tokens", runs.numbers(Column::InputTokens).to_pyarray(py))?;
        arrays.set_item("output_tokens", runs.numbers(Column::OutputTokens).to_pyarray(py))?;
        Ok(arrays)
    }

    /// By the numbers in `run_arrays`; the first is empty, for runs without one.
    #[getter]
    fn exit_statuses(&self) -> Vec<String> {
        let names = &self.0.runs.labels(Column::ExitStatus).names;
        (0..names.len()).map(|label| names.string(label)).collect()
    }
}
