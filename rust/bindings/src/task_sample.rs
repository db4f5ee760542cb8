//! The bootstrap of a chain.

use markov_analysis::resample::{Replicates, TaskSample};
use numpy::{IntoPyArray, PyArray2, PyArrayMethods, PyReadonlyArray3, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::call::{run, to_python};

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
        self.0.support().to_vec()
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
        let width = self.0.support().len();
        let shape = [replicates.steps.len() / width, width];
        let table = |values: Vec<f64>| values.into_pyarray(py).reshape(shape);
        Ok((table(replicates.steps)?, table(replicates.success)?))
    }
}
