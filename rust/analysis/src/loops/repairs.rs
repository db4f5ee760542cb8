//! Check, change, check: failure, diagnostic and productive loops.
//!
//! A lap leads from one round of checks to the next. Whole rounds are compared, or a build that
//! passes would hide the test after it that still fails.

use super::bits::{Follower, Latest, before, each};
use super::episodes::{LoopKind, LoopRecord};
use super::stretch::Stretch;

/// How many of a round's latest failures are remembered.
const FAILURES: usize = 4;

/// Checks with no change between them.
#[derive(Clone, Copy, Default)]
struct Round {
    /// The calls that failed and have not passed since, and what each failed with; else zero.
    calls: [u32; FAILURES],
    errors: [u32; FAILURES],
    is_judged: bool,
    /// Where laps meet: the last failed check while any failure stands, else the last check.
    anchor: u32,
    checks: u32,
    /// The output of its last check if that is open-ended, else zero; and that check's step.
    last_words: (u32, u32),
}

impl Round {
    #[inline]
    fn has_failed(&self) -> bool {
        self.errors != [0; FAILURES]
    }

    fn add(&mut self, call: u32, error: Option<u32>, is_judged: bool, at: u32) {
        if is_judged {
            for (failed, error) in self.calls.iter().zip(&mut self.errors) {
                *error *= u32::from(*failed != call);
            }
        }
        if let Some(error) = error {
            let free = self.errors.iter().position(|&error| error == 0).unwrap_or_else(|| {
                self.calls.rotate_left(1);
                self.errors.rotate_left(1);
                FAILURES - 1
            });
            (self.calls[free], self.errors[free]) = (call, error);
        }
        if error.is_some() || !self.has_failed() {
            self.anchor = at;
        }
    }
}

#[derive(Default)]
pub struct Repairs {
    /// The round that the open lap starts from.
    before: Option<Round>,
    /// `None` from a change to the next check.
    current: Option<Round>,
    round_ends: Follower,
    reads: Latest,
    /// One past the latest read or search that a change has followed, as of the round's start.
    read_until: u32,
    /// The same, as of the end of the latest stretch.
    read_until_so_far: u32,
    /// The episode of the latest lap.
    pub latest: Option<usize>,
}

impl Repairs {
    #[inline]
    pub fn observe(&mut self, steps: &Stretch<'_>, record: &mut LoopRecord) {
        let mut checks = steps.checks;
        for end in each(self.round_ends.follow(checks, checks | steps.changes) & steps.changes) {
            self.add_checks(steps, checks & before(end), record);
            self.end_round(record);
            checks &= !before(end);
        }
        self.add_checks(steps, checks, record);
        self.read_until_so_far = self.read_until(steps, steps.len);
        self.reads.add(reads(steps), steps.first);
    }

    #[inline]
    fn read_until(&self, steps: &Stretch<'_>, place: u32) -> u32 {
        let changes = steps.changes & before(place);
        let at_change =
            self.reads.with(reads(steps) & before(64 - changes.leading_zeros()), steps.first);
        if changes == 0 { self.read_until_so_far } else { at_change }
    }

    /// `checks` have no change between them.
    #[inline(always)]
    fn add_checks(&mut self, steps: &Stretch<'_>, checks: u64, record: &mut LoopRecord) {
        if checks == 0 {
            return;
        }
        self.read_until = self.read_until(steps, checks.trailing_zeros());
        if checks & steps.open_ended != 0 {
            self.compare_words(steps, checks, record);
        }
        let (round, last) = (self.current.get_or_insert_default(), checks.ilog2());
        let is_open_ended = (steps.open_ended >> last & 1) as u32;
        round.last_words = (is_open_ended * steps.of.outputs[last as usize], steps.first + last);
        round.checks += checks.count_ones();
        round.is_judged |= checks & steps.judged != 0;
        if (checks & steps.failed == 0) & !round.has_failed() {
            round.anchor = steps.first + last;
        } else {
            each(checks).for_each(|place| self.add_check(steps, place, record));
        }
    }

    /// The agent read a script's output, changed something, and went straight back to the script,
    /// which says the same. One that is run again later, among others, guards against regressions.
    fn compare_words(&mut self, steps: &Stretch<'_>, checks: u64, record: &mut LoopRecord) {
        let Some(Round { last_words: (words, from), checks: count, .. }) = self.before else {
            return;
        };
        let earlier = self.current.map_or(0, |round| round.checks);
        for (place, number) in each(checks).zip(earlier + 1..) {
            let is_same =
                steps.open_ended >> place & 1 != 0 && steps.of.outputs[place as usize] == words;
            if is_same && (number == 1 || number == count) {
                self.before = None;
                return self.add_lap(LoopKind::Failure, from, steps.first + place, record);
            }
        }
    }

    fn add_check(&mut self, steps: &Stretch<'_>, place: u32, record: &mut LoopRecord) {
        let (of, at) = (steps.of, place as usize);
        // Lacking a signature the output stands in for it, then the call, and then the state.
        let call = if of.calls[at] == 0 { u32::from(of.states[at]) + 1 } else { of.calls[at] };
        let signature =
            [of.signatures[at], of.outputs[at]].into_iter().find(|&it| it != 0).unwrap_or(call);
        let error = (steps.failed >> place & 1 != 0).then_some(signature);
        let (is_judged, step) = (steps.judged >> place & 1 != 0, steps.first + place);
        self.current.get_or_insert_default().add(call, error, is_judged, step);
        let recurs = |before: &mut Round| error.is_some_and(|error| before.errors.contains(&error));
        if let Some(before) = self.before.take_if(recurs) {
            self.add_lap(LoopKind::Failure, before.anchor, step, record);
        }
    }

    #[inline]
    pub fn end_round(&mut self, record: &mut LoopRecord) {
        let Some(round) = self.current.take() else { return };
        if let Some(before) = self.before.replace(round) {
            let looked = self.read_until > before.anchor + 1;
            let is_diagnostic = before.has_failed() & looked & round.is_judged;
            let kind = if is_diagnostic { LoopKind::Diagnostic } else { LoopKind::Productive };
            self.add_lap(kind, before.anchor, round.anchor, record);
        }
    }

    #[inline]
    fn add_lap(&mut self, kind: LoopKind, from: u32, to: u32, record: &mut LoopRecord) {
        let continued = self.latest.filter(|&latest| record.episodes[latest].kind == kind);
        let episode = continued.unwrap_or_else(|| record.begin(kind, from));
        // The check that sets a loop off would have run anyway, so it is not one of its steps.
        record.extend(episode, (from + 1, to), record.episodes[episode].laps + 1);
        self.latest = Some(episode);
    }
}

#[inline]
fn reads(steps: &Stretch<'_>) -> u64 {
    steps.explores | steps.searches | steps.consults
}
