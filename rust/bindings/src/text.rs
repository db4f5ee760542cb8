//! Users' text, made safe to show.

use std::borrow::Cow;

use markov_base::{quoting, secrets};
use pyo3::prelude::*;

/// None if there is nothing to mask.
#[pyfunction]
pub fn masked(text: &str, keeps_ids: bool) -> Option<String> {
    match if keeps_ids { secrets::masked_keeping_ids(text) } else { secrets::masked(text) } {
        Cow::Borrowed(_) => None,
        Cow::Owned(shown) => Some(shown),
    }
}

#[pyfunction]
pub fn is_quoting() -> bool {
    quoting::is_quoting()
}

#[pyfunction]
pub fn set_quoting(is_on: bool) {
    quoting::set_quoting(is_on);
}
