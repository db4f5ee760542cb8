//! What is known about each run, gathered from its row in a runs table and from its events.

use markov_base::{Fault, Result, quote};
use markov_sources::Holds;
use markov_tables::cells::{BadCell, verdict};
use markov_tables::columns::{Column, Storage};
use markov_tables::labels::{Interner, NO_LABEL, Strings};

use super::chunk::Chunk;
use super::feed::{Feed, Keep};
use super::label::{Label, Slots};
use super::plan::{Plan, Reuse};
use super::refusal::{BadLabel, Refusal};
use crate::end::{End, is_limit};
use crate::negative::{MOST, Negative, Negatives};

const VERDICTS: [&str; 2] = ["false", "true"];

/// The values that one run's events give for one number.
#[derive(Clone, Copy, Default)]
struct Amounts {
    first: f64,
    sum: f64,
    count: u32,
    vary: bool,
}

#[derive(Default)]
pub struct RunFacts {
    len: usize,
    /// Runs `0..listed` have a row in a runs table.
    pub listed: usize,
    pub names: Slots<Interner>,
    /// By run; shorter than the number of runs where the last ones have no value.
    labels: Slots<Vec<u32>>,
    numbers: Slots<Vec<f64>>,
    amounts: Slots<Vec<Amounts>>,
    negatives: Slots<Negatives>,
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

impl RunFacts {
    pub fn new(plan: &Plan<'_>) -> Self {
        Self {
            names: first_names(),
            ids: (plan.aim.keep > Keep::Nothing).then(Default::default),
            overruled: plan.overruled(),
            ..Self::default()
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

    /// The ids that an archive shows for these runs.
    pub fn ids(&self, runs: &[u32], reuse: &Reuse, warnings: &mut Vec<String>) -> Strings {
        let mut ids = Strings::default();
        runs.iter().for_each(|&run| ids.push(self.id(run)));
        let text = |row: usize, label: Label| {
            self.names[label].names().get(self.label(label, runs[row]) as usize)
        };
        reuse.rename(ids, text, warnings)
    }

    #[inline]
    pub fn label(&self, label: Label, run: u32) -> u32 {
        self.labels[label].get(run as usize).copied().unwrap_or(NO_LABEL)
    }

    /// Tells of any run whether a limit stopped it, and where it is absorbed.
    pub fn endings(&self) -> impl Fn(u32) -> (bool, End) {
        let limits = limits(self.names[Label::EXIT_STATUS].names());
        move |run| {
            let limited = limits[self.label(Label::EXIT_STATUS, run) as usize];
            (limited, ending(self.label(Label::PASSED, run), limited))
        }
    }

    /// The number shared by all threads for a segment's label.
    #[inline]
    pub fn share(
        &mut self,
        feed: &Feed<'_>,
        chunk: &mut Chunk,
        (label, position): (Label, usize),
        segment: usize,
    ) -> Result<u32> {
        let local = chunk.label(label, segment);
        if let Some(shared) = chunk.labels[label].shared[local] {
            return Ok(shared);
        }
        let canonical = canonical(label, chunk.label_text(label, segment));
        let bad = |problem| feed.bad_cell(position, chunk.row_of(segment), BadCell::at(0, problem));
        let shared = self.names[label].label(canonical.map_err(bad)?.as_bytes());
        chunk.labels[label].shared[local] = Some(shared);
        Ok(shared)
    }

    /// Records a segment's label for its run. Tells whether the run had none before.
    #[inline]
    pub fn describe(
        &mut self,
        feed: &Feed<'_>,
        chunk: &mut Chunk,
        column: (Label, usize),
        segment: usize,
        run: u32,
    ) -> Result<bool> {
        let (label, new) = (column.0, self.share(feed, chunk, column, segment)?);
        let known = self.label(label, run);
        if new == NO_LABEL || new == known {
            return Ok(false);
        }
        if known == NO_LABEL {
            *slot(&mut self.labels[label], run as usize, NO_LABEL) = new;
            return Ok(true);
        }
        let is_listed = feed.input.holds != Holds::Runs && (run as usize) < self.listed;
        if is_listed && (self.overruled.contains(&label) || feed.input.holds == Holds::TraceRuns) {
            return Ok(false);
        }
        let names = self.names[label].names();
        let values = [known, new].map(|value| quote(names.get(value as usize)));
        Err(conflict(feed, chunk, segment, column.1, values))
    }

    /// As [`Self::describe`] for each (segment, run), with the usual case kept short.
    pub fn describe_all(
        &mut self,
        feed: &Feed<'_>,
        chunk: &mut Chunk,
        column: (Label, usize),
        mut pairs: impl Iterator<Item = (usize, u32)>,
    ) -> Result<()> {
        let label = column.0;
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
            self.describe(feed, chunk, column, segment, run)?;
        }
    }

    pub fn add_numbers(
        &mut self,
        feed: &Feed<'_>,
        chunk: &Chunk,
        segment: usize,
        run: u32,
    ) -> Result<()> {
        for &(number, position) in &feed.numbers {
            let values = &chunk.numbers[number][chunk.segments[segment].rows()];
            for (row, &value) in (0..).zip(values).filter(|(_, value)| !value.is_nan()) {
                if number == Column::Timestamp {
                    let first = slot(&mut self.numbers[number], run as usize, f64::NAN);
                    *first = first.min(value);
                    continue;
                }
                if !(0.0..=MOST).contains(&value) && number.storage() != Storage::Rating {
                    let facts = Negative { column: number, value };
                    self.negatives[number].add(|| feed.at(chunk.row_of(segment) + row, facts));
                    continue;
                }
                if feed.input.holds.is_events() {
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
                } else if *known != value && feed.input.holds == Holds::Runs {
                    let values = [*known, value].map(|value| value.to_string());
                    return Err(conflict(feed, chunk, segment, position, values));
                }
            }
        }
        Ok(())
    }

    pub fn has_first_times(&self) -> bool {
        !self.numbers[Column::Timestamp].is_empty()
    }

    /// The earliest among a run's events, in microseconds; NaN if they have none.
    pub fn first_time(&self, run: u32) -> f64 {
        self.numbers[Column::Timestamp].get(run as usize).copied().unwrap_or(f64::NAN)
    }

    /// One number for each of `runs`: from the runs table, else from the run's events.
    pub fn number(&self, column: Column, runs: &[u32], warnings: &mut Vec<String>) -> Vec<f64> {
        let (stated, amounts) = (&self.numbers[column], &self.amounts[column]);
        let (name, storage) = (column.name(), column.storage());
        warnings.extend(self.negatives[column].warning());
        let vary = amounts.iter().any(|amounts| amounts.vary);
        let mut repeated = amounts.iter().filter(|amounts| amounts.count > 1).map(|a| a.first);
        let looks_repeated = !vary && repeated.next().is_some_and(|a| repeated.any(|b| a != b));
        match storage {
            Storage::Amount if looks_repeated && stated.is_empty() => warnings.push(format!(
                "{name} was summed over each run's events, though it never changes within a run. \
                 If it is the run's total, move it to a runs table."
            )),
            Storage::Rating if vary => warnings.push(format!(
                "{name} differs between the events of a run, so it was ignored there. Give each \
                 run one {name}."
            )),
            _ => {}
        }
        let from_events = |run: usize| match amounts.get(run) {
            Some(Amounts { count: 0, .. }) | None => f64::NAN,
            Some(_) if storage == Storage::Rating && vary => f64::NAN,
            Some(amounts) if storage == Storage::Amount || vary => amounts.sum,
            Some(amounts) => amounts.first,
        };
        let of = |run: usize| stated.get(run).copied().filter(|value| !value.is_nan());
        runs.iter()
            .map(|&run| of(run as usize).unwrap_or_else(|| from_events(run as usize)))
            .collect()
    }
}

/// The names of labels before any is read: verdicts have the same numbers everywhere.
pub fn first_names() -> Slots<Interner> {
    let mut names: Slots<Interner> = Default::default();
    for word in VERDICTS {
        names[Label::PASSED].label(word.as_bytes());
    }
    names
}

/// The name under which a label's text is numbered.
pub fn canonical(label: Label, text: &[u8]) -> Result<&str> {
    match label {
        Label::PASSED => verdict(text).map(|v| v.map_or("", |v| VERDICTS[usize::from(v)])),
        _ => str::from_utf8(text).map_err(|_| BadLabel::NotUtf8.into()),
    }
}

/// For each exit status, whether it tells of a limit.
pub fn limits(statuses: &Strings) -> Vec<bool> {
    (0..statuses.len()).map(|status| is_limit(&statuses.string(status))).collect()
}

/// Where a run with this number for its verdict is absorbed.
#[inline]
pub fn ending(verdict: u32, is_limited: bool) -> End {
    End::of(verdict.checked_sub(1).map(|word| word == 1), is_limited)
}

#[cold]
fn conflict(
    feed: &Feed<'_>,
    chunk: &Chunk,
    segment: usize,
    position: usize,
    [old, new]: [String; 2],
) -> Fault {
    let (run, header) = (chunk.run_name(segment), feed.quoted_header(position));
    let is = |column| feed.mapping.position(column) == Some(position);
    let refusal = if is(Column::Passed) {
        Refusal::TwoVerdicts { run, header, old, new }
    } else if feed.input.holds == Holds::Runs && (is(Column::Variant) || is(Column::TaskId)) {
        Refusal::RunMatchesTwoRows { run, header, old, new }
    } else {
        Refusal::TwoValues { run, header, old, new }
    };
    feed.at(chunk.row_of(segment), refusal)
}
