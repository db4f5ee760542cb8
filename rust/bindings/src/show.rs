//! One run, call by call.

use std::path::PathBuf;

use markov_analysis::show::StepCost;
use markov_archive::NameParts;
use markov_storage::Location;
use pyo3::prelude::*;

use crate::border::{Numpy, run, to_plain};
use crate::store::PyStore;
use crate::view::PyView;

/// The step from 0, its outcome and its error.
type Mishap = (usize, &'static str, String);

#[pyfunction]
fn runs_named(
    py: Python<'_>,
    view: &PyView,
    parts: (Option<String>, Option<String>, Option<String>),
    with_groups: bool,
) -> Numpy<u32> {
    let (run, variant, task) = (parts.0.as_deref(), parts.1.as_deref(), parts.2.as_deref());
    Numpy(py.detach(|| view.view.runs_named(&NameParts { run, task, variant, with_groups })))
}

#[pyfunction]
fn own_variant(view: &PyView, run: usize) -> PyResult<Option<String>> {
    Ok(view.view.own_variant(view.run(run)?))
}

#[pyfunction]
fn calls_of(py: Python<'_>, view: &PyView, run: usize) -> PyResult<Py<PyAny>> {
    let run = view.run(run)?;
    to_plain(py, &py.detach(|| view.view.transcript(run)))
}

#[pyfunction]
fn mishaps(py: Python<'_>, view: &PyView, run: usize, most: usize) -> PyResult<Vec<Mishap>> {
    let run = view.run(run)?;
    Ok(py.detach(|| view.view.mishaps(run, most)))
}

/// The run's rows in the table of turns, each with its price.
#[pyfunction]
fn turns_of(py: Python<'_>, view: &PyView, run: usize) -> PyResult<Vec<(usize, Option<f64>)>> {
    let row = view.run(run)?.row();
    view.pass(py, |view, _| {
        let turns = view.turns()?.into_iter().flat_map(|turns| turns.of_run(row));
        Ok(turns.map(|turn| (turn.row, view.turn_price(turn))).collect())
    })
}

#[pyfunction]
fn step_costs(py: Python<'_>, view: &PyView, run: usize) -> PyResult<Vec<StepCost>> {
    let run = view.run(run)?;
    Ok(py.detach(|| view.view.step_costs(run)))
}

#[pyfunction]
fn aligned(py: Python<'_>, view: &PyView, runs: [usize; 2]) -> PyResult<Vec<(usize, usize)>> {
    let runs = [view.run(runs[0])?, view.run(runs[1])?];
    Ok(py.detach(|| view.view.aligned(runs)))
}

#[pyfunction]
fn reread(
    py: Python<'_>,
    files: Vec<(PathBuf, Option<PyStore>)>,
    id: &str,
    places: Vec<(String, String)>,
) -> PyResult<Py<PyAny>> {
    let words = run(py, Some(1), None, |workers| {
        let mut found = Vec::new();
        for (path, store) in files {
            found.extend(Location::find(&path, store.map(PyStore::shared).as_ref())?);
        }
        markov_sources::trajectories::reread(&found, id, &places, workers)
    })?;
    to_plain(py, &words)
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(runs_named, module)?)?;
    module.add_function(wrap_pyfunction!(own_variant, module)?)?;
    module.add_function(wrap_pyfunction!(calls_of, module)?)?;
    module.add_function(wrap_pyfunction!(mishaps, module)?)?;
    module.add_function(wrap_pyfunction!(turns_of, module)?)?;
    module.add_function(wrap_pyfunction!(step_costs, module)?)?;
    module.add_function(wrap_pyfunction!(aligned, module)?)?;
    module.add_function(wrap_pyfunction!(reread, module)?)
}
