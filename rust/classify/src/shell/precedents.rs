//! Remembers verdicts by the outline of a command, and by the answers that led to each.
//!
//! The judge asks about the same blanks in the same order until an answer differs, so its readings
//! of one outline form a tree. A command that follows a known branch to its end is not parsed.

use hashbrown::HashTable;

use super::informant::Informant;
use super::notes::Probe;
use crate::meanings::Meaning;

/// A megabyte. A step is known by a hash of 64 bits, so a new one is mistaken once in 2⁴⁹.
const MAX_STEPS: usize = 28_000;

#[derive(Clone, Copy)]
pub struct Verdict {
    pub meaning: Meaning,
    /// Its code, if one was wanted and the command names one.
    pub program: Option<u32>,
}

#[derive(Clone, Copy)]
enum Step {
    Ask(Probe),
    Conclude(Verdict),
}

#[derive(Default)]
pub struct Precedents(HashTable<(u64, Step)>);

impl Precedents {
    #[inline(always)]
    pub fn recall(&self, outline: u64, informant: &mut Informant<'_>) -> Option<Verdict> {
        let mut key = outline;
        loop {
            match &self.0.find(key, |it| it.0 == key)?.1 {
                Step::Ask(probe) => key = after(key, informant.answer(probe)),
                Step::Conclude(verdict) => return Some(*verdict),
            }
        }
    }

    pub fn learn(
        &mut self,
        outline: u64,
        probes: &[Probe],
        informant: &mut Informant<'_>,
        verdict: Verdict,
    ) {
        if self.0.len() + probes.len() >= MAX_STEPS {
            self.0.clear();
        }
        let mut add =
            |key, step| _ = self.0.entry(key, |it| it.0 == key, |it| it.0).insert((key, step));
        let last = probes.iter().fold(outline, |key, probe| {
            add(key, Step::Ask(*probe));
            after(key, informant.answer(probe))
        });
        add(last, Step::Conclude(verdict));
    }
}

#[inline]
fn after(key: u64, answer: u64) -> u64 {
    (key ^ answer).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(32)
}
