//! Settles how a column's numbers or dates are written, from all of its cells.
//!
//! `1,234` and `01/02/2026` each have two readings. A cell with only one, such as `0,5` or
//! `31/01/2026`, decides for the others.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, Float64Array, Int64Array, NullArray, StringArray, TimestampNanosecondArray,
};
use arrow_schema::{DataType, TimeUnit};

use super::numbers::{self, COMMA, POINT};
use super::store::{Block, Sheet};
use super::times::{self, DAY_FIRST, MONTH_FIRST};
use crate::cells::is_blank;
use markov_base::quote;
use markov_base::{Result, Workers};

/// A cell's value under the two conventions of its kind.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reading<T> {
    Plain(T),
    Only(usize, T),
    Either([T; 2]),
}

impl<T: Copy + PartialEq> Reading<T> {
    pub fn of(values: [Option<T>; 2]) -> Option<Self> {
        Some(match values {
            [Some(a), Some(b)] if a == b => Self::Plain(a),
            [Some(a), Some(b)] => Self::Either([a, b]),
            [Some(a), None] => Self::Only(0, a),
            [None, b] => Self::Only(1, b?),
        })
    }

    fn under(self, convention: usize) -> T {
        match self {
            Self::Plain(value) | Self::Only(_, value) => value,
            Self::Either(values) => values[convention],
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Empty,
    Text,
    /// Text in which `NA` and its like mean that there is none.
    Label,
    Whole(usize),
    Number(usize),
    Time(usize),
}

impl Style {
    pub fn data_type(self) -> DataType {
        match self {
            Self::Empty => DataType::Null,
            Self::Text | Self::Label => DataType::Utf8,
            Self::Whole(_) => DataType::Int64,
            Self::Number(_) => DataType::Float64,
            Self::Time(_) => DataType::Timestamp(TimeUnit::Nanosecond, Some("UTC".into())),
        }
    }

    pub fn array(self, block: &Block, column: usize) -> ArrayRef {
        let number = |word: &str, mark| numbers::read(word).map(|reading| reading.under(mark));
        match self {
            Self::Empty => Arc::new(NullArray::new(block.rows)),
            Self::Text => Arc::new(block.texts(column, <[u8]>::is_empty)),
            Self::Label => Arc::new(words(block, column)),
            Self::Whole(mark) => {
                // Counts of nanoseconds have more digits than a float keeps.
                let exact =
                    |word: &str| word.parse().ok().or_else(|| Some(number(word, mark)? as i64));
                Arc::new(
                    words(block, column).iter().map(|word| exact(word?)).collect::<Int64Array>(),
                )
            }
            Self::Number(mark) => {
                let words = words(block, column);
                Arc::new(words.iter().map(|word| number(word?, mark)).collect::<Float64Array>())
            }
            Self::Time(order) => {
                let time = |word: Option<&str>| Some(times::read(word?)?.under(order));
                let times: TimestampNanosecondArray =
                    words(block, column).iter().map(time).collect();
                Arc::new(times.with_timezone("UTC"))
            }
        }
    }
}

fn words(block: &Block, column: usize) -> StringArray {
    block.texts(column, |cell| match cell {
        [b'0'..=b'9', ..] => false,
        _ => cell.len() <= 4 && str::from_utf8(cell).is_ok_and(is_blank),
    })
}

/// A cell that messages quote.
#[derive(Clone)]
pub struct Example {
    pub place: u64,
    word: String,
}

/// What is wrong with a column, as in "column 'x' holds ...".
pub struct Problem {
    pub place: u64,
    pub text: String,
}

impl Example {
    fn holds(&self, problem: &str) -> Problem {
        Problem {
            place: self.place,
            text: format!("holds {}, {problem}", quote(self.word.as_bytes())),
        }
    }
}

/// The first cell of each sort in a column.
pub struct Survey<T> {
    pub only: [Option<Example>; 2],
    either: Option<Example>,
    unreadable: Option<Example>,
    /// The first value that is out of place in a column of whole numbers, by convention.
    fraction: [Option<Example>; 2],
    /// Values under both conventions, as many as it takes to see whether their order differs.
    samples: Vec<[T; 2]>,
}

impl<T: Copy + PartialEq + Send> Survey<T> {
    fn new() -> Self {
        let (only, fraction) = Default::default();
        Self { only, either: None, unreadable: None, fraction, samples: Vec::new() }
    }

    fn of(
        sheet: &Sheet,
        workers: &Workers<'_>,
        of_block: impl Fn(&Block) -> Self + Sync,
    ) -> Result<Self> {
        let first = |[a, b]: [Option<Example>; 2], [c, d]: [_; 2]| [a.or(c), b.or(d)];
        let surveys = workers.map(&sheet.blocks, |block| Ok(of_block(block)))?;
        Ok(surveys.into_iter().fold(Self::new(), |mut all, later| {
            all.samples.extend(later.samples);
            Self {
                only: first(all.only, later.only),
                either: all.either.or(later.either),
                unreadable: all.unreadable.or(later.unreadable),
                fraction: first(all.fraction, later.fraction),
                samples: all.samples,
            }
        }))
    }

    /// `visit` is also given each readable cell, and a way to make it an example.
    fn of_block(
        block: &Block,
        column: usize,
        read: fn(&str) -> Option<Reading<T>>,
        visit: impl Fn(&mut Self, Reading<T>, &dyn Fn() -> Example),
    ) -> Self {
        let mut survey = Self::new();
        for (row, word) in words(block, column).iter().enumerate() {
            let Some(word) = word else { continue };
            let example = || Example { place: block.place(row), word: word.to_owned() };
            let Some(reading) = read(word) else {
                survey.unreadable = Some(example());
                break;
            };
            match reading {
                Reading::Plain(_) => {}
                Reading::Only(convention, _) => {
                    _ = survey.only[convention].get_or_insert_with(example)
                }
                Reading::Either(_) => _ = survey.either.get_or_insert_with(example),
            }
            visit(&mut survey, reading, &example);
        }
        survey
    }
}

impl Survey<f64> {
    pub fn of_numbers(sheet: &Sheet, column: usize, workers: &Workers<'_>) -> Result<Self> {
        Self::of(sheet, workers, |block| match block.bytes(column).iter().all(u8::is_ascii_digit) {
            true => Self::new(),
            false => Self::of_block(block, column, numbers::read, |survey, reading, example| {
                for mark in [POINT, COMMA].into_iter().filter(|&m| reading.under(m).fract() != 0.0)
                {
                    survey.fraction[mark].get_or_insert_with(example);
                }
            }),
        })
    }

    pub fn is_readable(&self) -> bool {
        self.unreadable.is_none()
    }

    /// `counts` says that the column should hold whole numbers; `usual` is the file's decimal mark.
    pub fn style(&self, counts: bool, usual: Option<usize>) -> Result<Style, Problem> {
        if let Some(cell) = &self.unreadable {
            return Err(cell.holds("not a number"));
        }
        let mark = match (&self.only, &self.either, &self.fraction, usual) {
            (_, None, ..) | ([Some(_), None], ..) => POINT,
            ([None, Some(_)], ..) => COMMA,
            ([None, None], _, [None, Some(_)], _) if counts => POINT,
            ([None, None], _, [Some(_), None], _) if counts => COMMA,
            ([None, None], .., Some(usual)) => usual,
            ([None, None], Some(cell), ..) if !cell.word.contains(',') => POINT,
            (_, Some(cell), ..) => {
                return Err(cell.holds(
                    "which is ambiguous: the mark may set off decimals or thousands. Write \
                     numbers as 1234.5",
                ));
            }
        };
        Ok(if counts && self.fraction[mark].is_none() {
            Style::Whole(mark)
        } else {
            Style::Number(mark)
        })
    }
}

impl Survey<i64> {
    pub fn of_times(sheet: &Sheet, column: usize, workers: &Workers<'_>) -> Result<Self> {
        const DAY: i64 = 86_400_000_000_000;
        Self::of(sheet, workers, |block| {
            Self::of_block(block, column, times::read, |survey, reading, _| {
                let days =
                    [DAY_FIRST, MONTH_FIRST].map(|order| reading.under(order).div_euclid(DAY));
                if survey.samples.last() != Some(&days) {
                    survey.samples.push(days);
                }
            })
        })
    }

    /// Also gives a cell whose day had to be guessed, where that changes no order.
    pub fn style(mut self) -> Result<(Style, Option<Problem>), Problem> {
        const ISO: &str = "Write times as 2026-01-31T14:05:00";
        if let Some(cell) = &self.unreadable {
            return Err(cell.holds(&format!("not a date and time. {ISO}")));
        }
        self.samples.sort_unstable();
        match (&self.only, &self.either) {
            (_, None) | ([Some(_), None], _) => Ok((Style::Time(DAY_FIRST), None)),
            ([None, Some(_)], _) => Ok((Style::Time(MONTH_FIRST), None)),
            ([None, None], Some(cell))
                if self.samples.is_sorted_by_key(|days| days[MONTH_FIRST]) =>
            {
                let guess = "which was read with the month first. The order is the same either way";
                Ok((Style::Time(MONTH_FIRST), Some(cell.holds(guess))))
            }
            (_, Some(cell)) => Err(cell.holds(&format!(
                "which is ambiguous: the day or the month may come first, and that changes the \
                 order of events. {ISO}"
            ))),
        }
    }
}

/// Finds an id such as `1.23457E+11`: a spreadsheet has rounded it, and runs may have merged.
pub fn rounded_id(sheet: &Sheet, column: usize) -> Option<Problem> {
    let is_rounded = |word: &str| {
        matches!(word.as_bytes(), [b'1'..=b'9', b'.' | b',', .., b'E', b'+', _, _])
            && numbers::read(word).is_some()
    };
    let mut suspects =
        sheet.blocks.iter().filter(|b| memchr::memchr(b'+', b.bytes(column)).is_some());
    suspects.find_map(|block| {
        let words = words(block, column);
        let row = words.iter().position(|word| word.is_some_and(is_rounded))?;
        let cell = Example { place: block.place(row), word: words.value(row).to_owned() };
        Some(cell.holds("an id that a spreadsheet has rounded. Export the column as text"))
    })
}

/// Whether every id is like `17.0`, as pandas writes whole numbers in a column with a gap.
pub fn has_float_ids(sheet: &Sheet, column: usize) -> bool {
    let is_float = |word: &str| word.strip_suffix(".0").is_some_and(|n| n.parse::<i64>().is_ok());
    !sheet.blocks.is_empty()
        && sheet.blocks.iter().all(|block| words(block, column).iter().flatten().all(is_float))
}
