//! The steps of one run, for reports that show a sample of a large archive.

use markov_archive::flags;
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;

use crate::archive::PyArchive;

/// Tool, input, source file and position in it.
type CallFields = (String, String, String, String);

fn positions(archive: &PyArchive, run: usize) -> PyResult<std::ops::Range<usize>> {
    let runs = &archive.0.runs;
    (run < runs.len()).then(|| runs.span(run)).ok_or_else(|| PyIndexError::new_err("no such run"))
}

/// The steps, from 0, that failed: errors, and those in `checks` whose output shows a failure.
#[pyfunction]
pub fn failed_steps(archive: &PyArchive, run: usize, checks: Vec<u16>) -> PyResult<Vec<usize>> {
    let events = &archive.0.events;
    let has_failed = |position: usize| {
        let bits = events.flags.get(position).copied().unwrap_or(0);
        let is_check = checks.contains(&events.states[position]);
        bits & flags::ERROR != 0 || (is_check && bits & flags::CHECK_FAILED != 0)
    };
    let steps = positions(archive, run)?.enumerate();
    Ok(steps.filter(|&(_, position)| has_failed(position)).map(|(step, _)| step).collect())
}

/// The calls of the first `most` steps, each input cut to `width` characters. None without details.
#[pyfunction]
pub fn run_calls(
    archive: &PyArchive,
    run: usize,
    most: usize,
    width: usize,
) -> PyResult<Option<Vec<CallFields>>> {
    let positions = positions(archive, run)?.take(most);
    Ok(archive.0.details.as_ref().map(|details| {
        let calls = positions.map(|position| details.call(position));
        let cut = |input: String| input.chars().take(width).collect();
        calls.map(|it| (it.tool, cut(it.input), it.source_file, it.source_position)).collect()
    }))
}
