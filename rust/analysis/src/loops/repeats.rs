//! The same call with the same result, again and again: degenerate loops.

use markov_archive::flags;

use super::bits::{Latest, before, each};
use super::episodes::{LoopKind, LoopRecord};
use super::stretch::{LONGEST, Stretch, places};

const TIMES: u32 = 3;
/// A call is a repeat if it was last made within this many steps.
const WINDOW: usize = 16;
/// Without outputs, calls that look alike may not be (two parts of one file), so only close ones
/// count.
const BLIND_WINDOW: usize = 2;

#[derive(Clone, Copy, Default)]
struct Repeat {
    step: u32,
    first: u32,
    times: u32,
}

pub struct Repeats {
    /// Of the steps just before a stretch, and then of the stretch.
    keys: [u32; WINDOW + LONGEST],
    /// The run's repeats so far, in order.
    repeats: Vec<Repeat>,
    /// Waits, prompts and new changes. Calls before one are forgotten, since the world may have changed.
    news: Latest,
    pub latest: Option<usize>,
}

impl Default for Repeats {
    fn default() -> Self {
        let keys = [0; WINDOW + LONGEST];
        Self { keys, repeats: Vec::new(), news: Latest::default(), latest: None }
    }
}

impl Repeats {
    pub fn restart(&mut self) {
        self.repeats.clear();
        (self.news, self.latest) = Default::default();
    }

    #[inline]
    pub fn observe(&mut self, steps: &Stretch<'_>, record: &mut LoopRecord) {
        let alters = steps.attempts & !steps.failed;
        let mut news = steps.polls | alters | steps.prompts;
        // The input of an edit is often just the path, so only its output can show a repeat.
        let candidates = (steps.with_output | (steps.with_call & !alters))
            & !(steps.polls | steps.prompts | steps.excused);
        self.write_keys(steps);
        let alike = match steps.with_output {
            0 => self.alike::<BLIND_WINDOW>(),
            _ => self.alike::<WINDOW>(),
        };
        for place in each(alike & candidates) {
            let (at, step) = (WINDOW + place as usize, steps.first + place);
            let window = if steps.with_output >> place & 1 == 0 { BLIND_WINDOW } else { WINDOW };
            let horizon = self.news.with(news & before(place), steps.first).saturating_sub(1);
            let mut gaps = 1..=window.min((step - horizon) as usize);
            if let Some(gap) = gaps.find(|gap| self.keys[at - gap] == self.keys[at]) {
                news &= !(1 << place);
                self.add_repeat(step - gap as u32, step, record);
            }
        }
        self.keys.copy_within(steps.len as usize..steps.len as usize + WINDOW, 0);
        self.news.add(news, steps.first);
    }

    #[inline]
    fn write_keys(&mut self, steps: &Stretch<'_>) {
        let of = steps.of;
        for (at, key) in self.keys[WINDOW..].iter_mut().enumerate() {
            let failure =
                u32::from(of.flags[at] & (flags::ERROR | flags::CHECK_FAILED | flags::EXCUSED))
                    << 16;
            let result = of.outputs[at].rotate_left(7) ^ of.signatures[at].rotate_left(19);
            *key = of.calls[at] ^ u32::from(of.states[at]) ^ failure ^ result;
        }
    }

    /// The steps whose key is that of one of the `REACH` before them.
    #[inline]
    fn alike<const REACH: usize>(&self) -> u64 {
        places(|at| {
            let mut is_alike = false;
            for earlier in 0..REACH {
                is_alike |= self.keys[WINDOW + at] == self.keys[WINDOW + at - 1 - earlier];
            }
            is_alike
        })
    }

    fn add_repeat(&mut self, earlier: u32, step: u32, record: &mut LoopRecord) {
        let recent = self.repeats.iter().rev().take_while(|repeat| repeat.step >= earlier).last();
        let known = recent.filter(|repeat| repeat.step == earlier);
        let (first, times) = known.map_or((earlier, 2), |repeat| (repeat.first, repeat.times + 1));
        self.repeats.push(Repeat { step, first, times });
        if times >= TIMES {
            let overlapping = self.latest.filter(|&latest| record.episodes[latest].last >= first);
            let episode = overlapping.unwrap_or_else(|| record.begin(LoopKind::Degenerate, first));
            record.episodes[episode].first = record.episodes[episode].first.min(first);
            // Only the repeats are the loop's steps: neither the first call nor those between.
            record.extend(episode, (earlier, earlier), times);
            record.extend(episode, (step, step), times);
            self.latest = Some(episode);
        }
    }
}
