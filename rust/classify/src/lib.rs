//! Gives each tool call a behavioural state.
//!
//! Ordered rules look at the tool and its input. A rule names a state, or an action that the
//! taxonomy maps to one, or hands the input to the shell reader, which knows programs by action.

mod function;
mod matcher;
mod order;
mod outcomes;
mod rules;
mod shell;
mod spec;
pub mod vocabulary;

use std::sync::atomic::{AtomicU64, Ordering};

pub use function::Function;
use function::Memo;
use outcomes::{Outcome, Outcomes, PathMatchers};
use rules::{Plans, Rules, Then};
use shell::Programs;
use spec::Spec;

use crate::vocabulary::{RESERVED, Vocabulary};
use markov_base::{Fault, Result};

/// A batch of calls, as bytes that are usually, but not always, UTF-8.
pub struct Calls<'a> {
    /// The distinct tool names of the batch.
    pub tool_names: &'a [&'a [u8]],
    /// For each call, a position in `tool_names`.
    pub tools: &'a [u32],
    /// For each call, its input; empty where none was recorded.
    pub inputs: &'a [&'a [u8]],
}

/// What diagnosis needs to know about a call besides its state, as bits.
pub mod traits {
    /// A change that only deletes files or tidies version control.
    pub const HOUSEKEEPING: u8 = 1;
    /// Waits for something or asks whether it has finished, so repeating it is no fault.
    pub const POLLING: u8 = 2;
}

/// A compiled taxonomy.
pub struct Classifier {
    /// Tells a [`Scratch`] whether its automata were built for this classifier.
    id: u64,
    states: Vec<String>,
    outcomes: Outcomes,
    rules: Rules,
    programs: Option<Programs>,
    tool_states: bool,
    function: Option<Box<dyn Function>>,
}

/// One thread's buffers, and the automata it has built so far.
#[derive(Default)]
pub struct Scratch {
    owner: u64,
    plans: Plans,
    /// For each tool of the batch, its plan and the state of a call that no rule matches.
    tools: Vec<(usize, Option<u16>)>,
    by_rule: Vec<Vec<u32>>,
    sorted: Vec<u32>,
    paths: PathMatchers,
    shell: shell::Buffers,
}

/// Why one call has its state.
#[derive(Debug, Default)]
pub struct Reason {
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
        let spec: Spec = serde_json::from_str(spec)
            .map_err(|error| Fault::untyped_taxonomy(error.to_string()))?;
        Vocabulary::new(&spec.states)
            .map_err(|error| Fault::untyped_taxonomy(error.to_string()))?;
        let outcomes = Outcomes::new(&spec)?;
        Ok(Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            rules: Rules::new(&spec, &outcomes)?,
            programs: spec.shell.as_ref().map(|it| Programs::new(it, &outcomes)).transpose()?,
            outcomes,
            states: spec.states,
            tool_states: spec.tool_states,
            function,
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

    pub fn fallback(&self) -> &str {
        &self.states[usize::from(self.outcomes.fallback().state)]
    }

    pub fn begin(&self) -> Result<Classification<'_>> {
        let vocabulary = Vocabulary::new(&self.states)?;
        Ok(Classification { classifier: self, vocabulary, memo: Memo::default() })
    }

    /// Classifies a single call. `part` is looked for only when asked, since it takes a copy.
    pub fn reason(
        &self,
        tool: &[u8],
        input: &[u8],
        scratch: &mut Scratch,
        with_part: bool,
    ) -> Result<Reason> {
        if let Some(function) = &self.function {
            let mut state = self.fallback().to_owned();
            let calls = Calls { tool_names: &[tool], tools: &[0], inputs: &[input] };
            function.name_states(&calls, &[0], &mut |name| {
                name.inspect(|&name| name.clone_into(&mut state));
                Ok(())
            })?;
            return Ok(Reason { state, ..Reason::default() });
        }
        self.adopt(scratch);
        let Scratch { plans, paths, shell, .. } = scratch;
        let plan = plans.for_tool(&self.rules, tool);
        let rule = plans.first_match(plan, input);
        let mut part = with_part.then(Vec::new);
        let then = self.rules.then(rule);
        let outcome = self.settle(then, tool, input, paths, shell, part.as_mut());
        let state = match outcome {
            Some(outcome) => self.states[usize::from(outcome.state)].clone(),
            None => self.unmatched_state(tool),
        };
        Ok(Reason {
            state,
            traits: outcome.map_or(0, |outcome| outcome.traits),
            rule: then.map(|_| rule),
            action: outcome.and_then(|outcome| self.outcomes.action_name(outcome)).map(Into::into),
            part: part.filter(|it| !it.is_empty()).map(|it| String::from_utf8_lossy(&it).into()),
        })
    }

    fn adopt(&self, scratch: &mut Scratch) {
        if scratch.owner != self.id {
            *scratch = Scratch { owner: self.id, ..Scratch::default() };
        }
    }

    /// Follows the matching rule to its outcome.
    #[inline]
    fn settle(
        &self,
        then: Option<Then>,
        tool: &[u8],
        input: &[u8],
        paths: &mut PathMatchers,
        buffers: &mut shell::Buffers,
        part: Option<&mut Vec<u8>>,
    ) -> Option<Outcome> {
        let command = match then {
            Some(Then::Outcome(outcome)) => {
                let mut refined = self.outcomes.refine(outcome, input, paths);
                refined.traits |= outcome.traits;
                return Some(refined);
            }
            Some(Then::Shell) => input,
            Some(Then::EmbeddedShell) => markov_calls::loose::embedded_arguments(input),
            // Some recordings name a shell call after its first word.
            None if self.programs.is_some() && shell::starts_with_word(input, tool) => input,
            None => return None,
        };
        let programs = self.programs.as_ref()?;
        Some(shell::judge(command, programs, &self.outcomes, paths, buffers, part))
    }

    fn unmatched_state(&self, tool: &[u8]) -> String {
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

/// A classifier at work on one archive.
pub struct Classification<'c> {
    classifier: &'c Classifier,
    vocabulary: Vocabulary,
    memo: Memo,
}

impl Classification<'_> {
    pub fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    /// Writes the state and the [`traits`] of each call.
    pub fn classify(
        &self,
        calls: &Calls<'_>,
        scratch: &mut Scratch,
        states: &mut [u16],
        traits: &mut [u8],
    ) -> Result<()> {
        let classifier = self.classifier;
        let fallback = classifier.outcomes.fallback().state;
        if let Some(function) = &classifier.function {
            traits.fill(0);
            return self.memo.classify(&**function, calls, &self.vocabulary, fallback, states);
        }
        classifier.adopt(scratch);
        let Classifier { rules, outcomes, .. } = classifier;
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
            let one_by_one = match then {
                Some(Then::Outcome(outcome)) if outcome.depends_on_path => {
                    let (matcher, becomes) = outcomes.paths_of(outcome, paths);
                    matcher.first_matches(own, calls.inputs, sorted, |call, path| {
                        set(call, becomes[path].state, becomes[path].traits | outcome.traits);
                    });
                    continue;
                }
                Some(Then::Outcome(outcome)) => {
                    own.iter().for_each(|&call| set(call, outcome.state, outcome.traits));
                    continue;
                }
                None if classifier.programs.is_none() && !classifier.tool_states => {
                    own.iter().for_each(|&call| set(call, fallback, 0));
                    continue;
                }
                None => own,
                Some(Then::Shell | Then::EmbeddedShell) => {
                    order::sort_by_shape(own, calls.inputs, sorted);
                    &*sorted
                }
            };
            for &call in one_by_one {
                let tool = calls.tools[call as usize] as usize;
                let name = calls.tool_names[tool];
                let input = calls.inputs.get(call as usize).copied().unwrap_or_default();
                match (classifier.settle(then, name, input, paths, shell, None), &mut tools[tool].1)
                {
                    (Some(outcome), _) => set(call, outcome.state, outcome.traits),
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
