//! Solves absorbing chains.
//!
//! [`Chain`] takes any size: it splits the states into strongly connected components and gives
//! each the method that suits it. [`SmallChain`] solves tens of states again and again without
//! allocating. Neither ever computes `1 − Q[i,i]`: the chance of leaving a state is the sum of its
//! ways out, so no digits are lost when that chance is tiny.

mod carver;
mod chain;
mod components;
mod dense;
mod elimination;
mod hub;
mod krylov;
mod matrix;
mod probabilities;
mod refine;
mod side_by_side;
mod small;
mod strategy;
mod subchain;
mod sweep_order;
mod twin;
mod unsound;

pub use chain::Chain;
pub use matrix::Matrix;
pub use probabilities::{Shortfall, check_start};
pub use small::SmallChain;
