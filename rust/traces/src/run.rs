//! One run, as a format fills it in.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::BytesMut;
use hashbrown::HashMap;
use markov_base::{Place, message};
use markov_calls::{Outcome, hash};
use markov_json::Json;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::arguments::Arguments;
use crate::call::{Call, by_file};
use crate::file_name::stem;
use crate::signs::Output;
use crate::tokens::Tokens;
use crate::turn::{Happening, Lead, Moment, Turn};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct TraceOptions {
    /// Whether to fill `error_signature`, `output_hash` and `check_failed`.
    pub outputs: bool,
    /// Whether to keep turns, sizes, outcomes, and the text and place of each call.
    pub details: bool,
    /// Whether to keep the text of prompts, replies and outputs too. It needs the other two.
    pub words: bool,
}

/// Ids at least this long are taken to be random, and so to mean the same thing in any file.
pub const RANDOM_ID_BYTES: usize = 16;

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
    /// For a sub-agent: the cost that its parent states leaves its own out.
    pub pays_apart: bool,
    pub is_fork: bool,
    /// The session that this one was forked from, or else its own.
    pub lineage: Option<String>,
    pub started: Option<i64>,
    /// For a logged request: a hash of its first message, of its first two, and so on.
    pub history: Vec<u64>,
    /// How many of its turns those messages hold. The rest are the response.
    pub turns_in_history: usize,
    /// For a slice of a session: each call whose end it lacks, as the hash of its id and its key.
    pub open_calls: Vec<(u64, u64)>,
    /// And the results whose calls it lacks, with that hash for a key and the time they came.
    pub late_results: Vec<Call>,
}

/// What the agent handed in, and what the harness's tests said of it.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Submission {
    pub has_patch: Option<bool>,
    pub patch_applied: Option<bool>,
    /// Of the tests that the task is to make pass.
    pub tests_passed: Option<u32>,
    pub tests_failed: Option<u32>,
    /// Tests that passed before the change, and fail after it.
    pub tests_broken: Option<u32>,
}

impl Submission {
    pub fn or(self, other: Self) -> Self {
        Self {
            has_patch: self.has_patch.or(other.has_patch),
            patch_applied: self.patch_applied.or(other.patch_applied),
            tests_passed: self.tests_passed.or(other.tests_passed),
            tests_failed: self.tests_failed.or(other.tests_failed),
            tests_broken: self.tests_broken.or(other.tests_broken),
        }
    }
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
    /// What a platform's judges said of it: each name, and its value as JSON.
    pub ratings: Vec<(String, String)>,
    pub exit_status: Option<String>,
    pub cost_usd: Option<f64>,
    /// Where this is `None`, the first time of a prompt, turn or call stands in.
    pub started: Option<i64>,
    /// The folder or repository that the agent worked in, as the trace spells it.
    pub project: Option<String>,
    pub agent_version: Option<String>,
    pub submission: Submission,
    /// The trace's own totals, which win over the sum of `turns` and `besides`.
    pub totals: Tokens,
    /// Tokens that belong to none of the turns.
    pub besides: Tokens,
    /// Its turns' shares of the cache are a guess, which serves to price them and is not stated.
    pub guesses_cache: bool,
    pub turns: Vec<Turn>,
    pub moments: Vec<Moment>,
    /// Whether the format would show an interruption, and a compaction. Else their counts are null.
    pub tells_interruptions: bool,
    pub tells_compactions: bool,
    #[serde(with = "by_file")]
    pub calls: Vec<Call>,
    /// In place of `calls`, for a row of a data set that is only counted.
    pub states: Vec<u16>,
    /// A row's values of the further columns that the user asked for.
    pub carried: Vec<Option<String>>,
    pub links: Links,
    #[serde(skip)]
    filling: Filling,
}

/// What is needed only while a format reads the run.
#[derive(Default)]
struct Filling {
    options: TraceOptions,
    text: BytesMut,
    unanswered: HashMap<u64, usize>,
    turns: HashMap<u64, usize>,
    /// The turn that further calls belong to.
    turn: Option<usize>,
    prompt: Option<u64>,
    leads: HashMap<Option<Arc<str>>, Lead>,
}

impl Run {
    pub fn new(
        format: impl Into<Cow<'static, str>>,
        agent: &str,
        file: Arc<Path>,
        options: TraceOptions,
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
            ratings: Vec::new(),
            exit_status: None,
            cost_usd: None,
            totals: Tokens::default(),
            besides: Tokens::default(),
            guesses_cache: false,
            turns: Vec::new(),
            moments: Vec::new(),
            tells_interruptions: false,
            tells_compactions: false,
            started: None,
            project: None,
            agent_version: None,
            submission: Submission::default(),
            calls: Vec::new(),
            states: Vec::new(),
            carried: Vec::new(),
            links: Links::default(),
            filling: Filling { options, ..Filling::default() },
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
        let all = self.totals.or(self.tokens_of_turns().plus(self.besides));
        if self.guesses_cache { Tokens::new(all.input, all.output) } else { all }
    }

    pub fn tokens_of_turns(&self) -> Tokens {
        self.turns.iter().fold(Tokens::default(), |sum, turn| sum.plus(turn.tokens))
    }

    /// Splits each turn's cost evenly among its calls.
    pub fn share_out_costs(&mut self) {
        let priced = self.turns.iter().filter_map(|turn| Some((turn.key, (turn.cost_usd?, 0.0))));
        let mut shares: HashMap<_, _> = priced.collect();
        for turn in self.calls.iter().filter_map(|call| call.turn) {
            shares.entry(turn).and_modify(|(_, calls)| *calls += 1.0);
        }
        for call in &mut self.calls {
            let share = call.turn.and_then(|turn| shares.get(&turn));
            call.cost_usd = share.map(|(cost, calls)| cost / calls).or(call.cost_usd);
        }
    }

    /// Whether it is worth reading what only details show.
    pub fn keeps_details(&self) -> bool {
        self.filling.options.details
    }

    /// Whether arguments are hashed, and outputs searched.
    pub fn keeps_outputs(&self) -> bool {
        self.filling.options.outputs
    }

    /// The turn with this id, which is new if the id is, or is empty. `agent` is a sub-agent's.
    pub fn turn(&mut self, agent: Option<&Arc<str>>, id: &[u8]) -> &mut Turn {
        let (next, filling) = (self.turns.len(), &mut self.filling);
        let key = if id.is_empty() { next as u64 } else { hash(&[id]) };
        let index = *filling.turn.insert(*filling.turns.entry(key).or_insert(next));
        if index == next {
            let (agent, prompt, keeps_details) =
                (agent.cloned(), filling.prompt, filling.options.details);
            let Lead { prompt_chars, is_compacted } =
                filling.leads.remove(&agent).unwrap_or_default();
            self.turns.push(Turn {
                key,
                agent,
                prompt,
                prompt_chars,
                follows_compaction: is_compacted,
                keeps_details,
                words: filling.options.words.then(Box::default),
                ..Turn::default()
            });
        }
        &mut self.turns[index]
    }

    /// The turn that was named last.
    pub fn current_turn(&mut self) -> Option<&mut Turn> {
        self.turns.get_mut(self.filling.turn?)
    }

    /// Further calls belong to no turn, until one is named.
    pub fn end_turn(&mut self) {
        self.filling.turn = None;
    }

    /// A message from the user or, with `agent`, the instructions to a sub-agent. As for the next
    /// two, `id` may be empty if the trace has none.
    pub fn prompt<'a>(
        &mut self,
        agent: Option<&Arc<str>>,
        id: &[u8],
        time: Option<i64>,
        text: impl Into<Output<'a>>,
    ) {
        let text = text.into();
        if self.keeps_details() {
            let chars = &mut self.filling.leads.entry(agent.cloned()).or_default().prompt_chars;
            *chars = Some(chars.unwrap_or(0).saturating_add(text.chars()));
        }
        if agent.is_none() {
            self.filling.prompt = Some(self.moment(Happening::Prompt, id, time));
            if let Some(prompt) = self.moments.last_mut().filter(|_| self.filling.options.words) {
                prompt.text = Some(text.decoded().into());
            }
        }
    }

    /// The user broke in on the main agent.
    pub fn interruption(&mut self, id: &[u8], time: Option<i64>) {
        self.moment(Happening::Interruption, id, time);
        if let Some(turn) = self.turns.iter_mut().rfind(|turn| turn.agent.is_none()) {
            turn.is_interrupted = true;
        }
    }

    /// An agent's context was replaced with a summary. Name the turn that wrote it before this.
    pub fn compaction(&mut self, agent: Option<&Arc<str>>, id: &[u8], time: Option<i64>) {
        self.filling.leads.entry(agent.cloned()).or_default().is_compacted = true;
        if agent.is_none() {
            self.moment(Happening::Compaction, id, time);
        }
    }

    fn moment(&mut self, what: Happening, id: &[u8], timestamp: Option<i64>) -> u64 {
        let key =
            if id.is_empty() { self.moments.len() as u64 } else { hash(&[id, &[what as u8]]) };
        self.moments.push(Moment { what, key, timestamp, text: None });
        key
    }

    /// Frees what only reading needed.
    pub(crate) fn close(&mut self) {
        self.filling = Filling::default();
        self.calls.shrink_to_fit();
        self.turns.shrink_to_fit();
        self.moments.shrink_to_fit();
    }

    /// Adds a call to the turn that was named last, and so to its agent. It has not failed until a
    /// result says so.
    pub fn call(&mut self, id: &[u8], tool: &str, arguments: Json<'_>, place: Place) -> &mut Call {
        self.call_with(
            id,
            tool,
            Arguments::of(tool, arguments, self.filling.options.outputs),
            place,
        )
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
        if self.filling.text.capacity() < bytes {
            self.filling.text = BytesMut::with_capacity(bytes + 256 * index.min(16));
        }
        self.filling.text.extend_from_slice(tool.as_bytes());
        self.filling.text.extend_from_slice(with.input.as_bytes());
        let turn = self.filling.turn.and_then(|turn| self.turns.get(turn));
        let TraceOptions { outputs, words, .. } = self.filling.options;
        self.calls.push(Call {
            key: xxh3_64_with_seed(&self.filling.text, id),
            origin: None,
            mark: None,
            text: self.filling.text.split().freeze(),
            tool_bytes: tool.len(),
            arguments: outputs.then(|| with.digest().keeping_text(words)),
            agent: turn.and_then(|turn| turn.agent.clone()),
            file: self.file.clone(),
            place,
            timestamp: None,
            duration_ms: None,
            cost_usd: None,
            is_error: Some(false),
            exit_code: None,
            outcome: Some(Outcome::Unanswered),
            signs: None,
            output_chars: None,
            turn: turn.map(|turn| turn.key),
            prompt: self.filling.prompt,
            keeps_details: self.filling.options.details,
            shadowed: self.filling.unanswered.insert(id, index).map(|call| call as u32),
        });
        &mut self.calls[index]
    }

    /// The index of the latest unanswered call with this id. Ids are not unique.
    pub fn waiting(&self, id: &[u8]) -> Option<usize> {
        self.filling.unanswered.get(&hash(&[id])).copied()
    }

    /// That call, which now counts as answered.
    pub fn answer(&mut self, id: &[u8]) -> Option<&mut Call> {
        let id = hash(&[id]);
        let call = self.calls.get_mut(self.filling.unanswered.remove(&id)?)?;
        if let Some(earlier) = call.shadowed {
            self.filling.unanswered.insert(id, earlier as usize);
        }
        Some(call)
    }
}
