//! The loops found so far in one run.

use std::ops::RangeInclusive;

use serde::Serialize;

/// A step inside several loops counts towards the greatest kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Productive,
    Diagnostic,
    Friction,
    Degenerate,
    Failure,
}

impl Kind {
    pub const NAMES: [&str; 5] = ["productive", "diagnostic", "friction", "degenerate", "failure"];
}

/// Successive laps of one kind, from step `first` to step `last`, both included, counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Episode {
    pub kind: Kind,
    pub first: u32,
    pub last: u32,
    pub laps: u32,
}

#[derive(Default)]
pub struct Record {
    pub episodes: Vec<Episode>,
    pub marks: Vec<Option<Kind>>,
}

impl Record {
    pub fn clear(&mut self) {
        self.episodes.clear();
        self.marks.clear();
    }

    /// Returns the new step's number.
    #[inline]
    pub fn add_step(&mut self) -> u32 {
        self.marks.push(None);
        self.marks.len() as u32 - 1
    }

    /// Opens an episode of no laps yet, and returns its place in `episodes`.
    pub fn begin(&mut self, kind: Kind, first: u32) -> usize {
        self.episodes.push(Episode { kind, first, last: first, laps: 0 });
        self.episodes.len() - 1
    }

    /// Adds `steps` to an episode, which has then made at least `laps` laps.
    pub fn extend(&mut self, episode: usize, steps: RangeInclusive<u32>, laps: u32) {
        let episode = &mut self.episodes[episode];
        episode.last = episode.last.max(*steps.end());
        episode.laps = episode.laps.max(laps);
        for mark in &mut self.marks[*steps.start() as usize..=*steps.end() as usize] {
            *mark = Some(mark.map_or(episode.kind, |kind| kind.max(episode.kind)));
        }
    }
}
