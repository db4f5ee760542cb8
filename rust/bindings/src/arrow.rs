//! Arrow tables in and out, through the PyCapsule interface.

use std::ffi::CStr;

use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{RecordBatch, RecordBatchIterator};
use arrow_schema::ArrowError;
use markov_base::Facts;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::border::to_python;

const STREAM: &CStr = c"arrow_array_stream";

#[derive(Debug, thiserror::Error)]
#[error("not a readable table ({0})")]
struct Unreadable(ArrowError);

impl Facts for Unreadable {}

/// Takes over the stream in a capsule made by `__arrow_c_stream__`.
pub fn import_stream(
    name: &str,
    capsule: &Bound<'_, PyCapsule>,
) -> PyResult<RecordBatchStreamReader> {
    let stream = capsule.pointer_checked(Some(STREAM))?.cast::<FFI_ArrowArrayStream>();
    // SAFETY: a capsule of this name holds a valid stream. `from_raw` moves it out and leaves a
    // released one behind, which the capsule's destructor knows to leave alone.
    let reader = unsafe { RecordBatchStreamReader::from_raw(stream.as_ptr()) };
    reader.map_err(|cause| to_python(Unreadable(cause).in_file(name)))
}

/// A table that any Arrow library can take without copying.
#[pyclass(frozen, name = "Table", module = "markov_fast._core")]
pub struct PyTable(pub RecordBatch);

#[pymethods]
impl PyTable {
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        // The interface lets a producer ignore the request.
        drop(requested_schema);
        let batches = RecordBatchIterator::new([Ok(self.0.clone())], self.0.schema());
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(batches)), STREAM)
    }
}
