//! Reads arms and tasks off the folders of an experiment, such as `ARM/TASK/run1`.

use std::collections::BTreeSet;
use std::hash::Hash;
use std::path::is_separator;

use hashbrown::{HashMap, HashSet};
use markov_traces::own_part;

use crate::folder_names::{Says, above_history, split_last};

/// A folder with more sessions than this, which are not numbered as attempts, is a collection.
const MOST_ATTEMPTS: usize = 20;
/// Any two folders of a benchmark's runs may have a task or two in common.
const FEWEST_STATED_TASKS: usize = 3;

/// One run.
pub struct Placed<'a> {
    pub file: &'a str,
    pub format: &'a str,
    /// Numbers the `NAME=` that it was given under.
    pub source: usize,
    pub variant: &'a str,
    pub task: Option<&'a str>,
    pub is_judged: bool,
}

pub struct FolderLevels<'a> {
    runs: &'a [Placed<'a>],
    /// Each run's, as a position in `arm_names`.
    arms: Vec<usize>,
    /// The first folders at which the paths differ. Empty names stand for sources.
    arm_names: Vec<&'a str>,
    /// Each run's folders below its arm's.
    below: Vec<&'a str>,
}

/// Whether a key has been seen with more than one value.
struct Spread<K, V>(HashMap<K, (V, bool)>);

impl<K: Hash + Eq, V: PartialEq + Copy> Spread<K, V> {
    fn of(pairs: impl Iterator<Item = (K, V)>) -> Self {
        let mut seen = HashMap::new();
        for (key, value) in pairs {
            let (first, is_spread) = seen.entry(key).or_insert((value, false));
            *is_spread |= *first != value;
        }
        Self(seen)
    }

    fn has(&self, key: &K) -> bool {
        self.0.get(key).is_some_and(|it| it.1)
    }

    fn count(&self) -> usize {
        self.0.values().filter(|it| it.1).count()
    }
}

impl<'a> FolderLevels<'a> {
    /// `None` unless the runs lie in several arms.
    pub fn of(runs: &'a [Placed<'a>]) -> Option<Self> {
        let folder = |run: &Placed<'a>| above_history(split_last(run.file).0, run.format);
        let folders: Vec<_> = runs.iter().map(folder).collect();
        let mut common = *folders.first()?;
        for folder in &folders {
            let is_inside = |top| {
                folder
                    .strip_prefix(top)
                    .is_some_and(|it: &str| it.is_empty() || it.starts_with(is_separator))
            };
            while !common.is_empty() && !is_inside(common) {
                common = split_last(common).0;
            }
        }
        let has_sources = runs.iter().any(|run| run.source != runs[0].source);
        let (mut known, mut arm_names, mut arms, mut below) =
            (HashMap::new(), vec![], vec![], vec![]);
        for (run, folder) in runs.iter().zip(folders) {
            let rest = folder[common.len()..].trim_start_matches(is_separator);
            let (arm, rest) = if has_sources {
                ("", rest)
            } else {
                rest.split_once(is_separator).unwrap_or((rest, ""))
            };
            arms.push(*known.entry((run.source, arm)).or_insert_with(|| {
                arm_names.push(arm);
                arm_names.len() - 1
            }));
            below.push(rest);
        }
        (arm_names.len() > 1).then_some(Self { runs, arms, arm_names, below })
    }

    /// For each run, the names of its folders at the levels that repeat across arms. Empty if no
    /// level does.
    pub fn tasks(&self) -> Vec<Option<String>> {
        let names = self.telling_names();
        let at = |level: usize| {
            names.iter().zip(0..).filter_map(move |(it, run)| Some((*it.get(level)?, run)))
        };
        let mostly = |count: usize| 2 * count >= self.runs.len();
        let repeats = |&level: &usize| {
            let across_arms = Spread::of(at(level).map(|(name, run)| (name, self.arms[run])));
            // In `TASK/MODEL`, each variant has only one of the names.
            let in_variants =
                Spread::of(at(level).map(|(name, run)| (self.runs[run].variant, name)));
            across_arms.count() > 1
                && in_variants.count() > 0
                && mostly(at(level).filter(|(name, _)| across_arms.has(name)).count())
        };
        let depth = names.iter().map(Vec::len).max().unwrap_or(0);
        let are = |level: usize, kind| {
            2 * at(level).filter(|it| Says::of(it.0) == kind).count() > at(level).count()
        };
        let levels = (0..depth).filter(repeats).filter(|&level| !are(level, Says::Role));
        let (numbered, mut levels): (Vec<_>, Vec<_>) =
            levels.partition(|&it| are(it, Says::Number));
        // Numbers are tasks above `run1`, or where nothing else is and the runs are judged.
        let has_repeat =
            |below: &&&str| below.split(is_separator).any(|it| Says::of(it) == Says::Repeat);
        if !numbered.is_empty() && mostly(self.below.iter().filter(has_repeat).count()) {
            levels.extend(numbered);
            levels.sort_unstable();
        } else if levels.is_empty() && mostly(self.runs.iter().filter(|it| it.is_judged).count()) {
            levels.extend(numbered.first());
        }
        if levels.is_empty() || self.holds_collections() {
            return Vec::new();
        }
        let task = |names: &Vec<&str>| {
            let parts: Vec<_> =
                levels.iter().filter_map(|&level| names.get(level).copied()).collect();
            (!parts.is_empty()).then(|| parts.join("/"))
        };
        names.iter().map(task).collect()
    }

    /// Each run's folders that could name a task, and that tell some arm's runs apart.
    fn telling_names(&self) -> Vec<Vec<&'a str>> {
        let (mut counts, mut sizes) = (HashMap::<_, usize>::new(), vec![0; self.arm_names.len()]);
        let mut says = HashMap::new();
        let mut all = Vec::with_capacity(self.below.len());
        for (&below, &arm) in self.below.iter().zip(&self.arms) {
            let mut names: Vec<_> = below.split(is_separator).collect();
            names.retain(|&it| {
                !matches!(
                    says.entry(it).or_insert_with(|| Says::of(it)),
                    Says::Repeat | Says::Nothing
                )
            });
            for (at, &name) in names.iter().enumerate() {
                *counts.entry((arm, name)).or_default() +=
                    usize::from(!names[..at].contains(&name));
            }
            sizes[arm] += 1;
            all.push(names);
        }
        let telling = counts.into_iter().filter(|&((arm, _), count)| count < sizes[arm]);
        let telling: HashSet<_> = telling.map(|((_, name), _)| name).collect();
        all.iter_mut().for_each(|names| names.retain(|name| telling.contains(name)));
        all
    }

    /// Whether most runs share their folder with other work, and not with other attempts.
    fn holds_collections(&self) -> bool {
        let mut sizes = HashMap::<_, usize>::new();
        let place = |run: usize| (self.arms[run], self.below[run]);
        (0..self.runs.len()).for_each(|run| *sizes.entry(place(run)).or_default() += 1);
        let name = |run: usize| own_part(split_last(self.runs[run].file).1);
        let is_attempt = |run| matches!(Says::of(name(run)), Says::Repeat | Says::Number);
        let crowded: Vec<_> = (0..self.runs.len())
            .filter(|&run| sizes[&place(run)] > 1 && !is_attempt(run))
            .collect();
        // A name that each arm has once is that of a task itself.
        let in_arms = Spread::of(crowded.iter().map(|&run| (name(run), self.arms[run])));
        let in_folders =
            Spread::of(crowded.iter().map(|&run| ((self.arms[run], name(run)), self.below[run])));
        let is_collected = |&&run: &&usize| {
            sizes[&place(run)] > MOST_ATTEMPTS
                || in_arms.has(&name(run)) && !in_folders.has(&(self.arms[run], name(run)))
        };
        2 * crowded.iter().filter(is_collected).count() > self.runs.len()
    }

    /// The folders in which one variant ran much the same tasks. `found` are [`Self::tasks`].
    pub fn pooled_arms(&self, found: &[Option<String>]) -> BTreeSet<&'a str> {
        // `old` and `v2` say nothing of a task, but are arms.
        let is_arm = |name: &str| match Says::of(name) {
            Says::Name => true,
            Says::Role => !own_part(name).is_empty(),
            Says::Number => name.starts_with(['v', 'V']),
            Says::Repeat | Says::Nothing => false,
        };
        let are_arms: Vec<_> = self.arm_names.iter().map(|name| is_arm(name)).collect();
        let keys = || {
            (0..self.runs.len()).filter(|&run| are_arms[self.arms[run]]).filter_map(|run| {
                let task = found.get(run).and_then(Option::as_deref).or(self.runs[run].task)?;
                Some(((self.runs[run].variant, task), self.arms[run]))
            })
        };
        let shared = Spread::of(keys());
        let mut by_arm = vec![(0, 0); self.arm_names.len()];
        for (key, arm) in keys() {
            by_arm[arm] = (by_arm[arm].0 + usize::from(shared.has(&key)), by_arm[arm].1 + 1);
        }
        let pooled = by_arm
            .iter()
            .zip(&self.arm_names)
            .filter(|((shared, all), _)| *shared > 0 && 2 * shared >= *all);
        let pooled: BTreeSet<_> = pooled.map(|(_, &name)| name).collect();
        let fewest = if found.is_empty() { FEWEST_STATED_TASKS } else { 2 };
        if pooled.len() > 1 && shared.count() >= fewest { pooled } else { BTreeSet::new() }
    }
}
