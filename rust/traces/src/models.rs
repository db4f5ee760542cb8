//! Gives one name to a model that is spelled in several ways.

use std::cmp::Reverse;

use hashbrown::HashMap;

use crate::name_words::is_among;
use crate::run::Run;
use crate::taken::{Taken, Takings};

/// Makers, hosts and gateways. Any other prefix may be all that tells two fine-tunes apart.
#[rustfmt::skip]
const PROVIDERS: &[&str] = &[
    "anthropic", "openai", "google", "gemini", "models", "meta", "meta-llama", "mistral",
    "mistralai", "deepseek", "deepseek-ai", "qwen", "alibaba", "dashscope", "moonshot",
    "moonshotai", "xai", "x-ai", "zai", "z-ai", "zai-org", "minimax", "minimaxai", "cohere",
    "azure", "azure_ai", "bedrock", "converse", "us", "eu", "apac", "global", "vertex", "vertex_ai",
    "google-vertex", "google-gla", "google_genai", "groq", "cerebras", "together", "together_ai",
    "fireworks", "fireworks_ai", "deepinfra", "huggingface", "hf", "ollama", "ollama_chat", "vllm",
    "hosted_vllm", "openrouter", "litellm", "litellm_proxy", "portkey", "responses",
    "github_copilot", "github-copilot", "vercel_ai_gateway", "copilot", "moonshot-ai",
];
#[rustfmt::skip]
pub const FAMILIES: &[&str] = &[
    "gpt", "claude", "sonnet", "opus", "haiku", "gemini", "gemma", "llama", "qwen", "deepseek",
    "mistral", "devstral", "codestral", "kimi", "glm", "grok", "minimax",
];

pub fn is_provider(name: &str) -> bool {
    is_among(name, PROVIDERS)
}

/// Equal for the spellings of one model. Versions, dates and sizes stay in it.
pub fn identity(model: &str) -> String {
    let model = model.trim().to_lowercase();
    // A gateway marks with `@` the user's own name for a provider.
    let mut name = model.strip_prefix('@').map_or(&*model, |rest| {
        rest.split_once('/').filter(|it| is_distinctive(it.1)).map_or(rest, |it| it.1)
    });
    while let Some((_, rest)) =
        name.split_once(['/', ':', '.']).filter(|it| is_provider(it.0) && is_distinctive(it.1))
        && rest.starts_with(char::is_alphabetic)
    {
        name = rest;
    }
    // Anthropic writes `4-5` where others write `4.5`.
    if name.starts_with("claude") { name.replace('.', "-") } else { name.to_owned() }
}

/// Unlike `default` or `large`, which each provider may have.
fn is_distinctive(name: &str) -> bool {
    let start = &name.as_bytes()[..name.len().min(200)];
    let has = |family: &&str| memchr::memmem::find(start, family.as_bytes()).is_some();
    start.iter().any(u8::is_ascii_digit) || FAMILIES.iter().any(has)
}

/// Where runs spell a model in several ways, they and their turns all get the commonest.
pub fn spell_alike(runs: &mut [Run], taken: &mut Takings) {
    let mut counts = HashMap::<&str, usize>::new();
    for model in runs.iter().filter_map(|run| run.model.as_deref()) {
        *counts.entry(model).or_default() += 1;
    }
    let mut spellings = HashMap::<String, Vec<(&str, usize)>>::new();
    for (model, count) in counts {
        spellings.entry(identity(model)).or_default().push((model, count));
    }
    let mut names = HashMap::new();
    for (identity, mut ways) in spellings.into_iter().filter(|(_, ways)| ways.len() > 1) {
        ways.sort_by_key(|&(way, count)| (Reverse(count), way.len(), Reverse(way)));
        let kept = ways[0].0;
        for &(other, count) in &ways[1..] {
            taken.insert(Taken::Spelling { kept: kept.into(), other: other.into() }, count);
        }
        names.insert(identity, kept.to_owned());
    }
    if names.is_empty() {
        return;
    }
    let mut known = HashMap::<String, Option<&str>>::new();
    let mut respelled = |model: Option<&str>| {
        let model = model?;
        let name = || names.get(&identity(model)).map(String::as_str).filter(|it| *it != model);
        *known.entry_ref(model).or_insert_with(name)
    };
    for run in runs {
        if let Some(name) = respelled(run.model.as_deref()) {
            run.model = Some(name.into());
        }
        for turn in &mut run.turns {
            if let Some(name) = respelled(turn.model.as_deref()) {
                turn.model = Some(name.into());
            }
        }
    }
}
