//! Ordered rules on the tool and its input: the first that matches wins.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use markov_base::Result;

use crate::call_batch::Calls;
use crate::matcher::{Matcher, Pattern};
use crate::meanings::{Meaning, Meanings};
use crate::spec::{RuleSpec, Spec};

/// Bounds memory when a tool column holds free text.
const MAX_REMEMBERED_TOOLS: usize = 1 << 16;

#[derive(Clone, Copy)]
pub enum Then {
    Meaning(Meaning),
    /// The input is a shell command.
    Shell,
    /// The input is code that passes a shell command to a function.
    EmbeddedShell,
}

struct Rule {
    tools: Option<HashSet<Box<[u8]>>>,
    tool_pattern: Option<Arc<Pattern>>,
    input: Option<Arc<Pattern>>,
    then: Then,
}

impl Rule {
    fn new(spec: &RuleSpec, has_shell: bool, meanings: &Meanings) -> Result<Self> {
        let compile =
            |source: &Option<String>| source.as_ref().map(|it| Pattern::new(it, &spec.place));
        let then = match spec.action.as_deref() {
            Some("shell") if has_shell => Then::Shell,
            Some("embedded_shell") if has_shell => Then::EmbeddedShell,
            action => {
                let meaning = meanings.named(&spec.place, spec.state.as_deref(), action)?;
                Then::Meaning(meaning.with_traits(spec.housekeeping, spec.polling))
            }
        };
        Ok(Self {
            tools: spec.tool.as_ref().map(|it| it.iter().map(|it| it.as_bytes().into()).collect()),
            tool_pattern: compile(&spec.tool_pattern).transpose()?,
            input: compile(&spec.input).transpose()?,
            then,
        })
    }

    fn applies_to(&self, tool: &[u8]) -> bool {
        self.tools.as_ref().is_none_or(|tools| tools.contains(tool))
            && self.tool_pattern.as_ref().is_none_or(|pattern| pattern.is_match(tool))
    }
}

pub struct Rules(Vec<Rule>);

impl Rules {
    pub fn new(spec: &Spec, meanings: &Meanings) -> Result<Self> {
        let rules = spec.rules.iter().map(|rule| Rule::new(rule, spec.shell.is_some(), meanings));
        rules.collect::<Result<_>>().map(Self)
    }

    pub fn read_input(&self) -> bool {
        self.0.iter().any(|rule| rule.input.is_some())
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn then(&self, rule: usize) -> Option<Then> {
        self.0.get(rule).map(|rule| rule.then)
    }

    /// The rules with a pattern that a call of `tool` can reach, then the one that takes the rest.
    fn reachable(&self, tool: &[u8]) -> Vec<usize> {
        let mut reachable = Vec::new();
        for (rule, position) in self.0.iter().zip(0..).filter(|(rule, _)| rule.applies_to(tool)) {
            reachable.push(position);
            if rule.input.is_none() {
                return reachable;
            }
        }
        reachable.push(self.count());
        reachable
    }
}

/// How to judge the calls of the tools that reach the same rules.
struct ToolPlan {
    rules: Vec<usize>,
    /// Absent where the tool alone decides.
    matcher: Option<Matcher>,
}

/// One thread's plans, made as it meets each tool.
#[derive(Default)]
pub struct ToolPlans {
    plans: Vec<ToolPlan>,
    by_tool: HashMap<Box<[u8]>, usize>,
    by_rules: HashMap<Vec<usize>, usize>,
    /// For each plan, its calls in the batch at hand.
    calls: Vec<Vec<u32>>,
}

impl ToolPlans {
    pub fn for_tool(&mut self, all: &Rules, tool: &[u8]) -> usize {
        if let Some(&plan) = self.by_tool.get(tool) {
            return plan;
        }
        let plan = *self.by_rules.entry(all.reachable(tool)).or_insert_with_key(|rules| {
            let patterns: Vec<_> =
                rules.iter().filter_map(|&rule| all.0.get(rule)?.input.clone()).collect();
            let matcher = (!patterns.is_empty()).then(|| Matcher::new(patterns));
            self.plans.push(ToolPlan { rules: rules.clone(), matcher });
            self.calls.push(Vec::new());
            self.plans.len() - 1
        });
        if self.by_tool.len() < MAX_REMEMBERED_TOOLS {
            self.by_tool.insert(tool.into(), plan);
        }
        plan
    }

    /// The first matching rule, or the number of rules.
    pub fn first_match(&mut self, plan: usize, input: &[u8]) -> usize {
        let ToolPlan { rules, matcher } = &mut self.plans[plan];
        rules[matcher.as_mut().map_or(0, |matcher| matcher.first_match(input))]
    }

    /// Finds each call's first matching rule, or the number of rules. A call goes to `settle`, unless
    /// its tool alone decides. If that does not take it, it joins the rule's list.
    pub fn sort_by_rule(
        &mut self,
        calls: &Calls<'_>,
        plans_of_tools: &[usize],
        sorted: &mut Vec<u32>,
        by_rule: &mut [Vec<u32>],
        mut settle: impl FnMut(u32, usize) -> bool,
    ) {
        let (lists, plan) = (&mut self.calls[..], |tool: u32| plans_of_tools[tool as usize]);
        // A push waits for the one before it, so the lookups are done ahead.
        let (groups, rest) = calls.tools.as_chunks::<8>();
        let mut numbers = 0..;
        for group in groups {
            group.map(plan).into_iter().zip(&mut numbers).for_each(|it| lists[it.0].push(it.1));
        }
        rest.iter().zip(numbers).for_each(|(&tool, call)| lists[plan(tool)].push(call));

        for (ToolPlan { rules, matcher }, own) in self.plans.iter_mut().zip(lists) {
            match matcher {
                Some(matcher) if !own.is_empty() => {
                    matcher.first_matches(own, calls.inputs, sorted, |call, pattern| {
                        if !settle(call, rules[pattern]) {
                            by_rule[rules[pattern]].push(call);
                        }
                    });
                    own.clear();
                }
                _ => by_rule[rules[0]].append(own),
            }
        }
    }
}
