//! Bootstrap samples and permutations, and the bootstrap of a chain.

use markov_analysis::draws::Draws;
use markov_analysis::resample::{Replicates, TaskSample};
use numpy::prelude::*;
use numpy::{PyArray2, PyReadonlyArray2, PyReadonlyArray3};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::border::{Numpy, run, to_python};

#[pyclass(frozen, name = "Draws", module = "markov_fast._core")]
pub struct PyDraws(Draws);

#[pymethods]
impl PyDraws {
    #[staticmethod]
    fn bootstrap(py: Python<'_>, groups: Vec<usize>, replicates: usize, seed: u64) -> Self {
        Self(py.detach(|| Draws::bootstrap(&groups, replicates, seed)))
    }

    #[staticmethod]
    fn permutations(
        py: Python<'_>,
        strata: Vec<(usize, usize)>,
        replicates: usize,
        seed: u64,
    ) -> Self {
        Self(py.detach(|| Draws::permutations(&strata, replicates, seed)))
    }

    #[staticmethod]
    fn flips(py: Python<'_>, units: usize, replicates: usize, seed: u64) -> Self {
        Self(py.detach(|| Draws::flips(units, replicates, seed)))
    }

    fn sums<'py>(
        &self,
        py: Python<'py>,
        values: PyReadonlyArray2<'py, f64>,
        threads: Option<usize>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let values = values.as_array();
        if values.nrows() != self.0.units() {
            return Err(PyValueError::new_err("values must have a row for each unit"));
        }
        Ok(run(py, threads, None, |workers| self.0.sums(values, workers))?.into_pyarray(py))
    }
}

#[pyfunction]
pub fn shuffled(count: u32, seed: u64) -> Numpy<u32> {
    Numpy(markov_base::random::shuffled(count, seed))
}

/// Steps and P(success): a row for each replicate, a column for each state and then START.
type Figures<'py> = (Bound<'py, PyArray2<f64>>, Bound<'py, PyArray2<f64>>);

#[pyclass(name = "TaskSample", module = "markov_fast._core", frozen)]
pub struct PyTaskSample(pub TaskSample);

#[pymethods]
impl PyTaskSample {
    #[new]
    fn new(counts: PyReadonlyArray3<'_, f32>) -> PyResult<Self> {
        let states = counts.shape()[1] - 1;
        let ends = counts.shape()[2] - states;
        TaskSample::from_tables(counts.as_slice()?, states, ends).map(Self).map_err(to_python)
    }

    #[getter]
    fn support(&self) -> Vec<u32> {
        self.0.support.clone()
    }

    fn estimate<'py>(&self, py: Python<'py>) -> PyResult<Figures<'py>> {
        self.figures(py, self.0.estimate())
    }

    fn resample<'py>(
        &self,
        py: Python<'py>,
        count: usize,
        seed: u64,
        threads: Option<usize>,
    ) -> PyResult<Figures<'py>> {
        self.figures(py, run(py, threads, None, |w| self.0.resample(count, seed, w))?)
    }
}

impl PyTaskSample {
    fn figures<'py>(&self, py: Python<'py>, replicates: Replicates) -> PyResult<Figures<'py>> {
        let width = self.0.support.len();
        let shape = [replicates.steps.len() / width, width];
        let table = |values: Vec<f64>| values.into_pyarray(py).reshape(shape);
        Ok((table(replicates.steps)?, table(replicates.success)?))
    }
}
