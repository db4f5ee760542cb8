//! What making an archive has to warn of. Those of several parts of one input add up.

use markov_base::{Result, Workers};
use markov_tables::cells;
use markov_tables::columns::Column;

use super::amounts::{BelowZero, Habit};
use super::feed::NUMBERS;
use super::label::Slots;
use super::plan::Plan;
use crate::details::Origin;
use crate::kept::Kept;
use crate::negative::{self, Negative};

#[derive(Default)]
pub struct Remarks {
    /// By column.
    pub habits: Slots<Habit>,
    pub of_ids: Vec<String>,
}

impl Remarks {
    pub fn add_habits(&mut self, habits: &[Habit]) {
        self.habits.0.iter_mut().zip(habits).for_each(|(own, &other)| *own = own.and(other));
    }

    /// Durations are kept as they were read, so no roster has seen them.
    pub fn add_durations(
        &mut self,
        calls: &Kept,
        origins: &[Origin],
        workers: &Workers<'_>,
    ) -> Result<()> {
        let mut arrived = 0;
        let columns = calls.pieces().iter().filter_map(|piece| {
            arrived += piece.rows() as u32;
            Some((arrived - piece.rows() as u32, piece.column(Column::DurationMs.name())?))
        });
        let each = workers.map(Vec::from_iter(columns), |(first, array)| {
            let (mut found, mut numbers) = (BelowZero::default(), Vec::new());
            _ = cells::numbers(array, &mut numbers);
            for (arrival, value) in (first..).zip(numbers).filter(|it| it.1 < 0.0) {
                let (feed, row) = Origin::locate(origins, arrival);
                found.add(feed, row, value);
            }
            Ok(found)
        })?;
        let negatives = &mut self.habits[Column::DurationMs].negatives;
        *negatives = each.into_iter().fold(*negatives, BelowZero::and);
        Ok(())
    }

    pub fn warnings(self, plan: &Plan<'_>) -> Vec<String> {
        let of_negatives = |column: Column| {
            let BelowZero { count, first } = self.habits[column].negatives;
            let ((feed, row), value) = first?;
            Some(negative::warning(&plan.feeds[feed].at(row, Negative { column, value }), count))
        };
        let of_numbers = Column::stored_as(NUMBERS)
            .flat_map(|column| [of_negatives(column), self.habits[column].warning(column)]);
        let first = of_negatives(Column::DurationMs).into_iter().chain(self.of_ids.iter().cloned());
        first.chain(of_numbers.flatten()).collect()
    }
}
