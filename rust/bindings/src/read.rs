//! `load` and `count`.

use std::path::PathBuf;

use arrow_array::RecordBatchReader;
use markov_archive::engine::Engine;
use markov_archive::ingest;
use markov_archive::sources::{self, Inputs, Place, Report, Request, Source};
use markov_base::{Fault, Workers};
use markov_tables::columns::Overrides;
use markov_tables::{MemoryTable, StreamTable, Table};
use markov_traces as traces;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::archive::{CountArrays, PyArchive, count_arrays};
use crate::arrow::import_stream;
use crate::call::{run_on, to_plain, to_python};
use crate::engine::PyEngine;
use crate::store::PyStore;
use crate::taxonomy::PyClassifier;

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
            return Ok(Source { place: Place::Path { path: name, is_named, store }, variant });
        };
        let name = name.to_string_lossy();
        let reader = import_stream(&name, &capsule)?;
        let table: Box<dyn Table> = if is_runs {
            let schema = reader.schema();
            let batches = capsule.py().detach(|| reader.collect::<Result<_, _>>());
            let broke = |cause| {
                to_python(Fault::untyped_input(format!("{name}: the stream broke: {cause}")))
            };
            Box::new(MemoryTable::new(name.clone(), schema, batches.map_err(broke)?))
        } else {
            Box::new(StreamTable::new(name, Box::new(reader)))
        };
        Ok(Source { place: Place::Table(table), variant })
    }
}

impl PyRequest<'_> {
    fn read<T: Send>(
        self,
        py: Python<'_>,
        traces: traces::Options,
        work: impl Fn(&Inputs, &ingest::Options<'_>, &Workers<'_>) -> markov_base::Result<(T, Report)>
        + Send
        + Sync,
    ) -> PyResult<(T, Py<PyAny>)> {
        let convert = |sources: Vec<PySource<'_>>, is_runs| {
            sources.into_iter().map(|source| source.convert(is_runs)).collect::<PyResult<Vec<_>>>()
        };
        let has_store = self.sources.iter().any(|source| source.store.is_some());
        let for_store = has_store.then(|| Workers::new(None).threads().max(STORE_THREADS));
        let (sources, runs) = (convert(self.sources, false)?, convert(self.runs, true)?);
        let options = ingest::Options {
            classifier: self.classifier.get().inner(),
            taxonomy_is_chosen: self.taxonomy_is_chosen,
            columns: Overrides::new(self.columns).map_err(to_python)?,
            by: self.by,
        };
        // The user's function runs on the thread that called us, where it expects to be.
        let threads =
            if options.classifier.calls_back() { Some(1) } else { self.threads.or(for_store) };
        let engine = self.engine.as_ref().map(|engine| engine as &dyn Engine);
        let (result, report) = run_on(py, engine, threads, self.progress.as_ref(), |workers| {
            let (columns, by) = (&options.columns, options.by.as_deref());
            let inputs = sources::open(Request { sources, runs, columns, by, traces }, workers)?;
            inputs.read(|inputs| work(inputs, &options, workers))
        })?;
        Ok((result, to_plain(py, &report)?))
    }
}

/// The archive, and the report of what was read.
#[pyfunction]
pub fn load(
    py: Python<'_>,
    request: PyRequest<'_>,
    details: bool,
) -> PyResult<(PyArchive, Py<PyAny>)> {
    let traces = traces::Options { outputs: true, details };
    let (archive, report) = request.read(py, traces, |inputs, options, workers| {
        ingest::load(inputs, options, details, workers)
    })?;
    Ok((PyArchive(archive), report))
}

#[pyfunction]
pub fn count<'py>(
    py: Python<'py>,
    request: PyRequest<'py>,
) -> PyResult<(CountArrays<'py>, Py<PyAny>)> {
    let traces = traces::Options { outputs: false, details: false };
    let (counts, report) = request.read(py, traces, ingest::count)?;
    Ok((count_arrays(py, counts), report))
}
