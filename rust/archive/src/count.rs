//! Transition counts.

use hashbrown::HashMap;
use markov_base::vector::vectorised;
use markov_base::{Result, Workers, ahead};

use crate::archive::Archive;
use crate::end::End;

/// The state before a run's first step.
pub const START: u16 = u16::MAX;
/// The first of the states that stand for the ends.
pub const FIRST_END: u16 = START - End::ALL.len() as u16;

/// Small chains are tallied in square tables of this side, with START and the ends at the top.
const SIDE: usize = 64;
/// Rows are padded, or those in use would all compete for a few sets of the cache.
const STRIDE: usize = SIDE + 2;
const DENSE_STATES: u16 = (SIDE - End::ALL.len() - 1) as u16;
const DENSE_GROUPS: u32 = 256;
/// Chains with no more states are also tallied by three states in a row, which halves the work.
const FEW_STATES: usize = 16;
const TRIPLED_GROUPS: u32 = 16;
const RUNS_A_TASK: usize = 8192;

/// A group, the state before and the state after.
pub type Transition = (u32, u16, u16);

/// Counts being made, by one thread.
#[derive(Default)]
pub struct Tally {
    dense: Vec<[u64; SIDE * STRIDE]>,
    sparse: HashMap<Transition, u64>,
    triples: Vec<[u32; FEW_STATES.pow(3)]>,
    /// No cell of those can be greater.
    tripled: usize,
    places: Vec<u32>,
}

impl Tally {
    /// Counts paths given as (group, the state before, states); none has a state above `greatest`.
    #[inline]
    pub fn add_paths<'a>(
        &mut self,
        greatest: u16,
        paths: impl Iterator<Item = (u32, u16, &'a [u16])>,
    ) {
        for (group, before, states) in paths {
            self.add_path(greatest, group, before, states);
        }
    }

    #[inline(always)]
    pub fn add_path(&mut self, greatest: u16, group: u32, before: u16, states: &[u16]) {
        let Some(table) = self.table(group, greatest, before) else {
            return self.add_sparse_path(group, before, states);
        };
        let mut from = before;
        for &to in states {
            table[cell(from, to)] += 1;
            from = to;
        }
    }

    /// Counts the steps from each of these states to the next.
    #[inline(always)]
    pub fn add_within(&mut self, greatest: u16, group: u32, states: &[u16]) {
        let Some((&first, later)) = states.split_first() else { return };
        self.tripled = self.tripled.saturating_add(later.len());
        if usize::from(greatest) >= FEW_STATES
            || group >= TRIPLED_GROUPS
            || self.tripled > u32::MAX as usize
        {
            return self.add_path(greatest, group, first, later);
        }
        if self.triples.len() <= group as usize {
            self.add_triples(group);
        }
        let (table, mut from) = (&mut self.triples[group as usize], first);
        for &[next, to] in later.as_chunks().0 {
            let pair = usize::from(from) * FEW_STATES + usize::from(next);
            table[(pair * FEW_STATES + usize::from(to)) % FEW_STATES.pow(3)] += 1;
            from = to;
        }
        self.dense[group as usize][cell(from, states[later.len()])] += later.len() as u64 % 2;
    }

    #[cold]
    fn add_triples(&mut self, last_group: u32) {
        self.triples.resize(last_group as usize + 1, [0; FEW_STATES.pow(3)]);
        self.add_tables(last_group);
    }

    /// Counts a step for each of `groups`, but for those from [`START`].
    pub fn add_later_steps(&mut self, groups: &[u32], from: &[u16], to: &[u16]) {
        /// A cell of the padding, for the steps that are not counted.
        const NOWHERE: usize = SIDE;
        let steps = groups.iter().zip(from).zip(to).map(|((&group, &from), &to)| (group, from, to));
        self.places.resize(groups.len(), 0);
        let (last_group, last_state) = vectorised(
            #[inline(always)]
            || {
                let (mut last_group, mut last_state) = (0, 0);
                for (place, (group, from, to)) in self.places.iter_mut().zip(steps.clone()) {
                    last_group = group.max(last_group);
                    last_state = from.wrapping_add(1).max(to.saturating_add(1)).max(last_state);
                    let row = group.wrapping_mul(SIDE as u32).wrapping_add(from.into());
                    let cell = row.wrapping_mul(STRIDE as u32).wrapping_add(to.into());
                    *place = if from == START { NOWHERE as u32 } else { cell };
                }
                (last_group, last_state)
            },
        );
        if last_state > DENSE_STATES || last_group >= DENSE_GROUPS {
            return steps.filter(|step| step.1 != START).for_each(|step| self.add(step, 1));
        }
        self.add_tables(last_group);
        let cells = self.dense.as_flattened_mut();
        ahead::for_each(&self.places, |_, place| cells[place as usize] += 1);
        cells[NOWHERE] = 0;
    }

    #[inline(never)]
    fn add_sparse_path(&mut self, group: u32, mut from: u16, states: &[u16]) {
        for &to in states {
            self.add((group, from, to), 1);
            from = to;
        }
    }

    #[inline]
    pub fn add_end(&mut self, group: u32, last: u16, end: End) {
        self.add_path(0, group, last, &[FIRST_END + end as u16]);
    }

    #[inline(always)]
    fn table(
        &mut self,
        group: u32,
        greatest: u16,
        before: u16,
    ) -> Option<&mut [u64; SIDE * STRIDE]> {
        if group >= DENSE_GROUPS
            || greatest >= DENSE_STATES
            || (DENSE_STATES..START).contains(&before)
        {
            return None;
        }
        if self.dense.len() <= group as usize {
            self.add_tables(group);
        }
        Some(&mut self.dense[group as usize])
    }

    #[cold]
    fn add_tables(&mut self, last_group: u32) {
        self.dense.resize(self.dense.len().max(last_group as usize + 1), [0; SIDE * STRIDE]);
    }

    /// A transition may come more than once.
    pub fn cells(&self) -> impl Iterator<Item = (Transition, u64)> {
        let code = |side: usize| match side as u16 {
            state @ ..DENSE_STATES => state,
            special => special | !(SIDE as u16 - 1),
        };
        let dense = self.dense.iter().zip(0..).flat_map(move |(table, group)| {
            let counted = table.iter().enumerate().filter(|&(_, &n)| n > 0);
            counted.map(move |(cell, &n)| ((group, code(cell / STRIDE), code(cell % STRIDE)), n))
        });
        let triples = self.triples.iter().zip(0..).flat_map(|(table, group)| {
            table.iter().enumerate().filter(|&(_, &n)| n > 0).flat_map(move |(cell, &n)| {
                let [a, b, c] = [2, 1, 0].map(|at| (cell / FEW_STATES.pow(at) % FEW_STATES) as u16);
                [((group, a, b), n.into()), ((group, b, c), n.into())]
            })
        });
        dense.chain(triples).chain(self.sparse.iter().map(|(&key, &n)| (key, n)))
    }

    pub fn add(&mut self, transition: Transition, count: u64) {
        *self.sparse.entry(transition).or_default() += count;
    }

    pub fn merge(&mut self, other: &Self) {
        other.cells().for_each(|(transition, count)| self.add(transition, count));
    }

    /// By state code, whether it was counted.
    pub fn states_seen(&self) -> Vec<bool> {
        let mut seen = vec![false; usize::from(START) + 1];
        self.cells().for_each(|((_, _, to), _)| seen[usize::from(to)] = true);
        seen
    }

    /// `codes` gives each tallied state its position in `states`. Groups of one name are merged.
    pub fn into_counts(self, states: Vec<String>, codes: &[u16], groups: &[String]) -> Counts {
        let position = |code: u16| match code {
            START => states.len() as u32,
            FIRST_END.. => states.len() as u32 + u32::from(code - FIRST_END),
            _ => u32::from(codes[usize::from(code)]),
        };
        let named =
            |((group, from, to), n)| ((&groups[group as usize], position(from), position(to)), n);
        let mut cells: Vec<((&String, u32, u32), u64)> = self.cells().map(named).collect();
        cells.sort_unstable();
        let groups = cells.chunk_by(|a, b| a.0.0 == b.0.0).map(|group| {
            let summed = group.chunk_by(|a, b| a.0 == b.0).map(|same| {
                let (_, from, to) = same[0].0;
                Cell { from, to, count: same.iter().map(|&(_, n)| n).sum() }
            });
            (group[0].0.0.clone(), summed.collect())
        });
        Counts { groups: groups.collect(), states }
    }
}

pub fn greatest(states: &[u16]) -> u16 {
    vectorised(
        #[inline(always)]
        || states.iter().fold(0, |most, &state| state.max(most)),
    )
}

#[inline]
fn cell(from: u16, to: u16) -> usize {
    usize::from(from) % SIDE * STRIDE + usize::from(to) % SIDE
}

/// With `n` states, `from == n` is START and `to >= n` is `End::ALL[to - n]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cell {
    pub from: u32,
    pub to: u32,
    pub count: u64,
}

pub struct Counts {
    pub states: Vec<String>,
    /// Sorted by name, their cells by position; no cell is zero.
    pub groups: Vec<(String, Vec<Cell>)>,
}

impl Counts {
    /// Of the runs in these rows.
    pub fn of(archive: &Archive, runs: &[u32], workers: &Workers<'_>) -> Result<Self> {
        let greatest = archive.states.len().saturating_sub(1) as u16;
        let (_, tallies) =
            workers.map_with(runs.chunks(RUNS_A_TASK), Tally::default, |tally, runs| {
                for run in runs.iter().map(|&run| run as usize) {
                    let (group, states) = (archive.groups.of_run[run], archive.states_of(run));
                    tally.add_path(greatest, group, START, states);
                    let last = states.last().copied().unwrap_or(START);
                    tally.add_end(group, last, archive.runs.ends[run]);
                }
                Ok(())
            })?;
        let mut total = Tally::default();
        tallies.iter().for_each(|tally| total.merge(tally));
        let codes: Vec<_> = (0..=greatest).collect();
        Ok(total.into_counts(archive.states.clone(), &codes, &archive.groups.names))
    }
}
