//! Follows a call that went wrong until the agent recovers, or moves on.

use std::ops::Range;

use markov_archive::flags;

use super::calls::Calls;
use super::episode::{Episode, Way};
use super::missing::is_test_verdict;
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
    let program = calls.program(start);
    // A program that the taxonomy does not know may well be the project's own check.
    let may_check = !calls.has_role(start, !role::CHECK);
    let step = |at: usize| (at - span.start) as u32;
    let (mut latest, mut failures, mut first_change) = (start, 1_u64, None);
    let mut ending = None;
    for at in start + 1..span.end.min(start + 64) {
        let is_far = at - latest > if may_check { REACH } else { NEAR };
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
        if is_like && (has_run(calls, at) || (first_change.is_some() && calls.has_failed(at))) {
            ending = Some(at);
            break;
        }
        if calls.has_changed(at) {
            if !may_check {
                break;
            }
            first_change.get_or_insert(at);
        }
    }

    let near = ending.filter(|&at| at - latest <= NEAR && first_change.is_none());
    let (way, last) = match (first_change, near) {
        (Some(change), _) => {
            let again = ending.filter(|&at| calls.program(at) == program);
            let way = Way::Changed { step: step(change), is_tried_again: again.is_some() };
            (way, again.unwrap_or(latest.max(change)))
        }
        (None, Some(at)) => (way_out(calls, latest, at), at),
        (None, None) => (Way::Nothing, latest),
    };
    // After an empty search only that step is sure to be lost. Other errors keep their own steps.
    let is_detour = near.is_some() && !calls.is_empty(start);
    let is_lost =
        |&at: &usize| is_detour && !calls.share_a_turn(start, at) && !calls.has_failed(at);
    let wasted =
        (start..last).filter(is_lost).fold(failures, |steps, at| steps | 1 << (at - start));
    Episode { run: run as u32, first: step(start), last: step(last), failures, wasted, way }
}

/// Tests that run and fail have got past whatever kept them from running.
fn has_run(calls: &Calls<'_>, at: usize) -> bool {
    !calls.is_amiss(at) || (calls.signature(at) != 0 && is_test_verdict(&calls.error(at)))
}

/// Another program can do the job of a check, a change or a search. Reading is too wide a word.
fn stands_in(calls: &Calls<'_>, failed: usize, at: usize) -> bool {
    calls.state(at) == calls.state(failed)
        && calls.has_role(at, role::CHECK | role::CHANGE | role::SEARCH)
}

fn way_out(calls: &Calls<'_>, failed: usize, worked: usize) -> Way {
    let is_help = |&at: &usize| {
        !calls.is_amiss(at)
            && !calls.share_a_turn(failed, at)
            && !calls.is_musing(calls.program(at))
    };
    let (help, is_change) =
        ((failed + 1..worked).rfind(is_help), calls.has_role(failed, role::CHANGE));
    // The input of an edit may be no more than its path, so equal inputs are not equal calls.
    let is_same = !is_change && calls.hash(worked) != 0 && calls.hash(worked) == calls.hash(failed);
    let is_other = calls.program(worked) != calls.program(failed);
    match help {
        Some(help) if is_change || !is_other => Way::After(calls.program(help)),
        _ if is_other => Way::Instead(calls.program(worked)),
        _ if is_same => Way::Again,
        _ => Way::Reworded,
    }
}
