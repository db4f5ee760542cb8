//! Follows a call that went wrong until the agent recovers, or moves on.

use std::ops::Range;

use markov_archive::flags;

use super::calls::Calls;
use super::recovery::Way;
use super::topic::Episode;
use crate::loops::bits::before;
use crate::loops::role;

/// How far past the latest failure to look for what became of it.
const REACH: usize = 15;
/// A success that comes later than this is other work, and the steps before it are not lost.
const NEAR: usize = 6;

/// The episode that begins at `start`. `is_again` tells the calls that go wrong in the same way.
pub fn follow(
    calls: &Calls<'_>,
    (run, span): (usize, &Range<usize>),
    start: usize,
    is_again: impl Fn(usize) -> bool,
) -> Episode {
    let (program, is_check) = (calls.program(start), calls.has_role(start, role::CHECK));
    let step = |at: usize| (at - span.start) as u32;
    let (mut latest, mut failures, mut first_change) = (start, 1_u64, None);
    let mut ending = None;
    for at in start + 1..span.end.min(start + 64) {
        let is_far = at - latest > if is_check { REACH } else { NEAR };
        if is_far || calls.has_flag(at, flags::AFTER_PROMPT) {
            break;
        }
        if is_again(at) {
            (latest, failures) = (at, failures | 1 << (at - start));
            continue;
        }
        // What was asked for in the same turn is no answer to the failure.
        if calls.share_a_turn(latest, at) {
            continue;
        }
        let is_like = calls.program(at) == program || stands_in(calls, start, at);
        if is_like && (!calls.is_amiss(at) || (first_change.is_some() && calls.has_failed(at))) {
            ending = Some(at);
            break;
        }
        if calls.has_changed(at) {
            if !is_check {
                break;
            }
            first_change.get_or_insert(at);
        }
    }

    let near = ending.filter(|&at| at - latest <= NEAR && !calls.is_amiss(at));
    let (way, last) = match (first_change, near) {
        (Some(change), _) => {
            let is_tried_again = ending.is_some_and(|at| calls.program(at) == program);
            (Way::Changed { step: step(change), is_tried_again }, ending.unwrap_or(latest))
        }
        (None, Some(at)) => (way_out(calls, latest, at), at),
        (None, None) => (Way::Nothing, latest),
    };
    // A search that comes back empty is the only step that is sure to be lost.
    let is_detour = first_change.is_none() && near.is_some() && !calls.is_empty(start);
    let detour = (start..last).filter(|&at| is_detour && !calls.share_a_turn(start, at));
    let wasted = detour.fold(failures, |steps, at| steps | 1 << (at - start));
    let (first, times) = (step(start), failures.count_ones() as u8);
    debug_assert!(wasted & !before(step(last) - first + 1) == 0);
    Episode { run: run as u32, first, last: step(last), wasted, times, way }
}

/// Another program can do the job of a check, a change or a search. Reading is too wide a word.
fn stands_in(calls: &Calls<'_>, failed: usize, at: usize) -> bool {
    calls.state(at) == calls.state(failed)
        && calls.has_role(at, role::CHECK | role::CHANGE | role::SEARCH)
}

fn way_out(calls: &Calls<'_>, failed: usize, worked: usize) -> Way {
    let is_help = |at: usize| !calls.is_amiss(at) && !calls.share_a_turn(failed, at);
    if calls.program(worked) != calls.program(failed) {
        Way::Instead(calls.program(worked))
    } else if let Some(help) = (failed + 1..worked).rfind(|&at| is_help(at)) {
        Way::After(calls.program(help))
    } else if calls.hash(worked) != 0 && calls.hash(worked) == calls.hash(failed) {
        Way::Again
    } else {
        Way::Reworded
    }
}
