//! Pairs the steps of two runs: the longest series of states that they share.

use std::ops::Range;

use markov_archive::Events;

/// Longer runs are aligned a window at a time, so that memory stays bounded.
const WINDOW: usize = 2048;

/// A state, and the hash of the call, which is zero if unknown.
type Step = (u16, u32);

pub fn aligned(events: &Events, runs: [Range<usize>; 2]) -> Vec<(usize, usize)> {
    let step = |at: usize| (events.states[at], events.calls.get(at).copied().unwrap_or(0));
    let [left, right] = runs.map(|span| Vec::from_iter(span.map(step)));
    matches(&left, &right, WINDOW)
}

fn matches(left: &[Step], right: &[Step], window: usize) -> Vec<(usize, usize)> {
    let (mut all, mut at) = (Vec::new(), (0, 0));
    while at.0 < left.len() && at.1 < right.len() {
        let (a, b) = (&left[at.0..], &right[at.1..]);
        let is_last = a.len().max(b.len()) <= window;
        let mut found = best(&a[..a.len().min(window)], &b[..b.len().min(window)]);
        // What lies beyond the window could change the later matches.
        found.retain(|&(i, j)| is_last || i.max(j) < window / 2);
        let passed = found.last().map_or((window / 2, window / 2), |&(i, j)| (i + 1, j + 1));
        all.extend(found.into_iter().map(|(i, j)| (at.0 + i, at.1 + j)));
        if is_last {
            break;
        }
        at = (at.0 + passed.0, at.1 + passed.1);
    }
    all
}

/// The very same call is worth more than two others of its state.
fn worth(a: Step, b: Step) -> u16 {
    match (a.0 == b.0, a.1 == b.1 && a.1 != 0) {
        (false, _) => 0,
        (true, false) => 2,
        (true, true) => 5,
    }
}

/// Of equally good alignments, the one that matches earliest.
fn best(left: &[Step], right: &[Step]) -> Vec<(usize, usize)> {
    let width = right.len() + 1;
    let mut rest = vec![0u16; (left.len() + 1) * width];
    for (i, &a) in left.iter().enumerate().rev() {
        for (j, &b) in right.iter().enumerate().rev() {
            let at = i * width + j;
            rest[at] = (worth(a, b) + rest[at + width + 1]).max(rest[at + 1]).max(rest[at + width]);
        }
    }
    let (mut found, mut i, mut j) = (Vec::new(), 0, 0);
    while i < left.len() && j < right.len() {
        let (at, gain) = (i * width + j, worth(left[i], right[j]));
        if rest[at] == gain + rest[at + width + 1] {
            found.extend((gain > 0).then_some((i, j)));
            (i, j) = (i + 1, j + 1);
        } else if rest[at] == rest[at + width] {
            i += 1;
        } else {
            j += 1;
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps(states: &str) -> Vec<Step> {
        states.bytes().map(|state| (state.into(), 0)).collect()
    }

    #[test]
    fn a_detour_is_left_unmatched() {
        assert_eq!(matches(&steps("RET"), &steps("RSSET"), 8), [(0, 0), (1, 3), (2, 4)]);
    }

    #[test]
    fn the_same_call_wins_over_an_earlier_one_of_its_state() {
        assert_eq!(matches(&[(1, 7)], &[(1, 5), (1, 7)], 8), [(0, 1)]);
    }

    #[test]
    fn windows_join_up() {
        let (left, right) = (steps(&"RET".repeat(20)), steps(&format!("S{}", "RET".repeat(20))));
        assert_eq!(matches(&left, &right, 8), Vec::from_iter((0..60).map(|at| (at, at + 1))));
    }
}
