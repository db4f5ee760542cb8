//! All that must be known of a table's cells before its columns get their types.

use arrow_schema::{DataType, Field, Schema};

use super::regular::Need;
use super::sheet::RowBlock;
use super::style::{Census, Doubtful, has_float_ids, rounded_id};
use crate::columns::{Column, Mapping, Overrides, Storage};

/// Each with whether it counts something. A timestamp may be a count of seconds or less.
pub fn number_columns() -> impl Iterator<Item = (Column, bool)> {
    let counts = [Column::Seq, Column::ExitCode].into_iter();
    let counts = counts.chain(Column::stored_as(&[Storage::Count])).chain([Column::Timestamp]);
    let others = Column::stored_as(&[Storage::Amount]).chain(Column::stored_as(&[Storage::Rating]));
    let others = others.chain([Column::DurationMs]).map(|column| (column, false));
    counts.map(|column| (column, true)).chain(others)
}

pub const ID_COLUMNS: [Column; 2] = [Column::RunId, Column::TaskId];

/// Of one column. What was not asked is `None`.
#[derive(Clone, Default)]
pub struct Surveyed {
    pub is_filled: bool,
    /// With whether any cell has a comma.
    pub numbers: Option<(Census<f64>, bool)>,
    pub times: Option<Census<i64>>,
    /// Whether all are like `17.0`, and the first that was rounded.
    pub ids: Option<(bool, Option<Doubtful>)>,
}

/// By column. That of no rows says what is asked of each.
#[derive(Clone)]
pub struct Survey(pub Vec<Surveyed>);

impl Survey {
    pub fn asking(width: usize, position: impl Fn(Column) -> Option<usize>) -> Self {
        let mut columns = vec![Surveyed::default(); width];
        for at in number_columns().filter_map(|(column, _)| position(column)) {
            columns[at].numbers = Some(Default::default());
        }
        if let Some(at) = position(Column::Timestamp) {
            columns[at].times = Some(Census::default());
        }
        for at in ID_COLUMNS.into_iter().filter_map(position) {
            columns[at].ids = Some((true, None));
        }
        Self(columns)
    }

    /// What will be asked, unless a column proves empty and another takes its meaning.
    pub fn foreseen(headers: &[String], columns: &Overrides) -> Self {
        let fields = headers.iter().map(|header| Field::new(header, DataType::Utf8, true));
        let mapping = Mapping::new(&Schema::new(Vec::from_iter(fields)), &[], columns, false);
        Self::asking(headers.len(), |column| mapping.position(column))
    }

    pub fn answers(&self, asked: &Self) -> bool {
        self.0.iter().zip(&asked.0).all(|(known, asked)| {
            (known.numbers.is_some() || asked.numbers.is_none())
                && (known.times.is_some() || asked.times.is_none())
                && (known.ids.is_some() || asked.ids.is_none())
        })
    }

    pub fn needs(&self) -> Vec<Need> {
        let need = |column: &Surveyed| match column {
            Surveyed { numbers: Some(_), .. } => Need::All,
            Surveyed { ids: Some(_), .. } => Need::Ids,
            _ => Need::Sign,
        };
        self.0.iter().map(need).collect()
    }

    /// The answers of one block to what this asks.
    pub fn of(&self, block: &RowBlock) -> Self {
        let column = |(at, asked): (usize, &Surveyed)| Surveyed {
            is_filled: !block.bytes(at).is_empty(),
            numbers: (asked.numbers.as_ref())
                .map(|_| (Census::of_numbers(block, at), block.bytes(at).contains(&b','))),
            times: asked.times.as_ref().map(|_| Census::of_times(block, at)),
            ids: asked.ids.as_ref().map(|_| (has_float_ids(block, at), rounded_id(block, at))),
        };
        Self(self.0.iter().enumerate().map(column).collect())
    }

    /// Takes in that of later rows, whose places lack `lines`.
    pub fn append(&mut self, later: Self, lines: u64) {
        for (all, later) in self.0.iter_mut().zip(later.0) {
            all.is_filled |= later.is_filled;
            if let (Some(all), Some(later)) = (&mut all.numbers, later.numbers) {
                all.0.append(later.0, lines);
                all.1 |= later.1;
            }
            if let (Some(all), Some(later)) = (&mut all.times, later.times) {
                all.append(later, lines);
            }
            if let (Some(all), Some((are_floats, rounded))) = (&mut all.ids, later.ids) {
                all.0 &= are_floats;
                all.1 = all.1.take().or(rounded.map(|(cell, doubt)| (cell.lower(lines), doubt)));
            }
        }
    }
}
