//! Scores every destination from one ledger: by category, by text, or by a classifier's guess.

use std::cmp::Ordering;

use super::Router;
use super::decision::{Guess, Request};
use super::evidence::Evidence;
use super::features::Features;
use super::tally::{FIRST_TURN, Tally};

pub struct Candidate {
    pub number: u32,
    pub score: f64,
    pub count: u32,
    /// What candidates are sorted by: it tells apart scores that round to 0.
    merit: f64,
}

#[derive(Default)]
pub struct Ranking {
    /// The allowed destinations, best first.
    pub candidates: Vec<Candidate>,
    /// The best of all, allowed or not.
    pub favourite: Option<u32>,
    pub support: u64,
    pub denominator: u64,
    pub is_supported: bool,
    pub table: &'static str,
    pub reviewed: bool,
    pub category: Option<String>,
    pub in_scope: Option<f64>,
    pub words: Vec<(String, f64)>,
}

impl Ranking {
    pub fn score(&self) -> f64 {
        self.candidates.first().map_or(0.0, |best| best.score)
    }
}

pub fn alphabetical(a: &str, b: &str) -> Ordering {
    let folded = |name| str::chars(name).flat_map(char::to_lowercase);
    folded(a).cmp(folded(b)).then_with(|| a.cmp(b))
}

/// Hides the last bits of a sum, which depend on the order that destinations were first seen in.
fn rounded(score: f64) -> f64 {
    (score * 1e12).round() / 1e12
}

impl Router {
    /// The catalogue, scored (count + 1) ÷ (support + destinations) and not yet sorted.
    fn by_counts(&self, reviewed: bool, counts: &Tally, table: &'static str) -> Ranking {
        let ledger = self.ledger(reviewed);
        let mut candidates = Vec::with_capacity(self.names.len());
        for number in self.numbers().filter(|&number| self.is_in_catalogue(ledger, number)) {
            candidates.push(Candidate {
                number,
                count: counts.get(number),
                score: 0.0,
                merit: 0.0,
            });
        }
        let support = counts.total();
        let denominator = support + candidates.len() as u64;
        for candidate in &mut candidates {
            candidate.score = (f64::from(candidate.count) + 1.0) / denominator as f64;
            candidate.merit = candidate.score;
        }
        let is_supported = support >= self.settings.min_support.max(1);
        let rest = Ranking::default();
        Ranking { candidates, support, denominator, is_supported, table, reviewed, ..rest }
    }

    fn sort(&self, ranking: &mut Ranking) {
        ranking.candidates.sort_unstable_by(|a, b| {
            let by_name = || alphabetical(self.name(a.number), self.name(b.number));
            b.merit.total_cmp(&a.merit).then_with(by_name)
        });
        ranking.favourite = ranking.candidates.first().map(|best| best.number);
    }

    /// Scores are left as they are: ruling a destination out is no evidence for the others.
    fn restrict(&self, ranking: &mut Ranking, request: &Request<'_>) {
        if let Some(allowed) = request.allowed {
            ranking.candidates.retain(|it| allowed.iter().any(|name| name == self.name(it.number)));
        }
    }

    fn category_counts(&self, reviewed: bool, category: &str, previous: Option<&str>) -> Ranking {
        let table = self.ledger(reviewed).categories.get(category);
        let previous = previous.filter(|&previous| previous != FIRST_TURN);
        let cell = previous.and_then(|previous| table?.cell(previous, self.settings.min_support));
        let ranking = match cell {
            Some(cell) => self.by_counts(reviewed, cell, "category+previous"),
            None => self.by_counts(reviewed, table.map_or(Tally::EMPTY, |it| &it.all), "category"),
        };
        Ranking { category: Some(category.to_owned()), ..ranking }
    }

    pub(super) fn rank_category(
        &self,
        reviewed: bool,
        category: &str,
        request: &Request<'_>,
    ) -> Ranking {
        let mut ranking = self.category_counts(reviewed, category, request.previous);
        self.sort(&mut ranking);
        self.restrict(&mut ranking, request);
        ranking
    }

    /// Each category's scores, weighted by its probability. The counts shown are the likeliest's.
    pub(super) fn rank_guess(
        &self,
        reviewed: bool,
        guess: &Guess,
        request: &Request<'_>,
    ) -> Ranking {
        let ledger = self.ledger(reviewed);
        let mut scores = vec![0.0; self.names.len()];
        let mut shown = None;
        for (label, probability) in &guess.0 {
            let named = self.numbers.get(label).filter(|&&it| self.is_in_catalogue(ledger, it));
            if ledger.categories.contains_key(label) {
                let ranking = self.category_counts(reviewed, label, request.previous);
                for candidate in &ranking.candidates {
                    scores[candidate.number as usize] += probability * candidate.score;
                }
                shown.get_or_insert(ranking);
            } else if let Some(&number) = named {
                scores[number as usize] += probability;
                shown.get_or_insert_with(|| Ranking {
                    is_supported: true,
                    ..self.by_counts(reviewed, Tally::EMPTY, "classifier")
                });
            }
        }
        let mut ranking =
            shown.unwrap_or_else(|| self.by_counts(reviewed, Tally::EMPTY, "classifier"));
        for candidate in &mut ranking.candidates {
            candidate.score = scores[candidate.number as usize];
            candidate.merit = candidate.score;
        }
        self.sort(&mut ranking);
        self.restrict(&mut ranking, request);
        ranking
    }

    /// The counts give each destination a prior, and the words update it.
    pub(super) fn rank_text(
        &self,
        reviewed: bool,
        features: &Features,
        request: &Request<'_>,
    ) -> Ranking {
        let ledger = self.ledger(reviewed);
        let previous = request.previous.unwrap_or(FIRST_TURN);
        let cell = ledger.texts.cell(previous, self.settings.min_support);
        let name = if cell.is_some() && previous != FIRST_TURN { "text+previous" } else { "text" };
        let mut ranking = self.by_counts(reviewed, cell.unwrap_or(&ledger.texts.all), name);

        let evidence = Evidence::weigh(&ledger.words, features);
        let last = self.numbers.get(previous).copied();
        let table = |number: u32| ledger.words.table_for(number, Some(number) == last);
        for candidate in &mut ranking.candidates {
            let log_odds = table(candidate.number).map(|it| evidence.log_odds(it, candidate.score));
            candidate.merit = log_odds.map_or(f64::NEG_INFINITY, rounded);
            candidate.score = 0.0;
        }
        self.sort(&mut ranking);

        let in_scope = ranking.favourite.and_then(table).map_or(0.0, |it| evidence.in_scope(it));
        ranking.in_scope = Some(rounded(in_scope));
        if in_scope > 0.0 {
            let best = ranking.candidates[0].merit;
            ranking.candidates.iter_mut().for_each(|it| it.score = (it.merit - best).exp());
            let scale = in_scope / ranking.candidates.iter().map(|it| it.score).sum::<f64>();
            ranking.candidates.iter_mut().for_each(|it| it.score = rounded(it.score * scale));
        }
        let leaders = [0, 1].map(|at| ranking.candidates.get(at).map(|it| it.number));
        self.restrict(&mut ranking, request);

        let winner = ranking.candidates.first().map(|it| it.number);
        let rival = leaders.into_iter().find(|&leader| leader != winner).flatten();
        if let (Some(winner), Some(rival)) = (winner.and_then(table), rival.and_then(table)) {
            ranking.words = evidence.deciding_words(winner, rival);
        }
        ranking
    }
}
