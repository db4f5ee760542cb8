//! Each series by day, and the days on which it changed.

use markov_base::{Result, Workers};

use super::columns::{Columns, Measure, RowScratch, Track};
use super::search::{Chance, Grid, comparisons};
use super::sums::{RunningSums, Scorer};
use crate::view::View;

/// Days that score within this of the best are a 95% set for the day of a change (Siegmund 1988).
const PLAUSIBLE: f64 = 7.35;
/// A change takes the day of a stronger one, if that scores within this of its own best.
const AS_GOOD: f64 = 4.0;
/// Noise lets a cut within a day beat the true start of a day by this much once in twenty times.
const WITHIN_A_DAY: f64 = 6.0;

pub struct Trend {
    pub series: Vec<Series>,
    /// The strongest first.
    pub changes: Vec<Change>,
}

pub struct Series {
    pub kind: &'static str,
    pub subject: String,
    pub unit: &'static str,
    /// By day: the runs that have a value, and the sum of their values.
    pub runs: Vec<f64>,
    pub sums: Vec<f64>,
    /// If it changed, its value in each run of the sample; NaN where there is none.
    pub sampled: Vec<f64>,
}

/// Days are numbered among those that have runs. `day` is the one on which the new level began.
pub struct Change {
    pub series: usize,
    pub day: usize,
    pub earliest: usize,
    pub latest: usize,
    pub p_adjusted: f64,
    score: f64,
    as_good: Vec<usize>,
}

struct Search<'a> {
    days: &'a [usize],
    /// The cuts, as positions of runs.
    cuts: Vec<usize>,
    edges: &'a [usize],
    sums: &'a RunningSums,
    chance: Chance,
    level: f64,
}

impl View {
    /// The view's runs are in order of time. `days` are the positions of each day's first run, and
    /// then the number of runs. Were the runs shuffled, the chance of any change would be `level`.
    pub fn trend(
        &self,
        days: &[usize],
        measures: &[Measure<'_>],
        sample: &[u32],
        (level, seed): (f64, u64),
        workers: &Workers<'_>,
    ) -> Result<Trend> {
        let (columns, grid) = (Columns::choose(self, measures, sample, workers)?, Grid::new(days));
        let sums = RunningSums::new(&columns, [days, &grid.edges].concat(), workers)?;
        let blocks: Vec<_> = grid.edges.windows(2).map(|it| sums.between(it[0], it[1])).collect();
        let scorers = columns.tracks.iter().map(|track| Scorer::new(track, &blocks));
        let (varying, scorers): (Vec<_>, Vec<_>) =
            scorers.enumerate().filter_map(|(at, scorer)| Some((at, scorer?))).unzip();
        let chance = Chance::new(&blocks, &grid.cuts, &scorers, (level, seed), workers)?;
        let cuts = grid.cuts.iter().map(|&cut| grid.edges[cut]).collect();
        let search = Search { days, cuts, edges: &grid.edges, sums: &sums, chance, level };
        let found = workers.map(varying.into_iter().zip(scorers), |it| Ok(search.changes(it)))?;
        let changes = on_shared_days(found.into_iter().flatten().collect());
        let mut series: Vec<_> = columns.tracks.iter().map(|it| by_day(it, days, &sums)).collect();
        add_sampled(&mut series, &changes, &columns, sample, workers)?;
        Ok(Trend { series, changes })
    }
}

impl Search<'_> {
    fn score(&self, scorer: Scorer, positions: [usize; 3]) -> f64 {
        scorer.score(positions.map(|at| self.sums.before(at)), 0.0)
    }

    /// Adds the best comparison between two cuts if it is beyond chance, and so on each side of it.
    fn divide(&self, scorer: Scorer, first: usize, last: usize, found: &mut Vec<[usize; 3]>) {
        let positions = |points: [usize; 3]| points.map(|at| self.cuts[at]);
        let scored = comparisons(first, last).map(|it| (self.score(scorer, positions(it)), it));
        let best = scored.max_by(|a, b| a.0.total_cmp(&b.0));
        if let Some((_, points)) = best.filter(|it| self.chance.p_value(it.0) <= self.level) {
            self.divide(scorer, first, points[1], found);
            found.push(positions(points));
            self.divide(scorer, points[1], last, found);
        }
    }

    /// The day that holds the best cut between any two blocks, if that scores above `floor`.
    fn day_of_cut(&self, scorer: Scorer, [start, end]: [usize; 2], floor: f64) -> Option<usize> {
        let inside = self.edges.iter().filter(|&&cut| start < cut && cut < end);
        let scored = inside.map(|&cut| (self.score(scorer, [start, cut, end]), cut));
        let (_, cut) = scored.filter(|it| it.0 > floor).max_by(|a, b| a.0.total_cmp(&b.0))?;
        Some(self.days.partition_point(|&first| first <= cut) - 1)
    }

    /// How many times more the days vary around their side's level than independent runs would.
    /// Reruns of a task, or a day's work on one thing, share their errors, and so say less about a
    /// date than their number suggests. The day of the change may hold both levels, and is left out.
    fn clustering(&self, scorer: Scorer, [start, end]: [usize; 2], day: usize) -> f64 {
        let sums = |ends: [usize; 2]| ends.map(|at| self.sums.before(at));
        let sides = [[start, self.days[day]], [self.days[day + 1].min(end), end]];
        let misfits = sides.into_iter().flat_map(|side| {
            let days = self.days.windows(2).filter(move |it| side[0] <= it[0] && it[1] <= side[1]);
            days.filter_map(move |it| scorer.misfit(sums([it[0], it[1]]), sums(side)))
        });
        let (total, days) = misfits.fold((0.0, 0.0_f64), |sum, it| (sum.0 + it, sum.1 + 1.0));
        (total / days.max(1.0)).max(1.0)
    }

    /// Each is dated to the day, and must still stand out between its neighbours.
    fn changes(&self, (series, scorer): (usize, Scorer)) -> Vec<Change> {
        let (mut found, mut changes) = (Vec::new(), Vec::<Change>::new());
        self.divide(scorer, 0, self.cuts.len() - 1, &mut found);
        for (at, &[start, _, end]) in found.iter().enumerate() {
            let start = changes.last().map_or(start, |last| start.max(self.days[last.day]));
            let end = found.get(at + 1).map_or(end, |next| end.min(next[1]));
            let inside = self.days.iter().enumerate().filter(|it| start < *it.1 && *it.1 < end);
            let scores: Vec<_> =
                inside.map(|(day, &cut)| (day, self.score(scorer, [start, cut, end]))).collect();
            let Some(&(day, score)) = scores.iter().max_by(|a, b| a.1.total_cmp(&b.1)) else {
                continue;
            };
            let finer = self.day_of_cut(scorer, [start, end], score + WITHIN_A_DAY);
            let finer = finer.filter(|day| scores.iter().any(|it| it.0 == *day));
            let day = finer.unwrap_or(day);
            let within = |gap| scores.iter().filter(move |it| score - it.1 <= gap).map(|it| it.0);
            let (earliest, latest) = within(PLAUSIBLE * self.clustering(scorer, [start, end], day))
                .fold((day, day), |span, it| (span.0.min(it), span.1.max(it)));
            let as_good = within(AS_GOOD).filter(|_| finer.is_none()).collect();
            let p_adjusted = self.chance.p_value(score);
            if p_adjusted <= self.level {
                changes.push(Change { series, day, earliest, latest, p_adjusted, score, as_good });
            }
        }
        changes
    }
}

/// One event moves many series, and noise would give each a day of its own.
fn on_shared_days(mut changes: Vec<Change>) -> Vec<Change> {
    changes.sort_by(|a, b| b.score.total_cmp(&a.score));
    for at in 0..changes.len() {
        let Change { series, as_good, .. } = &changes[at];
        let is_free = |day| !changes.iter().any(|it| (it.series, it.day) == (*series, day));
        let mut stronger = changes[..at].iter().map(|it| it.day);
        let own = changes[at].day;
        let shared = stronger.find(|&day| day == own || as_good.contains(&day) && is_free(day));
        changes[at].day = shared.unwrap_or(own);
    }
    changes
}

fn by_day(track: &Track, days: &[usize], sums: &RunningSums) -> Series {
    let daily = |column: usize| {
        days.windows(2).map(|it| sums.before(it[1])[column] - sums.before(it[0])[column]).collect()
    };
    Series {
        kind: track.kind,
        subject: track.subject.clone(),
        unit: track.unit,
        runs: daily(track.basis),
        sums: daily(track.shown),
        sampled: Vec::new(),
    }
}

fn add_sampled(
    series: &mut [Series],
    changes: &[Change],
    columns: &Columns<'_>,
    sample: &[u32],
    workers: &Workers<'_>,
) -> Result<()> {
    let mut changed: Vec<_> = changes.iter().map(|change| change.series).collect();
    changed.sort_unstable();
    changed.dedup();
    let values = |scratch: &mut RowScratch, &run: &u32| {
        let mut row = vec![0.0; columns.width];
        columns.add(run as usize, &mut row, scratch);
        let tracks = changed.iter().map(|&at| &columns.tracks[at]);
        Ok(Vec::from_iter(tracks.map(|track| row[track.shown] / row[track.basis])))
    };
    let runs = if changed.is_empty() { &[] } else { sample };
    for of_run in workers.map_with(runs, RowScratch::default, values)?.0 {
        changed.iter().zip(of_run).for_each(|(&at, value)| series[at].sampled.push(value));
    }
    Ok(())
}
