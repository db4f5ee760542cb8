//! Where each run's events lie in the input, and where they and the run go in the tables.
//!
//! This is all that stays in memory for each run: one word, or three with a runs table.

use std::ops::Range;

use crate::ingest::index::ABSENT;

/// A stretch is one run's rows. They are numbered as they arrive, and then come those of no rows,
/// for the runs that only a runs table has.
pub struct Layout {
    /// By stretch, how many events have arrived by its end.
    ends: Vec<u32>,
    /// By stretch, the row of its run and the first row of its events; empty without a runs table.
    places: Vec<(u32, u32)>,
    pub runs: u32,
    events_are_in_order: bool,
    runs_are_in_order: bool,
}

impl Layout {
    /// `owners` are the stretches of the runs tables' rows. Those of no events are runs only if
    /// the tables `have_ids`.
    pub fn new(ends: Vec<u32>, owners: &[u32], have_ids: bool) -> Self {
        let runs = ends.len() as u32;
        let mut layout =
            Self { ends, places: vec![], runs, events_are_in_order: true, runs_are_in_order: true };
        if owners.is_empty() {
            return layout;
        }
        let (mut places, mut next) = (vec![(ABSENT, 0); layout.len()], (0, 0));
        for stretch in owners.iter().copied().chain(0..runs).map(|it| it as usize) {
            let len = layout.arrivals(stretch..stretch + 1).len() as u32;
            if places[stretch].0 == ABSENT && (have_ids || len > 0) {
                places[stretch] = next;
                next = (next.0 + 1, next.1 + len);
            }
        }
        let rows = |end: usize| places[..end].iter().map(|it| it.0).filter(|&row| row != ABSENT);
        layout.events_are_in_order = rows(layout.with_events()).is_sorted();
        layout.runs_are_in_order = rows(layout.len()).is_sorted();
        Self { places, runs: next.0, ..layout }
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// How many stretches have events.
    pub fn with_events(&self) -> usize {
        self.ends.partition_point(|&end| end < self.events()) + 1
    }

    pub fn events(&self) -> u32 {
        self.ends.last().copied().unwrap_or(0)
    }

    pub fn arrivals(&self, stretches: Range<usize>) -> Range<u32> {
        let before = |stretch: usize| stretch.checked_sub(1).map_or(0, |last| self.ends[last]);
        before(stretches.start)..before(stretches.end)
    }

    /// How many stretches are whole once this many events have arrived.
    pub fn whole_by(&self, arrived: u64) -> usize {
        self.ends.partition_point(|&end| u64::from(end) <= arrived)
    }

    /// The rows of these stretches' events and of their runs, unless all come in their table's order.
    pub fn rows(&self, stretches: Range<usize>) -> [Option<Vec<u32>>; 2] {
        if self.runs_are_in_order {
            return [None, None];
        }
        let own = stretches.map(|at| (self.places[at], self.arrivals(at..at + 1).len()));
        let mut own = Vec::from_iter(own.filter(|((run, _), _)| *run != ABSENT));
        own.sort_unstable();
        let events = own.iter().flat_map(|&((_, first), len)| (first..).take(len));
        let runs = own.iter().map(|&((run, _), _)| run);
        [(!self.events_are_in_order).then(|| events.collect()), Some(runs.collect())]
    }
}
