//! What diagnosis knows about one call.

use std::collections::HashMap;

use crate::archive::flags;

/// Roles, as bits.
pub mod role {
    pub const EXPLORE: u8 = 1;
    pub const SEARCH: u8 = 2;
    pub const KNOWLEDGE: u8 = 4;
    pub const CHANGE: u8 = 8;
    pub const CHECK: u8 = 16;
}

/// The roles of each state, by name.
pub struct Roles(HashMap<String, u8>);

impl Roles {
    /// Takes the states of each role. A state that both checks and changes is a check.
    pub fn new(states_of_roles: HashMap<String, Vec<String>>) -> Self {
        let mut roles = HashMap::<_, u8>::new();
        for (name, states) in states_of_roles {
            let bit = match name.as_str() {
                "explore" => role::EXPLORE,
                "search" => role::SEARCH,
                "knowledge" => role::KNOWLEDGE,
                "change" => role::CHANGE,
                "check" => role::CHECK,
                _ => continue,
            };
            states.into_iter().for_each(|state| *roles.entry(state).or_default() |= bit);
        }
        let checks = roles.values_mut().filter(|bits| **bits & role::CHECK != 0);
        checks.for_each(|bits| *bits &= !role::CHANGE);
        Self(roles)
    }

    pub fn of(&self, state: &str) -> u8 {
        self.0.get(state).copied().unwrap_or(0)
    }
}

/// A hash of zero is unknown.
#[derive(Clone, Copy, Default)]
pub struct Step {
    pub state: u16,
    pub roles: u8,
    pub flags: u8,
    pub call: u32,
    pub output: u32,
    pub signature: u32,
}

impl Step {
    #[inline]
    pub fn has(self, roles: u8) -> bool {
        self.roles & roles != 0
    }

    /// Changed the work: a rejected edit does not, nor does tidying up.
    #[inline]
    pub fn is_change(self) -> bool {
        self.has(role::CHANGE) & (self.flags & (flags::HOUSEKEEPING | flags::ERROR) == 0)
    }

    #[inline]
    pub fn failed(self) -> bool {
        self.says(flags::ERROR, flags::CHECK_FAILED)
    }

    /// Whether [`Self::failed`] is a fact and not a want of one.
    #[inline]
    pub fn is_judged(self) -> bool {
        self.says(flags::ERROR_KNOWN, flags::CHECK_KNOWN)
    }

    #[inline]
    fn says(self, of_any_call: u8, of_a_check: u8) -> bool {
        self.flags & (of_any_call | (u8::from(self.has(role::CHECK)) * of_a_check)) != 0
    }
}
