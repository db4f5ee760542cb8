//! Keeps everything about runs, and of their events only how many there are.

use std::sync::Arc;

use markov_base::{Result, Workers};
use markov_classify::vocabulary::Vocabulary;
use markov_tables::columns::Column;

use super::archive_sink::{ArchiveShare, ArchiveSink};
use super::asked::Asked;
use super::chunk::Chunk;
use super::plan::Plan;
use super::roster::{Placing, Roster};
use super::sink::Sink;
use crate::archive::Archive;
use crate::runs::Labels;

pub struct RunsSink {
    runs: ArchiveSink,
    /// By lane.
    steps: Vec<u32>,
}

impl RunsSink {
    pub fn new(plan: &Plan<'_>) -> Self {
        Self { runs: ArchiveSink::new(plan), steps: Vec::new() }
    }
}

impl Sink for RunsSink {
    type Share = ArchiveShare;
    /// An archive that is good only for its table of runs, since its spans have nothing but their
    /// lengths, and the roster's number for each of its runs.
    type Output = (Archive, Vec<u32>);

    fn take(
        &mut self,
        roster: &Roster<'_>,
        feed: usize,
        chunk: &mut Chunk,
        placing: &Placing,
        share: &mut ArchiveShare,
    ) -> Result<()> {
        if !roster.plan.feeds[feed].input.holds.is_events() {
            return self.runs.take(roster, feed, chunk, placing, share);
        }
        self.steps.resize(roster.lanes.len(), 0);
        for (at, &lane) in placing.lanes.iter().enumerate() {
            let rows = if chunk.mixed.is_empty() { chunk.segments[at].len } else { 1 };
            self.steps[lane as usize] = self.steps[lane as usize].saturating_add(rows);
        }
        Ok(())
    }

    fn digest(_: &mut ArchiveShare, _: &Chunk, _: &[u32]) {}

    fn close(
        mut self,
        shares: Vec<ArchiveShare>,
        roster: &Roster<'_>,
        vocabulary: &Vocabulary,
        warnings: &mut Vec<String>,
        workers: &Workers<'_>,
    ) -> Result<Self::Output> {
        let mut archive = self.runs.close(shares, roster, vocabulary, warnings, workers)?;
        let numbers: Vec<u32> = roster.runs().collect();
        self.steps.resize(roster.lanes.len(), 0);
        if let Some(runs) = Arc::get_mut(&mut archive.runs) {
            for (lane, run) in roster.main_lanes() {
                let row = numbers.partition_point(|&number| (number as usize) < run);
                runs.spans[row] = 0..self.steps[lane];
            }
            let mut lanes: Vec<_> = roster.agents.iter().map(|&(lane, _)| lane as usize).collect();
            lanes.sort_by_key(|&lane| roster.lanes[lane]);
            for (agent, lane) in runs.subagents.iter_mut().zip(lanes) {
                agent.span = 0..self.steps[lane];
            }
        }
        add_asked(&mut archive, roster);
        Ok((archive, numbers))
    }
}

/// Gives the runs of an archive that was just made what was asked for.
pub fn add_asked(archive: &mut Archive, roster: &Roster<'_>) {
    let (Some(runs), facts) = (Arc::get_mut(&mut archive.runs), &roster.facts) else { return };
    for Asked { header, label, declared } in &roster.plan.asked {
        let of_run = roster.runs().map(|run| facts.label(*label, run)).collect();
        let labels = Labels { names: facts.names[*label].names().clone(), of_run };
        runs.add_column(header, labels, declared.as_ref());
    }
    if facts.has_first_times() {
        runs.numbers[Column::Timestamp as usize] =
            roster.runs().map(|run| facts.first_time(run)).collect();
    }
}
