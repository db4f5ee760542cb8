//! Seeded bootstrap samples and permutations, as a weight for each unit in each replicate.
//!
//! Each replicate has its own generator, so the thread count never changes a result.

use markov_base::random::{below, generator};
use markov_base::{Result, Workers};
use ndarray::{Array2, ArrayView2, Axis};
use rand_core::Rng;
use rand_pcg::Pcg64Mcg;

const REPLICATES_A_TASK: usize = 64;
/// Below this many multiplications, starting threads costs more than it saves.
const SERIAL_WORK: usize = 1 << 23;

pub struct Draws {
    /// A row for each replicate. No unit is drawn 256 times but once in 10^500 replicates.
    weights: Array2<u8>,
}

impl Draws {
    /// Units lie in consecutive groups of these sizes, and each group is resampled to its own size.
    pub fn bootstrap(groups: &[usize], replicates: usize, seed: u64) -> Self {
        Self::new(groups.iter().sum(), replicates, seed, |random, mut weights| {
            for &size in groups {
                let group = weights.split_off_mut(..size).unwrap_or_default();
                for _ in 0..size {
                    let weight = &mut group[below(random, size)];
                    *weight = weight.saturating_add(1);
                }
            }
        })
    }

    /// Units lie in consecutive strata, given as (size, chosen). The chosen ones weigh 1.
    pub fn permutations(strata: &[(usize, usize)], replicates: usize, seed: u64) -> Self {
        let units = strata.iter().map(|stratum| stratum.0).sum();
        Self::new(units, replicates, !seed, |random, mut weights| {
            for &(size, mut wanted) in strata {
                let stratum = weights.split_off_mut(..size).unwrap_or_default();
                for (weight, left) in stratum.iter_mut().zip((1..=size).rev()) {
                    *weight = u8::from(below(random, left) < wanted);
                    wanted -= usize::from(*weight);
                }
            }
        })
    }

    /// Each unit weighs 1 or 0, by the toss of a coin.
    pub fn flips(units: usize, replicates: usize, seed: u64) -> Self {
        Self::new(units, replicates, !seed, |random, weights| {
            for weights in weights.chunks_mut(64) {
                let bits = random.next_u64();
                weights
                    .iter_mut()
                    .zip(0..)
                    .for_each(|(weight, at)| *weight = (bits >> at) as u8 & 1);
            }
        })
    }

    fn new(
        units: usize,
        replicates: usize,
        seed: u64,
        draw: impl Fn(&mut Pcg64Mcg, &mut [u8]),
    ) -> Self {
        let mut weights = Array2::zeros((replicates, units));
        for (mut row, replicate) in weights.rows_mut().into_iter().zip(0..) {
            draw(&mut generator(seed, replicate), row.as_slice_mut().unwrap_or_default());
        }
        Self { weights }
    }

    pub fn units(&self) -> usize {
        self.weights.ncols()
    }

    /// For each replicate, the weighted sum of the rows of `values`, which has one for each unit.
    pub fn sums(&self, values: ArrayView2<'_, f64>, workers: &Workers<'_>) -> Result<Array2<f64>> {
        // Most cells of a transition matrix are never used.
        let is_used = |&column: &usize| values.column(column).iter().any(|&value| value != 0.0);
        let used: Vec<_> = (0..values.ncols()).filter(is_used).collect();
        let mut sums = Array2::zeros((self.weights.nrows(), values.ncols()));
        let values = values.select(Axis(1), &used);
        let alone = Workers::new(Some(1));
        let is_small = self.weights.len() * values.ncols() < SERIAL_WORK;
        let tasks = self
            .weights
            .axis_chunks_iter(Axis(0), REPLICATES_A_TASK)
            .zip(sums.axis_chunks_iter_mut(Axis(0), REPLICATES_A_TASK));
        if is_small { &alone } else { workers }.map(tasks, |(weights, mut sums)| {
            let products = weights.mapv(f64::from).dot(&values);
            for (&column, products) in used.iter().zip(products.columns()) {
                sums.column_mut(column).assign(&products);
            }
            Ok(())
        })?;
        Ok(sums)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn weights(draws: &Draws, threads: usize) -> Array2<f64> {
        draws.sums(Array2::eye(draws.units()).view(), &Workers::new(Some(threads))).unwrap()
    }

    #[test]
    fn a_bootstrap_keeps_the_size_of_each_group() {
        let drawn = weights(&Draws::bootstrap(&[3, 5], 4000, 1), 1);
        for row in drawn.rows() {
            assert_eq!((row.iter().take(3).sum(), row.iter().skip(3).sum()), (3.0, 5.0));
        }
        // A unit of a group of three is left out with probability (2/3)^3.
        let absent = drawn.column(0).iter().filter(|&&weight| weight == 0.0).count();
        assert!((absent as f64 / 4000.0 - 8.0 / 27.0).abs() < 0.025);
    }

    #[test]
    fn permutations_choose_each_unit_equally_often() {
        let drawn = weights(&Draws::permutations(&[(2, 1), (5, 2)], 4000, 1), 1);
        for row in drawn.rows() {
            assert_eq!((row.iter().take(2).sum(), row.iter().skip(2).sum()), (1.0, 2.0));
        }
        let shares = drawn.mean_axis(Axis(0)).unwrap();
        for (share, expected) in shares.iter().zip([0.5, 0.5, 0.4, 0.4, 0.4, 0.4, 0.4]) {
            assert!((share - expected).abs() < 0.03);
        }
    }

    #[test]
    fn the_seed_decides_and_the_thread_count_does_not() {
        let draws = Draws::bootstrap(&[100], 1000, 7);
        assert_eq!(weights(&draws, 1), weights(&draws, 3));
        assert_ne!(weights(&draws, 1), weights(&Draws::bootstrap(&[100], 1000, 8), 1));
    }
}
