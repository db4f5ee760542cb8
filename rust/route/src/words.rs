//! Feature counts in two tables a destination: turns that enter it, and turns that stay with it.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use markov_base::{Result, Workers};

use crate::features::{ByKey, FeatureKind, TextFeatures, WordLine};
use crate::votes::Votes;

pub fn table_of(destination: u32, stays: bool) -> u32 {
    2 * destination + u32::from(stays)
}

/// The inverse of [`table_of`].
pub fn owner_of(table: u32) -> (u32, bool) {
    (table / 2, table % 2 == 1)
}

/// A number worked out from the counts, kept with the revision that it holds for.
#[derive(Default)]
pub struct Cached(AtomicU64);

impl Clone for Cached {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Cached {
    #[inline]
    pub fn get_or(&self, revision: u32, work_out: impl FnOnce() -> f32) -> f32 {
        let kept = self.0.load(Relaxed);
        if kept != 0 && (kept >> 32) as u32 == revision {
            return f32::from_bits(kept as u32);
        }
        let value = work_out();
        self.0.store(u64::from(revision) << 32 | u64::from(value.to_bits()), Relaxed);
        value
    }
}

#[derive(Clone)]
pub struct Occurrences {
    pub kind: FeatureKind,
    pub text: Box<str>,
    /// How many texts of each table hold the feature.
    pub tables: Votes,
    pub entropy: Cached,
}

#[derive(Clone, Default)]
pub struct WordCounts {
    pub entries: ByKey<Occurrences>,
    /// The sum of each table's counts.
    pub sizes: Vec<u64>,
    /// Changes whenever a count does.
    pub revision: u32,
}

/// A text, and how many times to count it.
pub type Weighted<'a> = (&'a str, u32);

/// One table's counts, gathered apart: they stay in the cache, and need no lock.
#[derive(Default)]
struct Gathering {
    slots: ByKey<Gathered>,
    names: String,
}

struct Gathered {
    count: u32,
    last_text: usize,
    kind: FeatureKind,
    name: Range<usize>,
}

impl Gathering {
    fn of(texts: &[Weighted<'_>], workers: &Workers<'_>) -> Result<Self> {
        let (Self { mut slots, mut names }, mut line) = (Self::default(), WordLine::default());
        for (at, &(text, count)) in texts.iter().enumerate() {
            if at % 256 == 255 {
                workers.advance(256);
                workers.checkpoint()?;
            }
            line.read(text);
            line.visit(|feature| match slots.get_mut(&feature.key) {
                Some(slot) => {
                    slot.count += if slot.last_text == at { 0 } else { count };
                    slot.last_text = at;
                }
                None => {
                    let start = names.len();
                    names.push_str(line.text(&feature));
                    let (kind, name) = (feature.kind, start..names.len());
                    slots.insert(feature.key, Gathered { count, last_text: at, kind, name });
                }
            });
        }
        Ok(Self { slots, names })
    }
}

impl WordCounts {
    pub fn holds(&self, features: &TextFeatures, table: u32, count: u32) -> bool {
        features.found.iter().all(|feature| {
            self.entries.get(&feature.key).is_some_and(|entry| entry.tables.get(table) >= count)
        })
    }

    pub fn change_text(&mut self, features: &TextFeatures, table: u32, by: i64) {
        for feature in &features.found {
            self.change(feature.key, || (feature.kind, features.line.text(feature)), table, by);
        }
    }

    /// As [`Self::change_text`] for each text of each table, but several times faster.
    pub fn add_texts(&mut self, tables: &[Vec<Weighted<'_>>], workers: &Workers<'_>) -> Result<()> {
        let batches = workers.map(tables, |texts| Gathering::of(texts, workers))?;
        for (table, Gathering { slots, names }) in (0..).zip(batches) {
            workers.checkpoint()?;
            // Batches come in the order of their keys, which would crowd a map that is too small.
            self.entries.reserve(slots.len());
            for (key, Gathered { count, kind, name, .. }) in slots {
                self.change(key, || (kind, &names[name.clone()]), table, count.into());
            }
        }
        Ok(())
    }

    pub fn add(&mut self, kind: FeatureKind, text: &str, table: u32, count: u32) {
        self.change(kind.key(text), || (kind, text), table, count.into());
    }

    fn change<'a>(
        &mut self,
        key: u64,
        name: impl Fn() -> (FeatureKind, &'a str),
        table: u32,
        by: i64,
    ) {
        let entry = self.entries.entry(key).or_insert_with(|| {
            let (kind, text) = name();
            let (tables, entropy) = Default::default();
            Occurrences { kind, text: text.into(), tables, entropy }
        });
        self.revision = self.revision.wrapping_add(1);
        entry.tables.change(table, by);
        if entry.tables.is_empty() {
            self.entries.remove(&key);
        }
        let table = table as usize;
        if self.sizes.len() <= table {
            self.sizes.resize(table + 1, 0);
        }
        self.sizes[table] = self.sizes[table].saturating_add_signed(by);
    }

    /// The table that speaks for a destination: the one asked for, else its other one.
    #[inline]
    pub fn table_for(&self, destination: u32, stays: bool) -> Option<u32> {
        let is_used = |table: &u32| self.sizes.get(*table as usize).is_some_and(|&size| size > 0);
        [stays, !stays].map(|stays| table_of(destination, stays)).into_iter().find(is_used)
    }
}
