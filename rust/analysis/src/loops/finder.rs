//! Looks for every kind of loop at once.

use super::episodes::{Episode, LoopKind, LoopRecord};
use super::friction::Friction;
use super::repairs::Repairs;
use super::repeats::Repeats;
use super::stretch::Stretch;

/// What it finds does not depend on how a run is cut into stretches.
#[derive(Default)]
pub struct Finder {
    pub record: LoopRecord,
    pub repairs: Repairs,
    pub repeats: Repeats,
    pub friction: Friction,
}

impl Finder {
    /// Takes a run's next steps.
    pub fn observe(&mut self, steps: &Stretch<'_>) {
        self.record.reach(steps.first + steps.len);
        self.repeats.observe(steps, &mut self.record);
        steps.each_part(|part, is_prompted| {
            // What the user says ends every episode: the work that follows has another aim.
            if is_prompted {
                self.finish();
                (self.repairs, self.friction) = Default::default();
            }
            self.repairs.observe(part, &mut self.record);
            self.friction.observe(part, &mut self.record);
        });
    }

    /// The failure, degenerate and friction loops, in that order, of which the latest step has
    /// completed a lap.
    pub fn lapped_at(&self, step: u32) -> impl Iterator<Item = Episode> {
        let latest = [self.repairs.latest, self.repeats.latest, self.friction.latest];
        let episodes = latest.into_iter().flatten().map(|episode| self.record.episodes[episode]);
        episodes.filter(move |episode| episode.last == step && episode.kind >= LoopKind::Friction)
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
