//! Faults of the experiment itself, and why runs failed.

use pyo3::prelude::*;

use crate::archive::PyArchive;
use crate::border::Numpy;
use crate::view::PyView;

/// Variant, junk, whether it comes first, commands, mangled ones, and runs with any.
type ManglingFields = (usize, String, bool, u64, u64, u64);

/// Each run's ending, in the order of `Ending`, and the step with which that began.
#[pyfunction]
fn endings(py: Python<'_>, view: &PyView, may_loop: bool) -> PyResult<(Numpy<u8>, Numpy<u32>)> {
    let found = view.pass(py, |view, workers| view.endings(may_loop, workers))?;
    let (endings, steps) = found.into_iter().map(|(ending, step)| (ending as u8, step)).unzip();
    Ok((Numpy(endings), Numpy(steps)))
}

#[pyfunction]
fn manglings(py: Python<'_>, view: &PyView) -> PyResult<Vec<ManglingFields>> {
    let found = view.pass(py, |view, workers| view.manglings(workers))?.into_iter();
    Ok(found
        .map(|it| (it.variant, it.junk, it.is_before, it.commands, it.mangled, it.runs))
        .collect())
}

#[pyfunction]
fn duplicates(py: Python<'_>, view: &PyView) -> PyResult<Vec<Vec<u32>>> {
    view.pass(py, |view, workers| view.duplicates(workers))
}

#[pyfunction]
fn stated_numbers(py: Python<'_>, archive: &PyArchive, name: &str) -> Option<Numpy<f64>> {
    py.detach(|| archive.0.stated_numbers(name)).map(Numpy)
}

/// The labels, of which the first stands for null, and the position among them of each run's.
#[pyfunction]
fn stated_labels(
    py: Python<'_>,
    archive: &PyArchive,
    name: &str,
) -> Option<(Vec<String>, Numpy<u32>)> {
    let labels = py.detach(|| archive.0.stated_labels(name))?;
    let names = (0..labels.names.len()).map(|label| labels.names.string(label)).collect();
    Some((names, Numpy(labels.of_run)))
}

#[pyfunction]
fn model_identity(model: &str) -> String {
    markov_traces::model_identity(model)
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(endings, module)?)?;
    module.add_function(wrap_pyfunction!(manglings, module)?)?;
    module.add_function(wrap_pyfunction!(duplicates, module)?)?;
    module.add_function(wrap_pyfunction!(stated_numbers, module)?)?;
    module.add_function(wrap_pyfunction!(stated_labels, module)?)?;
    module.add_function(wrap_pyfunction!(model_identity, module)?)
}
