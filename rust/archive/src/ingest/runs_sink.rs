//! Keeps everything about runs, and of their events only how many there are.

use std::sync::Arc;

use markov_base::Result;

use super::archive_sink::{ArchiveSink, Filed};
use super::dealt::{Dealt, Flaw, Hand};
use super::merged_runs::MergedRuns;
use super::numbering::Member;
use super::plan::Plan;
use super::remarks::Remarks;
use super::roster::{Placing, Roster};
use super::sink::{Closing, Sink, order_states};
use crate::archive::Archive;

#[derive(Default)]
pub struct RunsSink {
    runs: ArchiveSink,
    /// By lane.
    steps: Vec<u32>,
}

impl Sink for RunsSink {
    type Common = Filed;
    /// An archive that is good only for its table of runs, since its spans have nothing but their
    /// lengths, and the [`Roster::ticket`] of each of its runs.
    type Output = (Archive, Vec<u32>);

    fn new(_: usize) -> Self {
        Self::default()
    }

    fn file(filed: &mut Filed, plan: &Plan<'_>, chunk: &Dealt) {
        filed.add_pieces(&plan.feeds[chunk.feed], chunk);
    }

    fn take(
        &mut self,
        roster: &Roster<'_>,
        hand: &Hand<'_>,
        placing: &Placing,
    ) -> Result<(), Flaw> {
        self.steps.resize(roster.lanes.len(), 0);
        if !hand.feed.input.holds.is_events() {
            return self.runs.take(roster, hand, placing);
        }
        for (segment, &lane) in hand.segments.iter().zip(&placing.lanes) {
            let steps = &mut self.steps[lane as usize];
            *steps = steps.saturating_add(segment.len);
        }
        Ok(())
    }

    fn close(
        mut filed: Filed,
        sinks: Vec<Self>,
        closing: &Closing<'_>,
        remarks: &mut Remarks,
    ) -> Result<Self::Output> {
        let merged = MergedRuns::new(closing)?;
        let span = |(share, lane): Member| 0..sinks[share].steps[lane as usize];
        let archive = Archive {
            states: order_states(closing.plan, closing.vocabulary, &[]).0,
            events: Arc::default(),
            runs: Arc::new(filed.runs(&merged, |share| &sinks[share].runs, span, remarks)?),
            groups: merged.groups()?,
            details: None,
        };
        Ok((archive, merged.order.gather(0, |(share, run)| closing.rosters[share].ticket(run))?))
    }
}
