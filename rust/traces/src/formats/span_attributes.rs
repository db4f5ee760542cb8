//! What a span's attributes say, in the conventions of GenAI, OpenInference and Vercel's AI SDK.

use std::ops::Index;
use std::sync::LazyLock;

use hashbrown::HashMap;

use super::usage;
use crate::format::*;
use crate::spans::Prompt;

#[derive(Clone, Copy)]
pub enum Fact {
    Operation,
    Kind,
    OtherKind,
    Agent,
    Service,
    Version,
    ServiceVersion,
    Project,
    Model,
    Tool,
    Arguments,
    Result,
    EncodedResult,
    Status,
    Failed,
    ErrorType,
    Input,
    Output,
    CacheRead,
    CacheWrite,
    Cost,
    InputCost,
    OutputCost,
    Request,
    Reply,
    ReplyText,
    ReplyCalls,
}

/// Each fact's keys, the best first.
const KEYS: [(Fact, &str); 27] = [
    (Fact::Operation, "gen_ai.operation.name"),
    (Fact::Kind, "openinference.span.kind"),
    (Fact::OtherKind, "ai.operationId traceloop.span.kind llm.request.type"),
    (Fact::Agent, "gen_ai.agent.name agent.name"),
    (Fact::Service, "service.name"),
    (Fact::Version, "gen_ai.agent.version"),
    (Fact::ServiceVersion, "service.version"),
    (Fact::Project, "vcs.repository.url.full vcs.repository.name process.working_directory"),
    (Fact::Model, "gen_ai.request.model gen_ai.response.model llm.model_name ai.model.id"),
    (Fact::Tool, "gen_ai.tool.name tool.name ai.toolCall.name traceloop.entity.name"),
    (
        Fact::Arguments,
        "gen_ai.tool.call.arguments input.value gcp.vertex.agent.tool_call_args tool_arguments \
         traceloop.entity.input ai.toolCall.args ai.toolCall.input",
    ),
    (
        Fact::Result,
        "gen_ai.tool.call.result output.value gcp.vertex.agent.tool_response tool_response \
         traceloop.entity.output",
    ),
    (Fact::EncodedResult, "ai.toolCall.result ai.toolCall.output"),
    (Fact::Status, "otel.status_code"),
    (Fact::Failed, "error"),
    (Fact::ErrorType, "error.type"),
    (
        Fact::Input,
        "gen_ai.usage.input_tokens gen_ai.usage.prompt_tokens llm.token_count.prompt \
         ai.usage.inputTokens ai.usage.promptTokens",
    ),
    (
        Fact::Output,
        "gen_ai.usage.output_tokens gen_ai.usage.completion_tokens llm.token_count.completion \
         ai.usage.outputTokens ai.usage.completionTokens",
    ),
    (
        Fact::CacheRead,
        "gen_ai.usage.cache_read.input_tokens gen_ai.usage.cache_read_input_tokens \
         llm.token_count.prompt_details.cache_read ai.usage.inputTokenDetails.cacheReadTokens \
         ai.usage.cachedInputTokens",
    ),
    (
        Fact::CacheWrite,
        "gen_ai.usage.cache_creation.input_tokens gen_ai.usage.cache_creation_input_tokens \
         llm.token_count.prompt_details.cache_write ai.usage.inputTokenDetails.cacheWriteTokens",
    ),
    (Fact::Cost, "llm.cost.total gen_ai.usage.cost"),
    (Fact::InputCost, "llm.cost.prompt"),
    (Fact::OutputCost, "llm.cost.completion"),
    (Fact::Request, "gen_ai.input.messages ai.prompt.messages"),
    (Fact::Reply, "gen_ai.output.messages"),
    (Fact::ReplyText, "ai.response.text"),
    (Fact::ReplyCalls, "ai.response.toolCalls"),
];
/// Longer than any key that is looked for, but for its last part.
const MAX_PREFIX_BYTES: usize = 96;

/// A key's fact, and its rank among the keys of that fact.
static FACTS: LazyLock<HashMap<&[u8], (Fact, u8)>> = LazyLock::new(|| {
    let ranked = |&(fact, keys): &(Fact, &'static str)| {
        keys.split(' ').zip(0..).map(move |(key, rank)| (key.as_bytes(), (fact, rank)))
    };
    KEYS.iter().flat_map(ranked).collect()
});

/// Visits a list of typed pairs, a flat object or a nested one, with keys joined by dots.
fn visit<'a>(attributes: Json<'a>, prefix: &mut Vec<u8>, see: &mut impl FnMut(&[u8], Json<'a>)) {
    for pair in attributes.items().filter(|_| prefix.is_empty()) {
        let [key, value] = pair.pick(["key", "value"]);
        see(key.raw(), value.members().next().map_or(value, |(_, typed)| typed));
    }
    let length = prefix.len();
    for (key, value) in attributes.members() {
        prefix.extend(key.raw());
        see(prefix, value);
        if value.is_object() && prefix.len() < MAX_PREFIX_BYTES {
            prefix.push(b'.');
            visit(value, prefix, see);
        }
        prefix.truncate(length);
    }
}

pub struct Attributes<'a> {
    all: Json<'a>,
    facts: [Json<'a>; KEYS.len()],
}

impl<'a> Index<Fact> for Attributes<'a> {
    type Output = Json<'a>;

    fn index(&self, fact: Fact) -> &Json<'a> {
        &self.facts[fact as usize]
    }
}

impl<'a> Attributes<'a> {
    pub fn of(all: Json<'a>) -> Self {
        let (mut facts, mut ranks) = ([Json::default(); KEYS.len()], [u8::MAX; KEYS.len()]);
        visit(all, &mut Vec::new(), &mut |key, value| {
            if let Some(&(fact, rank)) = FACTS.get(key)
                && rank < ranks[fact as usize]
                && value.exists()
            {
                (facts[fact as usize], ranks[fact as usize]) = (value, rank);
            }
        });
        Self { all, facts }
    }

    pub fn tokens(&self) -> Tokens {
        let (cache_read, cache_write) = (self[Fact::CacheRead].int(), self[Fact::CacheWrite].int());
        let (input, output) = (self[Fact::Input].int(), self[Fact::Output].int());
        usage::with_cache(Tokens { cache_read, cache_write, ..Tokens::new(input, output) })
    }

    pub fn cost(&self) -> Option<f64> {
        let parts = [self[Fact::InputCost], self[Fact::OutputCost]].into_iter();
        self[Fact::Cost].float().or_else(|| parts.filter_map(Json::float).reduce(|a, b| a + b))
    }

    pub fn prompt(&self, keeps_text: bool) -> Option<Prompt> {
        let (position, text) = with_list(self[Fact::Request], |messages| {
            let (position, last) = messages.items().enumerate().last()?;
            let content = last.any(&["parts", "content"]);
            let parts = content.items().filter(|part| part.get("type").is("text"));
            let texts = parts.map(|part| part.any(&["content", "text"])).chain([content]);
            let text: String = texts.filter(|text| text.is_text()).map(Json::string).collect();
            last.get("role").is("user").then_some((position as i64, text))
        })
        .or_else(|| self.numbered_prompt())?;
        (!text.is_empty()).then(|| Prompt::new(position, text, keeps_text))
    }

    /// For the conventions that give each part of each message an attribute of its own.
    fn numbered_prompt(&self) -> Option<(i64, String)> {
        let (mut last, mut is_users, mut texts) = (-1, false, Vec::new());
        visit(self.all, &mut Vec::new(), &mut |key, value| {
            let rest = key.strip_prefix(b"llm.input_messages.");
            let number = rest.or(key.strip_prefix(b"gen_ai.prompt.")).and_then(leading_int);
            let Some(number) = number.filter(|&number| number >= last) else { return };
            if number > last {
                (last, is_users, texts) = (number, false, Vec::new());
            }
            is_users |= key.ends_with(b".role") && value.is("user");
            if key.ends_with(b".content") || key.ends_with(b".text") {
                texts.push(value);
            }
        });
        is_users.then(|| (last, texts.into_iter().map(Json::string).collect()))
    }

    pub fn reply_chars(&self) -> Option<u32> {
        let listed = with_list(self[Fact::Reply], |messages| {
            let parts = messages.items().flat_map(|message| message.get("parts").items());
            chars(parts.map(|part| part.any(&["content", "arguments"])))
        });
        let of_sdk = || {
            with_list(self[Fact::ReplyCalls], |calls| {
                let arguments = calls.items().map(|call| call.any(&["input", "args"]));
                chars(arguments.chain([self[Fact::ReplyText]]))
            })
        };
        listed.or_else(of_sdk).or_else(|| {
            let mut parts = Vec::new();
            visit(self.all, &mut Vec::new(), &mut |key, value| {
                let starts = ["llm.output_messages.", "gen_ai.completion."];
                let ends = [".content", ".text", ".arguments"];
                if starts.iter().any(|start| key.starts_with(start.as_bytes()))
                    && ends.iter().any(|end| key.ends_with(end.as_bytes()))
                {
                    parts.push(value);
                }
            });
            chars(parts.into_iter())
        })
    }
}

/// Attributes cannot nest everywhere, so a list is often JSON inside a string.
fn with_list<T>(value: Json<'_>, read: impl FnOnce(Json<'_>) -> T) -> T {
    let parsed = value.is_text().then(|| Document::parse(value.string().as_bytes())).flatten();
    read(parsed.as_ref().map_or(value, Document::root))
}

fn chars<'a>(parts: impl Iterator<Item = Json<'a>>) -> Option<u32> {
    let sizes = parts.filter(|part| part.exists()).map(|part| part.content_chars() as u32);
    sizes.reduce(u32::saturating_add)
}

/// What is said of the program that made a span.
#[derive(Clone, Copy)]
pub struct Resource<'a> {
    pub name: Json<'a>,
    pub version: Json<'a>,
    pub project: Json<'a>,
}

impl<'a> Resource<'a> {
    pub fn of(attributes: Json<'a>) -> Self {
        let facts = Attributes::of(attributes);
        let (name, version) = (facts[Fact::Service], facts[Fact::ServiceVersion]);
        Self { name, version, project: facts[Fact::Project] }
    }

    pub fn named(&self) -> Option<String> {
        self.name.label().filter(|name| !name.starts_with("unknown_service"))
    }
}
