//! What a router will not do.

use markov_base::{Facts, quote};

#[derive(Debug, thiserror::Error)]
pub enum Objection {
    #[error("threshold must be from 0 to 1, not {0}.")]
    Threshold(f64),
    #[error("the fallback cannot be blank. Use None for no fallback.")]
    BlankFallback,
    #[error("a destination cannot be blank.")]
    BlankDestination,
    #[error("a category cannot be blank. Use None where there is none.")]
    BlankCategory,
    #[error("an outcome needs the request's text, its category, or both.")]
    EmptyOutcome,
    #[error("give a text or a category to route.")]
    EmptyQuery,
    #[error(
        "{} is not one of this router's destinations ({}).",
        quote(.name),
        .known.iter().map(quote).collect::<Vec<_>>().join(", ")
    )]
    NotInCatalogue { name: String, known: Vec<String> },
    #[error("more than {0} destinations. Check that they are names, not ids or free text.")]
    Destinations(usize),
    #[error("a router counts at most {0} outcomes.")]
    Outcomes(u64),
    #[error(
        "cannot forget {count} × {}: the router has not learned that. Give the same text, \
         category, previous and reviewed as when it was learned.",
        quote(.destination)
    )]
    NotLearned { count: u64, destination: String },
    #[error("the classifier gave {} {value}, not a probability.", quote(.label))]
    Probability { label: String, value: f64 },
    #[error("the classifier's probabilities add up to {0:.2}. Scale them to at most 1.")]
    Probabilities(f64),
    #[error(
        "the encoder gave a vector of {given} numbers, where the router's examples have {held}. \
         Use the encoder that they were learned with."
    )]
    Dimensions { given: usize, held: usize },
    #[error("at most {0} requests can be scored. Use a sample.")]
    Requests(u64),
    #[error("no outcome has a {} to route by.", if *.by_text { "text" } else { "category" })]
    NothingToScore { by_text: bool },
    #[error(
        "{conversations} conversation(s) cannot be split into {folds} folds. Give more outcomes \
         or fewer folds."
    )]
    Folds { conversations: u32, folds: u32 },
}

impl Facts for Objection {}
