//! Reads the arguments of one program, and concludes what it does.

use super::{Judge, Onward};
use crate::names::{Key, is_assignment};
use crate::prose::Prose;
use crate::shell::invocation::{Invocation, stronger};
use crate::shell::program::{Does, Program, TaskOperands};
use crate::shell::syntax::{Command, Word};
use crate::shell::windows;
use crate::shell::windows_shells::{Handed, handed_to_cmd, handed_to_powershell};
use crate::shell::witness::Witness;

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
                let is_wrapper = matches!(program.does, Some(Does::Wrapper));
                self.witness.subcommand(text, is_wrapper || program.tasks.is_some());
                (invocation.program, invocation.skip) = (sub, sub.skip);
            } else if invocation.skip > 0 {
                self.witness.operand(text, false);
                // In `sed -i '' SCRIPT`, the empty word belongs to the option.
                let edits = || invocation.by_option.is_some_and(|it| self.meanings.is_change(it));
                invocation.skip -= usize::from(!(text.is_empty() && edits()));
            } else if program.tasks == Some(TaskOperands::First)
                && self.paths.operands.is_empty()
                && let Some(task) = self.first_task(program, word.key(source))
            {
                self.witness.task(text, true);
                invocation.program = task;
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
                match key {
                    Some(key) => self.weigh_operand(&mut invocation, key),
                    None => self.witness.operand(text, false),
                }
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

    /// Takes in an operand that may be a target or a task.
    fn weigh_operand(&mut self, invocation: &mut Invocation<'_>, word: Key<'_>) {
        let program = invocation.program;
        let is_task = match program.tasks {
            Some(TaskOperands::Any) => !invocation.options_ended,
            Some(TaskOperands::First) => self.paths.operands.len() == 1,
            None => false,
        };
        let by_words = || is_task.then(|| self.programs.tasks.named(word.text))?;
        let target = program.targets.get(word).map(|it| &**it).or_else(by_words);
        let mut decides = false;
        if let Some(Does::Meaning(target)) = target.and_then(|it| it.does)
            && !is_assignment(word.text)
        {
            decides = invocation.by_target.is_none_or(|it| it.strength() < target.strength());
            invocation.by_target = stronger(invocation.by_target, target);
        }
        match is_task {
            true => self.witness.task(word.text, decides),
            false => self.witness.operand(word.text, decides),
        }
    }

    /// Takes `lint` or `run lint` off the arguments of a program that the table lacks.
    pub(super) fn guess_task(&mut self, words: &mut &[Word], source: &[u8]) -> Option<&'a Program> {
        let has_verb = words.first()?.text(source) == b"run";
        let (name, rest) = words[usize::from(has_verb)..].split_first()?;
        let task = self.programs.tasks.usual(name.text(source))?;
        // `./tool format input.txt` may as well try out the tool.
        let changes = matches!(task.does, Some(Does::Meaning(it)) if self.meanings.is_change(it));
        if changes && !rest.iter().all(|word| word.is_option(source)) {
            return None;
        }
        if has_verb {
            self.witness.subcommand(b"run", true);
        }
        self.witness.task(name.text(source), true);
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
        source: &[u8],
    ) -> bool {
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
        let mut does = chosen.or(by_shape).or(program.does);
        if let Some(Does::Meaning(meaning)) = &mut does {
            *meaning = self.meanings.excuse(*meaning, |it| self.changes_only(it, command));
            self.is_minor = program.is_minor;
            self.witness.acts(*meaning, &self.paths.operands, invocation.options_ended, source);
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

    /// Whether the command's operands, or else the files of the patch that it is given, are prose.
    fn changes_only(&self, prose: &Prose, command: &Command<'_>) -> bool {
        let mut operands = self.paths.operands.iter().map(|word| word.text(command.source));
        match operands.clone().next() {
            Some(patch) if patch.starts_with(b"*** ") => prose.is_patched(patch) == Some(true),
            Some(_) => operands.all(|path| prose.is_file(path)),
            None => command.has_document && prose.is_patched(command.source) == Some(true),
        }
    }
}
