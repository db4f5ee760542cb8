//! Why a record or a file of traces was left out.

use std::io;
use std::path::PathBuf;

use markov_base::{Facts, Fault};
use serde::Serialize;

#[derive(Debug, thiserror::Error)]
pub enum Damage {
    #[error("cannot be opened: {0}")]
    Unopened(io::Error),
    #[error("cannot be read to its end: {0}")]
    Unreadable(io::Error),
    #[error("a damaged ZIP file: {0}")]
    BrokenZip(zip::result::ZipError),
    #[error("not a record of {0}")]
    Foreign(&'static str),
    #[error("there is a tool call here, but reading the file as {0} gave none")]
    UnreadCalls(String),
    #[error("this patch ends a LangSmith run whose start is not in the file")]
    PatchWithoutStart,
    #[error("past the limit of {0} damaged lines in a row; the rest is unread")]
    Noise(usize),
    #[error("{0} more damaged records")]
    Unlisted(usize),
    #[error("one run's calls pass the limit of 2 GiB")]
    RunTooLong,
    #[error("this trial has a result but no trace, so it is not counted")]
    TrialWithoutTrace,
    #[error("left without a verdict, since {} and {} disagree on {task}", files[0].display(), files[1].display())]
    Disputed { files: [PathBuf; 2], task: String },
    #[error("this report matches no run: no trace of its tasks lies in or below its folder")]
    ReportWithoutRun,
    #[error(
        "this report matches no run, since it is named after another model. If it is theirs, give \
         it with --runs"
    )]
    ReportOfOtherModel,
    #[error(
        "this report judges no run, since several folders or models have runs of its tasks. Move it \
         into the folder that it is about, or name it after that folder"
    )]
    ContestedReport,
    #[error("this verdict matches no run: its trace is not beside it")]
    GradeWithoutRun,
    #[error(
        "this verdict judges no run, since several lie beside it. Name it after its trace, as in \
         TRACE.grade.json"
    )]
    SharedGrade,
    #[error(
        "{field} holds {value}, which is no verdict. Name another field with --column passed=FIELD"
    )]
    NoVerdict { field: String, value: String },
}

impl Facts for Damage {}

/// What an experiment lacks because something was skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Loss {
    /// A file, or some of one.
    Data,
    /// A verdict that could be read, but has no run to go with.
    Verdict,
}

impl Loss {
    pub fn of(fault: &Fault) -> Self {
        match fault.facts() {
            Some(
                Damage::TrialWithoutTrace
                | Damage::Disputed { .. }
                | Damage::ReportWithoutRun
                | Damage::ReportOfOtherModel
                | Damage::ContestedReport
                | Damage::GradeWithoutRun
                | Damage::SharedGrade
                | Damage::NoVerdict { .. },
            ) => Self::Verdict,
            _ => Self::Data,
        }
    }
}
