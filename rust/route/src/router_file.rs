//! A router as one JSON document.

use std::collections::BTreeMap;
use std::io;

use markov_base::{Facts, Fault, Result, Workers, ensure, quote};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::features::FeatureKind;
use crate::lessons::Lessons;
use crate::router::{Encoder, MAX_OUTCOMES, Router, Settings};
use crate::vector::Vector;
use crate::votes::Transitions;
use crate::words::{owner_of, table_of};

const FORMAT: &str = "markov_fast.router";
const WATCHED_BYTES: usize = 1 << 18;

/// Only a router with an encoder needs the second, so that older releases read all others.
fn version(has_encoder: bool) -> u64 {
    1 + u64::from(has_encoder)
}

#[derive(Debug, thiserror::Error)]
enum BadFile {
    #[error("not a router file: its format is not '{FORMAT}'.")]
    Format,
    #[error(
        "a router file of version {0}, newer than the {1} that this release reads. Upgrade \
         markov_fast."
    )]
    Newer(u64, u64),
    #[error(
        "not a router file, or a damaged one ({0}). Restore it from a copy, or fit the router \
         again."
    )]
    Damaged(Fault),
}

#[derive(Debug, thiserror::Error)]
enum Unrestorable {
    #[error(transparent)]
    Json(serde_json::Error),
    #[error("it has no valid version")]
    Version,
    #[error("its counts do not match their checksum")]
    Checksum,
    #[error("its lists of destinations do not agree")]
    Catalogue,
    #[error("it has an impossible count for {}", quote(.0))]
    Count(String),
    #[error("it has an impossible example, {}", quote(.0))]
    Example(String),
}

impl Facts for BadFile {}
impl Facts for Unrestorable {}

#[derive(Serialize, Deserialize)]
struct SavedRouter {
    format: String,
    version: u64,
    settings: Settings,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    encoder: Option<Encoder>,
    /// Of the counts alone, whatever their layout, so that the settings can be edited by hand.
    checksum: String,
    counts: SavedCounts,
}

#[derive(Serialize, Deserialize)]
struct SavedCounts {
    destinations: Vec<String>,
    listed: Vec<bool>,
    fixed: bool,
    reviewed: SavedLessons,
    history: SavedLessons,
}

/// Previous destination (empty on a first turn) → destination → count.
type SavedTransitions = BTreeMap<String, BTreeMap<String, u32>>;
/// Feature → pairs of table and count. Destination n has the tables 2n (enter) and 2n + 1 (stay).
type SavedFeatures = BTreeMap<String, Vec<(u32, u32)>>;

#[derive(Serialize, Deserialize)]
struct SavedLessons {
    categories: BTreeMap<String, SavedTransitions>,
    texts: SavedTransitions,
    words: SavedFeatures,
    pairs: SavedFeatures,
    fragments: SavedFeatures,
    /// Table, text, count, and the vector as two hexadecimal digits a number.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    examples: Vec<(u32, String, u32, String)>,
}

/// Bytes that look for Ctrl-C as they grow. A large router takes seconds to write.
struct Watched<'a> {
    bytes: Vec<u8>,
    workers: &'a Workers<'a>,
    stop: Result<()>,
}

impl io::Write for Watched<'_> {
    fn write(&mut self, more: &[u8]) -> io::Result<usize> {
        if self.bytes.len() % WATCHED_BYTES + more.len() >= WATCHED_BYTES {
            self.stop = self.workers.checkpoint();
            self.stop.clone().map_err(io::Error::other)?;
        }
        self.bytes.extend_from_slice(more);
        Ok(more.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn json(value: &impl Serialize, workers: &Workers<'_>) -> Result<Vec<u8>> {
    let mut out = Watched { bytes: Vec::new(), workers, stop: Ok(()) };
    let written = serde_json::to_writer(&mut out, value);
    out.stop?;
    written.expect("every key is a string");
    Ok(out.bytes)
}

fn checksum(counts: &SavedCounts, workers: &Workers<'_>) -> Result<String> {
    Ok(format!("{:016x}", xxh3_64(&json(counts, workers)?)))
}

fn watched<T>(
    items: impl IntoIterator<Item = T>,
    workers: &Workers<'_>,
) -> impl Iterator<Item = Result<T>> {
    let check = move |at| if at % 4096 == 4095 { workers.checkpoint() } else { Ok(()) };
    items.into_iter().enumerate().map(move |(at, item)| check(at).map(|()| item))
}

impl Router {
    fn save_lessons(
        &self,
        lessons: &Lessons,
        positions: &[u32],
        workers: &Workers<'_>,
    ) -> Result<SavedLessons> {
        let transitions = |table: &Transitions| -> SavedTransitions {
            let cells = table.after.iter();
            cells.map(|(previous, cell)| (previous.clone(), self.named(cell))).collect()
        };
        let moved = |&(table, count): &(u32, u32)| {
            let (number, stays) = owner_of(table);
            (table_of(positions[number as usize], stays), count)
        };
        let [words, pairs, fragments] = FeatureKind::ALL.map(|kind| {
            let entries = lessons.words.entries.values().filter(|entry| entry.kind == kind);
            let saved = entries
                .map(|it| (it.text.to_string(), it.tables.entries().iter().map(moved).collect()));
            watched(saved, workers).collect::<Result<SavedFeatures>>()
        });
        let (words, pairs, fragments) = (words?, pairs?, fragments?);
        let categories =
            lessons.categories.iter().map(|(name, it)| (name.clone(), transitions(it)));
        let texts = transitions(&lessons.texts);
        let examples = lessons.shelves.iter().map(|(table, text, example)| {
            let (table, count) = moved(&(table, example.count));
            (table, text.to_owned(), count, example.vector.to_hex())
        });
        let (categories, examples) = (categories.collect(), examples.collect());
        Ok(SavedLessons { categories, texts, words, pairs, fragments, examples })
    }

    pub fn to_json(&self, workers: &Workers<'_>) -> Result<Vec<u8>> {
        let (mut destinations, mut listed, mut positions) = (Vec::new(), Vec::new(), Vec::new());
        for number in self.numbers() {
            positions.push(destinations.len() as u32);
            if self.is_known(number) {
                destinations.push(self.name(number).to_owned());
                listed.push(self.listed[number as usize]);
            }
        }
        let counts = SavedCounts {
            destinations,
            listed,
            fixed: self.is_catalogue_fixed,
            reviewed: self.save_lessons(&self.reviewed, &positions, workers)?,
            history: self.save_lessons(&self.history, &positions, workers)?,
        };
        let document = SavedRouter {
            format: FORMAT.to_owned(),
            version: version(self.encoder.is_some()),
            encoder: self.encoder.clone(),
            settings: Settings::clone(&self.settings),
            checksum: checksum(&counts, workers)?,
            counts,
        };
        json(&document, workers)
    }

    /// `origin` is what messages call the document.
    pub fn from_json(text: &str, origin: &str, workers: &Workers<'_>) -> Result<Self> {
        #[derive(Deserialize)]
        struct FormatStamp {
            format: Option<serde_json::Value>,
            version: Option<u64>,
            encoder: Option<serde_json::Value>,
        }

        let damaged = |cause: Fault| BadFile::Damaged(cause).in_file(origin);
        let malformed = |cause| damaged(Unrestorable::Json(cause).into());
        let header: FormatStamp = serde_json::from_str(text).map_err(malformed)?;
        ensure!(header.format.is_some_and(|it| it == FORMAT), BadFile::Format.in_file(origin));
        let known = version(header.encoder.is_some());
        match header.version {
            Some(found) if found == known => {}
            Some(newer) if newer > known => {
                return Err(BadFile::Newer(newer, known).in_file(origin));
            }
            _ => return Err(damaged(Unrestorable::Version.into())),
        }
        let document: SavedRouter = serde_json::from_str(text).map_err(malformed)?;
        let is_intact = checksum(&document.counts, workers)? == document.checksum;
        ensure!(is_intact, damaged(Unrestorable::Checksum.into()));
        let mut router = Self::restore(document.settings, &document.counts, workers)
            .map_err(|fault| if fault.is_in_the_data() { damaged(fault) } else { fault })?;
        router.set_encoder(document.encoder);
        Ok(router)
    }

    fn restore(settings: Settings, counts: &SavedCounts, workers: &Workers<'_>) -> Result<Self> {
        let mut router = Self::new(settings, Some(&counts.destinations))?;
        let lengths = [router.names.len(), counts.listed.len()];
        ensure!(lengths == [counts.destinations.len(); 2], Unrestorable::Catalogue);
        router.listed.clone_from(&counts.listed);
        router.is_catalogue_fixed = counts.fixed;
        router.reviewed = router.restore_lessons(&counts.reviewed, workers)?;
        router.history = router.restore_lessons(&counts.history, workers)?;
        for (_, _, example) in router.reviewed.shelves.iter().chain(router.history.shelves.iter()) {
            router.check_vector(Some(&example.vector))?;
        }
        Ok(router)
    }

    fn restore_lessons(&self, saved: &SavedLessons, workers: &Workers<'_>) -> Result<Lessons> {
        let mut lessons = Lessons::default();
        let categories = saved.categories.iter().map(|(name, table)| (Some(name), table));
        let mut totals = [0, 0];
        for (category, table) in categories.chain([(None, &saved.texts)]) {
            for (previous, cell) in table {
                for (name, &count) in cell {
                    let total = &mut totals[usize::from(category.is_some())];
                    *total += u64::from(count);
                    let number = self.numbers.get(name).filter(|_| *total <= MAX_OUTCOMES);
                    let &number = number.ok_or_else(|| Unrestorable::Count(name.clone()))?;
                    match category {
                        Some(it) => lessons.change_category(it, previous, number, count.into()),
                        None => lessons.texts.change(previous, number, count.into()),
                    }
                }
            }
        }
        let features = [&saved.words, &saved.pairs, &saved.fragments];
        for (kind, features) in FeatureKind::ALL.into_iter().zip(features) {
            for feature in watched(features, workers) {
                let (text, tables) = feature?;
                let fits = |&(table, count): &(u32, u32)| {
                    count > 0 && (owner_of(table).0 as usize) < self.names.len()
                };
                let is_sound = tables.iter().all(fits) && tables.is_sorted_by(|a, b| a.0 < b.0);
                ensure!(is_sound, Unrestorable::Count(text.clone()));
                tables.iter().for_each(|&(table, n)| lessons.words.add(kind, text, table, n));
            }
        }
        for (table, text, count, digits) in &saved.examples {
            let fits = (owner_of(*table).0 as usize) < self.names.len();
            let vector = Vector::from_hex(digits).filter(|_| fits);
            let vector = vector.ok_or_else(|| Unrestorable::Example(text.clone()))?;
            lessons.shelves.add(*table, text, &vector, *count);
        }
        Ok(lessons)
    }
}
