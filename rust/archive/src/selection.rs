//! Some of an archive's runs, or the same runs in other groups. Events are shared, not copied.

use std::sync::Arc;

use arrow_array::{ArrayRef, LargeStringArray, RecordBatch};
use markov_base::{Facts, Fault, Kind, Result, ensure, quote};
use markov_tables::columns::{Column, TRACED, same_spelling};
use markov_tables::labels::{Interner, NO_LABEL};
use markov_tables::text_column::TextColumn;

use crate::archive::Archive;
use crate::details::Details;
use crate::groups::Groups;
use crate::runs::{Labels, is_computed};

#[derive(Debug, thiserror::Error)]
enum Misfit {
    #[error("the rows to keep must be the archive's own, in ascending order.")]
    Rows,
    #[error("every run needs one of the groups.")]
    Groups,
    #[error("run {run} has more than one value of '{column}', so that is no column of the runs.")]
    Varies { run: String, column: String },
    #[error("column '{column}' {problem}.")]
    NoText { column: String, problem: Fault },
}

impl Facts for Misfit {}

impl Archive {
    /// The runs in these rows, which ascend.
    pub fn narrowed(&self, rows: &[u32]) -> Result<Self> {
        let fits = rows.last().is_none_or(|&last| (last as usize) < self.runs.len());
        ensure!(fits && rows.is_sorted_by(|row, next| row < next), Misfit::Rows);
        let number = |run: u32| rows.binary_search(&run).map_or(u32::MAX, |row| row as u32);
        let details = self.details.as_ref().map(|details| match details.turns.1.is_empty() {
            true => details.clone(),
            false => Arc::new(details.renumbered(number)),
        });
        let groups: Vec<_> = rows.iter().map(|&row| self.groups.of_run[row as usize]).collect();
        let groups = Groups::new(&self.groups.names, &groups);
        Ok(Self { runs: Arc::new(self.runs.narrowed(rows)), groups, details, ..self.clone() })
    }

    /// `of_run` are positions in `names`.
    pub fn grouped(&self, names: &[String], of_run: &[u32]) -> Result<Self> {
        let are_named = of_run.iter().all(|&group| (group as usize) < names.len());
        ensure!(are_named && of_run.len() == self.runs.len(), Misfit::Groups);
        Ok(Self { groups: Groups::new(names, of_run), ..self.clone() })
    }

    /// A group for each combination of these columns' values that some run has.
    pub fn crossed(&self, columns: &[String]) -> Result<Self> {
        let each = columns.iter().map(|column| Ok(self.regrouped(Some(column))?.groups));
        Ok(Self { groups: Groups::crossed(&each.collect::<Result<Vec<_>>>()?), ..self.clone() })
    }

    /// The id, group and task of the runs in these rows, which may repeat.
    pub fn names_table(&self, rows: &[u32]) -> Result<RecordBatch> {
        ensure!(rows.iter().all(|&row| (row as usize) < self.runs.len()), Misfit::Rows);
        let (groups, tasks) = (&self.groups, self.runs.labels(Column::TaskId));
        let group = |row: usize| groups.names[groups.of_run[row] as usize].as_bytes();
        let columns = [
            ("run_id", texts(rows, |row| Some(self.runs.ids.get(row)))),
            ("variant", texts(rows, |row| Some(group(row)))),
            ("task_id", texts(rows, |row| tasks.get(row))),
        ];
        RecordBatch::try_from_iter_with_nullable(columns.map(|(name, array)| (name, array, true)))
            .map_err(|error| Fault::new(Kind::Input, error))
    }

    /// The user's own columns of events, if they were kept.
    pub fn own_event_columns(&self) -> Vec<String> {
        let Some(details) = &self.details else { return Vec::new() };
        let has_traces = details.traced.contains(&true);
        let is_traced = |name: &str| has_traces && TRACED.iter().any(|traced| traced.0 == name);
        let is_own =
            |name: &&str| Column::named(name).is_none() && !is_traced(name) && !is_computed(name);
        details.kept.names().into_iter().filter(is_own).map(str::to_owned).collect()
    }

    /// With those of the user's columns of events that are named here, as columns of the runs.
    pub fn with_run_columns(&self, names: &[String]) -> Result<Self> {
        let mut columns = self.own_event_columns();
        columns.retain(|column| names.iter().any(|name| same_spelling(name, column)));
        columns.retain(|column| !self.runs.has_values_of(column));
        let Some(details) = self.details.as_ref().filter(|_| !columns.is_empty()) else {
            return Ok(self.clone());
        };
        let mut runs = self.runs.narrowed(&Vec::from_iter(0..self.runs.len() as u32));
        for column in &columns {
            let declared = details.kept.gather(column, &[]).ok();
            let declared = declared.as_ref().map(|empty| empty.data_type());
            runs.add_column(column, self.labels_of_events(details, column)?, declared);
        }
        Ok(Self { runs: Arc::new(runs), ..self.clone() })
    }

    fn labels_of_events(&self, details: &Details, column: &str) -> Result<Labels> {
        let pieces = details.kept.pieces().iter();
        let texts = pieces.map(|piece| piece.column(column).map(TextColumn::new).transpose());
        let texts = (texts.collect::<Result<Vec<_>, _>>())
            .map_err(|cell| Misfit::NoText { column: column.into(), problem: cell.problem })?;
        let (mut names, mut spare) = (Interner::default(), Vec::new());
        let mut of_run = vec![NO_LABEL; self.runs.len()];
        for (run, span) in self.runs.lanes() {
            for position in span {
                let (piece, row) = details.kept.locate(details.arrival(position));
                let text = texts[piece].as_ref().and_then(|text| text.get(row, &mut spare));
                let Some(text) = text.filter(|text| !text.is_empty()) else { continue };
                if of_run[run] == NO_LABEL {
                    of_run[run] = names.label(text);
                } else if names.names().get(of_run[run] as usize) != text {
                    let run = quote(self.runs.ids.get(run));
                    return Err(Misfit::Varies { run, column: column.into() }.into());
                }
            }
        }
        Ok(Labels { names: names.names().clone(), of_run })
    }
}

fn texts<'a>(rows: &[u32], text: impl Fn(usize) -> Option<&'a [u8]>) -> ArrayRef {
    let values = rows.iter().map(|&row| text(row as usize).map(String::from_utf8_lossy));
    Arc::new(values.collect::<LargeStringArray>())
}
