//! Runs and calls, as the formats fill them in.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::{Bytes, BytesMut};
use hashbrown::HashMap;
use markov_base::message;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::arguments::{Arguments, Digest};
use super::outcome::{Outcome, Output};
use markov_base::Place;
use markov_calls::hash;
use markov_json::Json;

/// Ids at least this long are taken to be random, and so to mean the same thing in any file.
pub const RANDOM_ID_BYTES: usize = 16;

/// What a reader in another process worked out from a call's text, so that the text may stay there.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Mark {
    /// A position among the reader's names for marks.
    pub name: u16,
    pub bits: u8,
    pub hash: u32,
}

#[derive(Serialize, Deserialize)]
pub struct Call {
    /// The tool's name and then its input, in a block that neighbouring calls share.
    text: Bytes,
    tool_bytes: usize,
    /// `None` for the main agent.
    pub agent: Option<Arc<str>>,
    /// In a message, what holds the call names the file.
    #[serde(skip, default = "no_file")]
    pub file: Arc<Path>,
    pub place: Place,
    pub timestamp: Option<i64>,
    pub duration_ms: Option<f64>,
    pub cost_usd: Option<f64>,
    pub is_error: Option<bool>,
    pub exit_code: Option<i32>,
    pub outcome: Option<Outcome>,
    /// Equal in every copy of one session.
    pub key: u64,
    /// Equal in a fork of the session too, and nowhere else.
    pub origin: Option<u64>,
    pub mark: Option<Mark>,
    /// `None` when outputs are not wanted.
    #[serde(skip)]
    arguments: Option<Digest>,
    /// The unanswered call that had the same id before this one.
    #[serde(skip)]
    shadowed: Option<usize>,
}

impl Call {
    /// Drops what only an archive's details show.
    pub fn forget_details(&mut self) {
        (self.text, self.tool_bytes, self.place) = (Bytes::new(), 0, Place::Line(0));
    }

    pub fn tool(&self) -> &[u8] {
        &self.text[..self.tool_bytes]
    }

    pub fn input(&self) -> &[u8] {
        &self.text[self.tool_bytes..]
    }

    /// Records the result.
    pub fn settle<'a>(
        &mut self,
        is_error: Option<bool>,
        exit_code: Option<i64>,
        output: impl Into<Output<'a>>,
    ) {
        self.is_error = is_error;
        self.exit_code = exit_code.and_then(|code| code.try_into().ok());
        let (failed, code) = (is_error == Some(true), self.exit_code);
        self.outcome = self.arguments.map(|digest| digest.outcome(output.into(), failed, code));
    }

    pub fn ended_at(&mut self, time: Option<i64>) {
        let nanoseconds = time.zip(self.timestamp).and_then(|(end, start)| end.checked_sub(start));
        self.duration_ms = nanoseconds.filter(|&span| span >= 0).map(|span| span as f64 / 1e6);
    }
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Tokens {
    pub input: Option<i64>,
    pub output: Option<i64>,
}

impl Tokens {
    /// From the `usage` of an OpenAI or Anthropic reply. Only Anthropic counts cached input apart.
    pub fn of_usage(usage: Json<'_>) -> Self {
        let [prompt, completion, input, output, read, written] = usage.pick([
            "prompt_tokens",
            "completion_tokens",
            "input_tokens",
            "output_tokens",
            "cache_read_input_tokens",
            "cache_creation_input_tokens",
        ]);
        let parts = [input, read, written].into_iter().filter_map(Json::int);
        let input = prompt.int().or_else(|| parts.reduce(i64::saturating_add));
        Self { input, output: completion.or(output).int() }
    }

    pub fn of(holder: Json<'_>, input: &str, output: &str) -> Self {
        Self { input: holder.get(input).int(), output: holder.get(output).int() }
    }

    pub fn plus(self, other: Self) -> Self {
        let add = |a: Option<i64>, b| a.into_iter().chain(b).reduce(i64::saturating_add);
        Self { input: add(self.input, other.input), output: add(self.output, other.output) }
    }

    pub fn or(self, other: Self) -> Self {
        Self { input: self.input.or(other.input), output: self.output.or(other.output) }
    }
}

pub fn add_cost(total: &mut Option<f64>, cost: Option<f64>) {
    *total = total.iter().copied().chain(cost).reduce(|a, b| a + b);
}

/// How a run relates to those in other files.
#[derive(Default, Serialize, Deserialize)]
pub struct Links {
    /// The id that the agent gave its session.
    pub session: Option<String>,
    /// For a sub-agent's file: the session that started it.
    pub parent: Option<String>,
    /// The files of its sub-agents.
    pub children: Vec<PathBuf>,
    pub continued_in: Option<PathBuf>,
    /// How many files of the same run come before this one.
    pub segment: usize,
    /// Names the trial whose folder holds the file. A trial is one run, however many files it has.
    pub trial: Option<u64>,
    /// The totals of a later file of the session include those of the earlier ones.
    pub totals_are_cumulative: bool,
    pub is_fork: bool,
    /// The session that this one was forked from, or else its own.
    pub lineage: Option<String>,
    pub started: Option<i64>,
    /// For a logged request: a hash of its first message, of its first two, and so on.
    pub history: Vec<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct Run {
    pub format: Cow<'static, str>,
    #[serde(with = "message::path")]
    pub file: Arc<Path>,
    /// Becomes the run's id, lengthened if another run has the same.
    pub name: String,
    pub agent: Option<String>,
    pub model: Option<String>,
    /// Only where the trace names one; otherwise it is the agent and model.
    pub variant: Option<String>,
    pub task: Option<String>,
    pub passed: Option<bool>,
    pub score: Option<f64>,
    pub exit_status: Option<String>,
    pub cost_usd: Option<f64>,
    /// The trace's own totals, which win over the sum of `replies`.
    pub totals: Tokens,
    /// Tokens of each model reply, under a key that is equal in copies and forks.
    pub replies: Vec<(u64, Tokens)>,
    #[serde(with = "by_file")]
    pub calls: Vec<Call>,
    pub links: Links,
    #[serde(skip)]
    outputs: bool,
    #[serde(skip)]
    text: BytesMut,
    #[serde(skip)]
    unanswered: HashMap<u64, usize>,
}

impl Run {
    pub fn new(
        format: impl Into<Cow<'static, str>>,
        agent: &str,
        file: Arc<Path>,
        outputs: bool,
    ) -> Self {
        Self {
            format: format.into(),
            name: stem(&file),
            file,
            agent: Some(agent.to_owned()).filter(|agent| !agent.is_empty()),
            model: None,
            variant: None,
            task: None,
            passed: None,
            score: None,
            exit_status: None,
            cost_usd: None,
            totals: Tokens::default(),
            replies: Vec::new(),
            calls: Vec::new(),
            links: Links::default(),
            outputs,
            text: BytesMut::new(),
            unanswered: HashMap::new(),
        }
    }

    /// Names the run after its session, if it has one.
    pub fn set_session(&mut self, session: Option<String>) {
        if let Some(session) = session {
            self.name.clone_from(&session);
            self.links.session = Some(session);
        }
    }

    /// Names the run after its task, if it has one.
    pub fn set_task(&mut self, task: Option<String>) {
        if let Some(task) = task {
            self.name.clone_from(&task);
            self.task = Some(task);
        }
    }

    /// The first model named is the run's.
    pub fn note_model(&mut self, model: Json<'_>) {
        if self.model.is_none() {
            self.model = model.label();
        }
    }

    /// A score from 0 to 1 is a verdict too, and only 1 is a pass.
    pub fn set_score(&mut self, score: Option<f64>) {
        self.score = score;
        self.passed = score.filter(|score| (0.0..=1.0).contains(score)).map(|s| s > 1.0 - 1e-6);
    }

    pub fn tokens(&self) -> Tokens {
        self.totals.or(self.replies.iter().fold(Tokens::default(), |sum, reply| sum.plus(reply.1)))
    }

    /// Adds a call of the main agent, which has not failed until a result says so.
    pub fn call(&mut self, id: &[u8], tool: &str, arguments: Json<'_>, place: Place) -> &mut Call {
        self.call_with(id, tool, Arguments::of(tool, arguments, self.outputs), place)
    }

    pub fn call_with(
        &mut self,
        id: &[u8],
        tool: &str,
        with: Arguments<'_>,
        place: Place,
    ) -> &mut Call {
        let index = self.calls.len();
        let (id, bytes) = (hash(&[id]), tool.len() + with.input.len());
        if self.text.capacity() < bytes {
            self.text = BytesMut::with_capacity(bytes + 256 * index.min(16));
        }
        self.text.extend_from_slice(tool.as_bytes());
        self.text.extend_from_slice(with.input.as_bytes());
        self.calls.push(Call {
            key: xxh3_64_with_seed(&self.text, id),
            origin: None,
            mark: None,
            text: self.text.split().freeze(),
            tool_bytes: tool.len(),
            arguments: self.outputs.then(|| with.digest()),
            agent: None,
            file: self.file.clone(),
            place,
            timestamp: None,
            duration_ms: None,
            cost_usd: None,
            is_error: Some(false),
            exit_code: None,
            outcome: None,
            shadowed: self.unanswered.insert(id, index),
        });
        &mut self.calls[index]
    }

    /// The index of the latest unanswered call with this id. Ids are not unique.
    pub fn waiting(&self, id: &[u8]) -> Option<usize> {
        self.unanswered.get(&hash(&[id])).copied()
    }

    /// That call, which now counts as answered.
    pub fn answer(&mut self, id: &[u8]) -> Option<&mut Call> {
        let id = hash(&[id]);
        let call = self.calls.get_mut(self.unanswered.remove(&id)?)?;
        if let Some(earlier) = call.shadowed {
            self.unanswered.insert(id, earlier);
        }
        Some(call)
    }
}

fn no_file() -> Arc<Path> {
    Path::new("").into()
}

/// Neighbouring calls come from one file, which a message names once.
mod by_file {
    use std::ffi::OsString;

    use super::*;

    pub fn serialize<S: Serializer>(calls: &[Call], to: S) -> Result<S::Ok, S::Error> {
        let stretches = calls.chunk_by(|a, b| Arc::ptr_eq(&a.file, &b.file));
        Vec::from_iter(stretches.map(|calls| (calls[0].file.as_os_str(), calls))).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Call>, D::Error> {
        let stretches = Vec::<(OsString, Vec<Call>)>::deserialize(from)?.into_iter();
        let named = stretches.map(|(file, mut calls)| {
            let file = Arc::<Path>::from(PathBuf::from(file));
            calls.iter_mut().for_each(|call| call.file = file.clone());
            calls
        });
        Ok(named
            .reduce(|mut all, more| {
                all.extend(more);
                all
            })
            .unwrap_or_default())
    }
}

/// A path without its ending for compression.
pub fn uncompressed(path: &Path) -> Cow<'_, Path> {
    match path.extension().and_then(|ending| ending.to_str()) {
        Some("gz" | "gzip" | "zst" | "zstd") => path.with_extension("").into(),
        _ => path.into(),
    }
}

/// A file's name without the endings that traces have.
pub fn stem(path: &Path) -> String {
    let path = uncompressed(path);
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let endings = [".jsonl", ".ndjson", ".json", ".eval", ".txt", ".log", ".traj", ".trajectory"];
    endings.iter().fold(&*name, |name, ending| name.strip_suffix(ending).unwrap_or(name)).into()
}

pub fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}
