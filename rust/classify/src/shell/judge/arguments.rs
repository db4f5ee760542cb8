//! Reads the arguments of one program, and concludes what it does.

use super::{Judge, Onward};
use crate::meanings::Meaning;
use crate::names::{Key, is_assignment};
use crate::prose::{Prose, is_patch};
use crate::shell::invocation::{Invocation, stronger};
use crate::shell::notes::Question;
use crate::shell::program::{Does, Program, TaskOperands};
use crate::shell::syntax::Command;
use crate::shell::windows;
use crate::shell::windows_shells::{Handed, handed_to_cmd, handed_to_powershell};
use crate::shell::witness::Witness;
use crate::shell::word::{Form, Source, Word};

impl<'a, W: Witness> Judge<'a, W> {
    pub(super) fn arguments<'w>(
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
            let (here, form) = (rest, word.form(source));
            rest = after;
            if root.any_case && (form == Form::Option || windows::is_switch(word.text(source))) {
                let text = word.text(source);
                self.paths.operands.extend(invocation.read_in_any_case(text, &mut rest, source));
                continue;
            }
            let program = invocation.program;
            if !invocation.options_ended && form == Form::Option {
                let question = Question::Option { root: root.number, program: program.number };
                let Some(key) = word.key_if(question, source, |key| invocation.may_know(key))
                else {
                    continue;
                };
                invocation.options_ended = key.text == b"--" && invocation.option(key).is_none();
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
            let question = Question::Operand { program: program.number };
            let has_entry = |key| self.programs.has_entry(program, key);
            let key =
                program.knows_operands.then(|| word.key_if(question, source, has_entry)).flatten();
            if self.paths.operands.is_empty()
                && let Some(key) = key
                && let Some(sub) = program.commands.get(key)
            {
                let is_wrapper = matches!(program.does, Some(Does::Wrapper));
                self.witness.subcommand(key.text, is_wrapper || program.tasks.is_some());
                (invocation.program, invocation.skip) = (sub, sub.skip);
            } else if invocation.skip > 0 {
                self.witness.operand(*word, source, false);
                // In `sed -i '' SCRIPT`, the empty word belongs to the option.
                let edits = || invocation.by_option.is_some_and(Meaning::is_change);
                invocation.skip -= usize::from(!(form == Form::Empty && edits()));
            } else if program.tasks == Some(TaskOperands::First)
                && self.paths.operands.is_empty()
                && let Some(task) = key.and_then(|key| self.first_task(program, key))
            {
                self.witness.task(*word, source, true);
                invocation.program = task;
            } else if form == Form::Dash {
                invocation.options_ended |= matches!(program.does, Some(Does::Script));
                if invocation.options_ended {
                    break;
                }
            } else {
                match (invocation.by_option, program.does) {
                    (None, Some(Does::Wrapper | Does::Exec)) => {
                        self.witness.operand(*word, source, false);
                        return Onward::Command(here, program.unknown);
                    }
                    (None, Some(Does::Script)) => return Onward::Script(here),
                    _ => self.paths.operands.push(*word),
                }
                self.weigh_operand(&mut invocation, *word, key, source);
            }
        }
        if !invocation.options_ended && self.is_inquiry(Some(root), words, source) {
            self.offer(self.programs.orient, command.part);
            return Onward::Nothing;
        }
        self.conclude(&invocation, fed, command)
    }

    /// Where a wrapper takes either, as `uv run` does, a program that is known is no task.
    fn first_task(&self, runner: &Program, word: Key<'_>) -> Option<&'a Program> {
        let is_program = matches!(runner.does, Some(Does::Wrapper))
            && self.programs.knows(word.text)
            && !self.programs.naming.manner(word).is_some_and(|it| it.has_namesake);
        (!is_program).then(|| self.programs.tasks.named(word.text))?
    }

    /// Takes in an operand. Only one with a `key` may be a known target or task.
    fn weigh_operand(
        &mut self,
        invocation: &mut Invocation<'_>,
        word: Word,
        key: Option<Key<'_>>,
        source: Source<'_>,
    ) {
        let program = invocation.program;
        let is_task = match program.tasks {
            Some(TaskOperands::Any) => !invocation.options_ended,
            Some(TaskOperands::First) => self.paths.operands.len() == 1,
            None => false,
        };
        let by_words = |key: Key<'_>| is_task.then(|| self.programs.tasks.named(key.text))?;
        let mut decides = false;
        if let Some(key) = key
            && let Some(target) = program.targets.get(key).map(|it| &**it).or_else(|| by_words(key))
            && let Some(Does::Meaning(target)) = target.does
            && !is_assignment(key.text)
        {
            decides = invocation.by_target.is_none_or(|it| it.strength() < target.strength());
            invocation.by_target = stronger(invocation.by_target, target);
        }
        match is_task {
            true => self.witness.task(word, source, decides),
            false => self.witness.operand(word, source, decides),
        }
    }

    /// Takes `lint` or `run lint` off the arguments of a program that the table lacks.
    pub(super) fn guess_task(
        &mut self,
        words: &mut &[Word],
        source: Source<'_>,
    ) -> Option<&'a Program> {
        let may_start = |first: Key<'_>| self.programs.tasks.may_start(first.text);
        let has_verb =
            words.first()?.key_if(Question::UsualTask, source, may_start)?.text == b"run";
        let (name, rest) = words[usize::from(has_verb)..].split_first()?;
        let task = self.programs.tasks.usual(name.text(source))?;
        // `./tool format input.txt` may as well try out the tool.
        let changes = matches!(task.does, Some(Does::Meaning(it)) if it.is_change());
        if changes && !rest.iter().all(|word| word.is_option(source)) {
            return None;
        }
        if has_verb {
            self.witness.subcommand(b"run", true);
        }
        self.witness.task(*name, source, true);
        *words = rest;
        Some(task)
    }

    #[cold]
    pub(super) fn windows_shell<'w>(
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
    pub(super) fn is_inquiry(
        &self,
        program: Option<&Program>,
        words: &[Word],
        source: Source<'_>,
    ) -> bool {
        let Some(last) = words.last().filter(|word| word.is_option(source)) else { return false };
        self.programs.is_inquiry(Key::new(last.text_for(Question::Inquiry, source)))
            || words.len() == 1
                && program.is_some_and(|it| it.version.exact(last.key(source)).is_some())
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
        let mut does = chosen.or(by_shape).or(program.does);
        if let Some(Does::Meaning(meaning)) = &mut does {
            *meaning = self.meanings.excuse(*meaning, |it| self.changes_only(it, command));
            self.is_minor = program.is_minor;
            self.witness.acts(*meaning, &self.paths.operands, invocation.options_ended, source);
        }
        match does {
            Some(Does::Meaning(meaning)) if !meaning.depends_on_path() => self.offer(meaning, part),
            Some(Does::Meaning(meaning)) if is_bare => {
                self.act_on(meaning, Word::EMPTY, source, part)
            }
            Some(Does::Meaning(meaning)) => {
                // The operands after an inline script are its arguments.
                let is_code = matches!(program.does, Some(Does::Script));
                for at in 0..if is_code { 1 } else { self.paths.operands.len() } {
                    self.act_on(meaning, self.paths.operands[at], source, part);
                }
            }
            Some(Does::Cd) => {
                self.enter(self.paths.operands.first().copied(), source);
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

    /// Whether the command's operands, or else the files of the patch that it is given, are prose.
    fn changes_only(&self, prose: &Prose, command: &Command<'_>) -> bool {
        let (source, operands) = (command.source, &self.paths.operands);
        let text = |word: &Word| word.text_for(Question::Prose, source);
        match operands.first() {
            Some(it) if is_patch(text(it)) => prose.is_patched(it.text(source)) == Some(true),
            Some(_) => operands.iter().all(|path| prose.is_file(text(path))),
            None => command.has_document && prose.is_patched(source.whole()) == Some(true),
        }
    }
}
