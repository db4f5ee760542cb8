//! From what the user named to the tables that hold events and runs.

mod input;
mod report;
mod walk;

use std::path::PathBuf;

pub use input::{Holds, Input};
pub use report::{Report, Skipped};

use self::walk::Found;
use crate::tables::columns::Overrides;
use crate::tables::{Table, open_columnar};
use crate::{Error, Result, Workers};

/// What `by` calls the folder that tells files apart.
const FOLDER: &str = "folder";

pub enum Place {
    /// A file or folder that the user named, or one that a pattern matched.
    Path {
        path: PathBuf,
        is_named: bool,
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
}

pub struct Inputs {
    pub tables: Vec<Input>,
    pub has_chosen_runs: bool,
    pub report: Report,
}

pub fn open(request: Request<'_>, workers: &Workers<'_>) -> Result<Inputs> {
    let mut report = Report::default();
    let (files, given) = list(request.sources, request.by, &mut report, workers)?;
    let as_events = |(table, variant)| Input::new(table, Holds::Events, Vec::new(), variant);
    let mut tables: Vec<_> = given.into_iter().map(as_events).collect();

    let mut strangers = Vec::new();
    for (file, table) in files.iter().zip(workers.map(&files, |file| open_columnar(&file.path))?) {
        match table.map(|table| Input::of_file(table, file, request.columns)) {
            Some(Ok(input)) => tables.push(input),
            Some(Err(stranger)) => strangers.push(*stranger),
            None => report.unknown.push(file.path.display().to_string()),
        }
    }
    if !tables.iter().any(|input| input.holds.is_events()) {
        // Taking one for events lets the error say which column it lacks.
        let Some(nearest) = strangers.pop().or_else(|| tables.pop()) else {
            return Err(nothing_found(&report));
        };
        tables.push(Input { holds: Holds::Events, ..nearest });
    }
    report.unknown.extend(strangers.iter().map(|stranger| stranger.table.name().to_owned()));

    let has_chosen_runs = !request.runs.is_empty();
    if has_chosen_runs {
        tables.retain(|input| input.holds != Holds::Runs);
        tables.extend(open_runs(request.runs, &mut report, workers)?);
    }
    for input in &tables {
        report.add_files(if input.holds == Holds::Runs { "runs table" } else { "events table" }, 1);
    }
    Ok(Inputs { tables, has_chosen_runs, report })
}

type Given = Vec<(Box<dyn Table>, Option<String>)>;

/// Splits sources into the files under their paths, and the tables handed over as such.
fn list(
    sources: Vec<Source>,
    by: Option<&str>,
    report: &mut Report,
    workers: &Workers<'_>,
) -> Result<(Vec<Found>, Given)> {
    let (mut walk, mut given) = (walk::Walk::default(), Vec::new());
    for Source { place, variant } in sources {
        match place {
            Place::Table(table) => given.push((table, variant)),
            Place::Path { path, is_named } => {
                walk.add(&path, is_named, variant, report, workers)?
            }
        }
    }
    Ok((walk.finish(by == Some(FOLDER)), given))
}

fn open_runs(
    sources: Vec<Source>,
    report: &mut Report,
    workers: &Workers<'_>,
) -> Result<Vec<Input>> {
    let (files, given) = list(sources, None, report, workers)?;
    let as_runs = |(table, variant)| Input::new(table, Holds::Runs, Vec::new(), variant);
    let mut tables: Vec<_> = given.into_iter().map(as_runs).collect();
    for file in files {
        let table = open_columnar(&file.path)?.ok_or_else(|| {
            Error::Input(format!("{}: runs must be a Parquet or Arrow table.", file.path.display()))
        })?;
        tables.push(Input::new(table, Holds::Runs, file.constants, file.variant));
    }
    match tables.is_empty() {
        true => Err(Error::Input("runs: there is no table there.".into())),
        false => Ok(tables),
    }
}

fn nothing_found(report: &Report) -> Error {
    let seen = match report.unknown.as_slice() {
        [] => "there are no files".to_owned(),
        [only] => format!("{only} is neither"),
        [first, rest @ ..] => format!("{first} and {} other file(s) are neither", rest.len()),
    };
    Error::Input(format!("no events were found. Looked for Parquet and Arrow tables; {seen}."))
}
