//! Says what a shell command does: `syntax` splits it, and `judge` looks each part up in `programs`.

mod invocation;
mod judge;
mod names;
mod program_name;
mod programs;
mod recent;
mod special;
mod syntax;
mod windows;
mod windows_shells;
mod witness;

use judge::{Judge, Whereabouts};
pub use programs::Programs;
use recent::Recent;
use syntax::Level;
pub use witness::Sighting;
use witness::{Recorder, Testimony};

use crate::meanings::{Meaning, Meanings, PathMatchers};

/// Commands nested deeper than this, by `$(...)` or `sh -c`, are not read.
const MAX_DEPTH: usize = 6;

#[derive(Default)]
pub struct ShellBuffers {
    command: Vec<u8>,
    paths: Whereabouts,
    recent: Recent,
    testimony: Testimony,
    levels: [Level; MAX_DEPTH],
}

/// The meaning of the strongest part of `input`.
pub fn judge(
    input: &[u8],
    programs: &Programs,
    meanings: &Meanings,
    matchers: &mut PathMatchers,
    buffers: &mut ShellBuffers,
) -> Meaning {
    let ShellBuffers { command, paths, recent, levels, .. } = buffers;
    recent.get_or(input, || {
        let mut judge = Judge::new(programs, meanings, matchers, paths, ());
        syntax::read(markov_calls::loose::command(input, command), levels, &mut judge);
        judge.verdict()
    })
}

/// As [`judge`], and says which part that is.
pub fn witness<'b>(
    input: &[u8],
    programs: &Programs,
    meanings: &Meanings,
    matchers: &mut PathMatchers,
    buffers: &'b mut ShellBuffers,
) -> (Meaning, &'b Testimony) {
    let ShellBuffers { command, paths, levels, testimony, .. } = buffers;
    let recorder = Recorder::new(programs, meanings, testimony);
    let mut judge = Judge::new(programs, meanings, matchers, paths, recorder);
    syntax::read(markov_calls::loose::command(input, command), levels, &mut judge);
    (judge.verdict(), testimony)
}

pub fn starts_with_word(input: &[u8], word: &[u8]) -> bool {
    !word.is_empty()
        && input.strip_prefix(word).is_some_and(|it| it.first().is_none_or(u8::is_ascii_whitespace))
}
