//! Threads that live for one call.
//!
//! There is no global pool, so a forked child works like its parent. The calling thread is one
//! of the workers, and the only one that runs the watcher: Python handles signals nowhere else.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use crate::fault::{Fault, Result};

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
        let queue = Mutex::new(items.fuse().enumerate());
        let failed = AtomicBool::new(false);
        let drain = || {
            let (mut local, mut results) = (init(), Vec::new());
            while !failed.load(Relaxed) {
                let Some((position, item)) = lock(&queue).next() else { break };
                let result = work(&mut local, item).and_then(|r| self.checkpoint().map(|()| r));
                failed.fetch_or(result.is_err(), Relaxed);
                results.push((position, result));
            }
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

    /// As [`Self::map_with`], but each item has a [`Ticket`] for a turn at `shared`, in the items' order.
    pub fn in_turns<T: Send, S: Send, L: Send>(
        &self,
        items: impl Iterator<Item = T> + Send,
        shared: &mut S,
        init: impl Fn() -> L + Sync,
        work: impl Fn(&mut L, T, &Ticket<'_, '_, S>) -> Result<()> + Sync,
    ) -> Result<Vec<L>> {
        let line = WaitingLine {
            serving: Mutex::new(Some(0)),
            moved: Condvar::new(),
            shared: Mutex::new(shared),
        };
        let served = self.map_with(items.enumerate(), init, |local, (ticket, item)| {
            let turn = Ticket { line: &line, workers: self, ticket };
            work(local, item, &turn)?;
            turn.pass()
        });
        served.map(|(_, locals)| locals)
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

struct WaitingLine<'s, S> {
    /// The ticket whose turn it is; `None` once an item has failed.
    serving: Mutex<Option<usize>>,
    moved: Condvar,
    shared: Mutex<&'s mut S>,
}

/// One item's place in the line for the shared state.
pub struct Ticket<'t, 's, S> {
    line: &'t WaitingLine<'s, S>,
    workers: &'t Workers<'t>,
    ticket: usize,
}

impl<S> Ticket<'_, '_, S> {
    /// Runs `work` on the shared state once every earlier item has passed.
    pub fn take<R>(&self, work: impl FnOnce(&mut S) -> Result<R>) -> Result<R> {
        drop(self.wait()?);
        work(&mut lock(&self.line.shared))
    }

    /// Lets the next item in. After this, the item may only do work of its own.
    pub fn pass(&self) -> Result<()> {
        let mut serving = self.wait()?;
        if *serving == Some(self.ticket) {
            *serving = Some(self.ticket + 1);
            self.line.moved.notify_all();
        }
        Ok(())
    }

    fn wait(&self) -> Result<MutexGuard<'_, Option<usize>>> {
        loop {
            let serving = lock(&self.line.serving);
            match *serving {
                None => return Err(Fault::stopped()),
                Some(ticket) if ticket >= self.ticket => return Ok(serving),
                Some(_) => drop(self.line.moved.wait_timeout(serving, WATCH_INTERVAL)),
            }
            self.workers.checkpoint()?;
        }
    }
}

impl<S> Drop for Ticket<'_, '_, S> {
    /// An item that failed before passing closes the line, but only after the earlier items have
    /// been served: one of them may fail too, and its error comes first.
    fn drop(&mut self) {
        let mut serving = lock(&self.line.serving);
        while serving.is_some_and(|ticket| ticket < self.ticket) {
            serving = self.line.moved.wait(serving).unwrap_or_else(PoisonError::into_inner);
        }
        if *serving == Some(self.ticket) {
            *serving = None;
            self.line.moved.notify_all();
        }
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
    fn turns_follow_the_order_of_the_items() {
        let mut seen = Vec::new();
        let record = |(): &mut (), item: u64, turn: &Ticket<'_, '_, Vec<u64>>| {
            thread::sleep(Duration::from_micros(item * 37 % 200));
            turn.take(|seen| {
                seen.push(item);
                Ok(())
            })
        };
        Workers::new(Some(5)).in_turns(0..200, &mut seen, || (), record).unwrap();
        assert_eq!(seen, (0..200).collect::<Vec<_>>());
    }

    #[test]
    fn the_earliest_failure_is_the_one_reported() {
        let failure = Workers::new(Some(4)).in_turns(
            0..50,
            &mut (),
            || (),
            |(), item, turn| {
                if item == 7 {
                    thread::sleep(Duration::from_millis(20));
                    return turn.take(|()| Err(fault("seven")));
                }
                if item == 8 { Err(fault("eight")) } else { Ok(()) }
            },
        );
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
