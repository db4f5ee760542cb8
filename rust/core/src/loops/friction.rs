//! Search, read, search, read, with nothing tried: friction loops.

use super::record::{Kind, Record};
use super::step::{Step, role};

const LAPS: u32 = 3;

#[derive(Default)]
pub struct Friction {
    /// The first search since the last change or check.
    first: u32,
    laps: u32,
    is_searching: bool,
    episode: usize,
}

impl Friction {
    /// Returns the episode, if this step is the read that ends its third lap or a later one.
    #[inline]
    pub fn observe(&mut self, step: Step, at: u32, record: &mut Record) -> Option<usize> {
        // No branches on the common path: which kind of step comes next cannot be predicted.
        let goes_on = !step.has(role::CHANGE | role::CHECK);
        let searches = step.has(role::SEARCH);
        let ends_lap = goes_on & self.is_searching & !searches & step.has(role::EXPLORE);
        let is_idle = (self.laps == 0) & !self.is_searching;
        self.first = self.first.max(u32::from(is_idle) * at);
        self.laps = (self.laps + u32::from(ends_lap)) * u32::from(goes_on);
        self.is_searching = goes_on & !ends_lap & (self.is_searching | searches);
        (self.laps * u32::from(ends_lap) >= LAPS).then(|| self.add_lap(at, record))
    }

    #[cold]
    fn add_lap(&mut self, at: u32, record: &mut Record) -> usize {
        if self.laps == LAPS {
            self.episode = record.begin(Kind::Friction, self.first);
        }
        record.extend(self.episode, record.episodes[self.episode].last..=at, self.laps);
        self.episode
    }
}
