//! Replies that the harness refused. They were paid for, and made no call.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use markov_archive::TurnRef;
use markov_base::{Result, Workers};

use super::calls::Calls;
use super::episode::{Episode, Way, recur};
use super::topic::{Candidate, Story, Topic, key};
use crate::view::RunRef;

const MOST_COMPLAINTS: usize = 3;

/// The main agent's refused replies, each with the harness's complaint.
fn refused<'a>(calls: &Calls<'a>, run: RunRef<'_>) -> impl Iterator<Item = (&'a str, TurnRef<'a>)> {
    let turns = calls.turns.map(|turns| turns.of_run(run.row())).into_iter().flatten();
    let own =
        turns.filter(|it| it.text("kind") == Some("rejected") && it.text("agent_id").is_none());
    own.map(|turn| (turn.text("rejection").unwrap_or_default(), turn))
}

pub fn count(calls: &Calls<'_>, run: RunRef<'_>, complaint: u32) -> usize {
    refused(calls, run).filter(|it| key(it.0) == complaint).count()
}

pub fn find(calls: &Calls<'_>, workers: &Workers<'_>) -> Result<Vec<Candidate>> {
    if calls.turns.is_none() {
        return Ok(Vec::new());
    }
    let view = calls.view;
    let parts = workers.map(view.parts(), |part| {
        let runs = part.clone().zip(view.runs_in(part));
        let found = runs.flat_map(|(at, run)| {
            refused(calls, run).map(move |(complaint, turn)| {
                (complaint, episode(calls, at, run, turn), view.turn_price(turn))
            })
        });
        Ok(found.collect::<Vec<_>>())
    })?;
    let mut by_complaint = BTreeMap::<_, (Vec<_>, Vec<_>)>::new();
    for (complaint, episode, price) in parts.into_iter().flatten() {
        by_complaint.entry(complaint).or_default().extend([(episode, price)]);
    }
    let mut found: Vec<_> = by_complaint.into_iter().filter(|it| recur(view, &it.1.0)).collect();
    found.sort_by_key(|it| Reverse(it.1.0.len()));
    let candidates =
        found.into_iter().take(MOST_COMPLAINTS).map(|(complaint, (episodes, prices))| {
            let error = Some(complaint.to_owned()).filter(|it| !it.is_empty());
            let story = Story { error, ..Story::default() };
            let candidate = Candidate::new(Topic::Refusal(key(complaint)), story, episodes);
            Candidate { reply_prices: Some(prices), ..candidate }
        });
    Ok(candidates.collect())
}

/// The steps on either side of the reply.
fn episode(calls: &Calls<'_>, at: usize, run: RunRef<'_>, turn: TurnRef<'_>) -> Episode {
    let number = turn.whole("turn");
    let earlier = run.span().take_while(|&at| calls.turn(at).map(i64::from) < number).count();
    let (first, last) = (earlier.saturating_sub(1), earlier.min(run.span().len().max(1) - 1));
    let (run, first, last) = (at as u32, first as u32, last as u32);
    Episode { run, first, last, failures: 0, wasted: 0, way: Way::Nothing }
}
