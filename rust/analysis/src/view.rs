//! The one way in which analysis sees an archive's runs.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use markov_archive::{Archive, CallPrograms, CallText, Column, Counts, Details, End, Turns};
use markov_base::memory::prefetch;
use markov_base::{Result, Workers};
use markov_calls::Outcome;
use markov_classify::Classifier;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::ledger::Ledger;
use crate::loops::Roles;
use crate::loops::stretch::{LONGEST, StepColumns, Stretch};

pub(crate) const RUNS_A_TASK: usize = 2048;
/// A variant's runs are scattered, so each is fetched while this many others are worked on.
pub(crate) const RUNS_AHEAD: usize = 4;

/// Some of an archive's runs, in some order, with the roles of its states. A run is known by its
/// position in the view, and whatever has a value for each run has them in that order.
pub struct View {
    whole: Arc<Whole>,
    rows: Vec<u32>,
}

/// What a view shares with those narrowed from it.
struct Whole {
    archive: Arc<Archive>,
    /// By state code, for every code that there can be.
    roles: Box<[u8; 1 << 16]>,
    /// The built-in `coding`, which names programs and paths under any taxonomy.
    namer: Option<Arc<Classifier>>,
    turns: OnceLock<Option<Turns>>,
    ledger: OnceLock<Arc<Ledger>>,
}

/// One run of a view. Its steps are those of the main agent, counted from 0.
#[derive(Clone, Copy)]
pub struct RunRef<'a> {
    whole: &'a Whole,
    row: usize,
}

impl View {
    pub fn new(archive: Arc<Archive>, roles: &Roles, namer: Option<Arc<Classifier>>) -> Self {
        let mut by_code = Box::new([0; 1 << 16]);
        by_code.iter_mut().zip(&archive.states).for_each(|(bits, state)| *bits = roles.of(state));
        let rows = (0..archive.runs.len() as u32).collect();
        let (turns, ledger) = Default::default();
        let whole = Whole { archive, roles: by_code, namer, turns, ledger };
        Self { whole: Arc::new(whole), rows }
    }

    /// The runs at these positions, if there are such. No event is copied.
    pub fn narrowed(&self, runs: &[u32]) -> Option<Self> {
        let rows = || runs.iter().map(|&run| self.rows[run as usize]).collect();
        let fits = runs.iter().max().is_none_or(|&last| (last as usize) < self.rows.len());
        fits.then(|| Self { whole: Arc::clone(&self.whole), rows: rows() })
    }

    /// Each run's row in the archive.
    pub fn rows(&self) -> &[u32] {
        &self.rows
    }

    #[inline]
    pub fn run(&self, at: usize) -> Option<RunRef<'_>> {
        self.rows.get(at).map(|&row| RunRef { whole: &self.whole, row: row as usize })
    }

    pub fn runs(&self) -> impl ExactSizeIterator<Item = RunRef<'_>> + Clone {
        self.runs_in(0..self.rows.len())
    }

    #[inline]
    pub(crate) fn runs_in(
        &self,
        part: Range<usize>,
    ) -> impl ExactSizeIterator<Item = RunRef<'_>> + Clone {
        self.rows[part].iter().map(|&row| RunRef { whole: &self.whole, row: row as usize })
    }

    /// As [`Self::runs_in`], calling `fetch` on each run a little before its turn.
    #[inline]
    pub(crate) fn fetched<'a>(
        &'a self,
        part: Range<usize>,
        fetch: impl Fn(RunRef<'a>),
    ) -> impl ExactSizeIterator<Item = RunRef<'a>> {
        part.clone().zip(self.runs_in(part)).map(move |(at, run)| {
            if let Some(ahead) = self.run(at + RUNS_AHEAD) {
                fetch(ahead);
            }
            run
        })
    }

    /// The positions of the runs, cut into tasks for threads.
    pub(crate) fn parts(&self) -> impl ExactSizeIterator<Item = Range<usize>> + Send + use<> {
        let len = self.rows.len();
        (0..len).step_by(RUNS_A_TASK).map(move |first| first..len.min(first + RUNS_A_TASK))
    }

    pub fn of_each_run<T: Clone + Default + Send>(
        &self,
        workers: &Workers<'_>,
        measure: impl Fn(RunRef<'_>) -> T + Sync,
    ) -> Result<Vec<T>> {
        let mut values = vec![T::default(); self.rows.len()];
        workers.map(self.parts().zip(values.chunks_mut(RUNS_A_TASK)), |(part, values)| {
            let runs = self.fetched(part, RunRef::fetch_states);
            runs.zip(values).for_each(|(run, value)| *value = measure(run));
            Ok(())
        })?;
        Ok(values)
    }

    pub fn counts(&self, workers: &Workers<'_>) -> Result<Counts> {
        Counts::of(&self.whole.archive, &self.rows, workers)
    }

    /// The state of every event of the archive, by [`RunRef::span`].
    pub fn events(&self) -> &[u16] {
        &self.whole.archive.events.states
    }

    pub(crate) fn states(&self) -> &[String] {
        &self.whole.archive.states
    }

    pub(crate) fn variants(&self) -> &[String] {
        &self.whole.archive.groups.names
    }

    pub(crate) fn roles(&self) -> &[u8; 1 << 16] {
        &self.whole.roles
    }

    pub(crate) fn task_numbers(&self) -> Vec<u32> {
        let of_rows = self.whole.archive.runs.task_numbers();
        self.rows.iter().map(|&row| of_rows[row as usize]).collect()
    }

    pub(crate) fn archive(&self) -> &Archive {
        &self.whole.archive
    }

    pub(crate) fn details(&self) -> Option<&Details> {
        self.whole.archive.details.as_deref()
    }

    pub(crate) fn has_inputs(&self) -> bool {
        !self.whole.archive.events.calls.is_empty()
    }

    pub fn namer(&self) -> Option<&Classifier> {
        self.whole.namer.as_deref()
    }

    /// `None` if the calls' text was not kept.
    pub fn programs(&self, workers: &Workers<'_>) -> Result<Option<&CallPrograms>> {
        self.details().zip(self.namer()).map(|(it, namer)| it.programs(namer, workers)).transpose()
    }

    /// By position among the events, if traces say how calls ended.
    pub fn outcomes(&self) -> Option<&[Option<Outcome>]> {
        self.details()?.outcomes(self.namer()?)
    }

    /// From now on, this view and all that share its runs take their dollars from the ledger.
    pub fn set_ledger(&self, ledger: Arc<Ledger>) {
        _ = self.whole.ledger.set(ledger);
    }

    #[inline]
    pub fn ledger(&self) -> Option<&Ledger> {
        self.whole.ledger.get().map(Arc::as_ref)
    }

    pub fn turns(&self) -> Result<Option<&Turns>> {
        if let Some(ledger) = self.ledger() {
            return Ok(ledger.turns.as_ref());
        }
        if self.whole.turns.get().is_none() {
            _ = self.whole.turns.set(self.whole.archive.turns()?);
        }
        Ok(self.whole.turns.get().and_then(Option::as_ref))
    }
}

impl<'a> RunRef<'a> {
    /// Its row in the archive.
    #[inline]
    pub fn row(self) -> usize {
        self.row
    }

    /// Where its steps lie among the archive's events.
    #[inline]
    pub fn span(self) -> Range<usize> {
        self.whole.archive.runs.span(self.row)
    }

    #[inline]
    pub(crate) fn states(self) -> &'a [u16] {
        self.whole.archive.states_of(self.row)
    }

    #[inline]
    pub(crate) fn end(self) -> End {
        self.whole.archive.runs.ends[self.row]
    }

    pub(crate) fn variant(self) -> usize {
        self.whole.archive.groups.of_run[self.row] as usize
    }

    #[inline]
    pub(crate) fn cost(self) -> f64 {
        self.whole.archive.runs.numbers(Column::CostUsd)[self.row]
    }

    pub(crate) fn label(self, column: Column) -> Option<&'a [u8]> {
        self.whole.archive.runs.labels(column).get(self.row)
    }

    /// Its id and its task.
    pub fn names(self) -> (String, Option<String>) {
        let task = self.label(Column::TaskId).map(|task| String::from_utf8_lossy(task).into());
        (self.whole.archive.runs.ids.string(self.row), task)
    }

    /// A hash of its identity, by which to sample runs and break ties in any row order.
    pub fn key(self) -> u64 {
        let id = Some(self.whole.archive.runs.ids.get(self.row));
        let parts = [id, self.label(Column::TaskId), self.label(Column::Variant)];
        parts.iter().fold(0, |key, part| xxh3_64_with_seed(part.unwrap_or_default(), key))
    }

    /// The calls of these steps, if their text was kept.
    pub fn calls(self, steps: Range<usize>) -> Option<impl Iterator<Item = CallText>> {
        let positions = self.span().skip(steps.start).take(steps.len());
        self.whole.archive.details.as_deref().map(|details| positions.map(|at| details.call(at)))
    }

    /// Hands its steps to `visit`, a stretch at a time.
    #[inline]
    pub(crate) fn walk(self, buffer: &mut StepColumns, mut visit: impl FnMut(&Stretch<'_>)) {
        let (events, span) = (&*self.whole.archive.events, self.span());
        for start in span.clone().step_by(LONGEST) {
            copy(&events.states, start, &mut buffer.states);
            copy(&events.flags, start, &mut buffer.flags);
            copy(&events.calls, start, &mut buffer.calls);
            copy(&events.outputs, start, &mut buffer.outputs);
            copy(&events.signatures, start, &mut buffer.signatures);
            for (roles, &state) in buffer.roles.iter_mut().zip(&buffer.states) {
                *roles = self.whole.roles[usize::from(state)];
            }
            let len = LONGEST.min(span.end - start);
            visit(&Stretch::new(buffer, (start - span.start) as u32, len as u32));
        }
    }

    /// Starts fetching the states of its first stretch.
    #[inline]
    pub(crate) fn fetch_states(self) {
        fetch(&self.whole.archive.events.states, self.span().start);
    }

    /// Starts fetching all that [`Self::walk`] reads first.
    #[inline]
    pub(crate) fn fetch_steps(self) {
        let (events, start) = (&*self.whole.archive.events, self.span().start);
        fetch(&events.states, start);
        fetch(&events.flags, start);
        for hashes in [&events.calls, &events.outputs, &events.signatures] {
            fetch(hashes, start);
        }
    }
}

#[inline]
pub(crate) fn fetch<T>(column: &[T], start: usize) {
    if let Some(values) = column.get(start..start + LONGEST + 1) {
        for line in 0..size_of::<T>() + 1 {
            prefetch(values, line * LONGEST / size_of::<T>());
        }
    }
}

/// Copies past the end of a run, since a copy of fixed length is quicker. An empty column is zeros.
#[inline(always)]
fn copy<T: Copy>(column: &[T], start: usize, stretch: &mut [T; LONGEST]) {
    let Some(rest) = column.get(start..).filter(|rest| !rest.is_empty()) else { return };
    match rest.first_chunk() {
        Some(whole) => *stretch = *whole,
        None => stretch[..rest.len()].copy_from_slice(rest),
    }
}
