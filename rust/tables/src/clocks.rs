//! Reads a column of times, however it is typed.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type, TimestampNanosecondType};
use arrow_array::{Array, ArrayRef};
use arrow_cast::cast;
use arrow_cast::parse::string_to_timestamp_nanos;
use arrow_schema::{DataType, TimeUnit};
use markov_base::clock;

use crate::bad_cell::with_plain_zones;
use crate::text_column::TextColumn;

/// Nanoseconds since 1970; `None` for a cell that is no time. A small number counts seconds.
pub fn since_1970(array: &ArrayRef) -> Vec<Option<i64>> {
    read(array, |_| true)
}

/// As [`since_1970`], but the reading of a clock that began with its run is no date.
pub fn instants(array: &ArrayRef) -> Vec<Option<i64>> {
    read(array, clock::is_date)
}

/// Whether the column holds numbers that are all dates of our time, or zero for none.
pub fn are_dates(array: &ArrayRef) -> bool {
    let times = Vec::from_iter(since_1970(array).into_iter().filter(|&time| time != Some(0)));
    !times.is_empty() && times.iter().all(|time| time.is_some_and(clock::is_recent))
}

/// The type of a column's values, however they are packed.
pub fn value_type(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(_, values) => values,
        DataType::RunEndEncoded(_, values) => values.data_type(),
        plain => plain,
    }
}

/// A count such as `1767225600.25`, with none of its digits lost.
pub(crate) fn of_decimal(word: &str) -> Option<i64> {
    let (whole, digits) = word.split_at(word.find('.').unwrap_or(word.len()));
    let fraction = if digits.len() > 1 { digits.parse::<f64>().ok()? } else { 0.0 };
    let is_plain = !digits.contains(['e', 'E']);
    let fraction = if whole.starts_with('-') { -fraction } else { fraction };
    match whole.parse() {
        Ok(whole) if is_plain => clock::nanoseconds(whole, fraction),
        _ => of_float(word.parse().ok()?),
    }
}

fn of_float(count: f64) -> Option<i64> {
    (count.abs() < i64::MAX as f64).then(|| clock::nanoseconds(count as i64, count.fract()))?
}

fn read(array: &ArrayRef, accepts_count: impl Fn(i64) -> bool) -> Vec<Option<i64>> {
    let counted = |time: Option<i64>| time.filter(|&time| accepts_count(time));
    let times = match value_type(array.data_type()) {
        whole if whole.is_integer() => cast(array, &DataType::Int64).ok().map(|counts| {
            let counts = counts.as_primitive::<Int64Type>().iter();
            counts.map(|count| counted(clock::nanoseconds(count?, 0.0))).collect()
        }),
        number if number.is_numeric() => cast(array, &DataType::Float64).ok().map(|counts| {
            let counts = counts.as_primitive::<Float64Type>().iter();
            counts.map(|count| counted(of_float(count?))).collect()
        }),
        time if time.is_temporal() => {
            let zone = matches!(time, DataType::Timestamp(_, Some(_))).then(|| "+00:00".into());
            let wanted = DataType::Timestamp(TimeUnit::Nanosecond, zone);
            let times = with_plain_zones(array).and_then(|it| cast(&it, &wanted)).ok();
            times.map(|times| times.as_primitive::<TimestampNanosecondType>().iter().collect())
        }
        _ => TextColumn::new(array).ok().map(|text| {
            let mut spare = Vec::new();
            let time = |row| {
                let word = str::from_utf8(text.get(row, &mut spare)?).ok()?.trim();
                counted(of_decimal(word)).or_else(|| string_to_timestamp_nanos(word).ok())
            };
            (0..array.len()).map(time).collect()
        }),
    };
    times.unwrap_or_else(|| vec![None; array.len()])
}
