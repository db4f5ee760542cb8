//! Check, change, check: failure, diagnostic and productive loops.
//!
//! A lap leads from one round of checks to the next. Whole rounds are compared, or a build that
//! passes would hide the test after it that still fails.

use super::record::{Kind, Record};
use super::step::{Step, role};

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
}

impl Round {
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
        self.is_judged |= is_judged;
    }
}

#[derive(Default)]
pub struct Repairs {
    /// The round that the open lap starts from.
    before: Option<Round>,
    /// `None` from a change to the next check.
    current: Option<Round>,
    /// One past the latest step that read or searched.
    read_until: u32,
    /// The same, as it stood at the latest change.
    read_before_change: u32,
    /// The episode of the latest lap.
    latest: Option<usize>,
}

impl Repairs {
    /// Returns the failure episode, if this step is a check that fails as it did before a change.
    #[inline]
    pub fn observe(&mut self, step: Step, at: u32, record: &mut Record) -> Option<usize> {
        let reads = step.has(role::EXPLORE | role::SEARCH | role::KNOWLEDGE);
        self.read_until = self.read_until.max(u32::from(reads) * (at + 1));
        if step.has(role::CHECK) {
            return self.check(step, at, record);
        }
        if step.is_change() {
            self.end_round(record);
            self.read_before_change = self.read_until;
        }
        None
    }

    fn check(&mut self, step: Step, at: u32, record: &mut Record) -> Option<usize> {
        // Lacking a signature the call stands in for it, and lacking that the state.
        let call = if step.call == 0 { u32::from(step.state) + 1 } else { step.call };
        let error =
            step.failed().then_some(if step.signature == 0 { call } else { step.signature });
        self.current.get_or_insert_default().add(call, error, step.is_judged(), at);
        let error = error?;
        let before = self.before.take_if(|before| before.errors.contains(&error))?;
        Some(self.add_lap(Kind::Failure, before.anchor, at, record))
    }

    pub fn end_round(&mut self, record: &mut Record) {
        let Some(round) = self.current.take() else { return };
        if let Some(before) = self.before.replace(round) {
            let looked = self.read_before_change > before.anchor + 1;
            let is_diagnostic = before.has_failed() & looked & round.is_judged;
            let kind = if is_diagnostic { Kind::Diagnostic } else { Kind::Productive };
            self.add_lap(kind, before.anchor, round.anchor, record);
        }
    }

    fn add_lap(&mut self, kind: Kind, from: u32, to: u32, record: &mut Record) -> usize {
        let continued = self.latest.filter(|&latest| record.episodes[latest].kind == kind);
        let episode = continued.unwrap_or_else(|| record.begin(kind, from));
        // The check that sets a loop off would have run anyway, so it is not one of its steps.
        record.extend(episode, from + 1..=to, record.episodes[episode].laps + 1);
        *self.latest.insert(episode)
    }
}
