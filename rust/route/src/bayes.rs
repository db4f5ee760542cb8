//! What a text says for each table of word counts, and how far to trust that.
//!
//! This is naive Bayes with each feature weighted by how unevenly it falls across the tables.
//! Nothing is fitted, so whatever was learned a moment ago counts at once, and a score depends on
//! the counts alone, not on how they were gathered.

use std::sync::LazyLock;

use crate::features::{Feature, FeatureKind, TextFeatures, readable};
use crate::votes::Votes;
use crate::words::{Occurrences, WordCounts};

const SMOOTHING: f64 = 0.07;
/// Fragments repeat what their word says.
const FRAGMENT_WEIGHT: f64 = 0.3;
/// A feature weighs this, less its entropy across the tables, which runs from 0 to 1.
const FULL_WEIGHT: f64 = 1.1;
/// Features overlap, so their sum is discounted against the prior.
const TEXT_WEIGHT: f64 = 0.3;
const DECIDING_WORDS: usize = 5;
/// A word that says less than this, beside the best one, is not worth showing.
const LEAST_SHARE: f64 = 0.15;

/// How much likelier a feature is in a table that holds it `count` times than in one without it.
#[inline]
fn gain(count: u32, known: &[f64]) -> f64 {
    known.get(count as usize).copied().unwrap_or_else(|| (f64::from(count) / SMOOTHING).ln_1p())
}

static GAINS: LazyLock<Vec<f64>> =
    LazyLock::new(|| (0..2048).map(|count| gain(count, &[])).collect());

/// A table's rate for a feature that it does not hold.
#[derive(Clone, Copy, Default)]
struct Floor {
    rate: f64,
    log: f64,
}

struct Match<'a> {
    feature: &'a Feature,
    entry: &'a Occurrences,
    weight: f64,
}

pub struct Likelihoods<'a> {
    features: &'a TextFeatures,
    matches: Vec<Match<'a>>,
    floors: Vec<Floor>,
    /// By table: the weighted log-likelihood of the text, less the mean of all tables.
    leads: Vec<f64>,
    tables: f64,
    vocabulary: f64,
    /// The number of features, with fragments at their weight.
    length: f64,
    known_features: f64,
    known_words: f64,
}

fn base_weight(kind: FeatureKind) -> f64 {
    if kind == FeatureKind::Fragment { FRAGMENT_WEIGHT } else { 1.0 }
}

/// The entropy of a feature's rates across tables. `sums` holds Σr and Σr·ln r of the floors.
fn entropy(tables: &Votes, floors: &[Floor], sums: (f64, f64), gains: &[f64]) -> f64 {
    let (mut total, mut weighted_logs) = sums;
    for &(table, count) in tables.entries() {
        let floor = floors[table as usize];
        let extra = f64::from(count) * (1.0 / SMOOTHING) * floor.rate;
        total += extra;
        weighted_logs += extra * floor.log + (floor.rate + extra) * gain(count, gains);
    }
    total.ln() - weighted_logs / total
}

impl<'a> Likelihoods<'a> {
    pub fn weigh(counts: &'a WordCounts, features: &'a TextFeatures) -> Self {
        let gains = GAINS.as_slice();
        let vocabulary = counts.entries.len() as f64;
        let floor = |&size: &u64| {
            let rate = SMOOTHING / (size as f64 + SMOOTHING * vocabulary);
            if size == 0 { Floor::default() } else { Floor { rate, log: rate.ln() } }
        };
        let floors: Vec<_> = counts.sizes.iter().map(floor).collect();
        let tables = counts.sizes.iter().filter(|&&size| size > 0).count() as f64;
        let sums = floors.iter().fold((0.0, 0.0), |(a, b), f| (a + f.rate, b + f.rate * f.log));
        let most_entropy = tables.max(2.0).ln();

        // Looking everything up first lets the cache misses overlap.
        let mut matches = Vec::with_capacity(features.found.len());
        let (mut length, mut words) = (0.0, 0.0);
        for feature in &features.found {
            let weight = base_weight(feature.kind);
            length += weight;
            words += f64::from(feature.kind == FeatureKind::Word);
            if let Some(entry) = counts.entries.get(&feature.key) {
                matches.push(Match { feature, entry, weight });
            }
        }
        let known_features =
            matches.iter().map(|it| it.weight).sum::<f64>() / f64::max(length, 1.0);
        let known_words = matches.iter().filter(|it| it.feature.kind == FeatureKind::Word).count();
        let known_words = known_words as f64 / f64::max(words, 1.0);

        for Match { entry, weight, .. } in &mut matches {
            let spread = || (entropy(&entry.tables, &floors, sums, gains) / most_entropy) as f32;
            *weight *= FULL_WEIGHT - f64::from(entry.entropy.get_or(counts.revision, spread));
        }
        let total_weight: f64 = matches.iter().map(|it| it.weight).sum();
        let mut leads: Vec<_> = floors.iter().map(|floor| total_weight * floor.log).collect();
        for found in &matches {
            for &(table, count) in found.entry.tables.entries() {
                leads[table as usize] += found.weight * gain(count, gains);
            }
        }
        let mean = leads.iter().sum::<f64>() / tables.max(1.0);
        leads.iter_mut().for_each(|lead| *lead -= mean);
        Self {
            features,
            matches,
            floors,
            leads,
            tables,
            vocabulary,
            length,
            known_features,
            known_words,
        }
    }

    /// The log of a destination's probability, up to a constant, given that the text is in scope.
    /// Raw Bayes grows overconfident with length, which the root undoes.
    pub fn log_odds(&self, table: u32, prior: f64) -> f64 {
        (TEXT_WEIGHT * self.leads[table as usize] + prior.ln()) * 7.0 / self.length.max(1.0).sqrt()
    }

    /// The probability that the text belongs to any destination, given the table that fits best.
    ///
    /// A logistic model, fitted once over routers of 2 to 150 destinations and 6 to 50,000 texts,
    /// with one request in twenty out of scope. A larger vocabulary knows more words by chance.
    pub fn in_scope(&self, table: u32) -> f64 {
        if self.matches.is_empty() {
            return 0.0;
        }
        let lead = self.leads[table as usize] * self.tables / (self.tables - 1.0).max(1.0);
        let logit = 2.3
            + 3.8 * (lead / self.length).max(0.0).sqrt()
            + 4.8 * self.known_words
            + 4.6 * self.known_features
            + 1.27 * (self.length / 40.0).max(1.0).ln()
            + 0.56 * self.tables.ln()
            - 1.18 * self.vocabulary.clamp(100.0, 60_000.0).ln();
        1.0 / (1.0 + (-logit).exp())
    }

    /// The words that most favour one table over another, each with its share of the lead.
    pub fn deciding_words(&self, winner: u32, rival: u32) -> Vec<(String, f64)> {
        let gains = GAINS.as_slice();
        let offset = self.floors[winner as usize].log - self.floors[rival as usize].log;
        let mut leads: Vec<_> = (0..self.features.line.words.len()).map(|at| (at, 0.0)).collect();
        for Match { feature, entry: Occurrences { tables, .. }, weight } in &self.matches {
            let lead = gain(tables.get(winner), gains) - gain(tables.get(rival), gains) + offset;
            feature.words.iter().for_each(|&at| leads[at].1 += weight * lead);
        }
        leads.retain(|&(_, lead)| lead > 0.0);
        leads.sort_by(|a, b| b.1.total_cmp(&a.1));
        let total: f64 = leads.iter().map(|&(_, lead)| lead).sum();
        let least = LEAST_SHARE * leads.first().map_or(0.0, |best| best.1);
        let mut words: Vec<(String, f64)> = Vec::with_capacity(DECIDING_WORDS);
        for &(at, lead) in leads.iter().take(DECIDING_WORDS).filter(|it| it.1 >= least) {
            let word = readable(self.features.line.word(at));
            match words.iter_mut().find(|known| known.0 == word) {
                Some(known) => known.1 += lead / total,
                None => words.push((word, lead / total)),
            }
        }
        words.sort_by(|a, b| b.1.total_cmp(&a.1));
        words
    }
}
