//! Moves the work of a sub-agent that has a file of its own into the run that started it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::mem::take;
use std::path::Path;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use markov_calls::Outcome;

use super::joining::{complete, order_by_time, unused_key};
use crate::call::Call;
use crate::file_name::stem;
use crate::run::Run;
use crate::tokens::add_cost;
use crate::turn::Turn;

/// The run at the top of a line of sub-agents, and how far above it is.
#[derive(Clone, Copy)]
pub struct Root {
    pub index: usize,
    pub depth: usize,
}

/// `None` for what stays a run, as a sub-agent without its parent does.
pub fn roots(runs: &[Run]) -> Vec<Option<Root>> {
    const MAX_DEPTH: usize = 64;
    let (mut by_session, mut by_trial) = (HashMap::<_, Vec<usize>>::new(), HashMap::new());
    for (index, run) in runs.iter().enumerate() {
        let (links, format) = (&run.links, &*run.format);
        if let Some(session) = links.session.as_deref() {
            by_session.entry((format, session)).or_default().push(index);
        }
        if let Some(trial) = links.trial.filter(|_| links.parent.is_none()) {
            by_trial.insert((format, trial), index);
        }
    }
    let parent_of = |child: &Run| {
        let (trial, format) = (child.links.trial, &*child.format);
        let namesakes = by_session.get(&(format, child.links.parent.as_deref()?));
        let candidates = namesakes.into_iter().flatten().copied();
        let candidates =
            candidates.filter(|&at| trial.zip(runs[at].links.trial).is_none_or(|(a, b)| a == b));
        let nearest = candidates.max_by_key(|&index| {
            let home = runs[index].file.with_file_name(stem(&runs[index].file));
            (shared_depth(&home, &child.file), Reverse(index))
        });
        // The steps of a trial have become one run, with the session id of the first.
        nearest.or_else(|| by_trial.get(&(format, trial?)).copied())
    };
    let parents: Vec<_> = runs.iter().map(parent_of).collect();
    // Parents that form a ring have no root, and stay runs.
    let root = |parent: &Option<usize>| {
        let line = std::iter::successors(*parent, |&above| parents[above]).zip(1..=MAX_DEPTH);
        line.map(|(index, depth)| Root { index, depth }).find(|it| parents[it.index].is_none())
    };
    parents.iter().map(root).collect()
}

pub fn shared_depth(a: &Path, b: &Path) -> usize {
    a.components().zip(b.components()).take_while(|(a, b)| a == b).count()
}

/// A parent's file may echo part of a sub-agent's work. That goes to the sub-agent's own record,
/// which is the fuller one.
pub fn take_back_echoes(runs: &mut [Run], roots: &[Option<Root>]) {
    let children = roots.iter().enumerate().filter_map(|(at, root)| Some((at, (*root)?.index)));
    let by_name: HashMap<_, _> = children
        .map(|(child, root)| ((root, Arc::<str>::from(&*runs[child].name)), child))
        .collect();
    let families: HashSet<_> = by_name.keys().map(|(root, _)| *root).collect();
    let mut echoes = BTreeMap::<usize, (Vec<Call>, Vec<Turn>)>::new();
    for (index, run) in runs.iter_mut().enumerate() {
        let root = roots[index].map_or(index, |root| root.index);
        if !families.contains(&root) {
            continue;
        }
        let owner = |agent: &Option<Arc<str>>| {
            by_name.get(&(root, agent.clone()?)).copied().filter(|&child| child != index)
        };
        for call in run.calls.extract_if(.., |call| owner(&call.agent).is_some()) {
            let child = owner(&call.agent).unwrap_or(index);
            echoes.entry(child).or_default().0.push(Call { agent: None, ..call });
        }
        for turn in run.turns.extract_if(.., |turn| owner(&turn.agent).is_some()) {
            let child = owner(&turn.agent).unwrap_or(index);
            echoes.entry(child).or_default().1.push(Turn { agent: None, ..turn });
        }
    }
    for (child, (calls, turns)) in echoes {
        add_missing(&mut runs[child], calls, turns);
    }
}

fn add_missing(child: &mut Run, calls: Vec<Call>, turns: Vec<Turn>) {
    let size = child.calls.len() + child.turns.len();
    let known: HashMap<_, _> = child.calls.iter().map(|call| call.key).zip(0..).collect();
    for call in calls {
        match known.get(&call.key).map(|&index: &usize| &mut child.calls[index]) {
            Some(own) if own.outcome == Some(Outcome::Unanswered) => {
                *own = Call { turn: own.turn, ..call };
            }
            Some(_) => {}
            None => child.calls.push(call),
        }
    }
    let known: HashMap<_, _> = child.turns.iter().map(|turn| turn.key).zip(0..).collect();
    for turn in turns {
        match known.get::<u64>(&turn.key) {
            Some(&index) => complete(&mut child.turns[index], &turn),
            None => child.turns.push(turn),
        }
    }
    if child.calls.len() + child.turns.len() > size {
        order_by_time(child);
    }
}

/// Leaves each sub-agent's run empty. What it took for prompts were its instructions.
pub fn adopt(runs: &mut [Run], roots: &[Option<Root>]) {
    for (index, root) in roots.iter().enumerate() {
        let Some(root) = root else { continue };
        let child = &mut runs[index];
        let besides = child.tokens().minus(child.tokens_of_turns());
        let cost = child.cost_usd.filter(|_| child.links.pays_apart);
        let name = Arc::<str>::from(&*child.name);
        let (mut calls, mut turns) = (take(&mut child.calls), take(&mut child.turns));
        for call in &mut calls {
            call.agent.get_or_insert_with(|| name.clone());
            (call.turn, call.prompt) = (call.turn.map(|key| unused_key(key, index)), None);
        }
        for turn in &mut turns {
            turn.agent.get_or_insert_with(|| name.clone());
            (turn.key, turn.prompt) = (unused_key(turn.key, index), None);
            turn.model = turn.model.take().or_else(|| child.model.as_deref().map(Into::into));
        }
        let parent = &mut runs[root.index];
        parent.calls.append(&mut calls);
        parent.turns.append(&mut turns);
        // A total that the parent states covers its sub-agents.
        parent.besides = parent.besides.plus(besides);
        add_cost(&mut parent.cost_usd, cost);
    }
}
