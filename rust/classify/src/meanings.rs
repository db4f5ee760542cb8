//! What a rule or a program can decide, and the paths that change the decision.

use std::sync::Arc;

use hashbrown::HashMap;
use markov_base::{Fault, Result};

use crate::defect::Defect;
use crate::matcher::{Matcher, Pattern};
use crate::prose::Prose;
use crate::spec::Spec;
use crate::traits;

const NO_ACTION: u16 = u16::MAX;
const DEPENDS_ON_PATH: u8 = 1;
const IS_CHANGE: u8 = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(align(8))]
pub struct Meaning {
    pub state: u16,
    action: u16,
    precedence: u16,
    pub traits: u8,
    /// [`DEPENDS_ON_PATH`] and [`IS_CHANGE`].
    nature: u8,
}

impl Meaning {
    /// Within one state, a real change outweighs housekeeping.
    pub fn strength(self) -> u32 {
        2 * u32::from(self.precedence) + u32::from(self.traits & traits::HOUSEKEEPING == 0)
    }

    /// Whether the path acted on can change it.
    pub fn depends_on_path(self) -> bool {
        self.nature & DEPENDS_ON_PATH != 0
    }

    pub fn is_change(self) -> bool {
        self.nature & IS_CHANGE != 0
    }

    /// Whether it is a change, and not yet known to be housekeeping.
    pub fn needs_check(self) -> bool {
        self.is_change() && self.traits & traits::HOUSEKEEPING == 0
    }

    /// Differs between any two that differ.
    pub fn bits(self) -> u64 {
        u64::from(self.state) | u64::from(self.action) << 16 | u64::from(self.traits) << 32
    }

    pub fn with_traits(mut self, housekeeping: bool, polling: bool) -> Self {
        self.traits |= u8::from(housekeeping) * traits::HOUSEKEEPING;
        self.traits |= u8::from(polling) * traits::POLLING;
        self
    }
}

/// What an action is about, as far as a call's path and its outcome depend on that.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Concern {
    Reading,
    Finding,
    Changing,
    Web,
    /// It looks at something other than a file: processes, packages, the repository's state.
    Surroundings,
    #[default]
    Other,
}

impl Concern {
    fn of(action: &str) -> Self {
        match action {
            "read" | "view" | "list" => Self::Reading,
            "match" | "scan" | "search" => Self::Finding,
            "create" | "edit" | "redirect" | "append" | "arrange" | "tidy" => Self::Changing,
            "browse" => Self::Web,
            "orient" | "dependency" => Self::Surroundings,
            _ => Self::Other,
        }
    }

    pub fn has_path(self) -> bool {
        matches!(self, Self::Reading | Self::Finding | Self::Changing)
    }
}

struct Action {
    name: String,
    concern: Concern,
    meaning: Meaning,
    paths: Vec<(Arc<Pattern>, Meaning)>,
}

pub struct Meanings {
    states: HashMap<String, Meaning>,
    actions: Vec<Action>,
    fallback: Meaning,
    prose: Prose,
}

/// One thread's automata for the paths of each action.
#[derive(Default)]
pub struct PathMatchers(Vec<Option<(Matcher, Vec<Meaning>)>>);

impl Meanings {
    pub fn new(spec: &Spec) -> Result<Self> {
        let precedence: HashMap<_, _> = spec.precedence.iter().rev().zip(1..=u16::MAX).collect();
        let mut states = HashMap::new();
        for (name, state) in spec.states.iter().zip(0..=u16::MAX) {
            let precedence = precedence.get(name).copied().unwrap_or(0);
            let meaning = Meaning { state, action: NO_ACTION, precedence, traits: 0, nature: 0 };
            states.insert(name.clone(), meaning);
        }
        let fallback = states.get(&spec.fallback).copied();
        let fallback = fallback.ok_or_else(|| Defect::Fallback(spec.fallback.clone()))?;
        let mut meanings =
            Self { states, actions: Vec::new(), fallback, prose: Prose::new(&spec.prose) };
        for (action, code) in spec.actions.iter().zip(0..NO_ACTION) {
            let (name, concern) = (action.name.clone(), Concern::of(&action.name));
            let has_paths = spec.paths.iter().any(|path| path.when.contains(&name));
            let meaning = Meaning {
                action: code,
                nature: (u8::from(has_paths) * DEPENDS_ON_PATH)
                    | (u8::from(concern == Concern::Changing) * IS_CHANGE),
                ..meanings.named(&action.name, Some(&action.state), None)?
            };
            let meaning = meaning.with_traits(action.housekeeping, action.polling);
            meanings.actions.push(Action { name, concern, meaning, paths: Vec::new() });
        }
        for path in &spec.paths {
            let pattern = Pattern::new(&path.pattern, &path.place)?;
            let then =
                meanings.named(&path.place, path.state.as_deref(), path.action.as_deref())?;
            for name in &path.when {
                let action = meanings.named(&path.place, None, Some(name))?.action;
                meanings.actions[usize::from(action)].paths.push((pattern.clone(), then));
            }
        }
        Ok(meanings)
    }

    pub fn fallback(&self) -> Meaning {
        self.fallback
    }

    pub fn prose(&self) -> &Prose {
        &self.prose
    }

    pub fn state(&self, name: &str) -> Option<Meaning> {
        self.states.get(name).copied()
    }

    /// The state of that name but for letter case, if there is just one.
    pub fn state_in_any_case(&self, name: &str) -> Option<Meaning> {
        let name = name.to_lowercase();
        let mut alike = self.states.iter().filter(|(state, _)| state.to_lowercase() == name);
        alike.next().filter(|_| alike.next().is_none()).map(|(_, &meaning)| meaning)
    }

    pub fn action(&self, name: &str) -> Option<Meaning> {
        self.actions.iter().find(|action| action.name == name).map(|action| action.meaning)
    }

    pub fn action_name(&self, meaning: Meaning) -> Option<&str> {
        self.actions.get(usize::from(meaning.action)).map(|action| action.name.as_str())
    }

    pub fn concern(&self, meaning: Meaning) -> Concern {
        self.actions.get(usize::from(meaning.action)).map_or(Concern::Other, |it| it.concern)
    }

    /// The meaning of whichever is given, or an error that lists the choices.
    pub fn named(&self, place: &str, state: Option<&str>, action: Option<&str>) -> Result<Meaning> {
        let found = state.map_or_else(|| self.action(action?), |name| self.state(name));
        found.ok_or_else(|| self.unknown(place, state.or(action).unwrap_or_default()))
    }

    pub fn unknown(&self, place: &str, name: &str) -> Fault {
        let mut states: Vec<_> = self.states.iter().collect();
        states.sort_by_key(|(_, meaning)| meaning.state);
        let states = states.into_iter().map(|(name, _)| name.clone()).collect();
        let actions = self.actions.iter().map(|action| action.name.clone()).collect();
        Defect::Undeclared { name: name.to_owned(), states, actions }.at(place)
    }

    /// What `meaning` becomes when it acts on `path`.
    #[inline]
    pub fn refine(&self, meaning: Meaning, path: &[u8], matchers: &mut PathMatchers) -> Meaning {
        if meaning.depends_on_path() { self.look_at(meaning, path, matchers) } else { meaning }
    }

    fn look_at(&self, meaning: Meaning, path: &[u8], matchers: &mut PathMatchers) -> Meaning {
        let (matcher, becomes) = self.paths_of(meaning, matchers);
        self.refined(meaning, becomes[matcher.first_match(path)], path)
    }

    /// `found` is what the patterns of `meaning` make of `subject`, a path or an inline script.
    #[inline]
    pub fn refined(&self, meaning: Meaning, mut found: Meaning, subject: &[u8]) -> Meaning {
        found.traits |= meaning.traits;
        let is_script = found.needs_check() && !meaning.is_change();
        found.with_traits(is_script && self.prose.is_written_by(subject), false)
    }

    /// Makes housekeeping of a change that `is_prose`.
    #[inline]
    pub fn excuse(&self, meaning: Meaning, is_prose: impl FnOnce(&Prose) -> bool) -> Meaning {
        meaning.with_traits(meaning.needs_check() && is_prose(&self.prose), false)
    }

    /// The automaton for the paths of an action, and the meaning of each answer it can give.
    pub fn paths_of<'m>(
        &self,
        meaning: Meaning,
        matchers: &'m mut PathMatchers,
    ) -> &'m mut (Matcher, Vec<Meaning>) {
        if matchers.0.is_empty() {
            matchers.0.resize_with(self.actions.len(), || None);
        }
        matchers.0[usize::from(meaning.action)].get_or_insert_with(|| {
            let action = &self.actions[usize::from(meaning.action)];
            let (patterns, mut becomes): (_, Vec<_>) = action.paths.iter().cloned().unzip();
            becomes.push(action.meaning);
            (Matcher::new(patterns), becomes)
        })
    }
}
