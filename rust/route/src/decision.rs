//! What a router answers.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::rank::Ranking;
use crate::router::Settings;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    Confident,
    LowSupport,
    BelowThreshold,
    OutOfScope,
    NotAllowed,
    Disputed,
    LearnedFallback,
}

pub struct Decision {
    pub(crate) names: Arc<Vec<String>>,
    pub(crate) settings: Arc<Settings>,
    pub(crate) ranking: Ranking,
    pub(crate) reason: Reason,
    pub(crate) is_fallback_allowed: bool,
}

impl Decision {
    pub fn is_direct(&self) -> bool {
        self.reason == Reason::Confident
    }

    pub fn reason(&self) -> &'static str {
        match self.reason {
            Reason::Confident => "confident",
            Reason::LowSupport => "low_support",
            Reason::BelowThreshold => "below_threshold",
            Reason::OutOfScope => "out_of_scope",
            Reason::NotAllowed => "not_allowed",
            Reason::Disputed => "disputed",
            Reason::LearnedFallback => "learned_fallback",
        }
    }

    pub fn destination(&self) -> Option<&str> {
        if self.is_direct() {
            return self.ranking.candidates.first().map(|best| &*self.names[best.number as usize]);
        }
        self.settings.fallback.as_deref().filter(|_| self.is_fallback_allowed)
    }

    pub fn score(&self) -> f64 {
        self.ranking.score()
    }

    /// Everything about the decision, as plain data.
    pub fn describe(&self) -> Value {
        let Ranking { support, denominator, candidates, .. } = &self.ranking;
        let ranked = candidates.iter().map(|candidate| {
            json!({
                "destination": self.names[candidate.number as usize],
                "score": candidate.score,
                "count": candidate.count,
                "support": support,
                "denominator": denominator,
            })
        });
        let nearest = self.ranking.nearest.iter().map(|it| {
            let destination = &self.names[it.destination as usize];
            json!({"text": it.text, "destination": destination, "similarity": it.similarity})
        });
        json!({
            "destination": self.destination(),
            "direct": self.is_direct(),
            "reason": self.reason(),
            "score": self.score(),
            "count": candidates.first().map_or(0, |best| best.count),
            "support": support,
            "denominator": denominator,
            "table": self.ranking.table,
            "basis": self.ranking.basis,
            "category": self.ranking.category,
            "source": if self.ranking.reviewed { "reviewed" } else { "history" },
            "in_scope": self.ranking.in_scope,
            "threshold": self.settings.threshold,
            "min_support": self.settings.min_support,
            "words": self.ranking.words,
            "nearest": nearest.collect::<Value>(),
            "ranked": ranked.collect::<Value>(),
        })
    }
}
