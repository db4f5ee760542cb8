//! Workers decode slices of tables, and the driver takes the rows in, in their order.

use std::ops::Range;

use markov_archive::ingest::shares::{Rules, Summary};
use markov_archive::ingest::{Aim, Delivery, Packer, Parcel, Plan, ReadPass, RowDecoder};
use markov_base::{Fault, Result, Workers};
use serde::{Deserialize, Serialize};

use crate::engine::Cluster;
use crate::shares::count_shares;
use crate::slices::Slice;
use crate::task::{Site, Task, of_one_file};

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
            answer.fault = slice.read(site, |feed, rows| {
                let mut parcels = Vec::new();
                let packed = packer.pack(feed, rows, how, &mut parcels);
                answer.parcels.push(parcels);
                Ok(of_one_file(packed)?.err().map(|fault| (fault, feed.input.damage().is_some())))
            })?;
            if answer.fault.is_some() {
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
        let tasks = self.slices(plan, feeds).map(|slices| {
            let (feeds, slices): (Vec<_>, _) = slices.into_iter().unzip();
            (feeds, ReadRows { slices, aim: plan.aim })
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

    fn exchanging_slots(&self) -> Option<usize> {
        self.engine.can_exchange().then(|| self.engine.slots())
    }

    fn count_shares(
        &self,
        plan: &Plan<'_>,
        rules: &Rules,
        how: ReadPass<'_>,
    ) -> Result<Vec<Summary>> {
        count_shares(self, plan, rules, how)
    }
}
