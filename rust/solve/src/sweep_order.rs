//! An order of states that suits Gauss-Seidel sweeps.
//!
//! Each state comes after its likeliest successor, so one sweep carries most of the probability
//! all the way back: that nearly halves the iterations. States that are equally far down those
//! links are grouped by the length of their rows, which makes the sweep's branches predictable.

use markov_base::memory::{collected, reserved};

use crate::Matrix;

const UNKNOWN: u32 = u32::MAX;
const LONGEST_GROUPED_ROW: usize = 15;

#[derive(Clone, Copy)]
struct Successor {
    likeliest: u32,
    depth: u32,
}

pub(crate) struct SweepOrder {
    links: Vec<Successor>,
    lengths: Vec<u8>,
}

impl SweepOrder {
    pub fn of(q: &Matrix) -> Self {
        let (mut links, mut lengths) = (reserved(q.height()), reserved(q.height()));
        for state in 0..q.height() {
            // Positive floats order as their bits do, so one maximum finds weight and state both.
            let (mut best, mut length) = (state as u64, 0);
            for (to, weight) in q.row(state) {
                let key = weight.to_bits() >> 32 << 32 | to as u64;
                best = best.max(if to == state { 0 } else { key });
                length += usize::from(to != state);
            }
            links.push(Successor { likeliest: best as u32, depth: UNKNOWN });
            lengths.push(length.min(LONGEST_GROUPED_ROW) as u8);
        }
        let mut path = Vec::new();
        for mut state in 0..links.len() {
            while links[state].depth == UNKNOWN {
                // Met again on this path, the state closes a cycle, which is cut there.
                links[state].depth = 0;
                path.push(state);
                state = links[state].likeliest as usize;
            }
            for (depth, state) in (links[state].depth + 1..).zip(path.drain(..).rev()) {
                links[state].depth = depth;
            }
        }
        Self { links, lengths }
    }

    /// Fills `sorted` with `members`, by a counting sort.
    pub fn sort(&self, members: &[u32], sorted: &mut Vec<u32>) {
        let links = collected(
            members
                .iter()
                .map(|&state| (self.links[state as usize].depth, self.lengths[state as usize])),
        );
        let depths = links.iter().map(|&(depth, _)| depth as usize);
        let (least, most) =
            depths.fold((usize::MAX, 0), |(a, b), depth| (a.min(depth), b.max(depth)));
        // Where depths hold few states each, there is nothing to group by length.
        let groups = if most - least < members.len() / 16 { LONGEST_GROUPED_ROW + 1 } else { 1 };
        let key = |&(depth, length): &(u32, u8)| {
            (depth as usize - least).min(members.len()) * groups
                + usize::from(length).min(groups - 1)
        };
        let mut starts = vec![0_u32; ((most - least).min(members.len()) + 1) * groups + 1];
        links.iter().for_each(|link| starts[key(link) + 1] += 1);
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        sorted.resize(members.len(), 0);
        for (&state, link) in members.iter().zip(&links) {
            let start = &mut starts[key(link)];
            sorted[*start as usize] = state;
            *start += 1;
        }
    }
}
