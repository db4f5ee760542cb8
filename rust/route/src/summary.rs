//! What a router has learned, for people to read.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use crate::features::{FeatureKind, readable};
use crate::lessons::Lessons;
use crate::router::{Router, alphabetical};
use crate::votes::{FIRST_TURN, Votes};
use crate::words::{Occurrences, owner_of};

const TYPICAL_WORDS: usize = 6;
const DISPUTED_WORDS: usize = 20;
/// Fewer texts than this, on either side, say nothing about where a word belongs.
const WORD_SUPPORT: u64 = 3;

#[derive(Serialize)]
pub struct Disagreement<'a> {
    category: Option<&'a str>,
    previous: Option<&'a str>,
    word: Option<String>,
    reviewed: &'a str,
    history: &'a str,
    reviewed_counts: BTreeMap<String, u32>,
    history_counts: BTreeMap<String, u32>,
}

/// Each category's counts, then its cells, in order.
fn tables(lessons: &Lessons) -> BTreeMap<(&str, Option<&str>), &Votes> {
    let mut tables = BTreeMap::new();
    for (category, table) in &lessons.categories {
        tables.insert((category.as_str(), None), &table.all);
        for (previous, cell) in table.after.iter().filter(|cell| cell.0 != FIRST_TURN) {
            tables.insert((category.as_str(), Some(previous.as_str())), cell);
        }
    }
    tables
}

fn by_destination(tables: &Votes) -> Votes {
    let mut votes = Votes::default();
    tables.entries().iter().for_each(|&(table, n)| votes.change(owner_of(table).0, n.into()));
    votes
}

impl Router {
    fn commonest(&self, votes: &Votes) -> Option<(u32, u32)> {
        let by_name = |a, b| alphabetical(self.name(a), self.name(b));
        votes.entries().iter().copied().min_by(|a, b| b.1.cmp(&a.1).then_with(|| by_name(a.0, b.0)))
    }

    pub fn summary(&self, reviewed: bool) -> Value {
        let lessons = self.lessons(reviewed);
        let words = self.typical_words(lessons);
        let mut catalogue: Vec<_> =
            self.numbers().filter(|&number| self.is_in_catalogue(lessons, number)).collect();
        catalogue.sort_by(|&a, &b| alphabetical(self.name(a), self.name(b)));
        let destinations = catalogue.iter().map(|&number| {
            json!({
                "name": self.name(number),
                "texts": lessons.texts.all.get(number),
                "categorised": lessons.categorised.get(number),
                "words": words[number as usize],
            })
        });
        let cells = tables(lessons).into_iter().filter_map(|((category, previous), votes)| {
            let ((number, count), support) = (self.commonest(votes)?, votes.total());
            let denominator = support + catalogue.len() as u64;
            Some(json!({
                "category": category,
                "previous": previous,
                "destination": self.name(number),
                "score": (f64::from(count) + 1.0) / denominator as f64,
                "count": count,
                "support": support,
                "denominator": denominator,
            }))
        });
        json!({"destinations": Value::from_iter(destinations), "cells": Value::from_iter(cells)})
    }

    /// By destination: the words that are both common in its texts and rare in the others'.
    fn typical_words(&self, lessons: &Lessons) -> Vec<Vec<String>> {
        let mut ranked = vec![Vec::new(); self.names.len()];
        let is_word = |it: &&Occurrences| {
            it.kind == FeatureKind::Word && !it.text.chars().all(char::is_numeric)
        };
        for entry in lessons.words.entries.values().filter(is_word) {
            let votes = by_destination(&entry.tables);
            let total = votes.total() as f64;
            for &(number, count) in votes.entries() {
                let count = f64::from(count);
                ranked[number as usize].push((count * (count / total).powi(3), &*entry.text));
            }
        }
        let best = |mut words: Vec<(f64, &str)>| {
            words.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(b.1)));
            words.iter().take(TYPICAL_WORDS).map(|word| readable(word.1)).collect()
        };
        ranked.into_iter().map(best).collect()
    }

    /// `None` where the coordinator's habit is among the reviewers' best, ties included.
    fn compare(&self, reviewed: &Votes, history: &Votes) -> Option<Disagreement<'_>> {
        let ((right, most), (usual, _)) = (self.commonest(reviewed)?, self.commonest(history)?);
        let differs = reviewed.get(usual) < most && history.get(right) < history.get(usual);
        differs.then(|| Disagreement {
            category: None,
            previous: None,
            word: None,
            reviewed: self.name(right),
            history: self.name(usual),
            reviewed_counts: self.named(reviewed),
            history_counts: self.named(history),
        })
    }

    /// Categories, cells and words whose commonest destination differs between reviews and history.
    pub fn disagreements(&self) -> Vec<Disagreement<'_>> {
        let history = tables(&self.history);
        let cells = tables(&self.reviewed).into_iter().filter_map(|(key, reviewed)| {
            let found = self.compare(reviewed, history.get(&key)?)?;
            Some(Disagreement { category: Some(key.0), previous: key.1, ..found })
        });
        let words = self.reviewed.words.entries.iter().filter(|it| it.1.kind == FeatureKind::Word);
        let words = words.filter_map(|(key, entry)| {
            let other = self.history.words.entries.get(key)?;
            let sides = [&entry.tables, &other.tables].map(by_destination);
            // A word that goes everywhere, like "the", has a commonest destination only by chance.
            let is_telling = |side: &Votes| {
                let most = self.commonest(side).map_or(0, |it| u64::from(it.1));
                most >= WORD_SUPPORT && 3 * most >= 2 * side.total()
            };
            let found =
                sides.iter().all(is_telling).then(|| self.compare(&sides[0], &sides[1]))??;
            let weight = sides[0].total().min(sides[1].total());
            Some((weight, Disagreement { word: Some(readable(&entry.text)), ..found }))
        });
        let mut words: Vec<_> = words.collect();
        words.sort_by(|a, b| b.0.cmp(&a.0).then_with(|| a.1.word.cmp(&b.1.word)));
        cells.chain(words.into_iter().take(DISPUTED_WORDS).map(|word| word.1)).collect()
    }
}
