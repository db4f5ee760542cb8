//! Why a source cannot be used.

use std::path::PathBuf;

use arrow_schema::ArrowError;
use markov_base::{Facts, Fault, quote};

#[derive(Debug, thiserror::Error)]
pub enum SourceProblem {
    #[error("it is a pipe, socket or device, not a regular file")]
    Special,
    #[error("it is empty")]
    Empty,
    #[error("it lacks a run_id column, or one of tool_name and state")]
    Lacking,
    #[error("there is a header, but no row under it.{}", skipped(.0.as_slice()))]
    BareHeader(Option<Fault>),
    #[error("{0:#}. There is nothing else to read.")]
    OnlyFileSkipped(Fault),
    #[error(
        "no traces were found. {} Looked for: {}; and tables with the columns run_id and tool_name \
         or state, as CSV, TSV, JSON, JSON Lines, Parquet or Arrow.",
        (seen(unknown, *has_empty_traces, faults) + &skipped(faults)).trim_start(),
        markov_traces::format_titles().join(", ")
    )]
    NothingFound { unknown: Vec<String>, has_empty_traces: bool, faults: Vec<Fault> },
    #[error("{0:#}, so the runs cannot be read.")]
    RunsSkipped(Fault),
    #[error("these results match no run: none that was read is an attempt at one of their items")]
    ResultsWithoutRun,
    #[error(
        "some of these results judge no run, since they fit several, or other results disagree. \
         Keep each file beside the folder of its traces, which has its name"
    )]
    DoubtfulResults,
    #[error("runs: there is no table there.")]
    NoRuns,
    #[error(
        "there is no table here. Give runs as CSV, JSON, Parquet or Arrow, with a run_id or \
         task_id column."
    )]
    NoRunsTable,
    #[error("there is no table here. Give CSV, TSV, JSON, JSON Lines, Parquet or Arrow.")]
    NoTable,
    #[error("not a regular file. Name one table.")]
    NotOneFile,
    #[error("cannot be read ({0}).")]
    Undecodable(ArrowError),
    #[error("the file changed while it was being read, or is another file on another node.")]
    Changed,
    #[error(
        "a newer markov_fast wrote this, in format version {}, and this one reads version {known}. \
         Upgrade markov_fast, or convert the sources again.",
        found.escape_debug()
    )]
    NewerConversion { found: String, known: u32 },
    #[error("its tables come from different conversions. Run `markov-fast convert` again.")]
    MixedConversions,
    #[error(
        "run {} would count twice: it is in {}, and in {converted}, which was converted from that. \
         Read only one of them.",
        quote(run),
        trace.display()
    )]
    CountsTwice { run: String, trace: PathBuf, converted: String },
}

impl Facts for SourceProblem {}

fn skipped(faults: &[Fault]) -> String {
    faults.iter().take(3).map(|fault| format!(" Skipped {fault:#}.")).collect()
}

fn seen(unknown: &[String], has_empty_traces: bool, faults: &[Fault]) -> String {
    match unknown {
        [] if has_empty_traces => "The files there hold no run.".into(),
        [] if faults.is_empty() => "There are no files.".into(),
        [] => String::new(),
        [only] => format!("{only} is none of those."),
        [first, rest @ ..] => {
            format!("{first} and {} other file(s) are none of those.", rest.len())
        }
    }
}
