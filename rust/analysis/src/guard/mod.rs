//! When to warn an agent that it is in a loop: live from a hook, or replayed on history.

mod replay;
mod session;
mod spending;
mod watch;

pub use replay::{Replayed, Stop, Tally};
pub use session::{Arrival, Notice};
pub use watch::Lap;
