//! From many files to one table of events and one of runs.

use std::collections::BTreeMap;
use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;
use hashbrown::{HashMap, HashSet};
use markov_base::{Fault, Kind, Result, Workers};
use markov_json::Buffers;
use markov_storage::Location;

use crate::call::Mark;
use crate::data_sets::read_data_sets;
use crate::file::Reading;
use crate::file_name::{folder, uncompressed};
use crate::formats::chat::described::tell_batches_apart;
use crate::formats::messages::OPENAI;
use crate::found::Found;
use crate::group_reader::GroupReader;
use crate::rows::{self, Job, Marker, Portion, Wishes};
use crate::run::{Run, TraceOptions};
use crate::taken::Takings;
use crate::verdicts::SingledOut;
use crate::{batches, formats, grades, merge, models, spans, unread, verdicts};

const FIRST_ROWS: usize = 64;

#[derive(Debug)]
pub struct Traces {
    /// At least one batch. A run's calls are together, in order, and in one batch. The runs that
    /// kept only their states come last, in batches with fewer columns.
    pub events: Vec<RecordBatch>,
    /// Likewise, but only with details.
    pub turns: Vec<RecordBatch>,
    pub runs: RecordBatch,
    /// Only if a [`GroupReader`] read the files.
    pub marks: Option<Marks>,
    /// How many files were read in each format, verdict files included.
    pub formats: Vec<(String, usize)>,
    pub skipped: Vec<Fault>,
    /// Files that are neither traces nor verdicts.
    pub unclaimed: Vec<PathBuf>,
    pub taken: Takings,
    /// For each run that also lies in another folder, and counts once: its file, and that one.
    pub copies: Vec<[String; 2]>,
}

/// By row of the events, with the names that they refer to.
#[derive(Debug)]
pub struct Marks {
    pub names: Vec<String>,
    pub calls: Vec<Mark>,
}

/// The formats that are looked for, named for people.
pub fn format_titles() -> Vec<&'static str> {
    let traces = formats::REGISTRY.iter().filter(|entry| entry.name != verdicts::FORMAT);
    traces.map(|entry| entry.title).collect()
}

/// Reads whichever of `files` are traces. A damaged file is no error: it is listed in `skipped`.
/// `tables` are those of them that are tables of trajectories, and what was read of each.
pub fn read<'a>(
    files: &'a [Location],
    mut tables: Vec<(&'a Path, Portion)>,
    singled_out: &SingledOut<'_>,
    job: Job<'_>,
    reader: Option<&dyn GroupReader>,
    workers: &Workers<'_>,
) -> Result<Traces> {
    let (options, mut files) = (job.wishes.options, Vec::from_iter(files));
    files.sort_by_key(|path| path.as_os_str());
    files.dedup_by_key(|path| path.as_os_str());
    let others = read_data_sets(&files, &mut tables, job, reader, workers)?;
    let read = |groups: Vec<&[&Location]>, are_pieces| match reader {
        Some(reader) => reader.read_groups(&groups, are_pieces, options, workers),
        None => {
            let read =
                |buffers: &mut _, files| read_group(files, are_pieces, options, buffers, workers);
            Ok(workers.map_with(groups, Buffers::default, read)?.0)
        }
    };
    let mut found = read(others.chunks(1).collect(), false)?;

    let unclaimed = others.iter().zip(&found).filter(|(_, found)| !found.is_claimed());
    let mut spare: Vec<_> = unclaimed.map(|(&file, _)| file).collect();
    let (mut lost, mut taken) = Default::default();
    let into_found =
        |(file, rows): (_, Portion)| rows.into_found(file, job.wishes, &mut lost, &mut taken);
    let data_sets = Vec::from_iter(tables.into_iter().map(into_found));
    let mut formats = count_formats(found.iter().chain(&data_sets));
    found.extend(read(pieces(&others, &found).iter().map(Vec::as_slice).collect(), true)?);
    // Looking for a report on each of a data set's tasks would take longer than reading it.
    let first_rows = data_sets.iter().filter(|it| singled_out.contains_key(&*it.path));
    let first_rows = first_rows.flat_map(|found| found.runs.iter().take(FIRST_ROWS));
    let runs = found.iter().flat_map(|found| &found.runs).chain(first_rows);
    found.extend(verdicts_beside(runs, &files, singled_out, options, workers)?);
    let silent = unread::silent_files(&found);
    found.extend(data_sets);
    let mut joined = Joined::of(found, options);
    joined.skipped.extend(lost);
    joined.taken.extend(taken);
    joined.skipped.extend(unread::check(&silent, &files, workers)?);

    // A report that knows no run by its task may still be the verdict of the one beside it.
    let given = |path: &Path| {
        let position = files.binary_search_by_key(&path.as_os_str(), |file| file.as_os_str());
        position.ok().map(|position| files[position])
    };
    joined.unmatched.retain(|(report, _)| given(report).is_some());
    let unclaimed = spare.len();
    spare.extend(joined.unmatched.iter().filter_map(|(report, _)| given(report)));
    let Joined { runs, skipped, taken, .. } = &mut joined;
    let fields = &job.wishes.fields;
    let used = grades::judge(runs, &spare, &files, singled_out, fields, skipped, taken, workers)?;
    joined.unmatched.retain(|(report, _)| !used.contains(report));
    let (grades, unclaimed): (Vec<_>, Vec<_>) =
        spare[..unclaimed].iter().map(|file| file.to_path_buf()).partition(|it| used.contains(it));
    formats.extend((!grades.is_empty()).then(|| (verdicts::FORMAT.into(), grades.len())));

    let mark_names = reader.map(GroupReader::mark_names);
    Ok(Traces { formats, unclaimed, ..joined.into_tables(mark_names, job, workers)? })
}

/// The verdict files that were not given. They have no calls for an engine to classify.
fn verdicts_beside<'a>(
    runs: impl Iterator<Item = &'a Run>,
    given: &[&Location],
    singled_out: &SingledOut<'_>,
    options: TraceOptions,
    workers: &Workers<'_>,
) -> Result<Vec<Found>> {
    let files = verdicts::files_beside(runs, given, singled_out, workers)?;
    let read = |buffers: &mut _, file| read_group(&[file], false, options, buffers, workers);
    let mut beside = workers.map_with(&files, Buffers::default, read)?.0;
    beside.retain(|found| found.format.as_deref() == Some(verdicts::FORMAT) || found.is_pointer());
    Ok(beside)
}

/// One file or, with `are_pieces`, the several files of one run.
pub fn read_group(
    files: &[&Location],
    are_pieces: bool,
    options: TraceOptions,
    buffers: &mut Buffers,
    workers: &Workers<'_>,
) -> Result<Found> {
    let mut reading = Reading::new(options, are_pieces, workers);
    files.iter().for_each(|file| reading.file(file, buffers));
    reading.finish()
}

/// The verdicts of a SWE-bench report by task, and whether it fails the tasks that it omits.
pub fn task_verdicts(
    file: &Location,
    workers: &Workers<'_>,
) -> Result<Option<(hashbrown::HashMap<String, bool>, bool)>> {
    let mut reading = Reading::new(TraceOptions::default(), false, workers);
    reading.file(file, &mut Buffers::default());
    let mut found = reading.finish()?;
    let is_whole = found.verdicts.len() == 1 && found.take_skipped().is_empty();
    Ok(found.verdicts.pop().filter(|_| is_whole).and_then(verdicts::Verdicts::by_task))
}

/// As [`read`], for the bytes of one file. Nothing is read from disk.
pub fn parse(name: &Path, bytes: &[u8], options: TraceOptions) -> Result<Traces> {
    let workers = Workers::new(Some(1));
    let mut reading = Reading::new(options, true, &workers);
    reading.found.path = name.into();
    reading.stream(Cursor::new(bytes), bytes.len() as u64, &mut Buffers::default());
    let found = vec![reading.finish()?];
    let unclaimed = if found[0].is_claimed() { Vec::new() } else { vec![name.to_owned()] };
    let job = Job { wishes: &Wishes { options, ..Wishes::default() }, marker: None, sought: None };
    Ok(Traces {
        formats: count_formats(found.iter()),
        unclaimed,
        ..Joined::of(found, options).into_tables(None, job, &workers)?
    })
}

fn count_formats<'a>(found: impl Iterator<Item = &'a Found>) -> Vec<(String, usize)> {
    let mut counts = BTreeMap::new();
    for found in found {
        if let Some(format) =
            found.format.as_ref().or(found.piece_of.as_ref().map(|piece| &piece.0))
        {
            *counts.entry(format).or_default() += 1;
        }
    }
    counts.into_iter().map(|(format, files)| (format.to_string(), files)).collect()
}

/// The files of each run that is spread over several, in the order of their numbers.
fn pieces<'a>(files: &[&'a Location], found: &[Found]) -> Vec<Vec<&'a Location>> {
    let mut runs = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (&path, found) in files.iter().zip(found) {
        if let Some(run) = &found.piece_of {
            let plain = uncompressed(path);
            runs.entry(run).or_default().entry((plain.as_os_str().len(), plain)).or_insert(path);
        }
    }
    runs.into_values().map(|paths| paths.into_values().collect()).collect()
}

/// Equal in the copies of a run that are merged.
fn opening(run: &Run) -> Option<u64> {
    let session = run.links.session.as_ref().filter(|_| run.links.parent.is_none())?;
    Some(markov_calls::hash(&[session.as_bytes(), &run.calls.first()?.key.to_le_bytes()]))
}

/// `saved` has the opening and the file of each run from before they were merged.
fn merged_copies(saved: &[(u64, Arc<Path>)], runs: &[Run]) -> Vec<[String; 2]> {
    let kept: HashMap<_, _> = runs.iter().filter_map(|it| Some((opening(it)?, &it.file))).collect();
    let counted: HashSet<_> = runs.iter().map(|run| run.file.as_os_str()).collect();
    let merged = saved.iter().filter(|(_, file)| !counted.contains(file.as_os_str()));
    let pairs = merged.filter_map(|(opening, file)| Some([*kept.get(opening)?, file]));
    let apart = pairs.filter(|[kept, copy]| folder(kept) != folder(copy));
    apart.map(|pair| pair.map(|file| file.to_string_lossy().into())).collect()
}

/// The runs of all files, each once and with its harness's verdict.
struct Joined {
    runs: Vec<Run>,
    skipped: Vec<Fault>,
    /// The reports that judge no run.
    unmatched: Vec<(PathBuf, Fault)>,
    taken: Takings,
    copies: Vec<[String; 2]>,
}

impl Joined {
    fn of(found: Vec<Found>, options: TraceOptions) -> Self {
        let (mut runs, mut spans, mut verdicts, mut skipped) =
            (Vec::<Run>::new(), vec![], vec![], vec![]);
        for mut found in found {
            skipped.extend(found.take_skipped());
            if found.runs.len() > 1 && found.format.as_deref() == Some(OPENAI) {
                tell_batches_apart(&mut found.runs);
            }
            // A data set's runs are many, and stay where they are.
            if runs.is_empty() {
                runs = found.runs;
            } else {
                runs.extend(found.runs);
            }
            spans.extend(found.spans);
            verdicts.extend(found.verdicts);
        }
        runs.extend(spans::into_runs(spans, options));
        let mut taken = Takings::new();
        let unmatched = verdicts::join(&mut runs, &verdicts, &mut skipped, &mut taken);
        let saved =
            Vec::from_iter(runs.iter().filter_map(|it| Some((opening(it)?, it.file.clone()))));
        let mut runs = merge::distinct(runs);
        let copies = merged_copies(&saved, &runs);
        verdicts::fill_in_from_trials(&mut runs, &verdicts);
        Self { runs, skipped, unmatched, taken, copies }
    }

    fn into_tables(
        self,
        mark_names: Option<Vec<String>>,
        job: Job<'_>,
        workers: &Workers<'_>,
    ) -> Result<Traces> {
        let Self { mut runs, mut skipped, unmatched, mut taken, copies } = self;
        skipped.extend(unmatched.into_iter().map(|(_, fault)| fault));
        models::spell_alike(&mut runs, &mut taken);
        let names = mark_names.clone().or(job.marker.map(Marker::names)).unwrap_or_default();
        let counted = rows::states_table(&mut runs, &names)?;
        let carried = rows::carried_columns(&runs, &job.wishes.asked);
        let marks = mark_names.map(|names| {
            let calls = runs.iter().flat_map(|run| &run.calls).filter_map(|call| call.mark);
            Marks { names, calls: calls.collect() }
        });
        let batches::Tables { mut events, turns, runs } =
            batches::build(runs, job.wishes.options, workers)?;
        events.extend(counted);
        let names = runs.schema_ref().fields().iter().map(|field| field.name().as_str());
        let columns =
            names.zip(runs.columns().to_vec()).chain(carried).map(|(name, it)| (name, it, true));
        let runs = RecordBatch::try_from_iter_with_nullable(columns)
            .map_err(|e| Fault::new(Kind::Input, e))?;
        let (formats, unclaimed) = Default::default();
        Ok(Traces { events, turns, runs, marks, formats, skipped, unclaimed, taken, copies })
    }
}
