//! Taxonomies that are a function of the caller's, asked once about each distinct call.

use std::sync::Mutex;

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;
use markov_base::Result;
use markov_base::parallel::lock;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use crate::call_batch::Calls;
use crate::vocabulary::Vocabulary;

pub trait Function: Send + Sync {
    /// Hands `found` the state of each call in `wanted`, in order; `None` is the fallback.
    fn name_states(
        &self,
        calls: &Calls<'_>,
        wanted: &[usize],
        found: &mut dyn FnMut(Option<&str>) -> Result<()>,
    ) -> Result<()>;
}

#[derive(Default)]
pub struct Remembered(Mutex<Answers>);

#[derive(Default)]
struct Answers {
    /// Positions in `states`, by a hash so wide that keeping the text would add nothing.
    positions: HashMap<[u64; 2], usize>,
    states: Vec<u16>,
    codes: HashMap<String, u16>,
}

impl Remembered {
    pub fn classify(
        &self,
        function: &dyn Function,
        calls: &Calls<'_>,
        vocabulary: &Vocabulary,
        fallback: u16,
        out: &mut [u16],
    ) -> Result<()> {
        let Answers { positions, states, codes } = &mut *lock(&self.0);
        let seeds: Vec<_> = calls.tool_names.iter().map(|name| xxh3_64(name)).collect();
        let mut wanted = Vec::new();
        let mut answers = Vec::with_capacity(calls.tools.len());
        for (call, (&tool, input)) in calls.tools.iter().zip(calls.inputs).enumerate() {
            let seed = seeds[tool as usize];
            let hash = xxh3_128_with_seed(input, seed);
            answers.push(match positions.entry([hash as u64, (hash >> 64) as u64 ^ seed]) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(new) => {
                    wanted.push(call);
                    *new.insert(states.len() + wanted.len() - 1)
                }
            });
        }
        if !wanted.is_empty() {
            let asked = function.name_states(calls, &wanted, &mut |name| {
                states.push(match name.map(|name| (name, codes.get(name))) {
                    None => fallback,
                    Some((_, Some(&code))) => code,
                    Some((name, None)) => {
                        let code = vocabulary.code(name)?;
                        codes.insert(name.to_owned(), code);
                        code
                    }
                });
                Ok(())
            });
            asked.inspect_err(|_| positions.retain(|_, position| *position < states.len()))?;
        }
        for (state, position) in out.iter_mut().zip(answers) {
            *state = states[position];
        }
        Ok(())
    }
}
