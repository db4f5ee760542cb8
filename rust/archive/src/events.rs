//! The compact form of events: at most 15 bytes each.

use std::ops::Range;

use markov_base::memory::{blank, prefetch, reserved};
use markov_base::message::block;
use markov_base::{Result, Workers};
use serde::{Deserialize, Serialize};

const EVENTS_A_TASK: usize = 1 << 18;

pub mod flags {
    pub use markov_classify::traits::{HOUSEKEEPING, POLLING};

    /// The source says whether the call failed.
    pub const ERROR_KNOWN: u8 = 4;
    pub const ERROR: u8 = 8;
    /// The call's output was searched for signs of a failed test or build.
    pub const CHECK_KNOWN: u8 = 16;
    /// It had such signs. That means a failure only if the call is a check.
    pub const CHECK_FAILED: u8 = 32;
    /// The call was refused or cancelled, which is no error of the agent's.
    pub const EXCUSED: u8 = 64;
    /// The user has written since this agent's previous call.
    pub const AFTER_PROMPT: u8 = 128;
}

/// Each field but `states` is empty if no event has a value for it. A hash of zero is unknown.
#[derive(Default, Serialize, Deserialize)]
pub struct Events {
    #[serde(with = "block")]
    pub states: Vec<u16>,
    #[serde(with = "block")]
    pub flags: Vec<u8>,
    /// Hashes of the tool name and input.
    #[serde(with = "block")]
    pub calls: Vec<u32>,
    #[serde(with = "block")]
    pub outputs: Vec<u32>,
    #[serde(with = "block")]
    pub signatures: Vec<u32>,
    /// The prompt that each call serves, from 1. Only until the events are in order.
    #[serde(skip)]
    pub(crate) prompts: Vec<u32>,
}

impl Events {
    pub(crate) fn clear(&mut self) {
        self.states.clear();
        self.flags.clear();
        self.words().into_iter().for_each(Vec::clear);
    }

    fn words(&mut self) -> [&mut Vec<u32>; 4] {
        [&mut self.calls, &mut self.outputs, &mut self.signatures, &mut self.prompts]
    }

    /// Each field makes room for `expected` events once it has any.
    pub(crate) fn append(&mut self, later: &Self, expected: usize) {
        fn append_at<T: Copy + Default>(values: &mut Vec<T>, at: usize, later: &[T], room: usize) {
            if !later.is_empty() {
                if values.capacity() == 0 {
                    *values = reserved(room);
                }
                values.resize(at, T::default());
                values.extend_from_slice(later);
            }
        }
        let at = self.states.len();
        append_at(&mut self.states, at, &later.states, expected);
        append_at(&mut self.flags, at, &later.flags, expected);
        append_at(&mut self.calls, at, &later.calls, expected);
        append_at(&mut self.outputs, at, &later.outputs, expected);
        append_at(&mut self.signatures, at, &later.signatures, expected);
        append_at(&mut self.prompts, at, &later.prompts, expected);
    }

    /// Makes each field either as long as `states` or, if it says nothing, empty.
    pub(crate) fn fill_gaps(&mut self) {
        fn fill<T: Copy + Default + PartialEq>(values: &mut Vec<T>, len: usize) {
            let says_something = values.iter().any(|&value| value != T::default());
            values.resize(if says_something { len } else { 0 }, T::default());
            values.shrink_to_fit();
        }
        let len = self.states.len();
        self.states.shrink_to_fit();
        fill(&mut self.flags, len);
        self.words().into_iter().for_each(|words| fill(words, len));
    }

    /// By state code, whether any event has it.
    pub(crate) fn states_seen(&self, codes: usize, workers: &Workers<'_>) -> Result<Vec<bool>> {
        let tasks = self.states.chunks(EVENTS_A_TASK);
        let (_, seen) = workers.map_with(
            tasks,
            || vec![false; codes],
            |seen, states| {
                if seen.contains(&false) {
                    let seen = &mut seen[..];
                    states.iter().for_each(|&state| seen[usize::from(state)] = true);
                }
                Ok(())
            },
        )?;
        Ok((0..codes).map(|code| seen.iter().any(|seen| seen[code])).collect())
    }

    /// Moves the event `arrivals[position]` to each position, and renumbers states by `codes`.
    pub(crate) fn rearrange(
        &mut self,
        arrivals: Option<&[u32]>,
        codes: &[u16],
        workers: &Workers<'_>,
    ) -> Result<()> {
        if !codes.iter().zip(0..).all(|(&code, old)| code == old) {
            workers.map(self.states.chunks_mut(EVENTS_A_TASK), |states| {
                states.iter_mut().for_each(|state| *state = codes[usize::from(*state)]);
                Ok(())
            })?;
        }
        let Some(arrivals) = arrivals else { return Ok(()) };
        gather(&mut self.states, arrivals, workers)?;
        gather(&mut self.flags, arrivals, workers)?;
        self.words().into_iter().try_for_each(|words| gather(words, arrivals, workers))
    }

    /// Turns `prompts` into flags. `lanes` say where each agent's events lie.
    pub(crate) fn mark_prompts(&mut self, lanes: impl Iterator<Item = Range<usize>>) {
        let prompts = std::mem::take(&mut self.prompts);
        if prompts.is_empty() {
            return;
        }
        for positions in lanes.filter(|lane| !lane.is_empty()) {
            let mut served = prompts[positions.start];
            for (position, &prompt) in positions.clone().zip(&prompts[positions]) {
                if ![0, served].contains(&prompt) {
                    served = prompt;
                    self.flags.resize(self.states.len(), 0);
                    self.flags[position] |= flags::AFTER_PROMPT;
                }
            }
        }
    }
}

fn gather<T: Copy + Default + Send + Sync>(
    values: &mut Vec<T>,
    arrivals: &[u32],
    workers: &Workers<'_>,
) -> Result<()> {
    let mut gathered = blank(T::default(), values.len());
    let tasks = gathered.chunks_mut(EVENTS_A_TASK).zip(arrivals.chunks(EVENTS_A_TASK));
    workers.map(tasks, |(places, arrivals)| {
        let values = &values[..];
        for (at, (place, &from)) in places.iter_mut().zip(arrivals).enumerate() {
            prefetch(values, arrivals.get(at + 32).map_or(0, |&later| later as usize));
            *place = values[from as usize];
        }
        Ok(())
    })?;
    *values = gathered;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_prompt_marks_the_next_call_of_the_same_agent() {
        let prompts = vec![1, 1, 2, 0, 2, 4, 5, 5, 0, 1];
        let mut events = Events { states: vec![0; prompts.len()], prompts, ..Events::default() };
        events.mark_prompts([0..6, 6..6, 6..8, 8..10].into_iter());
        let marked = (0..10).filter(|&at| events.flags[at] == flags::AFTER_PROMPT);
        assert_eq!(Vec::from_iter(marked), [2, 5, 9]);
    }
}
