//! Runs that a filter keeps, and episodes that match a search.

use markov_analysis::find::{CallQuery, Found};
use markov_archive::Archive;
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use crate::archive::PyArchive;
use crate::arrow::PyTable;
use crate::border::{Numpy, run};
use crate::view::PyView;

/// Positions in the view, first steps and last steps. Steps count from 1.
type FoundArrays = (Numpy<u32>, Numpy<u32>, Numpy<u32>);

fn arrays(Found { runs, first, last }: Found) -> FoundArrays {
    (Numpy(runs), Numpy(first), Numpy(last))
}

fn derived(
    py: Python<'_>,
    make: impl FnOnce() -> markov_base::Result<Archive> + Send,
) -> PyResult<PyArchive> {
    run(py, None, None, |_| make().map(|archive| PyArchive(archive.into())))
}

#[pyfunction]
fn narrowed(archive: &PyArchive, rows: PyReadonlyArray1<'_, u32>) -> PyResult<PyArchive> {
    let (py, rows) = (rows.py(), rows.as_slice()?);
    derived(py, || archive.0.narrowed(rows))
}

#[pyfunction]
fn grouped(
    archive: &PyArchive,
    names: Vec<String>,
    of_run: PyReadonlyArray1<'_, u32>,
) -> PyResult<PyArchive> {
    let (py, of_run) = (of_run.py(), of_run.as_slice()?);
    derived(py, || archive.0.grouped(&names, of_run))
}

#[pyfunction]
fn crossed(py: Python<'_>, archive: &PyArchive, columns: Vec<String>) -> PyResult<PyArchive> {
    derived(py, || archive.0.crossed(&columns))
}

#[pyfunction]
fn run_names(archive: &PyArchive, rows: PyReadonlyArray1<'_, u32>) -> PyResult<PyTable> {
    let (py, rows) = (rows.py(), rows.as_slice()?);
    run(py, None, None, |_| archive.0.names_table(rows).map(PyTable))
}

#[pyfunction]
fn own_event_columns(archive: &PyArchive) -> Vec<String> {
    archive.0.own_event_columns()
}

#[pyfunction]
fn with_run_columns(
    py: Python<'_>,
    archive: &PyArchive,
    names: Vec<String>,
) -> PyResult<PyArchive> {
    derived(py, || archive.0.with_run_columns(&names))
}

/// The least number, which is NumPy's NaT, stands for an unknown time.
#[pyfunction]
fn run_times(py: Python<'_>, archive: &PyArchive, column: &str) -> PyResult<Numpy<i64>> {
    let times = run(py, None, None, |_| archive.0.run_times(column))?;
    Ok(Numpy(times.into_iter().map(|time| time.unwrap_or(i64::MIN)).collect()))
}

#[pyfunction]
fn find_pattern(
    py: Python<'_>,
    view: &PyView,
    pattern: &str,
    absent: Vec<String>,
) -> PyResult<FoundArrays> {
    view.pass(py, |view, workers| view.find_pattern(pattern, &absent, workers)).map(arrays)
}

#[pyfunction]
fn find_loops(py: Python<'_>, view: &PyView, kind: &str) -> PyResult<FoundArrays> {
    view.pass(py, |view, workers| view.find_loops(kind, workers)).map(arrays)
}

#[pyfunction]
fn find_calls(
    py: Python<'_>,
    view: &PyView,
    program: Option<&str>,
    input: Option<&str>,
    error: Option<&str>,
) -> PyResult<FoundArrays> {
    let query = CallQuery { program, input, error };
    view.pass(py, |view, workers| view.find_calls(&query, workers)).map(arrays)
}

#[pyfunction]
fn program_names(py: Python<'_>, view: &PyView) -> PyResult<Vec<String>> {
    view.pass(py, |view, w| Ok(view.programs(w)?.map(|it| it.names.clone()).unwrap_or_default()))
}

#[pyfunction]
fn quoted_call(
    view: &PyView,
    run: usize,
    step: usize,
) -> PyResult<Option<(String, String, String)>> {
    Ok(view.view.quoted_call(view.run(run)?, step))
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(narrowed, module)?)?;
    module.add_function(wrap_pyfunction!(grouped, module)?)?;
    module.add_function(wrap_pyfunction!(crossed, module)?)?;
    module.add_function(wrap_pyfunction!(run_names, module)?)?;
    module.add_function(wrap_pyfunction!(own_event_columns, module)?)?;
    module.add_function(wrap_pyfunction!(with_run_columns, module)?)?;
    module.add_function(wrap_pyfunction!(run_times, module)?)?;
    module.add_function(wrap_pyfunction!(find_pattern, module)?)?;
    module.add_function(wrap_pyfunction!(find_loops, module)?)?;
    module.add_function(wrap_pyfunction!(find_calls, module)?)?;
    module.add_function(wrap_pyfunction!(quoted_call, module)?)?;
    module.add_function(wrap_pyfunction!(program_names, module)?)
}
