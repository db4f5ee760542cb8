//! The loops found so far in one run.

use super::bits::before;

pub const KINDS: usize = LoopKind::NAMES.len();

/// A step inside several loops counts towards the greatest kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LoopKind {
    Productive,
    Diagnostic,
    Friction,
    Degenerate,
    Failure,
}

impl LoopKind {
    pub const NAMES: [&str; 5] = ["productive", "diagnostic", "friction", "degenerate", "failure"];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

/// Successive laps of one kind, from step `first` to step `last`, both included, counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Episode {
    pub kind: LoopKind,
    pub first: u32,
    pub last: u32,
    pub laps: u32,
}

#[derive(Default)]
pub struct LoopRecord {
    pub episodes: Vec<Episode>,
    /// For each 64 steps, those in loops of each kind.
    marks: Vec<[u64; KINDS]>,
}

impl LoopRecord {
    pub fn clear(&mut self) {
        self.episodes.clear();
        self.marks.clear();
    }

    /// Makes room for a run of this many steps.
    #[inline]
    pub fn reach(&mut self, steps: u32) {
        self.marks.resize(steps.div_ceil(64) as usize, [0; KINDS]);
    }

    /// Opens an episode of no laps yet, and returns its place in `episodes`.
    #[inline]
    pub fn begin(&mut self, kind: LoopKind, first: u32) -> usize {
        self.episodes.push(Episode { kind, first, last: first, laps: 0 });
        self.episodes.len() - 1
    }

    /// Adds the steps from `first` to `last` to an episode, which has then made at least `laps`.
    #[inline]
    pub fn extend(&mut self, episode: usize, (first, last): (u32, u32), laps: u32) {
        let episode = &mut self.episodes[episode];
        episode.last = episode.last.max(last);
        episode.laps = episode.laps.max(laps);
        for word in first / 64..last / 64 + 1 {
            self.marks[word as usize][episode.kind as usize] |= within(word, (first, last));
        }
    }

    /// How many of the steps in an episode's range count towards its kind.
    pub fn steps_in(&self, &Episode { kind, first, last, .. }: &Episode) -> u32 {
        let of_word = |word: u32| {
            let (marks, kind) = (self.marks[word as usize], kind as usize);
            let own = marks[kind + 1..].iter().fold(marks[kind], |own, greater| own & !greater);
            (own & within(word, (first, last))).count_ones()
        };
        (first / 64..last / 64 + 1).map(of_word).sum()
    }

    /// For each 64 steps, those that count towards each kind. No step counts twice.
    #[inline]
    pub fn steps(&self) -> impl Iterator<Item = [u64; KINDS]> {
        self.marks.iter().copied().map(|mut marks| {
            let mut taken = 0;
            for steps in marks.iter_mut().rev() {
                (*steps, taken) = (*steps & !taken, *steps | taken);
            }
            marks
        })
    }
}

/// Of the 64 steps of a word, those from `first` to `last`.
#[inline(always)]
fn within(word: u32, (first, last): (u32, u32)) -> u64 {
    before(last + 1 - word * 64) & !before(first.saturating_sub(word * 64))
}
