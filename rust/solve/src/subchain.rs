//! One strongly connected component, cut out of its chain.

use crate::Matrix;

pub(crate) struct Subchain {
    /// Between the subchain's own states, without self-loops.
    pub moves: Matrix,
    /// The chance of leaving the subchain in one step.
    pub leaving: Vec<f64>,
    /// `1 − Q[i,i]`, as the sum of `leaving` and the row of `moves`.
    pub diagonal: Vec<f64>,
}

impl Subchain {
    pub fn len(&self) -> usize {
        self.leaving.len()
    }
}
