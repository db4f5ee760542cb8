//! The benchmark's measure of the serial share.

use pyo3::prelude::*;

/// Calls `work()`, and gives the seconds of it that more cores would have shared.
#[pyfunction]
pub fn shared_seconds(work: &Bound<'_, PyAny>) -> PyResult<f64> {
    let (result, shared) = markov_base::gauge::gauged(|| work.call0());
    result.map(|_| shared.as_secs_f64())
}
