//! One reading of a plan into sinks: a roster and a sink for each share, merged at the end.

use markov_base::Result;

use super::census::Census;
use super::conveyor::{Conveyor, Taker};
use super::dealt::{Dealing, Dealt, Flaw, Hand};
use super::decoder::ReadPass;
use super::glossary::Glossary;
use super::join::Join;
use super::picks::MOST_SHARES;
use super::plan::Plan;
use super::remarks::Remarks;
use super::roster::{Placing, Roster};
use super::sink::{Closing, MOST_EXPECTED, Sink};

/// So that a thread seldom finds a share in another's hands.
const SHARES_A_THREAD: usize = 4;
/// Few enough that putting them in order takes little further memory.
const ROWS_A_SHARE: u64 = 1 << 22;
const FEWEST_ROWS_A_SHARE: u64 = 16;

pub struct Share<'a, S> {
    roster: Roster<'a>,
    sink: S,
    placing: Placing,
}

impl<S: Sink> Taker for Share<'_, S> {
    fn take(&mut self, hand: &Hand<'_>) -> Result<(), Flaw> {
        self.roster.place(hand, &mut self.placing)?;
        self.sink.take(&self.roster, hand, &self.placing)
    }
}

#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub plan: &'a Plan<'a>,
    pub how: ReadPass<'a>,
    /// How many rows to expect in all, or zero if that is unknown, and how many in runs tables.
    pub rows: u64,
    pub listed: usize,
}

/// What a reading gives.
pub struct Read<T> {
    pub output: T,
    pub census: Census,
    pub remarks: Remarks,
}

impl Reading<'_> {
    /// No result depends on this number.
    fn shares(&self) -> usize {
        let wanted = (self.how.workers.threads().saturating_mul(SHARES_A_THREAD) as u64)
            .max(self.rows / ROWS_A_SHARE);
        let most = if self.rows == 0 { wanted } else { self.rows.div_ceil(FEWEST_ROWS_A_SHARE) };
        if Join::is_steady(self.plan) {
            wanted.min(most).min(MOST_SHARES as u64) as usize
        } else {
            1
        }
    }

    /// `send` puts every part on the conveyor.
    pub fn read<S: Sink>(
        &self,
        mut common: S::Common,
        send: impl FnOnce(&mut Conveyor<'_, Share<'_, S>>) -> Result<()>,
    ) -> Result<Read<S::Output>> {
        let (Self { plan, how, .. }, glossary, shares) =
            (*self, &Glossary::default(), self.shares());
        let events = self.rows.min(MOST_EXPECTED) as usize / shares;
        let takers = how.workers.map(0..shares, |share| {
            let roster = Roster::new(plan, (share, shares), self.listed / shares);
            Ok(Share { roster, sink: S::new(events + events / 16), placing: Placing::default() })
        })?;
        let mut clerk = |chunk: &Dealt| S::file(&mut common, plan, chunk);
        let mut conveyor =
            Conveyor::new(Dealing { plan, glossary, shares }, how, takers, &mut clerk);
        let sent = send(&mut conveyor);
        let sealed =
            how.workers.map(conveyor.finish(sent)?, |Share { mut roster, sink, .. }| {
                roster.seal();
                Ok((roster.census(), (roster, sink)))
            })?;
        let (censuses, (rosters, sinks)): (Vec<_>, (Vec<_>, _)) = sealed.into_iter().unzip();
        let (mut census, mut remarks) = (Census::default(), Remarks::default());
        censuses.into_iter().for_each(|own| census.add(own));
        let (vocabulary, workers) = (how.classification.vocabulary(), how.workers);
        let closing = Closing { plan, rosters: &rosters, glossary, vocabulary, workers };
        let output = S::close(common, sinks, &closing, &mut remarks)?;
        workers.free(rosters)?;
        Ok(Read { output, census, remarks })
    }
}
