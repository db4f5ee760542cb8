//! One span, as a format fills it in.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use markov_calls::hash;
use markov_json::Json;
use serde::{Deserialize, Serialize};

use crate::call::Call;
use crate::run::Run;
use crate::tokens::Tokens;

/// Where two conventions differ on one span, the later here wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum SpanRole {
    Other,
    /// One request to a model that replies.
    Model,
    /// Holds several requests and calls, and may state their sum.
    Wrapper,
    Agent,
    /// A model that embeds or ranks.
    Retrieval,
    /// Checks what goes into or comes out of the agent, as a part of its work.
    Guard,
    Grader,
    Tool,
    /// No span of the trace, but a call that a reply asks for.
    Asked,
    /// Likewise: a call that a request repeats, with its result.
    Answered,
}

#[derive(Serialize, Deserialize)]
pub struct Span {
    pub format: Cow<'static, str>,
    #[serde(with = "markov_base::message::path")]
    pub file: Arc<Path>,
    pub trace: String,
    pub id: String,
    pub parent: String,
    /// A hash.
    pub name: u64,
    pub start: Option<i64>,
    pub end: Option<i64>,
    /// Exports also hold traces with no model or tool in them, such as health checks.
    pub is_agent_work: bool,
    pub role: SpanRole,
    pub agent: Option<String>,
    pub service: Option<String>,
    pub version: Option<String>,
    pub project: Option<String>,
    pub model: Option<String>,
    pub tokens: Tokens,
    pub cost_usd: Option<f64>,
    pub prompt: Option<Prompt>,
    pub reply_chars: Option<u32>,
    /// Kept only when one run is read to be shown.
    #[serde(skip)]
    pub reply: Vec<String>,
    pub has_failed: bool,
    /// Platforms round times, and often see a tool through both a decorator and a framework.
    pub is_of_platform: bool,
    pub about: Option<Box<About>>,
    pub call: Option<Box<Call>>,
}

impl Span {
    pub fn new(
        format: impl Into<Cow<'static, str>>,
        file: Arc<Path>,
        trace: String,
        id: String,
    ) -> Self {
        Self {
            format: format.into(),
            file,
            trace,
            id,
            parent: String::new(),
            name: 0,
            start: None,
            end: None,
            is_agent_work: false,
            role: SpanRole::Other,
            agent: None,
            service: None,
            version: None,
            project: None,
            model: None,
            tokens: Tokens::default(),
            cost_usd: None,
            prompt: None,
            reply_chars: None,
            reply: Vec::new(),
            has_failed: false,
            is_of_platform: false,
            about: None,
            call: None,
        }
    }

    /// A call that starts in the same instant as a request was not made by that request's reply.
    pub(super) fn order(&self) -> (Option<i64>, bool) {
        (self.start, self.is_of_platform && self.role == SpanRole::Model && self.end > self.start)
    }

    pub(super) fn has_tokens(&self) -> bool {
        self.tokens.input.or(self.tokens.output).is_some()
    }

    /// Whether two instrumentations that do not know each other saw one request.
    pub(super) fn repeats(&self, earlier: &Self) -> bool {
        let counts = |span: &Self| (span.tokens.input, span.tokens.output);
        self.start < earlier.end
            && match self.has_tokens() && earlier.has_tokens() {
                true => counts(self) == counts(earlier),
                false => self.name != earlier.name && self.end <= earlier.end,
            }
    }
}

/// The user's message that a request ends in.
#[derive(Clone, Serialize, Deserialize)]
pub struct Prompt {
    /// A hash of its text and its position among the messages.
    pub key: u64,
    pub chars: u32,
    /// Whether it may be the user's though it is not the first of its trace.
    pub may_follow: bool,
    /// Kept only when one run is read to be shown.
    #[serde(skip)]
    pub text: String,
}

impl Prompt {
    pub fn new(position: i64, text: String, keeps_text: bool) -> Self {
        Self {
            key: hash(&[text.as_bytes(), &position.to_le_bytes()]),
            chars: text.chars().count() as u32,
            may_follow: true,
            text: if keeps_text { text } else { String::new() },
        }
    }
}

/// What a platform says of a whole trace.
#[derive(Default, Serialize, Deserialize)]
pub struct About {
    pub started: Option<i64>,
    pub task: Option<String>,
    pub version: Option<String>,
    pub project: Option<String>,
    pub exit_status: Option<String>,
    pub totals: Tokens,
    pub cost_usd: Option<f64>,
    /// As [`Run::ratings`].
    pub ratings: Vec<(String, String)>,
}

impl About {
    pub fn rating(name: Json<'_>, value: Json<'_>) -> Option<(String, String)> {
        let written = String::from_utf8_lossy(value.raw());
        let value = match value.is_text() {
            true => format!("\"{written}\""),
            false => value.exists().then(|| written.into())?,
        };
        Some((name.label()?, value))
    }

    /// It may come in another file than the spans of its trace.
    pub fn into_span(self, format: &'static str, file: &Arc<Path>, trace: String) -> Span {
        Span { about: Some(self.into()), ..Span::new(format, file.clone(), trace, String::new()) }
    }

    pub(super) fn fill_in(self, run: &mut Run) {
        run.started = self.started.into_iter().chain(run.started).min();
        run.task = run.task.take().or(self.task);
        run.agent_version = run.agent_version.take().or(self.version);
        run.project = run.project.take().or(self.project);
        run.exit_status = run.exit_status.take().or(self.exit_status);
        run.totals = run.totals.or(self.totals);
        run.cost_usd = self.cost_usd.or(run.cost_usd);
        run.ratings.extend(self.ratings);
    }
}
