//! What an archive knows of each run.

use std::ops::Range;

use markov_tables::columns::Column;
use markov_tables::labels::{NO_LABEL, Strings};
use serde::{Deserialize, Serialize};

use crate::end::End;
use crate::kept::Kept;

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
    /// Both by [`Column`], and empty for one that is stored in another way.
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
