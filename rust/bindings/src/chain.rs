//! The solver, for `markov_fast.Chain`.

use markov_solve::{Chain, Matrix, Shortfall};
use numpy::{
    IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2,
    PyUntypedArrayMethods, ToPyArray,
};
use pyo3::prelude::*;

use crate::border::{Numpy, run, to_python};

type Vector<'py, T = f64> = Bound<'py, PyArray1<T>>;
type Floats<'py> = PyReadonlyArray1<'py, f64>;
type Grid<'py> = Bound<'py, PyArray2<f64>>;
type Csr<'py> = (Vector<'py, u32>, Vector<'py, u32>, Vector<'py>);

/// Arrays in C order: a table, or a width and compressed rows.
#[derive(FromPyObject)]
enum MatrixArrays<'py> {
    Dense(PyReadonlyArray2<'py, f64>),
    Sparse(usize, PyReadonlyArray1<'py, u32>, PyReadonlyArray1<'py, u32>, Floats<'py>),
}

impl MatrixArrays<'_> {
    fn copy(&self) -> PyResult<Matrix> {
        match self {
            Self::Dense(cells) => {
                Ok(Matrix::from_dense(cells.shape()[0], cells.shape()[1], cells.as_slice()?))
            }
            Self::Sparse(width, offsets, columns, values) => {
                let (offsets, columns) = (offsets.as_slice()?, columns.as_slice()?);
                Matrix::from_rows(*width, offsets, columns, values.as_slice()?).map_err(to_python)
            }
        }
    }
}

fn namer(name: &Bound<'_, PyAny>) -> impl Fn(usize) -> String {
    move |at| name.call1((at,)).map_or_else(|_| at.to_string(), |label| label.to_string())
}

fn rows<'py>(py: Python<'py>, matrix: &Matrix) -> Csr<'py> {
    let Matrix { offsets, columns, values, .. } = matrix;
    (offsets.to_pyarray(py), columns.to_pyarray(py), values.to_pyarray(py))
}

#[pyclass(name = "Solver", module = "markov_fast._core", frozen)]
pub struct PySolver {
    chain: Chain,
    #[pyo3(get)]
    shortfall: Option<Shortfall>,
}

#[pymethods]
impl PySolver {
    #[new]
    fn new(q: MatrixArrays<'_>, r: MatrixArrays<'_>, name: &Bound<'_, PyAny>) -> PyResult<Self> {
        let (chain, shortfall) =
            Chain::new(q.copy()?, r.copy()?, &namer(name)).map_err(to_python)?;
        Ok(Self { chain, shortfall })
    }

    #[staticmethod]
    fn check_start(start: Floats<'_>, name: &Bound<'_, PyAny>) -> PyResult<Numpy<f64>> {
        let mut start = start.to_vec()?;
        markov_solve::check_start(&mut start, &namer(name)).map_err(to_python)?;
        Ok(Numpy(start))
    }

    fn q<'py>(&self, py: Python<'py>) -> Csr<'py> {
        rows(py, self.chain.q())
    }

    fn r<'py>(&self, py: Python<'py>) -> Csr<'py> {
        rows(py, self.chain.r())
    }

    fn outlook<'py>(&self, py: Python<'py>, with_ends: bool) -> PyResult<Grid<'py>> {
        let (cells, width) = run(py, None, None, |workers| self.chain.outlook(with_ends, workers))?;
        cells.into_pyarray(py).reshape([self.chain.q().height(), width])
    }

    fn visits(&self, start: Floats<'_>) -> PyResult<Numpy<f64>> {
        let (py, start) = (start.py(), start.to_vec()?);
        run(py, None, None, |workers| self.chain.visits(&start, workers)).map(Numpy)
    }

    fn fundamental<'py>(&self, py: Python<'py>) -> PyResult<Grid<'py>> {
        let cells = run(py, None, None, |workers| self.chain.fundamental(workers))?;
        cells.into_pyarray(py).reshape([self.chain.q().height(); 2])
    }
}
