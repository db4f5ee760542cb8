//! The results that Agent Experiment saves: a file for each arm, with a verdict for each item.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, RecordBatch, StringArray};
use hashbrown::{HashMap, HashSet};
use markov_base::{Facts, Fault, Kind, Result, Workers};
use markov_storage::{Location, real_path, stream};
use markov_tables::columns::{Column, Overrides};
use markov_tables::{MemoryTable, plain};
use serde::Deserialize;
use serde_json::Value;

use crate::account::Account;
use crate::input::Input;
use crate::problem::SourceProblem;
use crate::role::Holds;
use crate::walk::Listed;

const GLANCE_BYTES: u64 = 64 << 10;
const SIGNS: [&str; 3] = ["\"experimentId\"", "\"itemSlug\"", "\"item_slug\""];

/// The position of an attempt, and whether it passed.
type Verdict = (usize, Option<bool>);

#[derive(Deserialize)]
struct Saved {
    #[serde(alias = "experimentId")]
    experiment_id: Option<String>,
    variant: Option<String>,
    #[serde(default)]
    metadata: Value,
    items: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    #[serde(alias = "itemSlug")]
    item_slug: String,
    #[serde(default, alias = "itemId")]
    item_id: Value,
    /// Null where the jury decided nothing. `success` only says that the agent ran.
    passed: Option<bool>,
}

pub struct Results {
    file: Location,
    saved: Saved,
}

impl Results {
    /// `None` for any other file.
    pub fn read(file: &Location) -> Result<Option<Self>> {
        let Ok(opened) = file.open() else { return Ok(None) };
        let saved = || -> io::Result<Option<Saved>> {
            let (mut text, mut head) = (stream::text_of(&opened)?, Vec::new());
            text.by_ref().take(GLANCE_BYTES).read_to_end(&mut head)?;
            let glance = String::from_utf8_lossy(&head);
            if !SIGNS.iter().any(|sign| glance.contains(sign)) {
                return Ok(None);
            }
            let head = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&head);
            let is_object = head.trim_ascii_start().starts_with(b"{");
            Ok(is_object
                .then(|| serde_json::from_reader(BufReader::new(head.chain(text))))
                .transpose()?)
        };
        let saved = saved().ok().flatten();
        opened.check_store()?;
        Ok(saved.map(|saved| Self { file: file.clone(), saved }))
    }

    pub fn name(&self) -> String {
        self.file.display().to_string()
    }

    /// The harness calls the file after its arm, and the folder of its traces after the file.
    fn stem(&self) -> &str {
        let name = self.file.file_name().unwrap_or_default().to_str().unwrap_or_default();
        name.rsplit_once(".json").map_or(name, |halves| halves.0)
    }

    fn variant(&self) -> &str {
        let stated = self.saved.variant.as_deref().or(self.saved.metadata["variant"].as_str());
        stated.unwrap_or(self.stem())
    }
}

/// Takes the results out of `files`.
pub fn among(files: &mut Vec<&Listed>, workers: &Workers<'_>) -> Result<Vec<Results>> {
    let read = |file: &&Listed| {
        if plain::is_named_as_json(&file.path) { Results::read(&file.path) } else { Ok(None) }
    };
    let read = workers.map(files.iter(), read)?;
    let mut found = read.iter();
    files.retain(|_| found.next().is_some_and(Option::is_none));
    Ok(read.into_iter().flatten().collect())
}

/// The results that were not given, but lie where the harness puts them for these journals.
pub fn beside<'a>(
    traces: impl Iterator<Item = &'a Path>,
    given: &[Listed],
) -> Result<Vec<Results>> {
    let is_journal = |folder: &&Path| folder.ends_with("journal/experiments");
    let home = |trace: &'a Path| trace.ancestors().find(is_journal)?.parent()?.parent();
    let homes: BTreeSet<_> = traces.filter_map(home).collect();
    let mut found = Vec::new();
    for home in homes {
        let store = given
            .iter()
            .find(|file| file.path.starts_with(home))
            .and_then(|file| file.path.store());
        let path =
            home.with_file_name(format!("{}.json", home.file_name().unwrap_or_default().display()));
        if !given.iter().any(|file| *file.path == path) {
            found.extend(
                Location::find(&path, store)?.map(|it| Results::read(&it)).transpose()?.flatten(),
            );
        }
    }
    Ok(found)
}

struct Attempt {
    /// Its run id, variant and task.
    key: [Option<String>; 3],
    trace: Option<std::path::PathBuf>,
    /// The table that it is in.
    source: usize,
}

fn attempts(sources: &[Input], columns: &Overrides) -> Result<Vec<Attempt>> {
    let (mut all, mut seen) = (Vec::new(), HashSet::new());
    for (source, input) in sources.iter().enumerate() {
        let mut traces = match input.holds {
            Holds::TraceRuns => input.texts(Column::SourceFile)?.into_iter(),
            Holds::Events if input.table.can_be_read_again() && !input.is_converted() => {
                Vec::new().into_iter()
            }
            _ => continue,
        };
        let mut last = None;
        input.each_key(columns, |key| {
            let trace = traces.next().flatten().and_then(|path| real_path(Path::new(&path)));
            if last.as_ref().is_none_or(|last: &[Option<String>; 3]| {
                last.each_ref().map(Option::as_deref) != key
            }) {
                let key = last.insert(key.map(|part| part.map(str::to_owned))).clone();
                all.extend(seen.insert(key.clone()).then_some(Attempt { key, trace, source }));
            }
        })?;
    }
    Ok(all)
}

/// How surely `results` are about this attempt at one of their items. `home` is their traces' folder.
fn fit(
    results: &Results,
    home: Option<&Path>,
    attempt: &Attempt,
    variants: &HashSet<&str>,
) -> Option<u8> {
    let [id, variant, _] = &attempt.key;
    let is_under = |folder: Option<&Path>| {
        attempt.trace.as_ref().zip(folder).is_some_and(|(it, at)| it.starts_with(at))
    };
    if is_under(home) || id.is_some() && *id == results.saved.experiment_id {
        return Some(3);
    }
    let is_near = u8::from(is_under(home.and_then(Path::parent)));
    match variant.as_deref() == Some(results.variant()) {
        true => Some(1 + is_near),
        false => (!variants.contains(results.variant())).then_some(0),
    }
}

/// A runs table for each of the results. A verdict that fits several runs alike judges none of them.
pub fn tables(
    all: &[Results],
    sources: &[Input],
    columns: &Overrides,
    account: &mut Account,
) -> Result<Vec<Input>> {
    if all.is_empty() {
        return Ok(Vec::new());
    }
    let attempts = attempts(sources, columns)?;
    if attempts.is_empty() {
        return all.iter().map(|results| by_task(results, all.len() > 1)).collect();
    }
    let variants = attempts.iter().filter_map(|attempt| attempt.key[1].as_deref()).collect();
    let mut by_item = HashMap::<_, Vec<_>>::new();
    for (at, Attempt { key: [id, _, task], .. }) in attempts.iter().enumerate() {
        by_item.entry(task.as_deref().or(id.as_deref())).or_default().push(at);
    }
    let (mut claims, mut doubtful) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
    for (number, results) in all.iter().enumerate() {
        let home = real_path(&results.file).map(|file| file.with_file_name(results.stem()));
        for item in &results.saved.items {
            let named = by_item
                .get(&Some(&*item.item_slug))
                .or_else(|| by_item.get(&Some(item.item_id.as_str()?)));
            let fits = named.into_iter().flatten().filter_map(|&at| {
                Some((Reverse(fit(results, home.as_deref(), &attempts[at], &variants)?), at))
            });
            let mut fits = Vec::from_iter(fits);
            fits.sort_unstable();
            match fits[..] {
                [(best, _), (next, _), ..] if best == next => _ = doubtful.insert(number),
                [(best, at), ..] => claims.entry(at).or_default().push((best, number, item.passed)),
                [] => {}
            }
        }
    }
    let mut judged = BTreeMap::<_, Vec<_>>::new();
    for (at, mut claims) in claims {
        claims.sort_unstable();
        let (best, number, passed) = claims[0];
        claims.retain(|claim| claim.0 == best);
        match claims.iter().all(|claim| claim.2 == passed) {
            true => judged
                .entry((number, &sources[attempts[at].source].variant))
                .or_default()
                .push((at, passed)),
            false => doubtful.extend(claims.iter().map(|claim| claim.1)),
        }
    }
    for (number, results) in all.iter().enumerate().filter(|it| !it.1.saved.items.is_empty()) {
        if doubtful.contains(&number) {
            account.skipped.push(SourceProblem::DoubtfulResults.in_file(&*results.file));
        } else if !judged.keys().any(|key| key.0 == number) {
            account.skipped.push(SourceProblem::ResultsWithoutRun.in_file(&*results.file));
        }
    }
    let listed = |((number, variant), rows): ((usize, &Option<String>), Vec<Verdict>)| {
        let part =
            |part: usize| rows.iter().map(|row| attempts[row.0].key[part].as_deref()).collect();
        let keys =
            [(Column::RunId, part(0)), (Column::Variant, part(1)), (Column::TaskId, part(2))];
        table(&all[number], keys, rows.iter().map(|row| row.1).collect(), variant.clone())
    };
    judged.into_iter().map(listed).collect()
}

/// For a stream of events, whose runs cannot be looked at beforehand.
fn by_task(results: &Results, names_variant: bool) -> Result<Input> {
    let items = &results.saved.items;
    let variants = items.iter().map(|_| names_variant.then(|| results.variant())).collect();
    let tasks = items.iter().map(|item| Some(&item.item_slug)).collect();
    let keys = [(Column::Variant, variants), (Column::TaskId, tasks)];
    table(results, keys, items.iter().map(|item| item.passed).collect(), None)
}

fn table(
    results: &Results,
    keys: impl IntoIterator<Item = (Column, StringArray)>,
    passed: BooleanArray,
    variant: Option<String>,
) -> Result<Input> {
    let keys = keys.into_iter().filter(|(_, values)| values.iter().any(|it| it.is_some()));
    let keys = keys.map(|(column, values)| (column.name(), Arc::new(values) as ArrayRef));
    let batch = RecordBatch::try_from_iter(
        keys.chain([(Column::Passed.name(), Arc::new(passed) as ArrayRef)]),
    );
    let batch = batch.map_err(|error| Fault::new(Kind::Input, error))?;
    let table = MemoryTable::new(results.name(), batch.schema(), vec![batch]);
    Ok(Input::new(Box::new(table), Holds::Runs, Vec::new(), variant))
}
