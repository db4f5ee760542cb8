//! What a worker is asked, and how it answers.

use std::cell::RefCell;
use std::sync::Arc;

use markov_base::{Facts, Result, Workers, message};
use markov_classify::Classifier;
use markov_storage::Store;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Debug, thiserror::Error)]
pub enum ClusterProblem {
    #[error(
        "a message between the driver and a worker cannot be read. Install the same build of \
         markov_fast on every node."
    )]
    Garbled,
    #[error(
        "a worker has markov_fast {VERSION}, and the driver {0}. Install the same on every node."
    )]
    Versions(String),
    #[error(
        "a worker does not find this file. Every node must see the sources under the same path: \
         use a shared file system or an object store."
    )]
    Unseen,
    #[error("only the engine's workers read this table.")]
    OnlyHeader,
}

impl Facts for ClusterProblem {}

/// What a worker has besides its task.
pub struct Site<'a> {
    pub classifier: &'a Classifier,
    /// Reads the objects of every bucket that a task may name.
    pub store: Arc<dyn Store>,
    pub workers: &'a Workers<'a>,
    /// In an [`Exchange`](crate::Exchange): what other tasks left for this one, and what it leaves.
    pub handed: &'a [&'a [u8]],
    pub left: RefCell<Vec<Vec<u8>>>,
}

pub trait Task: Serialize + DeserializeOwned {
    const NAME: &str;
    type Answer: Serialize + DeserializeOwned;

    fn run(self, site: &Site<'_>) -> Result<Self::Answer>;
}

pub fn tag<T: Task>() -> String {
    format!("{VERSION} {}", T::NAME)
}

pub fn answer<T: Task>(task: &[u8], site: &Site<'_>) -> Result<Vec<u8>> {
    let task: T = message::decode(&tag::<T>(), task).ok_or(ClusterProblem::Garbled)?;
    message::encode(&tag::<T>(), &task.run(site)?)
}

/// Separates a fault of one file, which the driver deals with in its turn, from any other.
pub fn of_one_file<T>(result: Result<T>) -> Result<Result<T>> {
    match result {
        Err(fault) if fault.kind() != markov_base::Kind::Input => Err(fault),
        result => Ok(result),
    }
}
