//! What each run adds to each series, as one row of numbers.

use std::cmp::Reverse;

use hashbrown::HashMap;
use markov_base::{Result, Workers};

use super::topics::{self, Buffers, CallReader, Kind};
use crate::view::View;

const MOST_STATES: usize = 32;
/// Calls whose programs a thread remembers, since agents repeat themselves.
const REMEMBERED: usize = 1 << 14;
/// The first columns count the runs that have a step, and those that say whether calls failed.
const ACTIVE: usize = 0;
const JUDGED: usize = 1;
const FAILED: usize = 2;

/// A figure that the caller has for each run; NaN where it is unknown.
pub struct Measure<'a> {
    pub name: String,
    pub shown: &'a [f64],
    /// The same, squeezed between 0 and 1.
    pub tested: &'a [f64],
}

/// One series: the mean of a column over the runs that `basis` counts.
pub struct Track {
    pub kind: &'static str,
    pub subject: String,
    pub unit: &'static str,
    pub basis: usize,
    pub tested: usize,
    pub shown: usize,
}

/// A topic's columns: whether a run has it, and in what share of its calls.
struct Followed {
    presence: usize,
    share: Option<usize>,
}

pub struct Columns<'a> {
    view: &'a View,
    reader: CallReader<'a>,
    measures: Vec<(&'a Measure<'a>, usize)>,
    /// By state code.
    states: Vec<Option<usize>>,
    followed: Vec<Followed>,
    by_key: HashMap<u64, u16>,
    pub tracks: Vec<Track>,
    pub width: usize,
}

#[derive(Default)]
pub struct RowScratch {
    buffers: Buffers,
    remembered: Vec<(Option<u64>, Vec<u16>)>,
    /// In the current run, by position in `followed`.
    calls: Vec<u32>,
    met: Vec<u16>,
}

impl<'a> Columns<'a> {
    /// Follows what is common in the runs at the positions `sample`.
    pub fn choose(
        view: &'a View,
        measures: &'a [Measure<'a>],
        sample: &[u32],
        workers: &Workers<'_>,
    ) -> Result<Self> {
        let mut columns = Self {
            view,
            reader: CallReader::new(view),
            measures: Vec::new(),
            states: vec![None; view.states().len()],
            followed: Vec::new(),
            by_key: HashMap::new(),
            tracks: Vec::new(),
            width: FAILED,
        };
        columns.track("failed", "failed calls".into(), "calls", JUDGED);
        for measure in measures {
            let basis = columns.width;
            let (subject, tested, shown) = (measure.name.clone(), basis + 1, basis + 2);
            columns.tracks.push(Track { kind: "measure", subject, unit: "", basis, tested, shown });
            columns.measures.push((measure, basis));
            columns.width += 3;
        }
        for code in busiest_states(view, sample) {
            let name = view.states()[code].clone();
            columns.states[code] = Some(columns.track("state", name, "calls", ACTIVE));
        }
        for (topic, number) in topics::commonest(view, sample, workers)?.into_iter().zip(0..) {
            let (kind, is_error) = (topic.kind, topic.kind.is_error());
            let mut track = |unit| {
                let subject = String::from_utf8_lossy(&topic.name).into_owned();
                columns.track(kind.name(), subject, unit, if is_error { JUDGED } else { ACTIVE })
            };
            let presence = track("runs");
            // Where a run has it about once, its share would say the same again.
            let share = (topic.calls >= 2 * u64::from(topic.runs)).then(|| track("calls"));
            columns.followed.push(Followed { presence, share });
            columns.by_key.insert(kind.key(&topic.name), number);
        }
        Ok(columns)
    }

    fn track(
        &mut self,
        kind: &'static str,
        subject: String,
        unit: &'static str,
        basis: usize,
    ) -> usize {
        let column = self.width;
        self.tracks.push(Track { kind, subject, unit, basis, tested: column, shown: column });
        self.width += 1;
        column
    }

    /// Adds the run at this position to `row`.
    pub fn add(&self, at: usize, row: &mut [f64], scratch: &mut RowScratch) {
        for &(measure, basis) in self.measures.iter().filter(|it| it.0.shown[at].is_finite()) {
            row[basis] += 1.0;
            row[basis + 1] += measure.tested[at];
            row[basis + 2] += measure.shown[at];
        }
        let Some(run) = self.view.run(at).filter(|run| !run.span().is_empty()) else { return };
        let each = 1.0 / run.span().len() as f64;
        for column in run.states().iter().filter_map(|&state| self.states[usize::from(state)]) {
            row[column] += each;
        }
        let (mut is_judged, mut failed) = (false, 0.0);
        scratch.calls.resize(self.followed.len(), 0);
        for position in run.span() {
            let has_failed = self.reader.has_failed(position);
            is_judged |= has_failed.is_some();
            failed += f64::from(has_failed == Some(true));
            self.count_topics(position, has_failed == Some(true), scratch);
        }
        row[ACTIVE] += 1.0;
        row[JUDGED] += f64::from(is_judged);
        row[FAILED] += failed * each;
        for topic in scratch.met.drain(..).map(usize::from) {
            let calls = std::mem::take(&mut scratch.calls[topic]);
            let Followed { presence, share } = self.followed[topic];
            row[presence] += 1.0;
            share.into_iter().for_each(|share| row[share] += f64::from(calls) * each);
        }
    }

    fn count_topics(&self, position: usize, has_failed: bool, scratch: &mut RowScratch) {
        let RowScratch { buffers, remembered, calls, met } = scratch;
        let Some(key) = self.reader.key(position, buffers) else { return };
        let known = |kind: Kind, name: &[u8]| self.by_key.get(&kind.key(name)).copied();
        let mut count = |topic: u16| {
            met.extend((calls[usize::from(topic)] == 0).then_some(topic));
            calls[usize::from(topic)] += 1;
        };
        remembered.resize_with(REMEMBERED, Default::default);
        let (whose, topics) = &mut remembered[key as usize % REMEMBERED];
        if whose.replace(key) != Some(key) {
            topics.clear();
            self.reader.programs(position, buffers, |kind, name| {
                topics.extend(known(kind, name).filter(|topic| !topics.contains(topic)));
            });
        }
        topics.iter().copied().for_each(&mut count);
        if has_failed {
            self.reader.error(position, buffers, |it, name| known(it, name).map_or((), count));
        }
    }
}

fn busiest_states(view: &View, sample: &[u32]) -> Vec<usize> {
    let mut steps = vec![0_u64; view.states().len()];
    let runs = sample.iter().filter_map(|&at| view.run(at as usize));
    runs.flat_map(|run| run.states()).for_each(|&state| steps[usize::from(state)] += 1);
    let mut codes: Vec<_> = (0..steps.len()).filter(|&code| steps[code] > 0).collect();
    codes.sort_by_key(|&code| Reverse(steps[code]));
    codes.truncate(MOST_STATES);
    codes
}
