//! When each run started, where only its events say.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, TimestampNanosecondType};
use arrow_array::{ArrayRef, TimestampNanosecondArray};
use arrow_cast::cast;
use arrow_schema::{DataType, TimeUnit};
use markov_base::Result;
use markov_tables::columns::Column;

use crate::archive::Archive;

/// A smaller count of seconds would be before 1973, so it is a clock that began with the run.
const LEAST_SECONDS: f64 = 1e8;

impl Archive {
    /// A column of the runs as nanoseconds since 1970, whether it holds times, numbers or text.
    pub fn run_times(&self, column: &str) -> Result<Vec<Option<i64>>> {
        let times = self.runs_table()?.column_by_name(column).map(instants);
        Ok(times.unwrap_or_else(|| vec![None; self.runs.len()]))
    }

    /// Fills the gaps in what the sources `stated` with each run's first timestamp. A user's column
    /// that holds something other than times stays as it is.
    pub(crate) fn starts(&self, stated: Option<&ArrayRef>) -> ArrayRef {
        let mut starts = match stated {
            None => vec![None; self.runs.len()],
            Some(times) if times.null_count() > 0 && times.data_type().is_temporal() => {
                instants(times)
            }
            Some(complete) => return complete.clone(),
        };
        let firsts = self.runs.numbers(Column::Timestamp).iter();
        for (start, &first) in starts.iter_mut().zip(firsts).filter(|pair| !pair.1.is_nan()) {
            start.get_or_insert(first as i64 * 1000);
        }
        if let Some(details) = &self.details
            && starts.contains(&None)
            && details.kept.names().contains(&Column::Timestamp.name())
        {
            let pieces = details.kept.pieces().iter();
            let times = pieces.flat_map(|piece| {
                piece
                    .column(Column::Timestamp.name())
                    .map_or_else(|| vec![None; piece.rows()], instants)
            });
            let times: Vec<_> = times.collect();
            let mut firsts = vec![None; starts.len()];
            for (run, span) in self.runs.lanes() {
                let own = span.filter_map(|at| times[details.arrival(at) as usize]);
                firsts[run] = own.chain(firsts[run]).min();
            }
            starts.iter_mut().zip(firsts).for_each(|(start, first)| *start = start.or(first));
        }
        Arc::new(TimestampNanosecondArray::from(starts).with_timezone("UTC"))
    }
}

/// Nanoseconds since 1970. A number counts seconds, or the finer unit that its size implies.
pub(crate) fn instants(array: &ArrayRef) -> Vec<Option<i64>> {
    let zone = match array.data_type() {
        DataType::Timestamp(_, zone) => zone.clone(),
        _ => None,
    };
    let is_time = array.data_type().is_temporal();
    let numbers = cast(array, &DataType::Float64).ok().filter(|_| !is_time);
    let times = cast(array, &DataType::Timestamp(TimeUnit::Nanosecond, zone)).ok();
    let instant = |row: usize| {
        let Some(numbers) = numbers.as_ref().filter(|numbers| numbers.is_valid(row)) else {
            let times = times.as_ref().filter(|times| times.is_valid(row))?;
            return Some(times.as_primitive::<TimestampNanosecondType>().value(row));
        };
        let count = numbers.as_primitive::<Float64Type>().value(row);
        let unit = [1, 1_000, 1_000_000, 1_000_000_000i64]
            .into_iter()
            .find(|&unit| count * unit as f64 >= LEAST_SECONDS * 1e9)?;
        (count as i64).checked_mul(unit)?.checked_add((count.fract() * unit as f64) as i64)
    };
    (0..array.len()).map(instant).collect()
}
