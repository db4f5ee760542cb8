//! Follows the judge through a command, to say afterwards which program decided and on what.

use super::notes::Question;
use super::program_name::{Manner, Naming, Operand, is_plain_name, is_word, plain_program};
use super::programs::Programs;
use super::witness::{Known, Witness};
use super::word::{Source, Word};
use crate::meanings::{Concern, Meaning, Meanings};
use crate::names::Key;
use crate::paths::{is_file_name, is_path, split_path};

/// Enough of a command to show in an explanation.
const MAX_PART: usize = 400;
/// Of a longer script, only so many parts are listed.
const MAX_DEEDS: usize = 64;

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

/// Unless it is `IN_FULL` it records only the program, which is quick enough for every call.
pub struct Recorder<'a, const IN_FULL: bool> {
    programs: &'a Programs,
    naming: &'a Naming,
    meanings: &'a Meanings,
    seen: &'a mut Testimony,
    /// How long the current name is without its subcommand.
    root: usize,
    manner: Manner,
    /// How long it is without its task, if it has one.
    before_task: Option<usize>,
    /// Whether the current name can take no further word.
    is_complete: bool,
    /// Whether the last operand became part of the name.
    took_operand: bool,
    /// Whether this simple command has named a program already.
    in_wrapper: bool,
    in_deciding_pipeline: bool,
    /// Where the command starts whose redirect decided.
    redirecting: Option<*const u8>,
}

impl<'a, const IN_FULL: bool> Recorder<'a, IN_FULL> {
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
            manner: Manner::default(),
            before_task: None,
            is_complete: true,
            took_operand: false,
            in_wrapper: false,
            in_deciding_pipeline: false,
            redirecting: None,
        }
    }

    #[inline]
    fn rename(&mut self, word: Key<'_>, is_known: bool) {
        self.seen.current.clear();
        let name = word.text.strip_prefix(b"./").map_or(word, Key::new);
        self.manner = match self.naming.manner(name).filter(|it| is_known && !it.has_namesake) {
            Some(manner) => {
                self.seen.current.program.extend_from_slice(name.text);
                manner
            }
            None => self.tidy_name(word.text, is_known),
        };
        self.root = self.seen.current.program.len();
        (self.before_task, self.is_complete) = (None, self.root == 0);
    }

    #[inline(never)]
    fn tidy_name(&mut self, word: &[u8], is_known: bool) -> Manner {
        let program = &mut self.seen.current.program;
        let name = Some(plain_program(word)).filter(|name| is_plain_name(name)).unwrap_or_default();
        program.extend_from_slice(name);
        // `NPM.CMD` is `npm`.
        if is_known
            && name.iter().any(u8::is_ascii_uppercase)
            && self.programs.knows(&name.to_ascii_lowercase())
        {
            program.make_ascii_lowercase();
        }
        let manner = self.naming.manner(Key::new(program)).unwrap_or_default();
        // `bin/test` is not the shell's `test`.
        if manner.has_namesake
            && let Some([folder @ .., b'/']) = word.strip_suffix(name)
            && let last = split_path(folder).1
            && is_plain_name(last)
        {
            program.splice(..0, [last, b"/"].concat());
        }
        manner
    }

    fn append(&mut self, word: &[u8]) {
        self.seen.current.program.push(b' ');
        self.seen.current.program.extend_from_slice(word);
    }

    /// That of the name with its subcommand.
    fn full_manner(&self) -> Manner {
        match &self.seen.current.program {
            program if program.len() == self.root => self.manner,
            program => self.naming.manner(Key::new(program)).unwrap_or_default(),
        }
    }

    #[inline]
    fn takes_task(&self) -> bool {
        !self.is_complete && self.manner.takes_task && self.full_manner().takes_task
    }
}

/// The text of an operand that can be part of a program's name.
#[inline]
fn as_name(word: Word, source: Source<'_>) -> Option<&[u8]> {
    is_word(word.text_for(Question::Name, source)).then(|| word.text(source))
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

impl<const IN_FULL: bool> Witness for Recorder<'_, IN_FULL> {
    fn begin(&mut self, fed: bool) {
        self.in_deciding_pipeline &= fed;
        (self.took_operand, self.in_wrapper) = (false, false);
        self.seen.current.forget_deed();
    }

    #[inline]
    fn program(&mut self, word: Key<'_>, known: Known) {
        // `yarn storybook` runs a task, where `yarn jest` runs a program.
        let is_task = std::mem::take(&mut self.took_operand) && known == Known::No;
        let is_key = || known == Known::No && self.full_manner().types_keys;
        // The output of `{ make; }` is that of `make`.
        let closes =
            known == Known::AsSetup && matches!(word.text, b"}" | b"done" | b"fi" | b"esac");
        if is_task || closes || self.in_wrapper && is_key() {
            self.is_complete = true;
        } else {
            self.rename(word, known != Known::No);
        }
        self.in_wrapper = true;
    }

    fn script(&mut self, word: Word, source: Source<'_>, is_known: bool) {
        // An interpreter's scripts are mostly made up on the spot, so their names group nothing.
        if self.manner.is_shell
            || is_known && !plain_program(word.text(source)).starts_with(b"test_")
        {
            self.rename(word.key(source), false);
        } else {
            self.is_complete = true;
        }
    }

    fn subcommand(&mut self, word: &[u8], of_runner: bool) {
        let is_first = self.seen.current.program.len() == self.root && !self.manner.has_modes;
        if !self.is_complete && is_word(word) && (is_first || of_runner || self.takes_task()) {
            self.append(word);
        } else {
            self.is_complete = true;
        }
    }

    fn task(&mut self, word: Word, source: Source<'_>, decides: bool) {
        let program = &mut self.seen.current.program;
        if (decides || self.before_task.is_none())
            && !program.is_empty()
            && let Some(word) = as_name(word, source)
        {
            program.truncate(*self.before_task.get_or_insert(program.len()));
            self.append(word);
            self.is_complete = true;
        }
    }

    #[inline]
    fn operand(&mut self, word: Word, source: Source<'_>, decides: bool) {
        if self.manner.has_targets {
            return self.task(word, source, decides);
        }
        let taken = self.takes_task().then(|| as_name(word, source)).flatten();
        self.took_operand = taken.inspect(|word| self.append(word)).is_some();
        self.is_complete = true;
    }

    fn acts(
        &mut self,
        meaning: Meaning,
        operands: &[Word],
        after_options: bool,
        source: Source<'_>,
    ) {
        if !IN_FULL {
            return;
        }
        let Testimony { current, spare, .. } = &mut *self.seen;
        let (root, concern) = (&current.program[..self.root], self.meanings.concern(meaning));
        let finds =
            matches!(concern, Concern::Reading | Concern::Surroundings) && self.manner.is_finder;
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
        deciding.is_search |= IN_FULL
            && self.in_deciding_pipeline
            && self.meanings.concern(meaning) == Concern::Finding
            && matches!(deciding.concern, Concern::Reading | Concern::Surroundings);
    }

    fn awaits_document(&mut self) {
        self.seen.document_reader.clone_from(&self.seen.current.program);
    }

    fn reads_document(&mut self) {
        self.seen.current.forget_deed();
        self.seen.current.program.clone_from(&self.seen.document_reader);
        (self.root, self.manner, self.is_complete) = (0, Manner::default(), true);
    }

    fn does(&mut self, meaning: Meaning) {
        let Testimony { current, deeds, doers, .. } = &mut *self.seen;
        if IN_FULL && deeds.len() < MAX_DEEDS {
            deeds.push((meaning, doers.len()..doers.len() + current.program.len()));
            doers.extend(&current.program);
        }
    }

    fn decides(&mut self, part: &[u8]) {
        let Testimony { deciding, current, part: kept, .. } = &mut *self.seen;
        deciding.program.clone_from(&current.program);
        (self.in_deciding_pipeline, self.redirecting) = (true, None);
        if !IN_FULL {
            return;
        }
        deciding.path.clone_from(&current.path);
        (deciding.is_search, deciding.concern) = (current.is_search, current.concern);
        kept.clear();
        kept.extend(part.trim_ascii().iter().take(MAX_PART));
    }

    fn redirected(&mut self, meaning: Meaning, path: Word, source: Source<'_>, part: &[u8]) {
        self.seen.deciding.forget_deed();
        if IN_FULL && self.meanings.concern(meaning).has_path() && is_path(path.text(source)) {
            self.seen.deciding.path.extend(path.text(source));
        }
        self.redirecting = Some(part.as_ptr());
    }

    fn end(&mut self, part: &[u8]) {
        if self.redirecting.take_if(|start| *start == part.as_ptr()).is_some() {
            self.seen.deciding.program.clone_from(&self.seen.current.program);
        }
    }
}
