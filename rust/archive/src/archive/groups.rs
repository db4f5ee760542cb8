//! Which variant each run belongs to.

use super::Archive;
use markov_base::{Fault, Result};
use markov_tables::columns::same_spelling;
use markov_tables::labels::{Labeler, Strings};
use markov_tables::text_column::TextColumn;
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

impl Archive {
    /// The same runs and events, grouped on another column of the runs, or not at all.
    pub fn regrouped(&self, by: Option<&str>) -> Result<Self> {
        let mut labels = Vec::new();
        let Some(by) = by else {
            labels.resize(self.runs.len(), 0);
            return Ok(Self {
                groups: Groups::new(&[Groups::EVERYTHING.into()], &labels),
                ..self.clone()
            });
        };
        let runs = self.runs_table()?;
        let headers: Vec<_> =
            runs.schema_ref().fields().iter().map(|f| f.name().as_str()).collect();
        let exact = headers.iter().position(|&header| header == by);
        let position = exact.or_else(|| headers.iter().position(|h| same_spelling(h, by))).ok_or_else(|| {
            Fault::untyped_input(format!(
                "by: the archive's runs have no column '{by}', only {}. To group on a column of \
                 the events, give by= when loading.",
                headers.join(", ")
            ))
        })?;
        let text = TextColumn::new(runs.column(position))
            .map_err(|cell| Fault::untyped_input(format!("by: column '{by}' {}.", cell.problem)))?;
        let mut labeler = Labeler::default();
        labeler.label(&text, 0..self.runs.len(), &mut labels);
        let names = Groups::names(labeler.names(), headers[position] == "variant");
        Ok(Self { groups: Groups::new(&names, &labels), ..self.clone() })
    }
}
