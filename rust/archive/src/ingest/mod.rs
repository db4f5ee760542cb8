//! From tables to an [`Archive`], or straight to [`Counts`].
//!
//! Threads decode parts into chunks side by side, then enter them into one ledger in the order of
//! the input. Numbering, results and the first error are therefore the same on any thread count.

mod arrange;
mod assemble;
mod chunk;
mod events;
mod facts;
mod index;
mod ledger;
mod mixed;
mod plan;
mod remote;

use std::iter;
use std::ops::Range;

pub(crate) use remote::ReadRows;

use self::arrange::Block;
use self::chunk::Chunk;
use self::ledger::{Ledger, Receipt, UNCOUNTED};
use self::plan::{Plan, Source};
use crate::archive::Archive;
use crate::count::{Counts, Tally};
use crate::sources::{Inputs, Report};
use markov_base::vector::vectorised;
use markov_base::{Result, Workers};
use markov_classify::{Classification, Classifier};
use markov_tables::columns::Overrides;
use markov_tables::{Lazy, Part};
use serde::{Deserialize, Serialize};

/// A part larger than this is entered in several chunks, which makes other threads wait.
const CHUNK_ROWS: usize = 1 << 21;

pub struct Options<'a> {
    pub classifier: &'a Classifier,
    /// A taxonomy that the user chose classifies calls even beside a `state` column.
    pub taxonomy_is_chosen: bool,
    pub columns: Overrides,
    pub by: Option<String>,
}

/// How much of each event is kept, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Keep {
    Nothing,
    States,
    /// Also flags and hashes, and everything about runs.
    Events,
    /// Also call text and source positions.
    Details,
}

pub fn load(
    inputs: &Inputs,
    options: &Options<'_>,
    details: bool,
    workers: &Workers<'_>,
) -> Result<(Archive, Report)> {
    let keep = if details { Keep::Details } else { Keep::Events };
    load_keeping(keep, inputs, options, &options.classifier.begin()?, workers)
}

/// Keeps no events while each run arrives in order. Otherwise it starts again and keeps their
/// states, as it does from the first for a stream, which cannot be read twice.
pub fn count(
    inputs: &Inputs,
    options: &Options<'_>,
    workers: &Workers<'_>,
) -> Result<(Counts, Report)> {
    let classification = options.classifier.begin()?;
    if inputs.tables.iter().all(|input| input.table.can_be_read_again()) {
        let plan = Plan::new(&inputs.tables, options, Keep::Nothing)?;
        let mut ledger = Ledger::new(&plan);
        match read(&mut ledger, &classification, workers) {
            Ok(tally) => return Ok(assemble::counts(&ledger, tally, inputs, &classification)),
            Err(fault) if fault.is_stopped() && !ledger.in_order => {}
            Err(error) => return Err(error),
        }
    }
    let (archive, report) = load_keeping(Keep::States, inputs, options, &classification, workers)?;
    Ok((Counts::of(&archive, workers)?, report))
}

fn load_keeping(
    keep: Keep,
    inputs: &Inputs,
    options: &Options<'_>,
    classification: &Classification<'_>,
    workers: &Workers<'_>,
) -> Result<(Archive, Report)> {
    let plan = Plan::new(&inputs.tables, options, keep)?;
    let mut ledger = Ledger::new(&plan);
    read(&mut ledger, classification, workers)?;
    assemble::archive(ledger, inputs, options, classification, workers)
}

#[derive(Default)]
struct Worker {
    chunk: Chunk,
    receipt: Receipt,
    tally: Tally,
    blocks: Vec<Block>,
}

impl Worker {
    /// Decodes a part, and calls `use_chunk(self, is_last)` whenever the chunk is full.
    fn decode(
        &mut self,
        part: Part<'_>,
        plan: &Plan<'_>,
        source: &Source<'_>,
        classification: &Classification<'_>,
        workers: &Workers<'_>,
        mut use_chunk: impl FnMut(&mut Self, bool) -> Result<()>,
    ) -> Result<()> {
        let mut batches = part.batches.fuse();
        self.chunk.start_at(part.first_row);
        loop {
            let batch = batches.next().transpose()?;
            let is_last = batch.is_none();
            if let Some(batch) = batch.filter(|batch| batch.rows > 0) {
                self.chunk.push(plan, source, &batch, classification)?;
                workers.advance(batch.rows as u64);
                workers.checkpoint()?;
            }
            if self.chunk.rows >= if is_last { 1 } else { CHUNK_ROWS } {
                use_chunk(self, is_last)?;
                self.chunk.start_at(self.chunk.first_row + self.chunk.rows as u64);
            }
            if is_last {
                return Ok(());
            }
        }
    }

    /// The work on a chunk of events that can wait until the next chunk has its turn.
    fn finish_chunk(&mut self, keep: Keep) {
        let Self { chunk, receipt, tally, blocks } = self;
        if keep > Keep::Nothing {
            return blocks.push(Block::new(chunk, receipt));
        }
        let states = &chunk.events.states;
        let paths = chunk.segments.iter().zip(&receipt.continuations);
        let paths = paths.filter(|(_, (group, _))| *group != UNCOUNTED);
        let greatest = greatest(states);
        if !chunk.mixed.is_empty() {
            let steps = receipt.continuations.iter().zip(states.chunks_exact(1));
            let steps = steps.map(|(&(group, before), state)| (group, before, state));
            return tally.add_paths(greatest, steps);
        }
        tally.add_paths(
            greatest,
            paths.map(|(segment, &(group, before))| (group, before, &states[segment.rows()])),
        );
    }
}

fn greatest(states: &[u16]) -> u16 {
    vectorised(
        #[inline(always)]
        || states.iter().fold(0, |most, &state| state.max(most)),
    )
}

/// Enters every table into the ledger. The tally is empty unless no events are kept.
fn read(
    ledger: &mut Ledger<'_>,
    classification: &Classification<'_>,
    workers: &Workers<'_>,
) -> Result<Tally> {
    let plan = ledger.plan;
    let rows: Option<Vec<_>> = plan.sources.iter().map(|s| s.input.table.rows()).collect();
    workers.expect(rows.map_or(0, |rows| rows.into_iter().fold(0, u64::saturating_add)));
    let engine_for = |source: &Source<'_>| workers.engine().filter(|_| source.input.can_be_sent());
    let (mut tally, mut numbers) = (Tally::default(), 0..0);
    for alike in plan.sources.chunk_by(|a, b| engine_for(a).is_some() == engine_for(b).is_some()) {
        numbers = numbers.end..numbers.end + alike.len();
        let finished = match engine_for(&alike[0]) {
            Some(on) => vec![remote::read(on, numbers.clone(), ledger, classification, workers)?],
            None => read_on_threads(numbers.clone(), ledger, classification, workers)?,
        };
        for worker in finished {
            tally.merge(&worker.tally);
            ledger.blocks.extend(worker.blocks);
        }
    }
    Ok(tally)
}

/// Enters those of the plan's sources.
fn read_on_threads(
    numbers: Range<usize>,
    ledger: &mut Ledger<'_>,
    classification: &Classification<'_>,
    workers: &Workers<'_>,
) -> Result<Vec<Worker>> {
    let plan = ledger.plan;
    let parts = numbers.flat_map(|number| {
        let source = &plan.sources[number];
        let parts = source.input.table.parts(&source.read);
        let parts: Lazy<'_, _> = parts.unwrap_or_else(|error| Box::new(iter::once(Err(error))));
        parts.map(move |part| (number, part))
    });
    workers.in_turns(parts, ledger, Worker::default, |worker, (number, part), turn| {
        let source = &plan.sources[number];
        worker.decode(part?, plan, source, classification, workers, |worker, is_last| {
            turn.take(|ledger| {
                ledger.enter(number, &mut worker.chunk, &mut worker.receipt)?;
                if source.input.holds.is_events() {
                    ledger.guide(&mut worker.chunk, &worker.receipt);
                }
                Ok(())
            })?;
            if is_last {
                turn.pass()?;
            }
            if source.input.holds.is_events() {
                worker.finish_chunk(plan.keep);
            }
            Ok(())
        })
    })
}
