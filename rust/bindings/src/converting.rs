//! The loading that `convert` does.

use std::sync::OnceLock;

use markov_archive::ingest::{Keep, Passed, Receiver, Window};
use markov_base::Result;
use markov_traces::TraceOptions;
use pyo3::call::PyCallArgs;
use pyo3::prelude::*;

use crate::archive::PyArchive;
use crate::arrow::PyTable;
use crate::border::{Numpy, from_python, to_plain};
use crate::loading::PyRequest;
use crate::taxonomy::PyClassifier;

/// `markov_fast.archive.convert._Draft`.
struct Draft(Py<PyAny>);

impl Draft {
    fn call(&self, method: &str, given: impl for<'py> PyCallArgs<'py>) -> Result<()> {
        Python::attach(|py| self.0.call_method1(py, method, given).map(drop)).map_err(from_python)
    }
}

impl Receiver for Draft {
    fn expect(&self, events: u32, runs: u32) -> Result<()> {
        self.call("expect", (events, runs))
    }

    fn events(&self, Window { table, rows }: Window) -> Result<()> {
        self.call("add_events", (PyTable(table), rows.map(Numpy)))
    }

    fn runs(&self, Window { table, rows }: Window) -> Result<()> {
        self.call("add_runs", (PyTable(table), rows.map(Numpy)))
    }
}

/// As `load` with everything, but where it can, the tables go to `draft` a window at a time. The
/// third part then has their totals, and the archive has the runs only if they `are_wanted` and few.
#[pyfunction]
pub fn load_in_windows(
    py: Python<'_>,
    request: PyRequest<'_>,
    classifier: Py<PyClassifier>,
    draft: Py<PyAny>,
    are_wanted: bool,
) -> PyResult<(PyArchive, Py<PyAny>, Py<PyAny>)> {
    let traces = TraceOptions { outputs: true, details: true, ..TraceOptions::default() };
    let (draft, found) = (Draft(draft), OnceLock::new());
    let (archive, account) = request.read(py, traces, |ingestion| {
        // Reading starts again without a file that proves damaged.
        draft.call("clear", ())?;
        let passed = ingestion.in_windows(&classifier.get().inner, &draft, are_wanted)?;
        let Some(Passed { archive, account, totals }) = passed else {
            return ingestion.load(Keep::Everything);
        };
        _ = found.set(totals);
        Ok((archive, account))
    })?;
    Ok((PyArchive(archive.into()), account, to_plain(py, &found.get())?))
}
