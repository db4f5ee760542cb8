//! Weighted transition counts of chosen runs, in as many tables as the caller needs.

use super::{Examiner, RUNS_A_TASK};
use crate::{Result, Workers};

/// Weights are summed as whole multiples of its inverse, and so alike in any order. Every whole
/// number up to 22 divides it.
const UNIT: f64 = 232_792_560.0;

pub struct Tallying<'a> {
    pub runs: &'a [u32],
    /// For each run, the table it is counted in, and its weight there, at most 1.
    pub tables: &'a [u32],
    pub weights: &'a [f64],
    pub table_count: usize,
    /// For each state code, its row and column: less than `side - 1`, which is for the start as a
    /// row and for every end as a column.
    pub places: &'a [u8],
    pub side: usize,
    /// With a cut, each table is two: the transitions into the first `cut` steps, and the rest.
    pub cut: Option<usize>,
}

impl Examiner {
    /// The tables, one after another.
    pub fn tally(&self, wanted: &Tallying<'_>, workers: &Workers<'_>) -> Result<Vec<f64>> {
        let Tallying { runs, places, side, cut, .. } = *wanted;
        let size = side * side * if cut.is_some() { 2 } else { 1 };
        let empty = || vec![0_u64; wanted.table_count * size];
        let (_, sums) =
            workers.map_with((0..runs.len()).step_by(RUNS_A_TASK), empty, |sums, first| {
                for row in first..runs.len().min(first + RUNS_A_TASK) {
                    self.fetch_ahead(&self.archive.events.states, runs, row);
                    let table = &mut sums[wanted.tables[row] as usize * size..][..size];
                    let weight = (wanted.weights[row] * UNIT + 0.5) as u64;
                    let states = self.archive.states_of(runs[row] as usize);
                    let is_cut = cut.filter(|&cut| cut <= states.len());
                    let (early, late) = states.split_at(is_cut.unwrap_or(states.len()));
                    let mut from = side - 1;
                    for (offset, states) in [(0, early), (side * side, late)] {
                        for &state in states {
                            let to = usize::from(places[usize::from(state)]);
                            table[offset + from * side + to] += weight;
                            from = to;
                        }
                    }
                    table[is_cut.map_or(0, |_| side * side) + from * side + side - 1] += weight;
                }
                Ok(())
            })?;
        let total = sums.into_iter().reduce(|mut total, more| {
            total.iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
            total
        });
        Ok(total.unwrap_or_default().into_iter().map(|sum| sum as f64 / UNIT).collect())
    }
}
