//! What is known about each run of one share, from its row in a runs table and from its events.

use markov_base::quote;
use markov_sources::Holds;
use markov_tables::columns::Column;
use markov_tables::labels::{NO_LABEL, Strings};

use super::amounts::{Amounts, BelowZero, Habit, is_negative, usable};
use super::dealt::{Check, Flaw, Hand};
use super::feed::Keep;
use super::label::{Label, Slots};
use super::plan::Plan;
use super::refusal::Refusal;
use crate::end::{End, is_limit};

#[derive(Default)]
pub struct RunFacts {
    len: usize,
    room: usize,
    /// Runs `0..listed` have a row in a runs table.
    pub listed: usize,
    /// By run, in the glossary's numbers; shorter where the last runs have no value.
    labels: Slots<Vec<u32>>,
    numbers: Slots<Vec<f64>>,
    amounts: Slots<Vec<Amounts>>,
    negatives: Slots<BelowZero>,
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
    /// With `room` for so many runs.
    pub fn new(plan: &Plan<'_>, room: usize) -> Self {
        let ids = (plan.aim.keep > Keep::Nothing).then(Default::default);
        Self { ids, room, overruled: plan.overruled(), ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn add_run(&mut self) -> u32 {
        self.len += 1;
        self.len as u32 - 1
    }

    #[inline]
    pub fn set_id(&mut self, run: u32, id: &[u8]) {
        if let Some((ids, positions)) = &mut self.ids {
            if positions.is_empty() {
                ids.reserve_like(id, self.room);
                positions.reserve(self.room);
            }
            let position = slot(positions, run as usize, u32::MAX);
            if *position == u32::MAX && !id.is_empty() {
                *position = ids.len() as u32;
                ids.push(id);
            }
        }
    }

    #[inline]
    pub fn id(&self, run: u32) -> &[u8] {
        self.ids.as_ref().map_or(b"", |(ids, positions)| ids.get(positions[run as usize] as usize))
    }

    #[inline]
    pub fn label(&self, label: Label, run: u32) -> u32 {
        self.labels[label].get(run as usize).copied().unwrap_or(NO_LABEL)
    }

    /// Whether a limit stopped a run, and where it is absorbed. `limits` are those of [`limits`].
    #[inline]
    pub fn ending(&self, run: u32, limits: &[bool]) -> (bool, End) {
        let is_limited = limits[self.label(Label::EXIT_STATUS, run) as usize];
        (is_limited, ending(self.label(Label::PASSED, run), is_limited))
    }

    /// Records a segment's label for its run. Tells whether the run had none before.
    #[inline(always)]
    pub fn describe(
        &mut self,
        hand: &Hand<'_>,
        check: Check,
        (label, position): (Label, usize),
        segment: usize,
        run: u32,
    ) -> Result<bool, Flaw> {
        let (new, labels) = (hand.label(label, segment), &mut self.labels[label]);
        if labels.len() < self.len {
            labels.resize(self.len.max(self.room), NO_LABEL);
        }
        let known = labels[run as usize];
        if known == NO_LABEL {
            labels[run as usize] = new;
            return Ok(new != NO_LABEL);
        }
        let holds = hand.feed.input.holds;
        let is_overruled = || {
            let is_listed = holds != Holds::Runs && (run as usize) < self.listed;
            is_listed && (self.overruled.contains(&label) || holds == Holds::TraceRuns)
        };
        if new == NO_LABEL || new == known || is_overruled() {
            return Ok(false);
        }
        let values = [known, new].map(|value| quote(hand.glossary.name(label, value)));
        Err(conflict(hand, check, segment, position, values))
    }

    pub fn add_numbers(
        &mut self,
        hand: &Hand<'_>,
        check: Check,
        segment: usize,
        run: u32,
    ) -> Result<(), Flaw> {
        let (holds, run) = (hand.feed.input.holds, run as usize);
        for &(number, position) in &hand.feed.numbers {
            let values = &hand.chunk.numbers[number][hand.segments[segment].rows()];
            for (row, &value) in (0..).zip(values).filter(|it| is_negative(number, *it.1)) {
                self.negatives[number].add(hand.chunk.feed, hand.row_of(segment) + row, value);
            }
            if holds.is_events() && number != Column::Timestamp {
                slot(&mut self.amounts[number], run, Amounts::default()).add_all(number, values);
                continue;
            }
            for value in usable(number, values) {
                let known = slot(&mut self.numbers[number], run, f64::NAN);
                if known.is_nan() || number == Column::Timestamp {
                    *known = known.min(value);
                } else if *known != value && holds == Holds::Runs {
                    let values = [*known, value].map(|value| value.to_string());
                    return Err(conflict(hand, check, segment, position, values));
                }
            }
        }
        Ok(())
    }

    pub fn habit(&self, column: Column) -> Habit {
        let mut habit =
            self.amounts[column].iter().map(Habit::of_run).fold(Habit::default(), Habit::and);
        habit.is_stated = !self.numbers[column].is_empty();
        habit.negatives = self.negatives[column];
        habit
    }

    /// From a table of runs, else from the run's events, else NaN. That of `Timestamp` is the
    /// earliest among its events, in microseconds.
    #[inline]
    pub fn number(&self, column: Column, run: u32, habit: Habit) -> f64 {
        let stated = self.numbers[column].get(run as usize).copied().filter(|it| !it.is_nan());
        let from_events = || Some(self.amounts[column].get(run as usize)?.value(column, habit));
        stated.or_else(from_events).unwrap_or(f64::NAN)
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
    hand: &Hand<'_>,
    check: Check,
    segment: usize,
    position: usize,
    [old, new]: [String; 2],
) -> Flaw {
    let feed = hand.feed;
    let (run, header) = (hand.run_name(segment), feed.quoted_header(position));
    let is = |column| feed.mapping.position(column) == Some(position);
    let refusal = if is(Column::Passed) {
        Refusal::TwoVerdicts { run, header, old, new }
    } else if feed.input.holds == Holds::Runs && (is(Column::Variant) || is(Column::TaskId)) {
        Refusal::RunMatchesTwoRows { run, header, old, new }
    } else {
        Refusal::TwoValues { run, header, old, new }
    };
    hand.flaw_at(check, segment, refusal)
}
