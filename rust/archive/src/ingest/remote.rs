//! Decodes chunks on an engine's workers, and enters them into the driver's ledger in their order.

use std::mem::take;
use std::ops::Range;

use super::chunk::{Chunk, LabelColumn, Segment};
use super::index::Fingerprint;
use super::ledger::{Ledger, UNCOUNTED};
use super::plan::{LABELS, Label, NUMBERS, Plan, Source};
use super::{Keep, Worker, greatest};
use crate::archive::Events;
use crate::archive::kept::Piece;
use crate::count::{Tally, Transition};
use crate::engine::{Engine, Site, Task, shard_size, shards, spread};
use crate::sources::{Input, SentInput};
use markov_base::{Fault, Result, Workers};
use markov_classify::Classification;
use markov_tables::cells::OrderKind;
use markov_tables::columns::{Column, Mapping};
use markov_tables::labels::{Labeler, Strings};
use serde::{Deserialize, Serialize};

/// The most rows of a task, where row groups allow: it should take far longer than its round trip.
const COUNTED_ROWS: u64 = 1 << 24;
const KEPT_ROWS: u64 = 1 << 21;

/// The parts of one table that start within `rows`, with the fields of its [`Source`].
#[derive(Serialize, Deserialize)]
struct Slice {
    input: SentInput,
    rows: Range<u64>,
    mapping: Mapping,
    read: Vec<usize>,
    labels: Vec<(Label, usize)>,
    key: Vec<Label>,
    numbers: Vec<(usize, usize)>,
    order: Option<Column>,
    classifies: bool,
    kept: Vec<(String, usize)>,
}

#[derive(Serialize, Deserialize)]
pub struct ReadRows {
    slices: Vec<Slice>,
    keep: Keep,
    group: Option<Label>,
    joins_on_id: bool,
    /// Whether workers count, and send no states.
    tallies: bool,
}

/// A [`Chunk`] on its way to the driver.
#[derive(Serialize, Deserialize)]
pub struct Decoded {
    first_row: u64,
    rows: usize,
    order_kind: Option<OrderKind>,
    segments: Vec<Segment>,
    ids: Strings,
    keys: Vec<Fingerprint>,
    labels: [(Strings, Vec<u32>); LABELS.len()],
    numbers: [Vec<f64>; NUMBERS.len()],
    listed_order: Vec<i64>,
    events: Events,
    kept: Vec<Piece>,
    /// Stands in for the states of `events`.
    counted: Option<Counted>,
}

/// Only the ledger knows what comes before a segment, but what lies within can be counted anywhere.
#[derive(Serialize, Deserialize)]
struct Counted {
    /// Each segment's first and last state.
    rims: Vec<(u16, u16)>,
    /// Grouped by the chunk's own numbers for labels.
    within: Vec<(Transition, u64)>,
}

/// A slice's chunks, as far as the first fault.
#[derive(Serialize, Deserialize)]
pub struct Answer {
    chunks: Vec<Decoded>,
    fault: Option<String>,
    is_damaged: bool,
}

impl Slice {
    fn of(source: &Source<'_>, rows: Range<u64>) -> Option<Self> {
        let Source { input, mapping, read, labels, key, numbers, order, classifies, kept } =
            source.clone();
        let input = input.to_send()?;
        Some(Self { input, rows, mapping, read, labels, key, numbers, order, classifies, kept })
    }

    fn source<'a>(&self, input: &'a Input) -> Source<'a> {
        Source {
            input,
            mapping: self.mapping.clone(),
            read: self.read.clone(),
            labels: self.labels.clone(),
            key: self.key.clone(),
            numbers: self.numbers.clone(),
            order: self.order,
            classifies: self.classifies,
            kept: self.kept.clone(),
        }
    }
}

impl Task for ReadRows {
    const NAME: &str = "rows";
    /// With the names of the states.
    type Answer = (Vec<Answer>, Vec<String>);

    fn run(self, site: &Site<'_>) -> Result<Self::Answer> {
        let classification = site.classifier.begin()?;
        let (mut worker, mut answers) = (Worker::default(), Vec::new());
        for slice in &self.slices {
            let address = &slice.input.file.address;
            let input = address.fault(slice.input.open(site))?.map_err(Fault::untyped_input)?;
            let mut chunks = Vec::new();
            let decoded =
                self.decode(slice, &input, &classification, site, &mut worker, &mut chunks);
            let fault = address.fault(decoded)?.err();
            let is_last = fault.is_some();
            answers.push(Answer { chunks, fault, is_damaged: input.damage().is_some() });
            if is_last {
                break;
            }
        }
        Ok((answers, classification.vocabulary().names()))
    }
}

impl ReadRows {
    fn decode(
        &self,
        slice: &Slice,
        input: &Input,
        classification: &Classification<'_>,
        site: &Site<'_>,
        worker: &mut Worker,
        chunks: &mut Vec<Decoded>,
    ) -> Result<()> {
        let Self { keep, group, joins_on_id, tallies, .. } = *self;
        let sources = vec![slice.source(input)];
        let plan = Plan { sources, keep, group, joins_on_id, joins_on: vec![], warnings: vec![] };
        let (source, tallies) = (&plan.sources[0], tallies && input.holds.is_events());
        for part in input.table.parts(&source.read)? {
            let part = part?;
            if part.first_row >= slice.rows.end {
                break;
            } else if part.first_row >= slice.rows.start {
                worker.decode(part, &plan, source, classification, site.workers, |worker, _| {
                    chunks.push(Decoded::of(&mut worker.chunk, group, tallies));
                    Ok(())
                })?;
            }
        }
        Ok(())
    }
}

impl Decoded {
    fn of(chunk: &mut Chunk, group: Option<Label>, tallies: bool) -> Self {
        let is_smaller = chunk.segments.len() * 2 < chunk.rows;
        let counted = (tallies && is_smaller).then(|| Counted::of(chunk, group));
        let labels = take(&mut chunk.labels);
        Self {
            first_row: chunk.first_row,
            rows: chunk.rows,
            order_kind: chunk.order_kind,
            segments: take(&mut chunk.segments),
            ids: take(&mut chunk.ids),
            keys: take(&mut chunk.keys),
            labels: labels.map(|column| (column.labeler.names().clone(), column.by_segment)),
            numbers: take(&mut chunk.numbers),
            listed_order: take(&mut chunk.listed_order),
            events: if counted.is_some() { Events::default() } else { take(&mut chunk.events) },
            kept: take(&mut chunk.kept),
            counted,
        }
    }

    /// Fills `chunk` as if it had been decoded here. `codes` are ours for the worker's states.
    fn restore(self, codes: &[u16], chunk: &mut Chunk) -> Option<Counted> {
        let ours = |state: &mut u16| *state = codes[usize::from(*state)];
        let Self { mut events, mut counted, .. } = self;
        if let Some(Counted { rims, within }) = &mut counted {
            // The ledger looks only at the last state of a segment, so the rest may be anything.
            events.states = take(&mut chunk.events.states);
            events.states.resize(self.rows, 0);
            for ((first, last), segment) in rims.iter_mut().zip(&self.segments) {
                [first, &mut *last].into_iter().for_each(ours);
                events.states[segment.rows().end - 1] = *last;
            }
            within.iter_mut().flat_map(|((_, from, to), _)| [from, to]).for_each(ours);
        } else if !codes.iter().zip(0..).all(|(&code, theirs)| code == theirs) {
            events.states.iter_mut().for_each(ours);
        }
        for (number, (names, by_segment)) in self.labels.into_iter().enumerate() {
            let labeler = Labeler::knowing(&names);
            chunk.labels[number] = LabelColumn { labeler, by_segment, ..Default::default() };
            chunk.labels[number].take_in_new_labels(number);
        }
        (chunk.first_row, chunk.rows) = (self.first_row, self.rows);
        (chunk.order_kind, chunk.listed_order) = (self.order_kind, self.listed_order);
        (chunk.segments, chunk.ids, chunk.keys) = (self.segments, self.ids, self.keys);
        (chunk.numbers, chunk.events, chunk.kept) = (self.numbers, events, self.kept);
        counted
    }
}

fn own_group(chunk: &Chunk, group: Option<Label>, segment: usize) -> usize {
    group.map_or(0, |label| chunk.label(label, segment))
}

impl Counted {
    fn of(chunk: &Chunk, group: Option<Label>) -> Self {
        let (states, mut tally) = (&chunk.events.states, Tally::default());
        let paths = chunk.segments.iter().map(|segment| &states[segment.rows()]);
        let rims = paths.clone().map(|path| (path[0], path[path.len() - 1])).collect();
        let paths = paths.enumerate().filter(|&(at, _)| chunk.label(Label::Agent, at) == 0);
        let rest =
            paths.map(|(at, path)| (own_group(chunk, group, at) as u32, path[0], &path[1..]));
        tally.add_paths(greatest(states), rest);
        Self { rims, within: tally.cells().collect() }
    }

    /// Does for a chunk that was just entered what [`Worker::finish_chunk`] does with its states.
    fn add_to(&self, worker: &mut Worker, group: Option<Label>) {
        let Worker { chunk, receipt, tally, .. } = worker;
        let labels = group.map_or(1, |label| chunk.labels[label as usize].shared.len());
        let mut groups = vec![UNCOUNTED; labels];
        for (at, (rim, &(ours, before))) in self.rims.iter().zip(&receipt.continuations).enumerate()
        {
            if ours != UNCOUNTED {
                groups[own_group(chunk, group, at)] = ours;
                tally.add_paths(rim.0, std::iter::once((ours, before, &[rim.0][..])));
            }
        }
        for &((theirs, from, to), count) in &self.within {
            tally.add((groups[theirs as usize], from, to), count);
        }
    }
}

/// Whether a row tells its run's group, whatever the other tables say.
fn rows_tell_groups(plan: &Plan<'_>) -> bool {
    let only_identifies = |label, source: &Source<'_>| {
        source.key.contains(&label) || source.labels.iter().all(|&(other, _)| other != label)
    };
    plan.group.is_none_or(|label| plan.sources.iter().all(|source| only_identifies(label, source)))
}

/// Enters those of the plan's sources, all of which can be sent.
pub fn read(
    engine: &dyn Engine,
    numbers: Range<usize>,
    ledger: &mut Ledger<'_>,
    classification: &Classification<'_>,
    workers: &Workers<'_>,
) -> Result<Worker> {
    let plan = ledger.plan;
    let Plan { keep, group, joins_on_id, .. } = *plan;
    let tallies = keep == Keep::Nothing && rows_tell_groups(plan);
    let rows_of = |number: usize| plan.sources[number].input.table.rows().unwrap_or(0);
    let total = numbers.clone().map(rows_of).fold(0, u64::saturating_add);
    let size =
        shard_size(engine, total, if keep <= Keep::States { COUNTED_ROWS } else { KEPT_ROWS });
    let slices = numbers.flat_map(|number| {
        let rows = rows_of(number).max(1);
        let count = if plan.sources[number].input.can_be_split() { rows.div_ceil(size) } else { 1 };
        let step = rows.div_ceil(count);
        (0..count).map(move |slice| {
            let end = if slice + 1 == count { u64::MAX } else { (slice + 1) * step };
            // Those of a split table are no more than `size`, and would else be sent in pairs.
            ((number, slice * step..end), if count > 1 { size } else { rows })
        })
    });
    let tasks = shards(slices, size).map(|shard| {
        let numbers: Vec<_> = shard.iter().map(|&(number, _)| number).collect();
        let slices = shard.into_iter().filter_map(|(n, rows)| Slice::of(&plan.sources[n], rows));
        (numbers, ReadRows { slices: slices.collect(), keep, group, joins_on_id, tallies })
    });
    let mut worker = Worker::default();
    spread(engine, tasks, workers, |numbers, (answers, states)| {
        let code = |name: &String| classification.vocabulary().code(name);
        let codes = states.iter().map(code).collect::<Result<Vec<_>>>()?;
        for (number, answer) in numbers.into_iter().zip(answers) {
            let input = plan.sources[number].input;
            for decoded in answer.chunks {
                let counted = decoded.restore(&codes, &mut worker.chunk);
                ledger.enter(number, &mut worker.chunk, &mut worker.receipt)?;
                match counted {
                    Some(counted) => counted.add_to(&mut worker, group),
                    None if input.holds.is_events() => worker.finish_chunk(keep),
                    None => {}
                }
                workers.advance(worker.chunk.rows as u64);
            }
            if let Some(message) = answer.fault {
                if answer.is_damaged {
                    input.note_damage(&message);
                }
                return Err(Fault::untyped_input(message));
            }
        }
        Ok(())
    })?;
    Ok(worker)
}
