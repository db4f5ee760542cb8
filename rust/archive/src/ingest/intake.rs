//! Reads every table of a plan into a sink.

use std::iter;
use std::ops::Range;

use markov_base::{Result, Workers};
use markov_classify::Classification;
use markov_sources::{Account, Inputs};
use markov_tables::Lazy;

use super::archive_sink::ArchiveSink;
use super::chunk::Chunk;
use super::counts_sink::CountsSink;
use super::decoder::ReadPass;
use super::feed::{Feed, Keep};
use super::parcel::Parcel;
use super::plan::{Choices, Plan};
use super::refusal::Refusal;
use super::roster::{Placing, Roster};
use super::sink::Sink;
use crate::archive::Archive;
use crate::count::Counts;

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
}

pub struct Delivery {
    /// The names of the parcels' states, by code.
    pub states: Vec<String>,
    /// Each with the number of its feed.
    pub parcels: Vec<(usize, Parcel)>,
}

pub struct Ingestion<'a> {
    pub inputs: &'a Inputs,
    pub choices: &'a Choices<'a>,
    pub decoder: Option<&'a dyn RowDecoder>,
    pub workers: &'a Workers<'a>,
}

impl Ingestion<'_> {
    pub fn load(&self, keep: Keep) -> Result<(Archive, Account)> {
        self.read(keep, ArchiveSink::new, &self.choices.classifier.begin()?)
    }

    /// Keeps no events while each run arrives in order. Otherwise it starts again and keeps their
    /// states, as it does from the first for a stream, which cannot be read twice.
    pub fn count(&self) -> Result<(Counts, Account)> {
        let classification = self.choices.classifier.begin()?;
        if self.inputs.tables.iter().all(|input| input.table.can_be_read_again()) {
            match self.read(Keep::Nothing, CountsSink::new, &classification) {
                Err(fault) if matches!(fault.facts(), Some(Refusal::OutOfOrder)) => {}
                counted => return counted,
            }
        }
        let (archive, account) = self.read(Keep::States, ArchiveSink::new, &classification)?;
        let every = Vec::from_iter(0..archive.runs.len() as u32);
        Ok((Counts::of(&archive, &every, self.workers)?, account))
    }

    fn read<S: Sink>(
        &self,
        keep: Keep,
        sink: fn(&Plan<'_>) -> S,
        classification: &Classification<'_>,
    ) -> Result<(S::Output, Account)> {
        let (plan, workers) = (&Plan::new(&self.inputs.tables, self.choices, keep)?, self.workers);
        let rows: Option<Vec<_>> = plan.feeds.iter().map(|feed| feed.input.table.rows()).collect();
        workers.expect(rows.map_or(0, |rows| rows.into_iter().fold(0, u64::saturating_add)));
        let mut intake = Intake { roster: Roster::new(plan), sink: sink(plan) };
        let decoder = |feed: &Feed<'_>| self.decoder.filter(|_| feed.input.recipe.is_some());
        let how = ReadPass { aim: plan.aim, classification, workers };
        let (mut shares, mut feeds) = (Vec::new(), 0..0);
        for alike in plan.feeds.chunk_by(|a, b| decoder(a).is_some() == decoder(b).is_some()) {
            feeds = feeds.end..feeds.end + alike.len();
            shares.extend(match decoder(&alike[0]) {
                Some(it) => vec![intake.receive(it, feeds.clone(), how)?],
                None => intake.decode(feeds.clone(), how)?,
            });
        }
        let Intake { roster, sink } = intake;
        let (mut account, vocabulary) = (roster.account(self.inputs), classification.vocabulary());
        Ok((sink.close(shares, &roster, vocabulary, &mut account.warnings, workers)?, account))
    }
}

/// All that chunks take turns at.
struct Intake<'a, S> {
    roster: Roster<'a>,
    sink: S,
}

impl<S: Sink> Intake<'_, S> {
    fn enter(
        &mut self,
        feed: usize,
        chunk: &mut Chunk,
        placing: &mut Placing,
        share: &mut S::Share,
    ) -> Result<()> {
        self.roster.place(&self.roster.plan.feeds[feed], chunk, placing)?;
        self.sink.take(&self.roster, feed, chunk, placing, share)
    }

    fn decode(&mut self, feeds: Range<usize>, how: ReadPass<'_>) -> Result<Vec<S::Share>> {
        let plan = self.roster.plan;
        let parts = feeds.flat_map(|number| {
            let feed = &plan.feeds[number];
            let parts = feed.input.table.parts(&feed.read);
            let parts: Lazy<'_, _> = parts.unwrap_or_else(|fault| Box::new(iter::once(Err(fault))));
            parts.map(move |part| (number, part))
        });
        let local = <(Chunk, Placing, S::Share)>::default;
        let locals = how.workers.in_turns(parts, self, local, |local, (number, part), turn| {
            let ((chunk, placing, share), feed) = (local, &plan.feeds[number]);
            let is_events = feed.input.holds.is_events();
            chunk.decode(part?, feed, how, |chunk, is_last| {
                turn.take(|intake| {
                    intake.enter(number, chunk, placing, share)?;
                    if is_events {
                        intake.roster.guide(chunk, &placing.lanes);
                    }
                    Ok(())
                })?;
                if is_last {
                    turn.pass()?;
                }
                if is_events {
                    S::digest(share, chunk, &placing.lanes);
                }
                Ok(())
            })
        })?;
        Ok(locals.into_iter().map(|(.., share)| share).collect())
    }

    fn receive(
        &mut self,
        decoder: &dyn RowDecoder,
        feeds: Range<usize>,
        how: ReadPass<'_>,
    ) -> Result<S::Share> {
        let (plan, (mut chunk, mut placing, mut share)) = (self.roster.plan, Default::default());
        decoder.decode(plan, feeds, how.workers, &mut |Delivery { states, parcels }| {
            let codes = how.classification.vocabulary().codes(&states)?;
            for (number, parcel) in parcels {
                parcel.unpack(&plan.feeds[number], &codes, &mut chunk);
                self.enter(number, &mut chunk, &mut placing, &mut share)?;
                if plan.feeds[number].input.holds.is_events() {
                    S::digest(&mut share, &chunk, &placing.lanes);
                }
                how.workers.advance(chunk.rows as u64);
            }
            Ok(())
        })?;
        Ok(share)
    }
}
