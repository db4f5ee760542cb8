//! Settles how a column's numbers or dates are written, from all of its cells.
//!
//! `1,234` and `01/02/2026` each have two readings. A cell with only one, such as `0,5` or
//! `31/01/2026`, decides for the others.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_array::{
    Array, ArrayRef, Float64Array, Int64Array, NullArray, StringArray, TimestampNanosecondArray,
};
use arrow_schema::{DataType, TimeUnit};
use markov_base::vector::holds_for_all;

use super::numbers::{self, COMMA, POINT};
use super::sheet::RowBlock;
use super::times::{self, DAY_FIRST, MONTH_FIRST};
use super::twofold::Twofold;
use crate::cells::is_blank;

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

    pub fn array(self, block: &RowBlock, column: usize) -> ArrayRef {
        let number = |word: &str, mark| numbers::read(word).map(|reading| reading.under(mark));
        match self {
            Self::Empty => Arc::new(NullArray::new(block.rows)),
            Self::Text => Arc::new(block.texts(column, 0, <[u8]>::is_empty)),
            Self::Label => Arc::new(words(block, column)),
            Self::Whole(mark) => {
                if let Some(numbers) = bare_digits(block, column) {
                    return Arc::new(numbers);
                }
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

fn words(block: &RowBlock, column: usize) -> StringArray {
    block.texts(column, 4, |cell| match cell {
        [b'0'..=b'9', ..] => false,
        _ => cell.len() <= 4 && str::from_utf8(cell).is_ok_and(is_blank),
    })
}

/// The usual column of counts: no gaps, no signs, and too few digits to overflow.
fn bare_digits(block: &RowBlock, column: usize) -> Option<Int64Array> {
    let words =
        are_digits(block.bytes(column)).then(|| block.texts(column, 0, <[u8]>::is_empty))?;
    let (ends, bytes) = (words.value_offsets(), words.value_data());
    let is_usual =
        words.null_count() == 0 && holds_for_all(ends, &ends[1..], |start, end| end - start < 19);
    let number = |at: &[i32]| {
        let digits = bytes[at[0] as usize..at[1] as usize].iter();
        digits.fold(0, |number, digit| 10 * number + i64::from(digit - b'0'))
    };
    is_usual.then(|| Int64Array::from_iter_values(ends.windows(2).map(number)))
}

fn are_digits(bytes: &[u8]) -> bool {
    holds_for_all(bytes, bytes, |byte, _| byte.is_ascii_digit())
}

/// A cell that messages quote.
#[derive(Clone)]
pub struct Specimen {
    pub place: u64,
    pub word: String,
}

impl Specimen {
    pub fn lower(self, lines: u64) -> Self {
        Self { place: self.place + lines, ..self }
    }
}

/// What is wrong with a cell. The words follow "column 'x' holds 'y',".
#[derive(Clone, Debug, thiserror::Error)]
pub enum Doubt {
    #[error("not a number")]
    NotANumber,
    #[error(
        "which is ambiguous: the mark may set off decimals or thousands. Write numbers as 1234.5"
    )]
    DecimalMark,
    #[error("not a date and time. {AS_ISO}")]
    NotATime,
    #[error(
        "which is ambiguous: the day or the month may come first, and that changes the \
         order of events. {AS_ISO}"
    )]
    DayOrMonth,
    #[error("which was read with the month first. The order is the same either way")]
    MonthFirst,
    #[error("an id that a spreadsheet has rounded. Export the column as text")]
    RoundedId,
}

const AS_ISO: &str = "Write times as 2026-01-31T14:05:00";

pub type Doubtful = (Specimen, Doubt);

/// The first cell of each sort in a column.
#[derive(Clone, Default)]
pub struct Census<T> {
    pub only: [Option<Specimen>; 2],
    either: Option<Specimen>,
    unreadable: Option<Specimen>,
    /// The first value that is out of place in a column of whole numbers, by convention.
    fraction: [Option<Specimen>; 2],
    /// Days under both conventions, as many as it takes to see whether their order differs.
    samples: BTreeSet<[T; 2]>,
}

impl<T: Copy + Default> Census<T> {
    /// Takes in the first cells of later rows, whose places lack `lines`.
    fn append_cells(&mut self, later: Self, lines: u64) {
        let known = self.only.iter_mut().chain(&mut self.fraction);
        let known = known.chain([&mut self.either, &mut self.unreadable]);
        let found = later.only.into_iter().chain(later.fraction);
        for (known, found) in known.zip(found.chain([later.either, later.unreadable])) {
            *known = known.take().or(found.map(|cell| cell.lower(lines)));
        }
    }

    /// `visit` is also given each readable cell, and a way to make it an example.
    fn of_block(
        block: &RowBlock,
        column: usize,
        read: fn(&str) -> Option<Twofold<T>>,
        mut visit: impl FnMut(&mut Self, Twofold<T>, &dyn Fn() -> Specimen),
    ) -> Self {
        let mut census = Self::default();
        for (row, word) in words(block, column).iter().enumerate() {
            let Some(word) = word else { continue };
            let example = || Specimen { place: block.place(row), word: word.to_owned() };
            let Some(reading) = read(word) else {
                census.unreadable = Some(example());
                break;
            };
            match reading {
                Twofold::Plain(_) => {}
                Twofold::Only(convention, _) => {
                    _ = census.only[convention].get_or_insert_with(example)
                }
                Twofold::Either(_) => _ = census.either.get_or_insert_with(example),
            }
            visit(&mut census, reading, &example);
        }
        census
    }
}

impl Census<f64> {
    pub fn of_numbers(block: &RowBlock, column: usize) -> Self {
        if are_digits(block.bytes(column)) {
            return Self::default();
        }
        Self::of_block(block, column, numbers::read, |census, reading, example| {
            for mark in [POINT, COMMA].into_iter().filter(|&m| reading.under(m).fract() != 0.0) {
                census.fraction[mark].get_or_insert_with(example);
            }
        })
    }

    pub fn append(&mut self, later: Self, lines: u64) {
        self.append_cells(later, lines);
    }

    pub fn is_readable(&self) -> bool {
        self.unreadable.is_none()
    }

    /// `counts` says that the column should hold whole numbers; `usual` is the file's decimal mark.
    pub fn style(&self, counts: bool, usual: Option<usize>) -> Result<Style, Doubtful> {
        if let Some(cell) = &self.unreadable {
            return Err((cell.clone(), Doubt::NotANumber));
        }
        let mark = match (&self.only, &self.either, &self.fraction, usual) {
            (_, None, ..) | ([Some(_), None], ..) => POINT,
            ([None, Some(_)], ..) => COMMA,
            ([None, None], _, [None, Some(_)], _) if counts => POINT,
            ([None, None], _, [Some(_), None], _) if counts => COMMA,
            ([None, None], .., Some(usual)) => usual,
            ([None, None], Some(cell), ..) if !cell.word.contains(',') => POINT,
            (_, Some(cell), ..) => return Err((cell.clone(), Doubt::DecimalMark)),
        };
        Ok(if counts && self.fraction[mark].is_none() {
            Style::Whole(mark)
        } else {
            Style::Number(mark)
        })
    }
}

impl Census<i64> {
    pub fn of_times(block: &RowBlock, column: usize) -> Self {
        const DAY: i64 = 86_400_000_000_000;
        let mut last = None;
        Self::of_block(block, column, times::read, |census, reading, _| {
            let days = [DAY_FIRST, MONTH_FIRST].map(|order| reading.under(order).div_euclid(DAY));
            if last.replace(days) != Some(days) {
                census.samples.insert(days);
            }
        })
    }

    pub fn append(&mut self, mut later: Self, lines: u64) {
        self.samples.extend(std::mem::take(&mut later.samples));
        self.append_cells(later, lines);
    }

    /// Also gives a cell whose day had to be guessed, where that changes no order.
    pub fn style(self) -> Result<(Style, Option<Doubtful>), Doubtful> {
        if let Some(cell) = self.unreadable {
            return Err((cell, Doubt::NotATime));
        }
        match (self.only, self.either) {
            (_, None) | ([Some(_), None], _) => Ok((Style::Time(DAY_FIRST), None)),
            ([None, Some(_)], _) => Ok((Style::Time(MONTH_FIRST), None)),
            ([None, None], Some(cell))
                if self.samples.iter().is_sorted_by_key(|days| days[MONTH_FIRST]) =>
            {
                Ok((Style::Time(MONTH_FIRST), Some((cell, Doubt::MonthFirst))))
            }
            (_, Some(cell)) => Err((cell, Doubt::DayOrMonth)),
        }
    }
}

/// Finds an id such as `1.23457E+11`: a spreadsheet has rounded it, and runs may have merged.
pub fn rounded_id(block: &RowBlock, column: usize) -> Option<Doubtful> {
    let is_rounded = |word: &str| {
        matches!(word.as_bytes(), [b'1'..=b'9', b'.' | b',', .., b'E', b'+', _, _])
            && numbers::read(word).is_some()
    };
    memchr::memchr(b'+', block.bytes(column))?;
    let words = words(block, column);
    let row = words.iter().position(|word| word.is_some_and(is_rounded))?;
    let cell = Specimen { place: block.place(row), word: words.value(row).to_owned() };
    Some((cell, Doubt::RoundedId))
}

/// Whether every id is like `17.0`, as pandas writes whole numbers in a column with a gap.
pub fn has_float_ids(block: &RowBlock, column: usize) -> bool {
    let is_float = |word: &str| word.strip_suffix(".0").is_some_and(|n| n.parse::<i64>().is_ok());
    words(block, column).iter().flatten().all(is_float)
}
