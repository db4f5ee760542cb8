//! What is asked of a router.

use markov_base::{Result, ensure};

use crate::objection::Objection;
use crate::vector::Vector;

#[derive(Clone, Copy, Default)]
pub struct Query<'a> {
    pub text: Option<&'a str>,
    /// What the encoder made of the text.
    pub vector: Option<&'a Vector>,
    pub category: Option<&'a str>,
    /// What the user's own classifier made of the text. It stands in for the word counts.
    pub guess: Option<&'a Guess>,
    pub previous: Option<&'a str>,
    pub allowed: Option<&'a [String]>,
}

/// Probabilities of categories or destinations, likeliest first. What they leave over is doubt.
pub struct Guess(pub(crate) Vec<(String, f64)>);

impl Guess {
    pub fn new(mut labels: Vec<(String, f64)>) -> Result<Self> {
        const ROUNDING: f64 = 1.05;
        if let Some((label, bad)) = labels.iter().find(|it| !(0.0..=ROUNDING).contains(&it.1)) {
            return Err(Objection::Probability { label: label.clone(), value: *bad }.into());
        }
        let total: f64 = labels.iter().map(|label| label.1).sum();
        ensure!(total <= ROUNDING, Objection::Probabilities(total));
        labels.iter_mut().for_each(|label| label.1 /= total.max(1.0));
        labels.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        Ok(Self(labels))
    }
}
