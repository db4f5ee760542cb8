//! The loop finder, fed live.

use std::collections::HashMap;
use std::sync::Mutex;

use markov_analysis::loops::{Monitor, Roles};
use markov_base::parallel::lock;
use pyo3::prelude::*;
use pyo3::types::PyString;

/// The states of each role.
pub type RoleStates = HashMap<String, Vec<String>>;
/// Kind, first step, last step and laps.
type EpisodeFields = (&'static str, u32, u32, u32);

#[pyclass(frozen, name = "Monitor", module = "markov_fast._core")]
pub struct PyMonitor(Mutex<Monitor>);

#[pymethods]
impl PyMonitor {
    #[new]
    fn new(roles: RoleStates) -> Self {
        Self(Mutex::new(Monitor::new(Roles::new(roles))))
    }

    fn observe(
        &self,
        tool: &Bound<'_, PyString>,
        input: &Bound<'_, PyString>,
        state: &str,
        traits: u8,
        is_error: Option<bool>,
        output: Option<&Bound<'_, PyString>>,
    ) -> Option<EpisodeFields> {
        let (tool, input) = (tool.to_string_lossy(), input.to_string_lossy());
        let output = output.map(|output| output.to_string_lossy());
        let found =
            lock(&self.0).observe((&tool, &input), (state, traits), is_error, output.as_deref())?;
        Some((found.kind.name(), found.first, found.last, found.laps))
    }
}
