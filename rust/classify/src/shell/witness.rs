//! What the judge tells, as it goes through a command.

use super::word::{Source, Word};
use crate::meanings::Meaning;
use crate::names::Key;

/// Where only the state is wanted the witness is `()`, and costs nothing.
#[expect(unused_variables)]
pub trait Witness {
    /// A simple command starts, at the head of a pipeline unless it is `fed`.
    fn begin(&mut self, fed: bool) {}

    /// The word that names a program.
    fn program(&mut self, word: Key<'_>, known: Known) {}

    /// The file that the last program is to run.
    fn script(&mut self, word: Word, source: Source<'_>, is_known: bool) {}

    /// A subcommand that the table knows. `of_runner` if it stands where a command or task may.
    fn subcommand(&mut self, word: &[u8], of_runner: bool) {}

    /// A task, known or not. `decides` if it is the strongest so far.
    fn task(&mut self, word: Word, source: Source<'_>, decides: bool) {}

    /// Any other operand. `decides` if it is the strongest target so far.
    fn operand(&mut self, word: Word, source: Source<'_>, decides: bool) {}

    /// What the program does, before its operands refine that.
    fn acts(
        &mut self,
        meaning: Meaning,
        operands: &[Word],
        after_options: bool,
        source: Source<'_>,
    ) {
    }

    /// The program only filters what a pipe brings.
    fn filters(&mut self, meaning: Meaning) {}

    /// The program will run a here-document, which comes after the rest of the line.
    fn awaits_document(&mut self) {}

    fn reads_document(&mut self) {}

    /// This part does something, as one that prepares or filters does not.
    fn does(&mut self, meaning: Meaning) {}

    /// This part is the strongest so far.
    fn decides(&mut self, part: &[u8]) {}

    /// What just decided was a redirect, whose command may not have been heard yet.
    fn redirected(&mut self, meaning: Meaning, path: Word, source: Source<'_>, part: &[u8]) {}

    fn end(&mut self, part: &[u8]) {}
}

impl Witness for () {}

#[derive(Clone, Copy, PartialEq)]
pub enum Known {
    No,
    Yes,
    /// A word such as `done`, or a builtin that prepares.
    AsSetup,
}
