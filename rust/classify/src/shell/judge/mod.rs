//! Finds what each simple command does, and keeps the strongest.

mod arguments;

use super::folder::Folder;
use super::notes::{Notes, Question};
use super::program::{Does, Program};
use super::programs::Programs;
use super::syntax::{self, Command, Level, Listener};
use super::tasks::may_run_tasks;
use super::windows;
use super::witness::{Known, Witness};
use super::word::{Source, Word};
use crate::meanings::{Meaning, Meanings, PathMatchers};
use crate::names::{Key, is_assignment};
use crate::traits;

#[derive(Default)]
pub struct Whereabouts {
    folder: Folder,
    /// For each `cd` so far, its operand if that is a blank.
    moves: Vec<Option<u8>>,
    operands: Vec<Word>,
}

pub struct Judge<'a, W> {
    programs: &'a Programs,
    meanings: &'a Meanings,
    matchers: &'a mut PathMatchers,
    paths: &'a mut Whereabouts,
    notes: Option<&'a Notes>,
    witness: W,
    /// Whether PowerShell or `cmd.exe` has been started.
    on_windows: bool,
    best: Meaning,
    /// 0 until a part is seen, 1 for set-up, and more for whatever counts.
    strength: u32,
    polling: u8,
    /// Whether the program at hand gives way to any other that does as much.
    is_minor: bool,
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
        (programs, meanings): (&'a Programs, &'a Meanings),
        matchers: &'a mut PathMatchers,
        paths: &'a mut Whereabouts,
        notes: Option<&'a Notes>,
        witness: W,
    ) -> Self {
        paths.folder.leave();
        paths.moves.clear();
        // An empty command is how some agents ask a running one for more output.
        let best = programs.wait;
        let (on_windows, strength, polling) = (false, 0, 0);
        Self {
            programs,
            meanings,
            matchers,
            paths,
            notes,
            witness,
            on_windows,
            best,
            strength,
            polling,
            is_minor: false,
        }
    }

    pub fn verdict(mut self) -> Meaning {
        self.best.traits |= self.polling;
        self.best
    }

    /// Nothing depends on the folder until a path is acted on, so that is when it is noted.
    fn enter(&mut self, folder: Option<Word>, source: Source<'_>) {
        let blank = source.notes.zip(folder).and_then(|(notes, it)| notes.blank_at(it.span()));
        let source = if blank.is_some() { Source::new(source.unnoted(), None) } else { source };
        self.paths.moves.push(blank);
        self.paths.folder.enter(folder.map_or(b"~", |it| it.text(source)));
    }

    fn act_on(&mut self, meaning: Meaning, path: Word, source: Source<'_>, part: &[u8]) {
        if !meaning.depends_on_path() {
            return self.offer(meaning, part);
        }
        let is_blank = || source.notes.is_some_and(|it| it.blank_at(path.span()).is_some());
        let question = match self.paths.moves[..] {
            [] => Question::Path { meaning, folder: None },
            [folder @ Some(_)] if is_blank() => Question::Path { meaning, folder },
            _ => {
                let blanks = self.paths.moves.drain(..).flatten();
                self.notes.inspect(|notes| blanks.for_each(|blank| notes.note_text(blank)));
                // From now on the folder is simply known.
                self.paths.moves.push(None);
                Question::Text
            }
        };
        let path = path.text_for(question, source);
        let meaning = self.paths.folder.refine(meaning, path, self.meanings, self.matchers);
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
        let is_major = !std::mem::take(&mut self.is_minor);
        self.keep_if_stronger(meaning, 2 + 2 * meaning.strength() + u32::from(is_major), part);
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
        'words: loop {
            let Some(first) = joined.take().or_else(|| words.split_off_first().copied()) else {
                self.set_up(command.part);
                return None;
            };
            let programs = self.programs;
            let matters = |path: Key<'_>| !programs.is_any_script(path.text);
            let key = match is_script && !first.is_quoted() {
                true => first.key_if(Question::Script, command.source, matters),
                false => Some(first.key(command.source)),
            };
            let Some(key) = key else {
                self.witness.script(first, command.source, false);
                self.offer(programs.run, command.part);
                return None;
            };
            let name = key.text;
            if first.is_quoted() && is_assignment(first.raw(command.source)) {
                continue;
            }
            let has_arguments = || words.len() + 1 == command.words.len() && !words.is_empty();
            if !is_script
                && first.is_quoted()
                && holds_commands(name)
                && !windows::is_program_path(name, has_arguments())
            {
                if windows::is_here_string(name) || matches!(unknown, Some(Does::Setup)) {
                    self.set_up(command.part);
                    return None;
                }
                first.unquote(command.source, command.unquoted);
                syntax::read(Source::new(command.unquoted, None), command.deeper, self);
                return None;
            }
            let found = match (is_script, self.on_windows) {
                (true, _) => Some(programs.find_script(name)),
                (_, true) => programs.find_on_windows(key),
                _ => programs.find(key),
            };
            match found {
                Some(program) if is_script => {
                    self.witness.script(first, command.source, !programs.is_any_local(program));
                }
                Some(Program { does: Some(Does::Setup), .. }) => {
                    self.witness.program(key, Known::AsSetup);
                }
                Some(_) => self.witness.program(key, Known::Yes),
                None => {}
            }
            let program = match found {
                Some(program) if programs.is_any_local(program) && windows::is_cut_folder(name) => {
                    continue;
                }
                Some(program) if programs.is_any_local(program) => {
                    let is_runner = !words.is_empty() && may_run_tasks(name);
                    let task = is_runner.then(|| self.guess_task(&mut words, command.source));
                    let Some(task) = task.flatten() else {
                        self.offer(programs.run, command.part);
                        return None;
                    };
                    task
                }
                Some(program) if fed && program.only_filters => {
                    self.filter(program, command.part);
                    return None;
                }
                Some(program) => program,
                None if is_assignment(name) => continue,
                None => 'unknown: {
                    let next = words.first().copied();
                    let next_text = || Some(next?.text(command.source));
                    if let Some((before, skipped)) = windows::assignment(name, next_text) {
                        let value = name.len() - before;
                        joined = (value > 0 && !first.is_quoted()).then(|| first.last_bytes(value));
                        (words, unknown) = (&words[skipped..], Some(Does::Setup));
                        continue 'words;
                    }
                    self.witness.program(key, Known::No);
                    // A line of prose, such as "Then test it", starts with a capital.
                    if unknown.is_none()
                        && name.first().is_some_and(u8::is_ascii_lowercase)
                        && let Some(task) = self.guess_task(&mut words, command.source)
                    {
                        break 'unknown task;
                    }
                    next.inspect(|&operand| self.witness.operand(operand, command.source, false));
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
                    syntax::read(Source::new(&text, None), command.deeper, self);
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
        self.witness.program(Key::new(b""), Known::No);
        self.offer(self.programs.other, part);
    }

    fn output(&mut self, path: Word, source: Source<'_>, appends: bool, part: &[u8]) {
        let meaning = if appends { self.programs.append } else { self.programs.redirect };
        let meaning = self
            .meanings
            .excuse(meaning, |prose| prose.is_output(path.text_for(Question::Output, source)));
        let before = self.strength;
        self.act_on(meaning, path, source, part);
        if self.strength > before {
            self.witness.redirected(self.best, path, source, part);
        }
    }

    fn document(
        &mut self,
        reader: Does,
        (body, source): (Word, Source<'_>),
        part: &[u8],
        deeper: &mut [Level],
    ) {
        match reader {
            Does::Meaning(meaning) => {
                let body = body.text_for(Question::Path { meaning, folder: None }, source);
                let meaning = self.meanings.refine(meaning, body, self.matchers);
                self.witness.reads_document();
                self.offer(meaning, part);
            }
            _ => syntax::read(Source::new(body.text(source), None), deeper, self),
        }
    }
}

fn holds_commands(word: &[u8]) -> bool {
    word.iter().any(|byte| matches!(byte, b' ' | b'\n' | b';' | b'|' | b'&' | b'>'))
}
