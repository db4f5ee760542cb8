//! Cuts tables into slices that a worker can open for itself.

use std::ops::Range;

use markov_archive::ingest::{Feed, Keep, Plan, Planned};
use markov_base::Result;
use markov_sources::{Holds, Recipe};
use markov_tables::columns::Overrides;
use serde::{Deserialize, Serialize};

use crate::address::SentFile;
use crate::engine::{Cluster, shards};
use crate::task::Site;

/// The most rows of a task, where row groups allow: it should take far longer than its round trip.
const COUNTED_ROWS: u64 = 1 << 24;
const KEPT_ROWS: u64 = 1 << 21;

/// The parts of one table that start within `rows`.
#[derive(Serialize, Deserialize)]
pub struct Slice {
    file: SentFile,
    text: Option<(Overrides, usize)>,
    arguments: Option<String>,
    holds: Holds,
    constants: Vec<(String, Option<String>)>,
    variant: Option<String>,
    shape: (Vec<String>, Option<u64>),
    planned: Planned<()>,
    rows: Range<u64>,
}

impl Slice {
    fn of(feed: &Feed<'_>, rows: Range<u64>) -> Option<Self> {
        let (input, recipe) = (feed.input, feed.input.recipe.as_ref()?);
        Some(Self {
            file: SentFile::of(&recipe.file),
            text: recipe.text.clone(),
            arguments: recipe.arguments.clone(),
            holds: input.holds,
            constants: input.constants.clone(),
            variant: input.variant.clone(),
            shape: input.shape(),
            planned: feed.on(()),
            rows,
        })
    }

    /// How many rows it has, as far as the table tells.
    pub fn len(&self) -> u64 {
        self.rows.end.min(self.shape.1.unwrap_or(0)).saturating_sub(self.rows.start)
    }

    /// Opens the table on a worker.
    pub fn read<R>(
        self,
        site: &Site<'_>,
        read: impl FnOnce(&Feed<'_>, &Range<u64>) -> Result<R>,
    ) -> Result<R> {
        let recipe =
            Recipe { file: self.file.at(site)?, text: self.text, arguments: self.arguments };
        let mut input = recipe.open(&self.shape, self.holds, site.workers)?;
        (input.constants, input.variant) = (self.constants, self.variant);
        read(&self.planned.on(&input), &self.rows)
    }
}

impl Cluster<'_> {
    /// Cuts these feeds into the slices of each task. Each comes with the number of its feed.
    pub(crate) fn slices(
        &self,
        plan: &Plan<'_>,
        feeds: Range<usize>,
    ) -> impl Iterator<Item = Vec<(usize, Slice)>> {
        let rows_of = move |feed: usize| plan.feeds[feed].input.table.rows().unwrap_or(0);
        let total = feeds.clone().map(rows_of).fold(0, u64::saturating_add);
        let most = if plan.aim.keep <= Keep::States { COUNTED_ROWS } else { KEPT_ROWS };
        let size = self.shard_size(total, most);
        let slices = feeds.flat_map(move |feed| {
            // The rows of a text table cannot be read without those before them.
            let is_text = plan.feeds[feed].input.recipe.iter().any(|recipe| recipe.text.is_some());
            let rows = rows_of(feed).max(1);
            let count = if is_text { 1 } else { rows.div_ceil(size) };
            let step = rows.div_ceil(count);
            (0..count).map(move |slice| {
                let end = if slice + 1 == count { u64::MAX } else { (slice + 1) * step };
                // Those of a split table are no more than `size`, and would else be sent in pairs.
                ((feed, slice * step..end), if count > 1 { size } else { rows })
            })
        });
        let slice =
            move |(feed, rows): (usize, _)| Some((feed, Slice::of(&plan.feeds[feed], rows)?));
        shards(slices, size).map(move |shard| shard.into_iter().filter_map(slice).collect())
    }
}
