//! The router, its decisions, and the outcomes that it learns from.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use arrow_array::{
    ArrayRef, BooleanArray, Float64Array, LargeStringArray, RecordBatch, UInt32Array, UInt64Array,
};
use markov_base::parallel::lock;
use markov_route::{
    Decision, Encoder, Guess, Labelled, Query, Replay, Replayed, Response, RouteOutcome, Router,
    Settings, Vector, sample,
};
use markov_storage::text::decode;
use markov_tables::examples::{ExampleRow, Examples};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyCapsule, PyString};

use crate::arrow::{PyTable, import_stream};
use crate::border::{run, to_plain, to_python};

/// Threshold, least support, fallback, and whether history is used.
type SettingsFields = (f64, u64, Option<String>, bool);
type Chances = Vec<(String, f64)>;
type MaybeText<'py> = Option<Bound<'py, PyString>>;
type MaybeBytes<'py> = Option<Bound<'py, PyBytes>>;
/// Text, category and previous destination; the classifier's answer; the encoder's.
type Request<'py> = ([MaybeText<'py>; 3], Option<Chances>, MaybeBytes<'py>);
/// By text.
type Vectors = HashMap<String, Vector>;

fn settings((threshold, min_support, fallback, use_history): SettingsFields) -> Settings {
    Settings { threshold, min_support, fallback, use_history }
}

/// A lone surrogate in a request is no reason to refuse it.
fn lossy<'a>(text: &'a MaybeText<'_>) -> Option<Cow<'a, str>> {
    text.as_ref().map(|text| text.to_string_lossy())
}

fn vector(bytes: &MaybeBytes<'_>) -> Option<Vector> {
    Vector::from_bytes(bytes.as_ref()?.as_bytes())
}

fn vectors(encoded: HashMap<String, MaybeBytes<'_>>) -> Vectors {
    encoded.into_iter().filter_map(|(text, bytes)| Some((text, vector(&bytes)?))).collect()
}

/// Holds a request while the GIL is released.
struct HeldRequest {
    texts: [Option<String>; 3],
    guess: Option<Guess>,
    vector: Option<Vector>,
}

impl HeldRequest {
    fn new((texts, labels, bytes): Request<'_>) -> PyResult<Self> {
        Ok(Self {
            texts: texts.each_ref().map(|text| lossy(text).map(Cow::into_owned)),
            guess: labels.map(Guess::new).transpose().map_err(to_python)?,
            vector: vector(&bytes),
        })
    }

    fn query<'a>(&'a self, allowed: Option<&'a [String]>) -> Query<'a> {
        let [text, category, previous] = self.texts.each_ref().map(Option::as_deref);
        let (guess, vector) = (self.guess.as_ref(), self.vector.as_ref());
        Query { text, vector, category, guess, previous, allowed }
    }
}

fn labelled<'a>(row: &'a ExampleRow, vectors: &'a Vectors) -> Labelled<'a> {
    let outcome = RouteOutcome {
        destination: &row.destination,
        category: row.category.as_deref(),
        previous: row.previous.as_deref(),
        text: row.text.as_deref(),
        vector: row.text.as_ref().and_then(|text| vectors.get(text)),
        count: row.count,
        reviewed: row.reviewed,
    };
    let ExampleRow { conversation, is_alone, in_scope, .. } = *row;
    Labelled { outcome, conversation, is_alone, in_scope }
}

fn table(examples: &[Labelled<'_>], Replayed { names, responses }: Replayed) -> RecordBatch {
    macro_rules! column {
        ($array:ty, $cell:expr) => {
            Arc::new(responses.iter().map($cell).collect::<$array>()) as ArrayRef
        };
    }
    let name = |number: Option<u32>| number.map(|number| &names[number as usize]);
    let given = |response: &Response| examples[response.row].outcome;
    let columns = [
        ("conversation", column!(UInt32Array, |it| it.conversation)),
        ("text", column!(LargeStringArray, |it| given(it).text)),
        ("category", column!(LargeStringArray, |it| given(it).category)),
        ("previous_destination", column!(LargeStringArray, |it| given(it).previous)),
        ("destination", column!(LargeStringArray, |it| Some(given(it).destination))),
        ("in_scope", column!(BooleanArray, |it| Some(it.in_scope))),
        ("first_ranked", column!(LargeStringArray, |it| name(it.first_ranked))),
        ("score", column!(Float64Array, |it| it.score)),
        ("routable", column!(BooleanArray, |it| Some(it.is_routable))),
        ("cell_support", column!(UInt64Array, |it| it.cell_support)),
        ("without_previous", column!(LargeStringArray, |it| name(it.without_previous))),
        ("after_own_answer", column!(LargeStringArray, |it| name(it.after_own))),
    ];
    RecordBatch::try_from_iter(columns).expect("each column has a cell for each response")
}

#[pyclass(frozen, name = "Examples", module = "markov_fast._core")]
pub struct PyExamples(Arc<Examples>, Vectors);

impl PyExamples {
    fn in_scope(&self) -> impl Iterator<Item = RouteOutcome<'_>> + Clone {
        self.0.rows.iter().filter(|row| row.in_scope).map(|row| labelled(row, &self.1).outcome)
    }
}

#[pymethods]
impl PyExamples {
    #[new]
    fn new(
        py: Python<'_>,
        tables: Vec<(String, Bound<'_, PyCapsule>)>,
        columns: Vec<(String, Option<String>)>,
        reviewed: Option<bool>,
    ) -> PyResult<Self> {
        let mut examples = Examples::default();
        for (name, capsule) in tables {
            let stream = import_stream(&name, &capsule)?;
            run(py, None, None, |_| examples.add(&name, stream, &columns, reviewed))?;
        }
        examples.finish().map_err(to_python)?;
        Ok(Self(Arc::new(examples), Vectors::new()))
    }

    fn intake(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        to_plain(py, &self.0.intake)
    }

    fn texts(&self) -> Vec<Option<&str>> {
        self.0.rows.iter().map(|row| row.text.as_deref()).collect()
    }

    /// The texts that a router with an encoder would keep.
    fn sample(&self) -> Vec<&str> {
        sample(self.in_scope()).into_iter().map(|(.., text)| text).collect()
    }

    fn destinations(&self) -> BTreeSet<&str> {
        self.in_scope().map(|outcome| outcome.destination).collect()
    }

    fn with_vectors(&self, encoded: HashMap<String, MaybeBytes<'_>>) -> Self {
        Self(self.0.clone(), vectors(encoded))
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

    fn describe(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        to_plain(py, &self.0.describe())
    }
}

/// Readers take a snapshot, and a writer copies the router only while one is out. So the lock is
/// never held without the GIL, and neither long work nor a fork can leave anyone waiting for it.
#[pyclass(frozen, name = "Router", module = "markov_fast._core")]
pub struct PyRouter(Mutex<Arc<Router>>);

/// To free millions of words takes a second, for which other threads need not wait.
impl Drop for PyRouter {
    fn drop(&mut self) {
        let router = std::mem::take(&mut *lock(&self.0));
        if router.sizes().0 > 10_000 {
            let free = || {
                drop(router);
                // glibc puts off merging freed blocks until a large one is asked for.
                std::hint::black_box(Vec::<u8>::with_capacity(1 << 16));
            };
            Python::attach(|py| py.detach(free));
        }
    }
}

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
        run(py, None, None, |workers| Router::from_json(&decode(document), origin, workers))
            .map(Self::of)
    }

    fn to_json<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let router = self.snapshot();
        Ok(PyBytes::new(py, &run(py, None, None, |workers| router.to_json(workers))?))
    }

    fn copy(&self) -> Self {
        Self(Mutex::new(self.snapshot()))
    }

    fn settings(&self) -> SettingsFields {
        let Settings { threshold, min_support, fallback, use_history } =
            Settings::clone(&self.snapshot().settings);
        (threshold, min_support, fallback, use_history)
    }

    fn configure(&self, fields: SettingsFields) -> PyResult<()> {
        self.change(|router| router.configure(settings(fields)))
    }

    fn destinations(&self) -> Vec<String> {
        self.snapshot().destinations().into_iter().map(str::to_owned).collect()
    }

    /// Whether it has an encoder, and that one's model.
    fn encoder(&self) -> (bool, Option<String>) {
        let encoder = self.snapshot().encoder.clone();
        (encoder.is_some(), encoder.and_then(|it| it.model))
    }

    fn set_encoder(&self, has_one: bool, model: Option<String>) {
        Arc::make_mut(&mut lock(&self.0)).set_encoder(has_one.then_some(Encoder { model }));
    }

    fn unencoded_names(&self) -> Vec<String> {
        self.snapshot().unencoded_names()
    }

    fn add_name_vectors(&self, encoded: HashMap<String, MaybeBytes<'_>>) {
        let vectors = vectors(encoded);
        Arc::make_mut(&mut lock(&self.0)).name_vectors.extend(vectors);
    }

    fn specimen(&self) -> Option<(String, Vec<i8>)> {
        let router = self.snapshot();
        router.specimen().map(|(text, vector)| (text.to_owned(), vector.parts().to_vec()))
    }

    fn sizes(&self) -> (u64, usize) {
        self.snapshot().sizes()
    }

    /// `request` holds the text, the category and the previous destination.
    fn record(
        &self,
        destination: &Bound<'_, PyString>,
        request: [MaybeText<'_>; 3],
        encoded: MaybeBytes<'_>,
        count: u64,
        reviewed: bool,
        forgets: bool,
    ) -> PyResult<()> {
        let [text, category, previous] = request.each_ref().map(lossy);
        let vector = vector(&encoded);
        let outcome = RouteOutcome {
            vector: vector.as_ref(),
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
        let outcomes = examples.in_scope();
        run(py, None, None, |workers| {
            workers.expect(examples.0.rows.len() as u64);
            Arc::make_mut(&mut router).learn_all(outcomes, workers)
        })?;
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
    ) -> PyResult<PyDecision> {
        let [text, category, previous] = [&text, &category, &previous].map(lossy);
        let query = Query {
            text: text.as_deref(),
            category: category.as_deref(),
            previous: previous.as_deref(),
            allowed: allowed.as_deref(),
            ..Query::default()
        };
        self.snapshot().route(&query).map(PyDecision).map_err(to_python)
    }

    /// All by the router as it is now, whatever other threads teach it meanwhile.
    fn route_many(
        &self,
        py: Python<'_>,
        requests: Vec<Request<'_>>,
        allowed: Option<Vec<String>>,
    ) -> PyResult<Vec<PyDecision>> {
        const BATCH: usize = 64;
        let requests = requests.into_iter().map(HeldRequest::new).collect::<PyResult<Vec<_>>>()?;
        let router = self.snapshot();
        let route = |batch: &[HeldRequest]| -> markov_base::Result<Vec<_>> {
            batch
                .iter()
                .map(|it| router.route(&it.query(allowed.as_deref())).map(PyDecision))
                .collect()
        };
        if requests.len() <= BATCH {
            return py.detach(|| route(&requests)).map_err(to_python);
        }
        let batches = run(py, None, None, |workers| workers.map(requests.chunks(BATCH), route))?;
        Ok(batches.into_iter().flatten().collect())
    }

    fn summary(&self, py: Python<'_>, reviewed: bool) -> PyResult<Py<PyAny>> {
        let router = self.snapshot();
        to_plain(py, &py.detach(|| router.summary(reviewed)))
    }

    fn disagreements(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        let router = self.snapshot();
        to_plain(py, &py.detach(|| router.disagreements()))
    }

    fn overlap(&self, py: Python<'_>, examples: &PyExamples, by_text: bool) -> PyResult<[u64; 3]> {
        let router = self.snapshot();
        run(py, None, None, |_| Ok(router.overlap(examples.in_scope(), by_text)))
    }

    /// `split` holds the number of folds and the seed.
    fn replay(
        &self,
        py: Python<'_>,
        examples: &PyExamples,
        by_text: bool,
        labels: Option<Vec<Option<Chances>>>,
        compares: bool,
        split: Option<(u32, u64)>,
    ) -> PyResult<PyTable> {
        let guess = |labels: Option<Chances>| labels.map(Guess::new).transpose();
        let guesses = labels.map(|all| all.into_iter().map(guess).collect::<Result<Vec<_>, _>>());
        let guesses = guesses.transpose().map_err(to_python)?;
        let router = self.snapshot();
        run(py, None, None, |workers| {
            let rows = examples.0.rows.iter().map(|row| labelled(row, &examples.1));
            let examples: &[_] = &Vec::from_iter(rows);
            let replay = Replay { examples, by_text, guesses: guesses.as_deref(), compares };
            let replayed = match split {
                Some((folds, seed)) => replay.cross_validated(&router, folds, seed, workers),
                None => replay.held_out(&router, workers),
            };
            Ok(PyTable(table(examples, replayed?)))
        })
    }
}
