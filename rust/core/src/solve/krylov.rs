//! BiCGSTAB on two right-hand sides at once, preconditioned by symmetric Gauss-Seidel.
//!
//! With rows scaled to `A = I − L − U`, it iterates on `(I − L)⁻¹ A (I − U)⁻¹`, which Eisenstat's
//! trick applies in one pass over each triangle: the preconditioner costs no extra product.

use std::ops::{Add, AddAssign, Mul, Sub, SubAssign};

use super::block::Block;
use crate::{Result, Workers};

/// One state's value in each of two systems: a vector register, and one fetch from memory.
#[derive(Clone, Copy, Default)]
#[repr(align(16))]
pub(super) struct Pair(pub [f64; 2]);

impl Pair {
    #[inline]
    pub fn both(value: f64) -> Self {
        Self([value; 2])
    }

    #[inline]
    pub fn with(self, other: Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        Self([combine(self.0[0], other.0[0]), combine(self.0[1], other.0[1])])
    }

    /// The larger of this and the size of `other`. A NaN there is passed over.
    #[inline]
    pub fn widest(self, other: Self) -> Self {
        self.with(other, |most, value| if value.abs() > most { value.abs() } else { most })
    }
}

macro_rules! lane_wise {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator for Pair {
            type Output = Self;
            #[inline]
            fn $method(self, other: Self) -> Self {
                self.with(other, f64::$method)
            }
        }
    )*};
}
lane_wise!(Add add, Sub sub, Mul mul);

impl AddAssign for Pair {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Pair {
    #[inline]
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

#[derive(Clone, Copy, Default)]
struct Entry {
    row: u32,
    column: u32,
    value: f64,
}

/// Solves with `I − triangle` in place. Rows are short and of uneven length, so one flat list of
/// entries, with no loop per row to mispredict, is several times quicker than compressed rows.
fn sweep(triangle: &[Entry], values: &mut [Pair]) {
    for entry in triangle {
        let term = Pair::both(entry.value) * values[entry.column as usize];
        values[entry.row as usize] += term;
    }
}

pub(super) struct Krylov {
    /// Each in the order in which its sweep needs it.
    lower: Vec<Entry>,
    upper: Vec<Entry>,
    /// Fixed pseudo-random weights: unlike the first residual, never orthogonal by structure.
    shadow: Vec<f32>,
    direction: Vec<Pair>,
    image: Vec<Pair>,
    step: Vec<Pair>,
    correction: Vec<Pair>,
}

impl Krylov {
    pub fn new(block: &Block, transposed: bool) -> Self {
        let size = block.len();
        let mut lower = vec![Entry::default(); block.moves.values.len() + 1];
        let (mut below, mut above) = (0, lower.len() - 1);
        for row in 0..size {
            let scale = 1.0 / block.diagonal[row];
            for (column, weight) in block.moves.row(row) {
                let entry = Entry { row: row as u32, column: column as u32, value: weight * scale };
                (lower[below], lower[above]) = (entry, entry);
                below += usize::from(column < row);
                above -= usize::from(column > row);
            }
        }
        let mut upper = lower.split_off(above + 1);
        lower.truncate(below);
        if transposed {
            for triangle in [&mut lower, &mut upper] {
                triangle.reverse();
                triangle.iter_mut().for_each(|at| (at.row, at.column) = (at.column, at.row));
            }
            (lower, upper) = (upper, lower);
        }
        let mut seed = 1_u32;
        let shadow = std::iter::repeat_with(|| {
            seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            (seed >> 8) as f32 / (1 << 24) as f32
        });
        let zeros = || vec![Pair::default(); size];
        let (direction, image, step, correction) = (zeros(), zeros(), zeros(), zeros());
        Self {
            lower,
            upper,
            shadow: shadow.take(size).collect(),
            direction,
            image,
            step,
            correction,
        }
    }

    /// Solves `A x = residual` from `x = 0`, until no entry of the residual exceeds `goal`, or the
    /// largest has not shrunk tenfold in `patience` iterations. The caller checks the answer.
    pub fn solve(
        &mut self,
        residual: &mut [Pair],
        solution: &mut [Pair],
        goal: Pair,
        patience: usize,
        workers: &Workers<'_>,
    ) -> Result<()> {
        let size = residual.len();
        let (r, x, shadow) = (residual, &mut solution[..size], &self.shadow[..size]);
        let (p, v) = (&mut self.direction[..size], &mut self.image[..size]);
        let (t, w) = (&mut self.step[..size], &mut self.correction[..size]);
        let weight = |at: usize| Pair::both(f64::from(shadow[at]));
        let zero = Pair::default();

        sweep(&self.lower, r);
        let (mut rho, mut largest) = (zero, zero);
        for at in 0..size {
            (x[at], p[at], v[at]) = (zero, zero, zero);
            rho += weight(at) * r[at];
            largest = largest.widest(r[at]);
        }
        let (mut beta, mut omega) = (zero, zero);
        let (mut milestone, mut waited) = (largest, [0; 2]);
        loop {
            // A lane that is finished, stalled or broken down takes steps of zero from now on.
            let live = Pair([0, 1].map(|lane| {
                waited[lane] += 1;
                if largest.0[lane] < 0.1 * milestone.0[lane] {
                    (milestone.0[lane], waited[lane]) = (largest.0[lane], 0);
                }
                let going = largest.0[lane] > goal.0[lane] && rho.0[lane].is_normal();
                f64::from(going && waited[lane] <= patience)
            }));
            if live.0 == [0.0; 2] {
                return Ok(());
            }
            let ratio = |above: Pair, below: Pair| {
                above.with(below, |a, b| if (a / b).is_finite() { a / b } else { 0.0 }) * live
            };
            workers.checkpoint()?;

            for at in 0..size {
                p[at] = r[at] + beta * (p[at] - omega * v[at]);
                t[at] = p[at];
            }
            sweep(&self.upper, t);
            (0..size).for_each(|at| v[at] = p[at] - t[at]);
            sweep(&self.lower, v);
            let mut along = zero;
            for at in 0..size {
                v[at] += t[at];
                along += weight(at) * v[at];
            }
            let alpha = ratio(rho, along);

            for at in 0..size {
                x[at] += alpha * t[at];
                let halfway = r[at] - alpha * v[at];
                (r[at], t[at]) = (halfway, halfway);
            }
            sweep(&self.upper, t);
            (0..size).for_each(|at| w[at] = r[at] - t[at]);
            sweep(&self.lower, w);
            let (mut overlap, mut length) = (zero, zero);
            for at in 0..size {
                w[at] += t[at];
                overlap += w[at] * r[at];
                length += w[at] * w[at];
            }
            omega = ratio(overlap, length);

            (rho, largest) = (zero, zero);
            for at in 0..size {
                x[at] += omega * t[at];
                r[at] -= omega * w[at];
                rho += weight(at) * r[at];
                largest = largest.widest(r[at]);
            }
            beta = ratio(rho, along * omega);
        }
    }
}
