//! Finds a pattern's matches in one run after another, in time linear in their steps.

use std::error::Error;

use hashbrown::HashSet;
use markov_base::{Fault, Kind, Result};
use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::regex::Cache;
use regex_automata::{Anchored, Input};

use super::pattern::Pattern;
use crate::loops::stretch::StepColumns;
use crate::view::RunRef;

/// How far apart the places are at which a search looks whether it can stop.
const STRIDE: usize = 64;

/// A place in the run and the automaton's state there. States get new numbers each time its cache
/// is cleared, so the third part counts those times.
type Waypoint = (usize, LazyStateID, usize);

pub struct Matcher<'a> {
    pattern: &'a Pattern,
    cache: Cache,
    columns: StepColumns,
    text: Vec<u8>,
    /// To know that a match has ended, as of `A .* B | A`, a search may read to the end of the run.
    /// Doing so for every match would take quadratic time, so it remembers where that led nowhere.
    dead_ends: HashSet<Waypoint>,
    /// Those passed since the latest match.
    trail: Vec<Waypoint>,
}

/// The automaton is set never to give up, so this should not happen.
fn broken(error: impl Error + Send + Sync + 'static) -> Fault {
    Fault::new(Kind::Input, error)
}

impl<'a> Matcher<'a> {
    pub fn new(pattern: &'a Pattern) -> Self {
        Self {
            pattern,
            cache: pattern.regex.create_cache(),
            columns: StepColumns::default(),
            text: Vec::new(),
            dead_ends: HashSet::new(),
            trail: Vec::new(),
        }
    }

    /// Calls `visit(first, last)` for each match, with steps that count from 0.
    pub fn search(&mut self, run: RunRef<'_>, mut visit: impl FnMut(usize, usize)) -> Result<()> {
        self.spell(run);
        if !self.dead_ends.is_empty() {
            self.dead_ends = HashSet::new();
        }
        let (mut from, shift) = (0, usize::from(self.pattern.is_spaced));
        while let Some(end) = self.end_of_match(from)? {
            self.dead_ends.extend(self.trail.drain(..));
            let input = Input::new(&self.text).range(from..end).anchored(Anchored::Yes);
            let (reverse, cache) = (self.pattern.regex.reverse(), self.cache.reverse_mut());
            let start = reverse.try_search_rev(cache, &input).map_err(broken)?;
            visit(start.map_or(from, |it| it.offset()) >> shift, (end - 1) >> shift);
            from = end + shift;
        }
        Ok(())
    }

    fn spell(&mut self, run: RunRef<'_>) {
        let (text, bytes) = (&mut self.text, &self.pattern.bytes[..]);
        text.clear();
        run.walk(&mut self.columns, |steps| {
            let states = steps.of.states[..steps.len as usize].iter().enumerate();
            let failed = |at: usize| ((steps.failed >> at) & 1) as u8;
            text.extend(states.map(|(at, &state)| bytes[usize::from(state)] + failed(at)));
        });
        if self.pattern.is_spaced {
            *text = text.iter().flat_map(|&byte| [b'\n', byte]).skip(1).collect();
        }
    }

    /// Where the leftmost match at or after a place ends.
    fn end_of_match(&mut self, from: usize) -> Result<Option<usize>> {
        let (dfa, cache) = (self.pattern.regex.forward(), self.cache.forward_mut());
        let (text, mut end) = (&self.text[..], None);
        if from >= text.len() {
            return Ok(None);
        }
        let input = Input::new(text).range(from..);
        let mut state = dfa.start_state_forward(cache, &input).map_err(broken)?;
        self.trail.clear();
        for (at, &byte) in (from..).zip(&text[from..]) {
            state = dfa.next_state(cache, state, byte).map_err(broken)?;
            // The automaton tells of a match one byte after its end.
            if state.is_match() {
                end = Some(at);
                self.trail.clear();
            } else if state.is_dead() {
                return Ok(end);
            }
            if at % STRIDE == STRIDE - 1 {
                let waypoint = (at, state, cache.clear_count());
                if self.dead_ends.contains(&waypoint) {
                    return Ok(end);
                }
                self.trail.push(waypoint);
            }
        }
        let is_match = dfa.next_eoi_state(cache, state).map_err(broken)?.is_match();
        Ok(if is_match { Some(text.len()) } else { end })
    }
}
