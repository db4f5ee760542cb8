//! Says what a shell command does: `syntax` splits it, and `judge` looks each part up in `programs`.

mod judge;
mod names;
mod programs;
mod recent;
mod special;
mod syntax;

use judge::{Judge, Whereabouts};
pub use programs::Programs;
use recent::Recent;
use syntax::Level;

use crate::meanings::{Meaning, Meanings, PathMatchers};

/// Commands nested deeper than this, by `$(...)` or `sh -c`, are not read.
const MAX_DEPTH: usize = 6;

#[derive(Default)]
pub struct ShellBuffers {
    command: Vec<u8>,
    paths: Whereabouts,
    recent: Recent,
    levels: [Level; MAX_DEPTH],
}

/// The meaning of the strongest part of `input`, whose text goes to `part`.
pub fn judge(
    input: &[u8],
    programs: &Programs,
    meanings: &Meanings,
    matchers: &mut PathMatchers,
    buffers: &mut ShellBuffers,
    part: Option<&mut Vec<u8>>,
) -> Meaning {
    let ShellBuffers { command, paths, recent, levels } = buffers;
    let explains = part.is_some();
    let read = || {
        let mut judge = Judge::new(programs, meanings, matchers, paths, part);
        syntax::read(markov_calls::loose::command(input, command), levels, &mut judge);
        judge.verdict()
    };
    if explains { read() } else { recent.get_or(input, read) }
}

pub fn starts_with_word(input: &[u8], word: &[u8]) -> bool {
    !word.is_empty()
        && input.strip_prefix(word).is_some_and(|it| it.first().is_none_or(u8::is_ascii_whitespace))
}
