//! When each run started, where only its events say.

use std::sync::Arc;

use arrow_array::{ArrayRef, TimestampNanosecondArray};
use markov_base::Result;
pub(crate) use markov_tables::clocks::instants;
use markov_tables::columns::Column;

use crate::archive::Archive;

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
