//! Of what a run spends in loops and on looking, the part that is shown to be waste.

use super::misses::MissSeries;
use super::profile::counts;
use crate::loops::{Episode, LoopKind, LoopRecord};

/// An agent may well come back to a file twice in the course of other work.
const RETURNS: u32 = 3;
/// Fewer laps are often sound: a change undone to see if the failure was there before, and redone;
/// or one fault of several mended.
const STUCK_LAPS: u32 = 4;

counts! {
    Evidence: u32,
    /// Misses that come in series.
    missed_searches,
    missed_reads,
    /// In the episodes that [`is_waste`] holds for.
    wasted_friction_steps,
    wasted_degenerate_steps,
    wasted_failure_steps,
}

impl Evidence {
    #[inline]
    pub fn of(series: &[MissSeries], record: &LoopRecord) -> Self {
        let mut evidence = Self::default();
        for misses in series {
            evidence.missed_searches += misses.searches;
            evidence.missed_reads += misses.reads;
        }
        for episode in record.episodes.iter().filter(|it| is_waste(it, series)) {
            *match episode.kind {
                LoopKind::Friction => &mut evidence.wasted_friction_steps,
                LoopKind::Failure => &mut evidence.wasted_failure_steps,
                _ => &mut evidence.wasted_degenerate_steps,
            } += record.steps_in(episode);
        }
        evidence
    }
}

/// Friction that a series of misses reaches into, repeats that are many or close together, and
/// failures that go on.
#[inline]
pub fn is_waste(&Episode { kind, first, last, laps }: &Episode, series: &[MissSeries]) -> bool {
    match kind {
        LoopKind::Friction => {
            let next = series.get(series.partition_point(|misses| misses.last < first));
            next.is_some_and(|misses| misses.first <= last)
        }
        LoopKind::Degenerate => laps > RETURNS || last - first < 2 * laps,
        LoopKind::Failure => laps >= STUCK_LAPS,
        LoopKind::Productive | LoopKind::Diagnostic => false,
    }
}
