//! Joins the rows of interleaved runs into segments, within one thread's stretch of the input.
//!
//! Few runs are live at once, so their table stays in the cache, and a share hears of each only
//! once for many rows.

use markov_base::memory::prefetch;
use markov_base::{ahead, ensure};

use super::lot::{Lot, Tail};
use super::naming::Uuid;
use super::rules::Setback;
use crate::count::{START, Tally};
use crate::ingest::cutter::positions_of_marks;

const SLOTS: usize = 1 << 17;
/// Few enough that most keys are in their first slot.
const MOST_RUNS: usize = 40_000;

/// An id and a tag.
#[derive(Clone, Copy, Default)]
struct Key([u64; 6]);

impl Key {
    #[inline(always)]
    fn new(id: &Uuid, tag: u64) -> Self {
        let word = |at: usize| id[at..].first_chunk().map_or(0, |&it| u64::from_le_bytes(it));
        Self([word(0), word(8), word(16), word(24), word(28), tag])
    }

    /// Keys are compared in full, so a weak hash costs only time.
    #[inline(always)]
    fn home(&self) -> usize {
        const ODD: [u64; 2] = [0x9E37_79B9_7F4A_7C15, 0xC2B2_AE3D_A7D4_EB4F];
        let mix = |a: u64, b: u64| {
            let product = u128::from(a ^ ODD[0]) * u128::from(b ^ ODD[1]);
            product as u64 ^ (product >> 64) as u64
        };
        let [a, b, c, d, e, tag] = self.0;
        mix(mix(a, b) ^ e, mix(c, d) ^ tag) as usize % SLOTS
    }

    #[inline(always)]
    fn differs_from(&self, other: &Self) -> bool {
        self.0.iter().zip(other.0).fold(0, |bits, (a, b)| bits | (a ^ b)) != 0
    }
}

#[derive(Clone, Copy, Default)]
struct Tip {
    order: i64,
    group: u32,
    state: u16,
}

/// Runs are numbered from one.
#[derive(Default)]
pub struct Stitcher {
    slots: Vec<u16>,
    /// By run.
    keys: Vec<Key>,
    tips: Vec<Tip>,
    /// The share of each run from the first, and the position there of its tail.
    tails: Vec<(u32, u32)>,
    /// By row of one batch.
    homes: Vec<u32>,
    runs: Vec<u16>,
    marks: Vec<u8>,
    /// Each row's run as the row before left it.
    groups: Vec<u32>,
    states: Vec<u16>,
    rows: usize,
    /// Set once so many runs were live that little was joined.
    pub is_futile: bool,
}

impl Stitcher {
    pub fn has_room_for(&self, rows: usize) -> bool {
        self.keys.len() + rows <= MOST_RUNS
    }

    /// Finds each row's run by its key, and replaces `firsts` with the rows of new ones.
    #[inline(never)]
    pub fn meet(&mut self, (ids, tags): (&[Uuid], &[u64]), firsts: &mut Vec<usize>) {
        if self.keys.is_empty() {
            self.slots.resize(SLOTS, 0);
            self.keys.push(Key::default());
            self.tips.push(Tip::default());
        }
        let (slots, known) = (&mut self.slots[..SLOTS], &mut self.keys);
        let keys = ids.iter().zip(tags).map(|(id, &tag)| Key::new(id, tag));
        self.homes.clear();
        self.homes.extend(keys.clone().map(|key| key.home() as u32));
        self.runs.clear();
        self.runs.extend(self.homes.iter().map(|&home| slots[home as usize % SLOTS]));
        // Rows whose first slot has another key are set aside without a branch, which would miss.
        let (seen, runs) = (&known[..], &self.runs[..]);
        self.marks.clear();
        self.marks.extend(keys.zip(runs).enumerate().map(|(row, (key, &run))| {
            let later = usize::from(runs.get(row + 16).copied().unwrap_or(0));
            prefetch(seen, later);
            u8::from(seen[usize::from(run)].differs_from(&key) | (run == 0))
        }));
        positions_of_marks(&self.marks, firsts);
        for &row in firsts.iter().filter(|&&row| runs[row] != 0) {
            prefetch(seen, slots[(self.homes[row] as usize + 1) % SLOTS].into());
        }
        firsts.retain(|&row| {
            let key = Key::new(&ids[row], tags[row]);
            let mut at = self.homes[row] as usize;
            while slots[at] != 0 && known[usize::from(slots[at])].differs_from(&key) {
                at = (at + 1) % SLOTS;
            }
            let is_new = slots[at] == 0;
            if is_new {
                slots[at] = known.len() as u16;
                known.push(key);
            }
            self.runs[row] = slots[at];
            is_new
        });
        self.rows += ids.len();
    }

    /// For each new run in turn. Its tail is to go at this position in that share's lot.
    #[inline]
    pub fn open(&mut self, group: u32, share: usize, position: usize) {
        self.tips.push(Tip { order: i64::MIN, group, state: START });
        self.tails.push((share as u32, position as u32));
    }

    /// Counts the steps of the rows that were just met, but for each run's first.
    #[inline(never)]
    pub fn follow(
        &mut self,
        (order, states): (&[i64], &[u16]),
        may_tie: bool,
        tally: &mut Tally,
    ) -> Result<(), Setback> {
        let count = self.runs.len();
        self.groups.resize(count, 0);
        self.states.resize(count, 0);
        let (tips, groups, before) =
            (&mut self.tips[..], &mut self.groups[..count], &mut self.states[..count]);
        let (order, states, mut falls, mut ties) =
            (&order[..count], &states[..count], false, false);
        ahead::for_each(
            &self.runs,
            #[inline(always)]
            |row, run| {
                let (tip, order) = (&mut tips[usize::from(run)], order[row]);
                if order <= tip.order {
                    (falls, ties) = (falls | (order < tip.order), true);
                }
                (groups[row], before[row]) = (tip.group, tip.state);
                (tip.order, tip.state) = (order, states[row]);
            },
        );
        tally.add_later_steps(groups, before, states);
        ensure!(!falls, Setback::Disordered { are_mixed: true });
        ensure!(may_tie || !ties, Setback::Irregular);
        Ok(())
    }

    /// Completes the tails in the lots, and forgets every run.
    pub fn close(&mut self, lots: &mut [Lot]) {
        for (&(share, at), tip) in self.tails.iter().zip(self.tips.iter().skip(1)) {
            let tail = Tail { order: tip.order, uncounted: 0, state: tip.state };
            lots[share as usize].tails[at as usize] = tail;
        }
        self.is_futile |= self.tails.len() > MOST_RUNS / 2 && self.tails.len() * 2 > self.rows;
        self.rows = 0;
        self.slots.clear();
        self.keys.clear();
        self.tips.clear();
        self.tails.clear();
    }
}
