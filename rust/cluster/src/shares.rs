//! Counts with workers that pass bundles to each other, so that the driver only adds up summaries.

use markov_archive::ingest::shares::{Bundle, Rules, Scatter, Setback, Summary, gather};
use markov_archive::ingest::{Aim, Plan, ReadPass};
use markov_base::{Result, message};
use serde::{Deserialize, Serialize};

use crate::engine::Cluster;
use crate::slices::Slice;
use crate::task::{ClusterProblem, Site, Task, tag};

type Counted = Result<Summary, Setback>;

/// Leaves a bundle for each share.
#[derive(Serialize, Deserialize)]
pub struct ScatterRows {
    /// Each with the number of its feed.
    slices: Vec<(usize, Slice)>,
    aim: Aim,
    rules: Rules,
}

impl Task for ScatterRows {
    const NAME: &str = "scatter";
    type Answer = Counted;

    fn run(self, site: &Site<'_>) -> Result<Counted> {
        let classification = &site.classifier.begin()?;
        let how = ReadPass { aim: self.aim, classification, workers: site.workers };
        let mut scatter = Scatter::new(&self.rules, how);
        let sorted = self.slices.into_iter().try_for_each(|(number, slice)| {
            slice.read(site, |feed, rows| scatter.add(number, feed, rows))
        });
        if let Err(setback) = Setback::of(sorted)? {
            return Ok(Err(setback));
        }
        let (summary, bundles) = scatter.finish();
        for bundle in bundles {
            site.left.borrow_mut().push(message::encode(&tag::<GatherShare>(), &bundle)?);
        }
        Ok(Ok(summary))
    }
}

#[derive(Serialize, Deserialize)]
pub struct GatherShare {
    /// In the order of the input: the driver's, or `None` for the next that a worker left.
    bundles: Vec<Option<Bundle>>,
    rules: Rules,
}

impl Task for GatherShare {
    const NAME: &str = "gather";
    type Answer = Counted;

    fn run(self, site: &Site<'_>) -> Result<Counted> {
        let mut handed = site.handed.iter().map(|bytes| message::decode(&tag::<Self>(), bytes));
        let bundles = self.bundles.into_iter().map(|bundle| {
            bundle.or_else(|| handed.next()?).ok_or_else(|| ClusterProblem::Garbled.into())
        });
        Setback::of(gather(&self.rules, bundles, site.workers))
    }
}

pub fn count_shares(
    cluster: &Cluster<'_>,
    plan: &Plan<'_>,
    rules: &Rules,
    how: ReadPass<'_>,
) -> Result<Vec<Summary>> {
    let (exchange, workers) = (cluster.engine.exchange(rules.shares)?, how.workers);
    let mut by_share = Vec::from_iter((0..rules.shares).map(|_| Vec::new()));
    let (mut summaries, mut feeds) = (Vec::new(), 0..0);
    for alike in plan.feeds.chunk_by(|a, b| a.input.recipe.is_some() == b.input.recipe.is_some()) {
        feeds = feeds.end..feeds.end + alike.len();
        if alike[0].input.recipe.is_none() {
            let mut scatter = Scatter::new(rules, how);
            feeds.clone().try_for_each(|n| scatter.add(n, &plan.feeds[n], &(0..u64::MAX)))?;
            let (summary, bundles) = scatter.finish();
            summaries.push(summary);
            by_share.iter_mut().zip(bundles).for_each(|(all, bundle)| all.push(Some(bundle)));
            continue;
        }
        let tasks = cluster.slices(plan, feeds.clone()).map(|slices| {
            let rows: u64 = slices.iter().map(|(_, slice)| slice.len()).sum();
            (rows, ScatterRows { slices, aim: plan.aim, rules: rules.clone() })
        });
        let submit = |task: &[u8]| exchange.scatter(task);
        cluster.spread_by(submit, tasks, workers, |rows, counted| {
            summaries.push(counted?);
            by_share.iter_mut().for_each(|all| all.push(None));
            workers.advance(rows);
            Ok(())
        })?;
    }
    let tasks =
        by_share.into_iter().map(|bundles| ((), GatherShare { bundles, rules: rules.clone() }));
    cluster.spread_by(
        |task| exchange.gather(task),
        tasks,
        workers,
        |(), counted| {
            summaries.push(counted?);
            Ok(())
        },
    )?;
    Ok(summaries)
}
