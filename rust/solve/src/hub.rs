//! Finds the component of one well-linked state by passes over the rows, in their order.
//!
//! Most large chains are one giant component and a fringe. A few passes that read memory in order
//! find it several times sooner than a depth-first search, which waits for memory at every step.

use crate::Matrix;

/// A chain that needs more passes has long paths, and is left to the depth-first search.
const MOST_PASSES: usize = 32;

/// The hub's component is the states that are both.
pub(crate) struct Hub {
    pub is_downstream: Vec<bool>,
    pub is_upstream: Vec<bool>,
}

impl Hub {
    pub fn of(graph: &Matrix) -> Option<Self> {
        // The end of an arbitrary move is likely to be a state that many moves lead to.
        let hub = *graph.columns.get(graph.columns.len() / 2)? as usize;
        Some(Self { is_downstream: downstream(graph, hub)?, is_upstream: upstream(graph, hub)? })
    }
}

/// `None` also if that is a minority of the states, which is not worth more passes.
fn downstream(graph: &Matrix, hub: usize) -> Option<Vec<bool>> {
    let size = graph.height();
    let (mut reached, mut followed, mut count) = (vec![false; size], vec![false; size], 0);
    reached[hub] = true;
    for _ in 0..MOST_PASSES {
        let before = count;
        for state in 0..size {
            if reached[state] != followed[state] {
                (followed[state], count) = (true, count + 1);
                graph.columns[graph.span(state)].iter().for_each(|&to| reached[to as usize] = true);
            }
        }
        if count == before {
            return (2 * count > size).then_some(reached);
        }
    }
    None
}

fn upstream(graph: &Matrix, hub: usize) -> Option<Vec<bool>> {
    let mut reaches = vec![false; graph.height()];
    reaches[hub] = true;
    for _ in 0..MOST_PASSES {
        let (mut state, mut has_grown) = (0, false);
        while let Some(known) = reaches[state..].iter().position(|&reaches| !reaches) {
            state += known;
            // Searching on past the ends of rows saves a mispredicted branch for each.
            let first = graph.offsets[state] as usize;
            let found = graph.columns[first..].iter().position(|&to| reaches[to as usize]);
            let Some(found) = found else { break };
            while graph.offsets[state + 1] as usize <= first + found {
                state += 1;
            }
            has_grown |= !std::mem::replace(&mut reaches[state], true);
            state += 1;
        }
        if !has_grown {
            return Some(reaches);
        }
    }
    None
}
