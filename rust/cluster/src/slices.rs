//! Workers decode slices of tables, and the driver takes the rows in, in their order.

use std::ops::Range;

use markov_archive::ingest::{
    Aim, Delivery, Feed, Keep, Packer, Parcel, Plan, Planned, ReadPass, RowDecoder,
};
use markov_base::{Fault, Result, Workers};
use markov_sources::{Holds, Recipe};
use markov_tables::columns::Overrides;
use serde::{Deserialize, Serialize};

use crate::address::SentFile;
use crate::engine::{Cluster, shards};
use crate::task::{Site, Task, of_one_file};

/// The most rows of a task, where row groups allow: it should take far longer than its round trip.
const COUNTED_ROWS: u64 = 1 << 24;
const KEPT_ROWS: u64 = 1 << 21;

/// The parts of one table that start within `rows`.
#[derive(Serialize, Deserialize)]
struct Slice {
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
}

#[derive(Serialize, Deserialize)]
pub struct ReadRows {
    slices: Vec<Slice>,
    aim: Aim,
}

/// The rows as far as the first fault.
#[derive(Default, Serialize, Deserialize)]
pub struct DecodedRows {
    /// By slice.
    parcels: Vec<Vec<Parcel>>,
    /// In the last of those slices, and whether it is damage to the file.
    fault: Option<(Fault, bool)>,
    states: Vec<String>,
}

impl Task for ReadRows {
    const NAME: &str = "rows";
    type Answer = DecodedRows;

    fn run(self, site: &Site<'_>) -> Result<DecodedRows> {
        let classification = site.classifier.begin()?;
        let how =
            ReadPass { aim: self.aim, classification: &classification, workers: site.workers };
        let (mut packer, mut answer) = (Packer::default(), DecodedRows::default());
        for slice in self.slices {
            let recipe =
                Recipe { file: slice.file.at(site)?, text: slice.text, arguments: slice.arguments };
            let mut input = recipe.open(&slice.shape, slice.holds, site.workers)?;
            (input.constants, input.variant) = (slice.constants, slice.variant);
            let (feed, mut parcels) = (slice.planned.on(&input), Vec::new());
            let packed = packer.pack(&feed, &slice.rows, how, &mut parcels);
            answer.parcels.push(parcels);
            if let Err(fault) = of_one_file(packed)? {
                answer.fault = Some((fault, input.damage().is_some()));
                break;
            }
        }
        Ok(DecodedRows { states: classification.vocabulary().names(), ..answer })
    }
}

impl RowDecoder for Cluster<'_> {
    fn decode(
        &self,
        plan: &Plan<'_>,
        feeds: Range<usize>,
        workers: &Workers<'_>,
        receive: &mut dyn FnMut(Delivery) -> Result<()>,
    ) -> Result<()> {
        let rows_of = |feed: usize| plan.feeds[feed].input.table.rows().unwrap_or(0);
        let total = feeds.clone().map(rows_of).fold(0, u64::saturating_add);
        let most = if plan.aim.keep <= Keep::States { COUNTED_ROWS } else { KEPT_ROWS };
        let size = self.shard_size(total, most);
        let slices = feeds.flat_map(|feed| {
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
        let tasks = shards(slices, size).map(|shard| {
            let feeds: Vec<_> = shard.iter().map(|&(feed, _)| feed).collect();
            let slices = shard.into_iter().filter_map(|(n, rows)| Slice::of(&plan.feeds[n], rows));
            (feeds, ReadRows { slices: slices.collect(), aim: plan.aim })
        });
        self.spread(tasks, workers, |feeds, DecodedRows { parcels, fault, states }| {
            let last = plan.feeds[feeds[parcels.len() - 1]].input;
            let numbered = feeds.into_iter().zip(parcels);
            let parcels =
                numbered.flat_map(|(feed, all)| all.into_iter().map(move |it| (feed, it)));
            receive(Delivery { states, parcels: parcels.collect() })?;
            let Some((fault, is_damage)) = fault else { return Ok(()) };
            if is_damage {
                last.note_damage(&fault);
            }
            Err(fault)
        })
    }
}
