//! The compact form of events: at most 15 bytes each.

use markov_base::memory::filled;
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

    pub(crate) fn append(&mut self, later: &Self) {
        fn append_at<T: Copy + Default>(values: &mut Vec<T>, at: usize, later: &[T]) {
            if !later.is_empty() {
                values.resize(at, T::default());
                values.extend_from_slice(later);
            }
        }
        let at = self.states.len();
        append_at(&mut self.states, at, &later.states);
        append_at(&mut self.flags, at, &later.flags);
        append_at(&mut self.calls, at, &later.calls);
        append_at(&mut self.outputs, at, &later.outputs);
        append_at(&mut self.signatures, at, &later.signatures);
        append_at(&mut self.prompts, at, &later.prompts);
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

    /// Turns `prompts` into flags. `starts` say where each agent's events lie.
    pub(crate) fn mark_prompts(&mut self, starts: &[u32]) {
        let prompts = std::mem::take(&mut self.prompts);
        if prompts.is_empty() {
            return;
        }
        for lane in starts.windows(2).filter(|lane| lane[0] < lane[1]) {
            let mut served = prompts[lane[0] as usize];
            let positions = lane[0] as usize..lane[1] as usize;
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
    let mut gathered = filled(T::default(), values.len());
    let tasks = gathered.chunks_mut(EVENTS_A_TASK).zip(arrivals.chunks(EVENTS_A_TASK));
    workers.map(tasks, |(places, arrivals)| {
        places.iter_mut().zip(arrivals).for_each(|(place, &from)| *place = values[from as usize]);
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
        events.mark_prompts(&[0, 6, 6, 8, 10]);
        let marked = (0..10).filter(|&at| events.flags[at] == flags::AFTER_PROMPT);
        assert_eq!(Vec::from_iter(marked), [2, 5, 9]);
    }
}
