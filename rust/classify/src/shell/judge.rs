//! Finds what each simple command does, and keeps the strongest.

use super::invocation::{Invocation, stronger};
use super::names::is_assignment;
use super::programs::{Does, Program, Programs};
use super::syntax::{self, Command, Level, Listener, Word};
use super::windows;
use super::windows_shells::{Handed, handed_to_cmd, handed_to_powershell};
use super::witness::{Known, Witness};
use crate::meanings::{Meaning, Meanings, PathMatchers};
use crate::traits;

/// A longer folder is not remembered, since every later path would be read through it.
const MAX_FOLDER: usize = 256;

#[derive(Default)]
pub struct Whereabouts {
    /// Where the last `cd` went, with a closing slash.
    folder: Vec<u8>,
    operands: Vec<Word>,
}

pub struct Judge<'a, W> {
    programs: &'a Programs,
    meanings: &'a Meanings,
    matchers: &'a mut PathMatchers,
    paths: &'a mut Whereabouts,
    witness: W,
    /// Whether PowerShell or `cmd.exe` has been started.
    on_windows: bool,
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
    /// Read this as commands.
    Text(Vec<u8>),
}

impl<'a, W: Witness> Judge<'a, W> {
    pub fn new(
        programs: &'a Programs,
        meanings: &'a Meanings,
        matchers: &'a mut PathMatchers,
        paths: &'a mut Whereabouts,
        witness: W,
    ) -> Self {
        paths.folder.clear();
        // An empty command is how some agents ask a running one for more output.
        let best = programs.wait;
        let (on_windows, strength, polling) = (false, 0, 0);
        Self { programs, meanings, matchers, paths, witness, on_windows, best, strength, polling }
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
        let mut invocation = Invocation::new(root);
        self.paths.operands.clear();
        let mut rest = words;
        while let [word, after @ ..] = rest {
            let (here, text) = (rest, word.text(source));
            rest = after;
            if root.any_case && (word.is_option(source) || windows::is_switch(text)) {
                self.paths.operands.extend(invocation.read_in_any_case(text, &mut rest, source));
                continue;
            }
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
                self.witness.subcommand(text, matches!(program.does, Some(Does::Wrapper)));
                (invocation.program, invocation.skip) = (sub, sub.skip);
            } else if invocation.skip > 0 {
                self.witness.operand(text, false);
                invocation.skip -= 1;
            } else if text == b"-" {
                invocation.options_ended |= matches!(program.does, Some(Does::Script));
                if invocation.options_ended {
                    break;
                }
            } else {
                match (invocation.by_option, program.does) {
                    (None, Some(Does::Wrapper | Does::Exec)) => {
                        self.witness.operand(text, false);
                        return Onward::Command(here, program.unknown);
                    }
                    (None, Some(Does::Script)) => return Onward::Script(here),
                    _ => self.paths.operands.push(*word),
                }
                let mut decides = false;
                if let Some(Does::Meaning(target)) =
                    key.and_then(|key| program.targets.get(key)?.does)
                    && !is_assignment(text)
                {
                    decides =
                        invocation.by_target.is_none_or(|it| it.strength() < target.strength());
                    invocation.by_target = stronger(invocation.by_target, target);
                }
                self.witness.operand(text, decides);
            }
        }
        if !invocation.options_ended && self.is_inquiry(Some(root), words, source) {
            self.offer(self.programs.orient, command.part);
            return Onward::Nothing;
        }
        self.conclude(&invocation, fed, command)
    }

    #[cold]
    fn windows_shell<'w>(
        &mut self,
        shell: &Program,
        words: &'w [Word],
        command: &Command<'_>,
    ) -> Onward<'w> {
        self.on_windows = true;
        let handed = match shell.does {
            Some(Does::Cmd) => handed_to_cmd(words, command.source),
            _ => handed_to_powershell(words, command.source),
        };
        match handed {
            Handed::Command(words) => return Onward::Command(words, None),
            Handed::Script(words) => return Onward::Script(words),
            Handed::Text(text) => return Onward::Text(text),
            Handed::Nothing if command.has_document => return Onward::HereDocument(Does::Wrapper),
            Handed::Nothing if self.is_inquiry(Some(shell), words, command.source) => {
                self.offer(self.programs.orient, command.part);
            }
            Handed::Nothing => self.offer(self.programs.run, command.part),
        }
        Onward::Nothing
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
                self.filter(program, part);
                return Onward::Nothing;
            }
        }
        let by_shape = program.bare.filter(|_| is_bare).or(program.cut.filter(|_| command.is_cut));
        let does = chosen.or(by_shape).or(program.does);
        if let Some(Does::Meaning(meaning)) = does {
            self.witness.acts(meaning, &self.paths.operands, invocation.options_ended, source);
        }
        match does {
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
            Some(Does::Script | Does::PowerShell | Does::Cmd) => {
                self.offer(self.programs.run, part)
            }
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

    fn filter(&mut self, program: &Program, part: &[u8]) {
        if let Some(Does::Meaning(meaning)) = program.does {
            self.witness.filters(meaning);
        }
        self.set_up(part);
    }

    fn set_up(&mut self, part: &[u8]) {
        self.keep_if_stronger(self.programs.orient, 1, part);
    }

    fn offer(&mut self, meaning: Meaning, part: &[u8]) {
        self.witness.does(meaning);
        self.polling |= meaning.traits & traits::POLLING;
        self.keep_if_stronger(meaning, 2 + meaning.strength(), part);
    }

    #[inline]
    fn keep_if_stronger(&mut self, meaning: Meaning, strength: u32, part: &[u8]) {
        if strength > self.strength {
            (self.best, self.strength) = (meaning, strength);
            self.witness.decides(part);
        }
    }

    /// Goes through the wrappers of one simple command to the program that they run.
    #[inline(always)]
    fn follow(&mut self, command: Command<'_>) -> Option<Does> {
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
            let has_arguments = || words.len() + 1 == command.words.len() && !words.is_empty();
            if !is_script
                && first.quoted
                && holds_commands(name)
                && !windows::is_program_path(name, has_arguments())
            {
                if windows::is_here_string(name) || matches!(unknown, Some(Does::Setup)) {
                    self.set_up(command.part);
                    return None;
                }
                first.unquote(command.source, command.unquoted);
                syntax::read(command.unquoted, command.deeper, self);
                return None;
            }
            let programs = self.programs;
            let found = match (is_script, self.on_windows) {
                (true, _) => Some(programs.find_script(name)),
                (_, true) => programs.find_on_windows(key),
                _ => programs.find(key),
            };
            match found {
                Some(program) if is_script => {
                    self.witness.script(name, !programs.is_any_local(program));
                }
                Some(Program { does: Some(Does::Setup), .. }) => {
                    self.witness.program(name, Known::AsSetup);
                }
                Some(_) => self.witness.program(name, Known::Yes),
                None => {}
            }
            let program = match found {
                Some(program) if programs.is_any_local(program) && windows::is_cut_folder(name) => {
                    continue;
                }
                Some(program) if programs.is_any_local(program) => {
                    self.offer(programs.run, command.part);
                    return None;
                }
                Some(program) if fed && program.only_filters => {
                    self.filter(program, command.part);
                    return None;
                }
                Some(program) => program,
                None if is_assignment(name) => continue,
                None => {
                    let next = words.first().map(|word| word.text(command.source));
                    if let Some((before, skipped)) = windows::assignment(name, next) {
                        let value = name.len() - before;
                        joined = (value > 0 && !first.quoted).then(|| first.last_bytes(value));
                        (words, unknown) = (&words[skipped..], Some(Does::Setup));
                        continue;
                    }
                    self.witness.program(name, Known::No);
                    next.into_iter().for_each(|operand| self.witness.operand(operand, false));
                    let does = unknown.unwrap_or(Does::Meaning(programs.other));
                    if unknown.is_none() && self.is_inquiry(None, words, command.source) {
                        self.offer(programs.orient, command.part);
                    } else if let Does::Meaning(meaning) = does {
                        self.offer(meaning, command.part);
                    } else {
                        self.set_up(command.part);
                    }
                    return None;
                }
            };
            let onward = match program.does {
                Some(Does::PowerShell | Does::Cmd) => self.windows_shell(program, words, &command),
                _ => self.arguments(program, words, fed, &command),
            };
            match onward {
                Onward::Nothing => return None,
                Onward::HereDocument(reader) => {
                    self.witness.awaits_document();
                    return Some(reader);
                }
                Onward::Text(text) => {
                    syntax::read(&text, command.deeper, self);
                    return None;
                }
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
}

impl<W: Witness> Listener for Judge<'_, W> {
    fn command(&mut self, command: Command<'_>) -> Option<Does> {
        let part = command.part;
        self.witness.begin(command.fed);
        let reader = self.follow(command);
        self.witness.end(part);
        reader
    }

    fn unreadable(&mut self, part: &[u8]) {
        self.witness.program(b"", Known::No);
        self.offer(self.programs.other, part);
    }

    fn output(&mut self, path: &[u8], appends: bool, part: &[u8]) {
        let meaning = if appends { self.programs.append } else { self.programs.redirect };
        let before = self.strength;
        self.act_on(meaning, path, part);
        if self.strength > before {
            self.witness.redirected(self.best, path, part);
        }
    }

    fn document(&mut self, reader: Does, body: &[u8], part: &[u8], deeper: &mut [Level]) {
        match reader {
            Does::Meaning(meaning) => {
                let meaning = self.meanings.refine(meaning, body, self.matchers);
                self.witness.reads_document();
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
