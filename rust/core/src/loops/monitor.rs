//! Feeds the finder from a live agent's calls.

use hashbrown::HashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{Episode, Finder, Roles, Step};
use crate::archive::flags;
use crate::classify::Reason;
use crate::traces::outcome::Outcome;

pub struct Monitor {
    roles: Roles,
    codes: HashMap<String, u16>,
    finder: Finder,
}

impl Monitor {
    pub fn new(roles: Roles) -> Self {
        Self { roles, codes: HashMap::new(), finder: Finder::default() }
    }

    /// As [`Finder::observe`], for a call that has been classified.
    pub fn observe(
        &mut self,
        (tool, input): (&str, &str),
        reason: &Reason,
        is_error: Option<bool>,
        output: Option<&str>,
    ) -> Option<Episode> {
        let known = |hash: u64| (hash as u32).max(1);
        let answer = |known: u8, yes: u8, is_yes: bool| known | (u8::from(is_yes) * yes);
        let fresh = self.codes.len() as u16;
        let mut step = Step {
            state: *self.codes.entry_ref(&reason.state).or_insert(fresh),
            roles: self.roles.of(&reason.state),
            flags: reason.traits,
            call: known(xxh3_64_with_seed(input.as_bytes(), xxh3_64(tool.as_bytes()))),
            ..Step::default()
        };
        step.flags |= is_error.map_or(0, |failed| answer(flags::ERROR_KNOWN, flags::ERROR, failed));
        if let Some(output) = output {
            let outcome = Outcome::new(input, output, is_error == Some(true), None);
            step.flags |= answer(flags::CHECK_KNOWN, flags::CHECK_FAILED, outcome.check_failed);
            step.output = known(outcome.hash);
            step.signature = outcome.signature.map_or(0, |text| known(xxh3_64(text.as_bytes())));
        }
        self.finder.observe(step)
    }
}
