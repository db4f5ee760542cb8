//! The router, its decisions, and the outcomes that it learns from.

use std::borrow::Cow;
use std::sync::{Arc, Mutex};

use markov_base::parallel::lock;
use markov_route::{Decision, Examples, Guess, Outcome, Reading, Request, Router, Settings, Trial};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyCapsule, PyString};

use crate::arrow::{PyTable, import_stream};
use crate::call::{run, to_json, to_python};

/// Threshold, least support, fallback, and whether history is used.
type SettingsFields = (f64, u64, Option<String>, bool);
type Labels = Vec<(String, f64)>;
type MaybeText<'py> = Option<Bound<'py, PyString>>;

fn settings((threshold, min_support, fallback, use_history): SettingsFields) -> Settings {
    Settings { threshold, min_support, fallback, use_history }
}

/// A lone surrogate in a request is no reason to refuse it.
fn lossy<'a>(text: &'a MaybeText<'_>) -> Option<Cow<'a, str>> {
    text.as_ref().map(|text| text.to_string_lossy())
}

#[pyclass(frozen, name = "Examples", module = "markov_fast._core")]
pub struct PyExamples(Examples);

#[pymethods]
impl PyExamples {
    #[new]
    fn new(
        py: Python<'_>,
        tables: Vec<(String, Bound<'_, PyCapsule>)>,
        columns: Vec<(String, Option<String>)>,
        reviewed: Option<bool>,
    ) -> PyResult<Self> {
        let (mut examples, reading) = (Examples::default(), Reading { columns, reviewed });
        for (name, capsule) in tables {
            let stream = import_stream(&name, &capsule)?;
            run(py, None, None, |_| examples.add(&name, stream, &reading))?;
        }
        examples.finish().map_err(to_python)?;
        Ok(Self(examples))
    }

    fn report(&self) -> PyResult<String> {
        to_json(self.0.report())
    }

    fn texts(&self) -> Vec<Option<&str>> {
        self.0.texts()
    }
}

#[pyclass(frozen, name = "Decision", module = "markov_fast._core")]
pub struct PyDecision(Decision);

#[pymethods]
impl PyDecision {
    #[getter]
    fn destination(&self) -> Option<&str> {
        self.0.destination()
    }

    #[getter]
    fn direct(&self) -> bool {
        self.0.is_direct()
    }

    #[getter]
    fn score(&self) -> f64 {
        self.0.score()
    }

    #[getter]
    fn reason(&self) -> &str {
        self.0.reason()
    }

    fn describe(&self) -> PyResult<String> {
        to_json(&self.0.describe())
    }
}

/// Readers take a snapshot, and a writer copies the router only while one is out. So the lock is
/// never held without the GIL, and neither long work nor a fork can leave anyone waiting for it.
#[pyclass(frozen, name = "Router", module = "markov_fast._core")]
pub struct PyRouter(Mutex<Arc<Router>>);

impl PyRouter {
    fn of(router: Router) -> Self {
        Self(Mutex::new(Arc::new(router)))
    }

    fn snapshot(&self) -> Arc<Router> {
        lock(&self.0).clone()
    }

    fn change(&self, work: impl FnOnce(&mut Router) -> markov_base::Result<()>) -> PyResult<()> {
        let outcome = work(Arc::make_mut(&mut lock(&self.0)));
        outcome.map_err(to_python)
    }
}

#[pymethods]
impl PyRouter {
    #[new]
    fn new(fields: SettingsFields, destinations: Option<Vec<String>>) -> PyResult<Self> {
        Router::new(settings(fields), destinations.as_deref()).map(Self::of).map_err(to_python)
    }

    #[staticmethod]
    fn from_json(py: Python<'_>, document: &[u8], origin: &str) -> PyResult<Self> {
        run(py, None, None, |_| Router::from_json(document, origin)).map(Self::of)
    }

    fn to_json<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let router = self.snapshot();
        Ok(PyBytes::new(py, &run(py, None, None, |_| router.to_json())?))
    }

    fn copy(&self) -> Self {
        Self(Mutex::new(self.snapshot()))
    }

    fn settings(&self) -> SettingsFields {
        let Settings { threshold, min_support, fallback, use_history } =
            self.snapshot().settings().clone();
        (threshold, min_support, fallback, use_history)
    }

    fn configure(&self, fields: SettingsFields) -> PyResult<()> {
        self.change(|router| router.configure(settings(fields)))
    }

    fn destinations(&self) -> Vec<String> {
        self.snapshot().destinations().into_iter().map(str::to_owned).collect()
    }

    /// `request` holds the text, the category and the previous destination.
    fn record(
        &self,
        destination: &Bound<'_, PyString>,
        request: [MaybeText<'_>; 3],
        count: u64,
        reviewed: bool,
        forgets: bool,
    ) -> PyResult<()> {
        let [text, category, previous] = request.each_ref().map(lossy);
        let outcome = Outcome {
            destination: &destination.to_string_lossy(),
            text: text.as_deref(),
            category: category.as_deref(),
            previous: previous.as_deref(),
            count,
            reviewed,
        };
        self.change(|router| if forgets { router.forget(&outcome) } else { router.learn(&outcome) })
    }

    /// A copy that has also learned the examples.
    fn taught(&self, py: Python<'_>, examples: &PyExamples) -> PyResult<Self> {
        let mut router = self.snapshot();
        run(py, None, None, |workers| Arc::make_mut(&mut router).learn_all(&examples.0, workers))?;
        Ok(Self(Mutex::new(router)))
    }

    fn absorb(&self, other: &Self) -> PyResult<()> {
        let other = other.snapshot();
        self.change(|router| router.absorb(&other))
    }

    fn route(
        &self,
        text: MaybeText<'_>,
        category: MaybeText<'_>,
        previous: MaybeText<'_>,
        allowed: Option<Vec<String>>,
        labels: Option<Labels>,
    ) -> PyResult<PyDecision> {
        let [text, category, previous] = [&text, &category, &previous].map(lossy);
        let guess = labels.map(Guess::new).transpose().map_err(to_python)?;
        let request = Request {
            text: text.as_deref(),
            category: category.as_deref(),
            guess: guess.as_ref(),
            previous: previous.as_deref(),
            allowed: allowed.as_deref(),
        };
        self.snapshot().route(&request).map(PyDecision).map_err(to_python)
    }

    fn summary(&self, reviewed: bool) -> PyResult<String> {
        to_json(&self.snapshot().summary(reviewed))
    }

    fn disagreements(&self) -> PyResult<String> {
        to_json(&self.snapshot().disagreements())
    }

    fn overlap(&self, py: Python<'_>, examples: &PyExamples, by_text: bool) -> PyResult<[u64; 3]> {
        let trial = Trial { examples: &examples.0, by_text, guesses: None, compares: false };
        let router = self.snapshot();
        run(py, None, None, |_| Ok(trial.overlap(&router)))
    }

    /// `split` holds the number of folds and the seed.
    fn replay(
        &self,
        py: Python<'_>,
        examples: &PyExamples,
        by_text: bool,
        labels: Option<Vec<Option<Labels>>>,
        compares: bool,
        split: Option<(u32, u64)>,
    ) -> PyResult<PyTable> {
        let guess = |labels: Option<Labels>| labels.map(Guess::new).transpose();
        let guesses = labels.map(|all| all.into_iter().map(guess).collect::<Result<Vec<_>, _>>());
        let guesses = guesses.transpose().map_err(to_python)?;
        let trial = Trial { examples: &examples.0, by_text, guesses: guesses.as_deref(), compares };
        let router = self.snapshot();
        let table = run(py, None, None, |workers| match split {
            Some((folds, seed)) => trial.cross_validated(&router, folds, seed, workers),
            None => trial.held_out(&router, workers),
        });
        table.map(PyTable)
    }
}
