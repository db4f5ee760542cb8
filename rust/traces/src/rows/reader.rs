//! Reads rows into a portion, from JSON or from a table's columns.

use std::path::Path;

use arrow_array::RecordBatch;
use markov_base::{Facts, Place, Result};
use markov_json::{Document, Json, Tape};

use super::cells::{Cell, Column};
use super::job::{Job, Sought};
use super::layout::Layout;
use super::portion::Portion;
use crate::call_shapes::{Scope, holds_call};
use crate::formats::chat::brief::Brief;
use crate::formats::chat::described::verdict;
use crate::formats::chat::row::{Row, lists_calls};
use crate::formats::chat::value::Value;
use crate::found::Found;
use crate::grades::Field;
use crate::run::Run;

/// Few enough to be in the processor's cache still when they are classified.
const CALLS_AT_ONCE: usize = 512;

/// A row has no listed calls, so its text may hold some. That was left unread.
#[derive(Debug, thiserror::Error)]
#[error("the text of the messages is needed")]
pub struct NeedsText;

impl Facts for NeedsText {}

pub struct Reader<'a> {
    job: Job<'a>,
    /// Names the file and makes its runs, but holds none.
    pub found: Found,
    pub portion: Portion,
    pub tape: Tape,
    /// For rows that are only counted: the calls that are not yet classified, and for each of their
    /// runs its position and how many they are.
    brief: Option<Brief>,
    unmarked: Vec<(usize, usize)>,
    /// Whether a row without calls has been searched for some of an unknown form.
    has_looked: bool,
}

impl<'a> Reader<'a> {
    pub fn new(file: &Path, job: Job<'a>) -> Self {
        let mut found = Found::new(job.wishes.options);
        found.path = file.into();
        let (portion, tape, unmarked) = Default::default();
        let marker = job.marker.filter(|_| job.wishes.only_counts());
        let brief = marker.map(|marker| Brief::new(marker.needs_input()));
        Self { job, found, portion, tape, brief, unmarked, has_looked: false }
    }

    pub fn wants(&self, place: &Place) -> bool {
        !matches!(self.job.sought, Some(Sought::At(sought)) if sought != place)
    }

    /// `place` is the row's, and `within` gives that of a message.
    pub fn row<'v>(
        &mut self,
        record: Json<'_>,
        (key, list): (&str, impl Value<'v>),
        place: &Place,
        within: &dyn Fn(usize) -> Place,
    ) -> Result<()> {
        let before = self.counted();
        let mut row =
            Row { record, key, place: within, found: &self.found, brief: self.brief.as_mut() };
        let mut run = match row.read(list, &mut self.tape) {
            Ok(run) => run,
            Err(bad) => {
                self.portion.skip(bad.in_file(&self.found.path).at(place.clone()));
                return Ok(());
            }
        };
        if matches!(self.job.sought, Some(Sought::Named(id)) if *id != run.name) {
            return Ok(());
        }
        if run.calls.is_empty()
            && self.counted() == before
            && !std::mem::replace(&mut self.has_looked, true)
        {
            let list = Document::parse(list.string().as_bytes());
            let is_suspect = list.is_some_and(|list| holds_call(list.root(), Scope::All));
            self.portion.suspect = is_suspect.then(|| place.clone());
        }
        self.grant_wishes(&mut run, record);
        if let Some(brief) = &mut self.brief {
            // Messages that are not plain have given the run its calls and turns.
            std::mem::take(&mut run.calls)
                .iter()
                .for_each(|call| brief.add(call.tool(), call.input()));
            run.totals = run.tokens();
            run.started = run.started.or(run.turns.iter().find_map(|turn| turn.timestamp));
            run.turns = Vec::new();
            self.unmarked.push((self.portion.runs.len(), brief.count() - before));
        }
        self.portion.runs.push(run);
        if self.counted() >= CALLS_AT_ONCE { self.classify() } else { Ok(()) }
    }

    fn grant_wishes(&mut self, run: &mut Run, record: Json<'_>) {
        let wishes = self.job.wishes;
        for ((column, field), taken) in wishes.chosen().into_iter().zip(&mut self.portion.taken) {
            let has = |path: &str| {
                record.members().any(|it| path.split('.').next() == Some(&it.0.string()))
            };
            let value = match field {
                Field::Named(path) if has(path) => record.at(path),
                Field::Unread => Json::default(),
                _ => continue,
            };
            *taken += 1;
            match column {
                "passed" => run.passed = verdict(value),
                "score" if value.exists() && run.passed.is_none() => run.set_score(value.float()),
                "score" => run.score = value.float(),
                _ => run.task = value.label(),
            }
        }
        let carried = wishes.asked.iter().map(|path| record.at(path));
        run.carried = carried.map(|it| it.label().or(it.bool().map(|it| it.to_string()))).collect();
    }

    fn counted(&self) -> usize {
        self.brief.as_ref().map_or(0, Brief::count)
    }

    fn classify(&mut self) -> Result<()> {
        let Some((marker, brief)) = self.job.marker.zip(self.brief.as_mut()) else { return Ok(()) };
        let mut states = marker.states(&Vec::from_iter(brief.calls()))?.into_iter();
        for (run, calls) in self.unmarked.drain(..) {
            self.portion.runs[run].states = states.by_ref().take(calls).collect();
        }
        brief.truncate(0);
        Ok(())
    }

    pub fn finish(mut self) -> Result<Portion> {
        self.classify()?;
        Ok(self.portion)
    }
}

/// `batch` has what `layout` wants, and starts at this row of the file, counted from 0.
pub fn read_batch(
    batch: &RecordBatch,
    first_row: u64,
    layout: &Layout,
    file: &Path,
    job: Job<'_>,
) -> Result<Portion> {
    let mut reader = Reader::new(file, job);
    let names = batch.schema_ref().fields().iter().map(|field| field.name());
    let (mut list, mut others) = (None, Vec::new());
    for (name, array) in names.zip(batch.columns()) {
        let column = Column::of(array, name, &|path| layout.wants(path));
        match *name == layout.key && list.is_none() {
            true => list = column,
            false => others.extend(column.map(|column| (name.clone(), column))),
        }
    }
    let (others, mut text) = (Column::of_members(others), String::new());
    for at in 0..batch.num_rows() {
        let (place, list) = (Place::Row(first_row + at as u64 + 1), Cell::new(list.as_ref(), at));
        if !reader.wants(&place) {
            continue;
        }
        if layout.lacks_text() && !lists_calls(list) {
            return Err(NeedsText.into());
        }
        text.clear();
        others.write_summary(at, &mut text);
        let record = Document::parse(text.as_bytes());
        let record = record.as_ref().map(Document::root).unwrap_or_default();
        let within = |index| Place::Path(format!("{place}, {}[{index}]", layout.key));
        reader.row(record, (&layout.key, list), &place, &within)?;
    }
    reader.finish()
}
