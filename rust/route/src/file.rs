//! A router as one JSON document.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::features::Kind;
use super::ledger::Ledger;
use super::tally::{Tally, Transitions};
use super::words::{owner_of, table_of};
use super::{MAX_OUTCOMES, Router, Settings, quoted, refuse};
use markov_base::Result;

const FORMAT: &str = "markov_fast.router";
const VERSION: u64 = 1;

#[derive(Deserialize)]
struct Header {
    format: Option<serde_json::Value>,
    version: Option<u64>,
}

#[derive(Serialize, Deserialize)]
struct Document {
    format: String,
    version: u64,
    settings: Settings,
    /// Of the counts alone, whatever their layout, so that the settings can be edited by hand.
    checksum: String,
    counts: Counts,
}

#[derive(Serialize, Deserialize)]
struct Counts {
    destinations: Vec<String>,
    listed: Vec<bool>,
    fixed: bool,
    reviewed: SavedLedger,
    history: SavedLedger,
}

/// Previous destination (empty on a first turn) → destination → count.
type SavedTransitions = BTreeMap<String, BTreeMap<String, u32>>;
/// Feature → pairs of table and count. Destination n has the tables 2n (enter) and 2n + 1 (stay).
type SavedFeatures = BTreeMap<String, Vec<(u32, u32)>>;

#[derive(Serialize, Deserialize)]
struct SavedLedger {
    categories: BTreeMap<String, SavedTransitions>,
    texts: SavedTransitions,
    words: SavedFeatures,
    pairs: SavedFeatures,
    fragments: SavedFeatures,
}

fn json(value: &impl Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(value).or_else(|cause| refuse(format!("cannot save the router: {cause}")))
}

fn checksum(counts: &Counts) -> Result<String> {
    Ok(format!("{:016x}", xxh3_64(&json(counts)?)))
}

impl Router {
    pub(super) fn named(&self, tally: &Tally) -> BTreeMap<String, u32> {
        tally.entries().iter().map(|&(it, count)| (self.name(it).to_owned(), count)).collect()
    }

    fn save_ledger(&self, ledger: &Ledger, positions: &[u32]) -> SavedLedger {
        let transitions = |table: &Transitions| -> SavedTransitions {
            table
                .after
                .iter()
                .map(|(previous, cell)| (previous.clone(), self.named(cell)))
                .collect()
        };
        let moved = |&(table, count): &(u32, u32)| {
            let (number, stays) = owner_of(table);
            (table_of(positions[number as usize], stays), count)
        };
        let [words, pairs, fragments] = Kind::ALL.map(|kind| {
            let entries = ledger.words.entries.values().filter(|entry| entry.kind == kind);
            entries
                .map(|it| (it.text.to_string(), it.tables.entries().iter().map(moved).collect()))
                .collect()
        });
        let categories = ledger.categories.iter().map(|(name, it)| (name.clone(), transitions(it)));
        let texts = transitions(&ledger.texts);
        SavedLedger { categories: categories.collect(), texts, words, pairs, fragments }
    }

    pub fn to_json(&self) -> Result<Vec<u8>> {
        let (mut destinations, mut listed, mut positions) = (Vec::new(), Vec::new(), Vec::new());
        for number in self.numbers() {
            positions.push(destinations.len() as u32);
            if self.is_known(number) {
                destinations.push(self.name(number).to_owned());
                listed.push(self.listed[number as usize]);
            }
        }
        let counts = Counts {
            destinations,
            listed,
            fixed: self.is_catalogue_fixed,
            reviewed: self.save_ledger(&self.reviewed, &positions),
            history: self.save_ledger(&self.history, &positions),
        };
        json(&Document {
            format: FORMAT.to_owned(),
            version: VERSION,
            settings: self.settings().clone(),
            checksum: checksum(&counts)?,
            counts,
        })
    }

    /// `origin` is what messages call the document.
    pub fn from_json(bytes: &[u8], origin: &str) -> Result<Self> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let damaged = |cause: &dyn std::fmt::Display| {
            markov_base::Fault::untyped_input(format!(
                "{origin}: not a router file, or a damaged one ({cause}). Restore it from a copy, \
                 or fit the router again."
            ))
        };
        let header: Header = serde_json::from_slice(bytes).map_err(|cause| damaged(&cause))?;
        if header.format.is_none_or(|format| format != FORMAT) {
            return refuse(format!("{origin}: not a router file: its format is not '{FORMAT}'."));
        }
        match header.version {
            Some(VERSION) => {}
            Some(newer) if newer > VERSION => {
                return refuse(format!(
                    "{origin}: a router file of version {newer}, newer than the {VERSION} that \
                     this release reads. Upgrade markov_fast."
                ));
            }
            _ => return Err(damaged(&"it has no valid version")),
        }
        let document: Document = serde_json::from_slice(bytes).map_err(|cause| damaged(&cause))?;
        if checksum(&document.counts)? != document.checksum {
            return Err(damaged(&"its counts do not match their checksum"));
        }
        Self::restore(document.settings, &document.counts).map_err(|cause| damaged(&cause))
    }

    fn restore(settings: Settings, counts: &Counts) -> Result<Self> {
        let mut router = Self::new(settings, Some(&counts.destinations))?;
        if [router.names.len(), counts.listed.len()] != [counts.destinations.len(); 2] {
            return refuse("its lists of destinations do not agree");
        }
        router.listed.clone_from(&counts.listed);
        router.is_catalogue_fixed = counts.fixed;
        router.reviewed = router.restore_ledger(&counts.reviewed)?;
        router.history = router.restore_ledger(&counts.history)?;
        Ok(router)
    }

    fn restore_ledger(&self, saved: &SavedLedger) -> Result<Ledger> {
        let mut ledger = Ledger::default();
        let categories = saved.categories.iter().map(|(name, table)| (Some(name), table));
        let mut totals = [0, 0];
        for (category, table) in categories.chain([(None, &saved.texts)]) {
            for (previous, cell) in table {
                for (name, &count) in cell {
                    let total = &mut totals[usize::from(category.is_some())];
                    *total += u64::from(count);
                    let Some(&number) = self.numbers.get(name).filter(|_| *total <= MAX_OUTCOMES)
                    else {
                        return refuse(format!("it has an impossible count for {}", quoted(name)));
                    };
                    match category {
                        Some(it) => ledger.change_category(it, previous, number, count.into()),
                        None => ledger.texts.change(previous, number, count.into()),
                    }
                }
            }
        }
        let features = [&saved.words, &saved.pairs, &saved.fragments];
        for (kind, features) in Kind::ALL.into_iter().zip(features) {
            for (text, tables) in features {
                let fits = |&(table, count): &(u32, u32)| {
                    count > 0 && (owner_of(table).0 as usize) < self.names.len()
                };
                if !tables.iter().all(fits) || !tables.is_sorted_by(|a, b| a.0 < b.0) {
                    return refuse(format!("it has an impossible count for {}", quoted(text)));
                }
                tables.iter().for_each(|&(table, n)| ledger.words.add(kind, text, table, n));
            }
        }
        Ok(ledger)
    }
}
