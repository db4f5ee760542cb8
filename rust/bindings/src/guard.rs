//! The loop guard: one event of a live session, and the replay.

use markov_analysis::guard::{Arrival, Stop};
use markov_analysis::loops::{LoopKind, Roles};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::border::{Numpy, to_plain, to_python};
use crate::monitor::RoleStates;
use crate::taxonomy::PyClassifier;
use crate::view::PyView;

/// Runs, steps and dollars saved by rule and group; each run's warnings and cost; steps with output;
/// and runs whose cost is spread.
type ReplayFields = (Vec<Vec<(u64, u64, f64)>>, Numpy<u32>, Numpy<f64>, u64, u64);

#[pyclass(frozen, name = "HookEvent", module = "markov_fast._core")]
struct PyHookEvent(markov_traces::HookEvent);

#[pymethods]
impl PyHookEvent {
    #[staticmethod]
    fn parse(text: &[u8]) -> Option<Self> {
        markov_traces::HookEvent::parse(text).map(Self)
    }

    #[getter]
    fn name(&self) -> &str {
        &self.0.name
    }

    #[getter]
    fn session(&self) -> u64 {
        self.0.session
    }

    #[getter]
    fn is_prompt(&self) -> bool {
        self.0.call.is_none()
    }

    fn arrival(&self, classifier: &PyClassifier, roles: RoleStates) -> PyResult<PyArrival> {
        let call = self.0.call.as_ref().ok_or_else(|| PyValueError::new_err("it has no call"))?;
        Arrival::new(call, &classifier.inner, &Roles::new(roles)).map(PyArrival).map_err(to_python)
    }
}

#[pyclass(frozen, name = "Arrival", module = "markov_fast._core")]
struct PyArrival(Arrival);

#[pymethods]
impl PyArrival {
    fn after(&self, py: Python<'_>, state: &[u8]) -> PyResult<(Py<PyBytes>, Py<PyAny>)> {
        let (state, notice) = self.0.after(state).map_err(to_python)?;
        Ok((PyBytes::new(py, &state).unbind(), to_plain(py, &notice)?))
    }
}

fn stop((kind, limit): (String, f64)) -> PyResult<Stop> {
    let loops = [LoopKind::Failure, LoopKind::Degenerate, LoopKind::Friction];
    match (kind.as_str(), loops.into_iter().find(|it| it.name() == kind)) {
        (_, Some(kind)) => Ok(Stop::Warned(kind, limit as usize)),
        ("max_steps", _) => Ok(Stop::Steps(limit as usize)),
        ("max_cost", _) => Ok(Stop::Dollars(limit)),
        _ => Err(PyValueError::new_err("no such rule")),
    }
}

#[pyfunction]
fn replay_guard(
    py: Python<'_>,
    view: &PyView,
    rules: Vec<(String, f64)>,
    groups: &[u8],
    count: usize,
) -> PyResult<ReplayFields> {
    if groups.len() != view.view.rows().len() || groups.iter().any(|&it| usize::from(it) >= count) {
        return Err(PyValueError::new_err("the groups do not fit the runs"));
    }
    let rules = rules.into_iter().map(stop).collect::<PyResult<Vec<_>>>()?;
    let found = view.pass(py, |view, workers| view.replay(&rules, (groups, count), workers))?;
    let saved = found.saved.iter().map(|it| it.iter().map(|it| (it.runs, it.steps, it.usd)));
    let saved = saved.map(Vec::from_iter).collect();
    let (warnings, costs) = (Numpy(found.warnings), Numpy(found.costs));
    Ok((saved, warnings, costs, found.steps_with_output, found.spread_runs))
}

/// Each one's kind, the loop's first step, its own step, and laps. Steps count from 1.
#[pyfunction]
fn guard_warnings(view: &PyView, run: usize) -> PyResult<Vec<(&'static str, usize, usize, u32)>> {
    let warnings = view.run(run)?.warnings().into_iter();
    Ok(warnings
        .map(|(at, it)| (it.kind.name(), at + 2 - it.steps as usize, at + 1, it.laps))
        .collect())
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyHookEvent>()?;
    module.add_class::<PyArrival>()?;
    module.add_function(wrap_pyfunction!(replay_guard, module)?)?;
    module.add_function(wrap_pyfunction!(guard_warnings, module)?)
}
