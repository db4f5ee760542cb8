//! The first pass: how each program fares, and which errors may be common.

use std::cmp::Reverse;
use std::ops::Range;

use hashbrown::HashMap;
use markov_archive::flags;
use markov_base::{Result, Workers};
use markov_calls::Outcome;
use serde::Serialize;

use super::calls::Calls;
use super::episode::FEWEST_RUNS;
use crate::loops::role;

const MOST_TOOLS: usize = 1000;
/// Errors are counted by bucket, so that memory does not grow with the number of different ones.
const BUCKETS: usize = 1 << 16;
const MOST_BUCKETS: usize = 256;

#[derive(Clone, Copy, Default, Serialize)]
pub struct Tally {
    pub calls: u64,
    pub runs: u64,
    pub failed: u64,
    pub empty: u64,
    pub refused: u64,
    /// The failed ones that are checks, and those that are changes.
    #[serde(skip)]
    pub failed_checks: u64,
    #[serde(skip)]
    pub failed_changes: u64,
}

impl Tally {
    fn add(&mut self, other: &Self) {
        self.calls += other.calls;
        self.runs += other.runs;
        self.failed += other.failed;
        self.empty += other.empty;
        self.refused += other.refused;
        self.failed_checks += other.failed_checks;
        self.failed_changes += other.failed_changes;
    }

    pub fn succeeded(&self) -> u64 {
        self.calls - self.failed - self.empty - self.refused
    }
}

#[derive(Serialize)]
pub struct ToolUse {
    program: String,
    #[serde(flatten)]
    tally: Tally,
}

pub struct Census {
    /// Each with its code, the busiest first.
    pub programs: Vec<(u32, Tally)>,
    pooled: Option<(u32, Tally)>,
    /// By bucket; empty if no call has a signature.
    is_common: Vec<bool>,
}

/// One thread's counts.
struct Sums {
    /// By code: the program's calls, its runs, and one past the latest of them.
    uses: Vec<[u32; 3]>,
    /// The other counts, of the programs that have any.
    mishaps: HashMap<u32, Tally>,
    /// The runs in each bucket, and one past the latest of them.
    buckets: Vec<[u32; 2]>,
}

impl Sums {
    #[inline]
    fn add(&mut self, calls: &Calls<'_>, run: usize, span: Range<usize>) {
        for &program in calls.programs(span.clone()) {
            let [count, runs, latest] = &mut self.uses[program as usize];
            *count += 1;
            *runs += u32::from(std::mem::replace(latest, run as u32 + 1) != run as u32 + 1);
        }
        if calls.may_be_amiss(span.clone()) {
            span.filter(|&at| calls.is_amiss(at)).for_each(|at| self.add_mishap(calls, run, at));
        }
    }

    fn tallies(&self) -> impl Iterator<Item = (u32, Tally)> {
        (0..).zip(&self.uses).filter(|(_, uses)| uses[0] > 0).map(|(program, &[calls, runs, _])| {
            let mishaps = self.mishaps.get(&program).copied().unwrap_or_default();
            (program, Tally { calls: calls.into(), runs: runs.into(), ..mishaps })
        })
    }

    fn add_mishap(&mut self, calls: &Calls<'_>, run: usize, at: usize) {
        let tally = self.mishaps.entry(calls.program(at)).or_default();
        let outcome = calls.outcome(at);
        let is_excused = outcome.is_none() && calls.has_flag(at, flags::EXCUSED);
        tally.refused += u64::from(outcome == Some(Outcome::Refused) || is_excused);
        tally.empty += u64::from(calls.is_empty(at));
        if calls.has_failed(at) {
            tally.failed += 1;
            tally.failed_checks += u64::from(calls.has_role(at, role::CHECK));
            tally.failed_changes += u64::from(calls.is_edit(at));
            if calls.signature(at) != 0 {
                let [runs, latest] = &mut self.buckets[calls.signature(at) as usize % BUCKETS];
                *runs += u32::from(std::mem::replace(latest, run as u32 + 1) != run as u32 + 1);
            }
        }
    }
}

impl Census {
    pub fn of(calls: &Calls<'_>, workers: &Workers<'_>) -> Result<Self> {
        let buckets = if calls.has_signatures() { BUCKETS } else { 0 };
        let start = || Sums {
            uses: vec![[0; 3]; calls.program_names.len()],
            mishaps: HashMap::new(),
            buckets: vec![[0; 2]; buckets],
        };
        let (_, sums) = workers.map_with(calls.view.parts(), start, |sums, part| {
            calls.spans(part).for_each(|(run, span)| sums.add(calls, run, span));
            Ok(())
        })?;

        let mut programs = HashMap::<u32, Tally>::new();
        for (program, tally) in sums.iter().flat_map(Sums::tallies).filter(|it| it.0 != 0) {
            programs.entry(program).or_default().add(&tally);
        }
        let pooled = calls.pooled.and_then(|code| programs.remove_entry(&code));
        let mut programs: Vec<_> = programs.into_iter().collect();
        programs.sort_unstable_by_key(|(program, tally)| (Reverse(tally.calls), *program));
        programs.truncate(MOST_TOOLS);

        let runs_in = |bucket: usize| sums.iter().map(|it| it.buckets[bucket][0] as usize).sum();
        let counted = (0..buckets).map(|bucket| (Reverse(runs_in(bucket)), bucket));
        let mut common: Vec<_> = counted.filter(|it| it.0 <= Reverse(FEWEST_RUNS)).collect();
        common.sort_unstable();
        let mut is_common = vec![false; buckets];
        common.iter().take(MOST_BUCKETS).for_each(|it| is_common[it.1] = true);
        Ok(Self { programs, pooled, is_common })
    }

    #[inline]
    pub fn may_recur(&self, signature: u32) -> bool {
        signature != 0 && self.is_common[signature as usize % BUCKETS]
    }

    pub fn table(&self, calls: &Calls<'_>) -> Vec<ToolUse> {
        let row = |&(program, tally)| ToolUse { program: calls.name(program), tally };
        self.programs.iter().chain(&self.pooled).map(row).collect()
    }
}
