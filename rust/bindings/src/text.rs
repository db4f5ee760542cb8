//! Bytes as text, for the files that Python parses.

use pyo3::prelude::*;

#[pyfunction]
pub fn decode(data: &[u8]) -> String {
    markov_storage::text::decode(data)
}
