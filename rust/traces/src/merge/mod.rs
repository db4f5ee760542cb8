//! Makes each recorded call and turn count once, and each run have one id.
//!
//! Every step orders runs by their content before their path, so the order of files is no matter.

mod copies;
mod forks;
mod joining;
mod requests;
mod subagents;

use std::collections::BTreeMap;
use std::path::PathBuf;

use hashbrown::{HashMap, HashSet};
use markov_calls::hash;

pub use self::subagents::shared_depth;
use crate::file_name::{folder, stem, uncompressed};
use crate::run::Run;

pub fn distinct(mut runs: Vec<Run>) -> Vec<Run> {
    follow_references(&mut runs);
    let mut runs = copies::join(requests::fold(runs));
    let roots = subagents::roots(&runs);
    subagents::take_back_echoes(&mut runs, &roots);
    let replaying = forks::share_out(&mut runs, &roots);
    subagents::adopt(&mut runs, &roots);
    let mut fates = roots.iter().zip(replaying);
    runs.retain(|run| {
        let is_spent = run.calls.is_empty() && run.turns.is_empty();
        fates.next().is_some_and(|(root, replays)| root.is_none() && !(replays && is_spent))
    });
    let runs =
        copies::choose_fullest(runs, |run| run.links.trial.filter(|_| run.links.parent.is_none()));
    let mut runs =
        copies::choose_fullest(runs, |run| Some(hash(&[run.links.session.as_ref()?.as_bytes()])));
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
