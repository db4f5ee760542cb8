//! What an archive knows of each run.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, LargeStringArray};
use arrow_schema::DataType;
use markov_tables::columns::Column;
use markov_tables::labels::{NO_LABEL, Strings};
use serde::{Deserialize, Serialize};

use crate::end::End;
use crate::kept::{Kept, Piece};

pub(crate) const STARTED_AT: &str = "started_at";

/// Whether the table of runs has this column from us, whatever the events hold under that name.
pub(crate) fn is_computed(name: &str) -> bool {
    ["end", "steps", "subagent_steps", STARTED_AT].contains(&name)
}

/// One value of each field for each run, in the order of the input. Unknown numbers are NaN.
#[derive(Serialize, Deserialize)]
pub struct Runs {
    pub ids: Strings,
    /// Where the main agent's events lie in [`Events`].
    pub spans: Vec<Range<u32>>,
    /// Sorted by run.
    pub subagents: Vec<Subagent>,
    pub ends: Vec<End>,
    /// Stopped by a limit, whatever the verdict.
    pub limited: Vec<bool>,
    /// Both by [`Column`], and empty for one that is stored in another way. The number under
    /// `Timestamp` is the first of the run's events, in microseconds, if that was asked for.
    pub(crate) labels: Vec<Labels>,
    pub(crate) numbers: Vec<Vec<f64>>,
    /// The column that was grouped on, if it is none of the above.
    pub(crate) by: Option<(String, Labels)>,
    /// The user's other columns, with each run's row in them.
    pub(crate) others: Vec<(Kept, Vec<u32>)>,
}

#[derive(Serialize, Deserialize)]
pub struct Subagent {
    pub run: u32,
    pub name: String,
    pub span: Range<u32>,
}

/// A text column of the runs. Labels are positions in `names`; [`NO_LABEL`] is a null.
#[derive(Default, Serialize, Deserialize)]
pub struct Labels {
    pub names: Strings,
    pub of_run: Vec<u32>,
}

impl Labels {
    #[inline]
    pub fn get(&self, run: usize) -> Option<&[u8]> {
        Some(self.of_run[run])
            .filter(|&label| label != NO_LABEL)
            .map(|l| self.names.get(l as usize))
    }
}

impl Runs {
    #[inline]
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    #[inline]
    pub fn span(&self, run: usize) -> Range<usize> {
        self.spans[run].start as usize..self.spans[run].end as usize
    }

    /// A column that is stored as a label. The verdict is in `ends`.
    #[inline]
    pub fn labels(&self, column: Column) -> &Labels {
        &self.labels[column as usize]
    }

    /// A column that is stored as a number of each run.
    #[inline]
    pub fn numbers(&self, column: Column) -> &[f64] {
        &self.numbers[column as usize]
    }

    /// Of every agent. An archive that was narrowed shares further events with the whole.
    pub fn steps(&self) -> usize {
        self.lanes().map(|(_, span)| span.len()).sum()
    }

    /// Each agent's run, and where its events lie.
    pub(crate) fn lanes(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        let subagents = self.subagents.iter().map(|agent| (agent.run as usize, &agent.span));
        let lanes = self.spans.iter().enumerate().chain(subagents);
        lanes.map(|(run, span)| (run, span.start as usize..span.end as usize))
    }

    /// Those in these rows, which ascend.
    pub(crate) fn narrowed(&self, rows: &[u32]) -> Self {
        let mut ids = Strings::default();
        rows.iter().for_each(|&row| ids.push(self.ids.get(row as usize)));
        let subagents = self.subagents.iter().filter_map(|Subagent { run, name, span }| {
            let run = rows.binary_search(run).ok()? as u32;
            Some(Subagent { run, name: name.clone(), span: span.clone() })
        });
        let labels =
            |it: &Labels| Labels { names: it.names.clone(), of_run: picked(&it.of_run, rows) };
        Self {
            ids,
            spans: picked(&self.spans, rows),
            subagents: subagents.collect(),
            ends: picked(&self.ends, rows),
            limited: picked(&self.limited, rows),
            labels: self.labels.iter().map(labels).collect(),
            numbers: self.numbers.iter().map(|numbers| picked(numbers, rows)).collect(),
            by: self.by.as_ref().map(|(name, by)| (name.clone(), labels(by))),
            others: self.others.iter().map(|it| (it.0.clone(), picked(&it.1, rows))).collect(),
        }
    }

    /// Whether one of the user's other columns has this name, and is not all null.
    pub(crate) fn has_values_of(&self, name: &str) -> bool {
        let pieces = self.others.iter().flat_map(|(kept, _)| kept.pieces());
        pieces.filter_map(|piece| piece.column(name)).any(|it| it.logical_null_count() < it.len())
    }

    /// Adds a column, in place of any other of the user's by that name. Text that was a number, a
    /// flag or a time, as its table `declared`, becomes one again.
    pub(crate) fn add_column(&mut self, name: &str, labels: Labels, declared: Option<&DataType>) {
        let texts = (0..labels.names.len()).map(|at| (at > 0).then(|| labels.names.string(at)));
        let texts: ArrayRef = Arc::new(texts.collect::<LargeStringArray>());
        let is_plain = |it: &&DataType| it.is_primitive() || **it == DataType::Boolean;
        let typed = declared.filter(is_plain).and_then(|it| arrow_cast::cast(&texts, it).ok());
        let values = typed.filter(|values| values.null_count() == 1).unwrap_or(texts);
        let (mut kept, mut piece) = (Kept::default(), Piece::new(values.len(), std::iter::empty()));
        piece.add(name, values);
        kept.push(piece);
        self.others.insert(0, (kept, labels.of_run));
    }

    pub fn subagent_steps(&self) -> Vec<u32> {
        let mut steps = vec![0; self.len()];
        self.subagents
            .iter()
            .for_each(|agent| steps[agent.run as usize] += agent.span.len() as u32);
        steps
    }

    /// Each run's task, numbered from zero by name. A run without one is a task of its own,
    /// numbered after those by its id, so that the numbers do not depend on the order of the input.
    pub fn task_numbers(&self) -> Vec<u32> {
        let (tasks, variants) = (self.labels(Column::TaskId), self.labels(Column::Variant));
        let mut named: Vec<_> = (1..tasks.names.len()).collect();
        let mut is_used = vec![false; tasks.names.len()];
        tasks.of_run.iter().for_each(|&label| is_used[label as usize] = true);
        named.retain(|&label| is_used[label]);
        named.sort_unstable_by_key(|&label| tasks.names.get(label));
        let mut by_label = vec![0; is_used.len()];
        named.iter().zip(0..).for_each(|(&label, number)| by_label[label] = number);

        let mut numbers: Vec<_> = tasks.of_run.iter().map(|&l| by_label[l as usize]).collect();
        let mut alone: Vec<_> = (0..self.len()).filter(|&run| tasks.get(run).is_none()).collect();
        alone.sort_by_key(|&run| (self.ids.get(run), variants.get(run)));
        alone.iter().zip(named.len() as u32..).for_each(|(&run, number)| numbers[run] = number);
        numbers
    }
}

/// A column that is stored in another way stays empty.
fn picked<T: Clone>(values: &[T], rows: &[u32]) -> Vec<T> {
    rows.iter().map_while(|&row| values.get(row as usize).cloned()).collect()
}
