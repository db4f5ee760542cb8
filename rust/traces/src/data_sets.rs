//! Finds the large files of JSON that are data sets, and shares out their stretches.

use std::path::Path;

use hashbrown::HashSet;
use markov_base::{Result, Workers};
use markov_json::Buffers;
use markov_storage::Location;

use crate::group_reader::GroupReader;
use crate::rows::{self, Job, Portion, Span, Stretch};

/// Adds the data sets in JSON to `tables`, and returns the files that are none.
pub fn read_data_sets<'a>(
    files: &[&'a Location],
    tables: &mut Vec<(&'a Path, Portion)>,
    job: Job<'_>,
    reader: Option<&dyn GroupReader>,
    workers: &Workers<'_>,
) -> Result<Vec<&'a Location>> {
    let done: HashSet<_> = tables.iter().map(|table| table.0).collect();
    let files = Vec::from_iter(files.iter().copied().filter(|file| !done.contains(&***file)));
    let is_particular = job.wishes.are_particular();
    let survey = |buffers: &mut _, file: &'a Location| {
        let size = file.size().unwrap_or(0);
        let may_be = is_particular || rows::is_large(file, size);
        (file, size, if may_be { rows::spans_of(file, buffers) } else { Vec::new() })
    };
    let some = |buffers: &mut _, files: &[&'a Location]| {
        Ok(Vec::from_iter(files.iter().map(|file| survey(buffers, file))))
    };
    let surveyed = workers.map_with(files.chunks(64), Buffers::default, some)?.0.concat();
    workers.expect(surveyed.iter().map(|it| it.1).sum());
    let stretches = surveyed.iter().flat_map(|&(file, size, ref spans)| {
        spans.iter().map(move |span| Stretch {
            file,
            span: span.clone(),
            bytes: size / spans.len() as u64,
        })
    });
    let stretches = Vec::from_iter(stretches);
    let read = |buffers: &mut _, it: &Stretch<'_>| {
        let lines = if let Span::Lines(bytes) = &it.span { Some(bytes.clone()) } else { None };
        rows::read_text(it.file, lines, job, buffers, workers)
            .inspect(|_| workers.advance(it.bytes))
    };
    let portions = match reader {
        Some(reader) => reader.read_stretches(&stretches, job.wishes, workers)?,
        None => workers.map_with(&stretches, Buffers::default, read)?.0,
    };
    let (mut portions, mut others) = (portions.into_iter(), Vec::new());
    for (file, _, spans) in surveyed {
        match spans.len() {
            0 => others.push(file),
            count => tables.push((file, Portion::of(portions.by_ref().take(count).collect()))),
        }
    }
    tables.sort_by_key(|table| table.0.as_os_str());
    Ok(others)
}
