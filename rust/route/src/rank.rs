//! Scores every destination by one teacher's counts: of a category, a text or a classifier's guess.

use crate::bayes::Likelihoods;
use crate::features::TextFeatures;
use crate::likeness::{Likenesses, Neighbour};
use crate::query::{Guess, Query};
use crate::router::{Router, alphabetical};
use crate::votes::{FIRST_TURN, Votes};

pub struct Contender {
    pub number: u32,
    pub score: f64,
    pub count: u32,
    /// What candidates are sorted by: it tells apart scores that round to 0.
    pub merit: f64,
}

#[derive(Default)]
pub struct Ranking {
    /// The allowed destinations, best first.
    pub candidates: Vec<Contender>,
    /// The best of all, allowed or not.
    pub favourite: Option<u32>,
    pub support: u64,
    pub denominator: u64,
    pub is_supported: bool,
    pub table: &'static str,
    /// What decided: `category`, `words`, `encoder+words` or `classifier`.
    pub basis: &'static str,
    pub reviewed: bool,
    pub category: Option<String>,
    pub in_scope: Option<f64>,
    pub words: Vec<(String, f64)>,
    pub nearest: Vec<Neighbour>,
}

impl Ranking {
    pub fn score(&self) -> f64 {
        self.candidates.first().map_or(0.0, |best| best.score)
    }
}

/// Hides the last bits of a sum, which depend on the order that destinations were first seen in.
pub fn rounded(score: f64) -> f64 {
    (score * 1e12).round() / 1e12
}

impl Router {
    /// The catalogue, scored (count + 1) ÷ (support + destinations) and not yet sorted.
    fn by_counts(&self, reviewed: bool, counts: &Votes, table: &'static str) -> Ranking {
        let lessons = self.lessons(reviewed);
        let mut candidates = Vec::with_capacity(self.names.len());
        let catalogue = self.numbers().filter(|&number| self.is_in_catalogue(lessons, number));
        let unscored =
            |number| Contender { number, count: counts.get(number), score: 0.0, merit: 0.0 };
        candidates.extend(catalogue.map(unscored));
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

    pub(crate) fn sort(&self, ranking: &mut Ranking) {
        ranking.candidates.sort_unstable_by(|a, b| {
            let by_name = || alphabetical(self.name(a.number), self.name(b.number));
            b.merit.total_cmp(&a.merit).then_with(by_name)
        });
        ranking.favourite = ranking.candidates.first().map(|best| best.number);
    }

    /// Scores are left as they are: ruling a destination out is no evidence for the others.
    fn restrict(&self, ranking: &mut Ranking, query: &Query<'_>) {
        if let Some(allowed) = query.allowed {
            ranking.candidates.retain(|it| allowed.iter().any(|name| name == self.name(it.number)));
        }
    }

    fn category_counts(&self, reviewed: bool, category: &str, previous: Option<&str>) -> Ranking {
        let table = self.lessons(reviewed).categories.get(category);
        let previous = previous.filter(|&previous| previous != FIRST_TURN);
        let cell = previous.and_then(|previous| table?.cell(previous, self.settings.min_support));
        let ranking = match cell {
            Some(cell) => self.by_counts(reviewed, cell, "category+previous"),
            None => self.by_counts(reviewed, table.map_or(Votes::EMPTY, |it| &it.all), "category"),
        };
        Ranking { category: Some(category.to_owned()), basis: "category", ..ranking }
    }

    pub(crate) fn rank_category(&self, reviewed: bool, name: &str, query: &Query<'_>) -> Ranking {
        let mut ranking = self.category_counts(reviewed, name, query.previous);
        self.sort(&mut ranking);
        self.restrict(&mut ranking, query);
        ranking
    }

    /// Each category's scores, weighted by its probability. The counts shown are the likeliest's.
    pub(crate) fn rank_guess(&self, reviewed: bool, guess: &Guess, query: &Query<'_>) -> Ranking {
        let lessons = self.lessons(reviewed);
        let mut scores = vec![0.0; self.names.len()];
        let mut shown = None;
        for (label, probability) in &guess.0 {
            let named = self.numbers.get(label).filter(|&&it| self.is_in_catalogue(lessons, it));
            if lessons.categories.contains_key(label) {
                let ranking = self.category_counts(reviewed, label, query.previous);
                for candidate in &ranking.candidates {
                    scores[candidate.number as usize] += probability * candidate.score;
                }
                shown.get_or_insert(ranking);
            } else if let Some(&number) = named {
                scores[number as usize] += probability;
                shown.get_or_insert_with(|| Ranking {
                    is_supported: true,
                    ..self.by_counts(reviewed, Votes::EMPTY, "classifier")
                });
            }
        }
        let mut ranking =
            shown.unwrap_or_else(|| self.by_counts(reviewed, Votes::EMPTY, "classifier"));
        ranking.basis = "classifier";
        for candidate in &mut ranking.candidates {
            candidate.score = scores[candidate.number as usize];
            candidate.merit = candidate.score;
        }
        self.sort(&mut ranking);
        self.restrict(&mut ranking, query);
        ranking
    }

    /// The counts give each destination a prior, and the words update it.
    pub(crate) fn rank_text(
        &self,
        reviewed: bool,
        features: &TextFeatures,
        query: &Query<'_>,
    ) -> Ranking {
        let lessons = self.lessons(reviewed);
        let previous = query.previous.unwrap_or(FIRST_TURN);
        let cell = lessons.texts.cell(previous, self.settings.min_support);
        let name = if cell.is_some() && previous != FIRST_TURN { "text+previous" } else { "text" };
        let mut ranking = self.by_counts(reviewed, cell.unwrap_or(&lessons.texts.all), name);

        let likelihoods = Likelihoods::weigh(&lessons.words, features);
        let last = self.numbers.get(previous).copied();
        let table = |number: u32| lessons.words.table_for(number, Some(number) == last);
        for candidate in &mut ranking.candidates {
            let log_odds =
                table(candidate.number).map(|it| likelihoods.log_odds(it, candidate.score));
            candidate.merit = log_odds.map_or(f64::NEG_INFINITY, rounded);
            candidate.score = 0.0;
        }
        self.sort(&mut ranking);

        let in_scope = ranking.favourite.and_then(table).map_or(0.0, |it| likelihoods.in_scope(it));
        (ranking.in_scope, ranking.basis) = (Some(rounded(in_scope)), "words");
        let likenesses = query.vector.map(|it| Likenesses::measure(&lessons.shelves, it));
        let is_blended =
            likenesses.as_ref().is_some_and(|it| self.blend(&mut ranking, it, query.previous));
        if !is_blended && in_scope > 0.0 {
            let best = ranking.candidates[0].merit;
            ranking.candidates.iter_mut().for_each(|it| it.score = (it.merit - best).exp());
            let scale = in_scope / ranking.candidates.iter().map(|it| it.score).sum::<f64>();
            ranking.candidates.iter_mut().for_each(|it| it.score = rounded(it.score * scale));
        }
        let leaders = [0, 1].map(|at| ranking.candidates.get(at).map(|it| it.number));
        self.restrict(&mut ranking, query);

        if let Some(likenesses) = likenesses {
            let is_ranked = |number| ranking.candidates.iter().any(|it| it.number == number);
            ranking.nearest =
                likenesses.neighbours(|number| query.allowed.is_none() || is_ranked(number));
        }
        let winner = ranking.candidates.first().map(|it| it.number);
        let rival = leaders.into_iter().find(|&leader| leader != winner).flatten();
        if let (Some(winner), Some(rival)) = (winner.and_then(table), rival.and_then(table)) {
            ranking.words = likelihoods.deciding_words(winner, rival);
        }
        ranking
    }
}
