//! Looking in vain: the evidence that searching or exploring is waste, and not work.

use crate::loops::bits::{Latest, before, each};
use crate::loops::stretch::Stretch;

/// One miss is how an agent learns that something is not there. So many together are guessing.
const MISSES: u32 = 3;
/// From one miss of a series to the next, at most.
const GAP: u32 = 2;

/// Searches and reads that failed or found nothing, close together, with nothing tried between.
#[derive(Clone, Copy, Default)]
pub struct MissSeries {
    pub first: u32,
    pub last: u32,
    pub searches: u32,
    pub reads: u32,
}

impl MissSeries {
    pub fn misses(&self) -> u32 {
        self.searches + self.reads
    }
}

#[derive(Default)]
pub struct Misses {
    ended: Vec<MissSeries>,
    current: MissSeries,
    breaks: Latest,
}

impl Misses {
    #[inline]
    pub fn observe(&mut self, steps: &Stretch<'_>) {
        let breaks = steps.attempts | steps.checks | steps.prompts;
        for place in each(steps.misses) {
            let step = steps.first + place;
            let is_broken =
                self.breaks.with(breaks & before(place + 1), steps.first) > self.current.last + 1;
            if is_broken || step > self.current.last + GAP || self.current.misses() == 0 {
                self.end_series();
                self.current.first = step;
            }
            let is_search = (steps.searches >> place & 1) as u32;
            self.current.searches += is_search;
            self.current.reads += 1 - is_search;
            self.current.last = step;
        }
        self.breaks.add(breaks, steps.first);
    }

    #[inline]
    fn end_series(&mut self) {
        let series = std::mem::take(&mut self.current);
        if series.misses() >= MISSES {
            self.ended.push(series);
        }
    }

    #[inline]
    pub fn finish(mut self) -> Vec<MissSeries> {
        self.end_series();
        self.ended
    }
}
