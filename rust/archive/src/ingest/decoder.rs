//! Turns a batch's calls into states, flags and hashes.

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_schema::DataType;
use markov_base::{Result, Workers};
use markov_calls::outputs::key as output_key;
use markov_calls::{Outcome, call_hash, known_hash};
use markov_classify::vocabulary::OTHER;
use markov_classify::{Calls, Classification, Scratch};
use markov_sources::Marks;
use markov_tables::cells::{self, BadCell};
use markov_tables::columns::Column;
use markov_tables::labels::Labeler;
use markov_tables::text_column::TextColumn;
use xxhash_rust::xxh3::xxh3_64;

use super::feed::{Aim, Keep, Rows};
use crate::events::{Events, flags};
use crate::programs;

/// What every chunk of one reading is decoded with.
#[derive(Clone, Copy)]
pub struct ReadPass<'a> {
    pub aim: Aim,
    pub classification: &'a Classification<'a>,
    pub workers: &'a Workers<'a>,
}

/// One thread's working memory.
#[derive(Default)]
pub struct EventDecoder {
    states: Labeler,
    /// The state code of each of those labels.
    codes: Vec<u16>,
    answers: Labeler,
    labels: Vec<u32>,
    flags: Vec<u8>,
    scratch: Scratch,
    program_codes: Vec<u32>,
    /// Of the batch decoded last, if classifying it named them.
    pub programs: Option<ArrayRef>,
}

impl EventDecoder {
    pub fn decode(
        &mut self,
        rows: &Rows<'_>,
        how: ReadPass<'_>,
        events: &mut Events,
    ) -> Result<()> {
        let first = events.states.len();
        events.states.resize(first + rows.batch.rows, 0);
        self.programs = None;
        self.flags.clear();
        self.flags.resize(rows.batch.rows, 0);
        if !rows.feed.classifies {
            self.read_states(rows, how, &mut events.states[first..])?;
        }
        if let Some(marks) = &rows.feed.input.marks {
            self.take_over(marks, rows, how, events)?;
        } else if rows.feed.classifies || how.aim.keep >= Keep::Events {
            self.read_calls(rows, how, events)?;
        }
        if how.aim.keep >= Keep::Events {
            self.read_outcomes(rows)?;
            if let Some(traced) = rows.feed.traced {
                traced.outcome.inspect(|&at| self.read_excuses(&rows.array(at)));
                traced
                    .prompt
                    .inspect(|&at| read_prompts(&rows.array(at), first, &mut events.prompts));
            }
            if self.flags.iter().any(|&flags| flags != 0) {
                events.flags.resize(first, 0);
                events.flags.extend_from_slice(&self.flags);
            }
            let Events { outputs, signatures, .. } = events;
            rows.column(Column::OutputHash, |a| hash_rows(a, first, outputs, output_key))?;
            let key = |text: &[u8]| known_hash(xxh3_64(text));
            rows.column(Column::ErrorSignature, |a| hash_rows(a, first, signatures, key))?;
        }
        Ok(())
    }

    fn read_states(
        &mut self,
        rows: &Rows<'_>,
        how: ReadPass<'_>,
        states: &mut [u16],
    ) -> Result<()> {
        self.labels.clear();
        let Some(text) = rows.column(Column::State, TextColumn::new)? else { return Ok(()) };
        if self.states.recode_known(&text, &self.codes, states) {
            return Ok(());
        }
        self.states.label_all(&text, &mut self.labels);
        for label in self.codes.len()..self.states.names().len() {
            let name = self.states.names().string(label);
            let name = if name.is_empty() { OTHER } else { &name };
            let code = how.classification.vocabulary().code(name).map_err(|error| {
                let row = self.labels.iter().position(|&l| l as usize == label).unwrap_or(0);
                rows.feed.at(rows.first_row + row as u64, error)
            });
            self.codes.push(code?);
        }
        let codes = &self.codes[..];
        for (state, &label) in states.iter_mut().zip(&self.labels) {
            *state = codes[label as usize];
        }
        Ok(())
    }

    /// In place of [`Self::read_calls`], where a worker has looked at the text already.
    fn take_over(
        &mut self,
        marks: &Marks,
        rows: &Rows<'_>,
        how: ReadPass<'_>,
        events: &mut Events,
    ) -> Result<()> {
        let calls = &marks.calls[rows.first_row as usize..][..rows.batch.rows];
        let first = events.states.len() - calls.len();
        let codes = how.classification.vocabulary().codes(&marks.names)?;
        let states = &mut events.states[first..];
        for ((state, bits), call) in states.iter_mut().zip(&mut self.flags).zip(calls) {
            (*state, *bits) = (codes[usize::from(call.name)], call.bits);
        }
        if how.aim.keep >= Keep::Events {
            events.calls.resize(first, 0);
            events.calls.extend(calls.iter().map(|call| call.hash));
        }
        Ok(())
    }

    fn read_calls(
        &mut self,
        rows: &Rows<'_>,
        how: ReadPass<'_>,
        events: &mut Events,
    ) -> Result<()> {
        let Some(tools) = rows.column(Column::ToolName, TextColumn::new)? else { return Ok(()) };
        let (count, mut labeler) = (rows.batch.rows, Labeler::default());
        self.labels.clear();
        labeler.label_all(&tools, &mut self.labels);
        let names = labeler.names();
        let tool_names: Vec<_> = (0..names.len()).map(|label| names.get(label)).collect();

        let is_read = rows.feed.mapping.position(Column::ToolInput).is_some_and(|position| {
            rows.feed.read.contains(&position) || rows.feed.input.is_constant(position)
        });
        let text = if is_read { rows.column(Column::ToolInput, TextColumn::new)? } else { None };
        let mut spare = None;
        let inputs = text.as_ref().map_or_else(|| vec![&b""[..]; count], |t| t.slices(&mut spare));

        let first = events.states.len() - count;
        // An export of traces has their states, but not which calls are housekeeping or polling.
        let lacks_traits = rows.feed.traced.is_some() && !rows.feed.input.is_converted();
        if rows.feed.classifies || lacks_traits {
            let calls = Calls { tool_names: &tool_names, tools: &self.labels, inputs: &inputs };
            let mut unused = vec![0; if rows.feed.classifies { 0 } else { count }];
            let states =
                if rows.feed.classifies { &mut events.states[first..] } else { &mut unused[..] };
            let Self { scratch, flags, program_codes: codes, .. } = self;
            let classification = how.classification;
            if how.aim.keep >= Keep::Details && classification.classifier().names_programs() {
                let known =
                    classification.classify_and_name(&calls, scratch, states, flags, codes)?;
                self.programs = programs::block(codes, known);
            } else {
                classification.classify(&calls, scratch, states, flags)?;
            }
        }
        if how.aim.keep >= Keep::Events && text.is_some() {
            let hashes: Vec<_> = tool_names.iter().map(|name| call_hash(name)).collect();
            let hash = |(input, &tool): (&&[u8], &u32)| hashes[tool as usize](input);
            events.calls.resize(first, 0);
            events.calls.extend(inputs.iter().zip(&self.labels).map(hash));
        }
        Ok(())
    }

    fn read_outcomes(&mut self, rows: &Rows<'_>) -> Result<()> {
        rows.column(Column::IsError, |a| self.read_answers(a, flags::ERROR_KNOWN, flags::ERROR))?;
        rows.column(Column::CheckFailed, |a| {
            self.read_answers(a, flags::CHECK_KNOWN, flags::CHECK_FAILED)
        })?;
        let mut exit_codes = Vec::new();
        rows.column(Column::ExitCode, |array| cells::numbers(array, &mut exit_codes))?;
        for (bits, code) in self.flags.iter_mut().zip(exit_codes) {
            if *bits & flags::ERROR_KNOWN == 0 && !code.is_nan() {
                *bits |= flags::ERROR_KNOWN | if code == 0.0 { 0 } else { flags::ERROR };
            }
        }
        Ok(())
    }

    fn read_excuses(&mut self, outcomes: &ArrayRef) {
        let (Ok(outcomes), mut spare) = (TextColumn::new(outcomes), Vec::new()) else { return };
        for (row, bits) in self.flags.iter_mut().enumerate() {
            let outcome = outcomes.get(row, &mut spare).and_then(Outcome::named);
            if outcome.is_some_and(Outcome::is_excused) {
                *bits |= flags::EXCUSED;
            }
        }
    }

    /// Sets `known` on each row that says yes or no, and `yes` on those that say yes.
    fn read_answers(&mut self, array: &ArrayRef, known: u8, yes: u8) -> Result<(), BadCell> {
        self.labels.clear();
        self.answers.label_all(&TextColumn::new(array)?, &mut self.labels);
        let names = self.answers.names();
        let answers: Vec<_> = (0..names.len()).map(|l| cells::yes_or_no(names.get(l))).collect();
        for (row, (bits, &label)) in self.flags.iter_mut().zip(&self.labels).enumerate() {
            *bits |= match &answers[label as usize] {
                Ok(Some(true)) => known | yes,
                Ok(Some(false)) => known,
                Ok(None) => 0,
                Err(problem) => return Err(BadCell::at(row, problem.clone())),
            };
        }
        Ok(())
    }
}

/// What is no number is unknown: an export may also hold the rows of a user's table.
fn read_prompts(array: &ArrayRef, first: usize, prompts: &mut Vec<u32>) {
    let Ok(numbers) = arrow_cast::cast(array, &DataType::Float64) else { return };
    let from_one = |number: Option<f64>| number.map_or(0, |number| (number + 1.0) as u32);
    prompts.resize(first, 0);
    prompts.extend(numbers.as_primitive::<Float64Type>().iter().map(from_one));
}

fn hash_rows(
    array: &ArrayRef,
    first: usize,
    hashes: &mut Vec<u32>,
    key: impl Fn(&[u8]) -> u32,
) -> Result<(), BadCell> {
    let (text, mut spare) = (TextColumn::new(array)?, Vec::new());
    hashes.resize(first, 0);
    hashes.extend((0..text.rows()).map(|row| match text.get(row, &mut spare) {
        None | Some([]) => 0,
        Some(bytes) => key(bytes),
    }));
    Ok(())
}
