//! The ledger, and what the money bought.

use std::collections::BTreeSet;
use std::sync::Arc;

use markov_analysis::cost::{Case, LargeBlock, Waste};
use markov_analysis::ledger::{BySource, Day, Ledger, Rates, RunAccount, SOURCES, Tariff, Usage};
use markov_archive::Archive;
use markov_tables::labels::Labeler;
use markov_tables::text_column::TextColumn;
use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::archive::PyArchive;
use crate::border::{Numpy, run};
use crate::view::PyView;

/// The input above which it holds, then dollars a token: input, cache read, cache write for five
/// minutes and for an hour, and output.
type Tier = [f64; 6];
/// Row, step, tokens and dollars.
type CaseFields = (usize, Option<usize>, f64, f64);
/// Kind, subject, cases, runs, tokens, dollars, saving and examples.
type WasteFields = (&'static str, String, u64, u64, f64, f64, f64, Vec<CaseFields>);
/// Step, first and last turn, program, path, tokens and dollars.
type BlockFields = (usize, usize, usize, String, Option<String>, f32, f64);
/// Model, day, whether it has a price, and what was spent by source.
type TariffFields = (String, Day, bool, Option<BySource>);
/// Dollars, and steps that have a price.
type StateFields = (f64, u64);
type Figure = fn(&RunAccount) -> f64;

#[pyclass(frozen, name = "Ledger", module = "markov_fast._core")]
struct PyLedger {
    ledger: Arc<Ledger>,
    archive: Arc<Archive>,
}

fn tariff(tiers: Vec<Tier>) -> Tariff {
    let tier = |[above, fresh, read, written, written_1h, output]: Tier| {
        (above, Rates { fresh, read, written, written_1h, output })
    };
    Tariff(tiers.into_iter().map(tier).collect())
}

const FIGURES: [(&str, Figure); 16] = [
    ("cost_usd", |it| it.cost.unwrap_or(f64::NAN)),
    ("estimate_usd", |it| it.estimate.unwrap_or(f64::NAN)),
    ("is_recorded", |it| it.is_recorded.into()),
    ("has_dollars", |it| (!it.lines.is_empty()).into()),
    ("turns", |it| it.turns.len() as f64),
    ("input", |it| it.used.fresh),
    ("cache_read", |it| it.used.read),
    ("cache_write", |it| it.used.written + it.used.written_1h),
    ("output", |it| it.used.output),
    ("lacks_a_total", |it| it.gaps.lacks_a_total.into()),
    ("is_divided_by_guess", |it| it.gaps.is_divided_by_guess.into()),
    ("contradictions", |it| it.gaps.contradictions.into()),
    ("states_cache_reads", |it| it.states_cache_reads.into()),
    ("has_low_totals", |it| it.gaps.has_low_totals.into()),
    ("turns_without_usage", |it| it.gaps.turns_without_usage.into()),
    ("unrecorded_output_usd", |it| it.gaps.unrecorded_output_usd),
];

#[pymethods]
impl PyLedger {
    /// `look_up` is given every model and day, and returns the tiers of each.
    #[new]
    fn new(
        archive: &PyArchive,
        look_up: &Bound<'_, PyAny>,
        threads: Option<usize>,
    ) -> PyResult<Self> {
        let (py, archive) = (look_up.py(), Arc::clone(&archive.0));
        let usage = run(py, threads, None, |_| Usage::of(Arc::clone(&archive)))?;
        let tiers: Vec<Vec<Tier>> = look_up.call1((&usage.wanted,))?.extract()?;
        if tiers.len() != usage.wanted.len() {
            return Err(PyValueError::new_err("each model and day needs its tiers"));
        }
        let tariffs: Vec<_> = tiers.into_iter().map(tariff).collect();
        let ledger = run(py, threads, None, |workers| Ledger::new(usage, &tariffs, workers))?;
        Ok(Self { ledger: ledger.into(), archive })
    }

    #[staticmethod]
    fn can_add_to(archive: &PyArchive) -> bool {
        Usage::is_in(&archive.0)
    }

    #[staticmethod]
    fn sources(py: Python<'_>) -> PyResult<Bound<'_, PyTuple>> {
        PyTuple::new(py, SOURCES)
    }

    fn serve(&self, view: &PyView) {
        view.view.set_ledger(Arc::clone(&self.ledger));
    }

    /// One of [`FIGURES`], by row.
    fn figure(&self, name: &str) -> PyResult<Numpy<f64>> {
        let (_, figure) = FIGURES
            .iter()
            .find(|it| it.0 == name)
            .ok_or_else(|| PyValueError::new_err("no such figure"))?;
        Ok(Numpy(self.ledger.runs.iter().map(figure).collect()))
    }

    /// The models without a price whose tokens count for nothing, with the runs that use each.
    fn unpriced_models<'py>(&self, view: &Bound<'py, PyView>) -> PyResult<Bound<'py, PyDict>> {
        view.get().view.unpriced_models(&self.ledger).into_pyobject(view.py())
    }

    /// Run after run, the dollars of each source.
    fn by_source(&self, view: &PyView) -> Numpy<f64> {
        Numpy(view.view.runs().flat_map(|run| self.ledger.runs[run.row()].by_source()).collect())
    }

    fn prefixes(&self, view: &PyView) -> Numpy<f64> {
        Numpy(view.view.prefixes(&self.ledger))
    }

    fn models(&self) -> BTreeSet<&str> {
        self.ledger.tariffs.iter().map(|tariff| tariff.0.as_str()).collect()
    }

    /// A column of the runs as its names, of which the first is for none, and each row's.
    fn labels(&self, py: Python<'_>, column: &str) -> PyResult<(Vec<String>, Numpy<u32>)> {
        let (mut labeler, mut labels) = (Labeler::default(), Vec::new());
        match self.text(py, column)? {
            Some(text) => labeler.label(&text, 0..text.rows(), &mut labels),
            None => labels.resize(self.archive.runs.len(), 0),
        }
        let names = labeler.names();
        Ok(((0..names.len()).map(|at| names.string(at)).collect(), Numpy(labels)))
    }

    fn sums(
        &self,
        py: Python<'_>,
        view: &PyView,
    ) -> PyResult<(Vec<TariffFields>, Vec<StateFields>)> {
        let sums = view.pass(py, |view, workers| view.cost_sums(&self.ledger, workers))?;
        let tariffs = self.ledger.tariffs.iter().cloned().zip(sums.by_tariff);
        let tariffs = tariffs.map(|((model, day, is_priced), usd)| (model, day, is_priced, usd));
        Ok((tariffs.collect(), sums.by_state))
    }

    /// Each program with its results' dollars and tokens, and its calls.
    fn by_program(
        &self,
        py: Python<'_>,
        view: &PyView,
        weights: Option<PyReadonlyArray1<'_, f64>>,
    ) -> PyResult<Vec<(String, f64, f64, f64)>> {
        let weights = weights.as_ref().map(|weights| weights.as_slice()).transpose()?;
        let sums = view.pass(py, |view, w| view.cost_by_program(&self.ledger, weights, w))?;
        Ok(sums.into_iter().map(|(name, it)| (name, it.usd, it.tokens, it.calls)).collect())
    }

    fn waste(&self, py: Python<'_>, view: &PyView) -> PyResult<(Vec<WasteFields>, f64)> {
        let projects = self.text(py, "project")?;
        let all = view.pass(py, |view, w| view.waste(&self.ledger, projects.as_ref(), w))?;
        let case = |it: &Case| (it.row, it.step, it.tokens, it.usd);
        let fields = |it: Waste| {
            let examples = it.examples.iter().map(case).collect();
            (
                it.kind.name(),
                it.subject,
                it.cases,
                it.runs,
                it.tokens,
                it.usd,
                it.saving_usd,
                examples,
            )
        };
        Ok((all.found.into_iter().map(fields).collect(), all.hour_cache_saving_usd))
    }

    /// Turn after turn, the context's tokens by source; the turns that missed; the dearest results.
    fn picture(
        &self,
        view: &PyView,
        run: usize,
        most_blocks: usize,
    ) -> PyResult<(Numpy<f32>, Vec<usize>, Vec<BlockFields>)> {
        let picture = view.view.context_picture(&self.ledger, view.run(run)?, most_blocks);
        let fields = |it: LargeBlock| {
            (it.step, it.turns.0, it.turns.1, it.program, it.path, it.tokens, it.usd)
        };
        let blocks = picture.blocks.into_iter().map(fields).collect();
        Ok((Numpy(picture.held.into_flattened()), picture.misses, blocks))
    }
}

impl PyLedger {
    fn text(&self, py: Python<'_>, column: &str) -> PyResult<Option<TextColumn>> {
        let array = run(py, None, None, |_| self.archive.run_column(column))?;
        Ok(array.and_then(|array| TextColumn::new(&array).ok()))
    }
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyLedger>()
}
