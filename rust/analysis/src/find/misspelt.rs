//! A pattern or a regular expression that cannot be used, shown with the place of the fault.

use std::fmt;
use std::ops::Range;

use markov_base::Facts;
use regex_syntax::hir::Hir;

/// How much of a long expression is shown on either side of the fault.
const CONTEXT: usize = 45;

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("it is empty")]
    Empty,
    #[error("there is no state {name}. The states are: {states}")]
    UnknownState { name: String, states: String },
    #[error("`!` must follow a state, a dot or a group")]
    StrayMark,
    #[error("this is not part of a pattern. For one of several states, write (A|B)")]
    StraySign,
    #[error("this is never closed")]
    Unclosed,
    #[error("a pattern can name at most {0} states")]
    TooManyStates(usize),
    #[error("it is too large. Use smaller counts")]
    TooLarge,
    /// In the words of the library.
    #[error("{0}")]
    Syntax(String),
}

#[derive(Debug, thiserror::Error)]
pub struct Misspelt {
    pub option: &'static str,
    pub text: String,
    /// In bytes of the text.
    pub place: Range<usize>,
    pub problem: Problem,
}

impl Facts for Misspelt {}

impl fmt::Display for Misspelt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { option, text, place, problem } = self;
        let column = |byte: usize| text.char_indices().take_while(|it| it.0 < byte).count();
        let (first, end) = (column(place.start), column(place.end));
        let skipped = first.saturating_sub(CONTEXT);
        let shown = text.chars().skip(skipped).take(2 * CONTEXT);
        let shown: String = shown.map(|it| if it.is_control() { ' ' } else { it }).collect();
        let marks = "^".repeat(end.saturating_sub(first).clamp(1, CONTEXT));
        let (number, indent) = (first + 1, " ".repeat(first - skipped));
        write!(f, "{option}, character {number}: {problem}.\n  {shown}\n  {indent}{marks}")
    }
}

/// Parses a regular expression over bytes. A fault comes with its place in the expression.
pub fn parse(expression: &str, unicode: bool) -> Result<Hir, (Range<usize>, Problem)> {
    let mut parser = regex_syntax::ParserBuilder::new().unicode(unicode).utf8(false).build();
    parser.parse(expression).map_err(|error| {
        let (span, words) = match &error {
            regex_syntax::Error::Parse(error) => (*error.span(), error.kind().to_string()),
            regex_syntax::Error::Translate(error) => (*error.span(), error.kind().to_string()),
            other => return (0..expression.len(), Problem::Syntax(other.to_string())),
        };
        (span.start.offset..span.end.offset, Problem::Syntax(words))
    })
}
