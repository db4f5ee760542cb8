//! BiCGSTAB on two right-hand sides at once, preconditioned by Gauss-Seidel.
//!
//! With the system split as `D − L − U`, it iterates on `I − (D − L)⁻¹ U`. One sweep over the rows,
//! in place, applies that: the preconditioner costs no extra product.

use markov_base::memory::{filled, prefetch};
use markov_base::{Result, Workers};

use crate::Matrix;
use crate::subchain::Subchain;
use crate::twin::Twin;

/// How far ahead a sweep fetches the values that it will read.
const ENTRIES_AHEAD: usize = 48;
/// Up to this many states' values stay in the cache, where fetching ahead only costs time.
const CACHED_STATES: usize = 1 << 15;

pub(crate) struct Krylov<'a> {
    pub subchain: &'a Subchain,
    /// Present when solving from the left, which sweeps the other way.
    pub transposed: Option<Matrix>,
    direction: Vec<Twin>,
    image: Vec<Twin>,
    swept: Vec<Twin>,
}

/// Fixed pseudo-random weights to measure residuals against. Unlike the usual choice, the first
/// residual, they cannot be orthogonal to later ones by the chain's structure.
#[inline]
fn shadow(state: usize) -> Twin {
    let mixed = (state as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    Twin::both(f64::from_bits(1_f64.to_bits() | mixed.wrapping_mul(mixed) >> 12) - 1.0)
}

/// Sets each state's value to `(source(state) + Σ weight × value) ÷ diagonal`, and passes it on.
#[inline(always)]
fn sweep(
    (moves, diagonal, backwards): (&Matrix, &[f64], bool),
    values: &mut [Twin],
    source: impl Fn(usize) -> Twin,
    swept: impl FnMut(usize, Twin),
) {
    let (system, states) = ((moves, diagonal), 0..values.len());
    if backwards {
        sweep_over::<false>(states.rev(), system, values, source, swept);
    } else if values.len() <= CACHED_STATES {
        sweep_over::<false>(states, system, values, source, swept);
    } else {
        sweep_over::<true>(states, system, values, source, swept);
    }
}

#[inline(always)]
fn sweep_over<const FETCH_AHEAD: bool>(
    states: impl Iterator<Item = usize>,
    (moves, diagonal): (&Matrix, &[f64]),
    values: &mut [Twin],
    source: impl Fn(usize) -> Twin,
    mut swept: impl FnMut(usize, Twin),
) {
    let (offsets, columns, weights) = (&moves.offsets[..], &moves.columns[..], &moves.values[..]);
    let (offsets, weights) = (&offsets[..=values.len()], &weights[..columns.len()]);
    for state in states {
        let mut sum = source(state);
        for at in offsets[state] as usize..offsets[state + 1] as usize {
            if FETCH_AHEAD && let Some(&later) = columns.get(at + ENTRIES_AHEAD) {
                prefetch(values, later as usize);
            }
            sum += Twin::both(weights[at]) * values[columns[at] as usize];
        }
        let value = sum / Twin::both(diagonal[state]);
        values[state] = value;
        swept(state, value);
    }
}

impl<'a> Krylov<'a> {
    /// With `left`, solves for `values × N` instead of `N × values`.
    pub fn new(subchain: &'a Subchain, left: bool) -> Self {
        let zeros = || filled(Twin::default(), subchain.len());
        let transposed = left.then(|| subchain.moves.transposed());
        Self { subchain, transposed, direction: zeros(), image: zeros(), swept: zeros() }
    }

    /// Solves for `residual` from zero, until none of its entries exceeds `goal`, or the largest
    /// has not shrunk tenfold in `patience` iterations. The caller checks the answer.
    pub fn solve(
        &mut self,
        residual: &mut [Twin],
        solution: &mut [Twin],
        goal: Twin,
        patience: usize,
        workers: &Workers<'_>,
    ) -> Result<()> {
        let size = residual.len();
        let moves = self.transposed.as_ref().unwrap_or(&self.subchain.moves);
        let system = (moves, &self.subchain.diagonal[..size], self.transposed.is_some());
        let (r, x, z) = (residual, &mut solution[..size], &mut self.swept[..size]);
        let (p, v) = (&mut self.direction[..size], &mut self.image[..size]);
        let zero = Twin::default();

        let (mut rho, mut largest) = (zero, zero);
        p.fill(zero);
        sweep(
            system,
            p,
            |at| r[at],
            |at, value| {
                rho += shadow(at) * value;
                largest = largest.widest(value);
            },
        );
        r.copy_from_slice(p);
        x.fill(zero);
        v.fill(zero);
        let (mut beta, mut omega) = (zero, zero);
        let (mut milestone, mut waited) = (largest, [0; 2]);
        loop {
            // A lane that is finished, stalled or broken down takes steps of zero from now on.
            let live = Twin([0, 1].map(|lane| {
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
            let ratio = |above: Twin, below: Twin| {
                Twin((above / below).0.map(|ratio| if ratio.is_finite() { ratio } else { 0.0 }))
                    * live
            };
            workers.checkpoint()?;

            for at in 0..size {
                let direction = r[at] + beta * (p[at] - omega * v[at]);
                (p[at], z[at]) = (direction, direction);
            }
            let mut along = zero;
            sweep(
                system,
                z,
                |_| zero,
                |at, value| {
                    v[at] = p[at] - value;
                    along += shadow(at) * v[at];
                },
            );
            let alpha = ratio(rho, along);

            for at in 0..size {
                let halfway = r[at] - alpha * v[at];
                (r[at], z[at]) = (halfway, halfway);
            }
            let (mut overlap, mut length) = (zero, zero);
            sweep(
                system,
                z,
                |_| zero,
                |at, value| {
                    let image = r[at] - value;
                    overlap += image * r[at];
                    length += image * image;
                },
            );
            omega = ratio(overlap, length);

            (rho, largest) = (zero, zero);
            for at in 0..size {
                x[at] += alpha * p[at] + omega * r[at];
                r[at] -= omega * (r[at] - z[at]);
                rho += shadow(at) * r[at];
                largest = largest.widest(r[at]);
            }
            beta = ratio(rho, along * omega);
        }
    }
}
