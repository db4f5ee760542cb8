//! Decides whether numbers are probabilities, and what a sum other than 1 means.

use std::sync::OnceLock;

use markov_base::{Fault, Result, ensure};

use crate::Matrix;
use crate::sweep_order::SweepOrder;
use crate::unsound::{Chance, Unsound};

/// Sums this close to 1 are left as they are.
const EXACT: f64 = 1e-12;
/// The most that single precision, or any harmless arithmetic, puts a sum out by.
const SINGLE_PRECISION: f64 = 1e-6;
/// No rounding excuses more than this.
const WIDEST_ROUNDING: f64 = 0.01;

/// Names a column of `[Q R]`, which for a state is also its row.
pub type Namer<'a> = &'a dyn Fn(usize) -> String;

/// How many rows sum to less than 1, the first of them, and its sum. What they lack stops the run
/// at no named end.
pub type Shortfall = (usize, usize, f64);

/// `[Q R]`, checked.
pub(crate) struct Probabilities {
    pub q: Matrix,
    pub r: Matrix,
    /// What each row lacks of 1; empty if none lacks anything.
    lacking: Vec<f64>,
    order: OnceLock<SweepOrder>,
}

impl Probabilities {
    pub fn order(&self) -> &SweepOrder {
        self.order.get_or_init(|| SweepOrder::of(&self.q))
    }

    pub fn lacks(&self, state: usize) -> f64 {
        self.lacking.get(state).copied().unwrap_or_default()
    }
}

/// Checks every row of `[Q R]`, and scales to 1 those that miss it by rounding alone.
pub(crate) fn check_rows(
    mut q: Matrix,
    mut r: Matrix,
    name: Namer<'_>,
) -> Result<(Probabilities, Option<Shortfall>)> {
    let states = q.height();
    check_entries(&q, 'Q', 0, name)?;
    check_entries(&r, 'R', states, name)?;
    let (mut lacking, mut shortfall) = (Vec::new(), None);
    for row in 0..states {
        let (moves, exits) = (q.span(row), r.span(row));
        let (moves, exits) = (&mut q.values[moves], &mut r.values[exits]);
        let sum: f64 = moves.iter().chain(&*exits).sum();
        if (sum - 1.0).abs() <= EXACT {
            continue;
        }
        if is_rounding(moves, exits, sum) {
            moves.iter_mut().chain(exits).for_each(|value| *value /= sum);
        } else if sum > 1.0 {
            return Err(Unsound::RowSum { row, name: name(row), sum: shown(sum) }.into());
        } else if sum == 0.0 {
            return Err(Unsound::EmptyRow { row, name: name(row) }.into());
        } else {
            lacking.resize(states, 0.0);
            lacking[row] = 1.0 - sum;
            shortfall.get_or_insert((0, row, shown(sum))).0 += 1;
        }
    }
    Ok((Probabilities { q, r, lacking, order: OnceLock::new() }, shortfall))
}

/// Checks a distribution over the states and then the ends, and scales away any rounding.
pub fn check_start(start: &mut [f64], name: Namer<'_>) -> Result<()> {
    if let Some(at) = start.iter().position(|&value| !is_weight(value)) {
        return Err(not_a_probability(Chance::Start(name(at)), start[at]));
    }
    let sum: f64 = start.iter().sum();
    if (sum - 1.0).abs() <= EXACT {
        return Ok(());
    }
    let is_near = (sum - 1.0).abs() <= SINGLE_PRECISION || is_rounding(start, &[], sum);
    ensure!(is_near, Unsound::StartSum(shown(sum)));
    start.iter_mut().for_each(|value| *value /= sum);
    Ok(())
}

/// The columns of `cells` follow `offset` others in `[Q R]`.
fn check_entries(cells: &Matrix, matrix: char, offset: usize, name: Namer<'_>) -> Result<()> {
    let Some(at) = cells.values.iter().position(|&value| !is_weight(value)) else {
        return Ok(());
    };
    let row = cells.offsets.partition_point(|&start| start as usize <= at) - 1;
    let column = cells.columns[at] as usize;
    let chance = Chance::Move { matrix, row, column, from: name(row), to: name(offset + column) };
    Err(not_a_probability(chance, cells.values[at]))
}

#[inline]
fn is_weight(value: f64) -> bool {
    (0.0..f64::INFINITY).contains(&value)
}

fn not_a_probability(chance: Chance, value: f64) -> Fault {
    if value < 0.0 { Unsound::Negative(chance, value) } else { Unsound::NotFinite(chance, value) }
        .into()
}

/// Whether the precision that the entries were written in explains their sum. A fixed tolerance
/// would not do: in a stiff chain, a missing 1e-6 is the whole way out.
fn is_rounding(moves: &[f64], exits: &[f64], sum: f64) -> bool {
    let gap = (sum - 1.0).abs();
    let is_single = |&value: &f64| f64::from(value as f32) == value;
    let in_single = if moves.is_empty() { exits } else { moves }.iter().all(is_single);
    if gap <= SINGLE_PRECISION && (sum > 1.0 || in_single) {
        return true;
    }
    let entries = || moves.iter().chain(exits).filter(|&&value| value > 0.0);
    let written_with = |scale: f64| {
        entries().all(|value| {
            let decimal = (value * scale).round() / scale;
            decimal == *value || f64::from(decimal as f32) == *value
        })
    };
    // Each entry is out by less than half a unit of its last decimal place.
    let half_units = entries().count() as f64 - 0.5;
    let scale = (3..=12).map(|places| 10_f64.powi(places)).find(|&scale| written_with(scale));
    gap < WIDEST_ROUNDING && scale.is_some_and(|scale| gap < half_units * 0.5 / scale)
}

/// Drops the noise that summing leaves in the last digits.
fn shown(sum: f64) -> f64 {
    format!("{sum:.12e}").parse().unwrap_or(sum)
}
