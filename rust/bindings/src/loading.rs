//! `load` and `count`.

use std::path::PathBuf;

use markov_archive::EarlyStates;
use markov_archive::ingest::{Choices, Chosen, Ingestion, Keep};
use markov_base::{Fault, Workers};
use markov_cluster::Cluster;
use markov_sources::{Account, FOLDER, Given, Request, Source};
use markov_tables::columns::Overrides;
use markov_tables::{StreamTable, Table};
use markov_traces::TraceOptions;
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::archive::PyArchive;
use crate::arrow::import_stream;
use crate::border::{from_python, run, to_plain, to_python};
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
    asked: Vec<String>,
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
    pub fn read<T: Send>(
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
            asked: self.asked,
        };
        // The user's function runs on the thread that called us, where it expects to be.
        let threads =
            if choices.classifier.calls_back() { Some(1) } else { self.threads.or(for_store) };
        let (result, account, askable) = run(py, threads, self.progress.as_ref(), |workers| {
            let cluster = self.engine.as_ref().map(|engine| Cluster::new(engine)).transpose()?;
            // The sources name their folders only for one who groups on them.
            let folder = choices.asked.iter().find(|name| *name == FOLDER);
            let (columns, by) = (&choices.columns, folder.or(choices.by.as_ref()).map(|it| &**it));
            let (opener, decoder) = cluster.as_ref().map(|it| (it as _, it as _)).unzip();
            let (asked, marker) = (&choices.asked, &EarlyStates::new(choices.classifier)?);
            let request = Request { sources, runs, columns, by, asked, traces, marker, opener };
            let inputs = markov_sources::open(request, workers)?;
            let ((result, askable), account) = inputs.read(workers, |inputs| {
                let ingestion = Ingestion { inputs, choices: &choices, decoder, workers };
                let askable =
                    if choices.asked.is_empty() { vec![] } else { ingestion.askable()? };
                work(ingestion).map(|(result, account)| ((result, askable), account))
            })?;
            Ok((result, account, askable))
        })?;
        Ok((result, plain_account(py, &account, askable)?))
    }
}

fn plain_account(py: Python<'_>, account: &Account, askable: Vec<String>) -> PyResult<Py<PyAny>> {
    let parts = |fault: &Fault| {
        let (file, place) = (fault.file().unwrap_or_default(), fault.place());
        (file.to_owned(), place.map(ToString::to_string), fault.reason())
    };
    let plain = to_plain(py, account)?;
    plain.bind(py).set_item("skipped", Vec::from_iter(account.skipped.iter().map(parts)))?;
    let bare_reasons = Vec::from_iter(account.skipped.iter().map(Fault::bare_reason));
    plain.bind(py).set_item("bare_reasons", bare_reasons)?;
    plain.bind(py).set_item("event_columns", askable)?;
    Ok(plain)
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
    let traces = TraceOptions { outputs: true, details, ..TraceOptions::default() };
    let (archive, account) = request.read(py, traces, |ingestion| ingestion.load(keep))?;
    Ok((PyArchive(archive.into()), account))
}

/// `choose(runs, account)` gives the rows to keep, and an archive of them in their groups.
#[pyfunction]
pub fn count(
    py: Python<'_>,
    request: PyRequest<'_>,
    choose: Option<Py<PyAny>>,
) -> PyResult<(CountArrays, Py<PyAny>)> {
    let traces = TraceOptions::default();
    let (counts, account) = request.read(py, traces, |ingestion| {
        let Some(choose) = &choose else { return ingestion.count() };
        let askable = ingestion.askable()?;
        ingestion.count_chosen(|runs, account| {
            Python::attach(|py| {
                let given = (PyArchive(runs.into()), plain_account(py, account, askable)?);
                let answer = choose.bind(py).call1(given)?;
                let (rows, kept): (PyReadonlyArray1<'_, u32>, Py<PyArchive>) = answer.extract()?;
                Ok(Chosen { rows: rows.as_slice()?.to_vec(), groups: kept.get().0.groups.clone() })
            })
            .map_err(from_python)
        })
    })?;
    Ok((count_arrays(counts), account))
}
