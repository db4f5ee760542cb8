//! Cuts one component after another out of a chain, reusing its buffers.

use markov_base::memory::{filled, reserved};
use markov_base::{Result, Workers};

use crate::Matrix;
use crate::elimination::ALWAYS_DENSE;
use crate::probabilities::Probabilities;
use crate::subchain::Subchain;

const OUTSIDE: u32 = u32::MAX;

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
    unwatched_states: usize,
}

impl<'a> Carver<'a> {
    pub fn new(rows: &'a Probabilities, workers: &'a Workers<'a>) -> Self {
        let size = rows.q.height();
        let moves = Matrix::with_capacity(0, size, rows.q.values.len());
        let subchain = Subchain { moves, leaving: reserved(size), diagonal: reserved(size) };
        let (members, place) = (reserved(size), filled(OUTSIDE, size));
        Self { members, subchain, rows, workers, place, unwatched_states: 0 }
    }

    /// Makes `members` the subchain, calling `exit(position, where to, chance)` for each way out.
    pub fn enter(&mut self, members: &[u32], mut exit: impl FnMut(usize, Exit, f64)) -> Result<()> {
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
        for (at, &state) in self.members.iter().enumerate() {
            q.look_ahead(&self.members, at);
            r.look_ahead(&self.members, at);
            let state = state as usize;
            let (mut out, mut within) = (self.rows.lacks(state), 0.0);
            if out > 0.0 {
                exit(at, Exit::End(r.width), out);
            }
            for (end, chance) in r.row(state) {
                out += chance;
                exit(at, Exit::End(end), chance);
            }
            for (to, chance) in q.row(state) {
                if self.place[to] == OUTSIDE {
                    out += chance;
                    exit(at, Exit::State(to), chance);
                } else if to != state {
                    within += chance;
                    moves.push(self.place[to], chance);
                }
            }
            moves.end_row();
            leaving.push(out);
            diagonal.push(out + within);
        }
        Ok(())
    }

    /// As [`Self::enter`], listing `(position, state, chance)` for each move to another subchain.
    pub fn enter_listing(
        &mut self,
        members: &[u32],
        moves: &mut Vec<(usize, usize, f64)>,
    ) -> Result<()> {
        moves.clear();
        self.enter(members, |at, exit, chance| {
            if let Exit::State(to) = exit {
                moves.push((at, to, chance));
            }
        })
    }

    pub fn is_closed(&self) -> bool {
        self.subchain.leaving.iter().all(|&chance| chance == 0.0)
    }
}
