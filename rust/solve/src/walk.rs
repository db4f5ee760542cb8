//! Cuts one component after another out of a chain, reusing its buffers.

use super::block::Block;
use super::elimination::ALWAYS_DENSE;
use super::{Chain, Matrix};
use markov_base::memory::{filled, reserved};
use markov_base::{Result, Workers};

const OUTSIDE: u32 = u32::MAX;

/// Where a move out of a block leads. The end after the last is what a short row lacks.
pub(super) enum Exit {
    State(usize),
    End(usize),
}

pub(super) struct Walk<'a> {
    /// The block's states, in its own order.
    pub members: Vec<u32>,
    pub block: Block,
    chain: &'a Chain,
    workers: &'a Workers<'a>,
    /// Each state's position in `members`.
    place: Vec<u32>,
    unwatched_states: usize,
}

impl<'a> Walk<'a> {
    pub fn new(chain: &'a Chain, workers: &'a Workers<'a>) -> Self {
        let size = chain.q().height();
        let moves = Matrix::with_capacity(0, size, chain.q().values.len());
        let block = Block { moves, leaving: reserved(size), diagonal: reserved(size) };
        let (members, place) = (reserved(size), filled(OUTSIDE, size));
        Self { members, block, chain, workers, place, unwatched_states: 0 }
    }

    /// Makes `members` the block, calling `exit(position, where to, chance)` for each way out.
    pub fn enter(&mut self, members: &[u32], mut exit: impl FnMut(usize, Exit, f64)) -> Result<()> {
        let (q, r) = (self.chain.q(), self.chain.r());
        self.unwatched_states += members.len();
        if self.unwatched_states > 1024 {
            self.unwatched_states = 0;
            self.workers.checkpoint()?;
        }
        self.members.drain(..).for_each(|state| self.place[state as usize] = OUTSIDE);
        if members.len() > ALWAYS_DENSE {
            self.chain.order().sort(members, &mut self.members);
        } else {
            self.members.extend(members);
        }
        (0..).zip(&self.members).for_each(|(at, &state)| self.place[state as usize] = at);

        let Block { moves, leaving, diagonal } = &mut self.block;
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
            let (mut out, mut within) = (self.chain.lacks(state), 0.0);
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

    /// As [`Self::enter`], listing `(position, state, chance)` for each move to another block.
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
        self.block.leaving.iter().all(|&chance| chance == 0.0)
    }
}
