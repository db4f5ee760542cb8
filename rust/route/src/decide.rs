//! Chooses whose counts to trust, and whether they are enough to route on.

use markov_base::Result;

use crate::decision::{Decision, Reason};
use crate::features::with_features;
use crate::objection::Objection;
use crate::query::Query;
use crate::rank::Ranking;
use crate::router::Router;

const LIKELIER_THAN_NOT: f64 = 0.5;

impl Router {
    /// With both a category and a text, the text is read only if the category does not route.
    pub fn route(&self, query: &Query<'_>) -> Result<Decision> {
        self.check_vector(query.vector)?;
        let by_category = query.category.map(|category| {
            self.decide(query, |reviewed| self.rank_category(reviewed, category, query))
        });
        let by_text = || match query.guess {
            Some(guess) => Some(self.decide(query, |it| self.rank_guess(it, guess, query))),
            None => with_features(query.text?, |features| {
                Some(self.decide(query, |reviewed| self.rank_text(reviewed, features, query)))
            }),
        };
        let decision = match by_category {
            Some(first) if first.is_direct() => Some(first),
            Some(first) => {
                let says_more = |second: &Decision| {
                    second.is_direct() || (first.ranking.support == 0 && second.ranking.support > 0)
                };
                by_text().filter(says_more).or(Some(first))
            }
            None => by_text(),
        };
        decision.ok_or_else(|| Objection::EmptyQuery.into())
    }

    fn decide(&self, query: &Query<'_>, rank: impl Fn(bool) -> Ranking) -> Decision {
        let reviewed = rank(true);
        let (ranking, is_disputed) = match self.settings.use_history {
            true => choose(reviewed, rank(false)),
            false => (reviewed, false),
        };
        let is_allowed = |name: &str| query.allowed.is_none_or(|it| it.iter().any(|n| n == name));
        let reason = self.judge(&ranking, self.settings.threshold);
        Decision {
            names: self.names.clone(),
            settings: self.settings.clone(),
            reason: if is_disputed { Reason::Disputed } else { reason },
            ranking,
            is_fallback_allowed: self.settings.fallback.as_deref().is_some_and(is_allowed),
        }
    }

    pub(crate) fn judge(&self, ranking: &Ranking, threshold: f64) -> Reason {
        let best = ranking.candidates.first().map(|best| best.number);
        if !ranking.is_supported || ranking.favourite.is_none() {
            Reason::LowSupport
        } else if ranking.score() >= threshold && ranking.score() > 0.0 {
            let is_fallback = best.map(|it| self.name(it)) == self.settings.fallback.as_deref();
            if is_fallback { Reason::LearnedFallback } else { Reason::Confident }
        } else if ranking.in_scope.is_some_and(|it| it < LIKELIER_THAN_NOT) {
            Reason::OutOfScope
        } else if best != ranking.favourite {
            Reason::NotAllowed
        } else {
            Reason::BelowThreshold
        }
    }
}

/// History fills the gaps that reviews leave, and never overrules them. Tells whether it tried to.
///
/// The threshold plays no part, so a score is the same whichever threshold is calibrated on it.
fn choose(reviewed: Ranking, history: Ranking) -> (Ranking, bool) {
    let is_silent = |ranking: &Ranking| ranking.support == 0 && !ranking.is_supported;
    if is_silent(&reviewed) && !is_silent(&history) {
        return (history, false);
    }
    let is_text = reviewed.in_scope.is_some();
    let has_gap = !reviewed.is_supported || (is_text && history.score() > reviewed.score());
    if !has_gap || !history.is_supported {
        return (reviewed, false);
    }
    let has_opinion = reviewed.in_scope.is_none_or(|it| it >= LIKELIER_THAN_NOT);
    if has_opinion && reviewed.favourite != history.favourite {
        let is_disputed = !reviewed.is_supported;
        return (reviewed, is_disputed);
    }
    (history, false)
}
