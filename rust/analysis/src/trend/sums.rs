//! Running sums of the runs' rows, and how sharply a series differs across a point.

use markov_base::{Result, Workers};

use super::columns::{Columns, RowScratch, Track};

/// On each side of a change.
const LEAST_RUNS: f64 = 5.0;
/// Less than this is the rounding of sums.
const NOISE: f64 = 1e-9;

/// The sum of the rows of all runs before each of some positions.
pub struct RunningSums {
    positions: Vec<usize>,
    rows: Vec<Vec<f64>>,
}

impl RunningSums {
    /// `positions` include 0 and the number of runs.
    pub fn new(
        columns: &Columns<'_>,
        mut positions: Vec<usize>,
        workers: &Workers<'_>,
    ) -> Result<Self> {
        positions.sort_unstable();
        positions.dedup();
        let sum = |scratch: &mut RowScratch, ends: &[usize]| {
            let mut row = vec![0.0; columns.width];
            (ends[0]..ends[1]).for_each(|run| columns.add(run, &mut row, scratch));
            Ok(row)
        };
        let (mut rows, _) = workers.map_with(positions.windows(2), RowScratch::default, sum)?;
        rows.insert(0, vec![0.0; columns.width]);
        for at in 1..rows.len() {
            let (earlier, later) = rows.split_at_mut(at);
            add(&mut later[0], &earlier[at - 1]);
        }
        Ok(Self { positions, rows })
    }

    /// For one of the positions that were given.
    pub fn before(&self, position: usize) -> &[f64] {
        &self.rows[self.positions.partition_point(|&known| known < position)]
    }

    pub fn between(&self, start: usize, end: usize) -> Vec<f64> {
        self.before(end).iter().zip(self.before(start)).map(|(end, start)| end - start).collect()
    }
}

#[inline]
pub fn add(sums: &mut [f64], row: &[f64]) {
    sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
}

/// Scores a series by the likelihood ratio of two means against one, as if its values were coin
/// tosses, over how much more than coin tosses they vary. Without a change that is near χ² with one
/// degree of freedom for any series, rare or common, so that none drowns the others.
#[derive(Clone, Copy)]
pub struct Scorer {
    basis: usize,
    column: usize,
    dispersion: f64,
}

impl Scorer {
    /// `None` for a series that never varies. The order of the blocks makes no difference.
    pub fn new(track: &Track, blocks: &[Vec<f64>]) -> Option<Self> {
        let (basis, column) = (track.basis, track.tested);
        let total = |column: usize| blocks.iter().map(|block| block[column]).sum::<f64>();
        let (runs, mean) = (total(basis), total(column) / total(basis));
        let squares: f64 = blocks.iter().map(|it| (it[column] - it[basis] * mean).powi(2)).sum();
        let dispersion = squares / (runs * mean * (1.0 - mean));
        (squares > NOISE && dispersion > 0.0 && dispersion.is_finite()).then_some(Self {
            basis,
            column,
            dispersion,
        })
    }

    /// Of the middle one of three running sums. A score below `floor` may be given as 0.
    #[inline]
    pub fn score(self, [start, cut, end]: [&[f64]; 3], floor: f64) -> f64 {
        let sides = |column: usize| (cut[column] - start[column], end[column] - cut[column]);
        let ((early_runs, late_runs), (early, late)) = (sides(self.basis), sides(self.column));
        let (runs, total) = (early_runs + late_runs, early + late);
        if early_runs.min(late_runs) < LEAST_RUNS || total.min(runs - total) < NOISE {
            return 0.0;
        }
        // The ratio is at most twice Pearson's χ², which needs no logarithm.
        let gap = early * late_runs - late * early_runs;
        let spread = early_runs * late_runs * total * (runs - total) * self.dispersion;
        if 2.0 * gap * gap * runs <= floor * spread {
            return 0.0;
        }
        let gain = fit(early, early_runs) + fit(late, late_runs) - fit(total, runs);
        2.0 * gain / self.dispersion
    }

    /// Pearson's χ² of a part against the level of the whole, each given by the running sums at its
    /// ends. It is near 1 if runs are independent. `None` if the part is empty or cannot differ.
    pub fn misfit(self, part: [&[f64]; 2], whole: [&[f64]; 2]) -> Option<f64> {
        let sum = |[start, end]: [&[f64]; 2], column: usize| end[column] - start[column];
        let (runs, all) = (sum(part, self.basis), sum(whole, self.basis));
        let level = sum(whole, self.column) / all;
        let variance = runs * level * (1.0 - level) * (1.0 - runs / all) * self.dispersion;
        (variance > NOISE).then(|| (sum(part, self.column) - runs * level).powi(2) / variance)
    }
}

/// The log-likelihood of so many heads in so many tosses.
fn fit(heads: f64, tosses: f64) -> f64 {
    let term = |count: f64| if count > 0.0 { count * (count / tosses).ln() } else { 0.0 };
    term(heads) + term(tosses - heads)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_score_of_counts_is_the_g_statistic() {
        let scorer = Scorer { basis: 0, column: 1, dispersion: 1.0 };
        // 10 of 40 against 30 of 40: 2 × (20 ln 0.5 + 60 ln 1.5).
        let sums: [&[f64]; 3] = [&[0.0, 0.0], &[40.0, 10.0], &[80.0, 40.0]];
        assert!((scorer.score(sums, 20.0) - 20.9299).abs() < 1e-4);
    }
}
