//! Finds what each simple command does, and keeps the strongest.

use super::names::Key;
use super::programs::{Does, Program, Programs};
use super::syntax::{self, Command, Frame, Word, is_assignment};
use crate::outcomes::{Outcome, Outcomes, PathMatchers};
use crate::traits;

/// A longer folder is not remembered, since every later path would be read through it.
const MAX_FOLDER: usize = 256;
/// Enough of a command to show in an explanation.
const MAX_PART: usize = 400;

#[derive(Default)]
pub struct Paths {
    /// Where the last `cd` went, with a closing slash.
    folder: Vec<u8>,
    operands: Vec<Word>,
}

pub struct Judge<'a> {
    programs: &'a Programs,
    outcomes: &'a Outcomes,
    matchers: &'a mut PathMatchers,
    paths: &'a mut Paths,
    part: Option<&'a mut Vec<u8>>,
    best: Outcome,
    /// 0 until a part is seen, 1 for set-up, and more for whatever counts.
    strength: u32,
    polling: u8,
}

/// What is left to do once a program's own arguments are read.
enum Next<'w> {
    Nothing,
    /// Run a command; if its program is not known, do this instead.
    Command(&'w [Word], Option<Does>),
    /// As `Command`, where the program is joined to an option, as in `python -mpytest`.
    Joined(Word, &'w [Word], Option<Does>),
    Script(&'w [Word]),
    /// Wait for the body of the here-document.
    Document(Does),
}

/// What the arguments of one program have shown so far.
struct Reading<'p> {
    root: &'p Program,
    /// The subcommand reached, or else the root.
    program: &'p Program,
    by_option: Option<Outcome>,
    by_target: Option<Outcome>,
    skip: usize,
    options_ended: bool,
    /// The length of a program's name that is joined to the option that runs it.
    joined: usize,
}

fn stronger(known: Option<Outcome>, new: Outcome) -> Option<Outcome> {
    known.filter(|known| known.strength() >= new.strength()).or(Some(new))
}

impl<'p> Reading<'p> {
    #[inline(always)]
    fn option(&self, name: Key<'_>) -> Option<&'p Program> {
        let inherited = || self.root.options.get(name);
        let is_root = std::ptr::eq(self.root, self.program);
        self.program.options.get(name).or_else(|| (!is_root).then(inherited)?).map(|it| &**it)
    }

    /// Takes in one option word, and its value from `rest`. Returns an option that runs something.
    fn read_option(
        &mut self,
        key: Key<'_>,
        rest: &mut &[Word],
        source: &[u8],
    ) -> Option<&'p Program> {
        let word = key.text;
        if let Some(option) = self.option(key) {
            return self.apply(option, None, rest, source);
        }
        if self.program.clusters && word[1] != b'-' {
            let mut runner = None;
            for (at, &letter) in word.iter().enumerate().skip(1) {
                let Some(option) = self.option(Key::new(&[b'-', letter])) else { continue };
                let value = Some(&word[at + 1..]).filter(|value| !value.is_empty());
                runner = self.apply(option, value, rest, source).or(runner);
                if option.valued {
                    break;
                }
            }
            return runner;
        }
        let equals = word.iter().position(|&byte| byte == b'=')?;
        self.apply(self.option(Key::new(&word[..equals]))?, Some(&word[equals + 1..]), rest, source)
    }

    fn apply(
        &mut self,
        mut option: &'p Program,
        attached: Option<&[u8]>,
        rest: &mut &[Word],
        source: &[u8],
    ) -> Option<&'p Program> {
        if option.unskips {
            self.skip = 0;
        }
        let with_value = *rest;
        let next = || option.valued.then(|| rest.split_off_first())?.map(|it| it.text(source));
        if let Some(by_value) =
            attached.or_else(next).and_then(|it| option.commands.get(Key::new(it)))
        {
            option = by_value;
        }
        match option.does? {
            Does::Outcome(outcome) => self.by_option = stronger(self.by_option, outcome),
            Does::Wrapper | Does::Exec | Does::Script => {
                *rest = with_value;
                self.joined = attached.filter(|_| option.valued).map_or(0, <[u8]>::len);
                return Some(option);
            }
            Does::Setup | Does::Cd => {}
        }
        None
    }
}

impl<'a> Judge<'a> {
    pub fn new(
        programs: &'a Programs,
        outcomes: &'a Outcomes,
        matchers: &'a mut PathMatchers,
        paths: &'a mut Paths,
        part: Option<&'a mut Vec<u8>>,
    ) -> Self {
        paths.folder.clear();
        // An empty command is how some agents ask a running one for more output.
        let best = programs.wait;
        Self { programs, outcomes, matchers, paths, part, best, strength: 0, polling: 0 }
    }

    pub fn verdict(mut self) -> Outcome {
        self.best.traits |= self.polling;
        self.best
    }

    /// Returns what to do with the command's here-document, if it runs it.
    pub fn command(&mut self, command: Command<'_>) -> Option<Does> {
        let (mut words, mut fed, mut unknown) = (command.words, command.fed, None);
        let (mut is_script, mut joined) = (false, None);
        loop {
            let Some(first) = joined.take().or_else(|| words.split_off_first().copied()) else {
                self.set_up(command.part);
                return None;
            };
            let key = first.key(command.source);
            let name = key.text;
            if first.quoted && is_assignment(first.raw(command.source)) {
                continue;
            }
            if !is_script && first.quoted && holds_commands(name) {
                first.unquote(command.source, command.unquoted);
                syntax::read(command.unquoted, command.deeper, self);
                return None;
            }
            let programs = self.programs;
            let found =
                if is_script { Some(programs.find_script(name)) } else { programs.find(key) };
            let program = match found {
                Some(program) if programs.is_any_local(program) => {
                    self.offer(programs.run, command.part);
                    return None;
                }
                Some(program) if fed && program.only_filters => {
                    self.set_up(command.part);
                    return None;
                }
                Some(program) => program,
                None if is_assignment(name) => continue,
                None => {
                    let does = unknown.unwrap_or(Does::Outcome(programs.other));
                    if unknown.is_none() && self.is_inquiry(None, words, command.source) {
                        self.offer(programs.orient, command.part);
                    } else if let Does::Outcome(outcome) = does {
                        self.offer(outcome, command.part);
                    }
                    return None;
                }
            };
            match self.arguments(program, words, fed, &command) {
                Next::Nothing => return None,
                Next::Document(reader) => return Some(reader),
                Next::Script(rest) => (words, is_script) = (rest, true),
                Next::Joined(name, rest, otherwise) => {
                    (joined, words, is_script, unknown) = (Some(name), rest, false, otherwise);
                }
                Next::Command(rest, otherwise) => {
                    (words, is_script, unknown) = (rest, false, otherwise);
                    // A wrapper that is itself a filter, such as xargs, takes the pipe.
                    fed &= !program.filter;
                }
            }
        }
    }

    fn arguments<'w>(
        &mut self,
        root: &'a Program,
        words: &'w [Word],
        fed: bool,
        command: &Command<'_>,
    ) -> Next<'w> {
        let source = command.source;
        let mut reading = Reading {
            root,
            program: root,
            by_option: None,
            by_target: None,
            skip: root.skip,
            options_ended: false,
            joined: 0,
        };
        self.paths.operands.clear();
        let mut rest = words;
        while let [word, after @ ..] = rest {
            let (here, text) = (rest, word.text(source));
            rest = after;
            if !reading.options_ended && word.is_option(source) {
                let key = word.key(source);
                reading.options_ended = text == b"--" && reading.option(key).is_none();
                let Some(runner) = reading.read_option(key, &mut rest, source) else { continue };
                match runner.does {
                    Some(Does::Script) => return Next::Script(rest),
                    Some(Does::Exec) => _ = self.conclude(&reading, false, command),
                    _ => {}
                }
                return match reading.joined {
                    0 => Next::Command(rest, runner.unknown),
                    length => Next::Joined(word.last_bytes(length), rest, runner.unknown),
                };
            }
            let program = reading.program;
            let key = program.knows_operands.then(|| word.key(source));
            if self.paths.operands.is_empty()
                && let Some(sub) = key.and_then(|key| program.commands.get(key))
            {
                (reading.program, reading.skip) = (sub, sub.skip);
            } else if reading.skip > 0 {
                reading.skip -= 1;
            } else if text == b"-" {
                reading.options_ended |= matches!(program.does, Some(Does::Script));
                if reading.options_ended {
                    break;
                }
            } else {
                match (reading.by_option, program.does) {
                    (None, Some(Does::Wrapper | Does::Exec)) => {
                        return Next::Command(here, program.unknown);
                    }
                    (None, Some(Does::Script)) => return Next::Script(here),
                    _ => self.paths.operands.push(*word),
                }
                if let Some(Does::Outcome(target)) =
                    key.and_then(|key| program.targets.get(key)?.does)
                    && !is_assignment(text)
                {
                    reading.by_target = stronger(reading.by_target, target);
                }
            }
        }
        if !reading.options_ended && self.is_inquiry(Some(root), words, source) {
            self.offer(self.programs.orient, command.part);
            return Next::Nothing;
        }
        self.conclude(&reading, fed, command)
    }

    /// Whether the arguments only ask for help or for the version.
    #[inline(always)]
    fn is_inquiry(&self, program: Option<&Program>, words: &[Word], source: &[u8]) -> bool {
        let Some(last) = words.last().filter(|word| word.is_option(source)) else { return false };
        let key = last.key(source);
        self.programs.inquiries.exact(key).is_some()
            || words.len() == 1 && program.is_some_and(|it| it.version.exact(key).is_some())
    }

    fn conclude(
        &mut self,
        reading: &Reading<'_>,
        fed: bool,
        command: &Command<'_>,
    ) -> Next<'static> {
        let Command { source, part, .. } = *command;
        let program = reading.program;
        let is_bare = self.paths.operands.is_empty();
        let chosen = reading.by_option.or(reading.by_target).map(Does::Outcome);
        if chosen.is_none() {
            if let Some(reader) = program.stdin.filter(|_| command.has_document && is_bare) {
                return Next::Document(reader);
            }
            if fed && program.filter {
                self.set_up(part);
                return Next::Nothing;
            }
        }
        let by_shape = program.bare.filter(|_| is_bare).or(program.cut.filter(|_| command.is_cut));
        match chosen.or(by_shape).or(program.does) {
            Some(Does::Outcome(outcome)) if !outcome.depends_on_path => self.offer(outcome, part),
            Some(Does::Outcome(outcome)) if is_bare => self.act_on(outcome, b"", part),
            Some(Does::Outcome(outcome)) => {
                // The operands after an inline script are its arguments.
                let is_code = matches!(program.does, Some(Does::Script));
                for at in 0..if is_code { 1 } else { self.paths.operands.len() } {
                    self.act_on(outcome, self.paths.operands[at].text(source), part);
                }
            }
            Some(Does::Cd) => {
                let folder = self.paths.operands.first().map_or(&b"~"[..], |it| it.text(source));
                self.enter(folder);
                self.set_up(part);
            }
            Some(Does::Script) => self.offer(self.programs.run, part),
            Some(Does::Setup | Does::Wrapper | Does::Exec) => self.set_up(part),
            None => self.offer(self.programs.other, part),
        }
        Next::Nothing
    }

    /// Text that is nested too deeply to read.
    pub fn unreadable(&mut self, part: &[u8]) {
        self.offer(self.programs.other, part);
    }

    /// Output redirected to `path`.
    pub fn output(&mut self, path: &[u8], appends: bool, part: &[u8]) {
        self.act_on(
            if appends { self.programs.append } else { self.programs.redirect },
            path,
            part,
        );
    }

    /// A here-document that its command runs.
    pub fn document(&mut self, reader: Does, body: &[u8], part: &[u8], deeper: &mut [Frame]) {
        match reader {
            Does::Outcome(outcome) => {
                let outcome = self.outcomes.refine(outcome, body, self.matchers);
                self.offer(outcome, part);
            }
            _ => syntax::read(body, deeper, self),
        }
    }

    fn enter(&mut self, path: &[u8]) {
        let folder = &mut self.paths.folder;
        if !is_relative(path) {
            folder.clear();
        }
        folder.extend_from_slice(path);
        folder.push(b'/');
        if folder.len() > MAX_FOLDER {
            folder.clear();
        }
    }

    fn act_on(&mut self, outcome: Outcome, path: &[u8], part: &[u8]) {
        let folder = &mut self.paths.folder;
        let length = folder.len();
        let whole = if length > 0 && is_relative(path) {
            folder.extend_from_slice(path);
            folder.as_slice()
        } else {
            path
        };
        let outcome = self.outcomes.refine(outcome, whole, self.matchers);
        folder.truncate(length);
        self.offer(outcome, part);
    }

    fn set_up(&mut self, part: &[u8]) {
        self.keep_if_stronger(self.programs.orient, 1, part);
    }

    fn offer(&mut self, outcome: Outcome, part: &[u8]) {
        self.polling |= outcome.traits & traits::POLLING;
        self.keep_if_stronger(outcome, 2 + outcome.strength(), part);
    }

    #[inline]
    fn keep_if_stronger(&mut self, outcome: Outcome, strength: u32, part: &[u8]) {
        if strength > self.strength {
            (self.best, self.strength) = (outcome, strength);
            if let Some(kept) = &mut self.part {
                kept.clear();
                kept.extend(part.trim_ascii().iter().take(MAX_PART));
            }
        }
    }
}

fn is_relative(path: &[u8]) -> bool {
    !matches!(path, [b'/' | b'~' | b'$', ..] | [b'.', b'.', ..])
}

fn holds_commands(word: &[u8]) -> bool {
    word.iter().any(|byte| matches!(byte, b' ' | b'\n' | b';' | b'|' | b'&' | b'>'))
}
