//! Tables with a trajectory in each row. Their columns go to the reader of traces.

use std::ops::Range;
use std::path::Path;

use hashbrown::HashSet;
use markov_base::{Facts, Place, Result, Workers};
use markov_storage::Location;
use markov_tables::columns::{Column, Overrides};
use markov_tables::long_rows::{Batches, LongRows, batches_of};
use markov_tables::{open_columnar, plain};
use markov_traces::reread::{self, Reread};
use markov_traces::rows::{Job, Layout, NeedsText, Portion, Sought, Span, Stretch, read_batch};
use markov_traces::{GroupReader, rows};

use crate::account::Account;
use crate::candidates::Candidate;
use crate::input::Input;
use crate::problem::SourceProblem;
use crate::role::{Holds, Role, named_as};
use crate::walk::Listed;

/// The `datasets` library writes this beside the tables that it keeps.
const DESCRIPTION: &str = "dataset_info.json";

pub struct Reading<'a> {
    pub job: Job<'a>,
    pub reader: Option<&'a dyn GroupReader>,
    pub workers: &'a Workers<'a>,
}

/// Takes the tables in memory that hold conversations. Each gets a name, as a file has.
pub fn among_given(
    tables: &mut Vec<Input>,
    columns: &Overrides,
    job: Job<'_>,
) -> Vec<(Listed, Input)> {
    let has_conversations = |input: &mut Input| {
        let mapping = input.mapping(columns);
        !mapping.has(Column::ToolName)
            && !mapping.has(Column::State)
            && Layout::of(input.table.schema(), job).is_some()
    };
    let named = |input: Input| {
        let mut file =
            Listed::elsewhere(Location::on_disk(input.table.name().into()), false, 0, vec![]);
        file.variant.clone_from(&input.variant);
        (file, input)
    };
    tables.extract_if(.., has_conversations).map(named).collect()
}

/// What `map` and `filter` leave in the library's cache repeats the rows beside it.
fn is_derived(file: &Listed, files: &[Listed]) -> bool {
    let name = file.path.file_name().unwrap_or_default().to_string_lossy();
    let description = || file.path.with_file_name(DESCRIPTION);
    !file.is_named
        && name.starts_with("cache-")
        && name.ends_with(".arrow")
        && files.iter().any(|other| *other.path == description())
}

/// A runs table may have the conversations too, beside a table of their calls.
fn describes_others(table: &Candidate<'_>, tables: &[Candidate<'_>], files: &[Listed]) -> bool {
    let is_beside = |file: &Listed| file.path.parent() == table.file.path.parent();
    let may_be_events = |file: &Listed| {
        plain::is_named_as_delimited(&file.path) || named_as(&file.path, 0) == Some(Holds::Events)
    };
    table.role == Role::Runs
        && table.input.mapping(&Overrides::default()).has(Column::RunId)
        && (tables.iter().any(|other| other.role == Role::Events)
            || files.iter().any(|file| is_beside(file) && may_be_events(file))
            || files.len() > 1 && named_as(&table.file.path, 0) == Some(Holds::Runs))
}

impl Reading<'_> {
    /// Takes the candidates that hold conversations, and reads them. `files` are all that were found.
    pub fn files<'f>(
        &self,
        tables: &mut Vec<Candidate<'f>>,
        files: &[Listed],
        account: &mut Account,
    ) -> Result<Vec<(&'f Listed, Portion)>> {
        let derived = tables.extract_if(.., |table| is_derived(table.file, files));
        account.unknown.extend(derived.map(|table| table.input.table.name().to_owned()));
        let layout = |table: &Candidate<'_>| {
            let is_free = table.role != Role::Events && !table.input.is_converted();
            Layout::of(table.input.table.schema(), self.job)
                .filter(|_| is_free && !describes_others(table, tables, files))
        };
        let likely = tables.iter().enumerate().filter_map(|(at, table)| Some((at, layout(table)?)));
        let likely = Vec::from_iter(likely);
        if likely.is_empty() {
            return Ok(Vec::new());
        }
        let portions =
            self.read_all(&Vec::from_iter(likely.iter().map(|it| &tables[it.0].file.path)))?;
        // A column of text may have such a name, and hold something else. One shard speaks for all.
        let is_meant = |((at, layout), portion): &(&(usize, Layout), &Portion)| {
            let may_be_runs = tables[*at].role == Role::Runs && files.len() > 1;
            !layout.is_text || portion.has_calls() || portion.has_runs() && !may_be_runs
        };
        let headers = |at: usize, tables: &[Candidate<'_>]| tables[at].input.shape().0;
        let meant = likely.iter().zip(&portions).filter(is_meant);
        let meant: HashSet<_> = meant.map(|((at, _), _)| headers(*at, tables)).collect();
        let mut read = Vec::new();
        for ((at, _), portion) in likely.into_iter().zip(portions).rev() {
            if meant.contains(&headers(at, tables)) {
                read.push((tables.remove(at).file, portion));
            }
        }
        Ok(read)
    }

    fn read_all(&self, files: &[&Location]) -> Result<Vec<Portion>> {
        let Self { job, workers, .. } = *self;
        let opened = workers.map(files, |file| Ok(LongRows::open(file)))?;
        let mut portions = Vec::from_iter(files.iter().map(|_| Portion::default()));
        let mut stretches = Vec::new();
        for (at, table) in opened.iter().enumerate() {
            match table {
                Ok(table) => {
                    stretches.extend(table.stretches().into_iter().map(|it| (at, table, it)))
                }
                Err(fault) if fault.is_in_the_data() => portions[at].skip(fault.clone()),
                Err(fault) => return Err(fault.clone()),
            }
        }
        workers.expect(stretches.iter().map(|it| it.2.bytes).fold(0, u64::saturating_add));
        let read = if let Some(reader) = self.reader {
            let sent = stretches.iter().map(|(at, _, it)| Stretch {
                file: files[*at],
                span: Span::Rows(it.rows.clone()),
                bytes: it.bytes,
            });
            reader.read_stretches(&Vec::from_iter(sent), job.wishes, workers)?
        } else {
            // Where there are too few stretches to go round, the threads share the batches of each.
            let alone = Workers::new(Some(1));
            let (outer, inner) = if stretches.len() < workers.threads() {
                (&alone, workers)
            } else {
                (workers, &alone)
            };
            outer.map(&stretches, |(at, table, it)| {
                let portion = read_rows(table, files[*at], it.rows.clone(), job, [inner, workers]);
                workers.advance(it.bytes);
                portion
            })?
        };
        stretches
            .iter()
            .zip(read)
            .for_each(|(stretch, portion)| portions[stretch.0].append(portion));
        Ok(portions)
    }

    /// A stream that breaks is an error, as it is for a table of calls.
    pub fn given(&self, input: &Input) -> Result<Portion> {
        let (table, file, job) = (&*input.table, Path::new(input.table.name()), self.job);
        let layout =
            Layout::of(table.schema(), self.job).ok_or(SourceProblem::Changed)?.with_text();
        let columns = Vec::from_iter(0..table.schema().fields().len());
        let read = |batch: Result<_>| {
            batch.and_then(|(first, batch)| read_batch(&batch, first, &layout, file, job))
        };
        let mut portion =
            Portion::of(self.workers.map(batches_of(table, &columns, 0..u64::MAX), read)?);
        if let Some((reader, marker)) = self.reader.zip(self.job.marker) {
            marker.mark(&mut Vec::from_iter(portion.calls_mut()))?;
            reader.adopt(&mut portion, &marker.names())?;
        }
        Ok(portion)
    }
}

/// The first of the workers share the batches, and the second say when to stop.
pub fn read_rows(
    table: &LongRows,
    file: &Path,
    rows: Range<u64>,
    job: Job<'_>,
    [threads, workers]: [&Workers<'_>; 2],
) -> Result<Portion> {
    let read_all = |batches: Batches<'_>, layout: &Layout| {
        let read = threads.map(batches, |batch| match workers.checkpoint().and(batch) {
            Ok((first, batch)) => read_batch(&batch, first, layout, file, job),
            Err(fault) if fault.is_in_the_data() => Ok(Portion::lost(fault)),
            Err(fault) => Err(fault),
        });
        read.map(Portion::of)
    };
    let read =
        |layout: &Layout| read_all(table.batches(rows.clone(), &|path| layout.wants(path)), layout);
    let layout =
        Layout::of(table.schema(), job).ok_or_else(|| SourceProblem::Changed.in_file(file))?;
    match read(&layout) {
        Err(fault) if fault.facts::<NeedsText>().is_some() => read(&layout.with_text()),
        portion => portion,
    }
}

/// As [`reread::reread`], which of a data set reads only the row.
pub fn reread(
    files: &[Location],
    id: &str,
    places: &[(String, String)],
    workers: &Workers<'_>,
) -> Result<Reread> {
    let sought = Sought::new(id, places.first().map(|place| &*place.1));
    let job = Job { wishes: &reread::wishes(), marker: None, sought: Some(&sought) };
    let (mut others, mut found) = (Vec::new(), Vec::new());
    for file in files {
        if open_columnar(file)
            .is_ok_and(|it| it.is_some_and(|it| Layout::of(it.schema(), job).is_some()))
        {
            let rows = if let Sought::At(Place::Row(row)) = sought {
                row.saturating_sub(1)..row
            } else {
                0..u64::MAX
            };
            found.push(read_rows(&LongRows::open(file)?, file, rows, job, [workers; 2])?);
        } else if rows::is_large(file, file.size().unwrap_or(0))
            && !rows::spans_of(file, &mut Default::default()).is_empty()
        {
            found.push(rows::read_text(file, None, job, &mut Default::default(), workers)?);
        } else {
            others.push(file.clone());
        }
    }
    reread::reread(&others, Portion::of(found), id, places, workers)
}
