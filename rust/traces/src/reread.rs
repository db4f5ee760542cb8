//! Reads the files of one run again, this time keeping what was said and printed.

use std::path::Path;

use hashbrown::{HashMap, HashSet};
use markov_base::{Result, Workers};
use markov_json::Buffers;
use markov_storage::{Location, url};
use serde::Serialize;

use crate::call::Call;
use crate::file_name::may_be_trace;
use crate::formats::chat::described::tell_batches_apart;
use crate::formats::messages::OPENAI;
use crate::found::Found;
use crate::read::read_group;
use crate::rows::{Portion, Wishes};
use crate::run::{Run, TraceOptions};
use crate::turn::{Happening, Moment, Turn, Words};
use crate::{merge, spans};

const OPTIONS: TraceOptions = TraceOptions { outputs: true, details: true, words: true };

/// A run as its files have it now. Prompts are known by their positions in `prompts`.
#[derive(Default, Serialize)]
pub struct Reread {
    calls: Vec<CallWords>,
    turns: Vec<TurnWords>,
    /// The time and the text of each.
    prompts: Vec<(Option<i64>, String)>,
}

#[derive(Serialize)]
struct CallWords {
    file: String,
    place: String,
    tool: String,
    input: String,
    prompt: Option<usize>,
    output: Option<String>,
    output_chars: Option<u32>,
    output_hash: Option<String>,
}

#[derive(Serialize)]
struct TurnWords {
    is_main: bool,
    time: Option<i64>,
    prompt: Option<usize>,
    reply_chars: Option<u32>,
    reply: Vec<String>,
    complaint: String,
}

pub fn wishes() -> Wishes {
    Wishes { options: OPTIONS, ..Wishes::default() }
}

/// The run in `files` or `rows` that has calls at these files and places, or else this id.
pub fn reread(
    files: &[Location],
    rows: Portion,
    id: &str,
    places: &[(String, String)],
    workers: &Workers<'_>,
) -> Result<Reread> {
    let places: HashSet<_> = places.iter().collect();
    let mut runs = runs_in(files, workers)?;
    runs.extend(rows.into_runs());
    let is_alone = runs.len() == 1;
    let likeness = |run: &Run| {
        let has_a_place = run.calls.iter().any(|call| places.contains(&place_of(call)));
        [has_a_place, run.name == id, is_alone || id.ends_with(&run.name)].iter().position(|&it| it)
    };
    // Several are its parts, where it took a harness's files to join them.
    let best = runs.iter().filter_map(likeness).min();
    runs.retain(|run| best.is_some() && likeness(run) == best);
    runs.sort_by_cached_key(|run| files.iter().position(|file| **file == *run.file));
    let mut whole = Reread::default();
    runs.into_iter().for_each(|run| whole.add(run));
    Ok(whole)
}

fn place_of(call: &Call) -> (String, String) {
    (call.file.to_string_lossy().into(), call.place.to_string())
}

fn runs_in(files: &[Location], workers: &Workers<'_>) -> Result<Vec<Run>> {
    let buffers = &mut Buffers::default();
    let (mut found, mut folders) = (Vec::<Found>::new(), HashSet::new());
    for file in files {
        let alone = read_group(&[file], false, OPTIONS, buffers, workers)?;
        match alone.piece_of.clone() {
            None => found.push(alone),
            Some(run) if folders.insert(run.clone()) => {
                let mut pieces = Vec::new();
                for other in files_below(Path::new(&run.1), file)? {
                    let kind = read_group(&[&other], false, OPTIONS, buffers, workers)?;
                    pieces.extend((kind.piece_of.as_ref() == Some(&run)).then_some(other));
                }
                pieces.sort_by_key(|piece| (piece.as_os_str().len(), piece.to_path_buf()));
                found.push(read_group(&Vec::from_iter(&pieces), true, OPTIONS, buffers, workers)?);
            }
            Some(_) => {}
        }
    }
    for found in found.iter_mut().filter(|found| found.format.as_deref() == Some(OPENAI)) {
        tell_batches_apart(&mut found.runs);
    }
    let (runs, spans): (Vec<_>, Vec<_>) = found.into_iter().map(|it| (it.runs, it.spans)).unzip();
    let of_spans = spans::into_runs(spans.into_iter().flatten().collect(), OPTIONS);
    Ok(merge::distinct(runs.into_iter().flatten().chain(of_spans).collect()))
}

/// Where a run is spread over many files, results lie in others than their calls.
fn files_below(folder: &Path, piece: &Location) -> Result<Vec<Location>> {
    if let Some(store) = piece.store() {
        let objects = store.list(&url(folder))?.into_iter();
        return Ok(objects
            .map(|(name, size)| Location::in_store(store, name.into(), size))
            .collect());
    }
    let inside = |folder: &Path| {
        let entries = Path::new(".").join(folder).read_dir().into_iter().flatten().flatten();
        Vec::from_iter(entries.map(|entry| folder.join(entry.file_name())))
    };
    let paths = inside(folder).into_iter().flat_map(|path| inside(&path).into_iter().chain([path]));
    Ok(paths.filter(|path| may_be_trace(path) && path.is_file()).map(Location::on_disk).collect())
}

impl Reread {
    fn add(&mut self, mut run: Run) {
        run.moments.retain(|moment| moment.what == Happening::Prompt);
        let numbers: HashMap<_, _> =
            run.moments.iter().map(|it| it.key).zip(self.prompts.len()..).collect();
        let number = |key: Option<u64>| numbers.get(&key?).copied();
        let call = |call: Call| {
            let (file, place) = place_of(&call);
            CallWords {
                file,
                place,
                tool: String::from_utf8_lossy(call.tool()).into(),
                input: String::from_utf8_lossy(call.input()).into(),
                prompt: number(call.prompt),
                output_chars: call.output_chars,
                output_hash: call.signs.as_ref().map(|signs| signs.hash.to_string()),
                output: call.signs.and_then(|signs| signs.text).map(Into::into),
            }
        };
        let turn = |turn: Turn| {
            let Words { reply, complaint } = turn.words.map(|words| *words).unwrap_or_default();
            let (time, prompt, reply_chars) =
                (turn.timestamp, number(turn.prompt), turn.reply_chars);
            TurnWords { is_main: turn.agent.is_none(), time, prompt, reply_chars, reply, complaint }
        };
        let prompt = |it: Moment| (it.timestamp, it.text.unwrap_or_default().into());
        self.calls.extend(run.calls.into_iter().map(call));
        self.turns.extend(run.turns.into_iter().map(turn));
        self.prompts.extend(run.moments.into_iter().map(prompt));
    }
}
