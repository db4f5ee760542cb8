//! One transcript that lies in several variants.
//!
//! Equal calls alone prove little, since two runs of an easy task may well do the same. The shorter
//! the runs are, the more else must agree.

use std::cell::LazyCell;

use hashbrown::{HashMap, HashSet};
use markov_archive::{Archive, Column};
use markov_base::{Result, Workers};

use crate::view::{RunRef, View};

/// Distinct calls that it takes where only the calls agree, and where a stamp does but no id.
const CALLS_ALONE: usize = 15;
const CALLS_WITH_STAMP: usize = 4;

/// What two tries would not share: when a run started, its tokens and its cost.
type Stamp = (Option<i64>, [Option<u64>; 3]);
const NO_STAMP: Stamp = (None, [None; 3]);

impl View {
    /// The positions of the runs that share each such transcript.
    pub fn duplicates(&self, workers: &Workers<'_>) -> Result<Vec<Vec<u32>>> {
        let archive = self.archive();
        if self.variants().len() < 2 || !self.has_inputs() {
            return Ok(Vec::new());
        }
        let runs = Transcripts { view: self, archive };
        let alike = runs.with_equal_calls(workers)?;
        if alike.is_empty() {
            return Ok(alike);
        }
        let starts = archive.stated_times("started_at");
        let times = LazyCell::new(|| self.details().and_then(|details| details.times()));
        // The times of events cost a pass over all of them, which the shortest runs are not worth.
        let is_timed = alike.iter().any(|group| {
            let ids: HashSet<_> = group.iter().map(|&at| runs.id(at)).collect();
            runs.distinct_calls(group[0]) >= CALLS_WITH_STAMP - usize::from(ids.len() < group.len())
        });
        let stamp = |run: RunRef<'_>| -> Stamp {
            let of_call = || *(*times)?.get(run.span())?.first()?;
            let start = starts.as_ref().and_then(|starts| starts[run.row()]);
            let amounts =
                [Column::InputTokens, Column::OutputTokens, Column::CostUsd].map(|column| {
                    let amount = archive.runs.numbers(column)[run.row()];
                    (amount > 0.0).then(|| amount.to_bits())
                });
            (start.or_else(|| is_timed.then(of_call)?), amounts)
        };

        let mut suspects = Vec::new();
        for mut group in alike {
            group.sort_by_cached_key(|&at| stamp(runs.at(at)));
            let stamped = group.chunk_by(|&a, &b| stamp(runs.at(a)) == stamp(runs.at(b)));
            let stamped = stamped.filter(|twins| runs.variants_of(twins) > 1);
            suspects.extend(stamped.map(|twins| (stamp(runs.at(twins[0])), twins.to_vec())));
        }
        let mut bearers: HashMap<Stamp, usize> = suspects.iter().map(|it| (it.0, 0)).collect();
        bearers.remove(&NO_STAMP);
        for run in self.runs().take(if bearers.is_empty() { 0 } else { usize::MAX }) {
            bearers.get_mut(&stamp(run)).into_iter().for_each(|count| *count += 1);
        }
        // A stamp that other runs have too is a placeholder.
        suspects.retain(|(stamp, twins)| {
            runs.are_copies(twins, bearers.get(stamp) == Some(&twins.len()))
        });
        Ok(suspects.into_iter().map(|(_, twins)| twins).collect())
    }
}

struct Transcripts<'a> {
    view: &'a View,
    archive: &'a Archive,
}

impl<'a> Transcripts<'a> {
    fn at(&self, position: u32) -> RunRef<'a> {
        self.view.run(position as usize).expect("a position in the view")
    }

    /// The hashes of its calls, and of their outputs if there are any.
    fn of(&self, position: u32) -> [&'a [u32]; 2] {
        let (events, span) = (&self.archive.events, self.at(position).span());
        [&events.calls, &events.outputs].map(|hashes| hashes.get(span.clone()).unwrap_or_default())
    }

    fn id(&self, position: u32) -> &'a [u8] {
        self.archive.runs.ids.get(self.at(position).row())
    }

    fn distinct_calls(&self, position: u32) -> usize {
        self.of(position)[0].iter().collect::<HashSet<_>>().len()
    }

    fn variants_of(&self, runs: &[u32]) -> usize {
        runs.iter().map(|&at| self.at(at).variant()).collect::<HashSet<_>>().len()
    }

    /// Groups that reach across variants. A few calls of each run tell nearly all runs apart.
    fn with_equal_calls(&self, workers: &Workers<'_>) -> Result<Vec<Vec<u32>>> {
        let calls = &self.archive.events.calls;
        let sketches = self.view.of_each_run(workers, |run| sketch(&calls[run.span()]))?;
        let known = sketches.into_iter().zip(0u64..).filter(|&(sketch, _)| sketch != 0);
        let mut keys = Vec::from_iter(known.map(|(sketch, at)| (u64::from(sketch) << 32) | at));
        keys.sort_unstable();
        let mut groups = Vec::new();
        for keys in keys.chunk_by(|a, b| a >> 32 == b >> 32).filter(|keys| keys.len() > 1) {
            let mut runs = Vec::from_iter(keys.iter().map(|&key| key as u32));
            runs.sort_by_key(|&at| self.of(at));
            let equal = runs.chunk_by(|&a, &b| self.of(a) == self.of(b));
            let shared = equal.filter(|runs| runs.len() > 1 && self.variants_of(runs) > 1);
            groups.extend(shared.map(<[u32]>::to_vec));
        }
        Ok(groups)
    }

    fn are_copies(&self, twins: &[u32], has_own_stamp: bool) -> bool {
        let distinct = self.distinct_calls(twins[0]);
        if has_own_stamp {
            return distinct >= CALLS_WITH_STAMP
                || twins.iter().all(|&at| self.id(at) == self.id(twins[0]));
        }
        // What one variant does twice is what the task leads to.
        distinct >= CALLS_ALONE && self.variants_of(twins) == twins.len()
    }
}

/// Zero for a run without calls, or with one that is unknown.
fn sketch(calls: &[u32]) -> u32 {
    let Some(last) = calls.len().checked_sub(1) else { return 0 };
    let picked = [calls[0], calls[last / 2], calls[last.saturating_sub(1)], calls[last]];
    let mix = |sum: u64, &call: &u32| (sum ^ u64::from(call)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    if picked.contains(&0) { 0 } else { (picked.iter().fold(last as u64, mix) >> 32) as u32 | 1 }
}
