//! Which of a table's columns means what.

use arrow_schema::{DataType, Field, Schema};
use markov_base::{Facts, Result};
use serde::{Deserialize, Serialize};

/// What an archive keeps of a column, and so where `events()` and `runs()` show it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    /// The archive is built of it, by code that knows it by name.
    Structure,
    /// A value of each event, kept as it was read when details are.
    Detail,
    /// Text of which a run has one.
    Label,
    /// A number of which a run has one.
    Rating,
    /// A number of each event, kept as a detail. A run's is the sum, unless it states its own.
    Amount,
    /// A whole number of a run. Among events it is the run's total if it never changes there.
    Count,
}

macro_rules! columns {
    ($($column:ident $storage:ident: $($spelling:literal)+;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum Column { $($column),+ }

        impl Column {
            pub const ALL: &[Self] = &[$(Self::$column),+];

            /// Our own name first, then other usual ones, best first.
            pub fn spellings(self) -> &'static [&'static str] {
                match self { $(Self::$column => &[$($spelling),+]),+ }
            }

            pub fn storage(self) -> Storage {
                match self { $(Self::$column => Storage::$storage),+ }
            }
        }
    };
}

// A line here makes a column readable, shown and stored. Tables show them in this order.
columns! {
    RunId Structure: "run_id" "trace_id" "session_id" "trajectory_id" "episode_id"
        "conversation_id" "rollout_id" "case_id" "thread_id" "run" "trace" "session" "episode";
    Variant Label: "variant" "variant_id" "variant_name" "arm";
    TaskId Label: "task_id" "item_id" "instance_id" "problem_id" "sample_id" "task_name" "task"
        "item_slug";
    AgentId Structure: "agent_id" "subagent_id";
    Seq Detail: "seq" "global_seq" "sequence" "seq_no" "step" "step_index" "step_idx"
        "step_number" "event_index";
    State Structure: "state" "semantic_state";
    IsError Structure: "is_error" "has_error" "tool_error";
    Timestamp Detail: "timestamp" "ts" "time" "start_time" "started_at" "created_at" "datetime";
    ToolName Detail: "tool_name" "tool" "function_name";
    ToolInput Detail: "tool_input" "tool_target" "tool_args" "tool_arguments" "arguments" "args"
        "command" "input" "target";
    CheckFailed Detail: "check_failed";
    ExitCode Detail: "exit_code" "return_code";
    ErrorSignature Detail: "error_signature";
    OutputHash Detail: "output_hash";
    Passed Label: "passed" "resolved" "pass" "solved" "is_resolved" "verdict";
    Score Rating: "score" "reward";
    ExitStatus Label: "exit_status" "exit_reason" "termination_reason";
    CostUsd Amount: "cost_usd" "total_cost_usd" "attributed_cost_usd" "cost" "total_cost";
    DurationMs Detail: "duration_ms";
    InputTokens Count: "input_tokens" "prompt_tokens" "tokens_in" "tokens_sent";
    OutputTokens Count: "output_tokens" "completion_tokens" "tokens_out" "tokens_received";
    SourceFile Detail: "source_file";
    SourcePosition Detail: "source_position";
}

/// Further columns that `events()` always has. Only our own tables are read for them: in a user's,
/// a column of such a name may mean anything, and is carried along as it is.
pub const TRACED: [(&str, DataType); 6] = [
    ("turn", DataType::Int64),
    ("prompt", DataType::Int64),
    ("outcome", DataType::LargeUtf8),
    ("program", DataType::LargeUtf8),
    ("path", DataType::LargeUtf8),
    ("output_chars", DataType::Int64),
];

/// Spellings that are safe only in a runs table: among events they usually describe the call.
const RUNS_TABLE_SPELLINGS: [(Column, &[&str]); 2] = [
    (Column::Passed, &["success", "is_success", "succeeded", "correct", "is_correct"]),
    (Column::ExitStatus, &["stop_reason", "status"]),
];
/// Task ids by which some tools also name the run, when a table has no other run id.
const ITEM_SPELLINGS: [&str; 3] = ["item_id", "instance_id", "item_slug"];

impl Column {
    pub fn name(self) -> &'static str {
        self.spellings()[0]
    }

    /// The columns that are kept in one of these ways.
    pub fn stored_as(ways: &[Storage]) -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(|column| ways.contains(&column.storage()))
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|column| column.name() == name)
    }

    fn suits(self, field: &Field) -> bool {
        match self {
            // The null type is how a frame says that it knows nothing.
            Self::Seq | Self::Timestamp | Self::State if field.data_type().is_null() => false,
            // A number called "time" is as likely to be a duration.
            Self::Timestamp => {
                !(same_spelling(field.name(), "time") && field.data_type().is_numeric())
            }
            _ => true,
        }
    }

    /// The column that a header means, under any usual spelling.
    pub fn spelled(header: &str) -> Option<Self> {
        let means = |column: &Self| column.spellings().iter().any(|s| same_spelling(s, header));
        Self::ALL.iter().copied().find(means)
    }
}

/// `Run ID`, `runId` and `run_id` are one spelling.
pub fn same_spelling(a: &str, b: &str) -> bool {
    fn letters(text: &str) -> impl Iterator<Item = char> {
        text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase)
    }
    letters(a).eq(letters(b))
}

#[derive(Debug, thiserror::Error)]
#[error(
    "columns: '{0}' is not a column we know. Map our name to yours, as in run_id=my_id. Ours are: \
     {names}.",
    names = Vec::from_iter(Column::ALL.iter().map(|column| column.name())).join(", ")
)]
struct UnknownColumn(String);

impl Facts for UnknownColumn {}

/// The user's own choices: a header for a column, or `None` to ignore the column.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Overrides(Vec<(Column, Option<String>)>);

impl Overrides {
    pub fn new(choices: Vec<(String, Option<String>)>) -> Result<Self> {
        let parse = |(name, header): (String, Option<String>)| match Column::named(&name) {
            Some(column) => Ok((column, header)),
            None => Err(UnknownColumn(name).into()),
        };
        choices.into_iter().map(parse).collect::<Result<_>>().map(Self)
    }

    pub fn headers(&self) -> impl Iterator<Item = (Column, &str)> {
        self.0.iter().filter_map(|(column, header)| Some((*column, header.as_deref()?)))
    }

    pub fn ignores(&self, column: Column) -> bool {
        self.0.contains(&(column, None))
    }
}

/// A table's headers, and the position of each column we know among them.
#[derive(Clone, Serialize, Deserialize)]
pub struct Mapping {
    headers: Vec<String>,
    positions: Vec<Option<usize>>,
    /// Whether the timestamps are numbers that count from 1970.
    pub counts_dates: bool,
}

impl Mapping {
    /// `constants` name further columns, which follow those of the schema.
    pub fn new(schema: &Schema, constants: &[&str], overrides: &Overrides, of_runs: bool) -> Self {
        let stored = schema.fields().iter().map(|field| field.name().as_str());
        let headers = stored.chain(constants.iter().copied()).map(str::to_owned).collect();
        let mut mapping =
            Self { headers, positions: vec![None; Column::ALL.len()], counts_dates: false };
        for (column, header) in overrides.headers() {
            mapping.positions[column as usize] = mapping.find(header);
        }
        let own = Column::ALL.iter().map(|&column| (column, column.spellings()));
        for (column, spellings) in own.chain(RUNS_TABLE_SPELLINGS.into_iter().filter(|_| of_runs)) {
            if !mapping.has(column) && !overrides.ignores(column) {
                let is_free = |position: &usize| {
                    !mapping.positions.contains(&Some(*position))
                        && schema.fields().get(*position).is_none_or(|field| column.suits(field))
                };
                let found = spellings.iter().filter_map(|s| mapping.find(s)).find(is_free);
                mapping.positions[column as usize] = found;
            }
        }
        mapping
    }

    /// Lets an item id stand for the run id, where there is no other. Tells whether it now does.
    pub fn name_runs_by_item(&mut self) -> bool {
        let item = ITEM_SPELLINGS.iter().find_map(|spelling| self.find(spelling));
        let applies = !self.has(Column::RunId) && item.is_some();
        if applies {
            self.set(Column::RunId, item);
        }
        applies
    }

    /// Forgets those of the schema's columns that were found under other spellings than their name.
    pub fn keep_own_names(&mut self, schema: &Schema, overrides: &Overrides) {
        for &column in Column::ALL {
            let is_chosen = overrides.headers().any(|(chosen, _)| chosen == column);
            let is_stored = self.position(column) < Some(schema.fields().len());
            if is_stored && !is_chosen && self.header(column) != Some(column.name()) {
                self.set(column, None);
            }
        }
    }

    /// The column that is read from this position, if any is.
    pub fn column_at(&self, position: usize) -> Option<Column> {
        Column::ALL.iter().copied().find(|&column| self.position(column) == Some(position))
    }

    /// The position of a header; an exact match wins over another spelling of it.
    pub fn find(&self, header: &str) -> Option<usize> {
        let exact = self.headers.iter().position(|known| known == header);
        exact.or_else(|| self.headers.iter().position(|known| same_spelling(known, header)))
    }

    pub fn position(&self, column: Column) -> Option<usize> {
        self.positions[column as usize]
    }

    pub fn has(&self, column: Column) -> bool {
        self.position(column).is_some()
    }

    pub fn set(&mut self, column: Column, position: Option<usize>) {
        self.positions[column as usize] = position;
    }

    pub fn headers(&self) -> &[String] {
        &self.headers
    }

    pub fn header(&self, column: Column) -> Option<&str> {
        self.position(column).map(|position| self.headers[position].as_str())
    }
}
