//! Classifies calls a batch at a time.

use markov_base::Result;

use crate::call_batch::Calls;
use crate::classifier::{Classifier, Scratch};
use crate::function::Remembered;
use crate::program_codes::ProgramCodes;
use crate::tool_rules::Then;
use crate::vocabulary::Vocabulary;
use crate::{shell, sorting};

/// A classifier at work on one archive.
pub struct Classification<'c> {
    classifier: &'c Classifier,
    vocabulary: Vocabulary,
    remembered: Remembered,
}

impl Classifier {
    pub fn begin(&self) -> Result<Classification<'_>> {
        let vocabulary = Vocabulary::new(&self.states)?;
        Ok(Classification { classifier: self, vocabulary, remembered: Remembered::default() })
    }
}

impl Classification<'_> {
    pub fn classifier(&self) -> &Classifier {
        self.classifier
    }

    pub fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    /// Writes the state and the [`traits`](crate::traits) of each call.
    pub fn classify(
        &self,
        calls: &Calls<'_>,
        scratch: &mut Scratch,
        states: &mut [u16],
        traits: &mut [u8],
    ) -> Result<()> {
        self.work(calls, scratch, states, traits, None)
    }

    /// As [`Self::classify`], and fills `programs` with a code for each call's program, from the
    /// same reading of its command. Returns what the codes stand for.
    pub fn classify_and_name<'s>(
        &self,
        calls: &Calls<'_>,
        scratch: &'s mut Scratch,
        states: &mut [u16],
        traits: &mut [u8],
        programs: &mut Vec<u32>,
    ) -> Result<&'s ProgramCodes> {
        self.classifier.adopt(scratch);
        scratch.shell.limit_codes();
        let of_tools =
            Vec::from_iter(calls.tool_names.iter().map(|it| scratch.shell.codes.code(it)));
        programs.clear();
        programs.extend(calls.tools.iter().map(|&tool| of_tools[tool as usize]));
        self.work(calls, scratch, states, traits, Some(programs))?;
        Ok(&scratch.shell.codes)
    }

    /// `programs` start as the tools, and stay so but for shell commands.
    fn work(
        &self,
        calls: &Calls<'_>,
        scratch: &mut Scratch,
        states: &mut [u16],
        traits: &mut [u8],
        mut programs: Option<&mut [u32]>,
    ) -> Result<()> {
        let classifier = self.classifier;
        let fallback = classifier.meanings.fallback().state;
        if let Some(function) = &classifier.function {
            traits.fill(0);
            return self.remembered.classify(
                &**function,
                calls,
                &self.vocabulary,
                fallback,
                states,
            );
        }
        classifier.adopt(scratch);
        let Classifier { rules, meanings, .. } = classifier;
        let Scratch { plans, tools, by_rule, sorted, paths, shell, .. } = scratch;
        let unmatched = (!classifier.tool_states).then_some(fallback);
        tools.clear();
        tools.extend(calls.tool_names.iter().map(|name| (plans.for_tool(rules, name), unmatched)));
        by_rule.resize_with(rules.count() + 1, Vec::new);
        by_rule.iter_mut().for_each(Vec::clear);
        plans.sort_by_rule(calls, |tool| tools[tool as usize].0, sorted, by_rule);

        let mut set = |call: u32, state, bits| {
            (states[call as usize], traits[call as usize]) = (state, bits);
        };
        for (rule, own) in by_rule.iter().enumerate().filter(|(_, own)| !own.is_empty()) {
            let then = rules.then(rule);
            if let (Some(Then::Shell), Some(known)) = (then, &classifier.programs) {
                let (calls, names) = ((&own[..], calls.inputs), programs.as_deref_mut());
                shell::judge_all(calls, (known, meanings), paths, shell, names, |call, found| {
                    set(call, found.state, found.traits);
                });
                continue;
            }
            let one_by_one = match then {
                Some(Then::Meaning(meaning)) => {
                    let is_change = meanings.needs_check(meaning);
                    let excused = |call: u32| {
                        if !is_change {
                            return meaning;
                        }
                        let name = calls.tool_names[calls.tools[call as usize] as usize];
                        let input = calls.inputs.get(call as usize).copied().unwrap_or_default();
                        meanings.excuse(meaning, |prose| prose.is_input(name, input))
                    };
                    if meaning.depends_on_path {
                        let (matcher, becomes) = meanings.paths_of(meaning, paths);
                        matcher.first_matches(own, calls.inputs, sorted, |call, path| {
                            let input = calls.inputs[call as usize];
                            let found = meanings.refined(excused(call), becomes[path], input);
                            set(call, found.state, found.traits);
                        });
                    } else {
                        own.iter().for_each(|&call| set(call, meaning.state, excused(call).traits));
                    }
                    continue;
                }
                None if classifier.programs.is_none() && !classifier.tool_states => {
                    own.iter().for_each(|&call| set(call, fallback, 0));
                    continue;
                }
                None => own,
                Some(Then::Shell | Then::EmbeddedShell) => {
                    sorting::sort_by_shape(own, calls.inputs, sorted);
                    &*sorted
                }
            };
            for &call in one_by_one {
                let tool = calls.tools[call as usize] as usize;
                let name = calls.tool_names[tool];
                let input = calls.inputs.get(call as usize).copied().unwrap_or_default();
                let meaning = if let Some(programs) = &mut programs
                    && let Some((command, known)) = classifier.command(then, name, input)
                {
                    let (meaning, program) =
                        shell::judge_and_name(command, known, meanings, paths, shell);
                    program.inspect(|&code| programs[call as usize] = code);
                    Some(meaning)
                } else {
                    classifier.settle(then, name, input, paths, shell)
                };
                match (meaning, &mut tools[tool].1) {
                    (Some(meaning), _) => set(call, meaning.state, meaning.traits),
                    (None, Some(state)) => set(call, *state, 0),
                    // Only now, or a name that no call of the batch uses would become a state.
                    (None, unnamed) => {
                        let state = self.vocabulary.code(&classifier.unmatched_state(name))?;
                        set(call, *unnamed.insert(state), 0);
                    }
                }
            }
        }
        Ok(())
    }
}
