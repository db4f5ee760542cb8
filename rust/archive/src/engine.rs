//! Reading on other processes or machines.
//!
//! An [`Engine`] only carries bytes to [`work`] and back. A task has no effect but its answer, so
//! it may be run twice, and answers are used in the order of the tasks, whenever they arrive.

use std::collections::VecDeque;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;

use crate::ingest;
use crate::sources;
pub use markov_base::parallel::{Engine, Pending};
use markov_base::{Fault, Result, Workers};
use markov_classify::Classifier;
use markov_storage::{Location, Store};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// Enough that no worker is idle for long while the last tasks finish.
const TASKS_A_SLOT: u64 = 4;
/// How many answers the driver may have to hold, for each worker.
const PENDING_A_SLOT: usize = 2;
const SHARD_BYTES: u64 = 64 << 20;
/// Opening a file costs about as much as reading this many bytes.
const OPENING_BYTES: u64 = 16 << 10;

/// What a worker has besides its task.
pub struct Site<'a> {
    pub classifier: &'a Classifier,
    /// Reads the objects of every bucket that a task may name.
    pub store: Arc<dyn Store>,
    pub workers: &'a Workers<'a>,
}

pub(crate) trait Task: Serialize + DeserializeOwned {
    const NAME: &str;
    type Answer: Serialize + DeserializeOwned;

    fn run(self, site: &Site<'_>) -> Result<Self::Answer>;
}

fn tag<T: Task>() -> String {
    format!("{VERSION} {}", T::NAME)
}

fn garbled() -> Fault {
    Fault::untyped_input(
        "a message between the driver and a worker cannot be read. Install the same build of \
         markov_fast on every node."
            .into(),
    )
}

/// What a worker does with a task.
pub fn work(task: &[u8], site: &Site<'_>) -> Result<Vec<u8>> {
    fn answer<T: Task>(task: &[u8], site: &Site<'_>) -> Result<Vec<u8>> {
        let task: T = markov_base::message::decode(&tag::<T>(), task).ok_or_else(garbled)?;
        markov_base::message::encode(&tag::<T>(), &task.run(site)?)
    }
    let (version, name) =
        markov_base::message::tag(task).and_then(|t| t.split_once(' ')).ok_or_else(garbled)?;
    match name {
        _ if version != VERSION => Err(Fault::untyped_input(format!(
            "a worker has markov_fast {VERSION}, and the driver {version}. Install the same on \
             every node."
        ))),
        crate::read_traces::ReadTraces::NAME => {
            answer::<crate::read_traces::ReadTraces>(task, site)
        }
        sources::ReadHeaders::NAME => answer::<sources::ReadHeaders>(task, site),
        ingest::ReadRows::NAME => answer::<ingest::ReadRows>(task, site),
        _ => Err(garbled()),
    }
}

/// Runs the tasks, a few at a time, and hands each answer to `receive` with the task's own note.
pub(crate) fn spread<N, T: Task>(
    engine: &dyn Engine,
    tasks: impl Iterator<Item = (N, T)>,
    workers: &Workers<'_>,
    mut receive: impl FnMut(N, T::Answer) -> Result<()>,
) -> Result<()> {
    let (mut tasks, mut pending, tag) = (tasks.fuse(), VecDeque::new(), tag::<T>());
    loop {
        for (note, task) in tasks.by_ref().take(PENDING_A_SLOT * engine.slots() - pending.len()) {
            pending.push_back((note, engine.submit(&markov_base::message::encode(&tag, &task)?)?));
        }
        let Some((note, mut first)) = pending.pop_front() else { return Ok(()) };
        let answer = loop {
            workers.checkpoint()?;
            if let Some(bytes) = first.answer()? {
                break markov_base::message::decode(&tag, &bytes).ok_or_else(garbled)?;
            }
        };
        receive(note, answer)?;
    }
}

/// How much of `total` one task takes on.
pub(crate) fn shard_size(engine: &dyn Engine, total: u64, most: u64) -> u64 {
    total.div_ceil(TASKS_A_SLOT * engine.slots() as u64).clamp(1, most)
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

/// As [`shards`], for items that are read from whole files. Each keeps its size in bytes.
pub(crate) fn shards_of_files<'a, T: Sync>(
    engine: &dyn Engine,
    items: &'a [T],
    bytes: impl Fn(&T) -> u64 + Sync,
    workers: &Workers<'_>,
) -> Result<Vec<Vec<(&'a T, u64)>>> {
    let sized = workers.map(items, |item| Ok((item, bytes(item))))?;
    let cost = |&(_, bytes): &(&T, u64)| bytes + OPENING_BYTES;
    let size = shard_size(engine, sized.iter().map(cost).sum(), SHARD_BYTES);
    Ok(shards(sized.into_iter().map(|item| (item, cost(&item))), size).collect())
}

/// A file as the user named it, and as a worker finds it from any working directory.
#[derive(Serialize, Deserialize)]
pub(crate) struct Address {
    #[serde(with = "markov_base::message::path")]
    pub given: PathBuf,
    #[serde(with = "markov_base::message::path")]
    absolute: PathBuf,
    /// Only for an object in a store.
    size: Option<u64>,
}

impl Address {
    pub fn of(file: &Location) -> Self {
        let (given, size) = (file.to_path_buf(), file.store().and_then(|_| file.size()));
        let absolute = std::path::absolute(&given).ok().filter(|_| size.is_none());
        Self { absolute: absolute.unwrap_or_else(|| given.clone()), given, size }
    }

    /// A file that only the driver sees is a fault of the cluster, and no reason to skip it.
    pub fn at(&self, site: &Site<'_>) -> Result<Location> {
        if let Some(size) = self.size {
            return Ok(Location::in_store(&site.store, self.absolute.clone(), size));
        }
        match self.absolute.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Err(Fault::untyped_input(format!(
                    "{}: a worker does not find this file. Every node must see the sources under the \
                 same path: use a shared file system or an object store.",
                    self.absolute.display()
                )))
            }
            _ => Ok(Location::on_disk(self.absolute.clone())),
        }
    }

    /// A worker's message, with the file called what the user calls it.
    pub fn as_given(&self, message: &str) -> String {
        message.replace(&self.absolute.display().to_string(), &self.given.display().to_string())
    }

    /// Separates a fault of this file, which the driver deals with in its turn, from any other.
    pub fn fault<T>(&self, result: Result<T>) -> Result<Result<T, String>> {
        match result {
            Err(fault) if fault.kind() == markov_base::Kind::Input => {
                Ok(Err(self.as_given(&fault.to_string())))
            }
            other => other.map(Ok),
        }
    }
}
