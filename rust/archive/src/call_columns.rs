//! What the details say of each call, as typed columns by position among the events.

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_schema::DataType;
use markov_tables::cells;
use markov_tables::columns::Column;

use crate::details::{Details, Lazy, Texts};
use crate::starts::instants;

/// A whole number that the source does not give.
pub const UNKNOWN: u32 = u32::MAX;

impl Details {
    /// The number of the turn that made each call, from 0 for each agent.
    pub fn turn_numbers(&self) -> Option<&[u32]> {
        self.whole_numbers(&self.typed.turns, "turn")
    }

    /// The number of the user's prompt that each call serves, from 0.
    pub fn prompt_numbers(&self) -> Option<&[u32]> {
        self.whole_numbers(&self.typed.prompts, "prompt")
    }

    pub fn output_chars(&self) -> Option<&[u32]> {
        self.whole_numbers(&self.typed.output_chars, "output_chars")
    }

    /// When each call was made, in nanoseconds since 1970.
    pub fn times(&self) -> Option<&[Option<i64>]> {
        let read = |array: &ArrayRef, times: &mut Vec<_>| times.extend(instants(array));
        let column = || self.by_position(Column::Timestamp.name(), None, false, read);
        self.typed.times.get_or_init(column).as_deref()
    }

    /// NaN where unknown.
    pub fn durations_ms(&self) -> Option<&[f64]> {
        self.amounts(&self.typed.durations, Column::DurationMs)
    }

    /// Each call's own cost, as the source records it; NaN where unknown.
    pub fn costs(&self) -> Option<&[f64]> {
        self.amounts(&self.typed.costs, Column::CostUsd)
    }

    /// A column of text, such as the input or the error signature.
    pub fn text_of(&self, column: Column) -> CallTexts<'_> {
        CallTexts { details: self, pieces: self.texts(column) }
    }

    fn amounts<'a>(&self, cell: &'a Lazy<f64>, column: Column) -> Option<&'a [f64]> {
        let read = |array: &ArrayRef, amounts: &mut Vec<_>| _ = cells::amounts(array, amounts);
        cell.get_or_init(|| self.by_position(column.name(), f64::NAN, false, read)).as_deref()
    }

    fn whole_numbers<'a>(&self, cell: &'a Lazy<u32>, name: &str) -> Option<&'a [u32]> {
        let read = |array: &ArrayRef, numbers: &mut Vec<_>| {
            let Ok(array) = arrow_cast::cast(array, &DataType::Int64) else { return };
            let known = |number: Option<i64>| number?.try_into().ok();
            numbers.extend(
                array.as_primitive::<Int64Type>().iter().map(|it| known(it).unwrap_or(UNKNOWN)),
            );
        };
        cell.get_or_init(|| self.by_position(name, UNKNOWN, true, read)).as_deref()
    }

    /// `None` if no table has a value for it. In a user's table, a column of one of the names that
    /// `only_traced` columns have may mean anything.
    pub(crate) fn by_position<T: Copy>(
        &self,
        name: &str,
        unknown: T,
        only_traced: bool,
        read: impl Fn(&ArrayRef, &mut Vec<T>),
    ) -> Option<Vec<T>> {
        let arrays = self.pieces().map(|(piece, is_traced)| {
            let has_values = |array: &&ArrayRef| array.logical_null_count() < array.len();
            piece.column(name).filter(has_values).filter(|_| is_traced || !only_traced)
        });
        let arrays: Vec<_> = arrays.collect();
        arrays.iter().flatten().next()?;
        let mut values = Vec::with_capacity(self.kept.rows() as usize);
        for (piece, array) in self.kept.pieces().iter().zip(arrays) {
            let end = values.len() + piece.rows();
            array.inspect(|array| read(array, &mut values));
            values.resize(end, unknown);
        }
        Some(self.in_order(values))
    }
}

/// One text column, read by position.
pub struct CallTexts<'a> {
    details: &'a Details,
    pieces: Texts,
}

impl CallTexts<'_> {
    /// Whether any table has the column.
    pub fn is_given(&self) -> bool {
        self.pieces.iter().any(Option::is_some)
    }

    /// Empty where there is none. `spare` is for text that has to be written out first.
    #[inline]
    pub fn get<'a>(&'a self, position: usize, spare: &'a mut Vec<u8>) -> &'a [u8] {
        let (piece, row) = self.details.kept.locate(self.details.arrival(position));
        self.pieces[piece].as_ref().and_then(|text| text.get(row, spare)).unwrap_or_default()
    }

    pub fn string(&self, position: usize) -> String {
        String::from_utf8_lossy(self.get(position, &mut Vec::new())).into_owned()
    }
}
