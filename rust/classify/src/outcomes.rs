//! What a rule or a program can decide, and the paths that change the decision.

use std::sync::Arc;

use hashbrown::HashMap;

use super::matcher::{Matcher, Pattern};
use super::spec::Spec;
use super::traits;
use markov_base::{Fault, Result};

const NO_ACTION: u16 = u16::MAX;

#[derive(Clone, Copy, Debug)]
#[repr(align(8))]
pub struct Outcome {
    pub state: u16,
    action: u16,
    precedence: u16,
    pub traits: u8,
    /// Whether the path acted on can change it.
    pub depends_on_path: bool,
}

impl Outcome {
    /// Within one state, a real change outweighs housekeeping.
    pub fn strength(self) -> u32 {
        2 * u32::from(self.precedence) + u32::from(self.traits & traits::HOUSEKEEPING == 0)
    }

    pub fn with_traits(mut self, housekeeping: bool, polling: bool) -> Self {
        self.traits |= u8::from(housekeeping) * traits::HOUSEKEEPING;
        self.traits |= u8::from(polling) * traits::POLLING;
        self
    }
}

struct Action {
    name: String,
    outcome: Outcome,
    paths: Vec<(Arc<Pattern>, Outcome)>,
}

pub struct Outcomes {
    states: HashMap<String, Outcome>,
    actions: Vec<Action>,
    fallback: Outcome,
}

/// One thread's automata for the paths of each action.
#[derive(Default)]
pub struct PathMatchers(Vec<Option<(Matcher, Vec<Outcome>)>>);

impl Outcomes {
    pub fn new(spec: &Spec) -> Result<Self> {
        let precedence: HashMap<_, _> = spec.precedence.iter().rev().zip(1..=u16::MAX).collect();
        let mut states = HashMap::new();
        for (name, state) in spec.states.iter().zip(0..=u16::MAX) {
            let precedence = precedence.get(name).copied().unwrap_or(0);
            let outcome =
                Outcome { state, action: NO_ACTION, precedence, traits: 0, depends_on_path: false };
            states.insert(name.clone(), outcome);
        }
        let fallback = *states.get(&spec.fallback).ok_or_else(|| {
            Fault::untyped_taxonomy(format!("the fallback '{}' is not a state", spec.fallback))
        })?;
        let mut outcomes = Self { states, actions: Vec::new(), fallback };
        for (action, code) in spec.actions.iter().zip(0..NO_ACTION) {
            let outcome = Outcome {
                action: code,
                depends_on_path: spec.paths.iter().any(|path| path.when.contains(&action.name)),
                ..outcomes.named(&action.name, Some(&action.state), None)?
            };
            let outcome = outcome.with_traits(action.housekeeping, action.polling);
            outcomes.actions.push(Action { name: action.name.clone(), outcome, paths: Vec::new() });
        }
        for path in &spec.paths {
            let pattern = Pattern::new(&path.pattern, &path.place)?;
            let then =
                outcomes.named(&path.place, path.state.as_deref(), path.action.as_deref())?;
            for name in &path.when {
                let action = outcomes.named(&path.place, None, Some(name))?.action;
                outcomes.actions[usize::from(action)].paths.push((pattern.clone(), then));
            }
        }
        Ok(outcomes)
    }

    pub fn fallback(&self) -> Outcome {
        self.fallback
    }

    pub fn state(&self, name: &str) -> Option<Outcome> {
        self.states.get(name).copied()
    }

    /// The state of that name but for letter case, if there is just one.
    pub fn state_in_any_case(&self, name: &str) -> Option<Outcome> {
        let name = name.to_lowercase();
        let mut alike = self.states.iter().filter(|(state, _)| state.to_lowercase() == name);
        alike.next().filter(|_| alike.next().is_none()).map(|(_, &outcome)| outcome)
    }

    pub fn action(&self, name: &str) -> Option<Outcome> {
        self.actions.iter().find(|action| action.name == name).map(|action| action.outcome)
    }

    pub fn action_name(&self, outcome: Outcome) -> Option<&str> {
        self.actions.get(usize::from(outcome.action)).map(|action| action.name.as_str())
    }

    /// The outcome of whichever is given, or an error that lists the choices.
    pub fn named(&self, place: &str, state: Option<&str>, action: Option<&str>) -> Result<Outcome> {
        let found = state.map_or_else(|| self.action(action?), |name| self.state(name));
        found.ok_or_else(|| self.unknown(place, state.or(action).unwrap_or_default()))
    }

    pub fn unknown(&self, place: &str, name: &str) -> Fault {
        let mut states: Vec<_> = self.states.iter().collect();
        states.sort_by_key(|(_, outcome)| outcome.state);
        let states: Vec<_> = states.iter().map(|(name, _)| name.as_str()).collect();
        let actions: Vec<_> = self.actions.iter().map(|action| action.name.as_str()).collect();
        let actions = if actions.is_empty() { "none".to_owned() } else { actions.join(", ") };
        Fault::untyped_taxonomy(format!(
            "{place}: '{name}' is not declared. The states are {}; the actions are {actions}.",
            states.join(", "),
        ))
    }

    /// What `outcome` becomes when it acts on `path`.
    #[inline]
    pub fn refine(&self, outcome: Outcome, path: &[u8], matchers: &mut PathMatchers) -> Outcome {
        if outcome.depends_on_path { self.look_at(outcome, path, matchers) } else { outcome }
    }

    fn look_at(&self, outcome: Outcome, path: &[u8], matchers: &mut PathMatchers) -> Outcome {
        let (matcher, becomes) = self.paths_of(outcome, matchers);
        becomes[matcher.first_match(path)]
    }

    /// The automaton for the paths of an action, and the outcome of each answer it can give.
    pub fn paths_of<'m>(
        &self,
        outcome: Outcome,
        matchers: &'m mut PathMatchers,
    ) -> &'m mut (Matcher, Vec<Outcome>) {
        if matchers.0.is_empty() {
            matchers.0.resize_with(self.actions.len(), || None);
        }
        matchers.0[usize::from(outcome.action)].get_or_insert_with(|| {
            let action = &self.actions[usize::from(outcome.action)];
            let (patterns, mut becomes): (_, Vec<_>) = action.paths.iter().cloned().unzip();
            becomes.push(action.outcome);
            (Matcher::new(patterns), becomes)
        })
    }
}
