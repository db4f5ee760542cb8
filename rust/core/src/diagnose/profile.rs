//! The counts of one run from which the signals are made.

use crate::loops::{Step, role};

macro_rules! counts {
    ($($(#[$doc:meta])* $field:ident,)*) => {
        #[derive(Default)]
        pub struct Profile {
            $($(#[$doc])* pub $field: u32,)*
        }

        impl Profile {
            pub const NAMES: &[&str] = &[$(stringify!($field)),*];

            pub fn values(&self) -> impl Iterator<Item = u32> {
                [$(self.$field),*].into_iter()
            }
        }
    };
}

counts! {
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

/// Makes a [`Profile`], a step at a time.
#[derive(Default)]
pub struct Profiler {
    profile: Profile,
    steps: u32,
    previous_roles: u8,
    has_changed: bool,
    /// There has been a change since the latest check.
    is_unchecked: bool,
    last_check: u32,
    /// The latest check failed.
    is_failing: bool,
    /// The last check of the round before, if it failed.
    failed_before: Option<u32>,
    chain: Chain,
    longest: Chain,
}

/// A series of fix laps.
#[derive(Clone, Copy, Default)]
pub struct Chain {
    pub first: u32,
    pub last: u32,
    pub laps: u32,
}

impl Profiler {
    #[inline]
    pub fn observe(&mut self, step: Step) {
        let (profile, at) = (&mut self.profile, self.steps);
        let entered = step.roles & !self.previous_roles;
        profile.search_steps += u32::from(step.has(role::SEARCH));
        profile.search_entries += u32::from(entered & role::SEARCH != 0);
        profile.explore_steps += u32::from(step.has(role::EXPLORE));
        profile.explore_entries += u32::from(entered & role::EXPLORE != 0);
        profile.knowledge_steps += u32::from(step.has(role::KNOWLEDGE));
        profile.errors += u32::from(step.failed());
        profile.judged_steps += u32::from(step.is_judged());
        (self.previous_roles, self.steps) = (step.roles, at + 1);
        if step.has(role::CHECK) {
            profile.checks += 1;
            profile.judged_checks += u32::from(step.is_judged());
            (self.last_check, self.is_failing, self.is_unchecked) = (at, step.failed(), false);
        } else if step.is_change() && !self.is_unchecked {
            if !self.has_changed {
                (profile.steps_before_change, self.has_changed) = (at, true);
            }
            self.end_round();
            self.is_unchecked = true;
            self.answer_round(at);
        }
    }

    fn end_round(&mut self) {
        if let Some(before) = self.failed_before.take() {
            self.profile.wasted_steps += u32::from(self.is_failing) * (self.last_check - before);
            self.extend_chain(self.last_check);
        }
    }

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

    fn extend_chain(&mut self, last: u32) {
        self.chain.last = last;
        if self.chain.laps >= self.longest.laps {
            self.longest = self.chain;
        }
    }

    /// The profile, and the longest series of fix laps.
    pub fn finish(mut self) -> (Profile, Chain) {
        if self.is_unchecked {
            let checked = if self.profile.checks == 0 { 0 } else { self.last_check + 1 };
            self.profile.unverified_steps = self.steps - checked;
        } else {
            self.end_round();
        }
        if !self.has_changed {
            self.profile.steps_before_change = self.steps;
        }
        if self.is_failing && self.chain.laps > 0 {
            self.profile.final_laps = self.chain.laps;
            self.profile.final_steps = self.steps - self.chain.first;
        }
        (self.profile, self.longest)
    }
}
