//! What diagnosis knows a state by.

use std::collections::HashMap;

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
