//! Classifies calls a batch at a time.

use markov_base::Result;

use crate::call_batch::Calls;
use crate::classifier::{Classifier, Scratch};
use crate::function::Remembered;
use crate::meanings::Meaning;
use crate::program_codes::ProgramCodes;
use crate::tool_rules::Then;
use crate::vocabulary::Vocabulary;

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
        let Classifier { rules, meanings, settled, .. } = classifier;
        let Scratch { plans, by_rule, sorted, paths, shell, .. } = scratch;
        let mut set = |call: u32, Meaning { state, traits: bits, .. }| {
            (states[call as usize], traits[call as usize]) = (state, bits);
        };
        let of_tools = Vec::from_iter(calls.tool_names.iter().map(|it| plans.for_tool(rules, it)));
        by_rule.resize_with(rules.count() + 1, Vec::new);
        by_rule.iter_mut().for_each(Vec::clear);
        plans.sort_by_rule(calls, &of_tools, sorted, by_rule, |call, rule| {
            settled[rule].inspect(|&meaning| set(call, meaning)).is_some()
        });

        let (mut commands, mut unmatched) = (Vec::new(), Vec::new());
        for (rule, own) in by_rule.iter().enumerate().filter(|(_, own)| !own.is_empty()) {
            match (settled[rule], rules.then(rule)) {
                (Some(meaning), _) => own.iter().for_each(|&call| set(call, meaning)),
                (_, Some(Then::Meaning(meaning))) => {
                    let excused = |call| {
                        meanings
                            .excuse(meaning, |it| it.is_input(calls.tool(call), calls.input(call)))
                    };
                    if !meaning.depends_on_path() {
                        own.iter().for_each(|&call| set(call, excused(call)));
                        continue;
                    }
                    let (matcher, becomes) = meanings.paths_of(meaning, paths);
                    matcher.first_matches(own, calls.inputs, sorted, |call, path| {
                        set(
                            call,
                            meanings.refined(excused(call), becomes[path], calls.input(call)),
                        );
                    });
                }
                (_, Some(Then::Shell)) => {
                    commands.extend(own.iter().map(|&call| (call, calls.input(call))));
                }
                (_, then) => own.iter().for_each(|&call| {
                    match classifier.command(then, calls.tool(call), calls.input(call)) {
                        Some((command, _)) => commands.push((call, command)),
                        None => unmatched.push(call),
                    }
                }),
            }
        }
        if let Some(known) = &classifier.programs {
            shell.judge_all(
                &commands,
                (known, meanings),
                paths,
                programs.is_some(),
                |call, found| {
                    set(call, found.meaning);
                    if let (Some(programs), Some(code)) = (&mut programs, found.program) {
                        programs[call as usize] = code;
                    }
                },
            );
        }
        self.name_states(calls, &unmatched, states, traits)
    }

    /// Of the calls that nothing matched. A tool that has none must not become a state.
    fn name_states(
        &self,
        calls: &Calls<'_>,
        unmatched: &[u32],
        states: &mut [u16],
        traits: &mut [u8],
    ) -> Result<()> {
        let mut of_tools = vec![None; calls.tool_names.len()];
        for &call in unmatched {
            let state = match &mut of_tools[calls.tools[call as usize] as usize] {
                Some(state) => *state,
                unnamed => {
                    let name = self.classifier.unmatched_state(calls.tool(call));
                    *unnamed.insert(self.vocabulary.code(&name)?)
                }
            };
            (states[call as usize], traits[call as usize]) = (state, 0);
        }
        Ok(())
    }
}
