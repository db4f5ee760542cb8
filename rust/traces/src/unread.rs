//! A second look at the files that gave no call, for calls in a form that their reader missed.

use std::borrow::Cow;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use markov_base::{Facts, Fault, Place, Result, Workers};
use markov_json::{Buffers, Next, Records};
use markov_storage::{Location, stream};

use crate::call_shapes::{Scope, holds_call};
use crate::damage::Damage;
use crate::found::Found;
use crate::spans::SpanRole;
use crate::turn::TurnKind;
use crate::verdicts;

/// A file that is full of calls shows one long before this.
const LOOKED_AT_BYTES: u64 = 32 << 20;

pub struct Silent {
    file: Arc<Path>,
    format: Cow<'static, str>,
    scope: Scope,
}

pub fn silent_files(found: &[Found]) -> Vec<Silent> {
    // A trace may have its calls in another file.
    let spans = found.iter().flat_map(|found| &found.spans);
    let calls = spans.filter(|it| matches!(it.role, SpanRole::Tool | SpanRole::Asked));
    let traces: HashSet<_> = calls.map(|span| &span.trace).collect();
    // Calls that the harness refused, and a grader's, are left out on purpose.
    let is_explained = |found: &&Found| {
        found.runs.iter().any(|run| {
            !run.calls.is_empty() || run.turns.iter().any(|turn| turn.kind != TurnKind::Reply)
        }) || found.spans.iter().any(|it| it.role == SpanRole::Grader || traces.contains(&it.trace))
    };
    let is_trace = |it: &&Found| it.format.as_ref().is_some_and(|name| name != verdicts::FORMAT);
    let (explained, silent): (Vec<_>, Vec<_>) =
        found.iter().filter(is_trace).partition(is_explained);
    if silent.is_empty() {
        return Vec::new();
    }
    let mut done: HashSet<_> = explained.into_iter().map(|found| &found.path).collect();
    let mut pieces = HashMap::<_, Vec<_>>::new();
    let mut runs = HashMap::new();
    for (run, path) in found.iter().filter_map(|it| Some((it.piece_of.as_ref()?, &it.path))) {
        pieces.entry(run).or_default().push(path);
        runs.insert(path, run);
    }
    let mut files = Vec::new();
    for found in silent.into_iter().filter(|found| done.insert(&found.path)) {
        let format = found.format.clone().unwrap_or_default();
        let scope = match () {
            () if found.spans.iter().any(|span| span.role == SpanRole::Model) => Scope::Replies,
            () if format == "inspect" => Scope::Messages,
            () => Scope::All,
        };
        let own = vec![&found.path];
        let paths = runs.get(&found.path).map_or(&own, |run| &pieces[run]);
        files.extend(paths.iter().map(|&it| Silent {
            file: it.clone(),
            format: format.clone(),
            scope,
        }));
    }
    files
}

/// `files` are in order.
pub fn check(silent: &[Silent], files: &[&Location], workers: &Workers<'_>) -> Result<Vec<Fault>> {
    let look = |buffers: &mut _, it: &Silent| {
        let position = files.binary_search_by_key(&it.file.as_os_str(), |file| file.as_os_str());
        // Whatever keeps a file from being read has been listed already.
        let place = position.ok().and_then(|at| first_call(files[at], it.scope, buffers).ok()?);
        Ok(place.map(|at| Damage::UnreadCalls(it.format.to_string()).in_file(&it.file).at(at)))
    };
    Ok(workers.map_with(silent, Buffers::default, look)?.0.into_iter().flatten().collect())
}

fn first_call(file: &Location, scope: Scope, buffers: &mut Buffers) -> io::Result<Option<Place>> {
    let file = file.open()?;
    let (head, bytes) = stream::with_head(file.stream().take(file.size()))?;
    let mut text = stream::text(head, bytes, file.size())?.take(LOOKED_AT_BYTES);
    let mut records = Records::new(&mut text, buffers);
    loop {
        match records.next_record() {
            Next::End => return Ok(None),
            Next::Record(it) if holds_call(it.json, scope) => return Ok(Some(it.place)),
            _ => {}
        }
    }
}
