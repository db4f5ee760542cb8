//! Spending that a change could avoid, gathered by what it is about.

use std::collections::BTreeMap;

use markov_base::{Result, Workers};
use markov_tables::text_column::TextColumn;

use super::cases::{Case, Finder, WasteKind};
use crate::ledger::Ledger;
use crate::view::View;

const RUNS_A_TASK: usize = 64;
const MOST_EXAMPLES: usize = 3;
/// A file that is read in bulk less often than this counts towards the program that read it.
const FEWEST_READS: usize = 3;

pub struct Waste {
    pub kind: WasteKind,
    /// A path or a program; empty for the cache.
    pub subject: String,
    pub cases: u64,
    pub runs: u64,
    pub tokens: f64,
    pub usd: f64,
    pub saving_usd: f64,
    /// The dearest case of each of the runs that have the dearest.
    pub examples: Vec<Case>,
}

pub struct Wastes {
    pub found: Vec<Waste>,
    /// What keeping every cache write for an hour would have saved in all; it may be negative.
    pub hour_cache_saving_usd: f64,
}

impl View {
    /// `projects` has each run's working folder, by row.
    pub fn waste(
        &self,
        ledger: &Ledger,
        projects: Option<&TextColumn>,
        workers: &Workers<'_>,
    ) -> Result<Wastes> {
        let count = self.rows().len();
        let is_itemised = self.runs().any(|run| !ledger.runs[run.row()].steps.is_empty());
        let programs = if is_itemised { self.programs(workers)? } else { None };
        let tasks = workers.map((0..count).step_by(RUNS_A_TASK), |first| {
            let mut finder = Finder::new(self, ledger, programs);
            for run in self.runs_in(first..count.min(first + RUNS_A_TASK)) {
                finder.search(run, projects.and_then(|it| it.string(run.row())).as_deref());
            }
            Ok((finder.cases, finder.hour_cache_saving_usd))
        })?;
        let hour_cache_saving_usd = tasks.iter().map(|task| task.1).sum();
        let cases: Vec<_> = tasks.into_iter().flat_map(|task| task.0).collect();
        let mut reads = BTreeMap::<_, usize>::new();
        for file in cases.iter().filter_map(Case::file) {
            *reads.entry(file).or_default() += 1;
        }
        let mut gathered = BTreeMap::<_, Vec<&Case>>::new();
        for case in &cases {
            let about = match case.file().filter(|file| reads[file] >= FEWEST_READS) {
                Some((project, path)) => (WasteKind::RepeatedRead, path, project),
                None => (case.kind, case.program.as_str(), ""),
            };
            gathered.entry(about).or_default().push(case);
        }
        let found =
            gathered.into_iter().map(|((kind, subject, _), cases)| summed(kind, subject, &cases));
        Ok(Wastes { found: found.collect(), hour_cache_saving_usd })
    }
}

/// The cases are in the order of the runs.
fn summed(kind: WasteKind, subject: &str, cases: &[&Case]) -> Waste {
    let sum = |figure: fn(&Case) -> f64| cases.iter().map(|&case| figure(case)).sum();
    let of_runs = cases.chunk_by(|a, b| a.row == b.row);
    let dearest = of_runs.filter_map(|own| own.iter().max_by(|a, b| a.usd.total_cmp(&b.usd)));
    let mut dearest: Vec<_> = dearest.copied().collect();
    dearest.sort_by(|a, b| b.usd.total_cmp(&a.usd));
    Waste {
        kind,
        subject: subject.to_owned(),
        cases: cases.len() as u64,
        runs: dearest.len() as u64,
        tokens: sum(|case| case.tokens),
        usd: sum(|case| case.usd),
        saving_usd: sum(|case| case.saving_usd),
        examples: dearest.into_iter().take(MOST_EXAMPLES).cloned().collect(),
    }
}
