//! Compiled taxonomies, and Python functions that act as one.

use std::sync::{Arc, Mutex};

use markov_base::secrets::masked;
use markov_base::{Fault, Kind};
use markov_classify::{Calls, Classifier, Function, Scratch};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::border::{from_python, to_python};

/// State, traits, the matching rule, its action, and the deciding part of a command.
type ReasonFields = (String, u8, Option<usize>, Option<String>, Option<String>);

#[pyclass(name = "Classifier", module = "markov_fast._core", frozen)]
pub struct PyClassifier {
    pub inner: Arc<Classifier>,
    /// Keeps the automata from one single call to the next.
    scratch: Mutex<Scratch>,
}

impl PyClassifier {
    fn with_scratch<T>(&self, ask: impl FnOnce(&mut Scratch) -> T) -> T {
        // Never wait: the holder may be waiting for the GIL, or be lost in a fork.
        match self.scratch.try_lock() {
            Ok(mut scratch) => ask(&mut scratch),
            Err(_) => ask(&mut Scratch::default()),
        }
    }
}

#[pymethods]
impl PyClassifier {
    #[new]
    #[pyo3(signature = (spec, function=None))]
    fn new(spec: &str, function: Option<Py<PyAny>>) -> PyResult<Self> {
        let function = function.map(|it| Box::new(PythonFunction(it)) as Box<dyn Function>);
        let inner = Classifier::new(spec, function).map_err(to_python)?.into();
        Ok(Self { inner, scratch: Mutex::default() })
    }

    fn reason(
        &self,
        tool: &Bound<'_, PyString>,
        input: &Bound<'_, PyString>,
        with_part: bool,
    ) -> PyResult<ReasonFields> {
        let (tool, input) = (tool.to_string_lossy(), input.to_string_lossy());
        let ask = |scratch: &mut Scratch| {
            self.inner.reason(tool.as_bytes(), input.as_bytes(), scratch, with_part)
        };
        let reason = self.with_scratch(ask).map_err(to_python)?;
        Ok((reason.state, reason.traits, reason.rule, reason.action, reason.part))
    }

    /// The program, the path, and whether the call is a search.
    fn target(
        &self,
        tool: &Bound<'_, PyString>,
        input: &Bound<'_, PyString>,
    ) -> (String, Option<String>, bool) {
        let (tool, input) = (tool.to_string_lossy(), input.to_string_lossy());
        let target =
            self.with_scratch(|it| self.inner.target(tool.as_bytes(), input.as_bytes(), it));
        (target.program, target.path, target.is_search)
    }
}

struct PythonFunction(Py<PyAny>);

fn text<'py>(py: Python<'py>, bytes: &[u8]) -> Bound<'py, PyString> {
    PyString::new(py, &String::from_utf8_lossy(bytes))
}

#[derive(Debug, thiserror::Error)]
#[error("the taxonomy function, given tool {tool:?} and input {input:?}, {did}")]
struct FailedFunction {
    tool: String,
    input: String,
    did: Misdeed,
}

#[derive(Debug, thiserror::Error)]
enum Misdeed {
    #[error("raised {0}")]
    Raised(PyErr),
    #[error("returned {}. Return the name of a state, or None for the fallback.", shown(.0))]
    Returned(Py<PyAny>),
}

fn shown(value: &Py<PyAny>) -> String {
    Python::attach(|py| format!("{:?}", value.bind(py)))
}

fn failure(tool: &[u8], input: &[u8], did: Misdeed) -> PyErr {
    let tool = String::from_utf8_lossy(tool).into_owned();
    let input = masked(&String::from_utf8_lossy(input)).chars().take(200).collect();
    to_python(Fault::new(Kind::Taxonomy, FailedFunction { tool, input, did }))
}

impl Function for PythonFunction {
    fn name_states(
        &self,
        calls: &Calls<'_>,
        wanted: &[usize],
        found: &mut dyn FnMut(Option<&str>) -> markov_base::Result<()>,
    ) -> markov_base::Result<()> {
        Python::attach(|py| {
            let tools: Vec<_> = calls.tool_names.iter().map(|name| text(py, name)).collect();
            wanted.iter().try_for_each(|&call| {
                let (tool, input) = (calls.tools[call] as usize, calls.inputs[call]);
                let fail = |did| failure(calls.tool_names[tool], input, did);
                let state = self.0.bind(py).call1((&tools[tool], text(py, input)));
                let state = state.map_err(|raised| {
                    if !raised.is_instance_of::<PyException>(py) {
                        return from_python(raised);
                    }
                    let named = fail(Misdeed::Raised(raised.clone_ref(py)));
                    named.set_cause(py, Some(raised));
                    from_python(named)
                })?;
                if state.is_none() {
                    return found(None);
                }
                match state.cast::<PyString>().ok().and_then(|name| name.to_str().ok()) {
                    Some(name) if !name.is_empty() => found(Some(name)),
                    _ => Err(from_python(fail(Misdeed::Returned(state.unbind())))),
                }
            })
        })
    }
}
