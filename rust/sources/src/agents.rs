//! The files that agents wrote, as events and runs tables.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, StringArray};
use arrow_schema::{ArrowError, DataType};
use hashbrown::{HashMap, HashSet};
use markov_base::{Fault, Kind, Result, Workers};
use markov_tables::columns::{Column, same_spelling};
use markov_tables::{MemoryTable, plain};
use markov_traces as traces;

use crate::account::Account;
use crate::folder_levels::Placed;
use crate::input::{FOLDER, Input};
use crate::notes;
use crate::role::Holds;
use crate::trace_reader::TraceReader;
use crate::walk::Listed;

/// The traces of one variant.
pub struct Agents<'a> {
    events: Vec<RecordBatch>,
    turns: Vec<RecordBatch>,
    runs: RecordBatch,
    marks: Option<traces::Marks>,
    variant: Option<String>,
    /// The file of each run.
    files: Vec<Option<&'a Listed>>,
    /// Empty, or what `by="folder"` calls each run.
    pub folders: Vec<Option<String>>,
    /// Empty, or the task that each run's folder gives it.
    pub tasks: Vec<Option<String>>,
    /// The fields that were read from the small files beside the traces.
    fields: Vec<String>,
}

/// The traces among `files`, and the files that are no traces.
pub fn read<'a>(
    mut files: Vec<&'a Listed>,
    reader: &mut TraceReader<'_>,
    account: &mut Account,
    workers: &Workers<'_>,
) -> Result<(Vec<Agents<'a>>, Vec<&'a Listed>)> {
    let companions = traces::Companions::among(files.iter().map(|file| &*file.path));
    files.retain(|file| !companions.has(&file.path));
    // Copies and forks are merged only among the files of one variant.
    let mut by_variant = BTreeMap::<_, Vec<&Listed>>::new();
    for &file in files.iter().filter(|file| !plain::is_named_as_delimited(&file.path)) {
        by_variant.entry(&file.variant).or_default().push(file);
    }
    let (mut agents, mut unclaimed) = (Vec::new(), HashSet::new());
    let mut takings = traces::Takings::new();
    for (variant, files) in by_variant {
        let read = reader.read(&files, workers)?;
        let fields = read.taken.keys().filter_map(|taken| match taken {
            traces::Taken::Field { field, .. } => Some(field.clone()),
            _ => None,
        });
        let fields = fields.collect();
        read.taken.into_iter().for_each(|(what, runs)| *takings.entry(what).or_default() += runs);
        unclaimed.extend(read.unclaimed);
        read.formats.into_iter().for_each(|(format, count)| account.add_files(&format, count));
        account.skipped.extend(read.skipped);
        account.mismatches.copies.extend(read.copies);
        if read.runs.num_rows() > 0 {
            let (files, variant) = (files_of(&read.runs, &files), variant.clone());
            agents.push(Agents {
                events: read.events,
                turns: read.turns,
                runs: read.runs,
                marks: read.marks,
                variant,
                files,
                folders: vec![],
                tasks: vec![],
                fields,
            });
        }
    }
    account.notes.extend(notes::of_takings(&takings));
    // In a folder, another program's database is one more file that is not ours.
    for file in files.iter().filter(|file| file.is_named) {
        if unclaimed.contains(&*file.path)
            && let Some(fault) = traces::foreign_database(&file.path)
        {
            unclaimed.remove(&*file.path);
            account.skipped.push(fault);
        }
    }
    let is_left = |file: &&Listed| {
        plain::is_named_as_delimited(&file.path) || unclaimed.contains(&*file.path)
    };
    Ok((agents, files.into_iter().filter(is_left).collect()))
}

fn files_of<'a>(runs: &RecordBatch, files: &[&'a Listed]) -> Vec<Option<&'a Listed>> {
    let by_path: HashMap<_, _> = files.iter().map(|&f| (f.path.to_string_lossy(), f)).collect();
    let paths = runs[Column::SourceFile.name()].as_string::<i32>().iter();
    paths.map(|path| by_path.get(path?).copied()).collect()
}

impl Agents<'_> {
    /// The path of each run.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let paths = self.runs[Column::SourceFile.name()].as_string::<i32>().iter();
        paths.map(|path| Path::new(path.unwrap_or_default()))
    }

    /// `source` is this one's number among those that are read.
    pub fn placed(&self, source: usize) -> impl Iterator<Item = Placed<'_>> {
        let texts = |name: &str| self.runs[name].as_string::<i32>();
        let [files, variants, tasks] =
            [Column::SourceFile, Column::Variant, Column::TaskId].map(|it| texts(it.name()));
        let (formats, verdicts) = (texts("format"), &self.runs[Column::Passed.name()]);
        (0..self.runs.num_rows()).map(move |run| Placed {
            file: files.value(run),
            format: formats.value(run),
            source,
            variant: self.variant.as_deref().unwrap_or(variants.value(run)),
            task: self
                .constant(run, Column::TaskId)
                .or(tasks.is_valid(run).then(|| tasks.value(run))),
            is_judged: verdicts.is_valid(run),
        })
    }

    /// Whether the user or the paths say which variant the runs are of.
    pub fn has_named_variants(&self) -> bool {
        let by_path = |run| self.constant(run, Column::Variant).is_some();
        self.variant.is_some() || (0..self.files.len()).any(by_path)
    }

    fn constant(&self, run: usize, column: Column) -> Option<&str> {
        let is_it = |key: &str| column.spellings().iter().any(|it| same_spelling(it, key));
        self.files[run]?.constants.iter().find(|(key, _)| is_it(key))?.1.as_deref()
    }

    /// The runs, the events and, if they were kept, the turns.
    pub fn into_inputs(self) -> Result<Vec<Input>> {
        let runs = self.described_runs().map_err(|error| Fault::new(Kind::Input, error))?;
        let input = |holds, batches: Vec<RecordBatch>| {
            let table = MemoryTable::new("the traces", batches[0].schema(), batches);
            Input::new(Box::new(table), holds, Vec::new(), self.variant.clone())
        };
        let tables = self.events.chunk_by(|a, b| a.num_columns() == b.num_columns());
        let mut events = Vec::from_iter(tables.map(|it| input(Holds::TraceEvents, it.to_vec())));
        events[0].marks = self.marks;
        let turns = (!self.turns.is_empty()).then(|| input(Holds::Turns, self.turns));
        let runs = Input { fields: self.fields, ..input(Holds::TraceRuns, vec![runs]) };
        Ok([runs].into_iter().chain(events).chain(turns).collect())
    }

    /// With what each run's path says of it, which wins over what its trace says.
    fn described_runs(&self) -> Result<RecordBatch, ArrowError> {
        let mut by_path = BTreeMap::<&str, Vec<Option<&str>>>::new();
        for (run, file) in self.files.iter().enumerate() {
            for (key, value) in file.iter().flat_map(|file| &file.constants) {
                // The reader's own ids are what ties its two tables together.
                let name = match Column::spelled(key) {
                    Some(Column::RunId) if same_spelling(key, Column::RunId.name()) => continue,
                    Some(column @ (Column::Variant | Column::TaskId)) => column.name(),
                    _ => key,
                };
                let values = by_path.entry(name).or_insert_with(|| vec![None; self.files.len()]);
                values[run] = values[run].or(value.as_deref());
            }
        }
        if !self.tasks.is_empty() {
            let stated = by_path.entry(Column::TaskId.name()).or_default();
            stated.resize(self.tasks.len(), None);
            stated.iter_mut().zip(&self.tasks).for_each(|(it, task)| *it = it.or(task.as_deref()));
        }
        if !self.folders.is_empty() {
            by_path.insert(FOLDER, self.folders.iter().map(Option::as_deref).collect());
        }
        let names = self.runs.schema_ref().fields().iter().map(|field| field.name().as_str());
        let mut columns: Vec<(_, ArrayRef)> = names.zip(self.runs.columns().to_vec()).collect();
        for (name, values) in by_path {
            match columns.iter_mut().find(|(header, _)| same_spelling(header, name)) {
                None => columns.push((name, Arc::new(StringArray::from(values)))),
                Some((_, column)) => {
                    let stated = arrow_cast::cast(column, &DataType::Utf8)?;
                    let both = values.into_iter().zip(stated.as_string::<i32>());
                    *column =
                        Arc::new(both.map(|(path, trace)| path.or(trace)).collect::<StringArray>());
                }
            }
        }
        RecordBatch::try_from_iter_with_nullable(columns.into_iter().map(|(n, a)| (n, a, true)))
    }
}
