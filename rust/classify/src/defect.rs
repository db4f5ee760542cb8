//! Why a taxonomy cannot be compiled.

use markov_base::{Facts, Fault, Kind, Place};

#[derive(Debug, thiserror::Error)]
pub enum Defect {
    #[error("the fallback '{0}' is not a state")]
    Fallback(String),
    #[error(
        "'{name}' is not declared. The states are {}; the actions are {}.",
        states.join(", "),
        if actions.is_empty() { "none".to_owned() } else { actions.join(", ") }
    )]
    Undeclared { name: String, states: Vec<String>, actions: Vec<String> },
    #[error(transparent)]
    Pattern(Box<regex_syntax::Error>),
    #[error("the pattern is too large. Use + or * in place of big repeat counts.")]
    LargePattern,
    #[error("expected {wanted}, not {found}.")]
    Unexpected { wanted: &'static str, found: serde_json::Value },
    #[error(
        "unknown key. Use does, bare, stdin, cut, unknown, like, skip, filter, clusters, any_case, \
         valued, unskips, version, commands, targets, options, tasks, minor, housekeeping."
    )]
    ProgramKey,
}

impl Facts for Defect {
    fn kind(&self) -> Kind {
        Kind::Taxonomy
    }
}

impl Defect {
    /// `place` is where the taxonomy's author wrote it.
    pub fn at(self, place: &str) -> Fault {
        Fault::from(self).at(Place::Path(place.to_owned()))
    }
}
