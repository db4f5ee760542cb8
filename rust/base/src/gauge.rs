//! Measures how much of a call's time more cores could shorten, for the benchmark.
//!
//! While the gauge runs, work is cut up as for any number of threads, but done on this one and
//! timed. Each spell of threaded work then counts as serial for as long as its longest item or all
//! that is done [`alone`] in it, whichever is more. All time between such spells is serial.

use std::cell::Cell;
use std::time::{Duration, Instant};

thread_local! {
    static IS_RUNNING: Cell<bool> = const { Cell::new(false) };
    static SHARED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
    static ALONE: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// Also gives the part of the time of `work` that was not serial.
pub fn gauged<R>(work: impl FnOnce() -> R) -> (R, Duration) {
    SHARED.take();
    IS_RUNNING.set(true);
    let result = work();
    IS_RUNNING.set(false);
    (result, SHARED.take())
}

pub(crate) fn is_running() -> bool {
    IS_RUNNING.get()
}

/// Marks work that only one thread can do at a time.
#[inline]
pub fn alone<R>(work: impl FnOnce() -> R) -> R {
    let began = IS_RUNNING.get().then(Instant::now);
    let result = work();
    began.inspect(|began| ALONE.set(ALONE.get() + began.elapsed()));
    result
}

/// One spell of threaded work.
pub(crate) struct Spell {
    began: Instant,
    /// The gauge's readings from before.
    shared: Duration,
    alone: Duration,
    last_item_ended: Instant,
    longest_item: Duration,
}

impl Spell {
    /// `None` unless the gauge runs.
    pub fn begin() -> Option<Self> {
        IS_RUNNING.get().then(Instant::now).map(|began| Self {
            began,
            shared: SHARED.take(),
            alone: ALONE.take(),
            last_item_ended: began,
            longest_item: Duration::ZERO,
        })
    }

    pub fn end_item(&mut self) {
        let began = std::mem::replace(&mut self.last_item_ended, Instant::now());
        // An item may have had spells of its own.
        let serial = (self.last_item_ended - began).saturating_sub(SHARED.take());
        self.longest_item = self.longest_item.max(serial);
    }

    pub fn end(self) {
        let serial = self.longest_item.max(ALONE.replace(self.alone));
        SHARED.set(self.shared + self.began.elapsed().saturating_sub(serial));
    }
}
