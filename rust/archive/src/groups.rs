//! Which variant each run belongs to.

use markov_tables::labels::Strings;
use serde::{Deserialize, Serialize};

/// The variants being compared: the values of `variant`, or of the column grouped on instead.
#[derive(Clone, Serialize, Deserialize)]
pub struct Groups {
    /// Sorted; each has at least one run.
    pub names: Vec<String>,
    pub of_run: Vec<u32>,
}

impl Groups {
    /// The one group of an archive that is not grouped.
    pub const EVERYTHING: &str = "all";

    /// `labels` are positions in `names`, which may repeat a name or hold unused ones.
    pub(crate) fn new(names: &[String], labels: &[u32]) -> Self {
        let mut is_used = vec![false; names.len()];
        labels.iter().for_each(|&label| is_used[label as usize] = true);
        let used = names.iter().zip(is_used).filter(|&(_, is_used)| is_used);
        let mut sorted: Vec<_> = used.map(|(name, _)| name.clone()).collect();
        sorted.sort_unstable();
        sorted.dedup();
        let positions: Vec<_> =
            names.iter().map(|n| sorted.partition_point(|s| s < n) as u32).collect();
        Self { names: sorted, of_run: labels.iter().map(|&l| positions[l as usize]).collect() }
    }

    /// A name for each label, the null one included.
    pub(crate) fn names(labels: &Strings, of_variants: bool) -> Vec<String> {
        let unnamed = if of_variants { "default" } else { "(none)" };
        let named = (1..labels.len()).map(|label| labels.string(label));
        std::iter::once(unnamed.to_owned()).chain(named).collect()
    }
}
