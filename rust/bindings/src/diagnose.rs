//! What diagnosis measures in an archive's runs.

use std::collections::HashMap;

use markov_analysis::diagnose::{Examiner, surprise};
use markov_analysis::loops::Roles;
use numpy::ndarray::ArrayView1;
use numpy::{IntoPyArray, PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::archive::PyArchive;
use crate::call::{run, to_json};

type Array<'py, T> = Bound<'py, PyArray1<T>>;
type Numbers<'py> = PyReadonlyArray1<'py, u32>;
/// The names of the columns, their values, the errors, and the totals as JSON.
type SurveyFields<'py> = (Vec<String>, Array<'py, u32>, (Array<'py, u32>, Array<'py, u16>), String);

#[pyclass(frozen, name = "Examiner", module = "markov_fast._core")]
pub struct PyExaminer {
    inner: Examiner,
    threads: Option<usize>,
}

#[pymethods]
impl PyExaminer {
    #[new]
    fn new(
        py: Python<'_>,
        archive: &PyArchive,
        roles: HashMap<String, Vec<String>>,
        threads: Option<usize>,
    ) -> Self {
        Self { inner: py.detach(|| Examiner::new(archive.0.clone(), &Roles::new(roles))), threads }
    }

    fn survey<'py>(&self, runs: Numbers<'py>) -> PyResult<SurveyFields<'py>> {
        let (py, runs) = (runs.py(), runs.as_slice()?);
        let survey = run(py, self.threads, None, |workers| self.inner.survey(runs, workers))?;
        let errors = (survey.errors.0.into_pyarray(py), survey.errors.1.into_pyarray(py));
        Ok((survey.names, survey.columns.into_pyarray(py), errors, to_json(&survey.totals)?))
    }

    /// As JSON.
    fn evidence(&self, run: u32) -> PyResult<String> {
        to_json(&self.inner.evidence(run))
    }

    fn keys<'py>(&self, runs: Numbers<'py>) -> PyResult<Array<'py, u64>> {
        Ok(self.inner.keys(runs.as_slice()?).into_pyarray(runs.py()))
    }

    fn knowledge_reads<'py>(
        &self,
        runs: Numbers<'py>,
        globs: Vec<String>,
    ) -> PyResult<Option<Array<'py, u32>>> {
        let (py, runs) = (runs.py(), runs.as_slice()?);
        let reads = run(py, self.threads, None, |w| self.inner.knowledge_reads(runs, &globs, w))?;
        Ok(reads.map(|reads| reads.into_pyarray(py)))
    }

    fn held_out_losses<'py>(
        &self,
        runs: Numbers<'py>,
        units: Numbers<'py>,
    ) -> PyResult<Vec<Array<'py, f64>>> {
        let (py, runs, units) = (runs.py(), runs.as_slice()?, units.as_slice()?);
        let losses = run(py, self.threads, None, |w| self.inner.held_out_losses(runs, units, w))?;
        Ok(losses.into_iter().map(|of_order| of_order.into_pyarray(py)).collect())
    }
}

#[pyfunction]
pub fn run_surprise<'py>(
    archive: &Bound<'py, PyArchive>,
    threads: Option<usize>,
) -> PyResult<Array<'py, f64>> {
    let (py, archive) = (archive.py(), &archive.get().0);
    Ok(run(py, threads, None, |workers| surprise(archive, workers))?.into_pyarray(py))
}

/// A read-only view of every event's state, and where each run starts and stops in it.
#[pyfunction]
pub fn state_codes<'py>(
    archive: &Bound<'py, PyArchive>,
) -> (Array<'py, u16>, Array<'py, i64>, Array<'py, i64>) {
    let (py, inner) = (archive.py(), &archive.get().0);
    let view = ArrayView1::from(&inner.events.states);
    // SAFETY: the array keeps `archive` alive, which is frozen, so its events never move or change.
    let codes = unsafe { PyArray1::borrow_from_array(&view, archive.clone().into_any()) };
    codes.readwrite().make_nonwriteable();
    let spans = || inner.runs.spans.iter();
    let starts = PyArray1::from_iter(py, spans().map(|span| i64::from(span.start)));
    (codes, starts, PyArray1::from_iter(py, spans().map(|span| i64::from(span.end))))
}
