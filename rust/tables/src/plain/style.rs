//! Settles how a column's numbers or dates are written, from all of its cells.
//!
//! `1,234` and `01/02/2026` each have two readings. A cell with only one, such as `0,5` or
//! `31/01/2026`, decides for the others.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, Float64Array, Int64Array, NullArray, StringArray, TimestampNanosecondArray,
};
use arrow_schema::{DataType, TimeUnit};
use markov_base::{Result, Workers};

use super::numbers::{self, COMMA, POINT};
use super::sheet::{RowBlock, Sheet};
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

fn words(block: &RowBlock, column: usize) -> StringArray {
    block.texts(column, |cell| match cell {
        [b'0'..=b'9', ..] => false,
        _ => cell.len() <= 4 && str::from_utf8(cell).is_ok_and(is_blank),
    })
}

/// A cell that messages quote.
#[derive(Clone)]
pub struct Specimen {
    pub place: u64,
    pub word: String,
}

/// What is wrong with a cell. The words follow "column 'x' holds 'y',".
#[derive(Debug, thiserror::Error)]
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
pub struct Census<T> {
    pub only: [Option<Specimen>; 2],
    either: Option<Specimen>,
    unreadable: Option<Specimen>,
    /// The first value that is out of place in a column of whole numbers, by convention.
    fraction: [Option<Specimen>; 2],
    /// Values under both conventions, as many as it takes to see whether their order differs.
    samples: Vec<[T; 2]>,
}

impl<T: Copy + PartialEq + Send> Census<T> {
    fn new() -> Self {
        let (only, fraction) = Default::default();
        Self { only, either: None, unreadable: None, fraction, samples: Vec::new() }
    }

    fn of(
        sheet: &Sheet,
        workers: &Workers<'_>,
        of_block: impl Fn(&RowBlock) -> Self + Sync,
    ) -> Result<Self> {
        let first = |[a, b]: [Option<Specimen>; 2], [c, d]: [_; 2]| [a.or(c), b.or(d)];
        let censuses = workers.map(&sheet.blocks, |block| Ok(of_block(block)))?;
        Ok(censuses.into_iter().fold(Self::new(), |mut all, later| {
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
        block: &RowBlock,
        column: usize,
        read: fn(&str) -> Option<Twofold<T>>,
        visit: impl Fn(&mut Self, Twofold<T>, &dyn Fn() -> Specimen),
    ) -> Self {
        let mut census = Self::new();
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
    pub fn of_numbers(sheet: &Sheet, column: usize, workers: &Workers<'_>) -> Result<Self> {
        Self::of(sheet, workers, |block| match block.bytes(column).iter().all(u8::is_ascii_digit) {
            true => Self::new(),
            false => Self::of_block(block, column, numbers::read, |census, reading, example| {
                for mark in [POINT, COMMA].into_iter().filter(|&m| reading.under(m).fract() != 0.0)
                {
                    census.fraction[mark].get_or_insert_with(example);
                }
            }),
        })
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
    pub fn of_times(sheet: &Sheet, column: usize, workers: &Workers<'_>) -> Result<Self> {
        const DAY: i64 = 86_400_000_000_000;
        Self::of(sheet, workers, |block| {
            Self::of_block(block, column, times::read, |census, reading, _| {
                let days =
                    [DAY_FIRST, MONTH_FIRST].map(|order| reading.under(order).div_euclid(DAY));
                if census.samples.last() != Some(&days) {
                    census.samples.push(days);
                }
            })
        })
    }

    /// Also gives a cell whose day had to be guessed, where that changes no order.
    pub fn style(mut self) -> Result<(Style, Option<Doubtful>), Doubtful> {
        if let Some(cell) = self.unreadable {
            return Err((cell, Doubt::NotATime));
        }
        self.samples.sort_unstable();
        match (self.only, self.either) {
            (_, None) | ([Some(_), None], _) => Ok((Style::Time(DAY_FIRST), None)),
            ([None, Some(_)], _) => Ok((Style::Time(MONTH_FIRST), None)),
            ([None, None], Some(cell))
                if self.samples.is_sorted_by_key(|days| days[MONTH_FIRST]) =>
            {
                Ok((Style::Time(MONTH_FIRST), Some((cell, Doubt::MonthFirst))))
            }
            (_, Some(cell)) => Err((cell, Doubt::DayOrMonth)),
        }
    }
}

/// Finds an id such as `1.23457E+11`: a spreadsheet has rounded it, and runs may have merged.
pub fn rounded_id(sheet: &Sheet, column: usize) -> Option<Doubtful> {
    let is_rounded = |word: &str| {
        matches!(word.as_bytes(), [b'1'..=b'9', b'.' | b',', .., b'E', b'+', _, _])
            && numbers::read(word).is_some()
    };
    let mut suspects =
        sheet.blocks.iter().filter(|b| memchr::memchr(b'+', b.bytes(column)).is_some());
    suspects.find_map(|block| {
        let words = words(block, column);
        let row = words.iter().position(|word| word.is_some_and(is_rounded))?;
        let cell = Specimen { place: block.place(row), word: words.value(row).to_owned() };
        Some((cell, Doubt::RoundedId))
    })
}

/// Whether every id is like `17.0`, as pandas writes whole numbers in a column with a gap.
pub fn has_float_ids(sheet: &Sheet, column: usize) -> bool {
    let is_float = |word: &str| word.strip_suffix(".0").is_some_and(|n| n.parse::<i64>().is_ok());
    !sheet.blocks.is_empty()
        && sheet.blocks.iter().all(|block| words(block, column).iter().flatten().all(is_float))
}
