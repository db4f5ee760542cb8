//! The runs of all shares, as one table in the order of the input.

use std::ops::Range;

use markov_base::Result;
use markov_tables::columns::{Column, Storage};
use markov_tables::labels::Strings;

use super::asked::Asked;
use super::facts::limits;
use super::feed::NUMBERS;
use super::index::ABSENT;
use super::label::{Label, Slots};
use super::numbering::{ByMember, Member, Numbering};
use super::remarks::Remarks;
use super::sink::Closing;
use crate::end::End;
use crate::groups::Groups;
use crate::kept::Kept;
use crate::runs::{Labels, Runs, Subagent};

pub struct MergedRuns<'a> {
    closing: &'a Closing<'a>,
    pub order: Numbering<'a>,
}

impl<'a> MergedRuns<'a> {
    pub fn new(closing: &'a Closing<'a>) -> Result<Self> {
        let rosters = closing.rosters;
        let places = Vec::from_iter(rosters.iter().map(|roster| &roster.run_places[..]));
        let counts = |(share, run): Member| rosters[share].counts(run);
        Ok(Self { closing, order: Numbering::new(&places, counts, closing.workers)? })
    }

    /// Each run's row in the table.
    pub fn rows(&self) -> Result<ByMember> {
        self.order.starts(self.closing.rosters.iter().map(|it| it.facts.len()), |_| 1)
    }

    pub fn groups(&self) -> Result<Groups> {
        let rosters = self.closing.rosters;
        let labels = self.order.gather(0, |(share, run)| rosters[share].group_of(run))?;
        Ok(Groups::new(&self.closing.group_names(), &labels))
    }

    fn add_habits(&self, remarks: &mut Remarks) -> Result<()> {
        let each = self.closing.workers.map(self.closing.rosters, |roster| {
            Ok(Vec::from_iter(Column::ALL.iter().map(|&column| roster.facts.habit(column))))
        })?;
        each.iter().for_each(|habits| remarks.add_habits(habits));
        Ok(())
    }

    fn ids(&self, warnings: &mut Vec<String>) -> Result<Strings> {
        let (rosters, reuse) = (self.closing.rosters, &self.closing.plan.reuse);
        let ids = self.order.strings(|(share, run)| rosters[share].facts.id(run))?;
        if reuse.distinctions.is_empty() {
            return Ok(ids);
        }
        let mut labels = Slots::<Labels>::default();
        for label in
            reuse.distinctions.iter().map(|it| it.label).chain([Label::VARIANT, Label::TASK])
        {
            labels[label] = self.labels(label)?;
        }
        Ok(reuse.rename(ids, |row, label| labels[label].get(row).unwrap_or_default(), warnings))
    }

    /// `span` tells where a lane's events lie. `others` are as in [`Runs`].
    pub fn table(
        &self,
        span: impl Fn(Member) -> Range<u32> + Sync,
        others: Vec<(Kept, Vec<u32>)>,
        remarks: &mut Remarks,
    ) -> Result<Runs> {
        self.add_habits(remarks)?;
        let Remarks { habits, of_ids } = remarks;
        let Closing { plan, rosters, glossary, workers, .. } = *self.closing;
        let main_lanes = workers.map(rosters, |roster| Ok(roster.main_lanes()))?;
        let main_span = |(share, run): Member| match main_lanes[share][run as usize] {
            ABSENT => 0..0,
            lane => span((share, lane)),
        };
        let limits = limits(&glossary.names(Label::EXIT_STATUS));
        let ending = |(share, run): Member| rosters[share].facts.ending(run, &limits);
        let labels = |&column: &Column| match column.storage() {
            Storage::Label if column != Column::Passed => self.labels(column.into()),
            _ => Ok(Labels::default()),
        };
        let numbers = |&column: &Column| {
            let habit = habits[column];
            let is_asked = column == Column::Timestamp && habit.is_stated;
            if !is_asked && !NUMBERS.contains(&column.storage()) {
                return Ok(Vec::new());
            }
            self.order.gather(0.0, |(share, run)| rosters[share].facts.number(column, run, habit))
        };
        let by = plan.by.map(|name| self.labels(Label::BY).map(|it| (name.to_owned(), it)));
        let mut runs = Runs {
            ids: self.ids(of_ids)?,
            spans: self.order.gather(0..0, main_span)?,
            subagents: self.subagents(&span)?,
            ends: self.order.gather(End::Success, |run| ending(run).1)?,
            limited: self.order.gather(false, |run| ending(run).0)?,
            labels: Column::ALL.iter().map(labels).collect::<Result<_>>()?,
            numbers: Column::ALL.iter().map(numbers).collect::<Result<_>>()?,
            by: by.transpose()?,
            others,
        };
        for Asked { header, label, declared } in &plan.asked {
            runs.add_column(header, self.labels(*label)?, declared.as_ref());
        }
        Ok(runs)
    }

    fn labels(&self, label: Label) -> Result<Labels> {
        let ((names, positions), rosters) =
            (self.closing.glossary.in_order(label), self.closing.rosters);
        let of = |(share, run): Member| positions[rosters[share].facts.label(label, run) as usize];
        let of_run =
            if names.len() > 1 { self.order.gather(0, of)? } else { vec![0; self.order.len()] };
        Ok(Labels { names, of_run })
    }

    fn subagents(&self, span: impl Fn(Member) -> Range<u32> + Sync) -> Result<Vec<Subagent>> {
        let Closing { rosters, glossary, workers, .. } = *self.closing;
        if rosters.iter().all(|roster| roster.agents.is_empty()) {
            return Ok(Vec::new());
        }
        let (rows, names) = (self.rows()?, glossary.names(Label::AGENT));
        let each = workers.map(rosters.iter().enumerate(), |(share, roster)| {
            let agents = roster.agents.iter().map(|&(lane, agent)| Subagent {
                run: rows.get((share, roster.lanes[lane as usize])),
                name: names.string(agent as usize),
                span: span((share, lane)),
            });
            Ok(Vec::from_iter(agents))
        })?;
        let mut subagents = Vec::from_iter(each.into_iter().flatten());
        subagents.sort_by_key(|subagent| subagent.run);
        Ok(subagents)
    }
}
