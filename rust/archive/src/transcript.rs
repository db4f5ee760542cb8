//! All that an archive knows of each call of one run.

use std::ops::Range;

use markov_calls::Outcome;
use markov_classify::Classifier;
use markov_tables::columns::{Column, same_spelling};
use markov_tables::text_column::TextColumn;
use serde::Serialize;

use crate::archive::Archive;
use crate::call_columns::UNKNOWN;
use crate::details::Details;
use crate::events::flags;

/// What a user's table may call the text that a call printed.
const OUTPUT_SPELLINGS: [&str; 7] =
    ["tool_output", "tool_result", "tool_response", "output", "observation", "stdout", "result"];

#[derive(Default, Serialize)]
pub struct CallRecord {
    /// `None` for the main agent.
    agent: Option<String>,
    /// From 1 for each agent.
    step: usize,
    state: String,
    outcome: Option<&'static str>,
    /// In the order in which the source was read.
    arrival: u32,
    tool: String,
    input: String,
    file: String,
    place: String,
    /// Whether `file` is a trace that the row names, and not the table that holds the row.
    has_trace: bool,
    error: Option<String>,
    exit_code: Option<String>,
    time: Option<i64>,
    duration_ms: Option<f64>,
    turn: Option<u32>,
    prompt: Option<u32>,
    output_chars: Option<u32>,
    output_hash: Option<String>,
    /// Only from a column of the user's own.
    output: Option<String>,
}

impl Archive {
    /// The main agent's calls, and then each sub-agent's.
    pub fn transcript(&self, run: usize, namer: Option<&Classifier>) -> Vec<CallRecord> {
        let subagents = self.runs.subagents.iter().filter(|agent| agent.run as usize == run);
        let lanes = subagents.map(|agent| (Some(&agent.name), agent.span.clone()));
        let lanes = std::iter::once((None, self.runs.spans[run].clone())).chain(lanes);
        let output = self.details.as_ref().and_then(|details| details.column_of_outputs());
        let calls = |(agent, span): (Option<&String>, Range<u32>)| {
            let agent = agent.cloned();
            span.zip(1..).map(move |(position, step)| CallRecord {
                agent: agent.clone(),
                step,
                ..self.record(position as usize, namer, output)
            })
        };
        lanes.flat_map(calls).collect()
    }

    /// What the trace says, or else what the error flag does.
    pub fn outcome(&self, position: usize, namer: Option<&Classifier>) -> Option<Outcome> {
        let bits = self.events.flags.get(position).copied().unwrap_or(0);
        let flagged = || {
            (bits & flags::ERROR_KNOWN != 0).then(|| Outcome::of_error(bits & flags::ERROR != 0))
        };
        let stated = self.details.as_ref().zip(namer).and_then(|(it, namer)| it.outcomes(namer));
        stated.and_then(|outcomes| outcomes[position]).or_else(flagged)
    }

    fn record(
        &self,
        position: usize,
        namer: Option<&Classifier>,
        output: Option<&str>,
    ) -> CallRecord {
        let details = self.details.as_ref();
        CallRecord {
            state: self.states[usize::from(self.events.states[position])].clone(),
            outcome: self.outcome(position, namer).map(Outcome::name),
            output: details.zip(output).and_then(|(it, column)| it.cell(position, column)),
            ..details.map(|details| details.record(position)).unwrap_or_default()
        }
    }
}

impl Details {
    fn record(&self, position: usize) -> CallRecord {
        let call = self.call(position);
        let text = |column: Column| self.cell(position, column.name());
        let whole = |column: Option<&[u32]>| Some(column?[position]).filter(|&it| it != UNKNOWN);
        CallRecord {
            arrival: self.arrival(position),
            tool: call.tool,
            input: call.input,
            file: call.source_file,
            place: call.source_position,
            has_trace: text(Column::SourceFile).is_some() && text(Column::SourcePosition).is_some(),
            error: text(Column::ErrorSignature),
            exit_code: text(Column::ExitCode),
            time: self.times().and_then(|times| times[position]),
            duration_ms: self.durations_ms().map(|it| it[position]).filter(|it| it.is_finite()),
            turn: whole(self.turn_numbers()),
            prompt: whole(self.prompt_numbers()),
            output_chars: whole(self.output_chars()),
            output_hash: text(Column::OutputHash),
            ..CallRecord::default()
        }
    }

    fn column_of_outputs(&self) -> Option<&str> {
        let names = self.kept.names();
        let spelled = |spelling| names.iter().copied().find(|name| same_spelling(name, spelling));
        OUTPUT_SPELLINGS.into_iter().find_map(spelled)
    }

    /// One call's value in a kept column, as text.
    fn cell(&self, position: usize, column: &str) -> Option<String> {
        let (piece, row) = self.kept.locate(self.arrival(position));
        let array = self.kept.pieces()[piece].column(column)?;
        TextColumn::new(&array.slice(row, 1)).ok()?.string(0)
    }
}
