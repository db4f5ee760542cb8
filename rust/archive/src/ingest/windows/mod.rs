//! The tables of events and of runs a few runs at a time, for input of any size.
//!
//! A `survey` reads only what tells runs apart, and finds each run's stretch of rows. The `listing`
//! sorts the rows of the runs tables by those stretches. The `framer` then reads everything, and
//! loads each window of whole runs as an archive of its own. Whatever grows with the number of runs
//! waits in the `stash`, but for a few words of the `layout`.

mod framer;
mod layout;
mod listing;
mod stash;
mod survey;
mod totals;

use markov_base::Result;
use markov_classify::Classifier;
use markov_sources::{Account, Holds};
use markov_tables::columns::Column;

use self::framer::Framer;
pub use self::framer::{Receiver, Window};
use self::listing::Listing;
use self::survey::Survey;
pub use self::totals::Totals;
use super::decoder::ReadPass;
use super::feed::{Feed, Keep};
use super::intake::Ingestion;
use super::plan::Plan;
use crate::archive::Archive;
use crate::spill::Spill;

/// Tables with fewer rows and fewer bytes are simply loaded.
const HELD_ROWS: u64 = 500_000;
const HELD_BYTES: u64 = 32 << 20;
/// The most runs and events that are loaded again, without their text, to be described.
const MOST_DESCRIBED: (u64, u64) = (250_000, 10_000_000);

/// What is left once every window has passed.
pub struct Passed {
    /// Its details lack every column. It has the names of all states and variants, but may have no
    /// run.
    pub archive: Archive,
    pub account: Account,
    pub totals: Totals,
}

impl Ingestion<'_> {
    /// Gives `receiver` all of [`Archive::events_table`] with this `classifier`, and of
    /// [`Archive::runs_table`]. Gives nothing, and returns `None`, unless the events are in large
    /// tables that have each run's rows together. The archive has the runs only if they `are_wanted`
    /// and few enough.
    pub fn in_windows(
        &self,
        classifier: &Classifier,
        receiver: &dyn Receiver,
        are_wanted: bool,
    ) -> Result<Option<Passed>> {
        if self.decoder.is_some() || !self.choices.asked.is_empty() {
            return Ok(None);
        }
        let mut plan = self.plan(Keep::Everything)?;
        if !is_worth_it(&plan) {
            return Ok(None);
        }
        plan.feeds.iter_mut().for_each(|feed| feed.spill = None);
        let (classification, spill) = (self.choices.classifier.begin()?, Spill::default());
        let how =
            ReadPass { aim: plan.aim, classification: &classification, workers: self.workers };
        let keys = Plan::of_runs_alone(&self.inputs.tables, self.choices)?;
        let surveyed = Survey::of(&keys, ReadPass { aim: keys.aim, ..how }, &spill)?;
        let Some(Survey { layout, owners, habits }) = surveyed else { return Ok(None) };
        let listing = Listing::of(&plan, owners, &spill, self.workers)?;
        receiver.expect(layout.events(), layout.runs)?;
        let framer = Framer::new(&plan, how, classifier, receiver, (&layout, listing), habits);
        let (archive, account, totals) = framer.pass(self.inputs, &spill)?;
        drop(layout);
        if !are_wanted || totals.runs > MOST_DESCRIBED.0 || totals.rows() > MOST_DESCRIBED.1 {
            return Ok(Some(Passed { archive, account, totals }));
        }
        let of_events = plan.feeds.iter_mut().filter(|feed| feed.input.holds.is_events());
        of_events.for_each(|feed| feed.kept.clear());
        let (archive, _) = self.archive_of(&plan, &classification)?;
        Ok(Some(Passed { archive, account, totals }))
    }
}

/// `seq` is the tables' own only if all have it, which no window could tell.
fn is_worth_it(plan: &Plan<'_>) -> bool {
    let has_events =
        |feed: &&Feed<'_>| feed.input.holds != Holds::Runs && feed.input.table.rows() != Some(0);
    let feeds = Vec::from_iter(plan.feeds.iter().filter(has_events));
    let is_plain = |feed: &&Feed<'_>| {
        feed.input.holds == Holds::Events
            && feed.traced.is_none()
            && feed.mapping.has(Column::Seq) == feeds[0].mapping.has(Column::Seq)
    };
    let rows = feeds.iter().filter_map(|feed| feed.input.table.rows());
    let files = feeds.iter().filter_map(|feed| feed.input.recipe.as_ref());
    feeds.iter().all(is_plain)
        && plan.feeds.iter().all(|feed| feed.input.table.can_be_read_again())
        && (rows.fold(0, u64::saturating_add) >= HELD_ROWS
            || files.map(|it| it.file.path.size().unwrap_or(0)).sum::<u64>() >= HELD_BYTES)
}
