//! Bootstrap samples and permutations.

use markov_analysis::draws::Draws;
use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::call::run;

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
pub fn shuffled(py: Python<'_>, count: u32, seed: u64) -> Bound<'_, PyArray1<u32>> {
    markov_base::random::shuffled(count, seed).into_pyarray(py)
}
