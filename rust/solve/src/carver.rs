//! Cuts one component after another out of a chain, reusing its buffers.

use markov_base::memory::{filled, reserved};
use markov_base::{Result, Workers};

use crate::Matrix;
use crate::elimination::ALWAYS_DENSE;
use crate::probabilities::Probabilities;
use crate::side_by_side::both;
use crate::subchain::Subchain;

const OUTSIDE: u32 = u32::MAX;
/// From this size on, the ends and the moves of a component are read side by side.
const THREADED_STATES: usize = 1 << 15;

/// Where a move out of a subchain leads. The end after the last is what a short row lacks.
pub(crate) enum Exit {
    State(usize),
    End(usize),
}

pub(crate) struct Carver<'a> {
    /// The subchain's states, in its own order.
    pub members: Vec<u32>,
    pub subchain: Subchain,
    rows: &'a Probabilities,
    workers: &'a Workers<'a>,
    /// Each state's position in `members`.
    place: Vec<u32>,
    /// `(position, state, chance)` for each move to another subchain.
    pub exits: Vec<(usize, usize, f64)>,
    unwatched_states: usize,
}

impl<'a> Carver<'a> {
    pub fn new(rows: &'a Probabilities, workers: &'a Workers<'a>) -> Self {
        let size = rows.q.height();
        let moves = Matrix::with_capacity(0, size, rows.q.values.len());
        let subchain = Subchain { moves, leaving: reserved(size), diagonal: reserved(size) };
        let (members, place) = (reserved(size), filled(OUTSIDE, size));
        Self { members, subchain, rows, workers, place, exits: Vec::new(), unwatched_states: 0 }
    }

    /// Makes `members` the subchain, calling `exit(position, where to, chance)` for each way out.
    pub fn enter(
        &mut self,
        members: &[u32],
        mut exit: impl FnMut(usize, Exit, f64) + Send,
    ) -> Result<()> {
        let (q, r) = (&self.rows.q, &self.rows.r);
        self.unwatched_states += members.len();
        if self.unwatched_states > 1024 {
            self.unwatched_states = 0;
            self.workers.checkpoint()?;
        }
        self.members.drain(..).for_each(|state| self.place[state as usize] = OUTSIDE);
        if members.len() > ALWAYS_DENSE {
            self.rows.order().sort(members, &mut self.members);
        } else {
            self.members.extend(members);
        }
        (0..).zip(&self.members).for_each(|(at, &state)| self.place[state as usize] = at);

        let Subchain { moves, leaving, diagonal } = &mut self.subchain;
        moves.width = members.len();
        moves.offsets.truncate(1);
        moves.columns.clear();
        moves.values.clear();
        leaving.clear();
        diagonal.clear();
        self.exits.clear();
        let (rows, members, place, exits) =
            (self.rows, &self.members[..], &self.place[..], &mut self.exits);
        let read_moves = || {
            for (at, &state) in members.iter().enumerate() {
                q.look_ahead(members, at);
                let mut within = 0.0;
                for (to, chance) in q.row(state as usize) {
                    if place[to] == OUTSIDE {
                        exits.push((at, to, chance));
                    } else if to != state as usize {
                        within += chance;
                        moves.push(place[to], chance);
                    }
                }
                moves.end_row();
                diagonal.push(within);
            }
        };
        let read_ends = || {
            // Pushing in place would write to a cache line that the other thread keeps changing.
            let mut own = std::mem::take(leaving);
            for (at, &state) in members.iter().enumerate() {
                r.look_ahead(members, at);
                let mut out = rows.lacks(state as usize);
                if out > 0.0 {
                    exit(at, Exit::End(r.width), out);
                }
                for (end, chance) in r.row(state as usize) {
                    out += chance;
                    exit(at, Exit::End(end), chance);
                }
                own.push(out);
            }
            *leaving = own;
        };
        both(members.len() >= THREADED_STATES, read_moves, read_ends, self.workers)?;
        for &(at, to, chance) in &self.exits {
            leaving[at] += chance;
            exit(at, Exit::State(to), chance);
        }
        diagonal.iter_mut().zip(leaving).for_each(|(within, out)| *within += *out);
        Ok(())
    }

    pub fn is_closed(&self) -> bool {
        self.subchain.leaving.iter().all(|&chance| chance == 0.0)
    }
}
