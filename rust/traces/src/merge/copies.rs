//! Finds the files that hold one run: copies, slices, continuations and conversions.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use markov_calls::{Outcome, hash};

use super::joining::{Joining, fill_gaps};
use crate::file_name::{folder, uncompressed};
use crate::formats::atif;
use crate::run::{RANDOM_ID_BYTES, Run};

/// Hand-made traces can give thousands of runs one id; comparing all pairs would never end.
const CANDIDATES: usize = 64;

/// Joins the files in which one format saved one session.
pub fn join(runs: Vec<Run>) -> Vec<Run> {
    let mut in_file = HashMap::<Arc<Path>, usize>::new();
    let groups = grouped(runs, |run| {
        let (links, format) = (&run.links, run.format.as_bytes());
        let trial = links.trial.unwrap_or(0).to_le_bytes();
        Some(match &links.session {
            _ if links.trial.is_some() && links.parent.is_none() => hash(&[format, &trial]),
            Some(session) => hash(&[format, &trial, session.as_bytes()]),
            // Without an id, equal runs may be true repeats. Only a compressed twin is a copy.
            None => {
                let ordinal = in_file.entry(run.file.clone()).and_modify(|n| *n += 1).or_insert(0);
                let path = uncompressed(&run.file);
                hash(&[format, path.as_os_str().as_encoded_bytes(), &ordinal.to_le_bytes()])
            }
        })
    });
    let join = |mut parts: Vec<Run>| {
        if parts.len() == 1 {
            return parts;
        }
        parts.sort_by_cached_key(|run| {
            let answered = run.calls.iter().filter(|it| it.outcome != Some(Outcome::Unanswered));
            let size =
                (run.calls.len(), answered.count(), run.turns.len(), run.exit_status.is_some());
            (run.links.segment, beginning(run), Reverse(size))
        });
        let mut whole: Vec<Joining> = Vec::new();
        for part in parts {
            match whole.iter_mut().rev().take(CANDIDATES).find(|it| same_run(&it.run, &part)) {
                Some(joining) => joining.absorb(part),
                None => whole.push(Joining::new(part)),
            }
        }
        whole.into_iter().map(Joining::finish).collect()
    };
    groups.into_iter().flat_map(join).collect()
}

/// Of one run saved in several formats, keeps the fullest record. A conversion loses things.
pub fn choose_fullest(runs: Vec<Run>, key: fn(&Run) -> Option<u64>) -> Vec<Run> {
    let choose = |mut parts: Vec<Run>| {
        let kind = |run: &Run| (run.format.clone(), run.links.trial);
        if parts.iter().all(|run| kind(run) == kind(&parts[0])) {
            return parts;
        }
        parts.sort_by_key(|run| {
            (Reverse(run.calls.len()), run.format == atif::FORMAT, run.format.clone())
        });
        let mut kept: Vec<Run> = Vec::new();
        for part in parts {
            match kept.iter_mut().rev().take(CANDIDATES).find(|run| same_run(run, &part)) {
                Some(run) => fill_gaps(run, part),
                None => kept.push(part),
            }
        }
        kept
    };
    grouped(runs, key).into_iter().flat_map(choose).collect()
}

/// Runs that share a key, in the order of each key's first run.
fn grouped(runs: Vec<Run>, mut key: impl FnMut(&Run) -> Option<u64>) -> Vec<Vec<Run>> {
    let (mut groups, mut known) = (Vec::<Vec<Run>>::new(), HashMap::new());
    for run in runs {
        let next = groups.len();
        match key(&run).map_or(next, |key| *known.entry(key).or_insert(next)) {
            index if index == next => groups.push(vec![run]),
            index => groups[index].push(run),
        }
    }
    groups
}

/// Equal in copies, and later in a later slice. A file with nothing in it comes last.
fn beginning(run: &Run) -> Option<i64> {
    if run.calls.is_empty() && run.turns.is_empty() && run.moments.is_empty() {
        return Some(i64::MAX);
    }
    let firsts = [
        run.moments.iter().find_map(|moment| moment.timestamp),
        run.turns.iter().find_map(|turn| turn.timestamp),
        run.calls.iter().filter_map(|call| call.timestamp).min(),
    ];
    let untimed = run.calls.is_empty().then_some(i64::MAX);
    firsts.into_iter().flatten().min().or(run.links.started).or(untimed)
}

/// For runs with the same id, which alone may prove little: ids such as `1` recur.
fn same_run(a: &Run, b: &Run) -> bool {
    let neighbours = || folder(&a.file) == folder(&b.file);
    if let Some((a, b)) = a.links.trial.zip(b.links.trial) {
        return a == b;
    }
    if b.links.segment > 0 && neighbours() {
        return true;
    }
    if a.task.is_some() && b.task.is_some() && a.task != b.task {
        return false;
    }
    let session = a.links.session.as_deref().unwrap_or_default();
    if is_random(session) {
        return true;
    }
    let either_empty = a.calls.is_empty() || b.calls.is_empty();
    if session.len() >= RANDOM_ID_BYTES {
        let shares_a_call = || {
            let keys: HashSet<_> = b.calls.iter().map(|call| call.key).collect();
            a.calls.iter().any(|call| keys.contains(&call.key))
        };
        return either_empty || neighbours() || shares_a_call();
    }
    a.calls.iter().zip(&b.calls).all(|(a, b)| a.key == b.key) && (!either_empty || neighbours())
}

/// Whether it holds a UUID or the like. A long name, as `default-test-session`, may still recur.
fn is_random(id: &str) -> bool {
    const DIGITS: usize = 24;
    let stretches = id.as_bytes().split(|byte| !byte.is_ascii_hexdigit() && *byte != b'-');
    stretches.map(|it| it.iter().filter(|&&byte| byte != b'-').count()).any(|n| n >= DIGITS)
}
