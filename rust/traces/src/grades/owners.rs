//! Which run a small file is about, going by its name and its folder.

use std::borrow::Cow;
use std::path::Path;

use hashbrown::{HashMap, HashSet};

use crate::file_name::{folder, stem, uncompressed};
use crate::name_words::{GRADE_WORDS, TRACE_WORDS, has_word, is_among, own_part};
use crate::run::Run;

/// Of files that set a run up, or record a part of it.
#[rustfmt::skip]
const SETUP_WORDS: &[&str] = &[
    "config", "configs", "configuration", "cfg", "conf", "settings", "options", "params",
    "parameters", "args", "hparams", "schema", "manifest", "lock", "package", "rubric", "criteria",
    "thresholds", "expected", "prompt", "request", "input", "inputs", "tool", "tools",
];
/// Without a word of judgement, these describe the task or are tables.
const OTHER_NAMES: &[&str] = &["task", "problem", "spec", "runs", "events"];

/// A JSON file that is no trace.
pub struct Name<'a> {
    pub folder: &'a Path,
    whole: Cow<'a, str>,
    stem: String,
}

impl<'a> Name<'a> {
    pub fn of(file: &'a Path) -> Option<Self> {
        let is_json = uncompressed(file).extension()?.eq_ignore_ascii_case("json");
        let whole = file.file_name()?.to_string_lossy();
        let is_wanted = is_json && !whole.starts_with('.');
        is_wanted.then(|| Self { folder: folder(file), stem: stem(file), whole })
    }

    /// With a star for the part that is a run's name.
    pub fn pattern(&self) -> String {
        match own_part(&self.stem) {
            "" => self.whole.to_string(),
            own => self.whole.replacen(own, "*", 1),
        }
    }

    /// What says its role, and how to show it among others of its kind.
    pub fn role(&self, is_named_after_trace: bool) -> String {
        if is_named_after_trace { self.pattern() } else { self.whole.to_string() }
    }
}

/// Whether a file of this role is a judgement by its name. `None` if it cannot be one.
pub fn is_judgement(role: &str) -> Option<bool> {
    let is_graded = has_word(role, GRADE_WORDS);
    let is_transcript = has_word(role, &["judge", "grader"]) && has_word(role, TRACE_WORDS);
    let is_other = is_among(role.split('.').next().unwrap_or_default(), OTHER_NAMES) && !is_graded;
    (!has_word(role, SETUP_WORDS) && !is_transcript && !is_other).then_some(is_graded)
}

/// The trace's folder and, while that is only called `logs` or the like, the one above it.
pub fn homes(trace: &Path) -> impl Iterator<Item = &Path> {
    let above = |home: &&Path| {
        own_part(home.file_name().and_then(|it| it.to_str()).unwrap_or("?")).is_empty()
    };
    std::iter::successors(Some(folder(trace)), move |home| home.parent().filter(|_| above(home)))
        .take(3)
}

pub enum Owner {
    /// The file is named after this run's trace.
    Namesake(usize),
    /// This is the only run in the file's folder.
    Neighbour(usize),
    /// Several traces lie beside it.
    Several,
    /// It lies above runs, as a summary does.
    Above,
    Missing,
}

pub struct Owners<'a> {
    runs: &'a [Run],
    /// Positions of the runs, in the order of their paths.
    order: Vec<usize>,
    /// By folder, and by the trace's stem or its own part. `None` where several have that.
    by_stem: HashMap<(&'a Path, String), Option<usize>>,
    by_own_part: HashMap<(&'a Path, String), Option<usize>>,
    direct: HashMap<&'a Path, usize>,
}

impl<'a> Owners<'a> {
    /// Knows only of the `folders` that hold a file to ask about.
    pub fn new(runs: &'a [Run], folders: &HashSet<&Path>) -> Self {
        let mut order: Vec<_> = (0..runs.len()).collect();
        order.sort_by_key(|&at| &runs[at].file);
        let (mut by_stem, mut by_own_part, mut direct) =
            (HashMap::new(), HashMap::new(), HashMap::new());
        for (at, run) in runs.iter().enumerate() {
            let home = folder(&run.file);
            if !folders.contains(home) {
                continue;
            }
            *direct.entry(home).or_default() += 1;
            let stem = stem(&run.file);
            let own = own_part(&stem).to_owned();
            for (index, name) in [(&mut by_own_part, own), (&mut by_stem, stem)] {
                if !name.is_empty() {
                    index.entry((home, name)).and_modify(|it| *it = None).or_insert(Some(at));
                }
            }
        }
        Self { runs, order, by_stem, by_own_part, direct }
    }

    pub fn of(&self, file: &Name<'a>) -> Owner {
        let own = own_part(&file.stem);
        let find = |index: &HashMap<(&'a Path, String), Option<usize>>, name: &str| {
            index.get(&(file.folder, name.to_owned())).copied().flatten()
        };
        let shorter = file.stem.rsplit_once(['.', '_', '-']).filter(|it| own_part(it.1).is_empty());
        let namesake = find(&self.by_stem, &file.stem)
            .or_else(|| find(&self.by_stem, shorter?.0))
            .or_else(|| find(&self.by_own_part, own));
        if let Some(run) = namesake {
            return Owner::Namesake(run);
        }
        let first = self.order.partition_point(|&at| *self.runs[at].file < *file.folder);
        let below = self.order[first..]
            .iter()
            .take_while(|&&at| self.runs[at].file.starts_with(file.folder));
        let direct = self.direct.get(file.folder).copied().unwrap_or(0);
        match below.take(2).collect::<Vec<_>>()[..] {
            [] => Owner::Missing,
            _ if direct > 0 && self.is_of_a_lost_trace(file, first) => Owner::Missing,
            [&only] if homes(&self.runs[only].file).any(|it| it == file.folder) => {
                Owner::Neighbour(only)
            }
            _ if direct > 1 => Owner::Several,
            _ => Owner::Above,
        }
    }

    /// Such as `b.grade.json` beside `a.jsonl`, or `grade_2.json` beside `trace_1.jsonl`.
    fn is_of_a_lost_trace(&self, file: &Name<'_>, first: usize) -> bool {
        let (own, trace) = (own_part(&file.stem), stem(&self.runs[self.order[first]].file));
        let has_digit = |name: &str| name.bytes().any(|byte| byte.is_ascii_digit());
        let is_dotted = file.stem.strip_prefix(own).is_some_and(|rest| rest.starts_with('.'));
        !own.is_empty()
            && !file.folder.ends_with(own)
            && !own_part(&trace).is_empty()
            && (is_dotted || has_digit(own) && has_digit(&trace))
    }
}
