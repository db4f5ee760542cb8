//! Finds what the sources hold, and puts their tables in the order in which they are read.

use std::path::PathBuf;
use std::sync::Arc;

use markov_base::{Facts, Fault, Result, Workers};
use markov_storage::Store;
use markov_tables::Table;
use markov_tables::columns::{Column, Overrides};
use markov_traces::rows::{Job, Marker, Wishes};
use markov_traces::{GroupReader, TraceOptions};

use crate::account::Account;
use crate::agents::{self, Agents};
use crate::candidates::{Candidates, open_runs};
use crate::input::{FOLDER, Input};
use crate::problem::SourceProblem;
use crate::role::Holds;
use crate::text_tables::{OnThreads, TextOpener};
use crate::trace_reader::{TraceReader, fields};
use crate::walk::{Listed, Walk, telling_folders};
use crate::{converted, experiment, experiment_results, study, trajectories};

/// Columns of runs that no source has.
const WORKED_OUT: [&str; 3] = [FOLDER, "steps", "end"];

/// Opens traces and text tables in place of this process's threads.
pub trait Opener: GroupReader + TextOpener {}

pub enum Given {
    /// A file or folder that the user named, or one that a pattern matched.
    Path {
        path: PathBuf,
        is_named: bool,
        /// With one, `path` is a URL.
        store: Option<Arc<dyn Store>>,
    },
    Table(Box<dyn Table>),
}

pub struct Source {
    pub given: Given,
    /// Replaces the variant of everything read from here.
    pub variant: Option<String>,
}

pub struct Request<'a> {
    pub sources: Vec<Source>,
    /// Used in place of any runs tables found among the sources.
    pub runs: Vec<Source>,
    pub columns: &'a Overrides,
    pub by: Option<&'a str>,
    /// Further columns that runs are chosen or grouped by.
    pub asked: &'a [String],
    pub traces: TraceOptions,
    pub marker: &'a dyn Marker,
    pub opener: Option<&'a dyn Opener>,
}

pub struct Inputs {
    pub tables: Vec<Input>,
    pub has_chosen_runs: bool,
    pub account: Account,
}

impl Inputs {
    /// Runs `work`, and again without any damaged files that stopped it, while events remain.
    pub fn read<T>(
        mut self,
        workers: &Workers<'_>,
        work: impl Fn(&Self) -> Result<T>,
    ) -> Result<T> {
        let skipped_before = self.account.skipped.len();
        loop {
            let fault = match work(&self) {
                Err(fault) if fault.is_in_the_data() => fault,
                done => return done,
            };
            // A second damaged file suggests more, and to start again for each would be quadratic.
            if self.account.skipped.len() > skipped_before
                && self.tables.iter().any(|input| input.damage().is_some())
            {
                let watched = self.tables.iter().filter_map(|it| Some((it.damage.as_ref()?, it)));
                workers.map(watched, |(watch, input)| watch.try_out(&*input.table, workers))?;
            }
            let (damaged, sound): (Vec<_>, Vec<_>) =
                self.tables.into_iter().partition(|input| input.damage().is_some());
            let has_events = sound.iter().any(|input| input.holds.is_events());
            let can_repeat = sound.iter().all(|input| input.table.can_be_read_again());
            if damaged.is_empty() || !has_events || !can_repeat {
                return Err(fault);
            }
            for input in &damaged {
                self.account.skipped.extend(input.damage().cloned());
                input.kind().into_iter().for_each(|kind| self.account.remove_file(kind));
            }
            self.account.skipped[skipped_before..].sort_by(|a, b| a.file().cmp(&b.file()));
            self.tables = sound;
        }
    }
}

pub fn open(request: Request<'_>, workers: &Workers<'_>) -> Result<Inputs> {
    let (mut account, columns) = (Account::default(), request.columns);
    let asked = request.asked.iter().map(String::as_str).chain(request.by);
    let asked = asked.filter(|name| !WORKED_OUT.contains(name));
    let wishes = Wishes::new(request.traces, fields(columns), asked)?;
    let job = Job { wishes: &wishes, marker: Some(request.marker), sought: None };
    let (mut walk, mut tables) = list(request.sources, Holds::Events, &mut account, workers)?;
    let given = trajectories::among_given(&mut tables, columns, job);
    let mut tables = Vec::from_iter(tables.into_iter().map(|input| input.with_arguments(columns)));
    let skipped_sources = account.skipped.len();
    let (runs_walk, runs) = list(request.runs, Holds::Runs, &mut account, workers)?;
    if let Some(skipped) = account.skipped.get(skipped_sources) {
        return Err(SourceProblem::RunsSkipped(skipped.clone()).into());
    }
    let has_chosen_runs = !(runs_walk.is_unused() && runs.is_empty());
    walk.leave_out(&runs_walk);

    let mut candidates = Candidates::default();
    let mut others = candidates.open_columnar(&walk.files, columns, &mut account, workers)?;
    let reader = request.opener.map(|opener| opener as _);
    let reading = trajectories::Reading { job, reader, workers };
    let mut data_sets = reading.files(&mut candidates.tables, &walk.files, &mut account)?;
    for (file, input) in &given {
        data_sets.push((file, reading.given(input)?));
    }
    others.extend(data_sets.iter().map(|it| it.0));
    let mut reader = TraceReader { job, reader, tables: data_sets };
    let (mut agents, mut others) = agents::read(others, &mut reader, &mut account, workers)?;
    let mut results = experiment_results::among(&mut others, workers)?;
    let opener: &dyn TextOpener = request.opener.map_or(&OnThreads, |opener| opener);
    candidates.open_plain(others, opener, columns, &mut account, workers)?;
    let has_others = !(tables.is_empty() && agents.is_empty());
    converted::check(&mut candidates.tables, &walk, has_others, &mut account)?;
    let has_events = !tables.is_empty() || candidates.has_events();
    if !has_events && agents.is_empty() {
        // Taking the likeliest table for events lets the error say which column it lacks.
        let nearest = candidates.nearest(columns, workers)?;
        account.unknown.extend(results.drain(..).map(|it| it.name()));
        tables.push(nearest.ok_or_else(|| nothing_found(&account, &candidates))?);
    }
    let mut files = candidates.choose(has_events, has_chosen_runs, &mut account);
    study::sort_out(&mut files, columns, &mut account, workers)?;
    // An empty frame or Parquet file may be one shard of many, but a bare header is a mistake.
    let is_bare = |input: &Input| input.damage.is_none() && input.table.rows() == Some(0);
    if let Some((_, input)) = files.first()
        && tables.is_empty()
        && agents.is_empty()
        && files.iter().all(|(_, input)| is_bare(input))
    {
        return Err(
            SourceProblem::BareHeader(account.skipped.first().cloned()).in_file(input.table.name())
        );
    }
    let pooled = experiment::read_folders(&mut agents, columns, &mut account);
    if request.by == Some(FOLDER) {
        name_folders(&mut files, &mut agents);
    } else if pooled.is_some() {
        // So that an archive or a conversion can still be grouped on them.
        name_folders(&mut [], &mut agents);
    }
    // A run is joined to its verdict when it is first seen, so what describes it comes first.
    files.sort_by_key(|(_, input)| input.holds != Holds::TraceRuns);
    tables.extend(files.into_iter().map(|(_, input)| input));
    results.extend(experiment_results::beside(agents.iter().flat_map(Agents::paths), &walk.files)?);
    for traces in agents {
        tables.extend(traces.into_inputs()?);
    }

    converted::check_distinct(&tables)?;

    if has_chosen_runs {
        let files = open_runs(&runs_walk.files, &tables, columns, &mut account, workers)?;
        if files.is_empty() && runs.is_empty() {
            return Err(SourceProblem::NoRuns.into());
        }
        tables.extend(runs.into_iter().chain(files));
    } else if tables
        .iter()
        .any(|it| it.holds == Holds::Runs && it.mapping(columns).has(Column::Passed))
    {
        // A study's tables are made of its results.
        account.unknown.extend(results.iter().map(|it| it.name()));
    } else {
        tables.extend(experiment_results::tables(&results, &tables, columns, &mut account)?);
    }
    let gives_variants =
        |input: &Input| input.holds == Holds::Runs && input.mapping(columns).has(Column::Variant);
    if request.by == Some(Column::Variant.name()) && !tables.iter().any(gives_variants) {
        account.warnings.extend(pooled);
    }
    tables.iter().filter_map(Input::kind).for_each(|kind| account.add_files(kind, 1));
    account.has_ready_states = tables.iter().any(|input| input.has_ready_states(columns));
    account.unknown.sort_unstable();
    Ok(Inputs { tables, has_chosen_runs, account })
}

/// Splits sources into the files under their paths, and the tables handed over as such.
fn list(
    sources: Vec<Source>,
    holds: Holds,
    account: &mut Account,
    workers: &Workers<'_>,
) -> Result<(Walk, Vec<Input>)> {
    let (mut walk, mut tables) = (Walk::default(), Vec::new());
    for Source { given, variant } in sources {
        match given {
            Given::Table(table) => tables.push(Input::new(table, holds, Vec::new(), variant)),
            Given::Path { path, is_named, store: Some(store) } => {
                walk.add_objects(&store, &path, is_named, variant)?
            }
            Given::Path { path, is_named, store: None } => {
                walk.add(&path, is_named, variant, account, workers)?
            }
        }
    }
    Ok((walk, tables))
}

/// Only the files that hold events count: notes or verdicts may lie anywhere.
fn name_folders(files: &mut [(&Listed, Input)], agents: &mut [Agents<'_>]) {
    files.sort_by_key(|(_, input)| input.holds != Holds::Events);
    let tables = files.partition_point(|(_, input)| input.holds == Holds::Events);
    let paths = files[..tables].iter().map(|(file, _)| &*file.path);
    let mut folders =
        telling_folders(paths.chain(agents.iter().flat_map(Agents::paths))).into_iter();
    for ((_, input), folder) in files[..tables].iter_mut().zip(&mut folders) {
        input.add_constant(FOLDER, folder);
    }
    for traces in agents {
        traces.folders = folders.by_ref().take(traces.paths().count()).collect();
    }
    // A run without events is in the folder of the events beside its table.
    let (events, runs) = files.split_at_mut(tables);
    for (file, input) in runs {
        for (_, events) in events.iter_mut().filter(|e| e.0.path.parent() == file.path.parent()) {
            if input.table.schema().index_of(FOLDER).is_ok() {
                events.constants.retain(|(name, _)| name != FOLDER);
            } else if input.constant_named(FOLDER).is_none() {
                input.add_constant(FOLDER, events.constant_named(FOLDER).map(str::to_owned));
            }
        }
    }
}

fn nothing_found(account: &Account, candidates: &Candidates<'_>) -> Fault {
    let unknown: Vec<_> = account.unknown.iter().cloned().chain(candidates.names()).collect();
    if let ([only], []) = (&account.skipped[..], &unknown[..]) {
        return SourceProblem::OnlyFileSkipped(only.clone()).into();
    }
    let (has_empty_traces, faults) = (!account.files.is_empty(), account.skipped.clone());
    SourceProblem::NothingFound { unknown, has_empty_traces, faults }.into()
}
