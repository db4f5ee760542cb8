//! What is asked of a router, and what it answers.

use std::sync::Arc;

use serde::Serialize;

use super::rank::Ranking;
use super::{Settings, quoted, refuse};
use markov_base::Result;

#[derive(Clone, Copy, Default)]
pub struct Request<'a> {
    pub text: Option<&'a str>,
    pub category: Option<&'a str>,
    /// What the user's own classifier made of the text. It stands in for the word counts.
    pub guess: Option<&'a Guess>,
    pub previous: Option<&'a str>,
    pub allowed: Option<&'a [String]>,
}

/// Probabilities of categories or destinations, likeliest first. What they leave over is doubt.
pub struct Guess(pub(super) Vec<(String, f64)>);

impl Guess {
    pub fn new(mut labels: Vec<(String, f64)>) -> Result<Self> {
        const ROUNDING: f64 = 1.05;
        if let Some((label, bad)) = labels.iter().find(|it| !(0.0..=ROUNDING).contains(&it.1)) {
            let label = quoted(label);
            return refuse(format!("the classifier gave {label} {bad}, not a probability."));
        }
        let total: f64 = labels.iter().map(|label| label.1).sum();
        if total > ROUNDING {
            return refuse(format!(
                "the classifier's probabilities add up to {total:.2}. Scale them to at most 1."
            ));
        }
        labels.iter_mut().for_each(|label| label.1 /= total.max(1.0));
        labels.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        Ok(Self(labels))
    }
}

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

impl Reason {
    fn name(self) -> &'static str {
        match self {
            Self::Confident => "confident",
            Self::LowSupport => "low_support",
            Self::BelowThreshold => "below_threshold",
            Self::OutOfScope => "out_of_scope",
            Self::NotAllowed => "not_allowed",
            Self::Disputed => "disputed",
            Self::LearnedFallback => "learned_fallback",
        }
    }
}

pub struct Decision {
    pub(super) names: Arc<Vec<String>>,
    pub(super) settings: Arc<Settings>,
    pub(super) ranking: Ranking,
    pub(super) reason: Reason,
    pub(super) is_fallback_allowed: bool,
}

#[derive(Serialize)]
struct Ranked<'a> {
    destination: &'a str,
    score: f64,
    count: u32,
    support: u64,
    denominator: u64,
}

impl Decision {
    pub fn is_direct(&self) -> bool {
        self.reason == Reason::Confident
    }

    pub fn reason(&self) -> &'static str {
        self.reason.name()
    }

    pub fn first_ranked(&self) -> Option<&str> {
        self.ranking.candidates.first().map(|best| self.names[best.number as usize].as_str())
    }

    pub fn destination(&self) -> Option<&str> {
        if self.is_direct() {
            return self.first_ranked();
        }
        self.settings.fallback.as_deref().filter(|_| self.is_fallback_allowed)
    }

    pub fn score(&self) -> f64 {
        self.ranking.score()
    }

    /// Everything about the decision, as plain data.
    pub fn describe(&self) -> serde_json::Value {
        let Ranking { support, denominator, candidates, .. } = &self.ranking;
        let ranked = candidates.iter().map(|candidate| Ranked {
            destination: &self.names[candidate.number as usize],
            score: candidate.score,
            count: candidate.count,
            support: *support,
            denominator: *denominator,
        });
        serde_json::json!({
            "destination": self.destination(),
            "direct": self.is_direct(),
            "reason": self.reason(),
            "score": self.score(),
            "count": candidates.first().map_or(0, |best| best.count),
            "support": support,
            "denominator": denominator,
            "table": self.ranking.table,
            "category": self.ranking.category,
            "source": if self.ranking.reviewed { "reviewed" } else { "history" },
            "in_scope": self.ranking.in_scope,
            "threshold": self.settings.threshold,
            "min_support": self.settings.min_support,
            "words": self.ranking.words,
            "ranked": ranked.collect::<Vec<_>>(),
        })
    }
}
