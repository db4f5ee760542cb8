//! From what the user named to the tables that hold events and runs.

mod agents;
mod converted;
mod damage;
mod files;
mod input;
mod remote;
mod report;
mod text;
mod verdicts;
mod walk;
mod whole;

use std::path::PathBuf;
use std::sync::Arc;

pub use converted::{FORMAT_VERSION, conversion_note};
pub use input::{Holds, Input};
pub(crate) use remote::{ReadHeaders, SentInput};
pub use report::{Report, Skipped};
pub use whole::read_table;

use self::agents::Agents;
use self::files::Candidates;
use self::walk::{Found, Walk, telling_folders};
use markov_base::{Fault, Result, Workers};
use markov_storage::Store;
use markov_tables::Table;
use markov_tables::columns::Overrides;
use markov_traces as traces;

/// What `by` calls the folder that tells files apart.
const FOLDER: &str = "folder";

pub enum Place {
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
    pub place: Place,
    /// Replaces the variant of everything read from here.
    pub variant: Option<String>,
}

pub struct Request<'a> {
    pub sources: Vec<Source>,
    /// Used in place of any runs tables found among the sources.
    pub runs: Vec<Source>,
    pub columns: &'a Overrides,
    pub by: Option<&'a str>,
    pub traces: traces::Options,
}

pub struct Inputs {
    pub tables: Vec<Input>,
    pub has_chosen_runs: bool,
    pub report: Report,
}

pub fn open(request: Request<'_>, workers: &Workers<'_>) -> Result<Inputs> {
    let (mut report, columns) = (Report::default(), request.columns);
    let (mut walk, mut tables) = list(request.sources, Holds::Events, &mut report, workers)?;
    let skipped_sources = report.skipped.len();
    let (runs_walk, runs) = list(request.runs, Holds::Runs, &mut report, workers)?;
    if let Some(skipped) = report.skipped.get(skipped_sources) {
        return Err(Fault::untyped_input(format!("{skipped}, so the runs cannot be read.")));
    }
    let has_chosen_runs = !(runs_walk.is_unused() && runs.is_empty());
    walk.leave_out(&runs_walk);

    let mut candidates = Candidates::default();
    let others = candidates.open_columnar(&walk.files, columns, &mut report, workers)?;
    let (mut agents, others) = agents::read(others, &request.traces, &mut report, workers)?;
    candidates.open_plain(others, columns, &mut report, workers)?;
    let has_others = !(tables.is_empty() && agents.is_empty());
    converted::check(&mut candidates.tables, &walk, has_others, &mut report)?;
    let has_events = !tables.is_empty() || candidates.has_events();
    if !has_events && agents.is_empty() {
        // Taking the likeliest table for events lets the error say which column it lacks.
        let nearest = candidates.nearest(columns, workers)?;
        tables.push(nearest.ok_or_else(|| nothing_found(&report, &candidates))?);
    }
    let mut files = candidates.choose(has_events, has_chosen_runs, &mut report);
    // An empty frame or Parquet file may be one shard of many, but a bare header is a mistake.
    let is_bare = |input: &Input| input.damage.is_none() && input.table.rows() == Some(0);
    if let Some((_, input)) = files.first()
        && tables.is_empty()
        && agents.is_empty()
        && files.iter().all(|(_, input)| is_bare(input))
    {
        let skipped = report.skipped.first().map_or(String::new(), |s| format!(" Skipped {s}."));
        let name = input.table.name();
        return Err(Fault::untyped_input(format!(
            "{name}: there is a header, but no row under it.{skipped}"
        )));
    }
    if request.by == Some(FOLDER) {
        name_folders(&mut files, &mut agents);
    }
    // A run is joined to its verdict when it is first seen, so what describes it comes first.
    files.sort_by_key(|(_, input)| input.holds != Holds::TraceRuns);
    tables.extend(files.into_iter().map(|(_, input)| input));
    for traces in agents {
        tables.extend(traces.into_inputs()?);
    }

    converted::check_distinct(&tables)?;

    if has_chosen_runs {
        let files = files::open_runs(&runs_walk.files, &tables, columns, &mut report, workers)?;
        if files.is_empty() && runs.is_empty() {
            return Err(Fault::untyped_input("runs: there is no table there.".into()));
        }
        tables.extend(runs.into_iter().chain(files));
    }
    tables.iter().filter_map(Input::kind).for_each(|kind| report.add_files(kind, 1));
    report.has_ready_states = tables.iter().any(|input| input.has_ready_states(columns));
    report.unknown.sort_unstable();
    Ok(Inputs { tables, has_chosen_runs, report })
}

/// Splits sources into the files under their paths, and the tables handed over as such.
fn list(
    sources: Vec<Source>,
    holds: Holds,
    report: &mut Report,
    workers: &Workers<'_>,
) -> Result<(Walk, Vec<Input>)> {
    let (mut walk, mut given) = (Walk::default(), Vec::new());
    for Source { place, variant } in sources {
        match place {
            Place::Table(table) => given.push(Input::new(table, holds, Vec::new(), variant)),
            Place::Path { path, is_named, store: Some(store) } => {
                walk.add_objects(&store, &path, is_named, variant)?
            }
            Place::Path { path, is_named, store: None } => {
                walk.add(&path, is_named, variant, report, workers)?
            }
        }
    }
    Ok((walk, given))
}

/// Only the files that hold events count: notes or verdicts may lie anywhere.
fn name_folders(files: &mut [(&Found, Input)], agents: &mut [Agents<'_>]) {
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

fn nothing_found(report: &Report, candidates: &Candidates<'_>) -> Fault {
    let unknown: Vec<_> = report.unknown.iter().cloned().chain(candidates.names()).collect();
    if let ([only], []) = (&report.skipped[..], &unknown[..]) {
        return Fault::untyped_input(format!("{only}. There is nothing else to read."));
    }
    let mut seen = match &unknown[..] {
        [] if !report.files.is_empty() => vec!["The files there hold no run.".to_owned()],
        [] if report.skipped.is_empty() => vec!["There are no files.".to_owned()],
        [] => Vec::new(),
        [only] => vec![format!("{only} is none of those.")],
        [first, rest @ ..] => {
            vec![format!("{first} and {} other file(s) are none of those.", rest.len())]
        }
    };
    seen.extend(report.skipped.iter().take(3).map(|skipped| format!("Skipped {skipped}.")));
    Fault::untyped_input(format!(
        "no traces were found. {} Looked for: {}; and tables with the columns run_id and \
         tool_name or state, as CSV, TSV, JSON, JSON Lines, Parquet or Arrow.",
        seen.join(" "),
        traces::format_titles().join(", ")
    ))
}
