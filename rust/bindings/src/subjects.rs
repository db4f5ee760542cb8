//! Findings that name an error, a tool or a routine.

use markov_analysis::View;
use markov_analysis::loops::LoopKind;
use markov_analysis::subjects::Topic;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};

use crate::border::{Numpy, to_plain};
use crate::view::PyView;

#[pyfunction]
fn subjects<'py>(py: Python<'py>, view: &PyView) -> PyResult<Bound<'py, PyDict>> {
    let (found, result) = (view.pass(py, View::subjects)?, PyDict::new(py));
    let episodes = found.named.iter().map(|named| {
        let (runs, first, last) =
            named.episodes.iter().map(|it| (it.run, it.first, it.last)).collect();
        (Numpy::<u32>(runs), Numpy::<u32>(first), Numpy::<u32>(last))
    });
    let in_loops = LoopKind::NAMES.into_iter().zip(found.claimed_in_loops.into_iter().map(Numpy));
    result.set_item("tools", to_plain(py, &found.tools)?)?;
    result.set_item("named", to_plain(py, &found.named)?)?;
    result.set_item("episodes", episodes.collect::<Vec<_>>())?;
    result.set_item("has_errors", found.has_errors)?;
    result.set_item("claimed", Numpy(found.claimed))?;
    result.set_item("claimed_in_loops", in_loops.into_py_dict(py)?)?;
    Ok(result)
}

#[pyfunction]
fn common_topics(py: Python<'_>, view: &PyView) -> PyResult<Py<PyAny>> {
    to_plain(py, &view.pass(py, View::common_topics)?)
}

#[pyfunction]
fn occurrences(view: &PyView, topic: &Bound<'_, PyAny>) -> PyResult<Numpy<u32>> {
    let wanted: Topic = pythonize::depythonize(topic)?;
    view.pass(topic.py(), |view, workers| view.occurrences(wanted, workers)).map(Numpy)
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(subjects, module)?)?;
    module.add_function(wrap_pyfunction!(common_topics, module)?)?;
    module.add_function(wrap_pyfunction!(occurrences, module)?)
}
