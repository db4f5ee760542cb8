//! Decides which columns are read and what they are used for, from the tables' headers and at most
//! a glance at their rows.

mod evidence;
mod glance;
mod namesakes;
mod reuse;

use std::collections::BTreeSet;
use std::iter;
use std::ops::Range;

use markov_base::Result;
use markov_classify::Classifier;
use markov_sources::{Holds, Input};
use markov_tables::columns::{Column, Overrides};
use markov_tables::{Lazy, Part};

pub(super) use self::reuse::Reuse;
use super::asked::{Asked, ask};
use super::feed::{Aim, Feed, Keep, list_headers};
use super::label::Label;
use super::refusal::Refusal;
use crate::groups::Groups;

const KEY_LABELS: [(Label, Column); 2] =
    [(Label::VARIANT, Column::Variant), (Label::TASK, Column::TaskId)];

/// What tells of an event's call and place in its run, and nothing of the run.
const OF_CALLS: [Column; 10] = [
    Column::Seq,
    Column::State,
    Column::ToolName,
    Column::ToolInput,
    Column::IsError,
    Column::CheckFailed,
    Column::ExitCode,
    Column::ErrorSignature,
    Column::OutputHash,
    Column::Timestamp,
];

/// The user's.
pub struct Choices<'a> {
    pub classifier: &'a Classifier,
    /// A taxonomy that the user chose classifies calls even beside a `state` column.
    pub taxonomy_is_chosen: bool,
    pub columns: Overrides,
    pub by: Option<String>,
    /// Columns that a filter or a crossing needs of the runs, even if only the events have them.
    pub asked: Vec<String>,
}

pub struct Plan<'a> {
    /// Runs tables first, since events look their rows up as they arrive.
    pub feeds: Vec<Feed<'a>>,
    pub aim: Aim,
    pub(super) by: Option<&'a str>,
    pub(super) joins_on: Vec<Label>,
    pub(super) warnings: Vec<String>,
    pub(super) asked: Vec<Asked>,
    pub(super) reuse: Reuse,
    pub(super) keeps_events: bool,
    /// Each run's group, by the roster's numbers, if an earlier reading has decided that.
    pub(super) groups: Option<&'a Groups>,
}

impl<'a> Plan<'a> {
    pub(super) fn new(inputs: &'a [Input], choices: &'a Choices<'_>, keep: Keep) -> Result<Self> {
        let feed = |input| Feed::new(input, &choices.columns, choices.taxonomy_is_chosen);
        let (turns, mut feeds): (Vec<_>, Vec<_>) =
            inputs.iter().map(feed).partition(|it| it.input.holds == Holds::Turns);
        feeds.sort_by_key(|feed| feed.input.holds != Holds::Runs);
        check_overrides(&feeds, &choices.columns)?;
        let (by, mut by_item) = (choices.by.as_deref(), false);
        for feed in feeds.iter_mut().rev() {
            if feed.input.holds == Holds::Events || by_item {
                by_item |= feed.mapping.name_runs_by_item();
            }
            feed.require_columns(by)?;
        }
        let group = by.map(|by| choose_group(&feeds, by)).transpose()?;
        let by = by.filter(|_| group == Some(Label::BY));
        // They come last and have no say in any of the above, since they only belong to runs.
        feeds.extend(turns.into_iter().filter(|_| keep >= Keep::Details));
        let aim = Aim { keep, group, joins_on_id: false, rows_tell_groups: true };
        let mut plan = Self {
            feeds,
            aim,
            by,
            joins_on: vec![],
            warnings: vec![],
            asked: vec![],
            reuse: Reuse::default(),
            keeps_events: keep > Keep::Nothing,
            groups: None,
        };
        plan.choose_keys()?;
        for feed in &mut plan.feeds {
            feed.choose_columns(keep, by, choices.classifier.needs_input(), &choices.columns);
            let mut describing = feed.labels.iter().filter(|(label, _)| !feed.key.contains(label));
            plan.aim.rows_tell_groups &= describing.all(|&(label, _)| Some(label) != group);
        }
        glance::settle_clocks(&mut plan.feeds)?;
        plan.reuse = Reuse::find(&plan.feeds, &choices.columns, choices.by.as_deref())?;
        if keep == Keep::Nothing {
            // Counting keeps no ids, so it cannot settle the doubt.
            plan.warnings.extend(plan.reuse.doubt.take());
        }
        plan.reuse.apply(&mut plan.feeds);
        plan.joins_on
            .extend(plan.reuse.distinctions.iter().filter(|it| it.joins).map(|it| it.label));
        if keep >= Keep::Events {
            plan.asked = ask(&mut plan.feeds, &choices.asked, keep)?;
        }
        Ok(plan.announced())
    }

    /// Reads all that describes the runs, and neither classifies nor orders their events.
    pub(super) fn of_runs_alone(inputs: &'a [Input], choices: &'a Choices<'_>) -> Result<Self> {
        let mut plan = Self { keeps_events: false, ..Self::new(inputs, choices, Keep::Events)? };
        for feed in plan.feeds.iter_mut().filter(|feed| feed.input.holds.is_events()) {
            (feed.classifies, feed.order) = (false, None);
            OF_CALLS.iter().for_each(|&column| feed.mapping.set(column, None));
            let (labels, numbers) = (&feed.labels, &feed.numbers);
            feed.read.retain(|&at| {
                feed.mapping.position(Column::RunId) == Some(at)
                    || labels.iter().any(|label| label.1 == at)
                    || numbers.iter().any(|number| number.1 == at)
            });
        }
        Ok(plan.announced())
    }

    /// A file is damaged only if the columns that are read of it are.
    fn announced(self) -> Self {
        self.feeds.iter().for_each(|feed| feed.input.will_be_read(&feed.read));
        self
    }

    /// Counts into groups that no row can tell.
    pub(super) fn in_groups(mut self, groups: &'a Groups) -> Self {
        (self.groups, self.aim.group, self.aim.rows_tell_groups) = (Some(groups), None, false);
        self
    }

    /// How many runs to make room for. A damaged header may claim any number, so it is capped.
    pub(super) fn listed_runs(&self) -> usize {
        let rows = self.runs_tables().filter_map(|feed| feed.input.table.rows());
        rows.fold(0, u64::saturating_add).min(1 << 23) as usize
    }

    /// Of all tables; zero if any does not tell.
    pub(super) fn rows(&self) -> u64 {
        let rows: Option<Vec<_>> = self.feeds.iter().map(|feed| feed.input.table.rows()).collect();
        rows.map_or(0, |rows| rows.into_iter().fold(0, u64::saturating_add))
    }

    /// The parts of these feeds, each with its feed's number.
    pub(super) fn parts(
        &self,
        feeds: Range<usize>,
    ) -> impl Iterator<Item = (usize, Result<Part<'_>>)> + Send {
        feeds.flat_map(|number| {
            let feed = &self.feeds[number];
            let parts = feed.input.table.parts(&feed.read);
            let parts: Lazy<'_, _> = parts.unwrap_or_else(|fault| Box::new(iter::once(Err(fault))));
            parts.map(move |part| (number, part))
        })
    }

    /// Labels for which a runs table overrules the events.
    pub(super) fn overruled(&self) -> Vec<Label> {
        let listed = self.runs_tables().flat_map(|feed| &feed.labels).map(|&(label, _)| label);
        listed.filter(|&label| label != Label::PASSED).collect()
    }

    pub(super) fn classifies(&self) -> bool {
        self.feeds.iter().any(|feed| feed.classifies)
    }

    pub(super) fn holding(&self, holds: fn(Holds) -> bool) -> impl Iterator<Item = &Feed<'a>> {
        self.feeds.iter().filter(move |feed| holds(feed.input.holds))
    }

    pub(super) fn runs_tables(&self) -> impl Iterator<Item = &Feed<'a>> {
        self.holding(|holds| holds == Holds::Runs)
    }

    pub(super) fn join_names(&self) -> String {
        let labels = KEY_LABELS.iter().filter(|(label, _)| self.joins_on.contains(label));
        let id = self.aim.joins_on_id.then_some(Column::RunId);
        let columns = id.into_iter().chain(labels.map(|&(_, column)| column));
        let folders = self.reuse.distinctions.iter().filter(|it| it.joins);
        let mut names = Vec::from_iter(columns.map(Column::name));
        names.extend(folders.filter_map(|it| it.key.as_deref()));
        names.join(", ")
    }

    fn choose_keys(&mut self) -> Result<()> {
        let joins_on_id = self.runs_tables().all(|feed| feed.mapping.has(Column::RunId));
        for feed in self.feeds.iter_mut().filter(|feed| feed.input.holds != Holds::Runs) {
            // Trace readers make run ids unique themselves; their variant and task only describe.
            let identifies = |&&(label, column): &&(Label, Column)| match feed.input.holds {
                Holds::Events => feed.mapping.has(column),
                _ if feed.input.is_converted() => feed.mapping.has(column),
                _ => label == Label::VARIANT && feed.input.variant.is_some(),
            };
            feed.key = KEY_LABELS.iter().filter(identifies).map(|&(label, _)| label).collect();
        }
        let is_shared = |&&(label, column): &&(Label, Column)| {
            self.feeds.iter().all(|feed| match feed.input.holds {
                Holds::Runs => feed.mapping.has(column),
                Holds::Turns => true,
                Holds::TraceRuns | Holds::TraceEvents if !joins_on_id => true,
                _ => feed.key.contains(&label),
            })
        };
        self.joins_on = KEY_LABELS.iter().filter(is_shared).map(|&(label, _)| label).collect();
        self.aim.joins_on_id = joins_on_id;
        if let Some(feed) = self.runs_tables().find(|feed| !feed.mapping.has(Column::RunId))
            && !self.joins_on.contains(&Label::TASK)
        {
            return Err(feed.lacks(Column::RunId));
        }
        for feed in self.feeds.iter_mut().filter(|feed| feed.input.holds == Holds::Runs) {
            feed.key.clone_from(&self.joins_on);
        }
        let tables: Vec<_> = self.holding(|holds| holds == Holds::Events).collect();
        if let Some(pair) = tables.windows(2).find(|pair| pair[0].key != pair[1].key) {
            let warning = format!(
                "{} and {} do not both have the same of variant and task_id, so a run split over \
                 them counts as two.",
                pair[0].name(),
                pair[1].name()
            );
            self.warnings.push(warning);
        }
        Ok(())
    }

    /// Each column that goes by another name, with that name.
    pub(super) fn renamed_columns(&self) -> BTreeSet<(&'static str, String)> {
        let renamed = |feed: &Feed<'_>, column: Column| {
            let position = feed.mapping.position(column).filter(|p| feed.read.contains(p))?;
            let header = &feed.mapping.headers()[position];
            (header != column.name()).then(|| (column.name(), header.clone()))
        };
        let feeds = self.holding(|holds| !matches!(holds, Holds::TraceRuns | Holds::Turns));
        feeds.flat_map(|s| Column::ALL.iter().filter_map(move |&c| renamed(s, c))).collect()
    }
}

fn check_overrides(feeds: &[Feed<'_>], columns: &Overrides) -> Result<()> {
    let is_unknown = |&(_, header): &(Column, &str)| {
        let is_field = |feed: &Feed<'_>| feed.input.fields.iter().any(|field| field == header);
        feeds.iter().all(|feed| feed.mapping.find(header).is_none() && !is_field(feed))
    };
    let Some((column, header)) = columns.headers().find(is_unknown) else { return Ok(()) };
    Err(Refusal::NoSuchHeader { header: header.into(), column, headers: list_headers(feeds) }
        .into())
}

fn choose_group(feeds: &[Feed<'_>], by: &str) -> Result<Label> {
    let means = |feed: &Feed<'_>, column: Column| {
        let position = feed.mapping.position(column);
        position.is_some() && (column.name() == by || position == feed.mapping.find(by))
    };
    match Label::of_runs().find(|&(_, column)| feeds.iter().any(|feed| means(feed, column))) {
        Some((label, _)) => Ok(label),
        None if by == Column::Variant.name() => Ok(Label::VARIANT),
        None if feeds.iter().any(|feed| feed.by_column(by).is_some()) => Ok(Label::BY),
        None => {
            Err(Refusal::NothingToGroupOn { by: by.into(), headers: list_headers(feeds) }.into())
        }
    }
}
