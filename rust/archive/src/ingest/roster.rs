//! Which runs there are: joins each segment to its run, and each run to its row in a runs table.

use std::sync::{Arc, PoisonError, RwLock};

use markov_base::memory::reserved;
use markov_base::{Facts, Result};
use markov_sources::{Account, Holds, Inputs};
use markov_tables::cells::BadCell;
use markov_tables::columns::Column;
use markov_tables::labels::NO_LABEL;

use super::census::Census;
use super::chunk::Chunk;
use super::feed::Feed;
use super::index::{ABSENT, Fingerprint, Index};
use super::label::Label;
use super::plan::Plan;
use super::refusal::{BadLabel, MOST, Refusal};
use super::run_facts::RunFacts;
use crate::groups::Groups;

/// Where the roster put a chunk.
#[derive(Default)]
pub struct Placing {
    /// By segment, or by row for a chunk of mixed rows. For a runs table these are runs. A turn
    /// whose run is not there has [`ABSENT`].
    pub lanes: Vec<u32>,
    /// The lanes of the runs whose group only this chunk has told.
    pub regrouped: Vec<u32>,
}

/// A lane is one agent's sequence within one run.
pub struct Roster<'a> {
    pub plan: &'a Plan<'a>,
    pub facts: RunFacts,
    /// The run of each lane.
    pub lanes: Vec<u32>,
    /// Each sub-agent's lane, ascending, and the label of its name.
    pub agents: Vec<(u32, u32)>,
    listed_index: Index,
    /// Threads with mixed rows read it outside their turn.
    lane_index: Arc<RwLock<Index>>,
    /// For each row of the runs tables, whether some events belong to it.
    claimed: Vec<bool>,
    census: Census,
}

impl<'a> Roster<'a> {
    pub fn new(plan: &'a Plan<'a>) -> Self {
        let listed = plan.listed_runs();
        Self {
            plan,
            facts: RunFacts::new(plan),
            lanes: reserved(listed),
            agents: Vec::new(),
            listed_index: Index::with_capacity(listed),
            lane_index: Arc::new(RwLock::new(Index::with_capacity(listed))),
            claimed: Vec::new(),
            census: Census::default(),
        }
    }

    pub fn place(
        &mut self,
        feed: &Feed<'_>,
        chunk: &mut Chunk,
        placing: &mut Placing,
    ) -> Result<()> {
        let kept = if self.plan.keeps_events { self.census.steps as usize } else { 0 };
        if self.facts.len().max(self.lanes.len()).max(kept) + 2 * chunk.rows > MOST {
            return Err(Refusal::TooLarge.in_file(feed.name()));
        }
        placing.regrouped.clear();
        if feed.input.holds == Holds::Runs {
            return self.list_runs(feed, chunk, &mut placing.lanes);
        }
        if feed.input.holds == Holds::Turns {
            let index = self.lane_index.read().unwrap_or_else(PoisonError::into_inner);
            placing.lanes.clear();
            index.find(&chunk.keys, &mut placing.lanes);
            return Ok(());
        }
        self.find_runs(feed, chunk, placing)?;
        if feed.input.holds.is_events() {
            self.find_subagents(feed, chunk, &mut placing.lanes)?;
            self.census.steps += chunk.rows as u64;
            if !chunk.mixed.is_empty() {
                chunk.mixed.complete(&chunk.segments, &mut placing.lanes);
            }
        }
        Ok(())
    }

    /// Lets a chunk that was just entered find the runs of the next itself, if they are mixed.
    pub fn guide(&self, chunk: &mut Chunk, lanes: &[u32]) {
        chunk.mixed.follow(chunk.rows, lanes, &self.lane_index);
    }

    /// Returns how many lanes there are now.
    fn number_lanes(&self, keys: &[Fingerprint], lanes: &mut Vec<u32>) -> usize {
        let mut index = self.lane_index.write().unwrap_or_else(PoisonError::into_inner);
        index.number(keys, lanes);
        index.len()
    }

    fn list_runs(&mut self, feed: &Feed<'_>, chunk: &mut Chunk, runs: &mut Vec<u32>) -> Result<()> {
        self.listed_index.number(&chunk.keys, runs);
        for (segment, &run) in runs.iter().enumerate() {
            if run as usize == self.facts.len() {
                self.facts.add_run();
                self.facts.set_id(run, chunk.ids.get(segment));
            } else {
                self.census.repeated_rows += 1;
            }
            if !feed.numbers.is_empty() {
                self.facts.add_numbers(feed, chunk, segment, run)?;
            }
        }
        for &column in &feed.labels {
            self.facts.describe_all(feed, chunk, column, runs.iter().copied().enumerate())?;
        }
        self.facts.listed = self.facts.len();
        self.claimed.resize(self.facts.listed, false);
        Ok(())
    }

    /// Gives each segment the lane of its run's main agent.
    fn find_runs(
        &mut self,
        feed: &Feed<'_>,
        chunk: &mut Chunk,
        Placing { lanes, regrouped }: &mut Placing,
    ) -> Result<()> {
        if self.number_lanes(&chunk.keys, lanes) > self.lanes.len() {
            self.open_runs(feed, chunk, &first_sightings(lanes, self.lanes.len()))?;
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
                let is_news = self.facts.describe(feed, chunk, column, segment, run)?;
                regrouped
                    .extend((is_news && Some(column.0) == self.plan.aim.group).then_some(lane));
            }
            self.facts.add_numbers(feed, chunk, segment, run)?;
        }
        Ok(())
    }

    /// Joins the runs that `segments` are the first sight of to their rows in the runs tables.
    fn open_runs(&mut self, feed: &Feed<'_>, chunk: &mut Chunk, segments: &[usize]) -> Result<()> {
        let plan = self.plan;
        let unjoined: Vec<_> = feed.key.iter().filter(|l| !plan.joins_on.contains(l)).collect();
        let unkeyed: Vec<_> = plan.joins_on.iter().filter(|l| !feed.key.contains(l)).collect();
        let join_key = |&segment: &usize| {
            let part = |&label: &Label| chunk.label_fingerprint(label, segment);
            if !plan.aim.joins_on_id {
                return plan.joins_on.iter().map(part).fold(Default::default(), Fingerprint::and);
            }
            let key =
                unjoined.iter().map(|l| part(l)).fold(chunk.keys[segment], Fingerprint::without);
            unkeyed.iter().map(|l| part(l)).fold(key, Fingerprint::and)
        };
        let mut rows = Vec::new();
        match self.facts.listed {
            0 => rows.resize(segments.len(), ABSENT),
            _ => self.listed_index.find(&Vec::from_iter(segments.iter().map(join_key)), &mut rows),
        }
        let key: Vec<_> =
            feed.labels.iter().copied().filter(|(l, _)| feed.key.contains(l)).collect();
        for (&segment, row) in segments.iter().zip(rows) {
            let id = chunk.ids.get(segment);
            if let (false, Some(position)) =
                (id.is_ascii() || str::from_utf8(id).is_ok(), feed.mapping.position(Column::RunId))
            {
                return Err(feed.bad_cell(
                    position,
                    chunk.row_of(segment),
                    BadCell::at(0, BadLabel::NotUtf8),
                ));
            }
            let run = match row {
                ABSENT => {
                    self.census.add_unlisted(0, || chunk.run_name(segment));
                    self.facts.add_run()
                }
                row if std::mem::replace(&mut self.claimed[row as usize], true) => {
                    let (run, key) = (chunk.run_name(segment), plan.join_names());
                    return Err(
                        feed.at(chunk.row_of(segment), Refusal::RowMatchesTwoRuns { run, key })
                    );
                }
                row => row,
            };
            self.facts.set_id(run, id);
            self.lanes.push(run);
        }
        let runs = self.lanes[self.lanes.len() - segments.len()..].iter().copied();
        for &column in &key {
            let opened = segments.iter().copied().zip(runs.clone());
            self.facts.describe_all(feed, chunk, column, opened)?;
        }
        Ok(())
    }

    /// Moves the segments of sub-agents to lanes of their own.
    fn find_subagents(
        &mut self,
        feed: &Feed<'_>,
        chunk: &mut Chunk,
        lanes: &mut [u32],
    ) -> Result<()> {
        let Some(&column) = feed.labels.iter().find(|(label, _)| *label == Label::AGENT) else {
            return Ok(());
        };
        let segments: Vec<_> =
            (0..lanes.len()).filter(|&s| chunk.label(Label::AGENT, s) != 0).collect();
        let key = |&s: &usize| chunk.keys[s].and(chunk.label_fingerprint(Label::AGENT, s));
        let mut own_lanes = Vec::new();
        self.number_lanes(&segments.iter().map(key).collect::<Vec<_>>(), &mut own_lanes);
        for (&segment, lane) in segments.iter().zip(own_lanes) {
            if lane as usize == self.lanes.len() {
                self.lanes.push(self.lanes[lanes[segment] as usize]);
                self.agents.push((lane, self.facts.share(feed, chunk, column, segment)?));
            }
            self.census.subagent_steps += u64::from(chunk.segments[segment].len);
            lanes[segment] = lane;
        }
        Ok(())
    }

    /// The runs that count: rows of a runs table without run ids only describe the runs they match.
    pub fn runs(&self) -> impl Iterator<Item = u32> {
        let counts =
            |&run: &usize| self.plan.aim.joins_on_id || self.claimed.get(run) != Some(&false);
        (0..self.facts.len()).filter(counts).map(|run| run as u32)
    }

    /// The lane of each main agent, with its run.
    pub fn main_lanes(&self) -> impl Iterator<Item = (usize, usize)> {
        let mut others = self.agents.iter().map(|&(lane, _)| lane as usize).peekable();
        let lanes = self.lanes.iter().map(|&run| run as usize).enumerate();
        lanes.filter(move |(lane, _)| others.next_if_eq(lane).is_none())
    }

    #[inline]
    pub fn group_of(&self, run: u32) -> u32 {
        match (self.plan.aim.group, self.plan.groups) {
            (Some(label), _) => self.facts.label(label, run),
            (None, Some(groups)) => groups.of_run.get(run as usize).copied().unwrap_or(NO_LABEL),
            (None, None) => NO_LABEL,
        }
    }

    pub fn group_names(&self) -> Vec<String> {
        if let Some(groups) = self.plan.groups {
            return groups.names.clone();
        }
        let Some(label) = self.plan.aim.group else { return vec![Groups::EVERYTHING.to_owned()] };
        Groups::names(self.facts.names[label].names(), label == Label::VARIANT)
    }

    /// That of the inputs, with what reading and joining them has shown.
    pub fn account(&self, inputs: &Inputs) -> Account {
        let unclaimed = self.claimed.iter().filter(|&&claimed| !claimed).count();
        Census { listed: self.claimed.len(), unclaimed, ..self.census.clone() }
            .account(self.plan, inputs)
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
