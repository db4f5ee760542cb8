//! Lets the core read an object store through Python.

use std::ops::Range;
use std::sync::Arc;

use markov_base::Result;
use markov_storage::Store;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::border::from_python;

/// `markov_fast.archive.stores.Store`. It lets go of the GIL while it waits for the network.
#[derive(FromPyObject)]
pub struct PyStore(Py<PyAny>);

impl PyStore {
    pub fn shared(self) -> Arc<dyn Store> {
        Arc::new(self)
    }

    fn ask<T>(&self, question: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>) -> Result<T> {
        Python::attach(|py| question(self.0.bind(py))).map_err(from_python)
    }
}

impl Store for PyStore {
    fn list(&self, name: &str) -> Result<Vec<(String, u64)>> {
        self.ask(|store| store.call_method1("objects", (name,))?.extract())
    }

    fn size(&self, name: &str) -> Result<Option<u64>> {
        self.ask(|store| store.call_method1("size", (name,))?.extract())
    }

    fn read(&self, name: &str, range: Range<u64>) -> Result<Vec<u8>> {
        self.ask(|store| {
            let bytes = store.call_method1("read", (name, range.start, range.end))?;
            Ok(bytes.cast::<PyBytes>()?.as_bytes().to_vec())
        })
    }
}
