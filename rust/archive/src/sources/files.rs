//! Opens the files that may be tables, and tells events and runs from strangers.

use std::path::Path;

use arrow_schema::Schema;

use super::converted::is_converted;
use super::damage::Watched;
use super::remote::Recipe;
use super::text::{self, TextTable};
use super::verdicts::report_table;
use super::walk::Found;
use super::{Holds, Input, Report, Skipped};
use markov_base::{Fault, Result, Workers};
use markov_tables::columns::{Column, Mapping, Overrides};
use markov_tables::plain::{self, PlainTable};
use markov_tables::{Table, open_columnar};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Stranger,
    Runs,
    /// The runs of a conversion, beside its events.
    OwnRuns,
    /// It seems meant to hold events, but lacks a column that they need.
    Lacking,
    Events,
}

pub struct Candidate<'a> {
    pub file: &'a Found,
    pub input: Input,
    pub role: Role,
    /// The rows that were left out of it.
    faults: Vec<Skipped>,
}

#[derive(Default)]
pub struct Candidates<'a> {
    pub tables: Vec<Candidate<'a>>,
    /// Text files whose headers were not ours.
    unread: Vec<&'a Found>,
}

impl<'a> Candidates<'a> {
    /// Returns the files that are neither Parquet nor Arrow.
    pub fn open_columnar(
        &mut self,
        files: &'a [Found],
        columns: &Overrides,
        report: &mut Report,
        workers: &Workers<'_>,
    ) -> Result<Vec<&'a Found>> {
        let mut others = Vec::new();
        for (file, opened) in files.iter().zip(workers.map(files, |f| Ok(open_columnar(&f.path)))?)
        {
            match opened {
                Ok(None) => others.push(file),
                Ok(Some(table)) => {
                    let (table, damage) = Watched::new(table);
                    let mut candidate = Candidate::new(file, Box::new(table), None, columns);
                    candidate.input.damage = Some(damage);
                    candidate.input.recipe = Some(Recipe::columnar(file));
                    self.tables.push(candidate);
                }
                Err(error) => report.skipped.push(Skipped::of_error(&file.path, error)?),
            }
        }
        Ok(others)
    }

    pub fn open_plain(
        &mut self,
        files: Vec<&'a Found>,
        columns: &Overrides,
        report: &mut Report,
        workers: &Workers<'_>,
    ) -> Result<()> {
        let may_be_table = |file: &&Found| file.is_named || is_named_as_text_table(&file.path);
        let likely: Vec<_> = files.iter().copied().filter(may_be_table).collect();
        let mut opened = text::open_all(&likely, columns, workers)?.into_iter();
        for file in files {
            let candidate = |(position, TextTable { table, member, faults })| {
                let mut candidate = Candidate::new(file, table, member.as_deref(), columns);
                candidate.input.recipe = Some(Recipe::text(file, columns, position));
                Candidate { faults, ..candidate }
            };
            match may_be_table(&file).then(|| opened.next()).flatten().unwrap_or(Ok(Vec::new())) {
                Ok(tables) if tables.is_empty() => self.unread.push(file),
                Ok(tables) => self.tables.extend(tables.into_iter().enumerate().map(candidate)),
                Err(error) => report.skipped.push(Skipped::of_error(&file.path, error)?),
            }
        }
        // Where rows have no `seq`, the order of files is theirs.
        self.tables.sort_by_key(|table| std::ptr::from_ref(table.file));
        Ok(())
    }

    pub fn has_events(&self) -> bool {
        self.tables.iter().any(|table| table.role == Role::Events)
    }

    pub fn names(&self) -> impl Iterator<Item = String> {
        let files = self.tables.iter().map(|table| table.file).chain(self.unread.iter().copied());
        files.map(|file| file.path.display().to_string())
    }

    /// The table that comes nearest to holding events.
    pub fn nearest(&mut self, columns: &Overrides, workers: &Workers<'_>) -> Result<Option<Input>> {
        if let Some(best) = (0..self.tables.len()).rev().max_by_key(|&at| self.tables[at].role) {
            return Ok(Some(Input { holds: Holds::Events, ..self.tables.remove(best).input }));
        }
        let Some(file) = self.unread.iter().find(|file| plain::is_named_as_delimited(&file.path))
        else {
            return Ok(None);
        };
        let table = plain::open(&file.path, plain::Sought::any(columns), workers)?.pop();
        Ok(table.map(|table| Input::new(Box::new(table), Holds::Events, Vec::new(), None)))
    }

    /// The tables to use. The report is told of all others.
    pub fn choose(
        self,
        has_events: bool,
        has_chosen_runs: bool,
        report: &mut Report,
    ) -> Vec<(&'a Found, Input)> {
        let mut chosen = Vec::new();
        for Candidate { file, input, role, faults } in self.tables {
            let is_meant = file.is_named || named_as(&file.path, 0).is_some();
            // Agents leave all kinds of tables and small JSON files among their traces.
            let is_chance = !is_meant
                && plain::is_named_as_json(&file.path)
                && input.table.rows() == Some(1)
                && !report.files.is_empty();
            match role {
                Role::OwnRuns => chosen.push((file, Input { holds: Holds::TraceRuns, ..input })),
                Role::Runs if has_chosen_runs => {}
                Role::Runs if has_events || is_meant => {
                    report.skipped.extend(faults);
                    chosen.push((file, Input { holds: Holds::Runs, ..input }));
                }
                Role::Events if !is_chance => {
                    report.skipped.extend(faults);
                    chosen.push((file, input));
                }
                Role::Lacking
                    if is_meant
                        || plain::is_named_as_delimited(&file.path)
                        || input.damage.is_some() =>
                {
                    let reason = "it lacks a run_id column, or one of tool_name and state".into();
                    report.skipped.push(Skipped {
                        file: input.table.name().into(),
                        place: None,
                        reason,
                    });
                }
                _ => report.unknown.push(input.table.name().to_owned()),
            }
        }
        for file in self.unread {
            let name = file.path.display().to_string();
            if file.path.size() == Some(0) && is_named_as_text_table(&file.path) {
                report.skipped.push(Skipped {
                    file: name,
                    place: None,
                    reason: "it is empty".into(),
                });
            } else {
                report.unknown.push(name);
            }
        }
        chosen
    }
}

impl<'a> Candidate<'a> {
    fn new(
        file: &'a Found,
        table: Box<dyn Table>,
        member: Option<&str>,
        columns: &Overrides,
    ) -> Self {
        let role = role(table.schema(), file, member, columns);
        let input = Input::new(table, Holds::Events, file.constants.clone(), file.variant.clone());
        Self { file, input, role, faults: Vec::new() }
    }
}

/// The tables that the user gave as `runs`. One that cannot be read is an error.
pub fn open_runs(
    files: &[Found],
    sources: &[Input],
    columns: &Overrides,
    report: &mut Report,
    workers: &Workers<'_>,
) -> Result<Vec<Input>> {
    let mut inputs = Vec::new();
    for file in files {
        let mut tables = Vec::from_iter(open_columnar(&file.path)?);
        if tables.is_empty() && (file.is_named || is_named_as_text_table(&file.path)) {
            let mut lists = plain::open(&file.path, plain::Sought::any(columns), workers)?;
            // The keys of `{id: {"resolved": true}}` are tasks for traces, and else runs.
            let has_traces = sources.iter().any(|input| input.holds == Holds::TraceRuns);
            let has_ids = lists.iter().any(|l| l.schema().index_of(Column::RunId.name()).is_ok());
            if (has_traces || !has_ids)
                && let Some(table) = report_table(file, sources, workers)?
            {
                lists.clear();
                tables.push(table);
            }
            if lists.len() > 1 {
                lists
                    .retain(|list| role(list.schema(), file, list.member(), columns) == Role::Runs);
            }
            for table in lists {
                report.skipped.extend(faults(&table, file));
                tables.push(Box::new(table));
            }
        }
        if tables.is_empty() && file.is_named {
            return Err(Fault::untyped_input(format!(
                "{}: there is no table here. Give runs as CSV, JSON, Parquet or Arrow, with a \
                 run_id or task_id column.",
                file.path.display()
            )));
        } else if tables.is_empty() {
            report.unknown.push(file.path.display().to_string());
        }
        let input =
            |table| Input::new(table, Holds::Runs, file.constants.clone(), file.variant.clone());
        inputs.extend(tables.into_iter().map(input));
    }
    Ok(inputs)
}

pub fn faults(table: &PlainTable, file: &Found) -> Vec<Skipped> {
    let skipped = |fault: Fault| Skipped {
        file: file.path.display().to_string(),
        place: fault.place().map(ToString::to_string),
        reason: fault.reason(),
    };
    table.faults().map(skipped).collect()
}

/// Only such files are searched for a table: a page of notes may show one too.
fn is_named_as_text_table(path: &Path) -> bool {
    let name = plain::plain_name(path);
    plain::is_named_as_delimited(path)
        || plain::is_named_as_json(path)
        || name.ends_with(".txt")
        || named_as(path, 0).is_some() && (!name.contains('.') || plain::is_named_as_workbook(path))
}

/// Tells events from runs by the name of the file or of the list in it, or else by the columns.
pub fn role(schema: &Schema, file: &Found, member: Option<&str>, columns: &Overrides) -> Role {
    let constants: Vec<_> = file.constants.iter().map(|(name, _)| name.as_str()).collect();
    let mut mapping = Mapping::new(schema, &constants, columns, true);
    mapping.name_runs_by_item();
    let has = |columns: &[Column]| columns.iter().any(|&column| mapping.has(column));
    let has_key = has(&[Column::RunId, Column::TaskId]);
    let has_calls = has(&[Column::ToolName, Column::State]);
    let has_results = has(&[Column::Passed, Column::Score, Column::ExitStatus]);
    let is_stepwise = has(&[Column::Seq, Column::ToolName]);
    let own_name = member.and_then(holds_by_name).or_else(|| named_as(&file.path, 0));
    let is_json = plain::is_named_as_json(&file.path);
    match own_name.or_else(|| named_as(&file.path, file.depth)) {
        Some(Holds::Runs) if is_converted(schema) && own_name.is_some() => Role::Runs,
        Some(Holds::Runs) if !is_stepwise && (has_key || own_name.is_some() && !is_json) => {
            Role::Runs
        }
        _ if has(&[Column::RunId]) && has_calls => Role::Events,
        _ if own_name == Some(Holds::Events) => Role::Lacking,
        _ if has_key && has_results && !is_stepwise => Role::Runs,
        _ if is_stepwise && (has_calls || has(&[Column::RunId])) => Role::Lacking,
        _ if file.is_named && (has_key || has_calls) => Role::Lacking,
        _ => Role::Stranger,
    }
}

fn holds_by_name(name: &str) -> Option<Holds> {
    match name {
        "events" => Some(Holds::Events),
        "runs" => Some(Holds::Runs),
        _ => None,
    }
}

/// `runs.parquet`, `runs-3.csv.gz`, `day.runs.arrow` and `runs/part-0.parquet` are named as runs.
/// Only the `depth` folders below the one that the user named count.
fn named_as(path: &Path, depth: usize) -> Option<Holds> {
    let name = plain::plain_name(path);
    let stem = name.rsplit_once('.').map_or(&*name, |(stem, _)| stem);
    let unnumbered = stem.trim_end_matches(|c: char| c.is_ascii_digit() || "-_ ()".contains(c));
    let folders =
        path.ancestors().skip(1).take(depth).filter_map(|folder| folder.file_name()?.to_str());
    unnumbered.rsplit('.').chain(folders).find_map(holds_by_name)
}
