//! The runs of one share: joins them to their rows, checks them, and counts where segments meet.

use markov_base::memory::{prefetch, reserved};
use markov_base::{Result, ensure, quote};
use markov_tables::cells::OrderKind;
use markov_tables::labels::NO_LABEL;

use super::lot::{Entry, Lot, Role, Tail};
use super::pile::Pile;
use super::rules::{Rules, Setback};
use crate::count::{START, Tally, greatest};
use crate::ingest::census::Census;
use crate::ingest::facts::ending;
use crate::ingest::index::{ABSENT, Index, Keyed};
use crate::ingest::label::{Label, Slots};
use crate::ingest::refusal::MOST;

/// The group that sub-agents' states are tallied in, only so that the result lists them.
pub const ASIDE: u32 = u32::MAX;

/// A run's main agent, or a sub-agent. Packed, since this is what grows with the input.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
struct Lane {
    greatest_order: i64,
    rest: u32,
    group: u32,
    last_state: u16,
    has_events: bool,
    is_aside: bool,
}

pub struct Share<'a> {
    rules: &'a Rules,
    index: Index,
    /// The lane for each kind of brief that was met and checked.
    briefed: Option<Index>,
    /// Those of the runs tables come first.
    lanes: Vec<Lane>,
    /// By lane; shorter where the last ones have no value.
    labels: Slots<Vec<u32>>,
    order_kind: Option<OrderKind>,
    pile: Pile,
    census: Census,
    /// The lane of each entry of one lot.
    found: Vec<u32>,
}

impl<'a> Share<'a> {
    pub fn new(rules: &'a Rules) -> Self {
        let with_slack = |all: usize| all / rules.shares + all / rules.shares / 16;
        let piled = if rules.piles { rules.rows.min(1 << 28) as usize } else { 0 };
        Self {
            rules,
            index: Index::with_capacity(rules.listed_runs / rules.shares),
            briefed: None,
            lanes: reserved(with_slack(rules.listed_runs)),
            labels: Slots::default(),
            order_kind: None,
            pile: Pile::with_capacity(with_slack(piled)),
            census: Census::default(),
            found: Vec::new(),
        }
    }

    /// Lots must come in the order of the input.
    pub fn take(&mut self, lot: &Lot, tally: &mut Tally) -> Result<()> {
        ensure!(
            self.lanes.len() + lot.entries.len() + lot.briefs.len() <= MOST,
            Setback::Irregular
        );
        let mut found = std::mem::take(&mut self.found);
        found.clear();
        if let Some(kind) = lot.order_kind {
            ensure!(*self.order_kind.get_or_insert(kind) == kind, Setback::Irregular);
            if !lot.briefs.is_empty() {
                self.pile_briefs(lot, &mut found)?;
            }
            self.index.find(&lot.entries, &mut found);
            match (self.rules.piles, lot.tails.is_empty()) {
                (true, _) => self.pile_up(lot, &mut found)?,
                (false, true) => self.follow::<false>(lot, &mut found, tally)?,
                (false, false) => self.follow::<true>(lot, &mut found, tally)?,
            }
        } else {
            self.index.number(&lot.entries, &mut found);
            self.list(lot, &found)?;
        }
        for (label, values) in &lot.labels {
            let overruled = self.overruled_lanes(*label, lot);
            let known = &mut self.labels[*label];
            known.resize(self.lanes.len(), NO_LABEL);
            for (&lane, &new) in found.iter().zip(values) {
                let known = &mut known[lane as usize];
                *known = agreed(*known, new, (lane as usize) < overruled)?;
            }
        }
        self.found = found;
        Ok(())
    }

    /// How many of the first lanes keep their value of a label, whatever this lot says.
    fn overruled_lanes(&self, label: Label, lot: &Lot) -> usize {
        let is_overruled = lot.order_kind.is_some() && self.rules.overruled.contains(&label);
        if is_overruled { self.census.listed } else { 0 }
    }

    #[inline]
    fn add_lane(&mut self, entry: &Entry) {
        self.lanes.push(Lane {
            greatest_order: i64::MIN,
            rest: 0,
            group: entry.group,
            last_state: START,
            has_events: false,
            is_aside: entry.role == Role::Aside,
        });
    }

    fn list(&mut self, lot: &Lot, found: &[u32]) -> Result<(), Setback> {
        for (entry, &lane) in lot.entries.iter().zip(found) {
            if let Some(known) = self.lanes.get_mut(lane as usize) {
                known.group = agreed(known.group, entry.group, false)?;
                self.census.repeated_rows += 1;
            } else {
                self.add_lane(entry);
            }
        }
        self.census.listed = self.lanes.len();
        Ok(())
    }

    /// The lane of an entry, which is made if `found` has none.
    #[inline(always)]
    fn lane(&mut self, lot: &Lot, found: &mut [u32], at: usize) -> Result<&mut Lane, Setback> {
        prefetch(&self.lanes, found.get(at + 16).map_or(0, |&later| later as usize));
        let entry = &lot.entries[at];
        let is_known = self.lanes.get(found[at] as usize).is_some_and(|lane| {
            let has_group = (lane.group == entry.group) | (entry.group == NO_LABEL);
            lane.has_events & (lane.rest == entry.rest) & has_group
        });
        if !is_known {
            found[at] = self.meet(lot, (entry, at), found[at])?;
        }
        Ok(&mut self.lanes[found[at] as usize])
    }

    /// For a lane's first event, and any other that has news of it.
    #[inline(never)]
    fn meet(
        &mut self,
        lot: &Lot,
        (entry, at): (&Entry, usize),
        found: u32,
    ) -> Result<u32, Setback> {
        let number = if found == ABSENT { self.index.number_one(entry.key) } else { found };
        if number as usize == self.lanes.len() {
            self.add_lane(entry);
            if entry.role != Role::Aside && self.rules.joins_on.is_some() {
                ensure!(self.rules.names, Setback::Unnamed);
                self.census
                    .add_unlisted(lot.places[at], || format!("run {}", quote(lot.ids.get(at))));
            }
        }
        let mut lane = self.lanes[number as usize];
        ensure!(!lane.has_events || lane.rest == entry.rest, Setback::Irregular);
        (lane.has_events, lane.rest) = (true, entry.rest);
        if let Some(label) = self.rules.group.filter(|_| lane.group != entry.group) {
            let is_overruled = (number as usize) < self.overruled_lanes(label, lot);
            let group = agreed(lane.group, entry.group, is_overruled)?;
            // Else its earlier transitions were counted for the wrong group.
            let is_in_time = group == lane.group || lane.last_state == START;
            ensure!(is_in_time, Setback::Disordered { are_mixed: lot.is_mixed });
            lane.group = group;
        }
        self.lanes[number as usize] = lane;
        Ok(number)
    }

    #[inline(never)]
    fn follow<const HAS_TAILS: bool>(
        &mut self,
        lot: &Lot,
        found: &mut [u32],
        tally: &mut Tally,
    ) -> Result<(), Setback> {
        let (mut states, greatest) = (&lot.states[..], greatest(&lot.states));
        let may_tie = lot.order_kind != Some(OrderKind::Seq);
        for (at, entry) in lot.entries.iter().enumerate() {
            let lane = self.lane(lot, found, at)?;
            if entry.role == Role::Mention {
                continue;
            }
            if entry.order <= lane.greatest_order && lane.last_state != START {
                let is_tie = entry.order == lane.greatest_order;
                ensure!(is_tie, Setback::Disordered { are_mixed: lot.is_mixed });
                ensure!(may_tie, Setback::Irregular);
            }
            if entry.role == Role::Step {
                tally.add_path(entry.state, lane.group, lane.last_state, &[entry.state]);
            }
            let alone = Tail { order: entry.order, uncounted: 0, state: entry.state };
            let tail = if HAS_TAILS { lot.tails[at] } else { alone };
            if tail.uncounted > 0 {
                let later = states.split_off(..tail.uncounted as usize).unwrap_or_default();
                tally.add_path(greatest, lane.group, entry.state, later);
            }
            (lane.greatest_order, lane.last_state) = (tail.order, tail.state);
        }
        Ok(())
    }

    #[inline(never)]
    fn pile_up(&mut self, lot: &Lot, found: &mut [u32]) -> Result<(), Setback> {
        for (at, entry) in lot.entries.iter().enumerate() {
            self.lane(lot, found, at)?;
            if entry.role != Role::Mention {
                self.pile.push(found[at], entry.order, entry.state);
            }
        }
        Ok(())
    }

    /// Leaves `found` empty.
    #[inline(never)]
    fn pile_briefs(&mut self, lot: &Lot, found: &mut Vec<u32>) -> Result<(), Setback> {
        let room = self.lanes.len() + self.lanes.len() / 2;
        let mut briefed = self.briefed.take().unwrap_or_else(|| Index::with_capacity(room));
        briefed.find(&lot.briefs, found);
        let new = Vec::from_iter((0..found.len()).filter(|&at| found[at] == ABSENT));
        let (entries, mut lanes) =
            (Vec::from_iter(new.iter().map(|&at| lot.briefs[at].entry())), vec![]);
        self.index.find(&entries, &mut lanes);
        lanes.iter().for_each(|&lane| prefetch(&self.lanes, lane as usize));
        for ((at, entry), lane) in new.into_iter().zip(&entries).zip(lanes) {
            let lane = self.meet(lot, (entry, 0), lane)?;
            found[at] = briefed.number_or(lot.briefs[at].words(), lane);
        }
        self.briefed = Some(briefed);
        self.pile.extend(found, &lot.briefs);
        found.clear();
        Ok(())
    }

    /// Counts what was piled up, and the ends. `limits` tells, by exit status, which are limits.
    pub fn close(self, limits: &[bool], tally: &mut Tally) -> Result<Census> {
        let Self { mut lanes, labels, mut census, .. } = self;
        if self.rules.piles {
            let may_tie = self.order_kind != Some(OrderKind::Seq);
            let (states, starts) = self.pile.arrange(lanes.len(), may_tie)?;
            let greatest = greatest(&states);
            for (lane, span) in lanes.iter_mut().zip(starts.windows(2)) {
                let (group, path) = (lane.group, &states[span[0]..span[1]]);
                let group = if lane.is_aside { ASIDE } else { group };
                tally.add_path(greatest, group, START, &path[..path.len().min(1)]);
                tally.add_within(greatest, group, path);
                lane.last_state = path.last().copied().unwrap_or(START);
            }
        }
        for (number, lane) in lanes.iter().enumerate().filter(|(_, lane)| !lane.is_aside) {
            let label = |label: Label| labels[label].get(number).copied().unwrap_or(NO_LABEL);
            let end = ending(label(Label::PASSED), limits[label(Label::EXIT_STATUS) as usize]);
            tally.add_end(lane.group, lane.last_state, end);
            census.unclaimed += usize::from(!lane.has_events);
        }
        Ok(census)
    }
}

/// A run's value of a label, once another row has had its say.
#[inline]
fn agreed(known: u32, new: u32, is_overruled: bool) -> Result<u32, Setback> {
    match known {
        NO_LABEL => Ok(new),
        _ if new == NO_LABEL || new == known || is_overruled => Ok(known),
        _ => Err(Setback::Irregular),
    }
}
