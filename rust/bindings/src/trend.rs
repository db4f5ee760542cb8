//! Where the time goes, and series by date.

use markov_analysis::trend::{Measure, ProgramTime};
use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::border::Numpy;
use crate::view::PyView;

type Floats<'py> = PyReadonlyArray1<'py, f64>;
/// Kind, subject, unit, runs by day, sums by day, and the sample's values.
type Series = (&'static str, String, &'static str, Numpy<f64>, Numpy<f64>, Numpy<f64>);
/// Series, day, earliest day, latest day and p.
type Change = (usize, usize, usize, usize, f64);
/// Time, run, step if it is the main agent's, and input.
type Longest = (i64, usize, Option<usize>, String);
/// Name, calls, ran, running, unplaced, waiting, waits, median and longest.
type Program = (String, usize, usize, i64, i64, i64, usize, i64, Option<Longest>);
/// Wall, model, away, undivided and unexplained; the runs that have times; and the programs.
type Time = ([i64; 5], usize, Vec<Program>);

#[pyfunction]
fn trend(
    view: &PyView,
    days: Vec<usize>,
    measures: Vec<(String, Floats<'_>, Floats<'_>)>,
    sample: PyReadonlyArray1<'_, u32>,
    level: f64,
    seed: u64,
) -> PyResult<(Vec<Series>, Vec<Change>)> {
    let (py, sample, runs) = (sample.py(), sample.as_slice()?, view.view.rows().len());
    let measures = measures.iter().map(|(name, shown, tested)| {
        Ok(Measure { name: name.clone(), shown: shown.as_slice()?, tested: tested.as_slice()? })
    });
    let measures = measures.collect::<PyResult<Vec<_>>>()?;
    let fits = matches!(days[..], [0, .., last] if last == runs)
        && days.is_sorted_by(|a, b| a < b)
        && sample.iter().all(|&run| (run as usize) < runs)
        && measures.iter().all(|it| it.shown.len() == runs && it.tested.len() == runs);
    if !fits {
        return Err(PyValueError::new_err("days, measures and sample must fit the view's runs"));
    }
    let found = view.pass(py, |view, w| view.trend(&days, &measures, sample, (level, seed), w))?;
    let series = found.series.into_iter().map(|it| {
        (it.kind, it.subject, it.unit, Numpy(it.runs), Numpy(it.sums), Numpy(it.sampled))
    });
    let changes =
        found.changes.iter().map(|it| (it.series, it.day, it.earliest, it.latest, it.p_adjusted));
    Ok((series.collect(), changes.collect()))
}

#[pyfunction]
fn time_spent(py: Python<'_>, view: &PyView) -> PyResult<Option<Time>> {
    let program = |it: ProgramTime| {
        let longest = it.longest.map(|call| (call.time, call.run, call.step, call.input));
        let ProgramTime { name, calls, ran, running, unplaced, waiting, waits, median, .. } = it;
        (name, calls, ran, running, unplaced, waiting, waits, median.unwrap_or(0), longest)
    };
    Ok(view.pass(py, |view, w| view.time_spent(w))?.map(|spent| {
        let it = spent.parts;
        let parts = [it.wall, it.model, it.away, it.undivided, it.unexplained];
        (parts, spent.timed_runs, spent.programs.into_iter().map(program).collect())
    }))
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(trend, module)?)?;
    module.add_function(wrap_pyfunction!(time_spent, module)?)
}
