//! Builds the events, turns and runs tables.

use std::fmt::Write;
use std::sync::Arc;

use arrow_array::builder::{BinaryBuilder, StringBuilder};
use arrow_array::{
    ArrayRef, BooleanArray, DictionaryArray, Float64Array, Int32Array, Int64Array, RecordBatch,
    StringArray, TimestampNanosecondArray, UInt64Array,
};
use hashbrown::HashMap;
use markov_base::{Facts, Fault, Kind, Result, Workers};
use markov_calls::Outcome;

use super::call::Call;
use super::damage::Damage;
use super::run::{Run, TraceOptions};
use super::tokens::Tokens;
use super::turn::{Happening, Turn};

const BATCH_ROWS: usize = 2048;
/// Text columns have 32-bit offsets.
const BATCH_BYTES: usize = 256 << 20;

pub struct Tables {
    /// At least one batch. A run's calls are together, in order, and in one batch.
    pub events: Vec<RecordBatch>,
    /// Likewise, but only with details.
    pub turns: Vec<RecordBatch>,
    pub runs: RecordBatch,
}

pub fn build(mut runs: Vec<Run>, options: TraceOptions, workers: &Workers<'_>) -> Result<Tables> {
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
    let built = workers.map(batches, |runs| {
        let is_wanted = options.details || options.outputs;
        let numbers: Vec<_> = runs.iter().filter(|_| is_wanted).map(Numbering::of).collect();
        let turns = options.details.then(|| turns_table(runs, &numbers)).transpose()?;
        let events = events_table(runs, is_wanted.then_some(&numbers), options.details)?;
        // Freed here, so that the threads share that work too.
        runs.iter_mut().for_each(|run| (run.calls, run.turns) = Default::default());
        Ok((events, turns))
    })?;
    let (events, turns): (_, Vec<_>) = built.into_iter().unzip();
    Ok(Tables { events, turns: turns.into_iter().flatten().collect(), runs: table })
}

/// The numbers of a run's turns, from 0 for each agent, and of its prompts.
struct Numbering {
    /// In the order of the run's turns, and by key.
    of_turns: Vec<i64>,
    turns: HashMap<u64, i64>,
    prompts: HashMap<u64, i64>,
    prompt_times: Vec<Option<i64>>,
}

impl Numbering {
    fn of(run: &Run) -> Self {
        let of_turns = numbered(run.turns.iter().map(|turn| &turn.agent));
        let prompts = || run.moments.iter().filter(|moment| moment.what == Happening::Prompt);
        Self {
            turns: run.turns.iter().map(|turn| turn.key).zip(of_turns.iter().copied()).collect(),
            of_turns,
            prompts: prompts().map(|prompt| prompt.key).zip(0..).collect(),
            prompt_times: prompts().map(|prompt| prompt.timestamp).collect(),
        }
    }

    /// A sub-agent with a file of its own knows no prompt of the user's, but its time tells.
    fn prompt(&self, key: Option<u64>, agent: &Option<Arc<str>>, time: Option<i64>) -> Option<i64> {
        let by_time = || {
            let later = self.prompt_times.partition_point(|&start| start <= time);
            later.checked_sub(1).filter(|_| agent.is_some() && time.is_some()).map(|at| at as i64)
        };
        key.and_then(|key| self.prompts.get(&key).copied()).or_else(by_time)
    }
}

/// Each item's number among those of its agent.
fn numbered<'a>(agents: impl Iterator<Item = &'a Option<Arc<str>>>) -> Vec<i64> {
    let (mut main, mut others) = (0, HashMap::new());
    let number = |agent: &'a Option<Arc<str>>| {
        let next = agent.as_ref().map_or(&mut main, |id| others.entry(id).or_insert(0));
        std::mem::replace(next, *next + 1)
    };
    agents.map(number).collect()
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

fn times(values: impl Iterator<Item = Option<i64>>) -> ArrayRef {
    Arc::new(TimestampNanosecondArray::from_iter(values).with_timezone("UTC"))
}

fn run_ids<T>(rows: &[(usize, T)], runs: &[Run]) -> ArrayRef {
    repeating(rows, |a, b| a.0 == b.0, |row| runs[row.0].name.clone())
}

/// `numbers` are given unless the calls are only to be counted.
fn events_table(runs: &[Run], numbers: Option<&[Numbering]>, details: bool) -> Result<RecordBatch> {
    let rows =
        runs.iter().enumerate().flat_map(|(at, run)| run.calls.iter().map(move |it| (at, it)));
    let rows: Vec<(usize, &Call)> = rows.collect();
    let calls: Vec<&Call> = rows.iter().map(|row| row.1).collect();
    let sequence = runs.iter().flat_map(|run| numbered(run.calls.iter().map(|call| &call.agent)));
    let signs: Vec<_> = calls.iter().map(|call| call.signs.as_ref()).collect();
    let mut columns = vec![
        ("run_id", run_ids(&rows, runs)),
        ("agent_id", column::<StringArray, _, _>(&calls, |call| call.agent.as_deref())),
        ("seq", Arc::new(Int64Array::from_iter_values(sequence))),
        ("tool_name", texts(calls.iter().map(|call| call.tool()))?),
        ("tool_input", texts(calls.iter().map(|call| call.input()))?),
        ("is_error", column::<BooleanArray, _, _>(&calls, |call| call.is_error)),
        ("check_failed", column::<BooleanArray, _, _>(&signs, |o| o.map(|o| o.check_failed))),
        ("exit_code", column::<Int32Array, _, _>(&calls, |call| call.exit_code)),
        (
            "error_signature",
            column::<StringArray, _, _>(&signs, |o| o.and_then(|o| o.signature.as_deref())),
        ),
        ("output_hash", column::<UInt64Array, _, _>(&signs, |o| o.map(|o| o.hash))),
        ("cost_usd", column::<Float64Array, _, _>(&calls, |call| call.cost_usd)),
    ];
    let Some(numbers) = numbers else { return table(columns) };
    let prompt =
        |&(run, it): &(usize, &Call)| numbers[run].prompt(it.prompt, &it.agent, it.timestamp);
    columns.extend([
        ("prompt", column::<Int64Array, _, _>(&rows, prompt)),
        ("outcome", column::<StringArray, _, _>(&calls, |call| call.outcome.map(Outcome::name))),
    ]);
    if !details {
        return table(columns);
    }
    let mut positions = StringBuilder::with_capacity(calls.len(), 10 * calls.len());
    for call in &calls {
        // Writing to memory cannot fail.
        let _ = write!(positions, "{}", call.place);
        positions.append_value("");
    }
    let file = |call: &&Call| call.file.to_string_lossy().into_owned();
    let turn = |&(run, call): &(usize, &Call)| numbers[run].turns.get(&call.turn?).copied();
    columns.extend([
        ("duration_ms", column::<Float64Array, _, _>(&calls, |call| call.duration_ms)),
        ("timestamp", times(calls.iter().map(|call| call.timestamp))),
        ("source_file", repeating(&calls, |a, b| Arc::ptr_eq(&a.file, &b.file), file)),
        ("source_position", Arc::new(positions.finish())),
        ("turn", column::<Int64Array, _, _>(&rows, turn)),
        ("output_chars", whole(&calls, |call| call.output_chars)),
    ]);
    table(columns)
}

fn whole<R, N: Into<i64>>(rows: &[R], value: impl Fn(&R) -> Option<N>) -> ArrayRef {
    column::<Int64Array, _, _>(rows, |row| value(row).map(Into::into))
}

/// Replays, and clients of models that report no usage, write zeros for what they do not know.
fn known(tokens: Tokens) -> Tokens {
    if (tokens.input, tokens.output) == (Some(0), Some(0)) { Tokens::default() } else { tokens }
}

/// A table with the columns of turns, and no rows.
pub fn no_turns() -> Result<RecordBatch> {
    turns_table(&[], &[])
}

fn turns_table(runs: &[Run], numbers: &[Numbering]) -> Result<RecordBatch> {
    let rows =
        runs.iter().enumerate().flat_map(|(at, run)| run.turns.iter().map(move |it| (at, it)));
    let rows: Vec<(usize, &Turn)> = rows.collect();
    let turns: Vec<&Turn> = rows.iter().map(|row| row.1).collect();
    let tokens: Vec<_> = turns.iter().map(|turn| known(turn.tokens)).collect();
    let number = numbers.iter().flat_map(|numbers| numbers.of_turns.iter().copied());
    let prompt =
        |&(run, it): &(usize, &Turn)| numbers[run].prompt(it.prompt, &it.agent, it.timestamp);
    let prompted = rows.iter().map(|row| numbers[row.0].prompt_times[prompt(row)? as usize]);
    let models = rows.iter().map(|&(run, it)| it.model.as_deref().or(runs[run].model.as_deref()));
    let interrupted =
        |&(run, it): &(usize, &Turn)| runs[run].tells_interruptions.then_some(it.is_interrupted);
    let compacted =
        |&(run, it): &(usize, &Turn)| runs[run].tells_compactions.then_some(it.follows_compaction);
    table([
        ("run_id", run_ids(&rows, runs)),
        ("agent_id", column::<StringArray, _, _>(&turns, |turn| turn.agent.as_deref())),
        ("turn", Arc::new(Int64Array::from_iter_values(number))),
        ("prompt", column::<Int64Array, _, _>(&rows, prompt)),
        ("timestamp", times(turns.iter().map(|turn| turn.timestamp))),
        ("model", Arc::new(StringArray::from_iter(models))),
        ("input_tokens", whole(&tokens, |tokens| tokens.input)),
        ("cache_read_tokens", whole(&tokens, |tokens| tokens.cache_read)),
        ("cache_write_tokens", whole(&tokens, |tokens| tokens.cache_write)),
        ("output_tokens", whole(&tokens, |tokens| tokens.output)),
        ("cost_usd", column::<Float64Array, _, _>(&turns, |turn| turn.cost_usd)),
        ("cache_write_1h_tokens", whole(&tokens, |tokens| tokens.cache_write_1h)),
        ("kind", column::<StringArray, _, _>(&turns, |turn| Some(turn.kind.name()))),
        ("rejection", column::<StringArray, _, _>(&turns, |turn| turn.rejection.as_deref())),
        ("prompt_chars", whole(&turns, |turn| turn.prompt_chars)),
        ("reply_chars", whole(&turns, |turn| turn.reply_chars)),
        ("interrupted", column::<BooleanArray, _, _>(&rows, interrupted)),
        ("follows_compaction", column::<BooleanArray, _, _>(&rows, compacted)),
        ("prompted_at", times(prompted)),
    ])
}

fn started(run: &Run) -> Option<i64> {
    let moments = run.moments.iter().map(|moment| moment.timestamp);
    let turns = run.turns.iter().map(|turn| turn.timestamp);
    let times = moments.chain(turns).chain(run.calls.iter().map(|call| call.timestamp));
    run.started.or_else(|| times.flatten().min())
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
    let tokens: Vec<_> = runs.iter().map(|run| known(run.tokens())).collect();
    let is_blank = |run: &Run| known(run.tokens()) != run.tokens();
    let cost = |run: &Run| run.cost_usd.filter(|&cost| cost != 0.0 || !is_blank(run));
    let count = |run: &Run, what| run.moments.iter().filter(|it| it.what == what).count() as i64;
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
        ("started_at", times(runs.iter().map(started))),
        ("project", text(|run| run.project.clone())),
        ("agent_version", text(|run| run.agent_version.clone())),
        ("cache_read_tokens", whole(&tokens, |tokens| tokens.cache_read)),
        ("cache_write_tokens", whole(&tokens, |tokens| tokens.cache_write)),
        (
            "interruptions",
            whole(runs, |it| it.tells_interruptions.then(|| count(it, Happening::Interruption))),
        ),
        (
            "compactions",
            whole(runs, |it| it.tells_compactions.then(|| count(it, Happening::Compaction))),
        ),
        ("has_patch", column::<BooleanArray, _, _>(runs, |run| run.submission.has_patch)),
        ("patch_applied", column::<BooleanArray, _, _>(runs, |run| run.submission.patch_applied)),
        ("tests_passed", whole(runs, |run| run.submission.tests_passed)),
        ("tests_failed", whole(runs, |run| run.submission.tests_failed)),
        ("tests_broken", whole(runs, |run| run.submission.tests_broken)),
    ])
}
