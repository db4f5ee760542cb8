//! The counts of one run from which the signals are made.

use crate::loops::bits::{Follower, before, each};
use crate::loops::stretch::Stretch;

/// A struct of counters, which can also be listed by name.
macro_rules! counts {
    ($(#[$about:meta])* $name:ident: $count:ty, $($(#[$doc:meta])* $field:ident,)*) => {
        $(#[$about])*
        #[derive(Default)]
        pub struct $name {
            $($(#[$doc])* pub $field: $count,)*
        }

        impl $name {
            pub const NAMES: &[&str] = &[$(stringify!($field)),*];

            #[inline]
            pub fn values(&self) -> [$count; Self::NAMES.len()] {
                [$(self.$field),*]
            }
        }
    };
}

pub(super) use counts;

counts! {
    Profile: u32,
    search_steps,
    search_entries,
    explore_steps,
    explore_entries,
    knowledge_steps,
    errors,
    /// Steps of which it is known whether they failed.
    judged_steps,
    checks,
    judged_checks,
    /// All of the run's steps, if it changes nothing.
    steps_before_change,
    /// The steps since the last check, if a change is among them.
    unverified_steps,
    /// Changes that answer a failed round: one whose last check failed.
    fix_laps,
    /// Unbroken series of such laps.
    fix_chains,
    /// In laps from a failed round to another.
    wasted_steps,
    /// The laps, and the steps since, of a series that is still failing when the run ends.
    final_laps,
    final_steps,
}

/// Makes a [`Profile`], a stretch at a time.
#[derive(Default)]
pub struct Profiler {
    profile: Profile,
    steps: u32,
    /// Whether the latest step searched, and whether it explored, as the lowest bit.
    previous: [u64; 2],
    round_ends: Follower,
    last_check: u32,
    /// The latest check failed.
    is_failing: bool,
    /// The last check of the round before, if it failed.
    failed_before: Option<u32>,
    chain: FixSeries,
    longest: FixSeries,
}

/// A series of fix laps.
#[derive(Clone, Copy, Default)]
pub struct FixSeries {
    pub first: u32,
    pub last: u32,
    pub laps: u32,
}

impl Profiler {
    #[inline]
    pub fn observe(&mut self, steps: &Stretch<'_>) {
        let (profile, [searched, explored]) = (&mut self.profile, self.previous);
        let entries =
            |set: u64, previous: u64| (set & (steps.prompts | !(set << 1 | previous))).count_ones();
        self.previous = [steps.searches >> (steps.len - 1), steps.explores >> (steps.len - 1)];
        profile.search_steps += steps.searches.count_ones();
        profile.search_entries += entries(steps.searches, searched);
        profile.explore_steps += steps.explores.count_ones();
        profile.explore_entries += entries(steps.explores, explored);
        profile.knowledge_steps += steps.consults.count_ones();
        profile.errors += steps.failed.count_ones();
        profile.judged_steps += steps.judged.count_ones();
        profile.checks += steps.checks.count_ones();
        profile.judged_checks += (steps.checks & steps.judged).count_ones();
        if profile.steps_before_change == self.steps {
            profile.steps_before_change += steps.changes.trailing_zeros().min(steps.len);
        }
        self.steps += steps.len;
        steps.each_part(|part, is_prompted| {
            if is_prompted {
                self.end_series();
            }
            self.follow_rounds(part);
        });
    }

    /// Changes that the user asks for answer no check.
    fn end_series(&mut self) {
        if self.round_ends.is_waiting {
            self.end_round();
        }
        (self.failed_before, self.is_failing, self.chain.laps) = (None, false, 0);
    }

    #[inline]
    fn follow_rounds(&mut self, steps: &Stretch<'_>) {
        let stops = steps.checks | steps.changes;
        let round_ends = self.round_ends.follow(steps.checks, stops) & steps.changes;
        if (steps.checks & steps.failed != 0) | self.is_failing | (self.chain.laps > 0) {
            for place in each(round_ends) {
                self.note_checks(steps, steps.checks & before(place));
                self.end_round();
                self.answer_round(steps.first + place);
            }
        }
        self.note_checks(steps, steps.checks);
    }

    #[inline]
    fn note_checks(&mut self, steps: &Stretch<'_>, checks: u64) {
        if let Some(last) = checks.checked_ilog2() {
            (self.last_check, self.is_failing) =
                (steps.first + last, steps.failed >> last & 1 != 0);
        }
    }

    #[inline]
    fn end_round(&mut self) {
        if let Some(before) = self.failed_before.take() {
            self.profile.wasted_steps += u32::from(self.is_failing) * (self.last_check - before);
            self.extend_chain(self.last_check);
        }
    }

    #[inline]
    fn answer_round(&mut self, change: u32) {
        if !self.is_failing {
            self.chain.laps = 0;
            return;
        }
        if self.chain.laps == 0 {
            self.chain.first = self.last_check;
            self.profile.fix_chains += 1;
        }
        self.chain.laps += 1;
        self.profile.fix_laps += 1;
        self.failed_before = Some(self.last_check);
        self.extend_chain(change);
    }

    #[inline]
    fn extend_chain(&mut self, last: u32) {
        self.chain.last = last;
        if self.chain.laps >= self.longest.laps {
            self.longest = self.chain;
        }
    }

    /// The profile, and the longest series of fix laps.
    #[inline]
    pub fn finish(mut self) -> (Profile, FixSeries) {
        if self.round_ends.is_waiting {
            self.end_round();
        } else if self.profile.steps_before_change < self.steps {
            let checked = if self.profile.checks == 0 { 0 } else { self.last_check + 1 };
            self.profile.unverified_steps = self.steps - checked;
        }
        if self.is_failing && self.chain.laps > 0 {
            self.profile.final_laps = self.chain.laps;
            self.profile.final_steps = self.steps - self.chain.first;
        }
        (self.profile, self.longest)
    }
}
