//! Why events cannot be joined into runs. Runs, headers and values come quoted.

use markov_base::{Facts, Fault};
use markov_tables::columns::Column;

use super::label::Label;

/// Runs and kept events are numbered in 32 bits.
pub const MOST: usize = 4_000_000_000;

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("columns: no table has a column '{header}' to use as {}. There are: {headers}.", column.name())]
    NoSuchHeader { header: String, column: Column, headers: String },
    #[error("by: no table has a column '{by}' to group runs on. There are: {headers}.")]
    NothingToGroupOn { by: String, headers: String },
    #[error("two columns are named '{0}'. Rename or remove one.")]
    RepeatedHeader(String),
    #[error(
        "there is no {name}{or_state} column, only {headers}. Add one, or say which it is: \
         --column {name}=YOURS, or columns={{'{name}': 'YOURS'}} in Python.",
        name = column.name(),
        or_state = if *column == Column::ToolName { " or state" } else { "" }
    )]
    MissingColumn { column: Column, headers: String },
    #[error("column {header} {problem}.{}", column.map_or(String::new(), remedy))]
    BadCell { header: String, column: Option<Column>, problem: Fault },
    #[error(
        "an archive holds at most {MOST} runs, and as many events unless they are only counted and \
         arrive in order. Count it in parts and add the counts."
    )]
    TooLarge,
    #[error(
        "the join is ambiguous: {run} and an earlier run match the same row of the runs table on \
         {key}. Give the runs table a row for each run, with the run_id, variant and task_id that \
         the events have."
    )]
    RowMatchesTwoRuns { run: String, key: String },
    #[error(
        "the join is ambiguous: {run} has one row with {header} {old} and one with {new}, and the \
         events do not say which they belong to. Add that column to every table, or make run_id \
         unique."
    )]
    RunMatchesTwoRows { run: String, header: String, old: String, new: String },
    #[error(
        "conflicting verdicts for {run}: {header} is {new} here and {old} elsewhere. Keep one \
         verdict for each run; if these are different runs, give each its own run_id."
    )]
    TwoVerdicts { run: String, header: String, old: String, new: String },
    #[error(
        "{run} has conflicting values of {header}: {old} and {new}. A run has one; if these are \
         different runs, give each its own run_id, and if the column means something else, rename \
         it."
    )]
    TwoValues { run: String, header: String, old: String, new: String },
    #[error(
        "seq {seq} is repeated in run {run}, so run_id, variant and task_id do not tell the runs \
         apart, or some rows are there twice. Choose a column that is unique to each run (--column \
         run_id=YOURS, or columns={{'run_id': 'YOURS'}}), or remove the copies."
    )]
    RepeatedSeq { run: String, seq: i64 },
    #[error(
        "run {run} is ordered by another kind of value here than in an earlier table. Give all its \
         events a seq."
    )]
    TwoOrders { run: String },
    #[error(
        "the tables' paths differ in more than {} keys of key=value folders. Read fewer at once.",
        Label::MOST_REUSED - 1
    )]
    TooManyFolderKeys,
    /// Users never see this: counting starts again, and keeps the events.
    #[error("events arrive out of order")]
    OutOfOrder,
}

impl Facts for Refusal {}

/// What a [`Refusal::BadCell`] may say of an id or a label.
#[derive(Debug, thiserror::Error)]
pub enum BadLabel {
    #[error("is not valid UTF-8")]
    NotUtf8,
    #[error("is null or empty, so the row belongs to no run")]
    EmptyId,
}

impl Facts for BadLabel {}

fn remedy(column: Column) -> String {
    let (verb, flag, value) = match column {
        Column::RunId | Column::ToolName => ("choose another", "YOURS", "'YOURS'"),
        _ => ("ignore the", "", "None"),
    };
    let name = column.name();
    format!(
        " Correct it, or {verb} column with --column {name}={flag} (columns={{'{name}': {value}}})."
    )
}
