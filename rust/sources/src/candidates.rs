//! Opens the files that may be tables, and chooses among them.

use markov_base::{Facts, Fault, Result, Workers};
use markov_storage::Location;
use markov_storage::lfs::refuse_pointer;
use markov_tables::columns::{Column, Overrides};
use markov_tables::{Table, open_columnar, plain};

use crate::account::Account;
use crate::copies::without_copies;
use crate::experiment_results;
use crate::input::{Input, Recipe};
use crate::problem::SourceProblem;
use crate::report_table::report_table;
use crate::role::{Holds, Role, is_named_as_text_table, named_as, role};
use crate::text_tables::{TextOpener, TextTable, faults};
use crate::walk::Listed;

pub struct Candidate<'a> {
    pub file: &'a Listed,
    pub input: Input,
    pub role: Role,
    /// The rows that were left out of it.
    faults: Vec<Fault>,
}

#[derive(Default)]
pub struct Candidates<'a> {
    pub tables: Vec<Candidate<'a>>,
    /// Text files whose headers were not ours.
    unread: Vec<&'a Listed>,
}

impl<'a> Candidates<'a> {
    /// Returns the files that are neither Parquet nor Arrow.
    pub fn open_columnar(
        &mut self,
        files: &'a [Listed],
        columns: &Overrides,
        account: &mut Account,
        workers: &Workers<'_>,
    ) -> Result<Vec<&'a Listed>> {
        let open = |file: &Listed| open_columnar_file(&file.path);
        let mut others = Vec::new();
        for (file, opened) in files.iter().zip(workers.map(files, |f| Ok(open(f)))?) {
            match opened {
                Ok(None) => others.push(file),
                Ok(Some(table)) => {
                    let mut candidate = Candidate::new(file, table, None, columns);
                    candidate.input = opened_from(candidate.input, file, None);
                    self.tables.push(candidate);
                }
                Err(fault) => account.skip(fault)?,
            }
        }
        Ok(others)
    }

    pub fn open_plain(
        &mut self,
        files: Vec<&'a Listed>,
        opener: &dyn TextOpener,
        columns: &Overrides,
        account: &mut Account,
        workers: &Workers<'_>,
    ) -> Result<()> {
        let files = without_copies(files, account, workers)?;
        let may_be_table = |file: &&Listed| file.is_named || is_named_as_text_table(&file.path);
        let likely: Vec<_> = files.iter().copied().filter(may_be_table).collect();
        let mut opened = opener.open_all(&likely, columns, workers)?.into_iter();
        for file in files {
            let candidate = |(position, TextTable { table, member, faults })| {
                let mut candidate = Candidate::new(file, table, member.as_deref(), columns);
                let text = Some((columns.clone(), position));
                candidate.input = opened_from(candidate.input, file, text);
                Candidate { faults, ..candidate }
            };
            match may_be_table(&file).then(|| opened.next()).flatten().unwrap_or(Ok(Vec::new())) {
                Ok(tables) if tables.is_empty() => self.unread.push(file),
                Ok(tables) => self.tables.extend(tables.into_iter().enumerate().map(candidate)),
                Err(fault) => account.skip(fault)?,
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
        account: &mut Account,
    ) -> Vec<(&'a Listed, Input)> {
        let mut chosen = Vec::new();
        for Candidate { file, input, role, faults } in self.tables {
            let is_meant = file.is_named || named_as(&file.path, 0).is_some();
            // Agents leave all kinds of tables and small JSON files among their traces.
            let is_chance = !is_meant
                && plain::is_named_as_json(&file.path)
                && input.table.rows() == Some(1)
                && !account.files.is_empty();
            match role {
                Role::OwnRuns => chosen.push((file, Input { holds: Holds::TraceRuns, ..input })),
                Role::OwnTurns => chosen.push((file, Input { holds: Holds::Turns, ..input })),
                Role::Runs if has_chosen_runs => {}
                Role::Runs if has_events || is_meant => {
                    account.skipped.extend(faults);
                    chosen.push((file, Input { holds: Holds::Runs, ..input }));
                }
                Role::Events if !is_chance => {
                    account.skipped.extend(faults);
                    chosen.push((file, input));
                }
                Role::Lacking
                    if is_meant
                        || plain::is_named_as_delimited(&file.path)
                        || input.damage.is_some() =>
                {
                    account.skipped.push(SourceProblem::Lacking.in_file(input.table.name()));
                }
                _ => account.unknown.push(input.table.name().to_owned()),
            }
        }
        for file in self.unread {
            let name = file.path.display().to_string();
            if file.path.size() == Some(0) && is_named_as_text_table(&file.path) {
                account.skipped.push(SourceProblem::Empty.in_file(name));
            } else {
                account.unknown.push(name);
            }
        }
        chosen
    }
}

impl<'a> Candidate<'a> {
    fn new(
        file: &'a Listed,
        table: Box<dyn Table>,
        member: Option<&str>,
        columns: &Overrides,
    ) -> Self {
        let role = role(table.schema(), file, member, columns);
        let input = Input::new(table, Holds::Events, file.constants.clone(), file.variant.clone());
        let input = if role >= Role::Lacking { input.with_arguments(columns) } else { input };
        Self { file, input, role, faults: Vec::new() }
    }
}

fn opened_from(input: Input, file: &Listed, text: Option<(Overrides, usize)>) -> Input {
    let arguments = input.arguments.clone();
    input.opened_by(Recipe { file: file.clone(), text, arguments })
}

/// As [`open_columnar`], but a pointer to a table is not taken for a damaged one.
fn open_columnar_file(path: &Location) -> Result<Option<Box<dyn Table>>> {
    match open_columnar(path) {
        Err(fault) if fault.is_in_the_data() => refuse_pointer(path).and(Err(fault)),
        opened => opened,
    }
}

/// The tables that the user gave as `runs`. One that cannot be read is an error.
pub fn open_runs(
    files: &[Listed],
    sources: &[Input],
    columns: &Overrides,
    account: &mut Account,
    workers: &Workers<'_>,
) -> Result<Vec<Input>> {
    let mut files = Vec::from_iter(files);
    let results = experiment_results::among(&mut files, workers)?;
    let mut inputs = experiment_results::tables(&results, sources, columns, account)?;
    if let Some(results) = results.first().filter(|_| inputs.is_empty() && files.is_empty()) {
        let unmatched = SourceProblem::ResultsWithoutRun.in_file(results.name());
        return Err(SourceProblem::RunsSkipped(account.skipped.pop().unwrap_or(unmatched)).into());
    }
    for file in files {
        let mut tables = Vec::from_iter(open_columnar_file(&file.path)?);
        if tables.is_empty() && (file.is_named || is_named_as_text_table(&file.path)) {
            refuse_pointer(&file.path)?;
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
                account.skipped.extend(faults(&table, &file.path));
                tables.push(Box::new(table));
            }
        }
        if tables.is_empty() && file.is_named {
            return Err(SourceProblem::NoRunsTable.in_file(&*file.path));
        } else if tables.is_empty() {
            account.unknown.push(file.path.display().to_string());
        }
        let input =
            |table| Input::new(table, Holds::Runs, file.constants.clone(), file.variant.clone());
        inputs.extend(tables.into_iter().map(input));
    }
    Ok(inputs)
}
