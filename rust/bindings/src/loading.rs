//! `load` and `count`.

use std::path::PathBuf;

use markov_archive::ingest::{Choices, Ingestion, Keep};
use markov_base::{Fault, Workers};
use markov_cluster::Cluster;
use markov_sources::{Account, Given, Request, Source};
use markov_tables::columns::Overrides;
use markov_tables::{StreamTable, Table};
use markov_traces::TraceOptions;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::archive::PyArchive;
use crate::arrow::import_stream;
use crate::border::{run, to_plain, to_python};
use crate::engine::PyEngine;
use crate::store::PyStore;
use crate::taxonomy::PyClassifier;
use crate::view::{CountArrays, count_arrays};

/// Threads that read from a store mostly wait, so there are more of them than a small machine's cores.
const STORE_THREADS: usize = 8;

/// `markov_fast.archive.request.Request`.
#[derive(FromPyObject)]
pub struct PyRequest<'py> {
    sources: Vec<PySource<'py>>,
    runs: Vec<PySource<'py>>,
    classifier: Py<PyClassifier>,
    taxonomy_is_chosen: bool,
    columns: Vec<(String, Option<String>)>,
    by: Option<String>,
    threads: Option<usize>,
    progress: Option<Py<PyAny>>,
    engine: Option<PyEngine>,
}

/// `markov_fast.archive.sources.Place`.
#[derive(FromPyObject)]
struct PySource<'py> {
    name: PathBuf,
    stream: Option<Bound<'py, PyCapsule>>,
    is_named: bool,
    variant: Option<String>,
    store: Option<PyStore>,
}

impl PySource<'_> {
    /// A runs table is read whole, since it may be needed twice.
    fn convert(self, is_runs: bool) -> PyResult<Source> {
        let Self { name, stream, is_named, variant, store } = self;
        let Some(capsule) = stream else {
            let store = store.map(PyStore::shared);
            return Ok(Source { given: Given::Path { path: name, is_named, store }, variant });
        };
        let name = name.to_string_lossy();
        let reader = import_stream(&name, &capsule)?;
        let stream = StreamTable::new(name, Box::new(reader));
        let table: Box<dyn Table> = match is_runs {
            true => Box::new(capsule.py().detach(|| stream.into_memory()).map_err(to_python)?),
            false => Box::new(stream),
        };
        Ok(Source { given: Given::Table(table), variant })
    }
}

impl PyRequest<'_> {
    fn read<T: Send>(
        self,
        py: Python<'_>,
        traces: TraceOptions,
        work: impl Fn(Ingestion<'_>) -> markov_base::Result<(T, Account)> + Sync,
    ) -> PyResult<(T, Py<PyAny>)> {
        let convert = |sources: Vec<PySource<'_>>, is_runs| {
            sources.into_iter().map(|source| source.convert(is_runs)).collect::<PyResult<Vec<_>>>()
        };
        let has_store = self.sources.iter().any(|source| source.store.is_some());
        let for_store = has_store.then(|| Workers::new(None).threads().max(STORE_THREADS));
        let (sources, runs) = (convert(self.sources, false)?, convert(self.runs, true)?);
        let choices = Choices {
            classifier: &self.classifier.get().inner,
            taxonomy_is_chosen: self.taxonomy_is_chosen,
            columns: Overrides::new(self.columns).map_err(to_python)?,
            by: self.by,
        };
        // The user's function runs on the thread that called us, where it expects to be.
        let threads =
            if choices.classifier.calls_back() { Some(1) } else { self.threads.or(for_store) };
        let (result, account) = run(py, threads, self.progress.as_ref(), |workers| {
            let cluster = self.engine.as_ref().map(|engine| Cluster::new(engine)).transpose()?;
            let (columns, by) = (&choices.columns, choices.by.as_deref());
            let (opener, decoder) = cluster.as_ref().map(|it| (it as _, it as _)).unzip();
            let request = Request { sources, runs, columns, by, traces, opener };
            let inputs = markov_sources::open(request, workers)?;
            inputs.read(|inputs| work(Ingestion { inputs, choices: &choices, decoder, workers }))
        })?;
        let parts = |fault: &Fault| {
            let (file, place) = (fault.file().unwrap_or_default(), fault.place());
            (file.to_owned(), place.map(ToString::to_string), fault.reason())
        };
        let plain = to_plain(py, &account)?;
        plain.bind(py).set_item("skipped", Vec::from_iter(account.skipped.iter().map(parts)))?;
        Ok((result, plain))
    }
}

/// The archive, and the account of what was read.
#[pyfunction]
pub fn load(
    py: Python<'_>,
    request: PyRequest<'_>,
    details: bool,
    own_columns: bool,
) -> PyResult<(PyArchive, Py<PyAny>)> {
    let keep = match (details, own_columns) {
        (false, _) => Keep::Events,
        (true, false) => Keep::Details,
        (true, true) => Keep::Everything,
    };
    let traces = TraceOptions { outputs: true, details };
    let (archive, account) = request.read(py, traces, |ingestion| ingestion.load(keep))?;
    Ok((PyArchive(archive.into()), account))
}

#[pyfunction]
pub fn count(py: Python<'_>, request: PyRequest<'_>) -> PyResult<(CountArrays, Py<PyAny>)> {
    let traces = TraceOptions { outputs: false, details: false };
    let (counts, account) = request.read(py, traces, |ingestion| ingestion.count())?;
    Ok((count_arrays(counts), account))
}
