//! Search, read, search, read, with nothing tried: friction loops.

use super::bits::{Follower, Latest, before, each};
use super::episodes::{LoopKind, LoopRecord};
use super::stretch::Stretch;

const LAPS: u32 = 3;

#[derive(Default)]
pub struct Friction {
    after_search: Follower,
    /// Tells the first search after a change or check from later ones.
    later_search: Follower,
    first_searches: Latest,
    /// One past the search that began the latest series of laps.
    series: u32,
    laps: u32,
    pub latest: Option<usize>,
}

impl Friction {
    #[inline]
    pub fn observe(&mut self, steps: &Stretch<'_>, record: &mut LoopRecord) {
        let tries = steps.attempts | steps.checks;
        let searches = steps.searches & !tries;
        let reads = steps.explores & !searches & !tries;
        let firsts = searches & !self.later_search.follow(searches, searches | tries);
        for place in each(self.after_search.follow(searches, searches | reads | tries) & reads) {
            let series = self.first_searches.with(firsts & before(place), steps.first);
            (self.laps, self.series) = (self.laps * u32::from(series == self.series) + 1, series);
            if self.laps >= LAPS {
                let continued = self.latest.filter(|_| self.laps > LAPS);
                let episode =
                    continued.unwrap_or_else(|| record.begin(LoopKind::Friction, series - 1));
                let lap = (record.episodes[episode].last, steps.first + place);
                record.extend(episode, lap, self.laps);
                self.latest = Some(episode);
            }
        }
        self.first_searches.add(firsts, steps.first);
    }
}
