//! How a call ended.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    Ok,
    /// Also an edit that the tool itself rejects, and a command that could not be started.
    Failed,
    /// A search found nothing.
    Empty,
    /// By a user, a hook or a sandbox.
    Refused,
    Cancelled,
    Timeout,
    Unanswered,
}

impl Outcome {
    pub const ALL: [Self; 7] = [
        Self::Ok,
        Self::Failed,
        Self::Empty,
        Self::Refused,
        Self::Cancelled,
        Self::Timeout,
        Self::Unanswered,
    ];

    pub fn named(name: &[u8]) -> Option<Self> {
        Self::ALL.into_iter().find(|outcome| outcome.name().as_bytes() == name)
    }

    pub fn of_error(is_error: bool) -> Self {
        if is_error { Self::Failed } else { Self::Ok }
    }

    /// Whether someone else stopped the call, so that it is no error of the agent's.
    pub fn is_excused(self) -> bool {
        matches!(self, Self::Refused | Self::Cancelled)
    }

    pub fn name(self) -> &'static str {
        ["ok", "failed", "empty", "refused", "cancelled", "timeout", "unanswered"][self as usize]
    }
}
