//! Says what a shell command does: `syntax` splits it, and `judge` looks each part up in `programs`.

mod arguments;
mod judge;
mod names;
mod programs;
mod special;
mod syntax;

pub use arguments::embedded_arguments;
use judge::{Judge, Paths};
pub use programs::Programs;
use syntax::Frame;

use super::outcomes::{Outcome, Outcomes, PathMatchers};

/// Commands nested deeper than this, by `$(...)` or `sh -c`, are not read.
const MAX_DEPTH: usize = 6;

#[derive(Default)]
pub struct Buffers {
    command: Vec<u8>,
    paths: Paths,
    frames: [Frame; MAX_DEPTH],
}

/// The outcome of the strongest part of `input`, whose text goes to `part`.
pub fn judge(
    input: &[u8],
    programs: &Programs,
    outcomes: &Outcomes,
    matchers: &mut PathMatchers,
    buffers: &mut Buffers,
    part: Option<&mut Vec<u8>>,
) -> Outcome {
    let Buffers { command, paths, frames } = buffers;
    let command = arguments::command(input, command);
    let mut judge = Judge::new(programs, outcomes, matchers, paths, part);
    syntax::read(command, frames, &mut judge);
    judge.verdict()
}

pub fn starts_with_word(input: &[u8], word: &[u8]) -> bool {
    !word.is_empty()
        && input.strip_prefix(word).is_some_and(|it| it.first().is_none_or(u8::is_ascii_whitespace))
}
