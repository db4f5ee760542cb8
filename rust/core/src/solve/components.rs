//! Strongly connected components, by Tarjan's search, without recursion.

use super::Matrix;

pub(super) struct Components {
    /// The states, component by component. Each component follows all that it can reach.
    states: Vec<u32>,
    bounds: Vec<u32>,
}

/// A state whose search is suspended while one of its successors is searched.
struct Frame {
    state: u32,
    next: u32,
    end: u32,
    /// The lowest rank found to be reachable.
    low: u32,
}

const UNSEEN: u32 = 0;
const PLACED: u32 = u32::MAX;

impl Components {
    pub fn of(graph: &Matrix) -> Self {
        let size = graph.height();
        let mut rank = vec![UNSEEN; size];
        let (mut path, mut waiting) = (Vec::<Frame>::new(), Vec::<u32>::new());
        let mut found = Self { states: Vec::with_capacity(size), bounds: vec![0] };
        // A state's rank is its place among the waiting, counted from 1.
        let enter = |state: u32, rank: &mut [u32], waiting: &mut Vec<u32>| {
            waiting.push(state);
            let (low, span) = (waiting.len() as u32, graph.span(state as usize));
            rank[state as usize] = low;
            Frame { state, next: span.start as u32, end: span.end as u32, low }
        };
        for root in 0..size {
            if rank[root] != UNSEEN {
                continue;
            }
            let mut frame = enter(root as u32, &mut rank, &mut waiting);
            loop {
                if frame.next < frame.end {
                    let successor = graph.columns[frame.next as usize];
                    frame.next += 1;
                    match rank[successor as usize] {
                        UNSEEN => {
                            path.push(frame);
                            frame = enter(successor, &mut rank, &mut waiting);
                        }
                        seen => frame.low = frame.low.min(seen),
                    }
                    continue;
                }
                if frame.low == rank[frame.state as usize] {
                    for state in waiting.drain(frame.low as usize - 1..) {
                        rank[state as usize] = PLACED;
                        found.states.push(state);
                    }
                    found.bounds.push(found.states.len() as u32);
                }
                let Some(parent) = path.pop() else { break };
                frame = Frame { low: parent.low.min(frame.low), ..parent };
            }
        }
        found
    }

    /// From the components nearest the ends to those furthest from them.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &[u32]> {
        self.bounds.windows(2).map(|bound| &self.states[bound[0] as usize..bound[1] as usize])
    }
}
