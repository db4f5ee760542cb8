//! Sequences of programs so fixed that one tool could do them in one turn.

use std::cmp::Reverse;

use markov_archive::flags;
use markov_base::{Result, Workers};

use super::calls::Calls;
use super::census::Census;
use super::episode::{Episode, Way, recur};
use super::errors::most;
use super::topic::{Candidate, Story, Topic};
use crate::loops::bits::before;

/// Pairs are counted among so many of the busiest programs, and one more place stands for the rest.
const BUSIEST: usize = 127;
const FEWEST_TIMES: u64 = 10;
/// The share of the first program's successes that the second must follow.
const LEAST_SHARE: f64 = 0.6;
/// That share over the second's share of all steps, or it is only the commonest thing to do.
const LEAST_LIFT: f64 = 1.5;
/// Of all steps. A new tool is not worth building for less.
const LEAST_SAVED: f64 = 0.01;
const LONGEST: usize = 4;
const TESTED: usize = 12;

/// Whether a tool could have gone on from this call to the next, and so saved a turn.
#[inline(always)]
pub fn leads_on(calls: &Calls<'_>, at: usize, end: usize) -> bool {
    let next = at + 1;
    // A run's last call hands in the work, and no tool is to decide that.
    if next + 1 >= end || calls.is_amiss(at) || calls.has_flag(next, flags::AFTER_PROMPT) {
        return false;
    }
    let is_own_turn = !calls.share_a_turn(at, next)
        && (!calls.share_a_turn(next, next + 1) || calls.program(next) == calls.program(next + 1));
    // Between looking and changing, and between changing and checking, lies a decision.
    let is_alike = calls.is_edit(at) == calls.is_edit(next);
    is_own_turn & is_alike & !calls.has_flag(next, flags::POLLING)
}

/// How often each pair of different programs is met, by their places in the census.
fn pairs(
    calls: &Calls<'_>,
    census: &Census,
    workers: &Workers<'_>,
    counts_at: impl Fn(usize, usize) -> bool + Sync,
) -> Result<Vec<(u64, usize, usize)>> {
    const WIDTH: usize = BUSIEST + 1;
    let mut places = vec![BUSIEST as u8; calls.program_names.len()];
    let busiest = census.programs.len().min(BUSIEST);
    (0..busiest).for_each(|place| places[census.programs[place].0 as usize] = place as u8);
    let place = |program: u32| usize::from(places[program as usize]);
    let start = || vec![0_u32; WIDTH * WIDTH];
    let (_, counts) = workers.map_with(calls.view.parts(), start, |counts, part| {
        for (_, span) in calls.spans(part) {
            for (at, pair) in span.clone().zip(calls.programs(span.clone()).windows(2)) {
                counts[place(pair[0]) * WIDTH + place(pair[1])] +=
                    u32::from(counts_at(at, span.end));
            }
        }
        Ok(())
    })?;
    let doers: Vec<_> =
        (0..busiest).filter(|&at| !calls.is_musing(census.programs[at].0)).collect();
    let all = doers.iter().flat_map(|&first| doers.iter().map(move |&second| (first, second)));
    let counted = all.filter(|(first, second)| first != second).map(|(first, second)| {
        (counts.iter().map(|it| u64::from(it[first * WIDTH + second])).sum(), first, second)
    });
    Ok(counted.filter(|it| it.0 >= FEWEST_TIMES).collect())
}

pub fn commonest(calls: &Calls<'_>, census: &Census, workers: &Workers<'_>) -> Result<Vec<Topic>> {
    let code = |place: usize| census.programs[place].0;
    let pairs = pairs(calls, census, workers, |at, end| leads_on(calls, at, end))?.into_iter();
    Ok(most(pairs.map(|(times, a, b)| (times, Topic::Routine(code(a), code(b)))).collect(), TESTED))
}

pub fn find(calls: &Calls<'_>, census: &Census, workers: &Workers<'_>) -> Result<Vec<Candidate>> {
    let steps: u64 = census.programs.iter().map(|it| it.1.calls).sum();
    let fewest_steps = (LEAST_SAVED * steps as f64).ceil() as u64;
    let is_fixed = |&(times, first, second): &(u64, usize, usize)| {
        let share = times as f64 / census.programs[first].1.succeeded() as f64;
        let usual = census.programs[second].1.calls as f64 / steps as f64;
        times >= fewest_steps && share >= LEAST_SHARE && share >= LEAST_LIFT * usual
    };
    // Counting every pair is several times quicker, and can only count too many.
    if !pairs(calls, census, workers, |_, _| true)?.iter().any(is_fixed) {
        return Ok(Vec::new());
    }
    let mut fixed = pairs(calls, census, workers, |at, end| leads_on(calls, at, end))?;
    fixed.retain(is_fixed);
    fixed.sort_unstable_by_key(|&(times, first, _)| (Reverse(times), first));
    let chains = fixed.iter().map(|&(_, first, second)| {
        let mut chain = vec![first, second];
        while let Some(&(.., next)) = fixed.iter().find(|it| Some(&it.1) == chain.last()) {
            if chain.contains(&next) || chain.len() == LONGEST {
                break;
            }
            chain.push(next);
        }
        chain
    });
    let mut found = Vec::new();
    for chain in chains.take(TESTED) {
        let codes: Vec<_> = chain.iter().map(|&place| census.programs[place].0).collect();
        let episodes = episodes(calls, &codes, workers)?;
        let story = Story {
            programs: codes.iter().map(|&code| calls.name(code)).collect(),
            out_of: Some(census.programs[chain[0]].1.succeeded()),
            ..Story::default()
        };
        if recur(calls.view, &episodes) {
            let candidate = Candidate::new(Topic::Routine(codes[0], codes[1]), story, episodes);
            found.push(Candidate { fewest_steps, ..candidate });
        }
    }
    // A longer one takes its steps before a part of it does.
    found.sort_by_cached_key(|it| Reverse(it.wasted()));
    Ok(found)
}

/// Wherever the first two programs follow each other, with as many of the rest as do too.
fn episodes(calls: &Calls<'_>, codes: &[u32], workers: &Workers<'_>) -> Result<Vec<Episode>> {
    let parts = workers.map(calls.view.parts(), |part| {
        let mut found = Vec::new();
        for (run, span) in calls.spans(part) {
            let pairs = span.clone().zip(calls.programs(span.clone()).windows(2));
            for (start, _) in pairs.filter(|(_, pair)| pair[..2] == codes[..2]) {
                let follows = |&(at, &code): &(usize, &u32)| {
                    leads_on(calls, at, span.end) && calls.program(at + 1) == code
                };
                let saved = (start..).zip(&codes[1..]).take_while(follows).count() as u32;
                if saved > 0 {
                    let (run, first) = (run as u32, (start - span.start) as u32);
                    let (last, wasted) = (first + saved, before(saved) << 1);
                    found.push(Episode {
                        run,
                        first,
                        last,
                        failures: 0,
                        wasted,
                        way: Way::Nothing,
                    });
                }
            }
        }
        Ok(found)
    })?;
    Ok(parts.concat())
}
