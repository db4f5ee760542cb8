//! Leaves what several sessions share to the one that came first.

use std::collections::BTreeSet;

use hashbrown::{HashMap, HashSet};
use markov_calls::hash;

use super::subagents::Root;
use crate::run::Run;
use crate::tokens::Tokens;
use crate::turn::{Moment, Turn};

/// A session replays one line of forebears. Only a hand-made one has more.
const MAX_ANCESTORS: usize = 64;

/// What one run repeats of others.
#[derive(Default)]
struct Replay {
    ancestors: BTreeSet<u32>,
    /// The keys of its turns that are another run's.
    turns: HashSet<u64>,
    /// The latest time in the repeated part.
    until: Option<i64>,
    /// The latest such time that is the ancestor's too. Some agents stamp a copy anew.
    old_time: Option<i64>,
}

/// Returns, for each run, whether it repeated another.
pub fn share_out(runs: &mut [Run], roots: &[Option<Root>]) -> Vec<bool> {
    let order = seniority(runs, roots);
    let mut replays = HashMap::<usize, Replay>::new();
    drop_shared_calls(runs, &order, &mut replays);
    find_shared_turns(runs, &order, &mut replays);
    let mut heritage = Heritage::default();
    for &index in &order {
        let Some(replay) = replays.get(&index) else { continue };
        let ancestors = Vec::from_iter(replay.ancestors.iter().copied().take(MAX_ANCESTORS));
        ancestors.iter().for_each(|&ancestor| heritage.learn(ancestor, &runs[ancestor as usize]));
        let is_inherited = |sign| ancestors.iter().any(|&it| heritage.signs.contains(&(it, sign)));
        drop_turns(&mut runs[index], replay, is_inherited);
        drop_moments(&mut runs[index], replay, is_inherited);
    }
    (0..runs.len()).map(|index| replays.contains_key(&index)).collect()
}

/// Sessions from the first to the last, each followed by its sub-agents.
fn seniority(runs: &[Run], roots: &[Option<Root>]) -> Vec<usize> {
    let mut order: Vec<_> = (0..runs.len()).collect();
    order.sort_by(|&a, &b| {
        let rank = |run: &Run| (run.links.parent.is_some(), run.links.is_fork, run.links.started);
        let of_turns = |index: usize| runs[index].turns.iter().filter_map(|turn| turn.timestamp);
        let of_calls = |index: usize| runs[index].calls.iter().map(|call| call.timestamp);
        (rank(&runs[a]).cmp(&rank(&runs[b])))
            .then_with(|| of_turns(a).cmp(of_turns(b)))
            .then_with(|| of_calls(a).cmp(of_calls(b)))
            .then_with(|| runs[a].name.cmp(&runs[b].name))
    });
    let mut places = vec![0; runs.len()];
    order.iter().enumerate().for_each(|(place, &index)| places[index] = place);
    order.sort_by_key(|&at| roots[at].map_or((places[at], 0), |it| (places[it.index], it.depth)));
    order
}

/// Trials are independent, even with replies from a cache, and a conversion is no fork.
fn scope(run: &Run) -> u64 {
    hash(&[run.format.as_bytes(), &run.links.trial.unwrap_or(0).to_le_bytes()])
}

fn drop_shared_calls(runs: &mut [Run], order: &[usize], replays: &mut HashMap<usize, Replay>) {
    let mut owners = HashMap::<u64, u32>::with_capacity(runs.iter().map(|r| r.calls.len()).sum());
    for &index in order {
        let scope = scope(&runs[index]);
        runs[index].calls.retain(|call| {
            let owner = call.origin.map(|it| *owners.entry(it ^ scope).or_insert(index as u32));
            let Some(other) = owner.filter(|&owner| owner as usize != index) else { return true };
            let replay = replays.entry(index).or_default();
            replay.ancestors.insert(other);
            replay.turns.extend(call.turn);
            replay.until = replay.until.max(call.timestamp);
            false
        });
    }
}

fn find_shared_turns(runs: &mut [Run], order: &[usize], replays: &mut HashMap<usize, Replay>) {
    let count = runs.iter().flat_map(|run| &run.turns).filter(|it| it.is_recognisable).count();
    let mut owners = HashMap::<u64, (u32, u32)>::with_capacity(count);
    for &index in order {
        let scope = scope(&runs[index]);
        for position in 0..runs[index].turns.len() {
            let Turn { key, is_recognisable: true, tokens, timestamp, .. } =
                runs[index].turns[position]
            else {
                continue;
            };
            let (owner, at) = *owners.entry(key ^ scope).or_insert((index as u32, position as u32));
            if owner as usize == index {
                continue;
            }
            let first = &mut runs[owner as usize].turns[at as usize];
            first.tokens = first.tokens.max(tokens);
            let replay = replays.entry(index).or_default();
            replay.ancestors.insert(owner);
            replay.turns.insert(key);
            replay.until = replay.until.max(timestamp);
            if first.timestamp == timestamp {
                replay.old_time = replay.old_time.max(timestamp);
            }
        }
    }
}

/// Signs by which a run's turns and moments are known in its forks, though not elsewhere.
#[derive(Default)]
struct Heritage {
    learnt: HashSet<u32>,
    signs: HashSet<(u32, u64)>,
}

impl Heritage {
    fn learn(&mut self, index: u32, run: &Run) {
        if self.learnt.insert(index) {
            let of_turns = run.turns.iter().filter_map(turn_sign);
            let signs = of_turns.chain(run.moments.iter().flat_map(moment_signs));
            self.signs.extend(signs.map(|sign| (index, sign)));
        }
    }
}

fn turn_sign(turn: &Turn) -> Option<u64> {
    let Tokens { input, output, .. } = turn.tokens;
    let [input, output] = [input, output].map(|count| count.unwrap_or(0).to_le_bytes());
    let is_telling = !turn.is_recognisable && turn.tokens != Tokens::default();
    is_telling.then(|| hash(&[&turn.key.to_le_bytes(), &input, &output]))
}

fn moment_signs(moment: &Moment) -> impl Iterator<Item = u64> {
    let by_time = moment.timestamp.map(|time| hash(&[&time.to_le_bytes(), &[moment.what as u8]]));
    // A small key is a mere position.
    by_time.into_iter().chain(Some(moment.key).filter(|&key| key > u64::from(u32::MAX)))
}

fn drop_turns(run: &mut Run, replay: &Replay, is_inherited: impl Fn(u64) -> bool) {
    let cost = |run: &Run| run.turns.iter().filter_map(|turn| turn.cost_usd).sum::<f64>();
    let (tokens_before, cost_before) = (run.tokens_of_turns(), cost(run));
    let with_own_calls: HashSet<_> = run.calls.iter().filter_map(|call| call.turn).collect();
    // What is repeated comes first, so a turn that cannot be known goes with those after it.
    let last = run.turns.iter().rposition(|turn| replay.turns.contains(&turn.key));
    let mut positions = 0..;
    run.turns.retain_mut(|turn| {
        let is_early = positions.next() < last && !turn.is_recognisable && turn.agent.is_none();
        let is_shared = replay.turns.contains(&turn.key);
        if !with_own_calls.contains(&turn.key) {
            return !(is_shared || is_early || turn_sign(turn).is_some_and(&is_inherited));
        }
        // The first session's file ends within this turn, or before its other calls.
        if is_shared {
            (turn.tokens, turn.cost_usd) = (Tokens::default(), None);
        }
        true
    });
    // A total that is less than all the turns' was counted from the fork on.
    if run.totals.input >= tokens_before.input {
        run.totals = run.totals.minus(tokens_before.minus(run.tokens_of_turns()));
    }
    if let Some(stated) = run.cost_usd.filter(|&stated| stated > cost_before - 1e-9) {
        run.cost_usd = Some((stated - cost_before + cost(run)).max(0.0));
    }
}

/// Keeps the prompts that the run's own work serves, and what happened since the fork.
fn drop_moments(run: &mut Run, replay: &Replay, is_inherited: impl Fn(u64) -> bool) {
    let of_turns = run.turns.iter().map(|turn| turn.prompt);
    let served: HashSet<_> = of_turns.chain(run.calls.iter().map(|it| it.prompt)).collect();
    let mut has_begun = false;
    run.moments.retain(|moment| {
        let is_served = served.contains(&Some(moment.key));
        has_begun |= is_served;
        let is_late = has_begun || replay.until.is_some() && moment.timestamp > replay.until;
        is_served || is_late && !moment_signs(moment).any(&is_inherited)
    });
    if run.started <= replay.old_time {
        run.started = None;
    }
}
