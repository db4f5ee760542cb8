//! How unlikely each run is under its variant's chain.

use hashbrown::HashMap;
use markov_base::{Result, Workers};

use crate::view::View;

impl View {
    /// For each run, the mean of -log2 of the chance of its transitions, start and end included.
    pub fn surprise(&self, workers: &Workers<'_>) -> Result<Vec<f64>> {
        let mut bits = vec![HashMap::new(); self.variants().len()];
        for (variant, cells) in self.counts(workers)?.groups {
            let bits = &mut bits[self.variants().partition_point(|name| *name < variant)];
            for row in cells.chunk_by(|a, b| a.from == b.from) {
                let total = row.iter().map(|cell| cell.count).sum::<u64>() as f64;
                bits.extend(row.iter().map(|c| ((c.from, c.to), (total / c.count as f64).log2())));
            }
        }
        let start = self.states().len() as u32;
        self.of_each_run(workers, |run| {
            let (bits, end) = (&bits[run.variant()], start + run.end() as u32);
            let path = run.states().iter().map(|&state| u32::from(state)).chain([end]);
            let (_, sum) = path.fold((start, 0.0), |(from, sum), to| (to, sum + bits[&(from, to)]));
            sum / (run.states().len() + 1) as f64
        })
    }
}
