//! Finds what each simple command does, and keeps the strongest.

use super::names::{Key, is_assignment};
use super::programs::{Does, Program, Programs};
use super::syntax::{self, Command, Level, Listener, Word};
use crate::meanings::{Meaning, Meanings, PathMatchers};
use crate::traits;

/// A longer folder is not remembered, since every later path would be read through it.
const MAX_FOLDER: usize = 256;
/// Enough of a command to show in an explanation.
const MAX_PART: usize = 400;

#[derive(Default)]
pub struct Whereabouts {
    /// Where the last `cd` went, with a closing slash.
    folder: Vec<u8>,
    operands: Vec<Word>,
}

pub struct Judge<'a> {
    programs: &'a Programs,
    meanings: &'a Meanings,
    matchers: &'a mut PathMatchers,
    paths: &'a mut Whereabouts,
    part: Option<&'a mut Vec<u8>>,
    best: Meaning,
    /// 0 until a part is seen, 1 for set-up, and more for whatever counts.
    strength: u32,
    polling: u8,
}

/// What is left to do once a program's own arguments are read.
enum Onward<'w> {
    Nothing,
    /// Run a command; if its program is not known, do this instead.
    Command(&'w [Word], Option<Does>),
    /// As `Command`, where the program is joined to an option, as in `python -mpytest`.
    Joined(Word, &'w [Word], Option<Does>),
    Script(&'w [Word]),
    /// Wait for the body of the here-document.
    HereDocument(Does),
}

/// What the arguments of one program have shown so far.
struct Invocation<'p> {
    root: &'p Program,
    /// The subcommand reached, or else the root.
    program: &'p Program,
    by_option: Option<Meaning>,
    by_target: Option<Meaning>,
    skip: usize,
    options_ended: bool,
    /// The length of a program's name that is joined to the option that runs it.
    joined: usize,
}

fn stronger(known: Option<Meaning>, new: Meaning) -> Option<Meaning> {
    known.filter(|known| known.strength() >= new.strength()).or(Some(new))
}

impl<'p> Invocation<'p> {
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
            Does::Meaning(meaning) => self.by_option = stronger(self.by_option, meaning),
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
        meanings: &'a Meanings,
        matchers: &'a mut PathMatchers,
        paths: &'a mut Whereabouts,
        part: Option<&'a mut Vec<u8>>,
    ) -> Self {
        paths.folder.clear();
        // An empty command is how some agents ask a running one for more output.
        let best = programs.wait;
        Self { programs, meanings, matchers, paths, part, best, strength: 0, polling: 0 }
    }

    pub fn verdict(mut self) -> Meaning {
        self.best.traits |= self.polling;
        self.best
    }

    fn arguments<'w>(
        &mut self,
        root: &'a Program,
        words: &'w [Word],
        fed: bool,
        command: &Command<'_>,
    ) -> Onward<'w> {
        let source = command.source;
        let mut invocation = Invocation {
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
            if !invocation.options_ended && word.is_option(source) {
                let key = word.key(source);
                invocation.options_ended = text == b"--" && invocation.option(key).is_none();
                let Some(runner) = invocation.read_option(key, &mut rest, source) else { continue };
                match runner.does {
                    Some(Does::Script) => return Onward::Script(rest),
                    Some(Does::Exec) => _ = self.conclude(&invocation, false, command),
                    _ => {}
                }
                return match invocation.joined {
                    0 => Onward::Command(rest, runner.unknown),
                    length => Onward::Joined(word.last_bytes(length), rest, runner.unknown),
                };
            }
            let program = invocation.program;
            let key = program.knows_operands.then(|| word.key(source));
            if self.paths.operands.is_empty()
                && let Some(sub) = key.and_then(|key| program.commands.get(key))
            {
                (invocation.program, invocation.skip) = (sub, sub.skip);
            } else if invocation.skip > 0 {
                invocation.skip -= 1;
            } else if text == b"-" {
                invocation.options_ended |= matches!(program.does, Some(Does::Script));
                if invocation.options_ended {
                    break;
                }
            } else {
                match (invocation.by_option, program.does) {
                    (None, Some(Does::Wrapper | Does::Exec)) => {
                        return Onward::Command(here, program.unknown);
                    }
                    (None, Some(Does::Script)) => return Onward::Script(here),
                    _ => self.paths.operands.push(*word),
                }
                if let Some(Does::Meaning(target)) =
                    key.and_then(|key| program.targets.get(key)?.does)
                    && !is_assignment(text)
                {
                    invocation.by_target = stronger(invocation.by_target, target);
                }
            }
        }
        if !invocation.options_ended && self.is_inquiry(Some(root), words, source) {
            self.offer(self.programs.orient, command.part);
            return Onward::Nothing;
        }
        self.conclude(&invocation, fed, command)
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
        invocation: &Invocation<'_>,
        fed: bool,
        command: &Command<'_>,
    ) -> Onward<'static> {
        let Command { source, part, .. } = *command;
        let program = invocation.program;
        let is_bare = self.paths.operands.is_empty();
        let chosen = invocation.by_option.or(invocation.by_target).map(Does::Meaning);
        if chosen.is_none() {
            if let Some(reader) = program.stdin.filter(|_| command.has_document && is_bare) {
                return Onward::HereDocument(reader);
            }
            if fed && program.filter {
                self.set_up(part);
                return Onward::Nothing;
            }
        }
        let by_shape = program.bare.filter(|_| is_bare).or(program.cut.filter(|_| command.is_cut));
        match chosen.or(by_shape).or(program.does) {
            Some(Does::Meaning(meaning)) if !meaning.depends_on_path => self.offer(meaning, part),
            Some(Does::Meaning(meaning)) if is_bare => self.act_on(meaning, b"", part),
            Some(Does::Meaning(meaning)) => {
                // The operands after an inline script are its arguments.
                let is_code = matches!(program.does, Some(Does::Script));
                for at in 0..if is_code { 1 } else { self.paths.operands.len() } {
                    self.act_on(meaning, self.paths.operands[at].text(source), part);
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
        Onward::Nothing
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

    fn act_on(&mut self, meaning: Meaning, path: &[u8], part: &[u8]) {
        let folder = &mut self.paths.folder;
        let length = folder.len();
        let whole = if length > 0 && is_relative(path) {
            folder.extend_from_slice(path);
            folder.as_slice()
        } else {
            path
        };
        let meaning = self.meanings.refine(meaning, whole, self.matchers);
        folder.truncate(length);
        self.offer(meaning, part);
    }

    fn set_up(&mut self, part: &[u8]) {
        self.keep_if_stronger(self.programs.orient, 1, part);
    }

    fn offer(&mut self, meaning: Meaning, part: &[u8]) {
        self.polling |= meaning.traits & traits::POLLING;
        self.keep_if_stronger(meaning, 2 + meaning.strength(), part);
    }

    #[inline]
    fn keep_if_stronger(&mut self, meaning: Meaning, strength: u32, part: &[u8]) {
        if strength > self.strength {
            (self.best, self.strength) = (meaning, strength);
            if let Some(kept) = &mut self.part {
                kept.clear();
                kept.extend(part.trim_ascii().iter().take(MAX_PART));
            }
        }
    }
}

impl Listener for Judge<'_> {
    fn command(&mut self, command: Command<'_>) -> Option<Does> {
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
                    let does = unknown.unwrap_or(Does::Meaning(programs.other));
                    if unknown.is_none() && self.is_inquiry(None, words, command.source) {
                        self.offer(programs.orient, command.part);
                    } else if let Does::Meaning(meaning) = does {
                        self.offer(meaning, command.part);
                    }
                    return None;
                }
            };
            match self.arguments(program, words, fed, &command) {
                Onward::Nothing => return None,
                Onward::HereDocument(reader) => return Some(reader),
                Onward::Script(rest) => (words, is_script) = (rest, true),
                Onward::Joined(name, rest, otherwise) => {
                    (joined, words, is_script, unknown) = (Some(name), rest, false, otherwise);
                }
                Onward::Command(rest, otherwise) => {
                    (words, is_script, unknown) = (rest, false, otherwise);
                    // A wrapper that is itself a filter, such as xargs, takes the pipe.
                    fed &= !program.filter;
                }
            }
        }
    }

    fn unreadable(&mut self, part: &[u8]) {
        self.offer(self.programs.other, part);
    }

    fn output(&mut self, path: &[u8], appends: bool, part: &[u8]) {
        self.act_on(
            if appends { self.programs.append } else { self.programs.redirect },
            path,
            part,
        );
    }

    fn document(&mut self, reader: Does, body: &[u8], part: &[u8], deeper: &mut [Level]) {
        match reader {
            Does::Meaning(meaning) => {
                let meaning = self.meanings.refine(meaning, body, self.matchers);
                self.offer(meaning, part);
            }
            _ => syntax::read(body, deeper, self),
        }
    }
}

fn is_relative(path: &[u8]) -> bool {
    !matches!(path, [b'/' | b'~' | b'$', ..] | [b'.', b'.', ..])
}

fn holds_commands(word: &[u8]) -> bool {
    word.iter().any(|byte| matches!(byte, b' ' | b'\n' | b';' | b'|' | b'&' | b'>'))
}
