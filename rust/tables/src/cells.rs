//! Reads cells as numbers, verdicts and positions in a run, and says which cell was unreadable.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int32Type, Int64Type};
use arrow_array::{Array, ArrayRef};
use arrow_cast::parse::string_to_timestamp_nanos;
use arrow_schema::{DataType, TimeUnit};
use markov_base::{Facts, Fault, quote};
use serde::{Deserialize, Serialize};

pub use crate::bad_cell::{BadCell, convert, with_plain_zones};
use crate::clocks::{of_decimal, since_1970};
use crate::text_column::TextColumn;

#[derive(Debug, thiserror::Error)]
enum BadValue {
    #[error("holds {}, which is neither true nor false", quote(.0))]
    YesOrNo(Vec<u8>),
    #[error(
        "holds {}, which is not a verdict. Use true or false, 1 or 0, pass or fail, and leave \
         unjudged runs empty; a graded result belongs in `score`",
        quote(.0)
    )]
    Verdict(Vec<u8>),
    #[error("holds {}, not a number", quote(.0))]
    Number(String),
    #[error("holds {}, not a whole number", quote(.0))]
    Whole(String),
    #[error("holds {}, not a time. Write it as 2026-01-31T14:05:00", quote(.0))]
    Time(String),
    #[error("holds {}, which is no date in any unit, as the column's first numbers are", quote(.0))]
    Date(String),
    #[error("holds an infinite number")]
    Infinite,
    #[error("is empty, so the event has no place in its run")]
    NoPlace,
}

impl Facts for BadValue {}

pub fn is_blank(word: &str) -> bool {
    const BLANKS: [&str; 14] =
        ["", "-", "–", "—", "?", "na", "n/a", "#n/a", "#nv", "<na>", "nan", "none", "null", "\\n"];
    BLANKS.iter().any(|blank| word.eq_ignore_ascii_case(blank))
}

/// A yes or a no, in any usual spelling that is not tied to one column's meaning.
pub fn yes_or_no(bytes: &[u8]) -> Result<Option<bool>, Fault> {
    let word = String::from_utf8_lossy(bytes).trim().to_lowercase();
    match word.as_str() {
        "true" | "t" | "yes" | "y" | "wahr" | "vrai" | "verdadero" | "ja" | "oui" => Ok(Some(true)),
        "false" | "f" | "no" | "n" | "falsch" | "faux" | "falso" | "nein" | "non" => {
            Ok(Some(false))
        }
        word if is_blank(word) => Ok(None),
        word => match word.replace(',', ".").parse::<f64>() {
            Ok(1.0) => Ok(Some(true)),
            Ok(0.0) => Ok(Some(false)),
            _ => Err(BadValue::YesOrNo(bytes.into()).into()),
        },
    }
}

/// Whether a run passed; `None` where it was not judged.
pub fn verdict(bytes: &[u8]) -> Result<Option<bool>, Fault> {
    let word = String::from_utf8_lossy(bytes).trim().to_lowercase().replace(['_', '-'], " ");
    match word.as_str() {
        "pass" | "passed" | "success" | "successful" | "succeeded" | "resolved" | "solved"
        | "ok" | "correct" | "c" | "✓" | "✔" | "✅" => Ok(Some(true)),
        "fail" | "failed" | "failure" | "unsuccessful" | "unresolved" | "not resolved"
        | "unsolved" | "not passed" | "incorrect" | "wrong" | "i" | "✗" | "✘" | "❌" => {
            Ok(Some(false))
        }
        "unknown" | "pending" | "skipped" | "ungraded" | "unjudged" => Ok(None),
        _ => yes_or_no(bytes).map_err(|_| BadValue::Verdict(bytes.into()).into()),
    }
}

fn plain(array: &ArrayRef) -> Result<ArrayRef, BadCell> {
    match array.data_type() {
        DataType::Dictionary(_, values) => convert(array, values),
        DataType::RunEndEncoded(_, values) => convert(array, values.data_type()),
        _ => Ok(array.clone()),
    }
}

fn is_text(data_type: &DataType) -> bool {
    data_type.is_string() || data_type.is_binary() || data_type.is_null()
}

/// Parses each row's trimmed text; a blank is `None`.
fn parse_rows<T>(
    array: &ArrayRef,
    out: &mut Vec<T>,
    parse: impl Fn(Option<&str>) -> Result<T, BadValue>,
) -> Result<(), BadCell> {
    let (text, mut spare) = (TextColumn::new(array)?, Vec::new());
    for row in 0..array.len() {
        let cell = String::from_utf8_lossy(text.get(row, &mut spare).unwrap_or_default());
        let word = Some(cell.trim()).filter(|word| !is_blank(word));
        out.push(parse(word).map_err(|problem| BadCell::at(row, problem))?);
    }
    Ok(())
}

/// Appends the column's numbers, with NaN for a null.
pub fn numbers(array: &ArrayRef, out: &mut Vec<f64>) -> Result<(), BadCell> {
    let array = plain(array)?;
    let first = out.len();
    match array.data_type() {
        text if is_text(text) => parse_rows(&array, out, |word| {
            let Some(word) = word else { return Ok(f64::NAN) };
            word.parse().map_err(|_| BadValue::Number(word.into()))
        })?,
        number if number.is_numeric() || *number == DataType::Boolean => {
            let floats = convert(&array, &DataType::Float64)?;
            out.extend(floats.as_primitive::<Float64Type>().iter().map(|n| n.unwrap_or(f64::NAN)));
        }
        other => return Err(BadCell::wrong_type(other, "numbers")),
    }
    let infinite = out[first..].iter().position(|number| number.is_infinite());
    infinite.map_or(Ok(()), |row| Err(BadCell::at(row, BadValue::Infinite)))
}

/// As [`numbers`], for costs and durations: one below zero is unknown.
pub fn amounts(array: &ArrayRef, out: &mut Vec<f64>) -> Result<(), BadCell> {
    let (first, read) = (out.len(), numbers(array, out));
    out[first..].iter_mut().filter(|amount| **amount < 0.0).for_each(|amount| *amount = f64::NAN);
    read
}

/// What puts a run's events in order. Values of different kinds cannot be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum OrderKind {
    Rows,
    Seq,
    Instant,
    WholeClock,
    FractionalClock,
}

/// Appends the column's whole numbers.
pub fn seq(array: &ArrayRef, out: &mut Vec<i64>) -> Result<OrderKind, BadCell> {
    let array = plain(array)?;
    require_values(&array)?;
    match array.data_type() {
        DataType::Int32 => {
            markov_base::vector::extend_converted(
                out,
                array.as_primitive::<Int32Type>().values(),
                i64::from,
            );
        }
        integer if integer.is_integer() => integers(&array, out)?,
        other if is_text(other) || other.is_numeric() => parse_rows(&array, out, |word| {
            let word = word.ok_or(BadValue::NoPlace)?;
            let whole = match word.split_once('.') {
                Some((whole, zeros)) if zeros.bytes().all(|digit| digit == b'0') => whole,
                _ => word,
            };
            whole.parse().map_err(|_| BadValue::Whole(word.into()))
        })?,
        other => return Err(BadCell::wrong_type(other, "whole numbers")),
    }
    Ok(OrderKind::Seq)
}

/// Appends numbers that sort as the column's times do, losing none of their precision.
pub fn timestamps(array: &ArrayRef, out: &mut Vec<i64>) -> Result<OrderKind, BadCell> {
    let array = plain(array)?;
    require_values(&array)?;
    let first_word = || Some(TextColumn::new(&array).ok()?.string(0)?.trim().to_owned());
    match array.data_type() {
        DataType::Timestamp(_, zone) => {
            let nanoseconds = DataType::Timestamp(TimeUnit::Nanosecond, zone.clone());
            integers(&convert(&array, &nanoseconds)?, out).map(|()| OrderKind::Instant)
        }
        DataType::Date32 | DataType::Date64 => {
            timestamps(&convert(&array, &DataType::Timestamp(TimeUnit::Second, None))?, out)
        }
        clock if clock.is_integer() || clock.is_temporal() => {
            integers(&array, out).map(|()| OrderKind::WholeClock)
        }
        clock if clock.is_numeric() => {
            let mut readings = Vec::new();
            numbers(&array, &mut readings)?;
            if let Some(row) = readings.iter().position(|reading| reading.is_nan()) {
                return Err(BadCell::at(row, BadValue::NoPlace));
            }
            // Flipping the magnitude of negative floats makes their bits sort as they do.
            let bits = readings.iter().map(|reading| (reading + 0.0).to_bits() as i64);
            out.extend(bits.map(|bits| bits ^ ((bits >> 63) & i64::MAX)));
            Ok(OrderKind::FractionalClock)
        }
        text if is_text(text) => {
            let read = match first_word().is_some_and(|word| word.parse::<f64>().is_ok()) {
                true => of_decimal,
                false => |word: &str| string_to_timestamp_nanos(word).ok(),
            };
            parse_rows(&array, out, |word| {
                let word = word.ok_or(BadValue::NoPlace)?;
                read(word).ok_or_else(|| BadValue::Time(word.into()))
            })?;
            Ok(OrderKind::Instant)
        }
        other => Err(BadCell::wrong_type(other, "times")),
    }
}

/// As [`timestamps`], for numbers that count from 1970, each in the unit that its size implies.
pub fn dates(array: &ArrayRef, out: &mut Vec<i64>) -> Result<OrderKind, BadCell> {
    for (row, time) in since_1970(array).into_iter().enumerate() {
        let problem = || {
            let word = TextColumn::new(array).ok().and_then(|text| text.string(row));
            BadCell::at(row, word.map_or(BadValue::NoPlace, BadValue::Date))
        };
        out.push(time.ok_or_else(problem)?);
    }
    Ok(OrderKind::Instant)
}

fn require_values(array: &ArrayRef) -> Result<(), BadCell> {
    let nulls = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
    let first_null = nulls.and_then(|nulls| nulls.iter().position(|valid| !valid));
    first_null.map_or(Ok(()), |row| Err(BadCell::at(row, BadValue::NoPlace)))
}

fn integers(array: &ArrayRef, out: &mut Vec<i64>) -> Result<(), BadCell> {
    out.extend_from_slice(convert(array, &DataType::Int64)?.as_primitive::<Int64Type>().values());
    Ok(())
}
