//! BiCGSTAB on two right-hand sides at once, preconditioned by Gauss-Seidel.
//!
//! With the system split as `D − L − U`, it iterates on `I − (D − L)⁻¹ U`. One sweep over the rows,
//! in place, applies that: the preconditioner costs no extra product.
//!
//! The two sides never mix, so a large system gives each a thread and gets the very same bits.

use markov_base::memory::{collected, prefetch, reserved};
use markov_base::{Result, Workers};

use crate::Matrix;
use crate::subchain::Subchain;
use crate::twin::{Lanes, Twin};

/// How far ahead a sweep fetches the values that it will read.
pub(crate) const ENTRIES_AHEAD: usize = 48;
/// Up to this many states' values stay in the cache, where fetching ahead only costs time.
const CACHED_STATES: usize = 1 << 15;
/// From this size on, sweeps wait for memory, and a thread with one side waits less than with two.
const THREADED_STATES: usize = 1 << 18;

/// The moves, the diagonal, and whether to sweep backwards.
type System<'a> = (&'a Matrix, &'a [f64], bool);

pub(crate) struct Krylov<'a> {
    pub subchain: &'a Subchain,
    /// Present when solving from the left, which sweeps the other way.
    pub transposed: Option<Matrix>,
    together: Vectors<2>,
    apart: [Vectors<1>; 2],
}

#[derive(Default)]
struct Vectors<const N: usize> {
    residual: Vec<Lanes<N>>,
    direction: Vec<Lanes<N>>,
    image: Vec<Lanes<N>>,
    swept: Vec<Lanes<N>>,
}

fn zeroed<const N: usize>(vector: &mut Vec<Lanes<N>>, size: usize) -> &mut [Lanes<N>] {
    if vector.is_empty() {
        *vector = reserved(size);
    }
    vector.clear();
    vector.resize(size, Lanes::default());
    &mut vector[..size]
}

/// Fixed pseudo-random weights to measure residuals against. Unlike the usual choice, the first
/// residual, they cannot be orthogonal to later ones by the chain's structure.
#[inline]
fn shadow<const N: usize>(state: usize) -> Lanes<N> {
    let mixed = (state as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    Lanes::all(f64::from_bits(1_f64.to_bits() | mixed.wrapping_mul(mixed) >> 12) - 1.0)
}

/// Sets each state's value to `(source(state) + Σ weight × value) ÷ diagonal`, and passes it on.
#[inline(always)]
fn sweep<const N: usize>(
    (moves, diagonal, backwards): System<'_>,
    values: &mut [Lanes<N>],
    source: impl Fn(usize) -> Lanes<N>,
    swept: impl FnMut(usize, Lanes<N>),
) {
    let (system, states) = ((moves, diagonal), 0..values.len());
    if backwards {
        sweep_over::<false, N>(states.rev(), system, values, source, swept);
    } else if values.len() <= CACHED_STATES {
        sweep_over::<false, N>(states, system, values, source, swept);
    } else {
        sweep_over::<true, N>(states, system, values, source, swept);
    }
}

#[inline(always)]
fn sweep_over<const FETCH_AHEAD: bool, const N: usize>(
    states: impl Iterator<Item = usize>,
    (moves, diagonal): (&Matrix, &[f64]),
    values: &mut [Lanes<N>],
    source: impl Fn(usize) -> Lanes<N>,
    mut swept: impl FnMut(usize, Lanes<N>),
) {
    let (offsets, columns, weights) = (&moves.offsets[..], &moves.columns[..], &moves.values[..]);
    let (offsets, weights) = (&offsets[..=values.len()], &weights[..columns.len()]);
    for state in states {
        let mut sum = source(state);
        for at in offsets[state] as usize..offsets[state + 1] as usize {
            if FETCH_AHEAD && let Some(&later) = columns.get(at + ENTRIES_AHEAD) {
                prefetch(values, later as usize);
            }
            sum += Lanes::all(weights[at]) * values[columns[at] as usize];
        }
        let value = sum / Lanes::all(diagonal[state]);
        values[state] = value;
        swept(state, value);
    }
}

impl<'a> Krylov<'a> {
    /// With `left`, solves for `values × N` instead of `N × values`.
    pub fn new(subchain: &'a Subchain, left: bool) -> Self {
        let transposed = left.then(|| subchain.moves.transposed());
        Self { subchain, transposed, together: Vectors::default(), apart: Default::default() }
    }

    /// Solves for `given × scale` from zero, until no entry of the residual exceeds `goal`, or the
    /// largest has not shrunk tenfold in `patience` iterations. The caller checks the answer.
    pub fn solve(
        &mut self,
        (given, scale): (&[Twin], Twin),
        goal: Twin,
        patience: usize,
        workers: &Workers<'_>,
    ) -> Result<Vec<Twin>> {
        let moves = self.transposed.as_ref().unwrap_or(&self.subchain.moves);
        let system = (moves, &self.subchain.diagonal[..], self.transposed.is_some());
        if given.len() < THREADED_STATES || workers.threads() == 1 {
            return self.together.solve(system, |at| given[at] * scale, goal, patience, workers);
        }
        let sides = workers.map(self.apart.iter_mut().enumerate(), |(lane, vectors)| {
            let given = |at: usize| Lanes([given[at].0[lane] * scale.0[lane]]);
            vectors.solve(system, given, Lanes([goal.0[lane]]), patience, workers)
        })?;
        Ok(collected(sides[0].iter().zip(&sides[1]).map(|(a, b)| Lanes([a.0[0], b.0[0]]))))
    }
}

impl<const N: usize> Vectors<N> {
    fn solve(
        &mut self,
        (moves, diagonal, backwards): System<'_>,
        given: impl Fn(usize) -> Lanes<N>,
        goal: Lanes<N>,
        patience: usize,
        workers: &Workers<'_>,
    ) -> Result<Vec<Lanes<N>>> {
        let (size, system, mut solution) =
            (diagonal.len(), (moves, diagonal, backwards), Vec::new());
        let (r, x) = (zeroed(&mut self.residual, size), zeroed(&mut solution, size));
        let (p, v) = (zeroed(&mut self.direction, size), zeroed(&mut self.image, size));
        let z = zeroed(&mut self.swept, size);
        let zero = Lanes::<N>::default();

        let (mut rho, mut largest) = (zero, zero);
        sweep(system, r, given, |at, value| {
            rho += shadow(at) * value;
            largest = largest.widest(value);
        });
        let (mut beta, mut omega) = (zero, zero);
        let (mut milestone, mut waited) = (largest, [0; N]);
        loop {
            // A lane that is finished, stalled or broken down takes steps of zero from now on.
            let live = Lanes(std::array::from_fn(|lane| {
                waited[lane] += 1;
                if largest.0[lane] < 0.1 * milestone.0[lane] {
                    (milestone.0[lane], waited[lane]) = (largest.0[lane], 0);
                }
                let going = largest.0[lane] > goal.0[lane] && rho.0[lane].is_normal();
                f64::from(going && waited[lane] <= patience)
            }));
            if live.0 == [0.0; N] {
                return Ok(solution);
            }
            let ratio = |above: Lanes<N>, below: Lanes<N>| {
                Lanes((above / below).0.map(|ratio| if ratio.is_finite() { ratio } else { 0.0 }))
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
