//! A request log repeats the history with each request: the last request stands for them all.

use std::cmp::Reverse;

use hashbrown::{HashMap, HashSet};

use super::joining::unused_key;
use crate::run::Run;
use crate::tokens::{Tokens, add_cost};
use crate::turn::Turn;

pub fn fold(runs: Vec<Run>) -> Vec<Run> {
    let mut by_history = HashMap::<u64, Vec<usize>>::new();
    let mut requests = Vec::new();
    for (index, run) in runs.iter().enumerate() {
        if let Some(&whole) = run.links.history.last() {
            by_history.entry(whole).or_default().push(index);
            requests.push(index);
        }
    }
    if requests.is_empty() {
        return runs;
    }
    requests.sort_by_key(|&at| (Reverse(runs[at].links.history.len()), has_failed(&runs[at])));
    let mut runs: Vec<_> = runs.into_iter().map(Some).collect();
    for index in requests {
        let Some(mut last) = runs[index].take() else { continue };
        let (history, mut earlier) = (std::mem::take(&mut last.links.history), Vec::new());
        for (position, prefix) in history.iter().enumerate() {
            // An equal request is a run of its own, unless it failed and was sent again.
            let is_earlier = |run: &mut Run| position + 1 < history.len() || has_failed(run);
            let equal = by_history.remove(prefix).into_iter().flatten();
            earlier.extend(equal.filter_map(|other| runs[other].take_if(is_earlier)));
        }
        // The requests of a compressed twin are not paid for twice.
        earlier.retain(|run| run.file.extension() == last.file.extension());
        add_responses(&mut last, earlier);
        runs[index] = Some(last);
    }
    runs.into_iter().flatten().collect()
}

fn has_failed(request: &Run) -> bool {
    request.exit_status.is_some() && request.turns.len() <= request.links.turns_in_history
}

/// Gives each reply in the history of `last` the figures of the response that it came in.
fn add_responses(last: &mut Run, earlier: Vec<Run>) {
    let states_totals = earlier.iter().chain([&*last]).any(|run| run.totals != Tokens::default());
    let mut totals = last.tokens();
    let (mut answered, mut extra) = (HashSet::new(), Vec::<(usize, Turn)>::new());
    // Of several responses to one request, the latest is the one that the client kept.
    for mut request in earlier.into_iter().rev() {
        totals = totals.plus(request.tokens());
        add_cost(&mut last.cost_usd, request.cost_usd);
        let position = request.links.turns_in_history;
        for mut turn in request.turns.drain(..).skip(position) {
            let is_free = position < last.links.turns_in_history && answered.insert(position);
            match last.turns.get_mut(position).filter(|_| is_free) {
                Some(reply) => {
                    reply.tokens = turn.tokens.or(reply.tokens);
                    reply.cost_usd = turn.cost_usd.or(reply.cost_usd);
                    reply.timestamp = turn.timestamp.or(reply.timestamp);
                    reply.model = turn.model.or(reply.model.take());
                }
                None => {
                    turn.key = unused_key(turn.key, extra.len());
                    (turn.prompt_chars, turn.follows_compaction) = (None, false);
                    extra.push((position, turn));
                }
            }
        }
    }
    if states_totals {
        last.totals = totals;
    }
    let times: HashMap<_, _> = last.turns.iter().map(|turn| (turn.key, turn.timestamp)).collect();
    for call in &mut last.calls {
        call.timestamp = call.timestamp.or_else(|| *times.get(&call.turn?)?);
    }
    if !extra.is_empty() {
        let mut all: Vec<_> = last.turns.drain(..).enumerate().chain(extra).collect();
        all.sort_by_key(|(position, _)| *position);
        last.turns.extend(all.into_iter().map(|(_, turn)| turn));
    }
}
