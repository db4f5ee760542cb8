//! What is known about each run, gathered from its row in a runs table and from its events.

use super::Keep;
use super::chunk::Chunk;
use super::plan::{LABELS, Label, NUMBERS, Plan, Source};
use crate::archive::{End, is_limit};
use crate::sources::Holds;
use markov_base::quote;
use markov_base::{Fault, Result};
use markov_tables::cells::{BadCell, verdict};
use markov_tables::columns::Column;
use markov_tables::labels::{Interner, NO_LABEL, Strings};

const VERDICTS: [&str; 2] = ["false", "true"];

/// The values that one run's events give for one number.
#[derive(Clone, Copy, Default)]
struct Amounts {
    first: f64,
    sum: f64,
    count: u32,
    vary: bool,
}

pub struct Facts {
    len: usize,
    /// Runs `0..listed` have a row in a runs table.
    pub listed: usize,
    pub names: [Interner; LABELS.len()],
    /// By run; shorter than the number of runs where the last ones have no value.
    labels: [Vec<u32>; LABELS.len()],
    numbers: [Vec<f64>; NUMBERS.len()],
    amounts: [Vec<Amounts>; NUMBERS.len()],
    ids: Option<(Strings, Vec<u32>)>,
    /// Labels for which a runs table overrules the events.
    overruled: Vec<Label>,
}

fn slot<T: Clone>(values: &mut Vec<T>, position: usize, absent: T) -> &mut T {
    if values.len() <= position {
        values.resize(position + 1, absent);
    }
    &mut values[position]
}

impl Facts {
    pub fn new(plan: &Plan<'_>) -> Self {
        let mut names: [Interner; LABELS.len()] = Default::default();
        for word in VERDICTS {
            names[Label::Passed as usize].label(word.as_bytes());
        }
        let listed = plan.runs_tables().flat_map(|source| &source.labels).map(|&(label, _)| label);
        Self {
            len: 0,
            listed: 0,
            names,
            labels: Default::default(),
            numbers: Default::default(),
            amounts: Default::default(),
            ids: (plan.keep > Keep::Nothing).then(Default::default),
            overruled: listed.filter(|&label| label != Label::Passed).collect(),
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn add_run(&mut self) -> u32 {
        self.len += 1;
        self.len as u32 - 1
    }

    pub fn set_id(&mut self, run: u32, id: &[u8]) {
        if let Some((ids, positions)) = &mut self.ids {
            let position = slot(positions, run as usize, u32::MAX);
            if *position == u32::MAX && !id.is_empty() {
                *position = ids.len() as u32;
                ids.push(id);
            }
        }
    }

    pub fn id(&self, run: u32) -> &[u8] {
        self.ids.as_ref().map_or(b"", |(ids, positions)| ids.get(positions[run as usize] as usize))
    }

    #[inline]
    pub fn label(&self, label: Label, run: u32) -> u32 {
        self.labels[label as usize].get(run as usize).copied().unwrap_or(NO_LABEL)
    }

    /// By run, as far as any has a value.
    pub fn labels(&self, label: Label) -> &[u32] {
        &self.labels[label as usize]
    }

    pub fn passed(&self, run: u32) -> Option<bool> {
        self.label(Label::Passed, run).checked_sub(1).map(|word| word == 1)
    }

    /// Tells of any run whether a limit stopped it, and where it is absorbed.
    pub fn endings(&self) -> impl Fn(u32) -> (bool, End) {
        let statuses = self.names[Label::ExitStatus as usize].names();
        let limits: Vec<_> = (0..statuses.len()).map(|s| is_limit(&statuses.string(s))).collect();
        move |run| {
            let limited = limits[self.label(Label::ExitStatus, run) as usize];
            (limited, End::of(self.passed(run), limited))
        }
    }

    /// The number shared by all threads for a segment's label.
    #[inline]
    pub fn share(
        &mut self,
        source: &Source<'_>,
        chunk: &mut Chunk,
        (label, position): (Label, usize),
        segment: usize,
    ) -> Result<u32> {
        let local = chunk.label(label, segment);
        if let Some(shared) = chunk.labels[label as usize].shared[local] {
            return Ok(shared);
        }
        let text = chunk.label_text(label, segment);
        let canonical = match label {
            Label::Passed => verdict(text).map(|v| v.map_or("", |v| VERDICTS[usize::from(v)])),
            _ => {
                str::from_utf8(text).map_err(|_| Fault::untyped_input("is not valid UTF-8".into()))
            }
        };
        let bad =
            |problem| source.bad_cell(position, chunk.row_of(segment), &BadCell::at(0, problem));
        let shared = self.names[label as usize].label(canonical.map_err(bad)?.as_bytes());
        chunk.labels[label as usize].shared[local] = Some(shared);
        Ok(shared)
    }

    /// Records a segment's label for its run. Tells whether the run had none before.
    #[inline]
    pub fn describe(
        &mut self,
        source: &Source<'_>,
        chunk: &mut Chunk,
        column: (Label, usize),
        segment: usize,
        run: u32,
    ) -> Result<bool> {
        let (label, new) = (column.0, self.share(source, chunk, column, segment)?);
        let known = self.label(label, run);
        if new == NO_LABEL || new == known {
            return Ok(false);
        }
        if known == NO_LABEL {
            *slot(&mut self.labels[label as usize], run as usize, NO_LABEL) = new;
            return Ok(true);
        }
        let is_listed = source.input.holds != Holds::Runs && (run as usize) < self.listed;
        if is_listed && (self.overruled.contains(&label) || source.input.holds == Holds::TraceRuns)
        {
            return Ok(false);
        }
        let names = self.names[label as usize].names();
        let values = [known, new].map(|value| quote(names.get(value as usize)));
        Err(conflict(source, chunk, segment, column.1, &values))
    }

    /// As [`Self::describe`] for each (segment, run), with the usual case kept short.
    pub fn describe_all(
        &mut self,
        source: &Source<'_>,
        chunk: &mut Chunk,
        column: (Label, usize),
        mut pairs: impl Iterator<Item = (usize, u32)>,
    ) -> Result<()> {
        let label = column.0 as usize;
        self.labels[label].resize(self.len, NO_LABEL);
        loop {
            let (known, local) = (&mut self.labels[label][..], &chunk.labels[label]);
            let unusual = pairs.find(|&(segment, run)| {
                let known = &mut known[run as usize];
                match local.shared[local.by_segment[segment] as usize] {
                    Some(new) if *known == NO_LABEL || *known == new => *known = new,
                    _ => return true,
                }
                false
            });
            let Some((segment, run)) = unusual else { return Ok(()) };
            self.describe(source, chunk, column, segment, run)?;
        }
    }

    pub fn add_numbers(
        &mut self,
        source: &Source<'_>,
        chunk: &Chunk,
        segment: usize,
        run: u32,
    ) -> Result<()> {
        for &(number, position) in &source.numbers {
            let values = &chunk.numbers[number][chunk.segments[segment].rows()];
            for &value in values.iter().filter(|value| !value.is_nan()) {
                if source.input.holds.is_events() {
                    let amounts = slot(&mut self.amounts[number], run as usize, Amounts::default());
                    if amounts.count == 0 {
                        amounts.first = value;
                    }
                    amounts.count += 1;
                    amounts.sum += value;
                    amounts.vary |= value != amounts.first;
                    continue;
                }
                let known = slot(&mut self.numbers[number], run as usize, f64::NAN);
                if known.is_nan() {
                    *known = value;
                } else if *known != value && source.input.holds == Holds::Runs {
                    let values = [*known, value].map(|value| value.to_string());
                    return Err(conflict(source, chunk, segment, position, &values));
                }
            }
        }
        Ok(())
    }

    /// One number for each of `runs`: from the runs table, else from the run's events.
    ///
    /// Among events a cost is always the call's own. Tokens are too if they ever differ within a
    /// run; otherwise they are the run's total, repeated on each row.
    pub fn number(&self, column: Column, runs: &[u32], warnings: &mut Vec<String>) -> Vec<f64> {
        let number = NUMBERS.iter().position(|&known| known == column).unwrap_or_default();
        let (stated, amounts) = (&self.numbers[number], &self.amounts[number]);
        let vary = amounts.iter().any(|amounts| amounts.vary);
        let mut repeated = amounts.iter().filter(|amounts| amounts.count > 1).map(|a| a.first);
        let looks_repeated = !vary && repeated.next().is_some_and(|a| repeated.any(|b| a != b));
        match column {
            Column::CostUsd if looks_repeated && stated.is_empty() => warnings.push(
                "cost_usd was summed over each run's events, though it never changes within a run. \
                 If it is the run's total, move it to a runs table."
                    .into(),
            ),
            Column::Score if vary => warnings.push(
                "score differs between the events of a run, so it was ignored there. Give each \
                 run one score."
                    .into(),
            ),
            _ => {}
        }
        let from_events = |run: usize| match amounts.get(run) {
            Some(Amounts { count: 0, .. }) | None => f64::NAN,
            Some(_) if column == Column::Score && vary => f64::NAN,
            Some(amounts) if column == Column::CostUsd || vary => amounts.sum,
            Some(amounts) => amounts.first,
        };
        let of = |run: usize| stated.get(run).copied().filter(|value| !value.is_nan());
        runs.iter()
            .map(|&run| of(run as usize).unwrap_or_else(|| from_events(run as usize)))
            .collect()
    }
}

/// What messages call the run of a segment.
pub fn run_name(chunk: &Chunk, segment: usize) -> String {
    match chunk.ids.get(segment) {
        [] => format!("task {}", quote(chunk.label_text(Label::Task, segment))),
        id => format!("run {}", quote(id)),
    }
}

#[cold]
fn conflict(
    source: &Source<'_>,
    chunk: &Chunk,
    segment: usize,
    position: usize,
    [old, new]: &[String; 2],
) -> Fault {
    let (place, run) = (source.place(chunk.row_of(segment)), run_name(chunk, segment));
    let header = quote(source.mapping.headers()[position].as_bytes());
    let is = |column| source.mapping.position(column) == Some(position);
    Fault::untyped_input(if is(Column::Passed) {
        format!(
            "{place}: conflicting verdicts for {run}: {header} is {new} here and {old} elsewhere. \
             Keep one verdict for each run; if these are different runs, give each its own run_id."
        )
    } else if source.input.holds == Holds::Runs && (is(Column::Variant) || is(Column::TaskId)) {
        format!(
            "{place}: the join is ambiguous: {run} has one row with {header} {old} and one with \
             {new}, and the events do not say which they belong to. Add that column to every \
             table, or make run_id unique."
        )
    } else {
        format!(
            "{place}: {run} has conflicting values of {header}: {old} and {new}. A run has one; \
             if these are different runs, give each its own run_id, and if the column means \
             something else, rename it."
        )
    })
}
