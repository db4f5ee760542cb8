//! Reading on other processes or machines.
//!
//! An [`Engine`] only carries bytes to [`work`] and back. A task has no effect but its answer and
//! what it leaves in an [`Exchange`], so it may be run twice. Both are used in the order of the
//! tasks, whenever they arrive.

mod address;
mod engine;
mod headers;
mod rows;
mod shares;
mod slices;
mod task;
mod trace_groups;

use markov_base::{Result, message};

pub use self::engine::{Cluster, Engine, Exchange, Pending};
pub use self::task::Site;
use self::task::{ClusterProblem, Task, VERSION, answer};

impl markov_sources::Opener for Cluster<'_> {}

/// What a worker does with a task.
pub fn work(task: &[u8], site: &Site<'_>) -> Result<Vec<u8>> {
    let tag = message::tag(task).and_then(|tag| tag.split_once(' '));
    match tag.ok_or(ClusterProblem::Garbled)? {
        (driver, _) if driver != VERSION => Err(ClusterProblem::Versions(driver.into()).into()),
        (_, trace_groups::ReadTraces::NAME) => answer::<trace_groups::ReadTraces>(task, site),
        (_, trace_groups::ReadStretches::NAME) => answer::<trace_groups::ReadStretches>(task, site),
        (_, headers::ReadHeaders::NAME) => answer::<headers::ReadHeaders>(task, site),
        (_, rows::ReadRows::NAME) => answer::<rows::ReadRows>(task, site),
        (_, shares::ScatterRows::NAME) => answer::<shares::ScatterRows>(task, site),
        (_, shares::GatherShare::NAME) => answer::<shares::GatherShare>(task, site),
        _ => Err(ClusterProblem::Garbled.into()),
    }
}
