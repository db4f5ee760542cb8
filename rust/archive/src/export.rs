//! An archive as the Arrow tables that users see.

use std::sync::Arc;

use arrow_array::builder::LargeBinaryBuilder;
use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, BooleanArray, Float64Array, Int64Array, LargeStringArray, RecordBatch,
    new_null_array,
};
use arrow_schema::{ArrowError, DataType};
use markov_base::{Facts, Fault, Result, Workers};
use markov_classify::Classifier;
use markov_tables::columns::{Column, Storage, TRACED, same_spelling};
use markov_tables::labels::Labeler;
use markov_tables::text_column::TextColumn;

use crate::archive::Archive;
use crate::details::Details;
use crate::events::flags;
use crate::groups::Groups;
use crate::kept::Kept;
use crate::runs::Labels;
use crate::starts::instants;

type Columns = Vec<(String, ArrayRef)>;

/// One row of the events table.
struct Row<'a> {
    run: usize,
    agent: Option<&'a str>,
    position: usize,
    step: usize,
}

fn texts<T: AsRef<[u8]>>(values: impl Iterator<Item = Option<T>>) -> ArrayRef {
    let mut bytes = LargeBinaryBuilder::with_capacity(values.size_hint().0, 0);
    values.for_each(|text| bytes.append_option(text));
    let bytes = bytes.finish();
    Arc::new(
        LargeStringArray::try_from_binary(bytes.clone()).unwrap_or_else(|_| {
            bytes.iter().map(|text| text.map(String::from_utf8_lossy)).collect()
        }),
    )
}

fn known(numbers: &[f64]) -> impl Iterator<Item = Option<f64>> {
    numbers.iter().map(|&number| Some(number).filter(|number| !number.is_nan()))
}

fn whole(numbers: &[f64]) -> ArrayRef {
    Arc::new(known(numbers).map(|n| n.map(|n| n.round() as i64)).collect::<Int64Array>())
}

#[derive(Debug, thiserror::Error)]
enum ExportProblem {
    #[error("the tables hold one column in types that cannot be combined: {0}")]
    MixedTypes(ArrowError),
    #[error(
        "by: the archive's runs have no column '{by}', only {headers}. To group on a column of the \
         events, give by= when loading."
    )]
    NoSuchColumn { by: String, headers: String },
    #[error("by: column '{by}' {problem}.")]
    NoLabels { by: String, problem: Fault },
    #[error("turns are kept only with details. Load with details=True.")]
    NoTurns,
}

impl Facts for ExportProblem {}

fn failed(cause: ArrowError) -> Fault {
    ExportProblem::MixedTypes(cause).into()
}

fn is_new(columns: &Columns, name: &str) -> bool {
    columns.iter().all(|column| column.0 != name)
}

fn table(columns: Columns) -> Result<RecordBatch> {
    let nullable = columns.into_iter().map(|(name, array)| (name, array, true));
    RecordBatch::try_from_iter_with_nullable(nullable).map_err(failed)
}

impl Archive {
    pub fn runs_table(&self) -> Result<RecordBatch> {
        let mut columns = self.stated_of_runs()?;
        let stated = columns.iter().position(|column| column.0 == "started_at");
        let starts = self.starts(stated.map(|at| &columns[at].1));
        match stated {
            Some(at) => columns[at].1 = starts,
            None => columns.push(("started_at".into(), starts)),
        }
        if is_new(&columns, "project") {
            columns.push(("project".into(), new_null_array(&DataType::LargeUtf8, self.runs.len())));
        }
        table(columns)
    }

    pub fn has_run_column(&self, name: &str) -> bool {
        self.runs.others.iter().any(|(kept, _)| kept.names().contains(&name))
    }

    /// One of the columns of the runs that [`Column`] does not name, such as `model`.
    pub fn run_column(&self, name: &str) -> Result<Option<ArrayRef>> {
        let found = self.runs.others.iter().find(|(kept, _)| kept.names().contains(&name));
        let gathered = found.map(|(kept, rows)| {
            kept.gather(name, &rows.iter().map(|&row| kept.locate(row)).collect::<Vec<_>>())
        });
        gathered.transpose().map_err(failed)
    }

    /// Each run's `started_at`, in nanoseconds since 1970.
    pub fn run_starts(&self) -> Result<Vec<Option<i64>>> {
        Ok(instants(&self.starts(self.run_column("started_at")?.as_ref())))
    }

    fn stated_of_runs(&self) -> Result<Columns> {
        let runs = &*self.runs;
        let labels = |labels: &Labels| texts((0..runs.len()).map(|run| labels.get(run)));
        let counts =
            |counts: Vec<u32>| Arc::new(counts.into_iter().map(i64::from).collect::<Int64Array>());
        let own: [(&str, ArrayRef); 7] = [
            ("run_id", texts((0..runs.len()).map(|run| Some(runs.ids.get(run))))),
            ("variant", labels(runs.labels(Column::Variant))),
            ("task_id", labels(runs.labels(Column::TaskId))),
            (
                "passed",
                Arc::new(runs.ends.iter().map(|end| end.passed()).collect::<BooleanArray>()),
            ),
            ("end", texts(runs.ends.iter().map(|end| Some(end.name())))),
            ("steps", counts(runs.spans.iter().map(|span| span.end - span.start).collect())),
            ("subagent_steps", counts(runs.subagent_steps())),
        ];
        let mut columns: Columns = own.map(|(name, array)| (name.to_owned(), array)).into();
        for &column in Column::ALL {
            let numbers = runs.numbers(column);
            let array = match column.storage() {
                _ if !is_new(&columns, column.name()) => continue,
                Storage::Structure | Storage::Detail => continue,
                Storage::Label => labels(runs.labels(column)),
                Storage::Rating | Storage::Amount => {
                    Arc::new(Float64Array::from_iter(known(numbers)))
                }
                Storage::Count => whole(numbers),
            };
            columns.push((column.name().to_owned(), array));
        }
        for (kept, rows) in &runs.others {
            let places: Vec<_> = rows.iter().map(|&row| kept.locate(row)).collect();
            for name in kept.names() {
                if is_new(&columns, name) {
                    columns.push((name.to_owned(), kept.gather(name, &places).map_err(failed)?));
                }
            }
        }
        if let Some((name, by)) = runs.by.as_ref().filter(|(name, _)| is_new(&columns, name)) {
            columns.push((name.clone(), labels(by)));
        }
        Ok(columns)
    }

    /// Every reply of the model, run after run.
    pub fn turns_table(&self) -> Result<RecordBatch> {
        let (kept, of_turn) = &self.details.as_ref().ok_or(ExportProblem::NoTurns)?.turns;
        let runs = &*self.runs;
        let rows =
            of_turn.iter().map(|&run| run as usize).zip(0..).filter(|row| row.0 < runs.len());
        let mut rows: Vec<_> = rows.collect();
        rows.sort_unstable();
        let places: Vec<_> = rows.iter().map(|&(_, row)| kept.locate(row)).collect();
        let label = |column: Column| {
            (column.name().to_owned(), texts(rows.iter().map(|row| runs.labels(column).get(row.0))))
        };
        let ids = ("run_id".to_owned(), texts(rows.iter().map(|row| Some(runs.ids.get(row.0)))));
        let mut columns = vec![ids, label(Column::Variant), label(Column::TaskId)];
        for field in &markov_sources::no_turns()?.schema().fields()[1..] {
            let kind = if field.data_type().is_string() {
                &DataType::LargeUtf8
            } else {
                field.data_type()
            };
            let array =
                kept.gather(field.name(), &places).and_then(|it| arrow_cast::cast(&it, kind));
            columns.push((field.name().clone(), array.map_err(failed)?));
        }
        table(columns)
    }

    /// The same runs and events, grouped on another column of the runs, or not at all.
    pub fn regrouped(&self, by: Option<&str>) -> Result<Self> {
        let mut labels = Vec::new();
        let Some(by) = by else {
            labels.resize(self.runs.len(), 0);
            return Ok(Self {
                groups: Groups::new(&[Groups::EVERYTHING.into()], &labels),
                ..self.clone()
            });
        };
        let runs = table(self.stated_of_runs()?)?;
        let headers: Vec<_> =
            runs.schema_ref().fields().iter().map(|f| f.name().as_str()).collect();
        let exact = headers.iter().position(|&header| header == by);
        let position =
            exact.or_else(|| headers.iter().position(|h| same_spelling(h, by))).ok_or_else(
                || ExportProblem::NoSuchColumn { by: by.into(), headers: headers.join(", ") },
            )?;
        let text = TextColumn::new(runs.column(position))
            .map_err(|cell| ExportProblem::NoLabels { by: by.into(), problem: cell.problem })?;
        let mut labeler = Labeler::default();
        labeler.label(&text, 0..self.runs.len(), &mut labels);
        let names = Groups::names(labeler.names(), headers[position] == "variant");
        Ok(Self { groups: Groups::new(&names, &labels), ..self.clone() })
    }

    /// Every event, run after run. `seq` is the table's own if all have one, else the step number.
    /// The `classifier` finds each call's program and path.
    pub fn events_table(
        &self,
        classifier: &Classifier,
        workers: &Workers<'_>,
    ) -> Result<RecordBatch> {
        let kept = self.details.as_ref().map(|details| details.with_targets(classifier, workers));
        self.events_of(
            0..self.runs.len(),
            kept.transpose()?.as_ref().map(|kept| (kept, 0)),
            workers,
        )
    }

    /// Those of these runs. `kept` has their text, from the event that arrived as this one.
    pub(crate) fn events_of(
        &self,
        runs: impl Iterator<Item = usize> + Clone,
        kept: Option<(&Kept, u32)>,
        workers: &Workers<'_>,
    ) -> Result<RecordBatch> {
        let (runs, rows) = (&*self.runs, self.event_rows(runs));
        let is_error = |row: &Row<'_>| {
            let bits = self.events.flags.get(row.position).copied().unwrap_or(0);
            (bits & flags::ERROR_KNOWN != 0).then_some(bits & flags::ERROR != 0)
        };
        let state = |row: &Row<'_>| &self.states[usize::from(self.events.states[row.position])];
        let own: [(&str, &(dyn Fn() -> ArrayRef + Sync)); 7] = [
            ("run_id", &|| texts(rows.iter().map(|row| Some(runs.ids.get(row.run))))),
            ("variant", &|| {
                texts(rows.iter().map(|row| runs.labels(Column::Variant).get(row.run)))
            }),
            ("task_id", &|| texts(rows.iter().map(|row| runs.labels(Column::TaskId).get(row.run)))),
            ("agent_id", &|| texts(rows.iter().map(|row| row.agent))),
            ("seq", &|| Arc::new(Int64Array::from_iter_values(rows.iter().map(|r| r.step as i64)))),
            ("state", &|| texts(rows.iter().map(|row| Some(state(row))))),
            ("is_error", &|| Arc::new(rows.iter().map(is_error).collect::<BooleanArray>())),
        ];
        let mut columns = workers.map(own, |(name, build)| Ok((name.to_owned(), build())))?;
        if let Some((details, kept)) = self.details.as_ref().zip(kept) {
            add_details(details, kept, &rows, &mut columns, workers)?;
        }
        table(columns)
    }

    /// Sub-agents' events stand where they were written among the main agent's, if that is known.
    fn event_rows(&self, runs: impl Iterator<Item = usize> + Clone) -> Vec<Row<'_>> {
        let mut rows = Vec::with_capacity(runs.clone().map(|run| self.runs.span(run).len()).sum());
        for run in runs {
            let earlier = self.runs.subagents.partition_point(|agent| (agent.run as usize) < run);
            let mut subagents = self.runs.subagents[earlier..].iter().peekable();
            let first = rows.len();
            let mut lanes = vec![(None, self.runs.spans[run].clone())];
            while let Some(agent) = subagents.next_if(|agent| agent.run as usize == run) {
                lanes.push((Some(agent.name.as_str()), agent.span.clone()));
            }
            let is_mixed = lanes.len() > 1;
            for (agent, span) in lanes {
                let row = |(step, position)| Row { run, agent, position: position as usize, step };
                rows.extend(span.enumerate().map(row));
            }
            if let Some(details) = self.details.as_ref().filter(|_| is_mixed) {
                // The latest arrival so far in a lane never falls, so each lane keeps its order.
                let mut latest = 0;
                let timed = rows.drain(first..).map(|row: Row<'_>| {
                    latest =
                        details.arrival(row.position).max(if row.step == 0 { 0 } else { latest });
                    (latest, row)
                });
                let mut timed: Vec<_> = timed.collect();
                timed.sort_by_key(|&(latest, _)| latest);
                rows.extend(timed.into_iter().map(|(_, row)| row));
            }
        }
        rows
    }
}

fn add_details(
    details: &Details,
    (kept, first): (&Kept, u32),
    rows: &[Row<'_>],
    columns: &mut Columns,
    workers: &Workers<'_>,
) -> Result<()> {
    let mut names = kept.names();
    let places: Vec<_> =
        rows.iter().map(|row| kept.locate(details.arrival(row.position) - first)).collect();
    let sources = [Column::SourceFile.name(), Column::SourcePosition.name()];
    let traced = |name: &str| TRACED.iter().find(|column| column.0 == name);
    names.retain(|name| !sources.contains(name) && traced(name).is_none());
    names.extend(sources.into_iter().chain(TRACED.map(|column| column.0)));
    // The user's own columns come last.
    names.sort_by_key(|name| Column::named(name).is_none() && traced(name).is_none());
    let arrays = workers.map(&names, |&name| {
        let array = kept.gather(name, &places).map_err(failed)?;
        match traced(name) {
            Some((_, kind)) if array.data_type().is_null() => Ok(new_null_array(kind, rows.len())),
            _ if sources.contains(&name) => completed_source(name, &array, details, rows),
            _ => Ok(array),
        }
    })?;
    for (name, array) in names.into_iter().zip(arrays) {
        match columns.iter_mut().find(|column| column.0 == name) {
            None => columns.push((name.to_owned(), array)),
            Some((_, step_numbers)) => {
                let seq = arrow_cast::cast(&array, &DataType::Int64).map_err(failed)?;
                if seq.null_count() == 0 {
                    *step_numbers = seq;
                }
            }
        }
    }
    Ok(())
}

/// An event that states no file or position takes those of its own table.
fn completed_source(
    name: &str,
    stated: &ArrayRef,
    details: &Details,
    rows: &[Row<'_>],
) -> Result<ArrayRef> {
    let stated = arrow_cast::cast(stated, &DataType::LargeUtf8).map_err(failed)?;
    if stated.null_count() == 0 {
        return Ok(stated);
    }
    let own = |row: &Row<'_>| {
        let (file, position) = details.origin(row.position);
        if name == Column::SourceFile.name() { file.to_owned() } else { position }
    };
    let values = stated.as_string::<i64>().iter().zip(rows);
    Ok(texts(values.map(|(text, row)| Some(text.map_or_else(|| own(row), str::to_owned)))))
}
