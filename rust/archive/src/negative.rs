//! Costs, tokens and durations below zero. Most often such a number stands for "unknown".

use arrow_array::ArrayRef;
use markov_base::{Facts, Fault};
use markov_tables::columns::Column;
use markov_tables::{Table, cells};

/// A larger amount is a placeholder too, and sums of it would overflow.
pub const MOST: f64 = 1e18;
const OF_TURNS: [Column; 3] = [Column::CostUsd, Column::InputTokens, Column::OutputTokens];

#[derive(Debug, thiserror::Error)]
#[error("{} is {}", .column.name(), if value.abs() > MOST { format!("{value:e}") } else { value.to_string() })]
pub struct Negative {
    pub column: Column,
    pub value: f64,
}

impl Facts for Negative {}

/// For a column that has this many. The `first` is a [`Negative`], said to be in its row.
pub fn warning(first: &Fault, count: u64) -> String {
    format!(
        "{first:#}, which cannot be. The column's {count} negative or absurd value(s) count as \
         unknown, and are in no sum."
    )
}

/// A reader of traces has summed its turns already. The ledger of cost leaves such turns out.
pub fn of_turns(turns: &dyn Table) -> impl Iterator<Item = String> {
    OF_TURNS.into_iter().filter_map(|column| {
        let position = [turns.schema().index_of(column.name()).ok()?];
        let batches = turns.parts(&position).ok()?.flatten().flat_map(|part| part.batches);
        let count: usize = batches.flatten().map(|it| below_zero(&it.columns[0]).count()).sum();
        (count > 0).then(|| {
            format!(
                "{count} turn(s) of the traces state a negative {}, so the totals of their runs \
                 may be too low.",
                column.name()
            )
        })
    })
}

fn below_zero(array: &ArrayRef) -> impl Iterator<Item = (u32, f64)> {
    let mut numbers = Vec::new();
    _ = cells::numbers(array, &mut numbers);
    (0..).zip(numbers).filter(|&(_, number)| number < 0.0)
}
