//! The calls that are made most often.

use hashbrown::HashMap;
use markov_base::{Result, Workers};

use crate::view::{RunRef, View};

/// Distinct calls tallied in a search for the commonest; any that is common is among the first.
const MOST_DISTINCT: usize = 100_000;

impl View {
    /// The tool, input and count of the commonest calls in one state. Calls of a tool that takes
    /// JSON arguments are tallied together, with one of them as the example. Empty without details.
    pub fn commonest_calls(
        &self,
        state: u16,
        most: usize,
        workers: &Workers<'_>,
    ) -> Result<Vec<(String, String, u64)>> {
        let Some(details) = self.details() else { return Ok(Vec::new()) };
        let positions = self.runs().flat_map(RunRef::span);
        let positions = positions.filter(|&position| self.events()[position] == state);
        let mut tallies: HashMap<Vec<u8>, (usize, Vec<u8>, u64)> = HashMap::new();
        let mut key = Vec::new();
        details.for_each_call(positions, workers, |_, tool, input| {
            key.clear();
            key.extend_from_slice(tool);
            key.push(0);
            key.extend_from_slice(if input.starts_with(b"{") { b"{" } else { input });
            if let Some((_, example, count)) = tallies.get_mut(&key) {
                *count += 1;
                if input < example.as_slice() {
                    *example = input.to_vec();
                }
            } else if tallies.len() < MOST_DISTINCT && key.len() > 1 {
                tallies.insert(key.clone(), (tool.len(), input.to_vec(), 1));
            }
        })?;
        let mut ranked: Vec<_> = tallies.into_iter().collect();
        ranked.sort_unstable_by(|(a, (.., m)), (b, (.., n))| n.cmp(m).then(a.cmp(b)));
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let calls = ranked.iter().take(most);
        Ok(calls
            .map(|(key, (tool_len, input, n))| (text(&key[..*tool_len]), text(input), *n))
            .collect())
    }
}
