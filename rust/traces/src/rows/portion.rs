//! What a stretch of a data set gives.

use std::path::Path;
use std::sync::Arc;

use arrow_array::types::{Int32Type, UInt16Type};
use arrow_array::{
    ArrayRef, BooleanArray, DictionaryArray, Float64Array, RecordBatch, StringArray,
};
use markov_base::{Facts, Fault, Kind, Place, Result};
use serde::{Deserialize, Serialize};

use super::job::Wishes;
use crate::call::Call;
use crate::damage::Damage;
use crate::formats::messages::OPENAI;
use crate::found::Found;
use crate::run::Run;
use crate::taken::{Taken, Takings};

/// Further faults in one file are counted, not listed.
const LISTED_FAULTS: usize = 100;
const RUNS_AT_ONCE: usize = 1024;

#[derive(Default, Serialize, Deserialize)]
pub struct Portion {
    pub(super) runs: Vec<Run>,
    /// For a stretch of lines: how many it has, and the line of each run. Its places count from its
    /// own start, and those of calls name no line yet.
    pub(super) lines: u64,
    pub(super) line_of_run: Vec<u64>,
    /// How many runs had each of [`Wishes::chosen`].
    pub(super) taken: [usize; 3],
    /// A row that gave no call, but seems to hold one.
    pub(super) suspect: Option<Place>,
    faults: Vec<Fault>,
    unlisted: usize,
}

impl Portion {
    /// These stretches follow each other in one file.
    pub fn of(stretches: Vec<Self>) -> Self {
        let mut whole = Self::default();
        whole.runs.reserve_exact(stretches.iter().map(|it| it.runs.len()).sum());
        stretches.into_iter().for_each(|stretch| whole.append(stretch));
        whole
    }

    pub fn lost(fault: Fault) -> Self {
        Self { faults: vec![fault], ..Self::default() }
    }

    pub fn has_calls(&self) -> bool {
        self.runs.iter().any(|run| !run.calls.is_empty() || !run.states.is_empty())
    }

    pub fn has_runs(&self) -> bool {
        !self.runs.is_empty()
    }

    pub fn skip(&mut self, fault: Fault) {
        if self.faults.len() < LISTED_FAULTS {
            self.faults.push(fault);
        } else {
            self.unlisted += 1;
        }
    }

    pub fn calls_mut(&mut self) -> impl Iterator<Item = &mut Call> {
        self.runs.iter_mut().flat_map(|run| &mut run.calls)
    }

    /// Gives states and marks the codes that another list of names has for them.
    pub fn recode(&mut self, codes: &[u16]) {
        for run in &mut self.runs {
            let marks = run.calls.iter_mut().flat_map(|call| &mut call.mark).map(|it| &mut it.name);
            marks.chain(&mut run.states).for_each(|code| *code = codes[usize::from(*code)]);
        }
    }

    /// Adds the stretch that comes next in the file.
    pub fn append(&mut self, mut next: Self) {
        for (run, line) in next.runs.iter_mut().zip(next.line_of_run) {
            let line = Some(self.lines + line).filter(|&line| line > 1);
            for (call, line) in run.calls.iter_mut().zip(line.into_iter().cycle()) {
                if let Place::Path(path) = &mut call.place {
                    *path = format!("{}, {path}", Place::Line(line));
                }
            }
        }
        for fault in next.faults {
            match fault.place() {
                Some(&Place::Line(line)) => self.skip(fault.at(Place::Line(self.lines + line))),
                _ => self.skip(fault),
            }
        }
        self.suspect = self.suspect.take().or(next.suspect.map(|place| match place {
            Place::Line(line) => Place::Line(self.lines + line),
            place => place,
        }));
        self.runs.append(&mut next.runs);
        self.taken.iter_mut().zip(next.taken).for_each(|(sum, more)| *sum += more);
        self.lines += next.lines;
        self.unlisted += next.unlisted;
    }

    pub(crate) fn into_runs(self) -> Vec<Run> {
        self.runs
    }

    /// For all of a file.
    pub(crate) fn into_found(
        mut self,
        file: &Path,
        wishes: &Wishes,
        skipped: &mut Vec<Fault>,
        takings: &mut Takings,
    ) -> Found {
        skipped.append(&mut self.faults);
        if let Some(place) = self.suspect.take().filter(|_| !self.has_calls()) {
            skipped.push(Damage::UnreadCalls(OPENAI.into()).in_file(file).at(place));
        }
        skipped.extend((self.unlisted > 0).then(|| Damage::Unlisted(self.unlisted).in_file(file)));
        for ((column, field), runs) in wishes.chosen().into_iter().zip(self.taken) {
            if let Some(field) = field.name().filter(|_| runs > 0) {
                let taken = Taken::Field { column, field: field.into(), file: "the rows".into() };
                *takings.entry(taken).or_default() += runs;
            }
        }
        let mut found = Found::new(wishes.options);
        found.format = Some(self.runs.first().map_or(OPENAI.into(), |run| run.format.clone()));
        (found.path, found.runs) = (file.into(), self.runs);
        found
    }
}

/// The events of the runs that kept only their states, which are positions in `names`.
pub fn states_table(runs: &mut [Run], names: &[String]) -> Result<Vec<RecordBatch>> {
    let names: ArrayRef = Arc::new(StringArray::from_iter_values(names));
    // A run that was saved twice may have its calls from the other file.
    let is_counted = |run: &&mut Run| run.calls.is_empty() && !run.states.is_empty();
    let mut counted = Vec::from_iter(runs.iter_mut().filter(is_counted));
    let batch = |runs: &mut [&mut Run]| {
        let ids = Arc::new(StringArray::from_iter_values(runs.iter().map(|run| &run.name)));
        let (mut keys, mut states) = (Vec::new(), Vec::new());
        for (run, key) in runs.iter_mut().zip(0..) {
            states.extend(std::mem::take(&mut run.states));
            keys.resize(states.len(), key);
        }
        let ids: ArrayRef = Arc::new(DictionaryArray::<Int32Type>::try_new(keys.into(), ids)?);
        let states = DictionaryArray::<UInt16Type>::try_new(states.into(), names.clone())?;
        RecordBatch::try_from_iter([("run_id", ids), ("state", Arc::new(states))])
    };
    let batches: Result<_, _> = counted.chunks_mut(RUNS_AT_ONCE).map(batch).collect();
    batches.map_err(|error| Fault::new(Kind::Input, error))
}

/// Those of the asked columns that some row has.
pub fn carried_columns<'a>(runs: &[Run], asked: &'a [String]) -> Vec<(&'a str, ArrayRef)> {
    let column = |(at, name): (usize, &'a String)| {
        let values = || runs.iter().map(move |run| run.carried.get(at)?.as_deref());
        let all = |holds: fn(&str) -> bool| values().flatten().all(holds);
        values().flatten().next()?;
        let array: ArrayRef = if all(|text| text.parse::<bool>().is_ok()) {
            Arc::new(BooleanArray::from_iter(values().map(|text| text?.parse::<bool>().ok())))
        } else if all(|text| {
            text.parse::<f64>().is_ok_and(|it| it.to_string() == text.trim_end_matches(".0"))
        }) {
            Arc::new(Float64Array::from_iter(values().map(|text| text?.parse::<f64>().ok())))
        } else {
            Arc::new(StringArray::from_iter(values()))
        };
        Some((name.as_str(), array))
    };
    asked.iter().enumerate().filter_map(column).collect()
}
