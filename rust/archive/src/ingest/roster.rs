//! Which runs one share has: joins each segment to its run, and each run to its row in a runs table.

use markov_base::Facts;
use markov_sources::Holds;
use markov_tables::cells::BadCell;
use markov_tables::columns::Column;
use markov_tables::labels::NO_LABEL;

use super::census::Census;
use super::dealt::{Check, Flaw, Hand};
use super::facts::RunFacts;
use super::feed::Keep;
use super::index::{ABSENT, Fingerprint, Index, Keyed};
use super::label::Label;
use super::plan::Plan;
use super::refusal::{BadLabel, MOST, Refusal};

/// Where the roster put a hand.
#[derive(Default)]
pub struct Placing {
    /// For each of its segments. For a runs table these are runs. A turn whose run is not there has
    /// [`ABSENT`].
    pub lanes: Vec<u32>,
    /// The segments that are the first to tell their run's group, each with its run's lane.
    pub regrouped: Vec<(usize, u32)>,
}

/// A lane is one agent's sequence within one run. Runs and lanes are numbered within the share.
pub struct Roster<'a> {
    pub plan: &'a Plan<'a>,
    /// Which share this is, and of how many.
    share: (usize, usize),
    pub facts: RunFacts,
    /// The run of each lane.
    pub lanes: Vec<u32>,
    /// Each sub-agent's lane, ascending, and the label of its name.
    pub agents: Vec<(u32, u32)>,
    /// Where in the input each first appears, unless nothing is kept.
    pub run_places: Vec<u64>,
    pub lane_places: Vec<u64>,
    listed_index: Index,
    lane_index: Index,
    /// For each row of the runs tables, whether some events belong to it.
    claimed: Vec<bool>,
    census: Census,
}

impl<'a> Roster<'a> {
    /// With room for `listed` runs.
    pub fn new(plan: &'a Plan<'a>, share: (usize, usize), listed: usize) -> Self {
        let room = listed + listed / 16;
        let placed = if plan.aim.keep > Keep::Nothing { room } else { 0 };
        Self {
            plan,
            share,
            facts: RunFacts::new(plan, room),
            lanes: Vec::with_capacity(room),
            agents: Vec::new(),
            run_places: Vec::with_capacity(placed),
            lane_places: Vec::with_capacity(placed),
            listed_index: Index::with_capacity(listed),
            lane_index: Index::with_capacity(listed),
            claimed: Vec::new(),
            census: Census::default(),
        }
    }

    pub fn place(&mut self, hand: &Hand<'_>, placing: &mut Placing) -> Result<(), Flaw> {
        let (holds, rows) = (hand.feed.input.holds, hand.chunk.rows);
        let kept = if self.plan.keeps_events { hand.before.events as usize } else { 0 };
        let numbered = self.facts.len().max(self.lanes.len()) + 2 * hand.picks.len();
        if (numbered * self.share.1).max(kept + 2 * rows) > MOST {
            return Err(hand.flaw(Check::Size, 0, Refusal::TooLarge.in_file(hand.feed.name())));
        }
        placing.regrouped.clear();
        match holds {
            Holds::Runs => self.list_runs(hand, &mut placing.lanes),
            Holds::Turns => {
                placing.lanes.clear();
                self.lane_index.find(hand.keys, &mut placing.lanes);
                Ok(())
            }
            Holds::TraceRuns => self.find_runs(hand, placing),
            Holds::Events | Holds::TraceEvents => {
                self.find_runs(hand, placing)?;
                self.find_subagents(hand, &mut placing.lanes);
                self.census.steps += if self.share.0 == 0 { rows as u64 } else { 0 };
                Ok(())
            }
        }
    }

    #[inline]
    fn add_run(&mut self, hand: &Hand<'_>, segment: usize) -> u32 {
        if self.plan.aim.keep > Keep::Nothing {
            self.run_places.push(hand.place(segment, false));
        }
        self.facts.add_run()
    }

    #[inline]
    fn add_lane(&mut self, run: u32, place: u64) {
        if self.plan.aim.keep > Keep::Nothing {
            self.lane_places.push(place);
        }
        self.lanes.push(run);
    }

    fn list_runs(&mut self, hand: &Hand<'_>, runs: &mut Vec<u32>) -> Result<(), Flaw> {
        self.listed_index.number(hand.keys, runs);
        hand.picks.iter().for_each(|&segment| hand.chunk.ids.prefetch(segment as usize));
        for (segment, &run) in runs.iter().enumerate() {
            if run as usize == self.facts.len() {
                self.add_run(hand, segment);
                self.facts.set_id(run, hand.id(segment));
            } else {
                self.census.repeated_rows += 1;
            }
            if !hand.feed.numbers.is_empty() {
                self.facts.add_numbers(hand, Check::Opening, segment, run)?;
            }
        }
        for (at, &column) in hand.feed.labels.iter().enumerate() {
            for (segment, &run) in runs.iter().enumerate() {
                self.facts.describe(hand, Check::Label(at), column, segment, run)?;
            }
        }
        self.facts.listed = self.facts.len();
        self.claimed.resize(self.facts.listed, false);
        Ok(())
    }

    /// Gives each segment the lane of its run's main agent.
    fn find_runs(&mut self, hand: &Hand<'_>, placing: &mut Placing) -> Result<(), Flaw> {
        let (feed, Placing { lanes, regrouped }) = (hand.feed, placing);
        match hand.chunk.segments.len() * 2 > hand.chunk.rows {
            true => self.lane_index.number_known(hand.keys, lanes),
            false => self.lane_index.number(hand.keys, lanes),
        }
        if self.lane_index.len() > self.lanes.len() {
            self.open_runs(hand, &first_sightings(lanes, self.lanes.len()))?;
        }
        let describes =
            |&(label, _): &(Label, usize)| label != Label::AGENT && !feed.key.contains(&label);
        let columns: Vec<_> = feed.labels.iter().copied().filter(describes).collect();
        if columns.is_empty() && feed.numbers.is_empty() {
            return Ok(());
        }
        for (segment, &lane) in lanes.iter().enumerate() {
            let run = self.lanes[lane as usize];
            for &column in &columns {
                let is_news = self.facts.describe(hand, Check::Describing, column, segment, run)?;
                if is_news && Some(column.0) == self.plan.aim.group {
                    regrouped.push((segment, lane));
                }
            }
            self.facts.add_numbers(hand, Check::Describing, segment, run)?;
        }
        Ok(())
    }

    /// Joins the runs that `segments` are the first sight of to their rows in the runs tables.
    fn open_runs(&mut self, hand: &Hand<'_>, segments: &[usize]) -> Result<(), Flaw> {
        let (feed, first_lane, mut rows) = (hand.feed, self.lanes.len(), Vec::new());
        let segments = segments.iter().copied();
        self.listed_index
            .find(&Vec::from_iter(segments.clone().map(|it| hand.join_key(it))), &mut rows);
        for (segment, row) in segments.clone().zip(rows) {
            let place = hand.place(segment, false);
            if !hand.chunk.ids_are_ascii
                && str::from_utf8(hand.id(segment)).is_err()
                && let Some(position) = feed.mapping.position(Column::RunId)
            {
                let cell = BadCell::at(0, BadLabel::NotUtf8);
                let fault = feed.bad_cell(position, hand.row_of(segment), cell);
                return Err(hand.flaw(Check::Opening, segment, fault));
            }
            let run = match row {
                ABSENT => {
                    self.census.add_unlisted(place as i64, || hand.run_name(segment));
                    self.add_run(hand, segment)
                }
                row if std::mem::replace(&mut self.claimed[row as usize], true) => {
                    let (run, key) = (hand.run_name(segment), self.plan.join_names());
                    let refusal = Refusal::RowMatchesTwoRuns { run, key };
                    return Err(hand.flaw_at(Check::Opening, segment, refusal));
                }
                row => row,
            };
            if row == ABSENT || !self.plan.aim.joins_on_id {
                self.facts.set_id(run, hand.id(segment));
            }
            self.add_lane(run, place);
        }
        for (at, &column) in feed.labels.iter().enumerate() {
            if feed.key.contains(&column.0) {
                for (segment, &run) in segments.clone().zip(&self.lanes[first_lane..]) {
                    self.facts.describe(hand, Check::Label(at), column, segment, run)?;
                }
            }
        }
        Ok(())
    }

    /// Moves the segments of sub-agents to lanes of their own.
    fn find_subagents(&mut self, hand: &Hand<'_>, lanes: &mut [u32]) {
        if hand.chunk.labels[Label::AGENT].is_empty() {
            return;
        }
        for (segment, lane) in lanes.iter_mut().enumerate() {
            let agent = hand.label(Label::AGENT, segment);
            if agent == NO_LABEL {
                continue;
            }
            let name =
                Fingerprint::of_label(Column::AgentId as usize, &agent.to_le_bytes()).words();
            let key = std::array::from_fn(|at| hand.keys[segment][at].wrapping_add(name[at]));
            let own = self.lane_index.number_one(key);
            if own as usize == self.lanes.len() {
                self.add_lane(self.lanes[*lane as usize], hand.place(segment, true));
                self.agents.push((own, agent));
            }
            self.census.subagent_steps += u64::from(hand.segments[segment].len);
            *lane = own;
        }
    }

    /// Frees what only further hands would need.
    pub fn seal(&mut self) {
        (self.listed_index, self.lane_index) = (Index::with_capacity(0), Index::with_capacity(0));
    }

    /// Rows of a runs table without run ids only describe the runs they match.
    #[inline]
    pub fn counts(&self, run: u32) -> bool {
        self.plan.aim.joins_on_id || self.claimed.get(run as usize) != Some(&false)
    }

    /// By run; [`ABSENT`] for one that only a runs table has.
    pub fn main_lanes(&self) -> Vec<u32> {
        let mut main = vec![ABSENT; self.facts.len()];
        // A run's first lane is its main agent's.
        let lanes = self.lanes.iter().enumerate().rev();
        lanes.for_each(|(lane, &run)| main[run as usize] = lane as u32);
        main
    }

    /// A number that no run of another share has. Another reading in as many shares gives it too.
    #[inline]
    pub fn ticket(&self, run: u32) -> u32 {
        run * self.share.1 as u32 + self.share.0 as u32
    }

    #[inline]
    pub fn group_of(&self, run: u32) -> u32 {
        match (self.plan.aim.group, self.plan.groups) {
            (Some(label), _) => self.facts.label(label, run),
            (None, Some(groups)) => {
                groups.of_run.get(self.ticket(run) as usize).copied().unwrap_or(NO_LABEL)
            }
            (None, None) => NO_LABEL,
        }
    }

    pub fn census(&self) -> Census {
        let unclaimed = self.claimed.iter().filter(|&&claimed| !claimed).count();
        Census { listed: self.claimed.len(), unclaimed, ..self.census.clone() }
    }
}

/// The segments at which lanes numbered from `next` first appear.
fn first_sightings(lanes: &[u32], mut next: usize) -> Vec<usize> {
    let is_first = |&segment: &usize| {
        let is_first = lanes[segment] as usize == next;
        next += usize::from(is_first);
        is_first
    };
    (0..lanes.len()).filter(is_first).collect()
}
