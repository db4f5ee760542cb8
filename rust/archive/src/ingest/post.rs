//! Carries lots from any thread to the shares' inboxes, in the order of the parts.
//!
//! A thread leaves its lots and goes on. It waits only if too much has piled up behind a slow part.

use std::collections::BTreeMap;
use std::mem::{replace, take};
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use markov_base::gauge::alone;
use markov_base::parallel::lock;
use markov_base::{Fault, Result, Workers};

/// How much weight may wait for an earlier part, for each thread.
const EARLY_A_THREAD: usize = 1 << 20;
const MISSED_ROUNDS: usize = 4;
const WATCH_INTERVAL: Duration = Duration::from_millis(50);

/// What one share is sent of some rows.
pub trait Mail: Default {
    fn is_empty(&self) -> bool;

    /// Its size, in entries of a few words.
    fn weight(&self) -> usize;

    /// It may keep its memory.
    fn clear(&mut self);
}

#[derive(Default)]
struct Line<Lot> {
    /// The part whose lots go straight to the inboxes.
    next: usize,
    /// By part: its lots with their shares, and whether that is all of them.
    early: BTreeMap<usize, (Vec<(usize, Lot)>, bool)>,
    early_weight: usize,
    /// What went to the inboxes since a thread was last told to empty them.
    delivered_weight: usize,
    /// The first part that failed. No later one will be delivered.
    failed: Option<usize>,
}

pub struct Post<Lot> {
    line: Mutex<Line<Lot>>,
    moved: Condvar,
    inboxes: Vec<Mutex<Vec<Lot>>>,
    /// Empty lots, whose memory is used again.
    spare: Mutex<Vec<Lot>>,
    round_weight: usize,
}

impl<Lot: Mail> Post<Lot> {
    /// The inboxes are emptied whenever they have gained `round_weight`.
    pub fn new(shares: usize, round_weight: usize) -> Self {
        let inboxes = (0..shares).map(|_| Mutex::default()).collect();
        let (line, moved, spare) = Default::default();
        Self { line, moved, inboxes, spare, round_weight }
    }

    /// Swaps the lots for empty ones. Tells whether it falls to this thread to empty the inboxes.
    pub fn send(
        &self,
        part: usize,
        lots: &mut [Lot],
        is_last: bool,
        workers: &Workers<'_>,
    ) -> Result<bool> {
        let mut spare = {
            let mut all = lock(&self.spare);
            let kept = all.len().saturating_sub(lots.len());
            all.split_off(kept)
        };
        let mut sent = Vec::new();
        for (share, lot) in lots.iter_mut().enumerate() {
            match lot.is_empty() {
                true => lot.clear(),
                false => sent.push((share, replace(lot, spare.pop().unwrap_or_default()))),
            }
        }
        lock(&self.spare).append(&mut spare);

        let mut line = lock(&self.line);
        line.early_weight += sent.iter().map(|(_, lot)| lot.weight()).sum::<usize>();
        let own = line.early.entry(part).or_default();
        own.0.append(&mut sent);
        own.1 = is_last;
        alone(|| self.deliver(&mut line));
        while part > line.next && line.early_weight > EARLY_A_THREAD * workers.threads() {
            if line.failed.is_some_and(|failed| failed < part) {
                return Err(Fault::stopped());
            }
            drop(self.moved.wait_timeout(line, WATCH_INTERVAL));
            workers.checkpoint()?;
            line = lock(&self.line);
        }
        let is_due = line.delivered_weight >= self.round_weight;
        if is_due {
            line.delivered_weight = 0;
        }
        Ok(is_due)
    }

    fn deliver(&self, line: &mut Line<Lot>) {
        while let Some((lots, is_whole)) = line.early.remove(&line.next) {
            for (share, lot) in lots {
                line.early_weight -= lot.weight();
                line.delivered_weight += lot.weight();
                lock(&self.inboxes[share]).push(lot);
            }
            line.next += usize::from(is_whole);
            self.moved.notify_all();
        }
    }

    /// Whether a share's inbox has missed several rounds.
    pub fn is_behind(&self, share: usize) -> bool {
        let weight: usize = lock(&self.inboxes[share]).iter().map(Lot::weight).sum();
        weight * self.inboxes.len() > MISSED_ROUNDS * self.round_weight
    }

    /// Hands a share's lots to `receive`. Only the thread that holds that share may call it.
    pub fn collect(&self, share: usize, mut receive: impl FnMut(&Lot) -> Result<()>) -> Result<()> {
        let mut lots = take(&mut *lock(&self.inboxes[share]));
        for lot in &mut lots {
            receive(lot)?;
            lot.clear();
        }
        lock(&self.spare).append(&mut lots);
        Ok(())
    }

    /// Runs the work on a part. If that fails or panics, no thread is left waiting for the part.
    pub fn attend(&self, part: usize, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let mut closer = Closer(Some(self), part);
        work().inspect(|()| closer.0 = None)
    }
}

struct Closer<'a, Lot>(Option<&'a Post<Lot>>, usize);

impl<Lot> Drop for Closer<'_, Lot> {
    fn drop(&mut self) {
        if let Some(post) = self.0 {
            let failed = &mut lock(&post.line).failed;
            *failed = Some(failed.map_or(self.1, |earlier| earlier.min(self.1)));
            post.moved.notify_all();
        }
    }
}
