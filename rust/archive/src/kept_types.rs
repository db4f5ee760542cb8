//! One type for a column that tables give in several. It follows from their types alone, so that
//! every part of a conversion has the same.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, LargeStringArray, TimestampNanosecondArray};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{ArrowError, DataType, TimeUnit};
use markov_tables::cells::{convert, with_plain_zones};
use markov_tables::clocks::{since_1970, value_type};
use markov_tables::columns::Column;
use markov_tables::text_column::TextColumn;

fn utc() -> DataType {
    DataType::Timestamp(TimeUnit::Nanosecond, Some("UTC".into()))
}

/// The type that every table gave the column, or else one that can hold them all.
pub fn common_type<'a>(name: &str, declared: impl Iterator<Item = &'a DataType>) -> DataType {
    let types: Vec<_> = declared.map(value_type).filter(|it| !it.is_null()).collect();
    let all = |holds: &dyn Fn(&DataType) -> bool| types.iter().all(|it| holds(it));
    let is_number = |it: &DataType| it.is_numeric() && *it != DataType::UInt64;
    let is_date =
        |it: &DataType| matches!(it, DataType::Timestamp(..) | DataType::Date32 | DataType::Date64);
    // Only in a column of ours is a number known to be a time.
    let numbers_are_times = Column::spelled(name) == Some(Column::Timestamp);
    match types.first() {
        None => DataType::Null,
        Some(&first) if !first.is_string() && all(&|it| it == first) => first.clone(),
        _ if all(&|it| is_number(it) && it.is_integer()) => DataType::Int64,
        _ if all(&is_number) => DataType::Float64,
        _ if all(&|it| is_date(it) || numbers_are_times && it.is_numeric()) => utc(),
        _ => DataType::LargeUtf8,
    }
}

/// `to` is what [`common_type`] gave.
pub fn converted(array: &ArrayRef, to: &DataType) -> Result<ArrayRef, ArrowError> {
    match value_type(array.data_type()) {
        from if from.is_null() || from == to => arrow_cast::cast(array, to),
        _ if *to == utc() => {
            Ok(Arc::new(TimestampNanosecondArray::from(since_1970(array)).with_timezone("UTC")))
        }
        _ if *to == DataType::LargeUtf8 => convert(array, to).or_else(|_| as_text(array)),
        _ => arrow_cast::cast(array, to),
    }
}

/// For what Arrow will not cast: bytes that are no text, structs and their like.
fn as_text(array: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    let array = with_plain_zones(array)?;
    let (text, nulls) = (TextColumn::new(&array), array.logical_nulls());
    let shown = ArrayFormatter::try_new(&array, &FormatOptions::default())?;
    let cell = |row| match &text {
        Ok(text) => text.string(row),
        Err(_) if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) => None,
        Err(_) => Some(shown.value(row).to_string()),
    };
    Ok(Arc::new((0..array.len()).map(cell).collect::<LargeStringArray>()))
}
