//! The search of all dates and series, and what the same search finds by chance.

use markov_base::random::{below, generator};
use markov_base::{Result, Workers};

use super::sums::{Scorer, add};

const SHUFFLES: u64 = 999;
const SHUFFLES_A_ROUND: usize = 64;
/// More runs than this are shuffled in blocks of neighbours, so that a shuffle costs no more.
const MOST_BLOCKS: usize = 1024;
const MOST_CUTS: usize = 96;

/// Runs in order of time, in blocks of one size, and where between blocks a change is sought.
pub struct Grid {
    /// Positions of runs: the first of each block, and then their number.
    pub edges: Vec<usize>,
    /// Positions in `edges`: the first, those nearest to the starts of days, and the last.
    pub cuts: Vec<usize>,
}

impl Grid {
    /// `days` are the positions of each day's first run, and then the number of runs.
    pub fn new(days: &[usize]) -> Self {
        let runs = days[days.len() - 1];
        let blocks = runs.min(MOST_BLOCKS);
        let edges = (0..=blocks).map(|block| block * runs / blocks).collect();
        let mut cuts: Vec<_> = days.iter().map(|day| (day * blocks + runs / 2) / runs).collect();
        cuts.dedup();
        let (last, kept) = (cuts.len() - 1, MOST_CUTS.min(cuts.len() - 1));
        Self { edges, cuts: (0..=kept).map(|at| cuts[at * last / kept]).collect() }
    }
}

/// The start, the cut and the end of each comparison between two cuts. Halves and quarters of the
/// span are searched too, since a change that was soon undone hardly shows in the whole.
pub fn comparisons(first: usize, last: usize) -> impl Iterator<Item = [usize; 3]> {
    let spans = [2, 4, 8].into_iter().flat_map(move |parts| {
        let edge = move |part| first + (last - first) * part / parts;
        (0..parts - 1).map(move |part| (edge(part), edge(part + 2)))
    });
    spans.flat_map(|(start, end)| (start + 1..end).map(move |cut| [start, cut, end]))
}

/// The highest score of any series at any date, in each of many shuffles of the runs.
pub struct Chance(Vec<f64>);

impl Chance {
    /// Stops shuffling as soon as no score of the true order can have a p-value within `level`.
    pub fn new(
        blocks: &[Vec<f64>],
        cuts: &[usize],
        scorers: &[Scorer],
        (level, seed): (f64, u64),
        workers: &Workers<'_>,
    ) -> Result<Self> {
        let new_sums = || vec![vec![0.0; blocks[0].len()]; cuts.len()];
        let true_best = highest(&Vec::from_iter(blocks), cuts, scorers, &mut new_sums());
        let shuffled = |sums: &mut Vec<Vec<f64>>, shuffle| {
            let (mut random, mut order) = (generator(seed, shuffle), Vec::from_iter(blocks));
            (1..order.len()).rev().for_each(|last| order.swap(last, below(&mut random, last + 1)));
            Ok(highest(&order, cuts, scorers, sums))
        };
        let mut chance = Self(Vec::new());
        for first in (0..SHUFFLES).step_by(SHUFFLES_A_ROUND) {
            let round = first..SHUFFLES.min(first + SHUFFLES_A_ROUND as u64);
            chance.0.extend(workers.map_with(round, new_sums, shuffled)?.0);
            if chance.p_value(true_best) > level {
                break;
            }
        }
        Ok(chance)
    }

    pub fn p_value(&self, score: f64) -> f64 {
        // Equal scores differ by the order in which they were summed.
        let as_high = self.0.iter().filter(|&&chance| chance >= score - 1e-6).count();
        (as_high + 1) as f64 / (SHUFFLES + 1) as f64
    }
}

/// `sums` is room for a row at each cut, of which the first is zeros.
fn highest(order: &[&Vec<f64>], cuts: &[usize], scorers: &[Scorer], sums: &mut [Vec<f64>]) -> f64 {
    for at in 1..cuts.len() {
        let (earlier, later) = sums.split_at_mut(at);
        later[0].copy_from_slice(&earlier[at - 1]);
        order[cuts[at - 1]..cuts[at]].iter().for_each(|block| add(&mut later[0], block));
    }
    let mut best = 0.0;
    for [start, cut, end] in comparisons(0, cuts.len() - 1) {
        let sums = [&sums[start][..], &sums[cut][..], &sums[end][..]];
        for scorer in scorers {
            best = scorer.score(sums, best).max(best);
        }
    }
    best
}
