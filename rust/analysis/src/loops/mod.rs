//! Finds loops within a run as its steps arrive, so that archives and live agents share the code.

pub(crate) mod bits;
mod friction;
mod monitor;
mod record;
mod repairs;
mod repeats;
mod roles;
pub(crate) mod stretch;
#[cfg(test)]
mod tests;

pub use monitor::Monitor;
pub use record::{Episode, Kind};
pub use roles::{Roles, role};

use friction::Friction;
use record::Record;
use repairs::Repairs;
use repeats::Repeats;
use stretch::Stretch;

/// What it finds does not depend on how a run is cut into stretches.
#[derive(Default)]
pub(crate) struct Finder {
    pub record: Record,
    repairs: Repairs,
    repeats: Repeats,
    friction: Friction,
}

impl Finder {
    /// Takes a run's next steps.
    pub fn observe(&mut self, steps: &Stretch<'_>) {
        self.record.reach(steps.first + steps.len);
        self.repairs.observe(steps, &mut self.record);
        self.repeats.observe(steps, &mut self.record);
        self.friction.observe(steps, &mut self.record);
    }

    /// Ends the run. Only now is it known what kind its last repair lap was.
    pub fn finish(&mut self) {
        self.repairs.end_round(&mut self.record);
    }

    /// Starts another run, keeping the buffers.
    pub fn restart(&mut self) {
        self.record.clear();
        (self.repairs, self.friction) = Default::default();
        self.repeats.restart();
    }
}
