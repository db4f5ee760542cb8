//! Builds the events and runs tables.

use std::fmt::Write;
use std::sync::Arc;

use arrow_array::builder::{BinaryBuilder, StringBuilder};
use arrow_array::{
    ArrayRef, BooleanArray, DictionaryArray, Float64Array, Int32Array, Int64Array, RecordBatch,
    StringArray, TimestampNanosecondArray, UInt64Array,
};
use hashbrown::HashMap;

use super::damage::Damage;
use super::run::{Call, Run, Tokens};
use markov_base::{Facts, Fault, Kind, Result, Workers};

const BATCH_ROWS: usize = 2048;
/// Text columns have 32-bit offsets.
const BATCH_BYTES: usize = 256 << 20;

pub fn build(mut runs: Vec<Run>, workers: &Workers<'_>) -> Result<(Vec<RecordBatch>, RecordBatch)> {
    let table = runs_table(&runs)?;
    let (mut batches, mut rest) = (Vec::new(), &mut runs[..]);
    while !rest.is_empty() || batches.is_empty() {
        let (mut count, mut rows, mut bytes) = (0, 0, 0);
        while count < rest.len() && rows < BATCH_ROWS && bytes < BATCH_BYTES {
            rows += rest[count].calls.len();
            bytes += rest[count].calls.iter().map(text_bytes).sum::<usize>();
            count += 1;
        }
        if bytes > i32::MAX as usize {
            return Err(Damage::RunTooLong.in_file(&rest[count - 1].file));
        }
        batches.extend(rest.split_off_mut(..count));
    }
    let events = workers.map(batches, |runs| {
        let batch = events_table(runs);
        // Freed here, so that the threads share that work too.
        runs.iter_mut().for_each(|run| run.calls = Vec::new());
        batch
    })?;
    Ok((events, table))
}

fn text_bytes(call: &Call) -> usize {
    const POSITION_AND_SIGNATURE: usize = 700;
    let agent = call.agent.as_ref().map_or(0, |agent| agent.len());
    call.input().len() + call.tool().len() + agent + POSITION_AND_SIGNATURE
}

fn column<A: arrow_array::Array + FromIterator<T> + 'static, R, T>(
    rows: &[R],
    value: impl FnMut(&R) -> T,
) -> ArrayRef {
    Arc::new(rows.iter().map(value).collect::<A>())
}

/// For text that stays the same for many rows: `same` says whether a row repeats the one before.
fn repeating<R>(
    rows: &[R],
    same: impl Fn(&R, &R) -> bool,
    text: impl Fn(&R) -> String,
) -> ArrayRef {
    let (mut known, mut values) = (HashMap::new(), StringBuilder::new());
    let mut keys = Vec::with_capacity(rows.len());
    for stretch in rows.chunk_by(same) {
        let next = known.len() as i32;
        let key = *known.entry(text(&stretch[0])).or_insert_with_key(|text: &String| {
            values.append_value(text);
            next
        });
        keys.extend(std::iter::repeat_n(key, stretch.len()));
    }
    Arc::new(DictionaryArray::new(Int32Array::from(keys), Arc::new(values.finish())))
}

fn texts<'a>(values: impl Iterator<Item = &'a [u8]> + Clone) -> Result<ArrayRef> {
    let (rows, bytes) = values.clone().fold((0, 0), |sum, text| (sum.0 + 1, sum.1 + text.len()));
    let mut builder = BinaryBuilder::with_capacity(rows, bytes);
    values.for_each(|text| builder.append_value(text));
    let texts = StringArray::try_from_binary(builder.finish());
    Ok(Arc::new(texts.map_err(|error| Fault::new(Kind::Input, error))?))
}

fn table(columns: impl IntoIterator<Item = (&'static str, ArrayRef)>) -> Result<RecordBatch> {
    let columns = columns.into_iter().map(|(name, array)| (name, array, true));
    RecordBatch::try_from_iter_with_nullable(columns).map_err(|e| Fault::new(Kind::Input, e))
}

fn events_table(runs: &[Run]) -> Result<RecordBatch> {
    let rows: Vec<(&Run, &Call)> =
        runs.iter().flat_map(|run| run.calls.iter().map(move |call| (run, call))).collect();
    let calls: Vec<&Call> = rows.iter().map(|row| row.1).collect();
    let mut sequence = Vec::with_capacity(calls.len());
    for run in runs {
        let (mut main, mut others) = (0, HashMap::new());
        for call in &run.calls {
            let next = call.agent.as_ref().map_or(&mut main, |id| others.entry(id).or_insert(0));
            sequence.push(std::mem::replace(next, *next + 1));
        }
    }
    let mut positions = StringBuilder::with_capacity(calls.len(), 10 * calls.len());
    for call in &calls {
        // Writing to memory cannot fail.
        let _ = write!(positions, "{}", call.place);
        positions.append_value("");
    }
    let outcomes: Vec<_> = calls.iter().map(|call| call.outcome.as_ref()).collect();
    let times: TimestampNanosecondArray = calls.iter().map(|call| call.timestamp).collect();
    let file = |call: &&Call| call.file.to_string_lossy().into_owned();
    table([
        ("run_id", repeating(&rows, |a, b| std::ptr::eq(a.0, b.0), |row| row.0.name.clone())),
        ("agent_id", column::<StringArray, _, _>(&calls, |call| call.agent.as_deref())),
        ("seq", Arc::new(Int64Array::from(sequence))),
        ("tool_name", texts(calls.iter().map(|call| call.tool()))?),
        ("tool_input", texts(calls.iter().map(|call| call.input()))?),
        ("is_error", column::<BooleanArray, _, _>(&calls, |call| call.is_error)),
        ("check_failed", column::<BooleanArray, _, _>(&outcomes, |o| o.map(|o| o.check_failed))),
        ("exit_code", column::<Int32Array, _, _>(&calls, |call| call.exit_code)),
        (
            "error_signature",
            column::<StringArray, _, _>(&outcomes, |o| o.and_then(|o| o.signature.as_deref())),
        ),
        ("output_hash", column::<UInt64Array, _, _>(&outcomes, |o| o.map(|o| o.hash))),
        ("cost_usd", column::<Float64Array, _, _>(&calls, |call| call.cost_usd)),
        ("duration_ms", column::<Float64Array, _, _>(&calls, |call| call.duration_ms)),
        ("timestamp", Arc::new(times.with_timezone("UTC"))),
        ("source_file", repeating(&calls, |a, b| Arc::ptr_eq(&a.file, &b.file), file)),
        ("source_position", Arc::new(positions.finish())),
    ])
}

fn variant(run: &Run) -> String {
    match (&run.variant, &run.agent, &run.model) {
        (Some(variant), ..) => variant.clone(),
        (None, Some(agent), Some(model)) => format!("{agent}+{model}"),
        (None, Some(only), None) | (None, None, Some(only)) => only.clone(),
        (None, None, None) => run.format.to_string(),
    }
}

fn runs_table(runs: &[Run]) -> Result<RecordBatch> {
    let text = |value: fn(&Run) -> Option<String>| column::<StringArray, _, _>(runs, value);
    // Replays, and clients of models that report no usage, write zeros for what they do not know.
    let is_blank = |run: &Run| run.tokens() == Tokens { input: Some(0), output: Some(0) };
    let known = |run: &Run| if is_blank(run) { Tokens::default() } else { run.tokens() };
    let tokens: Vec<_> = runs.iter().map(known).collect();
    let cost = |run: &Run| run.cost_usd.filter(|&cost| cost != 0.0 || !is_blank(run));
    table([
        ("run_id", text(|run| Some(run.name.clone()))),
        ("variant", text(|run| Some(variant(run)))),
        ("agent", text(|run| run.agent.clone())),
        ("model", text(|run| run.model.clone())),
        ("task_id", text(|run| run.task.clone())),
        ("passed", column::<BooleanArray, _, _>(runs, |run| run.passed)),
        ("score", column::<Float64Array, _, _>(runs, |run| run.score)),
        ("exit_status", text(|run| run.exit_status.clone())),
        ("cost_usd", column::<Float64Array, _, _>(runs, cost)),
        ("input_tokens", column::<Int64Array, _, _>(&tokens, |tokens| tokens.input)),
        ("output_tokens", column::<Int64Array, _, _>(&tokens, |tokens| tokens.output)),
        ("format", text(|run| Some(run.format.to_string()))),
        ("source_file", text(|run| Some(run.file.to_string_lossy().into()))),
    ])
}
