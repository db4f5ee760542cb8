//! Says what a shell command does: `syntax` splits it, and `judge` looks each part up in `programs`.
//! Most commands need neither, since their `outline` is among the `precedents`.

mod byte_set;
mod compiler;
mod cursor;
mod folder;
mod informant;
mod invocation;
mod judge;
mod notes;
mod outline;
mod precedents;
mod program;
mod program_name;
mod programs;
mod recorder;
mod special;
mod syntax;
mod tasks;
mod windows;
mod windows_shells;
mod witness;
mod word;

use byte_set::Tester;
use informant::{Answers, Informant};
use judge::{Judge, Whereabouts};
use notes::Notes;
use outline::outline;
use precedents::Precedents;
pub use precedents::Verdict;
pub use programs::Programs;
pub use recorder::Sighting;
use recorder::{Recorder, Testimony};
use syntax::Level;
use witness::Witness;
use word::Source;

use crate::meanings::{Meaning, Meanings, PathMatchers};
use crate::program_codes::ProgramCodes;

/// Commands nested deeper than this, by `$(...)` or `sh -c`, are not read.
const MAX_DEPTH: usize = 6;

#[derive(Default)]
pub struct ShellBuffers {
    /// Where a command is taken out of JSON.
    command: Vec<u8>,
    parser: Parser,
    notes: Notes,
    precedents: Precedents,
    answers: Answers,
    pub codes: ProgramCodes,
    testimony: Testimony,
}

#[derive(Default)]
struct Parser {
    paths: Whereabouts,
    levels: [Level; MAX_DEPTH],
}

/// What commands are judged by.
pub type Knowledge<'a> = (&'a Programs, &'a Meanings);

impl Parser {
    #[inline(never)]
    fn judge(
        &mut self,
        source: Source<'_>,
        known: Knowledge<'_>,
        matchers: &mut PathMatchers,
        witness: impl Witness,
    ) -> Meaning {
        let mut judge = Judge::new(known, matchers, &mut self.paths, source.notes, witness);
        syntax::read(source, &mut self.levels, &mut judge);
        judge.verdict()
    }
}

impl ShellBuffers {
    /// Codes last at least until this is called again.
    pub fn limit_codes(&mut self) {
        if self.codes.is_full() {
            (self.codes, self.precedents) = Default::default();
        }
    }

    /// The meaning of the strongest part of `input`.
    pub fn judge(
        &mut self,
        input: &[u8],
        known: Knowledge<'_>,
        matchers: &mut PathMatchers,
    ) -> Meaning {
        let command = markov_calls::loose::command(input, &mut self.command);
        self.parser.judge(Source::new(command, None), known, matchers, ())
    }

    /// As [`Self::judge`], and says which part that is.
    pub fn witness(
        &mut self,
        input: &[u8],
        known: Knowledge<'_>,
        matchers: &mut PathMatchers,
    ) -> (Meaning, &Testimony) {
        let command = markov_calls::loose::command(input, &mut self.command);
        let recorder = Recorder::<true>::new(known.0, known.1, &mut self.testimony);
        (self.parser.judge(Source::new(command, None), known, matchers, recorder), &self.testimony)
    }

    /// As [`Self::judge`] for many calls, each with its input, and with its program if `is_named`.
    pub fn judge_all(
        &mut self,
        calls: &[(u32, &[u8])],
        known: Knowledge<'_>,
        matchers: &mut PathMatchers,
        is_named: bool,
        mut found: impl FnMut(u32, Verdict),
    ) {
        // The two kinds of verdict are kept apart.
        let seed = u64::from(is_named) * 0x9E37_79B9_7F4A_7C15;
        let mut buffer = std::mem::take(&mut self.command);
        Tester::with_best(
            #[inline(always)]
            |tester| {
                for &(call, input) in calls {
                    let command = markov_calls::loose::command(input, &mut buffer);
                    let outline = outline(command, seed, tester, &mut self.notes.blanks);
                    let (blanks, answers) = (&self.notes.blanks, &mut self.answers);
                    let mut informant = Informant { command, blanks, known, matchers, answers };
                    let verdict = match self.precedents.recall(outline, &mut informant) {
                        Some(verdict) => verdict,
                        None => self.set_precedent(command, outline, known, matchers, is_named),
                    };
                    found(call, verdict);
                }
            },
        );
        self.command = buffer;
    }

    #[cold]
    fn set_precedent(
        &mut self,
        command: &[u8],
        outline: u64,
        known: Knowledge<'_>,
        matchers: &mut PathMatchers,
        is_named: bool,
    ) -> Verdict {
        let Self { parser, notes, precedents, answers, codes, testimony, .. } = self;
        notes.forget_probes();
        let source = Source::new(command, Some(notes));
        let verdict = if is_named {
            let recorder = Recorder::<false>::new(known.0, known.1, testimony);
            let meaning = parser.judge(source, known, matchers, recorder);
            let name = &testimony.deciding.program;
            Verdict { meaning, program: (!name.is_empty()).then(|| codes.code(name)) }
        } else {
            Verdict { meaning: parser.judge(source, known, matchers, ()), program: None }
        };
        let mut informant = Informant { command, blanks: &notes.blanks, known, matchers, answers };
        precedents.learn(outline, &notes.probes(), &mut informant, verdict);
        verdict
    }
}

pub fn starts_with_word(input: &[u8], word: &[u8]) -> bool {
    !word.is_empty()
        && input.strip_prefix(word).is_some_and(|it| it.first().is_none_or(u8::is_ascii_whitespace))
}
