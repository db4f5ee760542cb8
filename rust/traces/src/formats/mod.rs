//! One module for each format, behind one trait.

pub mod atif;
mod claude_code;
mod codex_exec;
mod codex_rollout;
mod gemini_cli;
mod inspect;
mod journal;
mod markov_agent;
mod messages;
mod mini_swe_agent;
mod openhands;
mod openhands_sdk;
pub mod spans;
mod swe_agent;

use std::path::Path;

use super::verdicts::{self, VerdictFile};
use prelude::*;

/// What a format's module needs.
mod prelude {
    pub use super::super::arguments::Arguments;
    pub use super::super::found::Found;
    pub use super::super::json::{Document, Json};
    pub use super::super::records::{Place, Record};
    pub use super::super::run::{Call, RANDOM_ID_BYTES, Run, Tokens, add_cost, folder, hash, stem};
    pub use super::{Format, int_after, leading_int};
}

/// Reads one file, a record at a time: a line of JSON Lines, an item of a list, or a document.
pub trait Format {
    /// Whether a file with this record near its start is in this format. The record may be only
    /// the beginning of a damaged one, so the members written first are the best evidence.
    fn recognises(record: Json<'_>) -> bool
    where
        Self: Sized;

    fn read(&mut self, record: &Record<'_>, found: &mut Found);

    /// Called after the last record.
    fn finish(&mut self, _found: &mut Found) {}

    /// True for a log with kinds of record that `recognises` does not know, all of which `read`
    /// is to see. Otherwise such a record is reported as skipped.
    fn has_other_records(&self) -> bool {
        false
    }

    /// For a file that is one piece of a run: the run's folder. Its pieces are read together.
    fn run_folder<'a>(&self, _file: &'a Path) -> Option<&'a Path> {
        None
    }
}

pub struct Entry {
    pub name: &'static str,
    pub title: &'static str,
    pub recognises: fn(Json<'_>) -> bool,
    pub start: fn() -> Box<dyn Format>,
}

const fn entry<F: Format + Default + 'static>(name: &'static str, title: &'static str) -> Entry {
    Entry { name, title, recognises: F::recognises, start: || Box::new(F::default()) }
}

/// The first that recognises a record reads the file, so the loosest tests come last.
pub static REGISTRY: &[Entry] = &[
    entry::<claude_code::ClaudeCode<true>>(claude_code::STREAM, "Claude Code stream-json"),
    entry::<claude_code::ClaudeCode<false>>(claude_code::SESSION, "Claude Code sessions"),
    entry::<markov_agent::Agent>(markov_agent::FORMAT, "markov runs"),
    entry::<codex_rollout::Rollout>(codex_rollout::FORMAT, "Codex rollouts"),
    entry::<codex_exec::Exec>(codex_exec::FORMAT, "Codex exec --json"),
    entry::<gemini_cli::Gemini>(gemini_cli::FORMAT, "Gemini CLI"),
    entry::<swe_agent::SweAgent>(swe_agent::FORMAT, "SWE-agent"),
    entry::<mini_swe_agent::Mini>(mini_swe_agent::FORMAT, "mini-swe-agent"),
    entry::<openhands_sdk::Sdk>(openhands_sdk::FORMAT, "OpenHands SDK"),
    entry::<openhands::OpenHands>(openhands::FORMAT, "OpenHands"),
    entry::<atif::Atif>(atif::FORMAT, "Harbor ATIF"),
    entry::<inspect::Inspect>(inspect::FORMAT, "Inspect"),
    entry::<spans::Otlp>(spans::OTLP, "OTLP"),
    entry::<spans::Jaeger>(spans::JAEGER, "Jaeger"),
    entry::<spans::Flat>(spans::FLAT, "flat spans"),
    entry::<journal::Journal>(journal::FORMAT, "Agent Journal 1.x"),
    entry::<messages::Messages>(messages::OPENAI, "OpenAI and Anthropic messages"),
    entry::<journal::Trace>(journal::TRACE, "Agent Journal traces"),
    entry::<VerdictFile>(verdicts::FORMAT, "a verdict file"),
];

/// The whole number that `text` starts with.
pub fn leading_int(text: &[u8]) -> Option<i64> {
    let length = text.iter().take_while(|byte| byte.is_ascii_digit() || **byte == b'-').count();
    str::from_utf8(&text[..length]).ok()?.parse().ok()
}

/// The whole number after the first `label`.
pub fn int_after(text: &str, label: &str) -> Option<i64> {
    leading_int(text.split_once(label)?.1.as_bytes())
}
