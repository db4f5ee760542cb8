//! A compiled taxonomy, and what it says of one call.

use std::sync::atomic::{AtomicU64, Ordering};

use markov_base::{Fault, Kind, Result};

use crate::call_batch::Calls;
use crate::function::Function;
use crate::meanings::{Meaning, Meanings, PathMatchers};
use crate::shell::{self, Programs};
use crate::spec::Spec;
use crate::target::Target;
use crate::tool_rules::{Rules, Then, ToolPlans};
use crate::vocabulary::{RESERVED, Vocabulary};

pub struct Classifier {
    /// Tells a [`Scratch`] whether its automata were built for this classifier.
    id: u64,
    pub(crate) states: Vec<String>,
    pub(crate) meanings: Meanings,
    pub(crate) rules: Rules,
    pub(crate) programs: Option<Programs>,
    /// For each rule, and then for no rule, the meaning of all its calls if they have just one.
    pub(crate) settled: Vec<Option<Meaning>>,
    pub(crate) tool_states: bool,
    pub(crate) function: Option<Box<dyn Function>>,
    names_programs: bool,
}

/// One thread's buffers, and the automata it has built so far.
#[derive(Default)]
pub struct Scratch {
    owner: u64,
    pub(crate) plans: ToolPlans,
    pub(crate) by_rule: Vec<Vec<u32>>,
    pub(crate) sorted: Vec<u32>,
    pub(crate) paths: PathMatchers,
    pub(crate) shell: shell::ShellBuffers,
}

/// Why one call has its state.
#[derive(Debug, Default)]
pub struct Explanation {
    pub state: String,
    pub traits: u8,
    /// The position of the rule that matched.
    pub rule: Option<usize>,
    pub action: Option<String>,
    /// The part of a shell command that decided.
    pub part: Option<String>,
}

impl Classifier {
    /// Compiles the JSON form of a taxonomy. With a `function`, that alone decides.
    pub fn new(spec: &str, function: Option<Box<dyn Function>>) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let spec: Spec =
            serde_json::from_str(spec).map_err(|error| Fault::new(Kind::Taxonomy, error))?;
        Vocabulary::new(&spec.states).map_err(|fault| fault.of_kind(Kind::Taxonomy))?;
        let meanings = Meanings::new(&spec)?;
        let rules = Rules::new(&spec, &meanings)?;
        let settled = (0..=rules.count()).map(|rule| match rules.then(rule) {
            Some(Then::Meaning(it)) if !(it.depends_on_path() || it.needs_check()) => Some(it),
            None if spec.shell.is_none() && !spec.tool_states => Some(meanings.fallback()),
            _ => None,
        });
        Ok(Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            settled: settled.collect(),
            rules,
            programs: spec.shell.as_ref().map(|it| Programs::new(it, &meanings)).transpose()?,
            meanings,
            states: spec.states,
            tool_states: spec.tool_states,
            function,
            names_programs: spec.names_programs,
        })
    }

    /// False when only tool names matter.
    pub fn needs_input(&self) -> bool {
        self.calls_back() || self.programs.is_some() || self.rules.read_input()
    }

    /// Whether a caller's function decides, which more threads would not speed up.
    pub fn calls_back(&self) -> bool {
        self.function.is_some()
    }

    /// Whether this is the built-in `coding`, by which programs are named under any taxonomy.
    pub fn names_programs(&self) -> bool {
        self.names_programs
    }

    pub fn fallback(&self) -> &str {
        &self.states[usize::from(self.meanings.fallback().state)]
    }

    /// Classifies a single call. `part` is looked for only when asked, since it takes a copy.
    pub fn reason(
        &self,
        tool: &[u8],
        input: &[u8],
        scratch: &mut Scratch,
        with_part: bool,
    ) -> Result<Explanation> {
        if let Some(function) = &self.function {
            let mut state = self.fallback().to_owned();
            let calls = Calls { tool_names: &[tool], tools: &[0], inputs: &[input] };
            function.name_states(&calls, &[0], &mut |name| {
                name.inspect(|&name| name.clone_into(&mut state));
                Ok(())
            })?;
            return Ok(Explanation { state, ..Explanation::default() });
        }
        self.adopt(scratch);
        let Scratch { plans, paths, shell, .. } = scratch;
        let plan = plans.for_tool(&self.rules, tool);
        let rule = plans.first_match(plan, input);
        let then = self.rules.then(rule);
        let (meaning, part) = match self.command(then, tool, input).filter(|_| with_part) {
            Some((command, programs)) => {
                let (meaning, seen) = shell.witness(command, (programs, &self.meanings), paths);
                (Some(meaning), Some(&seen.part))
            }
            None => (self.settle(then, tool, input, paths, shell), None),
        };
        let state = match meaning {
            Some(meaning) => self.states[usize::from(meaning.state)].clone(),
            None => self.unmatched_state(tool),
        };
        Ok(Explanation {
            state,
            traits: meaning.map_or(0, |meaning| meaning.traits),
            rule: then.map(|_| rule),
            action: meaning.and_then(|meaning| self.meanings.action_name(meaning)).map(Into::into),
            part: part.filter(|it| !it.is_empty()).map(|it| String::from_utf8_lossy(it).into()),
        })
    }

    /// What a call runs, and on what. Only a taxonomy with the built-in knowledge reads commands.
    pub fn target(&self, tool: &[u8], input: &[u8], scratch: &mut Scratch) -> Target {
        self.adopt(scratch);
        let Scratch { plans, paths, shell, .. } = scratch;
        let plan = plans.for_tool(&self.rules, tool);
        let then = self.rules.then(plans.first_match(plan, input));
        let Some((command, programs)) = self.command(then, tool, input) else {
            let concern = match then {
                Some(Then::Meaning(meaning)) => Some(self.meanings.concern(meaning)),
                _ => None,
            };
            let typed = |it: &&Programs| shell::starts_with_word(input, tool) && it.knows(tool);
            let Some(programs) = self.programs.as_ref().filter(typed) else {
                return Target::of_tool(tool, input, concern);
            };
            // SWE-agent's tools are typed as commands, and the lines after the first are text.
            let line = input.split(|&byte| byte == b'\n').next().unwrap_or(input);
            let (_, seen) = shell.witness(line, (programs, &self.meanings), paths);
            let program = String::from_utf8_lossy(tool).into_owned();
            return Target { program, ..Target::of_command(tool, input, &seen.deciding) };
        };
        let (_, seen) = shell.witness(command, (programs, &self.meanings), paths);
        Target::of_command(tool, input, &seen.deciding)
    }

    /// Hands `visit` the program and the action of each part of a shell command that does
    /// something, in order, or else of the tool. Returns whether the call is a shell command.
    pub fn deeds(
        &self,
        tool: &[u8],
        input: &[u8],
        scratch: &mut Scratch,
        mut visit: impl FnMut(&[u8], &str),
    ) -> bool {
        self.adopt(scratch);
        let Scratch { plans, paths, shell, .. } = scratch;
        let plan = plans.for_tool(&self.rules, tool);
        let then = self.rules.then(plans.first_match(plan, input));
        let action = |meaning| self.meanings.action_name(meaning).unwrap_or_default();
        let Some((command, programs)) = self.command(then, tool, input) else {
            visit(tool, if let Some(Then::Meaning(it)) = then { action(it) } else { "" });
            return false;
        };
        let (_, seen) = shell.witness(command, (programs, &self.meanings), paths);
        seen.deeds().for_each(|(program, meaning)| visit(program, action(meaning)));
        true
    }

    pub(crate) fn adopt(&self, scratch: &mut Scratch) {
        if scratch.owner != self.id {
            *scratch = Scratch { owner: self.id, ..Scratch::default() };
        }
    }

    /// Follows the matching rule to its meaning.
    fn settle(
        &self,
        then: Option<Then>,
        tool: &[u8],
        input: &[u8],
        paths: &mut PathMatchers,
        buffers: &mut shell::ShellBuffers,
    ) -> Option<Meaning> {
        if let Some(Then::Meaning(meaning)) = then {
            let meaning = self.meanings.excuse(meaning, |prose| prose.is_input(tool, input));
            return Some(self.meanings.refine(meaning, input, paths));
        }
        let (command, programs) = self.command(then, tool, input)?;
        Some(buffers.judge(command, (programs, &self.meanings), paths))
    }

    /// The shell command of a call, if the matching rule says that it has one.
    #[inline]
    pub(crate) fn command<'i>(
        &self,
        then: Option<Then>,
        tool: &[u8],
        input: &'i [u8],
    ) -> Option<(&'i [u8], &Programs)> {
        let programs = self.programs.as_ref()?;
        let command = match then {
            Some(Then::Shell) => input,
            Some(Then::EmbeddedShell) => markov_calls::loose::embedded_arguments(input),
            // Some recordings name a shell call after its first word.
            None if shell::starts_with_word(input, tool) => input,
            None | Some(Then::Meaning(_)) => return None,
        };
        Some((command, programs))
    }

    pub(crate) fn unmatched_state(&self, tool: &[u8]) -> String {
        let name = String::from_utf8_lossy(tool);
        if !self.tool_states || name.trim().is_empty() {
            self.fallback().to_owned()
        } else if RESERVED.contains(&&*name) {
            format!("tool:{name}")
        } else {
            name.into_owned()
        }
    }
}
