//! Reads every table of a plan into a sink.

use std::iter;
use std::ops::Range;

use markov_base::{Result, Workers};
use markov_classify::Classification;
use markov_sources::{Account, Inputs};

use super::archive_sink::{ArchiveSink, Filed};
use super::asked;
use super::counts_sink::CountsSink;
use super::decoder::ReadPass;
use super::feed::{Feed, Keep};
use super::parcel::Delivery;
use super::plan::{Choices, Plan};
use super::reading::{Read, Reading};
use super::refusal::Refusal;
use super::runs_sink::RunsSink;
use super::shares::{Rules, Setback, Summary, count_on_threads};
use super::sink::Sink;
use crate::archive::Archive;
use crate::count::{Counts, Tally};
use crate::groups::Groups;

/// Decodes the tables that can be opened again, in place of this process's threads.
pub trait RowDecoder {
    /// Hands over the rows of those of the plan's feeds, in their order.
    fn decode(
        &self,
        plan: &Plan<'_>,
        feeds: Range<usize>,
        workers: &Workers<'_>,
        receive: &mut dyn FnMut(Delivery) -> Result<()>,
    ) -> Result<()>;

    /// How many workers there are, if they can pass bundles to each other.
    fn exchanging_slots(&self) -> Option<usize>;

    /// Has the workers count every share. Fails with a [`Setback`] if any of them meets one.
    fn count_shares(
        &self,
        plan: &Plan<'_>,
        rules: &Rules,
        how: ReadPass<'_>,
    ) -> Result<Vec<Summary>>;
}

pub struct Ingestion<'a> {
    pub inputs: &'a Inputs,
    pub choices: &'a Choices<'a>,
    pub decoder: Option<&'a dyn RowDecoder>,
    pub workers: &'a Workers<'a>,
}

/// The runs that a filter keeps.
pub struct Chosen {
    /// Ascending.
    pub rows: Vec<u32>,
    /// Of those runs alone.
    pub groups: Groups,
}

/// The group of the runs that a filter leaves out. No variant's name is empty.
const LEFT_OUT: &str = "";

impl Ingestion<'_> {
    pub fn load(&self, keep: Keep) -> Result<(Archive, Account)> {
        self.archive(keep, &self.choices.classifier.begin()?)
    }

    /// Keeps no events while each run arrives in order. Otherwise it starts again and keeps their
    /// states, as it does from the first for a stream, which cannot be read twice.
    pub fn count(&self) -> Result<(Counts, Account)> {
        let classification = self.choices.classifier.begin()?;
        if self.can_read_again() {
            let plan = self.plan(Keep::Nothing)?;
            let counted = match self.in_shares(&plan, &classification)? {
                Ok(counted) => Some(counted),
                Err(Setback::Disordered { .. }) => None,
                Err(_) => self.streamed(&plan, &classification)?,
            };
            if let Some(counted) = counted {
                return Ok(counted);
            }
        }
        let (archive, account) = self.archive(Keep::States, &classification)?;
        let every = Vec::from_iter(0..archive.runs.len() as u32);
        Ok((Counts::of(&archive, &every, self.workers)?, account))
    }

    /// As [`Self::count`], for the runs that `choose` picks. A run's length and verdict may be
    /// known only at the end, so a first reading gathers the runs and a second counts. `choose`
    /// gets an archive that is good only for its table of runs.
    pub fn count_chosen(
        &self,
        choose: impl FnOnce(Archive, &Account) -> Result<Chosen>,
    ) -> Result<(Counts, Account)> {
        let classification = self.choices.classifier.begin()?;
        let of_kept = |archive: Archive, Chosen { rows, groups }: Chosen| {
            let kept = archive.narrowed(&rows)?.grouped(&groups.names, &groups.of_run)?;
            Counts::of(&kept, &Vec::from_iter(0..rows.len() as u32), self.workers)
        };
        if !self.can_read_again() {
            let (archive, account) = self.archive(Keep::Events, &classification)?;
            let chosen = choose(archive.clone(), &account)?;
            return Ok((of_kept(archive, chosen)?, account));
        }
        let plan = Plan::of_runs_alone(&self.inputs.tables, self.choices)?;
        let ((runs, tickets), account) =
            self.read::<RunsSink>(&plan, Filed::default(), &classification)?;
        let chosen = choose(runs, &account)?;
        let names = iter::once(LEFT_OUT.to_owned()).chain(chosen.groups.names.iter().cloned());
        let mut of_run = vec![0; tickets.iter().max().map_or(0, |&last| last as usize + 1)];
        for (&row, &group) in chosen.rows.iter().zip(&chosen.groups.of_run) {
            of_run[tickets[row as usize] as usize] = group + 1;
        }
        drop(tickets);
        let groups = Groups { names: names.collect(), of_run };
        let plan = self.plan(Keep::Nothing)?.in_groups(&groups);
        if let Some((mut counts, account)) = self.streamed(&plan, &classification)? {
            counts.groups.retain(|(name, _)| name != LEFT_OUT);
            return Ok((counts, account));
        }
        let (archive, account) = self.archive(Keep::States, &classification)?;
        Ok((of_kept(archive, chosen)?, account))
    }

    /// The user's own columns of events, which a filter or a crossing may ask for.
    pub fn askable(&self) -> Result<Vec<String>> {
        Ok(asked::askable(&self.plan(Keep::Nothing)?.feeds))
    }

    fn can_read_again(&self) -> bool {
        self.inputs.tables.iter().all(|input| input.table.can_be_read_again())
    }

    pub(super) fn plan(&self, keep: Keep) -> Result<Plan<'_>> {
        Plan::new(&self.inputs.tables, self.choices, keep)
    }

    fn archive(&self, keep: Keep, how: &Classification<'_>) -> Result<(Archive, Account)> {
        self.archive_of(&self.plan(keep)?, how)
    }

    pub(super) fn archive_of(
        &self,
        plan: &Plan<'_>,
        how: &Classification<'_>,
    ) -> Result<(Archive, Account)> {
        self.read::<ArchiveSink>(plan, Filed::new(plan), how)
    }

    /// The error is why only the full reading can give the answer, or name the first fault.
    fn in_shares(
        &self,
        plan: &Plan<'_>,
        classification: &Classification<'_>,
    ) -> Result<Result<(Counts, Account), Setback>> {
        let workers = self.workers;
        let how = ReadPass { aim: plan.aim, classification, workers };
        let decoder =
            self.decoder.filter(|_| plan.feeds.iter().any(|it| it.input.recipe.is_some()));
        let rules = Rules::on_threads(plan, workers.threads());
        let mut next = match decoder {
            Some(it) => rules.zip(it.exchanging_slots()).map(|(it, slots)| it.on_cluster(slots)),
            // The user's function has one thread, and must not hear of calls past the first fault.
            None => rules.filter(|_| !self.choices.classifier.calls_back()),
        };
        let mut setback = Setback::Irregular;
        while let Some(rules) = next {
            workers.expect(plan.rows());
            let summaries = match decoder {
                Some(decoder) => decoder.count_shares(plan, &rules, how),
                None => count_on_threads(plan, &rules, how).map(|summary| vec![summary]),
            };
            let total =
                summaries.and_then(|it| Summary::total(it, plan, classification.vocabulary()));
            match Setback::of(total)? {
                Ok((counts, census)) => return Ok(Ok((counts, census.account(plan, self.inputs)))),
                Err(met) => (setback, next) = (met, rules.after(met)),
            }
        }
        Ok(Err(setback))
    }

    /// `None` if some run's events arrive out of order.
    fn streamed(
        &self,
        plan: &Plan<'_>,
        how: &Classification<'_>,
    ) -> Result<Option<(Counts, Account)>> {
        match self.read::<CountsSink>(plan, Tally::default(), how) {
            Err(fault) if matches!(fault.facts(), Some(Refusal::OutOfOrder)) => Ok(None),
            counted => counted.map(Some),
        }
    }

    fn read<S: Sink>(
        &self,
        plan: &Plan<'_>,
        common: S::Common,
        classification: &Classification<'_>,
    ) -> Result<(S::Output, Account)> {
        let workers = self.workers;
        workers.expect(plan.rows());
        let how = ReadPass { aim: plan.aim, classification, workers };
        let reading = Reading { plan, how, rows: plan.rows(), listed: plan.listed_runs() };
        let decoder = |feed: &Feed<'_>| self.decoder.filter(|_| feed.input.recipe.is_some());
        let Read { output, census, remarks } = reading.read::<S>(common, |conveyor| {
            let mut feeds = 0..0;
            for alike in plan.feeds.chunk_by(|a, b| decoder(a).is_some() == decoder(b).is_some()) {
                feeds = feeds.end..feeds.end + alike.len();
                match decoder(&alike[0]) {
                    Some(decoder) => decoder
                        .decode(plan, feeds.clone(), workers, &mut |it| conveyor.receive(it))?,
                    None => conveyor.decode(Box::new(plan.parts(feeds.clone())))?,
                }
            }
            Ok(())
        })?;
        let mut account = census.account(plan, self.inputs);
        account.warnings.extend(remarks.warnings(plan));
        Ok((output, account))
    }
}
