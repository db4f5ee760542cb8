//! What the numbers among a run's events make for the run.

use markov_tables::columns::{Column, Storage};

use crate::negative::MOST;

/// Whether a value is below zero, or absurd, where that cannot be.
#[inline]
pub fn is_negative(column: Column, value: f64) -> bool {
    !value.is_nan()
        && !(0.0..=MOST).contains(&value)
        && column != Column::Timestamp
        && column.storage() != Storage::Rating
}

#[inline]
pub fn usable(column: Column, values: &[f64]) -> impl Iterator<Item = f64> {
    values.iter().copied().filter(move |&value| !value.is_nan() && !is_negative(column, value))
}

/// The negative values of one column.
#[derive(Clone, Copy, Default)]
pub struct BelowZero {
    pub count: u64,
    /// The feed and the row of the first, and its value.
    pub first: Option<((usize, u64), f64)>,
}

impl BelowZero {
    pub fn add(&mut self, feed: usize, row: u64, value: f64) {
        *self = self.and(Self { count: 1, first: Some(((feed, row), value)) });
    }

    pub fn and(self, other: Self) -> Self {
        let first = self.first.into_iter().chain(other.first).min_by_key(|it| it.0);
        Self { count: self.count + other.count, first }
    }
}

/// The values that one run's events give for one number.
#[derive(Clone, Copy, Default)]
pub struct Amounts {
    first: f64,
    sum: f64,
    count: u32,
    vary: bool,
}

impl Amounts {
    pub fn add_all(&mut self, column: Column, values: &[f64]) {
        for value in usable(column, values) {
            self.append(Self { first: value, sum: value, count: 1, vary: false });
        }
    }

    #[inline]
    pub fn append(&mut self, later: Self) {
        if self.count == 0 {
            self.first = later.first;
        }
        self.vary |= later.vary || (later.count > 0 && later.first != self.first);
        (self.sum, self.count) = (self.sum + later.sum, self.count.saturating_add(later.count));
    }

    /// NaN if they make none.
    pub fn value(&self, column: Column, habit: Habit) -> f64 {
        match column.storage() {
            _ if self.count == 0 => f64::NAN,
            Storage::Rating if habit.varies => f64::NAN,
            storage if storage == Storage::Amount || habit.varies => self.sum,
            _ => self.first,
        }
    }
}

/// How one number is given throughout the input, which decides what it means.
#[derive(Clone, Copy, Default)]
pub struct Habit {
    /// Whether any table of runs has a value of it.
    pub is_stated: bool,
    /// Whether it changes within any run.
    varies: bool,
    /// The first value of some run that has several, and whether another such run has another.
    repeated: Option<f64>,
    repeats_differ: bool,
    pub negatives: BelowZero,
}

impl Habit {
    pub fn of_run(amounts: &Amounts) -> Self {
        let repeated = (amounts.count > 1).then_some(amounts.first);
        Self { varies: amounts.vary, repeated, ..Self::default() }
    }

    pub fn and(self, other: Self) -> Self {
        let differ = self.repeated.zip(other.repeated).is_some_and(|(a, b)| a != b);
        Self {
            is_stated: self.is_stated | other.is_stated,
            varies: self.varies | other.varies,
            repeated: self.repeated.or(other.repeated),
            repeats_differ: self.repeats_differ | other.repeats_differ | differ,
            negatives: self.negatives.and(other.negatives),
        }
    }

    pub fn warning(self, column: Column) -> Option<String> {
        let (name, looks_repeated) = (column.name(), !self.varies && self.repeats_differ);
        match column.storage() {
            Storage::Amount if looks_repeated && !self.is_stated => Some(format!(
                "{name} was summed over each run's events, though it never changes within a run. \
                 If it is the run's total, move it to a runs table."
            )),
            Storage::Rating if self.varies => Some(format!(
                "{name} differs between the events of a run, so it was ignored there. Give each \
                 run one {name}."
            )),
            _ => None,
        }
    }
}
