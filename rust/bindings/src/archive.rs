//! The archive, and what is read off it.

use markov_analysis::sums::{self, Pooling};
use markov_archive::Archive;
use markov_archive::Column;
use markov_archive::{Cell, Counts, count_contexts};
use numpy::{IntoPyArray, PyArray1, PyArray3, PyReadonlyArray1, ToPyArray};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyType};

use crate::arrow::PyTable;
use crate::call::{run, to_json};

/// Sources, targets and counts.
type CellArrays<'py> =
    (Bound<'py, PyArray1<u32>>, Bound<'py, PyArray1<u32>>, Bound<'py, PyArray1<u64>>);
/// The states, and each variant's cells.
pub type CountArrays<'py> = (Vec<String>, Vec<(String, CellArrays<'py>)>);

/// The fields of a [`Pooling`].
type PoolingArrays<'py> =
    (PyReadonlyArray1<'py, u32>, PyReadonlyArray1<'py, u32>, PyReadonlyArray1<'py, f64>, usize);

fn cell_arrays<'py>(py: Python<'py>, cells: &[Cell]) -> CellArrays<'py> {
    (
        PyArray1::from_iter(py, cells.iter().map(|cell| cell.from)),
        PyArray1::from_iter(py, cells.iter().map(|cell| cell.to)),
        PyArray1::from_iter(py, cells.iter().map(|cell| cell.count)),
    )
}

pub fn count_arrays(py: Python<'_>, counts: Counts) -> CountArrays<'_> {
    let groups = counts.groups.into_iter().map(|(name, cells)| (name, cell_arrays(py, &cells)));
    (counts.states, groups.collect())
}

#[pyclass(frozen, name = "Archive", module = "markov_fast._core")]
pub struct PyArchive(pub Archive);

#[pymethods]
impl PyArchive {
    #[new]
    fn new(py: Python<'_>, stored: &[u8]) -> PyResult<Self> {
        run(py, None, None, |_| Archive::from_bytes(stored).map(Self))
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
        (self.0.runs.len(), self.0.events.states.len())
    }

    #[getter]
    fn has_details(&self) -> bool {
        self.0.details.is_some()
    }

    fn runs_table(&self, py: Python<'_>) -> PyResult<PyTable> {
        run(py, None, None, |_| self.0.runs_table().map(PyTable))
    }

    fn events_table(&self, py: Python<'_>, threads: Option<usize>) -> PyResult<PyTable> {
        run(py, threads, None, |workers| self.0.events_table(workers).map(PyTable))
    }

    fn regrouped(&self, py: Python<'_>, by: Option<&str>) -> PyResult<Self> {
        run(py, None, None, |_| self.0.regrouped(by).map(Self))
    }

    /// The fields of `markov_fast.archive.archive.RunArrays`.
    fn run_arrays<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (runs, arrays) = (&*self.0.runs, PyDict::new(py));
        arrays.set_item("variant", self.0.groups.of_run.to_pyarray(py))?;
        arrays.set_item("task", runs.task_numbers().into_pyarray(py))?;
        arrays.set_item(
            "steps",
            PyArray1::from_iter(py, runs.spans.iter().map(|s| s.len() as i64)),
        )?;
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

    fn counts<'py>(&self, py: Python<'py>, threads: Option<usize>) -> PyResult<CountArrays<'py>> {
        Ok(count_arrays(py, run(py, threads, None, |workers| Counts::of(&self.0, workers))?))
    }

    fn context_counts<'py>(
        &self,
        py: Python<'py>,
        variant: u32,
        order: usize,
    ) -> PyResult<(Vec<Vec<u16>>, CellArrays<'py>)> {
        let (contexts, cells) =
            run(py, None, None, |w| count_contexts(&self.0, variant, order, w))?;
        Ok((contexts, cell_arrays(py, &cells)))
    }

    fn rounds<'py>(
        &self,
        py: Python<'py>,
        checks: Vec<u16>,
        changes: Vec<u16>,
        threads: Option<usize>,
    ) -> PyResult<Bound<'py, PyArray1<u32>>> {
        Ok(run(py, threads, None, |w| sums::rounds(&self.0, &checks, &changes, w))?
            .into_pyarray(py))
    }

    fn steps_in<'py>(
        &self,
        py: Python<'py>,
        states: Vec<u16>,
        threads: Option<usize>,
    ) -> PyResult<Bound<'py, PyArray1<u32>>> {
        Ok(run(py, threads, None, |w| sums::steps_in(&self.0, &states, w))?.into_pyarray(py))
    }

    fn pooled_transitions<'py>(
        &self,
        py: Python<'py>,
        pooling: PoolingArrays<'py>,
        groups: Vec<u16>,
        cut: Option<usize>,
        threads: Option<usize>,
    ) -> PyResult<Bound<'py, PyArray3<f64>>> {
        let pooling = Pooling {
            runs: pooling.0.as_slice()?,
            units: pooling.1.as_slice()?,
            weights: pooling.2.as_slice()?,
            size: pooling.3,
            cut,
        };
        let sums = run(py, threads, None, |w| sums::transitions(&self.0, &pooling, &groups, w))?;
        Ok(sums.into_pyarray(py))
    }

    /// The run's id and task.
    fn names_of(&self, run: usize) -> (String, Option<String>) {
        let task = self
            .0
            .runs
            .labels(Column::TaskId)
            .get(run)
            .map(|task| String::from_utf8_lossy(task).into());
        (self.0.runs.ids.string(run), task)
    }

    /// As JSON.
    fn commonest_calls(&self, py: Python<'_>, state: u16, most: usize) -> PyResult<String> {
        to_json(&run(py, None, None, |workers| self.0.commonest_calls(state, most, workers))?)
    }
}
