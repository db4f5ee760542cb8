//! Finds loops within a run, one step at a time, so that archives and live agents share the code.

mod friction;
mod monitor;
mod record;
mod repairs;
mod repeats;
mod step;
#[cfg(test)]
mod tests;

pub use monitor::Monitor;
pub use record::{Episode, Kind};
pub use step::{Roles, Step, role};

use friction::Friction;
use record::Record;
use repairs::Repairs;
use repeats::Repeats;

#[derive(Default)]
pub struct Finder {
    record: Record,
    repairs: Repairs,
    repeats: Repeats,
    friction: Friction,
}

impl Finder {
    /// Takes a run's next step. Returns the failure, degenerate or friction loop, in that order of
    /// preference, of which the step completes a lap.
    #[inline]
    pub fn observe(&mut self, step: Step) -> Option<Episode> {
        let at = self.record.add_step();
        let failure = self.repairs.observe(step, at, &mut self.record);
        let degenerate = self.repeats.observe(step, at, &mut self.record);
        let friction = self.friction.observe(step, at, &mut self.record);
        failure.or(degenerate).or(friction).map(|episode| self.record.episodes[episode])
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

    /// In the order they were found.
    pub fn episodes(&self) -> &[Episode] {
        &self.record.episodes
    }

    /// For each step, the one kind of loop that it counts towards.
    pub fn marks(&self) -> &[Option<Kind>] {
        &self.record.marks
    }
}
