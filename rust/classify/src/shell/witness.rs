//! Follows the judge through a command, to say afterwards which program decided and on what.

use super::program_name::{Naming, Operand, is_plain_name, is_word, plain_program};
use super::programs::Programs;
use super::syntax::Word;
use crate::meanings::{Concern, Meaning, Meanings};
use crate::paths::{is_file_name, is_path};

/// Enough of a command to show in an explanation.
const MAX_PART: usize = 400;
/// Of a longer script, only so many parts are listed.
const MAX_DEEDS: usize = 64;

/// Where only the state is wanted the witness is `()`, and costs nothing.
#[expect(unused_variables)]
pub trait Witness {
    /// A simple command starts, at the head of a pipeline unless it is `fed`.
    fn begin(&mut self, fed: bool) {}

    /// The word that names a program.
    fn program(&mut self, word: &[u8], known: Known) {}

    /// The file that the last program is to run.
    fn script(&mut self, word: &[u8], is_known: bool) {}

    /// A subcommand that the table knows.
    fn subcommand(&mut self, word: &[u8], of_wrapper: bool) {}

    /// Any other operand. `decides` if it is the strongest target so far.
    fn operand(&mut self, word: &[u8], decides: bool) {}

    /// What the program does, before its operands refine that.
    fn acts(&mut self, meaning: Meaning, operands: &[Word], after_options: bool, source: &[u8]) {}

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
    fn redirected(&mut self, meaning: Meaning, path: &[u8], part: &[u8]) {}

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

#[derive(Default)]
pub struct Sighting {
    pub program: Vec<u8>,
    pub path: Vec<u8>,
    pub is_search: bool,
    concern: Concern,
}

/// What a [`Recorder`] leaves behind, and its buffers.
#[derive(Default)]
pub struct Testimony {
    pub deciding: Sighting,
    pub part: Vec<u8>,
    current: Sighting,
    document_reader: Vec<u8>,
    spare: Vec<u8>,
    /// What each part does, and where its program lies in `doers`.
    deeds: Vec<(Meaning, std::ops::Range<usize>)>,
    doers: Vec<u8>,
}

impl Testimony {
    pub fn deeds(&self) -> impl Iterator<Item = (&[u8], Meaning)> {
        self.deeds.iter().map(|(meaning, name)| (&self.doers[name.clone()], *meaning))
    }
}

pub struct Recorder<'a> {
    programs: &'a Programs,
    naming: &'a Naming,
    meanings: &'a Meanings,
    seen: &'a mut Testimony,
    /// How long the current name is without its subcommand.
    root: usize,
    /// Whether the current name can take no further word.
    is_complete: bool,
    /// Whether the last operand became part of the name.
    took_operand: bool,
    in_deciding_pipeline: bool,
    /// Where the command starts whose redirect decided.
    redirecting: Option<*const u8>,
}

impl<'a> Recorder<'a> {
    pub fn new(programs: &'a Programs, meanings: &'a Meanings, seen: &'a mut Testimony) -> Self {
        seen.deciding.clear();
        seen.current.clear();
        seen.part.clear();
        seen.deeds.clear();
        seen.doers.clear();
        Self {
            programs,
            naming: &programs.naming,
            meanings,
            seen,
            root: 0,
            is_complete: true,
            took_operand: false,
            in_deciding_pipeline: false,
            redirecting: None,
        }
    }

    fn rename(&mut self, word: &[u8], is_known: bool) {
        let current = &mut self.seen.current;
        current.clear();
        let name = Some(plain_program(word)).filter(|name| is_plain_name(name)).unwrap_or_default();
        current.program.extend(name);
        // `NPM.CMD` is `npm`.
        if is_known
            && name.iter().any(u8::is_ascii_uppercase)
            && self.programs.knows(&name.to_ascii_lowercase())
        {
            current.program.make_ascii_lowercase();
        }
        (self.root, self.is_complete) = (current.program.len(), current.program.is_empty());
    }

    fn append(&mut self, word: &[u8]) {
        self.seen.current.program.push(b' ');
        self.seen.current.program.extend(word);
    }

    fn takes_task(&self) -> bool {
        !self.is_complete && self.naming.takes_task(&self.seen.current.program)
    }
}

impl Sighting {
    fn clear(&mut self) {
        self.program.clear();
        self.forget_deed();
    }

    fn forget_deed(&mut self) {
        self.path.clear();
        (self.is_search, self.concern) = (false, Concern::default());
    }
}

impl Witness for Recorder<'_> {
    fn begin(&mut self, fed: bool) {
        self.in_deciding_pipeline &= fed;
        self.took_operand = false;
        self.seen.current.forget_deed();
    }

    fn program(&mut self, word: &[u8], known: Known) {
        // `yarn storybook` runs a task, where `yarn jest` runs a program.
        let is_task = std::mem::take(&mut self.took_operand) && known == Known::No;
        // The output of `{ make; }` is that of `make`.
        let closes = known == Known::AsSetup && matches!(word, b"}" | b"done" | b"fi" | b"esac");
        if is_task || closes {
            self.is_complete = true;
        } else {
            self.rename(word, known != Known::No);
        }
    }

    fn script(&mut self, word: &[u8], is_known: bool) {
        let is_shell = self.naming.is_shell(&self.seen.current.program);
        // An interpreter's scripts are mostly made up on the spot, so their names group nothing.
        if is_shell || is_known && !plain_program(word).starts_with(b"test_") {
            self.rename(word, false);
        } else {
            self.is_complete = true;
        }
    }

    fn subcommand(&mut self, word: &[u8], of_wrapper: bool) {
        let program = &self.seen.current.program;
        let is_first = program.len() == self.root && !self.naming.has_modes(program);
        if !self.is_complete && is_word(word) && (is_first || of_wrapper || self.takes_task()) {
            self.append(word);
        } else {
            self.is_complete = true;
        }
    }

    fn operand(&mut self, word: &[u8], decides: bool) {
        let has_targets = self.naming.has_targets(&self.seen.current.program[..self.root]);
        if has_targets && decides && is_word(word) {
            self.seen.current.program.truncate(self.root);
            self.is_complete = false;
        }
        self.took_operand =
            !self.is_complete && is_word(word) && (has_targets || self.takes_task());
        if self.took_operand {
            self.append(word);
        }
        // A target may follow variables and the values of options.
        self.is_complete |= self.took_operand || !has_targets;
    }

    fn acts(&mut self, meaning: Meaning, operands: &[Word], after_options: bool, source: &[u8]) {
        let Testimony { current, spare, .. } = &mut *self.seen;
        let (root, concern) = (&current.program[..self.root], self.meanings.concern(meaning));
        let finds = matches!(concern, Concern::Reading | Concern::Surroundings)
            && self.naming.is_finder(root);
        (current.concern, current.is_search) = (concern, concern == Concern::Finding || finds);
        current.path.clear();
        if !(concern.has_path() || finds) {
            return;
        }
        let mut paths = operands.iter().map(|word| word.text(source));
        let path = match self.naming.path_operand(root, spare) {
            Operand::First => paths.find(|path| !path.iter().all(u8::is_ascii_digit)),
            Operand::Last => paths.next_back(),
            Operand::None => None,
            Operand::Unknown if after_options => paths.next_back(),
            Operand::Unknown => paths.find(|path| is_file_name(path)),
        };
        current.path.extend(path.filter(|path| is_path(path)).unwrap_or_default());
    }

    fn filters(&mut self, meaning: Meaning) {
        // `ps aux | grep nginx` looks for something, where `pytest | grep FAILED` runs tests.
        let deciding = &mut self.seen.deciding;
        deciding.is_search |= self.in_deciding_pipeline
            && self.meanings.concern(meaning) == Concern::Finding
            && matches!(deciding.concern, Concern::Reading | Concern::Surroundings);
    }

    fn awaits_document(&mut self) {
        self.seen.document_reader.clone_from(&self.seen.current.program);
    }

    fn reads_document(&mut self) {
        self.seen.current.forget_deed();
        self.seen.current.program.clone_from(&self.seen.document_reader);
        (self.root, self.is_complete) = (0, true);
    }

    fn does(&mut self, meaning: Meaning) {
        let Testimony { current, deeds, doers, .. } = &mut *self.seen;
        if deeds.len() < MAX_DEEDS {
            deeds.push((meaning, doers.len()..doers.len() + current.program.len()));
            doers.extend(&current.program);
        }
    }

    fn decides(&mut self, part: &[u8]) {
        let Testimony { deciding, current, part: kept, .. } = &mut *self.seen;
        deciding.program.clone_from(&current.program);
        deciding.path.clone_from(&current.path);
        (deciding.is_search, deciding.concern) = (current.is_search, current.concern);
        kept.clear();
        kept.extend(part.trim_ascii().iter().take(MAX_PART));
        (self.in_deciding_pipeline, self.redirecting) = (true, None);
    }

    fn redirected(&mut self, meaning: Meaning, path: &[u8], part: &[u8]) {
        self.seen.deciding.forget_deed();
        if self.meanings.concern(meaning).has_path() && is_path(path) {
            self.seen.deciding.path.extend(path);
        }
        self.redirecting = Some(part.as_ptr());
    }

    fn end(&mut self, part: &[u8]) {
        if self.redirecting.take_if(|start| *start == part.as_ptr()).is_some() {
            self.seen.deciding.program.clone_from(&self.seen.current.program);
        }
    }
}
