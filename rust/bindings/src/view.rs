//! A view of an archive's runs, and what is measured in them.

use std::collections::HashMap;

use markov_analysis::loops::{LoopKind, Roles};
use markov_analysis::resample::TaskSample;
use markov_analysis::{RunRef, View};
use markov_archive::{Cell, Counts};
use markov_base::Workers;
use numpy::ndarray::ArrayView1;
use numpy::{IntoPyArray, PyArray1, PyArray3, PyArrayMethods, PyReadonlyArray1};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};

use crate::archive::PyArchive;
use crate::border::{Numpy, run};
use crate::monitor::RoleStates;
use crate::resample::PyTaskSample;
use crate::taxonomy::PyClassifier;

/// Kind, first step, last step, laps and call.
type QuotedEpisode = (&'static str, u32, u32, u32, Option<String>);
/// Tool, input and count.
type Common = (String, String, u64);
/// Tool, input, source file and position in it.
type CallFields = (String, String, String, String);
/// Sources, targets and counts.
type CellArrays = (Numpy<u32>, Numpy<u32>, Numpy<u64>);
/// The states, and each variant's cells.
pub type CountArrays = (Vec<String>, Vec<(String, CellArrays)>);

fn cell_arrays(cells: &[Cell]) -> CellArrays {
    let (from, to, count) = cells.iter().map(|cell| (cell.from, cell.to, cell.count)).collect();
    (Numpy(from), Numpy(to), Numpy(count))
}

pub fn count_arrays(counts: Counts) -> CountArrays {
    let groups = counts.groups.into_iter().map(|(name, cells)| (name, cell_arrays(&cells)));
    (counts.states, groups.collect())
}

#[pyclass(frozen, name = "View", module = "markov_fast._core")]
pub struct PyView {
    pub(crate) view: View,
    threads: Option<usize>,
}

impl PyView {
    pub(crate) fn pass<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&View, &Workers<'_>) -> markov_base::Result<T> + Send,
    ) -> PyResult<T> {
        run(py, self.threads, None, |workers| work(&self.view, workers))
    }

    pub(crate) fn run(&self, at: usize) -> PyResult<RunRef<'_>> {
        self.view.run(at).ok_or_else(no_such_run)
    }
}

fn no_such_run() -> PyErr {
    PyIndexError::new_err("no such run")
}

#[pymethods]
impl PyView {
    #[new]
    fn new(
        archive: &PyArchive,
        roles: RoleStates,
        threads: Option<usize>,
        namer: Option<&PyClassifier>,
    ) -> Self {
        let namer = namer.map(|it| it.inner.clone());
        Self { view: View::new(archive.0.clone(), &Roles::new(roles), namer), threads }
    }

    fn narrowed(&self, runs: PyReadonlyArray1<'_, u32>) -> PyResult<Self> {
        let view = self.view.narrowed(runs.as_slice()?).ok_or_else(no_such_run)?;
        Ok(Self { view, threads: self.threads })
    }

    fn rows(&self) -> Numpy<u32> {
        Numpy(self.view.rows().to_vec())
    }

    fn keys(&self, py: Python<'_>) -> PyResult<Numpy<u64>> {
        self.pass(py, |view, w| view.of_each_run(w, |run| run.key())).map(Numpy)
    }

    fn rounds(&self, py: Python<'_>) -> PyResult<Numpy<u32>> {
        self.pass(py, View::rounds).map(Numpy)
    }

    fn surprise(&self, py: Python<'_>) -> PyResult<Numpy<f64>> {
        self.pass(py, View::surprise).map(Numpy)
    }

    fn steps_in(&self, py: Python<'_>, states: Vec<u16>) -> PyResult<Numpy<u32>> {
        self.pass(py, |view, w| view.steps_in(&states, w)).map(Numpy)
    }

    fn knowledge_reads(&self, py: Python<'_>, globs: Vec<String>) -> PyResult<Option<Numpy<u32>>> {
        Ok(self.pass(py, |view, w| view.knowledge_reads(&globs, w))?.map(Numpy))
    }

    fn held_out_losses(&self, units: PyReadonlyArray1<'_, u32>) -> PyResult<Vec<Numpy<f64>>> {
        let (py, units) = (units.py(), units.as_slice()?);
        let losses = self.pass(py, |view, w| view.held_out_losses(units, w))?;
        Ok(losses.into_iter().map(Numpy).collect())
    }

    fn survey<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let survey = self.pass(py, View::survey)?;
        let shape = [survey.names.len(), self.view.rows().len()];
        let columns = survey.columns.into_pyarray(py).reshape(shape)?.try_iter()?.flatten();
        let picodollars = LoopKind::NAMES.iter().zip(survey.picodollars);
        let (found, (runs, states)) = (survey.totals.into_py_dict(py)?, survey.errors);
        found.set_item("columns", survey.names.iter().zip(columns).into_py_dict(py)?)?;
        found.set_item("errors", (runs.into_pyarray(py), states.into_pyarray(py)))?;
        found.set_item("picodollars", picodollars.into_py_dict(py)?)?;
        Ok(found)
    }

    fn counts(&self, py: Python<'_>) -> PyResult<CountArrays> {
        Ok(count_arrays(self.pass(py, View::counts)?))
    }

    fn context_counts(
        &self,
        py: Python<'_>,
        order: usize,
    ) -> PyResult<(Vec<Vec<u16>>, CellArrays)> {
        let (contexts, cells) = self.pass(py, |view, w| view.context_counts(order, w))?;
        Ok((contexts, cell_arrays(&cells)))
    }

    fn transitions<'py>(
        &self,
        units: PyReadonlyArray1<'py, u32>,
        weights: PyReadonlyArray1<'py, f64>,
        size: usize,
        groups: Vec<u16>,
        cut: Option<usize>,
    ) -> PyResult<Bound<'py, PyArray3<f64>>> {
        let (py, cut) = (units.py(), cut.unwrap_or(usize::MAX));
        let pooling = (units.as_slice()?, weights.as_slice()?, size);
        Ok(self.pass(py, |view, w| view.transitions(pooling, &groups, cut, w))?.into_pyarray(py))
    }

    fn task_sample(&self, py: Python<'_>) -> PyResult<(PyTaskSample, Vec<u16>)> {
        self.pass(py, TaskSample::of).map(|(sample, codes)| (PyTaskSample(sample), codes))
    }

    fn commonest_calls(&self, py: Python<'_>, state: u16, most: usize) -> PyResult<Vec<Common>> {
        self.pass(py, |view, w| view.commonest_calls(state, most, w))
    }

    fn state_codes<'py>(
        this: &Bound<'py, Self>,
    ) -> (Bound<'py, PyArray1<u16>>, Numpy<i64>, Numpy<i64>) {
        let view = &this.get().view;
        let events = ArrayView1::from(view.events());
        // SAFETY: the array keeps `this` alive, which is frozen, so its events never move or change.
        let codes = unsafe { PyArray1::borrow_from_array(&events, this.clone().into_any()) };
        codes.readwrite().make_nonwriteable();
        let spans = view.runs().map(RunRef::span);
        let (starts, ends) = spans.map(|span| (span.start as i64, span.end as i64)).unzip();
        (codes, Numpy(starts), Numpy(ends))
    }

    fn first_with_each_move(&self, py: Python<'_>, states: Vec<u16>, most: usize) -> Vec<u32> {
        py.detach(|| self.view.first_with_each_move(&states, most))
    }

    fn names_of(&self, run: usize) -> PyResult<(String, Option<String>)> {
        Ok(self.run(run)?.names())
    }

    fn episodes(&self, run: usize) -> PyResult<Vec<QuotedEpisode>> {
        let episodes = self.run(run)?.episodes().into_iter();
        Ok(episodes.map(|(it, call)| (it.kind.name(), it.first, it.last, it.laps, call)).collect())
    }

    fn spans(&self, run: usize) -> PyResult<HashMap<&str, (u32, u32)>> {
        Ok(self.run(run)?.spans().collect())
    }

    fn failed_steps(&self, run: usize) -> PyResult<Vec<u32>> {
        Ok(self.run(run)?.failed_steps())
    }

    fn calls(&self, run: usize, most: usize, width: usize) -> PyResult<Option<Vec<CallFields>>> {
        let cut = |input: String| input.chars().take(width).collect();
        Ok(self.run(run)?.calls(0..most).map(|calls| {
            calls.map(|it| (it.tool, cut(it.input), it.source_file, it.source_position)).collect()
        }))
    }
}
