//! The same call with the same result, again and again: degenerate loops.

use super::record::{Kind, Record};
use super::step::{Step, role};
use crate::archive::flags;

const TIMES: u32 = 3;
/// A call is a repeat if it was last made within this many steps.
const WINDOW: usize = 16;
/// Without outputs, calls that look alike may not be (two parts of one file), so only close ones
/// count.
const BLIND_WINDOW: u32 = 2;

#[derive(Clone, Copy, Default)]
struct Sighting {
    first: u32,
    latest: u32,
    times: u32,
}

#[derive(Default)]
pub struct Repeats {
    /// Each recent call, at the place of its latest step; zero where there is none.
    keys: [u32; WINDOW],
    sightings: [Sighting; WINDOW],
    /// Calls before this step are forgotten, since the world may have changed.
    horizon: u32,
    latest: Option<usize>,
}

impl Repeats {
    pub fn restart(&mut self) {
        (self.keys, self.horizon, self.latest) = ([0; WINDOW], 0, None);
    }

    /// Returns the episode, if this step makes a call for at least the third time.
    #[inline]
    pub fn observe(&mut self, step: Step, at: u32, record: &mut Record) -> Option<usize> {
        let alters = step.has(role::CHANGE) & !step.failed();
        let polls = step.flags & flags::POLLING != 0;
        // The input of an edit is often just the path, so only its output can show a repeat.
        let is_exempt = polls | ((step.output == 0) & (alters | (step.call == 0)));
        let key = u32::from(!is_exempt) * key_of(step);
        let is_seen = (key != 0) & self.keys.iter().fold(false, |seen, &k| seen | (k == key));
        let earlier = if is_seen { self.recall(key, step, at) } else { None };

        let is_news = polls | (alters & earlier.is_none());
        self.horizon = self.horizon.max(u32::from(is_news) * at);
        let (first, times) = earlier.map_or((at, 1), |earlier| (earlier.first, earlier.times + 1));
        self.keys[at as usize % WINDOW] = key;
        self.sightings[at as usize % WINDOW] = Sighting { first, latest: at, times };

        let earlier = earlier.filter(|_| times >= TIMES)?;
        let overlapping = self.latest.filter(|&latest| record.episodes[latest].last >= first);
        let episode = overlapping.unwrap_or_else(|| record.begin(Kind::Degenerate, first));
        record.episodes[episode].first = record.episodes[episode].first.min(first);
        // Only the repeats are the loop's steps: neither the first call nor those between.
        record.extend(episode, earlier.latest..=earlier.latest, times);
        record.extend(episode, at..=at, times);
        Some(*self.latest.insert(episode))
    }

    fn recall(&mut self, key: u32, step: Step, at: u32) -> Option<Sighting> {
        let place = self.keys.iter().position(|&known| known == key)?;
        self.keys[place] = 0;
        let earlier = self.sightings[place];
        let is_near = step.output != 0 || at - earlier.latest <= BLIND_WINDOW;
        (is_near && earlier.latest >= self.horizon).then_some(earlier)
    }
}

/// Never zero.
#[inline]
fn key_of(step: Step) -> u32 {
    let result = step.output ^ step.signature.rotate_left(11) ^ u32::from(step.failed());
    let call = step.call ^ u32::from(step.state);
    (call.wrapping_mul(0x9E37_79B1) ^ result).max(1)
}
