//! Threads that live for one call.
//!
//! There is no global pool, so a forked child works like its parent. The calling thread is one
//! of the workers, and the only one that runs the watcher: Python handles signals nowhere else.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use crate::fault::{Fault, Result};
use crate::gauge::{self, Spell, alone};

const WATCH_INTERVAL: Duration = Duration::from_millis(50);

/// Told how much is done and how much is expected; its error stops the work.
pub type Watcher<'a> = &'a (dyn Fn(u64, u64) -> Result<()> + Sync);

pub struct Workers<'a> {
    threads: usize,
    watcher: Option<Watcher<'a>>,
    caller: ThreadId,
    last_watched: Mutex<Instant>,
    interrupted: AtomicBool,
    done: AtomicU64,
    expected: AtomicU64,
}

/// Locks even after a panic elsewhere, which `thread::scope` goes on to report.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Workers<'a> {
    /// `None` uses every core that this process may run on.
    pub fn new(threads: Option<usize>) -> Self {
        let cores = || thread::available_parallelism().map_or(1, NonZeroUsize::get);
        Self {
            threads: threads.unwrap_or_else(cores).max(1),
            watcher: None,
            caller: thread::current().id(),
            last_watched: Mutex::new(Instant::now()),
            interrupted: AtomicBool::new(false),
            done: AtomicU64::new(0),
            expected: AtomicU64::new(0),
        }
    }

    pub fn watched_by(self, watcher: Watcher<'a>) -> Self {
        Self { watcher: Some(watcher), ..self }
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Starts a new stage of progress, in any unit.
    pub fn expect(&self, units: u64) {
        self.done.store(0, Relaxed);
        self.expected.store(units, Relaxed);
    }

    pub fn advance(&self, units: u64) {
        self.done.fetch_add(units, Relaxed);
    }

    /// Fails once the caller has interrupted. Long loops call it every few milliseconds.
    pub fn checkpoint(&self) -> Result<()> {
        if self.interrupted.load(Relaxed) {
            return Err(Fault::stopped());
        }
        let Some(watcher) = self.watcher.filter(|_| thread::current().id() == self.caller) else {
            return Ok(());
        };
        let mut last_watched = lock(&self.last_watched);
        if last_watched.elapsed() < WATCH_INTERVAL {
            return Ok(());
        }
        *last_watched = Instant::now();
        watcher(self.done.load(Relaxed), self.expected.load(Relaxed))
            .inspect_err(|_| self.interrupted.store(true, Relaxed))
    }

    /// Applies `work` to each item. Results keep the items' order, and the error returned is that
    /// of the earliest failing item, so neither depends on the number of threads.
    pub fn map<T: Send, R: Send>(
        &self,
        items: impl IntoIterator<Item = T, IntoIter: Send>,
        work: impl Fn(T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        self.map_with(items, || (), |(), item| work(item)).map(|(results, _)| results)
    }

    /// As [`Self::map`], with one `init()` of scratch space a thread, returned beside the results.
    pub fn map_with<T: Send, L: Send, R: Send>(
        &self,
        items: impl IntoIterator<Item = T, IntoIter: Send>,
        init: impl Fn() -> L + Sync,
        work: impl Fn(&mut L, T) -> Result<R> + Sync,
    ) -> Result<(Vec<R>, Vec<L>)> {
        let items = items.into_iter();
        let threads = items.size_hint().1.map_or(self.threads, |n| n.clamp(1, self.threads));
        let threads = if gauge::is_running() { 1 } else { threads };
        let queue = Mutex::new(items.fuse().enumerate());
        let failed = AtomicBool::new(false);
        let drain = || {
            let mut spell = Spell::begin();
            let (mut local, mut results) = (init(), Vec::new());
            while !failed.load(Relaxed) {
                let Some((position, item)) = alone(|| lock(&queue).next()) else { break };
                let result = work(&mut local, item).and_then(|r| self.checkpoint().map(|()| r));
                failed.fetch_or(result.is_err(), Relaxed);
                results.push((position, result));
                spell.iter_mut().for_each(Spell::end_item);
            }
            spell.into_iter().for_each(Spell::end);
            (local, results)
        };
        let (locals, results): (Vec<_>, Vec<_>) =
            self.on_threads(threads, drain)?.into_iter().unzip();
        let mut results: Vec<_> = results.into_iter().flatten().collect();
        // `Stopped` goes last, so that the error which caused it is the one returned.
        results.sort_by_key(|(position, result)| {
            (result.as_ref().is_err_and(Fault::is_stopped), *position)
        });
        Ok((results.into_iter().map(|(_, result)| result).collect::<Result<_>>()?, locals))
    }

    /// Drops large things side by side.
    pub fn free<T: Send>(&self, items: Vec<T>) -> Result<()> {
        self.map(items, |_| Ok(())).map(drop)
    }

    fn on_threads<R: Send>(&self, threads: usize, work: impl Fn() -> R + Sync) -> Result<Vec<R>> {
        let caller = thread::current();
        let finished = AtomicUsize::new(0);
        let helper = || {
            let result = work();
            finished.fetch_add(1, Relaxed);
            caller.unpark();
            result
        };
        thread::scope(|scope| {
            // Where the system refuses more threads, those already started do the work.
            let helpers: Vec<_> = (1..threads)
                .map_while(|_| thread::Builder::new().spawn_scoped(scope, helper).ok())
                .collect();
            let mut results = vec![work()];
            while finished.load(Relaxed) < helpers.len() && !helpers.iter().all(|h| h.is_finished())
            {
                match self.checkpoint() {
                    Err(fault) if !fault.is_stopped() => return Err(fault),
                    _ => thread::park_timeout(WATCH_INTERVAL),
                }
            }
            for helper in helpers {
                results.push(helper.join().unwrap_or_else(|p| std::panic::resume_unwind(p)));
            }
            Ok(results)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fault::Kind;

    fn fault(cause: &str) -> Fault {
        Fault::new(Kind::Input, std::io::Error::other(cause))
    }

    #[test]
    fn the_earliest_failure_is_the_one_reported() {
        let failure = Workers::new(Some(4)).map(0..50, |item| {
            if item == 7 {
                thread::sleep(Duration::from_millis(20));
                return Err(fault("seven"));
            }
            if item == 8 { Err(fault("eight")) } else { Ok(()) }
        });
        assert_eq!(failure.unwrap_err().to_string(), "seven");
    }

    #[test]
    fn the_watcher_stops_every_thread() {
        let watcher = |_, _| Err(fault("enough"));
        let workers = Workers::new(Some(3)).watched_by(&watcher);
        let endless = workers.map(0..3, |_| -> Result<()> {
            loop {
                workers.checkpoint()?;
            }
        });
        assert_eq!(endless.unwrap_err().to_string(), "enough");
    }
}
