//! Agent Journal runs for the stand-in for `markov_agent_analysis`: what the format's own reader
//! finds, plus the few fields that only the stand-in's frames hold.

use std::fs::File;
use std::path::{Path, PathBuf};

use hashbrown::HashMap;
use markov_base::Place;
use markov_base::{Facts, Result, Workers};
use markov_json::Json;
use markov_json::{Buffers, Next, Records};
use markov_storage::stream;
use serde::Serialize;

use super::damage::Damage;
use super::format::Format;
use super::formats::REGISTRY;
use super::found::Found;

#[derive(Debug, thiserror::Error)]
enum BadJournal {
    #[error("no format is called {0}.")]
    Format(String),
    #[error("{0}.")]
    Damaged(Damage),
    #[error("written by Agent Journal 2 (OCSF) or later; only 1.x is read.")]
    Later,
}

impl Facts for BadJournal {}

#[derive(Default, Serialize)]
pub struct JournalRun {
    id: Option<String>,
    variant: Option<String>,
    item: Option<String>,
    model: Option<String>,
    status: Option<String>,
    started: Option<i64>,
    has_result: bool,
    duration_ms: Option<f64>,
    cost_usd: Option<f64>,
    total_tokens: Option<i64>,
    tool_name: Vec<String>,
    tool_target: Vec<String>,
    attributed_cost_usd: Vec<Option<f64>>,
    attribution_method: Vec<Option<String>>,
    skipped: Vec<String>,
}

/// Reads each list of files as one run of `format`. A call's target is the first of its arguments
/// among `target_keys`.
pub fn read_runs(
    runs: &[Vec<PathBuf>],
    format: &str,
    target_keys: &[&str],
    workers: &Workers<'_>,
) -> Result<Vec<JournalRun>> {
    let entry = REGISTRY.iter().find(|entry| entry.name == format);
    let entry = entry.ok_or_else(|| BadJournal::Format(format.to_owned()))?;
    let spelling =
        if format == "agent_journal" { ("@type", "tool_call") } else { ("type", "tool_use") };
    let read = |buffers: &mut Buffers, files: &Vec<PathBuf>| {
        let mut reader = JournalReader {
            format: (entry.start)(),
            spelling,
            found: Found::new(Default::default()),
            target_keys,
            run: JournalRun::default(),
            call_ids: Vec::new(),
            methods: HashMap::new(),
        };
        files.iter().try_for_each(|path| reader.file(path, buffers, workers))?;
        Ok(reader.finish())
    };
    Ok(workers.map_with(runs, Buffers::default, read)?.0)
}

struct JournalReader<'a> {
    format: Box<dyn Format>,
    /// The member that gives a record's kind, and the kind of a call.
    spelling: (&'static str, &'static str),
    found: Found,
    target_keys: &'a [&'a str],
    run: JournalRun,
    call_ids: Vec<Option<String>>,
    /// How each id's cost was attributed.
    methods: HashMap<String, String>,
}

impl JournalReader<'_> {
    fn file(&mut self, path: &Path, buffers: &mut Buffers, workers: &Workers<'_>) -> Result<()> {
        let opened = File::open(path).and_then(|file| {
            let size = file.metadata()?.len();
            stream::with_head(file).and_then(|(head, bytes)| stream::text(head, bytes, size))
        });
        let mut text =
            opened.map_err(|cause| BadJournal::Damaged(Damage::Unreadable(cause)).in_file(path))?;
        self.found.path = path.into();
        let mut records = Records::new(&mut text, buffers);
        loop {
            match records.next_record() {
                Next::End => return text.verify().map_err(|corrupt| corrupt.in_file(path)),
                Next::Damage { line, reason, .. } => {
                    self.found.skip(Some(&Place::Line(line)), reason);
                }
                Next::Record(record) if is_ocsf_or_later(record.json) => {
                    return Err(BadJournal::Later.in_file(path));
                }
                Next::Record(record) => {
                    self.format.read(&record, &mut self.found);
                    self.note(record.json);
                }
            }
            workers.checkpoint()?;
        }
    }

    fn note(&mut self, json: Json<'_>) {
        let (kind_key, call) = self.spelling;
        let kind = json.get(kind_key);
        if kind.is(call) {
            let target = json.get("input").any(self.target_keys);
            self.run.tool_target.push(target.string().into_owned());
            self.call_ids.push(json.get("id").label());
        } else if kind.is("step_cost") {
            let method = json.get("attributionMethod").label();
            self.methods.extend(json.get("stepId").label().zip(method));
        } else if kind.is("result") {
            self.run.has_result = true;
            self.run.duration_ms = json.get("durationMs").float();
            // The stand-in's total for this kind of file leaves the cache out.
            self.run.total_tokens = json.total(["inputTokens", "outputTokens"]);
        } else if !kind.exists() {
            self.run.started = self.run.started.or(json.get("startTime").time());
            // As written, whatever the last model call says.
            self.run.status = json.get("status").label().or(self.run.status.take());
        }
    }

    fn finish(mut self) -> JournalRun {
        self.format.finish(&mut self.found);
        let mut out = self.run;
        out.skipped = self.found.take_skipped().iter().map(ToString::to_string).collect();
        let Some(run) = self.found.runs.pop() else { return out };
        let (tokens, is_folder) = (run.tokens(), self.spelling.0 == "@type");
        if is_folder {
            out.total_tokens =
                tokens.input.into_iter().chain(tokens.output).reduce(i64::saturating_add);
        }
        let method = |id: &Option<String>| self.methods.get(id.as_ref()?).cloned();
        out.attribution_method = self.call_ids.iter().map(method).collect();
        (out.tool_name, out.attributed_cost_usd) = run
            .calls
            .iter()
            .map(|call| {
                (
                    String::from_utf8_lossy(call.tool()).into_owned(),
                    call.cost_usd.filter(|_| is_folder),
                )
            })
            .unzip();
        (out.id, out.variant, out.item) = (run.links.session, run.variant, run.task);
        out.status = out.status.filter(|_| is_folder && run.exit_status.is_some());
        (out.model, out.cost_usd) = (run.model, run.cost_usd);
        out
    }
}

/// Inside a journal's own folder, any OCSF event is evidence enough.
fn is_ocsf_or_later(record: Json<'_>) -> bool {
    record.get("class_uid").exists()
        || record.get("@type").is("header") && record.get("schemaVersion").int() > Some(1)
}
