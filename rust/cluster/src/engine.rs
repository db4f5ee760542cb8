//! The driver's side: cuts work into tasks, and hands them to an engine.

use std::collections::VecDeque;

use markov_base::{Result, Workers, message};
use markov_classify::vocabulary::Vocabulary;

use crate::task::{ClusterProblem, Task, tag};

/// Enough that no worker is idle for long while the last tasks finish.
const TASKS_A_SLOT: u64 = 4;
/// How many answers the driver may have to hold, for each worker.
const PENDING_A_SLOT: usize = 2;
const SHARD_BYTES: u64 = 64 << 20;
/// Opening a file costs about as much as reading this many bytes.
const OPENING_BYTES: u64 = 16 << 10;

pub trait Engine: Sync {
    /// How many tasks can run at once.
    fn slots(&self) -> usize;

    fn submit(&self, task: &[u8]) -> Result<Box<dyn Pending>>;

    /// Whether workers can pass bytes to each other, which [`Self::exchange`] needs.
    fn can_exchange(&self) -> bool;

    fn exchange(&self, shares: usize) -> Result<Box<dyn Exchange>>;
}

/// Holds what tasks leave for other tasks, until it is dropped.
pub trait Exchange {
    /// Submits a task that leaves some bytes for each share.
    fn scatter(&self, task: &[u8]) -> Result<Box<dyn Pending>>;

    /// Submits the task of the next share. It is handed what each of those left for it, in order.
    fn gather(&self, task: &[u8]) -> Result<Box<dyn Pending>>;
}

/// A task that was submitted. Dropping it cancels the task.
pub trait Pending {
    /// Waits a moment for the answer.
    fn answer(&mut self) -> Result<Option<Vec<u8>>>;
}

pub struct Cluster<'a> {
    pub(crate) engine: &'a dyn Engine,
    /// Numbers the states that workers give to the calls of traces.
    pub(crate) states: Vocabulary,
}

impl<'a> Cluster<'a> {
    pub fn new(engine: &'a dyn Engine) -> Result<Self> {
        Ok(Self { engine, states: Vocabulary::new(&[])? })
    }

    /// Runs the tasks, a few at a time, and hands each answer to `receive` with the task's own note.
    pub(crate) fn spread<N, T: Task>(
        &self,
        tasks: impl Iterator<Item = (N, T)>,
        workers: &Workers<'_>,
        receive: impl FnMut(N, T::Answer) -> Result<()>,
    ) -> Result<()> {
        self.spread_by(|task| self.engine.submit(task), tasks, workers, receive)
    }

    pub(crate) fn spread_by<N, T: Task>(
        &self,
        submit: impl Fn(&[u8]) -> Result<Box<dyn Pending>>,
        tasks: impl Iterator<Item = (N, T)>,
        workers: &Workers<'_>,
        mut receive: impl FnMut(N, T::Answer) -> Result<()>,
    ) -> Result<()> {
        let (mut tasks, mut pending, tag) = (tasks.fuse(), VecDeque::new(), tag::<T>());
        loop {
            let room = PENDING_A_SLOT * self.engine.slots() - pending.len();
            for (note, task) in tasks.by_ref().take(room) {
                pending.push_back((note, submit(&message::encode(&tag, &task)?)?));
            }
            let Some((note, mut first)) = pending.pop_front() else { return Ok(()) };
            let answer = loop {
                workers.checkpoint()?;
                if let Some(bytes) = first.answer()? {
                    break message::decode(&tag, &bytes).ok_or(ClusterProblem::Garbled)?;
                }
            };
            receive(note, answer)?;
        }
    }

    /// How much of `total` one task takes on.
    pub(crate) fn shard_size(&self, total: u64, most: u64) -> u64 {
        total.div_ceil(TASKS_A_SLOT * self.engine.slots() as u64).clamp(1, most)
    }

    /// As [`shards`], for items that are read from whole files. Each keeps its size in bytes.
    pub(crate) fn shards_of_files<'i, T: Sync>(
        &self,
        items: &'i [T],
        bytes: impl Fn(&T) -> u64 + Sync,
        workers: &Workers<'_>,
    ) -> Result<Vec<Vec<(&'i T, u64)>>> {
        let sized = workers.map(items, |item| Ok((item, bytes(item))))?;
        let cost = |&(_, bytes): &(&T, u64)| bytes + OPENING_BYTES;
        let size = self.shard_size(sized.iter().map(cost).sum(), SHARD_BYTES);
        Ok(shards(sized.into_iter().map(|item| (item, cost(&item))), size).collect())
    }
}

/// Cuts items, each with its size, into stretches of at least `size`. The last may be smaller.
pub(crate) fn shards<T>(
    items: impl Iterator<Item = (T, u64)>,
    size: u64,
) -> impl Iterator<Item = Vec<T>> {
    let mut items = items.fuse();
    std::iter::from_fn(move || {
        let (mut shard, mut filled) = (Vec::new(), 0u64);
        while filled < size
            && let Some((item, more)) = items.next()
        {
            shard.push(item);
            filled = filled.saturating_add(more);
        }
        Some(shard).filter(|shard| !shard.is_empty())
    })
}
