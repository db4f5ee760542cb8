//! Makes each recorded call count once, and each run have one id.
//!
//! Every step orders runs by their content before their path, so the order of files is no matter.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use super::file_name::{folder, stem, uncompressed};
use super::formats::atif;
use super::run::{RANDOM_ID_BYTES, Run};
use super::tokens::add_cost;
use markov_calls::hash;

pub fn distinct(mut runs: Vec<Run>) -> Vec<Run> {
    follow_references(&mut runs);
    let mut runs = join_copies(fold_requests(runs));
    let emptied = share_out_forks(&mut runs);
    let runs = adopt_subagents(runs, &emptied);
    let runs = choose_fullest(runs, |run| run.links.trial.filter(|_| run.links.parent.is_none()));
    let mut runs =
        choose_fullest(runs, |run| Some(hash(&[run.links.session.as_ref()?.as_bytes()])));
    runs.sort_by(|a, b| a.file.as_os_str().cmp(b.file.as_os_str()));
    name_uniquely(&mut runs);
    runs
}

/// Links the files that a trajectory names as its continuation or its sub-agents.
fn follow_references(runs: &mut [Run]) {
    let refers = |run: &Run| run.links.continued_in.is_some() || !run.links.children.is_empty();
    if !runs.iter().any(refers) {
        return;
    }
    let mut by_file = HashMap::<PathBuf, Vec<usize>>::new();
    for (index, run) in runs.iter().enumerate() {
        by_file.entry(uncompressed(&run.file).into()).or_default().push(index);
    }
    let in_file = |path: &PathBuf| by_file.get(path).into_iter().flatten().copied();
    let later: HashSet<_> =
        runs.iter().flat_map(|run| &run.links.continued_in).flat_map(in_file).collect();
    let firsts = (0..runs.len()).filter(|&index| !later.contains(&index) && refers(&runs[index]));
    let (mut queue, mut seen) = (firsts.collect::<Vec<_>>(), HashSet::new());
    while let Some(index) = queue.pop() {
        let run = &mut runs[index];
        let session = run.links.session.get_or_insert_with(|| run.name.clone()).clone();
        let (segment, next) = (run.links.segment, run.links.continued_in.clone());
        for child in run.links.children.clone().iter().flat_map(in_file).filter(|&c| c != index) {
            let child = &mut runs[child];
            child.name = stem(&child.file);
            child.links.session = Some(format!("{session}/{}", child.name));
            child.links.parent = Some(session.clone());
        }
        for next in next.iter().flat_map(in_file).filter(|&next| seen.insert(next)) {
            runs[next].links.session = Some(session.clone());
            runs[next].links.segment = segment + 1;
            queue.push(next);
        }
    }
}

/// A request log repeats the history with each request: the last request stands for them all.
fn fold_requests(mut runs: Vec<Run>) -> Vec<Run> {
    let mut by_history = HashMap::<u64, Vec<usize>>::new();
    let mut requests = Vec::new();
    for (index, run) in runs.iter().enumerate() {
        if let Some(&whole) = run.links.history.last() {
            by_history.entry(whole).or_default().push(index);
            requests.push(index);
        }
    }
    requests.sort_by_key(|&index| Reverse(runs[index].links.history.len()));
    let mut folded = HashSet::new();
    for index in requests {
        let history = std::mem::take(&mut runs[index].links.history);
        for prefix in &history[..history.len() - 1] {
            for earlier in by_history.remove(prefix).unwrap_or_default() {
                folded.insert(earlier);
                // The requests of a compressed twin are not paid for twice.
                if runs[earlier].file.extension() == runs[index].file.extension() {
                    let (tokens, cost) = (runs[earlier].tokens(), runs[earlier].cost_usd);
                    runs[index].totals = runs[index].tokens().plus(tokens);
                    add_cost(&mut runs[index].cost_usd, cost);
                }
            }
        }
    }
    runs.into_iter().enumerate().filter(|(i, _)| !folded.contains(i)).map(|(_, run)| run).collect()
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

/// Joins the files in which one format saved one session.
fn join_copies(runs: Vec<Run>) -> Vec<Run> {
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
        parts.sort_by_cached_key(|run| {
            let answered = run.calls.iter().filter(|call| call.duration_ms.is_some()).count();
            let size = (run.calls.len(), answered, run.turns.len(), run.exit_status.is_some());
            let first_call = run.calls.first().map_or(Some(i64::MAX), |call| call.timestamp);
            (run.links.segment, first_call, Reverse(size))
        });
        combine(parts, absorb)
    };
    groups.into_iter().flat_map(join).collect()
}

/// Folds each run into the first before it that is the same run.
fn combine(parts: Vec<Run>, fold: fn(&mut Run, Run)) -> Vec<Run> {
    // Hand-made traces can give thousands of runs one id; comparing all pairs would never end.
    const CANDIDATES: usize = 64;
    let mut whole: Vec<Run> = Vec::with_capacity(1);
    for part in parts {
        match whole.iter_mut().rev().take(CANDIDATES).find(|run| same_run(run, &part)) {
            Some(run) => fold(run, part),
            None => whole.push(part),
        }
    }
    whole
}

/// For runs with the same id, which alone proves little: ids such as `1` recur.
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
    let either_empty = a.calls.is_empty() || b.calls.is_empty();
    if a.links.session.as_ref().is_some_and(|id| id.len() >= RANDOM_ID_BYTES) {
        let keys: HashSet<_> = a.calls.iter().map(|call| call.key).collect();
        return either_empty || neighbours() || b.calls.iter().any(|call| keys.contains(&call.key));
    }
    a.calls.iter().zip(&b.calls).all(|(a, b)| a.key == b.key) && (!either_empty || neighbours())
}

/// Adds to `run` whatever `part`, a copy or a continuation of it, has besides.
fn absorb(run: &mut Run, mut part: Run) {
    let mut known = HashMap::<u64, usize>::new();
    run.calls.iter().for_each(|call| *known.entry(call.key).or_default() += 1);
    let count = part.calls.len();
    part.calls.retain(|call| match known.get_mut(&call.key) {
        Some(left @ 1..) => {
            *left -= 1;
            false
        }
        _ => true,
    });
    if count > 0 && part.calls.len() == count || part.links.segment > run.links.segment {
        run.totals = match part.links.totals_are_cumulative {
            true => std::cmp::max_by_key(run.totals, part.totals, |tokens| tokens.input),
            false => run.tokens().plus(part.tokens()),
        };
        add_cost(&mut run.cost_usd, part.cost_usd);
        run.exit_status = part.exit_status.take().or(run.exit_status.take());
        run.links.segment = part.links.segment;
    } else {
        let replies: HashSet<_> = run.turns.iter().map(|reply| reply.key).collect();
        part.turns.retain(|reply| !replies.contains(&reply.key));
    }
    run.calls.append(&mut part.calls);
    run.turns.append(&mut part.turns);
    fill_gaps(run, part);
}

fn fill_gaps(run: &mut Run, other: Run) {
    if run.tokens() == Default::default() {
        run.totals = other.tokens();
    }
    if run.links.trial.is_none() && other.links.trial.is_some() {
        (run.links.trial, run.name) = (other.links.trial, other.name);
    }
    run.started = run.started.into_iter().chain(other.started).min();
    run.project = run.project.take().or(other.project);
    run.agent_version = run.agent_version.take().or(other.agent_version);
    run.submission = run.submission.or(other.submission);
    run.model = run.model.take().or(other.model);
    run.task = run.task.take().or(other.task);
    run.exit_status = run.exit_status.take().or(other.exit_status);
    run.passed = run.passed.or(other.passed);
    run.score = run.score.or(other.score);
    run.cost_usd = run.cost_usd.or(other.cost_usd);
}

/// Leaves a call that forks share to the session that came first. Returns those left with none.
fn share_out_forks(runs: &mut [Run]) -> HashSet<usize> {
    let mut order: Vec<_> = (0..runs.len()).filter(|&i| runs[i].links.trial.is_none()).collect();
    order.sort_by(|&a, &b| {
        let rank = |run: &Run| (run.links.parent.is_some(), run.links.is_fork, run.links.started);
        let times = |index: usize| runs[index].calls.iter().map(|call| call.timestamp);
        let by_rank = rank(&runs[a]).cmp(&rank(&runs[b]));
        by_rank.then_with(|| times(a).cmp(times(b))).then_with(|| runs[a].name.cmp(&runs[b].name))
    });
    let mut owners = HashMap::<u64, u32>::with_capacity(runs.iter().map(|r| r.calls.len()).sum());
    let mut emptied = HashSet::new();
    for index in order {
        let mut ancestors = HashSet::new();
        runs[index].calls.retain(|call| {
            let owner = call.origin.map(|origin| *owners.entry(origin).or_insert(index as u32));
            let other = owner.filter(|&owner| owner as usize != index);
            if let Some(other) = other {
                ancestors.insert(other);
            }
            other.is_none()
        });
        if ancestors.is_empty() {
            continue;
        }
        let replies = ancestors.iter().flat_map(|&ancestor| &runs[ancestor as usize].turns);
        let counted: HashSet<_> = replies.map(|reply| reply.key).collect();
        // The keys stay, since a fork of this fork has to find them.
        for reply in runs[index].turns.iter_mut().filter(|reply| counted.contains(&reply.key)) {
            reply.tokens = Default::default();
        }
        if runs[index].calls.is_empty() {
            emptied.insert(index);
        }
    }
    emptied
}

/// Moves each sub-agent's calls into the run that started it; one without a parent stays a run.
/// A mere replay of another run is dropped.
fn adopt_subagents(mut runs: Vec<Run>, emptied: &HashSet<usize>) -> Vec<Run> {
    let mut by_session = HashMap::<&str, Vec<usize>>::new();
    for (index, run) in runs.iter().enumerate() {
        if let Some(session) = &run.links.session {
            by_session.entry(session).or_default().push(index);
        }
    }
    let parent_of = |child: &Run| {
        let candidates = by_session.get(child.links.parent.as_deref()?)?.iter().copied();
        candidates.filter(|&index| runs[index].format == child.format).max_by_key(|&index| {
            let home = runs[index].file.with_file_name(stem(&runs[index].file));
            (shared_depth(&home, &child.file), Reverse(index))
        })
    };
    let parents: Vec<_> = runs.iter().map(parent_of).collect();
    drop(by_session);
    let mut adopted = HashSet::new();
    for index in 0..runs.len() {
        // Parents that form a ring have no root, and stay runs.
        let line = std::iter::successors(parents[index], |&parent| parents[parent]);
        let Some(root) = line.take(64).find(|&parent| parents[parent].is_none()) else { continue };
        let child = &mut runs[index];
        let (tokens, name) = (child.tokens(), Arc::<str>::from(&*child.name));
        let mut calls = std::mem::take(&mut child.calls);
        for call in &mut calls {
            call.agent.get_or_insert_with(|| Arc::clone(&name));
        }
        let parent = &mut runs[root];
        parent.calls.extend(calls);
        // A total that the parent states covers its sub-agents.
        parent.besides = parent.besides.plus(tokens);
        adopted.insert(index);
    }
    let keep = |(index, run): &(usize, Run)| {
        !(adopted.contains(index) || emptied.contains(index) && run.calls.is_empty())
    };
    runs.into_iter().enumerate().filter(keep).map(|(_, run)| run).collect()
}

pub fn shared_depth(a: &Path, b: &Path) -> usize {
    a.components().zip(b.components()).take_while(|(a, b)| a == b).count()
}

/// Of one run saved in several formats, keeps the fullest record. A conversion loses things.
fn choose_fullest(runs: Vec<Run>, key: fn(&Run) -> Option<u64>) -> Vec<Run> {
    let groups = grouped(runs, key);
    let choose = |mut parts: Vec<Run>| {
        let kind = |run: &Run| (run.format.clone(), run.links.trial);
        if parts.iter().all(|run| kind(run) == kind(&parts[0])) {
            return parts;
        }
        parts.sort_by_key(|run| {
            (Reverse(run.calls.len()), run.format == atif::FORMAT, run.format.clone())
        });
        combine(parts, fill_gaps)
    };
    groups.into_iter().flat_map(choose).collect()
}

/// Tells runs of one name apart by their folders, or else by a number.
fn name_uniquely(runs: &mut [Run]) {
    let mut by_name = BTreeMap::<String, Vec<usize>>::new();
    for (index, run) in runs.iter().enumerate() {
        by_name.entry(run.name.clone()).or_default().push(index);
    }
    let mut taken: HashSet<_> =
        by_name.iter().filter(|(_, runs)| runs.len() == 1).map(|(name, _)| name.clone()).collect();
    let mut numbers = HashMap::<String, usize>::new();
    for (name, namesakes) in by_name.iter().filter(|(_, runs)| runs.len() > 1) {
        let first = folder(&runs[namesakes[0]].file).to_owned();
        let depths = namesakes.iter().map(|&index| shared_depth(&first, folder(&runs[index].file)));
        let common = depths.min().unwrap_or(0);
        for &index in namesakes {
            let folders = folder(&runs[index].file).iter().skip(common);
            let folders = folders.map(|part| part.to_string_lossy()).filter(|part| part != name);
            let base = folders.chain([name.into()]).collect::<Vec<_>>().join("/");
            let number = numbers.entry(base.clone()).or_insert(1);
            let mut unique = base.clone();
            while !taken.insert(unique.clone()) {
                *number += 1;
                unique = format!("{base}#{number}");
            }
            runs[index].name = unique;
        }
    }
}
