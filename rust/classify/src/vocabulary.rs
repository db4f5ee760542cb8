//! Numbers the states of one archive, including those that only the data reveals.

use std::sync::Mutex;

use hashbrown::HashMap;
use markov_base::parallel::lock;
use markov_base::{Facts, Result};

/// Besides those that a taxonomy declares, which a table of ready states may never use.
pub const MAX_STATES: usize = 50_000;
/// Codes have 16 bits, and the last few stand for the start and the ends.
const MAX_CODES: usize = 65_000;
/// The state of a call that nothing else describes.
pub const OTHER: &str = "OTHER";
/// Rows and columns of the counts that are not states.
pub const RESERVED: [&str; 5] = ["START", "SUCCESS", "FAILURE", "LIMIT", "UNKNOWN"];

#[derive(Debug, thiserror::Error)]
enum NoState {
    #[error(
        "'{0}' cannot be a state: {all} are reserved for the start and the ends of a run. Rename \
         it, or drop such rows and give the verdict in a `passed` column.",
        all = RESERVED.join(", ")
    )]
    Reserved(String),
    #[error(
        "more than {MAX_STATES} distinct states. A state names a kind of call: check that it is \
         not an id or free text, or use a taxonomy that groups calls."
    )]
    TooMany,
}

impl Facts for NoState {}

/// Declared states take the first codes, in order. The codes of the rest depend on which thread
/// met them first, so they must not reach a result: see [`Vocabulary::names`].
pub struct Vocabulary {
    declared: usize,
    codes: Mutex<HashMap<String, u16>>,
}

impl Vocabulary {
    pub fn new(declared: &[String]) -> Result<Self> {
        let mut vocabulary = Self { declared: 0, codes: Mutex::default() };
        for name in declared {
            vocabulary.code(name)?;
        }
        vocabulary.declared = lock(&vocabulary.codes).len();
        Ok(vocabulary)
    }

    /// Takes a lock: ask once for each distinct name of a batch, not once for each event.
    pub fn code(&self, name: &str) -> Result<u16> {
        let mut codes = lock(&self.codes);
        if let Some(&code) = codes.get(name) {
            return Ok(code);
        }
        if RESERVED.contains(&name) {
            return Err(NoState::Reserved(name.to_owned()).into());
        }
        if codes.len() == MAX_CODES.min(self.declared + MAX_STATES) {
            return Err(NoState::TooMany.into());
        }
        let code = codes.len() as u16;
        codes.insert(name.to_owned(), code);
        Ok(code)
    }

    /// Our code for each of another vocabulary's names.
    pub fn codes(&self, names: &[String]) -> Result<Vec<u16>> {
        names.iter().map(|name| self.code(name)).collect()
    }

    pub fn declared(&self) -> usize {
        self.declared
    }

    /// The names so far, by code. Sort those past [`Self::declared`] before showing them.
    pub fn names(&self) -> Vec<String> {
        let codes = lock(&self.codes);
        let mut names = vec![String::new(); codes.len()];
        for (name, &code) in codes.iter() {
            names[usize::from(code)].clone_from(name);
        }
        names
    }
}
