//! Weighs a text's likeness to the examples against what its words say.
//!
//! The weights were fitted once, by maximum likelihood, over routers of 3 to 30 destinations with
//! 2 to 7,000 texts each. The first rows were then made warier of names, which can mislead, and of
//! what is out of scope. Nothing is fitted to a user's data, so learning stays exact and instant.

use crate::likeness::{Likeness, Likenesses};
use crate::rank::{Ranking, rounded};
use crate::router::Router;
use crate::votes::FIRST_TURN;

/// Examples a destination at which the rows below hold. Between them, weights are interpolated.
const SIZES: [f64; 3] = [5.0, 50.0, 1000.0];
/// For a destination: its centre, nearest example and nearest few; the one table's centre and
/// nearest few; its name; its words; and the habit of staying.
const MERIT: [[f64; 8]; 3] = [
    [2.3, 1.5, 0.0, 4.6, 0.0, 4.0, 0.16, 1.0],
    [0.0, 5.9, 1.7, 9.5, 0.0, 1.5, 0.3, 1.0],
    [1.4, 1.2, 6.5, 0.0, 2.2, 0.5, 0.42, 0.42],
];
/// For being in scope: a constant, the best destination's mean and nearest example, the words'
/// own log-odds of it, and the habit of staying.
const SCOPE: [[f64; 5]; 3] =
    [[-0.2, 13.3, 4.4, 0.2, 0.5], [-4.0, 1.2, 11.9, 0.35, 0.64], [-6.13, 5.3, 9.3, 0.78, 0.62]];
/// Word counts are never so sure that no likeness could outweigh them.
const MOST_LOG_ODDS: f64 = 15.0;
const LEAST_DOUBT: f64 = 1e-3;

fn weighed<const N: usize>(weights: &[[f64; N]; 3], size: f64, evidence: [f64; N]) -> f64 {
    let sum = |row: usize| weights[row].iter().zip(evidence).map(|(a, b)| a * b).sum::<f64>();
    let low = usize::from(size > SIZES[1]);
    let way = ((size / SIZES[low]).ln() / (SIZES[low + 1] / SIZES[low]).ln()).clamp(0.0, 1.0);
    (1.0 - way) * sum(low) + way * sum(low + 1)
}

/// The log of the sum of the numbers whose logs are given.
fn log_total(logs: impl Iterator<Item = f64> + Clone) -> f64 {
    let most = logs.clone().fold(f64::NEG_INFINITY, f64::max);
    most + logs.map(|log| (log - most).exp()).sum::<f64>().ln()
}

impl Router {
    /// The log-odds by which turns stay more often than chance, over all destinations. It tells
    /// long before any one previous destination has support.
    fn habit_of_staying(&self, ranking: &Ranking) -> f64 {
        let (mut stays, mut leaves) = (0.0, 0.0);
        for (previous, number, count) in self.lessons(ranking.reviewed).texts.entries() {
            if previous == self.name(number) {
                stays += f64::from(count);
            } else if previous != FIRST_TURN {
                leaves += f64::from(count);
            }
        }
        let others = (ranking.candidates.len() as f64 - 1.0).max(1.0);
        ((stays + 1.0) * others / (leaves + others)).ln()
    }

    /// Neither a destination, nor the fallback, nor one that a learned text has followed.
    fn is_stranger(&self, ranking: &Ranking, name: &str) -> bool {
        name != FIRST_TURN
            && self.settings.fallback.as_deref() != Some(name)
            && !self.lessons(ranking.reviewed).texts.after.contains_key(name)
            && !ranking.candidates.iter().any(|it| self.name(it.number) == name)
    }

    /// Scores a ranking that the words have sorted, unless no destination has an example.
    ///
    /// A destination without examples keeps the chance that the words give it.
    pub(crate) fn blend(
        &self,
        ranking: &mut Ranking,
        likenesses: &Likenesses<'_>,
        previous: Option<&str>,
    ) -> bool {
        let stays = |number: u32| previous == Some(self.name(number));
        let likeness = |number: u32| likenesses.to(number, stays(number));
        let alike: Vec<_> = ranking.candidates.iter().map(|it| likeness(it.number)).collect();
        let covered = alike.iter().flatten().count();
        if covered == 0 {
            return false;
        }
        let size = self.lessons(ranking.reviewed).shelves.size() as f64 / covered as f64;
        let habit = previous.map_or(0.0, |_| self.habit_of_staying(ranking));
        let staying = |number: u32| if stays(number) { habit } else { 0.0 };

        let best = ranking.candidates[0].merit.max(f64::MIN);
        let mut logs = Vec::with_capacity(alike.len());
        for (candidate, alike) in ranking.candidates.iter().zip(&alike) {
            let words = candidate.merit - best;
            logs.push(alike.map_or((words, None), |[all, one]| {
                let (words, habit) = (words.max(-MOST_LOG_ODDS), staying(candidate.number));
                let name = self.name_vectors.get(self.name(candidate.number));
                let name = name.map_or(0.0, |it| likenesses.to_vector(it));
                let evidence = [
                    all.centre,
                    all.nearest,
                    all.nearby,
                    one.centre,
                    one.nearby,
                    name,
                    words,
                    habit,
                ];
                (words, Some(weighed(&MERIT, size, evidence)))
            }));
        }
        let by_words = log_total(logs.iter().map(|it| it.0));
        let shared = log_total(logs.iter().filter_map(|it| it.1.and(Some(it.0))));
        let blended = log_total(logs.iter().filter_map(|it| it.1));
        for (candidate, (words, merit)) in ranking.candidates.iter_mut().zip(logs) {
            candidate.merit = rounded(merit.map_or(words, |it| it - blended + shared) - by_words);
        }
        self.sort(ranking);

        let (winner, mut in_scope) =
            (ranking.candidates[0].number, ranking.in_scope.unwrap_or(0.0));
        if let Some([Likeness { mean, nearest, .. }, _]) = likeness(winner) {
            let known = in_scope.clamp(LEAST_DOUBT, 1.0 - LEAST_DOUBT);
            // Where turns tend to stay, one that follows a stranger is likely the stranger's too.
            let follows_stranger = previous.is_some_and(|name| self.is_stranger(ranking, name));
            let habit = if follows_stranger { -habit.max(0.0) } else { staying(winner) };
            let evidence = [1.0, mean, nearest, (known / (1.0 - known)).ln(), habit];
            in_scope = 1.0 / (1.0 + (-weighed(&SCOPE, size, evidence)).exp());
        }
        ranking.candidates.iter_mut().for_each(|it| it.score = rounded(it.merit.exp() * in_scope));
        (ranking.in_scope, ranking.basis) = (Some(rounded(in_scope)), "encoder+words");
        true
    }
}
