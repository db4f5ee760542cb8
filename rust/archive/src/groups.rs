//! Which variant each run belongs to.

use hashbrown::HashMap;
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

    /// A group for each combination that some run has, named as `a / b`.
    pub(crate) fn crossed(each: &[Self]) -> Self {
        // Quotes keep two combinations from having one name.
        let part = |name: &String| match ["/ ", " /", "\""].iter().any(|it| name.contains(it)) {
            true => format!("{name:?}"),
            false => name.clone(),
        };
        let mut names = vec![Vec::new()];
        let mut of_run = vec![0; each.first().map_or(0, |first| first.of_run.len())];
        for groups in each {
            let (mut known, before) = (HashMap::new(), std::mem::take(&mut names));
            for (so_far, &own) in of_run.iter_mut().zip(&groups.of_run) {
                *so_far = *known.entry((*so_far, own)).or_insert_with(|| {
                    let own = [part(&groups.names[own as usize])];
                    names.push([&before[*so_far as usize][..], &own[..]].concat());
                    names.len() as u32 - 1
                });
            }
        }
        Self::new(&Vec::from_iter(names.iter().map(|parts| parts.join(" / "))), &of_run)
    }

    /// A name for each label, the null one included.
    pub(crate) fn names(labels: &Strings, of_variants: bool) -> Vec<String> {
        let unnamed = if of_variants { "default" } else { "(none)" };
        let named = (1..labels.len()).map(|label| labels.string(label));
        std::iter::once(unnamed.to_owned()).chain(named).collect()
    }
}
