//! Strongly connected components, by Tarjan's search, without recursion.

use markov_base::memory::{collected, prefetch, reserved};

use crate::Matrix;
use crate::hub::Hub;

pub(crate) struct Components {
    /// The states, component by component. Each component follows all that it can reach.
    states: Vec<u32>,
    bounds: Vec<u32>,
}

/// A state whose search is suspended while one of its successors is searched.
struct Suspended {
    state: u32,
    next: u32,
    end: u32,
    /// The lowest rank found to be reachable.
    low: u32,
}

struct Vertex {
    /// The state's place among the waiting, counted from 1.
    rank: u32,
    first: u32,
}

/// In a smaller chain, the search finds what it needs in the cache.
const HUB_STATES: usize = 1 << 18;
const UNSEEN: u32 = 0;
const PLACED: u32 = u32::MAX;

impl Components {
    pub fn of(graph: &Matrix) -> Self {
        let size = graph.height();
        // Side by side, so that looking at a successor also fetches where its row begins.
        let mut nodes =
            collected(graph.offsets.iter().map(|&first| Vertex { rank: UNSEEN, first }));
        let mut found = Self { states: reserved(size), bounds: vec![0] };
        let states = 0..size;
        if let Some(Hub { is_downstream, is_upstream }) =
            (size >= HUB_STATES).then(|| Hub::of(graph)).flatten()
        {
            let downstream = states.clone().filter(|&state| is_downstream[state]);
            found.search(
                graph,
                &mut nodes,
                downstream.clone().filter(|&state| !is_upstream[state]),
            );
            for state in downstream.filter(|&state| is_upstream[state]) {
                nodes[state].rank = PLACED;
                found.states.push(state as u32);
            }
            found.bounds.push(found.states.len() as u32);
        }
        found.search(graph, &mut nodes, states);
        found
    }

    /// Adds the components that `roots` reach, but for those already placed.
    fn search(&mut self, graph: &Matrix, nodes: &mut [Vertex], roots: impl Iterator<Item = usize>) {
        let size = graph.height();
        let (mut path, mut waiting) = (reserved::<Suspended>(size), reserved::<u32>(size));
        let enter = |state: u32, nodes: &mut [Vertex], waiting: &mut Vec<u32>| {
            waiting.push(state);
            let low = waiting.len() as u32;
            nodes[state as usize].rank = low;
            let (next, end) = (nodes[state as usize].first, nodes[state as usize + 1].first);
            for &successor in &graph.columns[next as usize..end as usize] {
                prefetch(&graph.columns, nodes[successor as usize].first as usize);
            }
            Suspended { state, next, end, low }
        };
        for root in roots {
            if nodes[root].rank != UNSEEN {
                continue;
            }
            let mut frame = enter(root as u32, nodes, &mut waiting);
            loop {
                if frame.next < frame.end {
                    let successor = graph.columns[frame.next as usize];
                    frame.next += 1;
                    match nodes[successor as usize].rank {
                        UNSEEN => {
                            path.push(frame);
                            frame = enter(successor, nodes, &mut waiting);
                        }
                        seen => frame.low = frame.low.min(seen),
                    }
                    continue;
                }
                if frame.low == nodes[frame.state as usize].rank {
                    for state in waiting.drain(frame.low as usize - 1..) {
                        nodes[state as usize].rank = PLACED;
                        self.states.push(state);
                    }
                    self.bounds.push(self.states.len() as u32);
                }
                let Some(parent) = path.pop() else { break };
                frame = Suspended { low: parent.low.min(frame.low), ..parent };
            }
        }
    }

    /// From the components nearest the ends to those furthest from them.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &[u32]> {
        self.bounds.windows(2).map(|bound| &self.states[bound[0] as usize..bound[1] as usize])
    }
}
