//! What was read off the files around the traces, or off their names, without being asked for.

use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Taken {
    /// A column of runs, from a field of the small files of this name.
    Field { column: &'static str, field: String, file: String },
    /// A model's name, and the commoner one that stands for it.
    Spelling { kept: String, other: String },
    /// The traces of a simulated user or a judge, which are no runs.
    Bystander,
}

/// With the number of runs.
pub type Takings = BTreeMap<Taken, usize>;
