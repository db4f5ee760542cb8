//! The numbers for labels that all threads of one process share.

use std::sync::Mutex;

use markov_base::Result;
use markov_base::parallel::lock;
use markov_tables::labels::{Interner, Strings};

use crate::ingest::label::{Label, Slots};
use crate::ingest::run_facts::{canonical, first_names};

/// The numbers depend on which thread came first, so they must not reach a result.
pub struct Glossary(Mutex<Slots<Interner>>);

impl Default for Glossary {
    fn default() -> Self {
        Self(Mutex::new(first_names()))
    }
}

impl Glossary {
    /// Extends `numbers` to have ours for each of `names`.
    pub fn translate(&self, label: Label, names: &Strings, numbers: &mut Vec<u32>) -> Result<()> {
        if numbers.len() < names.len() {
            let known = &mut lock(&self.0)[label];
            for name in (numbers.len()..names.len()).map(|at| names.get(at)) {
                numbers.push(known.label(canonical(label, name)?.as_bytes()));
            }
        }
        Ok(())
    }

    pub fn names(&self, label: Label) -> Strings {
        lock(&self.0)[label].names().clone()
    }
}
