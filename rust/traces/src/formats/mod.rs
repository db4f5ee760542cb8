//! One module for each format, and the list of them all.

pub mod atif;
mod atif_results;
mod benchmark;
pub mod chat;
mod claude_code;
mod claude_jobs;
mod claude_line;
mod claude_session;
mod claude_stream;
mod claude_text;
mod codex_answer;
mod codex_calls;
mod codex_exec;
mod codex_replies;
mod codex_rollout;
mod codex_script;
pub mod coding;
mod conversation;
mod gemini_cli;
mod gemini_stream;
mod gemini_text;
mod hook_event;
mod inspect;
mod inspect_pairing;
mod inspect_sample;
mod inspect_transcript;
mod journal;
mod markov_agent;
pub mod messages;
mod mini_swe_agent;
mod openhands;
mod openhands_events;
mod openhands_metrics;
mod openhands_sdk;
mod openhands_sdk_events;
mod openhands_terminal;
mod opentelemetry;
mod platforms;
mod responses_items;
mod span_attributes;
mod span_role;
mod swe_agent;
mod terminus;
mod trial_result;
mod usage;
pub mod verdict_file;

pub use claude_text::ending as outcome_in;
pub use hook_event::HookEvent;
use markov_json::Json;

use self::coding::{
    Log, cline, cline_session, copilot_cli, cursor, droid, kimi, opencode, pi, qwen_code,
    vscode_chat,
};
use self::platforms::listed::{Dialect, Listed};
use self::platforms::{
    google_adk, langchain, langfuse, langsmith, mlflow, nemo_gym, pydantic_ai, tau2,
};
use crate::format::Format;
use crate::verdicts;

pub struct Entry {
    pub name: &'static str,
    pub title: &'static str,
    pub recognises: fn(Json<'_>) -> bool,
    pub start: fn() -> Box<dyn Format>,
}

const fn entry<F: Format + Default + 'static>(name: &'static str, title: &'static str) -> Entry {
    Entry { name, title, recognises: F::recognises, start: || Box::new(F::default()) }
}

const fn listed<D: Dialect + 'static>(title: &'static str) -> Entry {
    entry::<Listed<D>>(D::FORMAT, title)
}

/// The first that recognises a record reads the file, so the loosest tests come last.
pub static REGISTRY: &[Entry] = &[
    // Its lines would pass for Claude Code's.
    entry::<Log<qwen_code::QwenCode>>(qwen_code::FORMAT, "Qwen Code"),
    entry::<claude_code::ClaudeCode<true>>(claude_code::STREAM, "Claude Code stream-json"),
    entry::<claude_code::ClaudeCode<false>>(claude_code::SESSION, "Claude Code sessions"),
    entry::<markov_agent::Agent>(markov_agent::FORMAT, "markov runs"),
    entry::<codex_rollout::Rollout>(codex_rollout::FORMAT, "Codex rollouts"),
    entry::<codex_exec::Exec>(codex_exec::FORMAT, "Codex exec --json"),
    entry::<gemini_cli::Gemini>(gemini_cli::FORMAT, "Gemini CLI"),
    entry::<gemini_stream::GeminiStream>(gemini_stream::FORMAT, "Gemini CLI stream-json"),
    entry::<Log<pi::Pi>>(pi::FORMAT, "pi and OpenClaw"),
    entry::<opencode::Opencode>(opencode::FORMAT, "opencode"),
    entry::<Log<cursor::Cursor>>(cursor::FORMAT, "Cursor"),
    entry::<Log<copilot_cli::Copilot>>(copilot_cli::FORMAT, "Copilot CLI"),
    entry::<vscode_chat::VsCodeChat>(vscode_chat::FORMAT, "VS Code chat"),
    entry::<cline::Cline>(cline::FORMAT, "Cline, Roo Code and Kilo Code"),
    entry::<cline_session::ClineSession>(cline::FORMAT, "Cline's SDK"),
    entry::<Log<droid::Droid>>(droid::FORMAT, "Droid"),
    entry::<Log<kimi::Kimi>>(kimi::FORMAT, "Kimi"),
    entry::<swe_agent::SweAgent>(swe_agent::FORMAT, "SWE-agent"),
    entry::<mini_swe_agent::Mini>(mini_swe_agent::FORMAT, "mini-swe-agent"),
    entry::<openhands_sdk::Sdk>(openhands_sdk::FORMAT, "OpenHands SDK"),
    entry::<openhands::OpenHands>(openhands::FORMAT, "OpenHands"),
    entry::<atif::Atif>(atif::FORMAT, "Harbor ATIF"),
    entry::<inspect::Inspect>(inspect::FORMAT, "Inspect"),
    entry::<opentelemetry::Otlp>(opentelemetry::OTLP, "OTLP"),
    entry::<opentelemetry::Jaeger>(opentelemetry::JAEGER, "Jaeger"),
    entry::<mlflow::Mlflow>(mlflow::FORMAT, "MLflow"),
    entry::<opentelemetry::Flat>(opentelemetry::FLAT, "flat spans"),
    entry::<journal::Journal>(journal::FORMAT, "Agent Journal 1.x"),
    entry::<langfuse::Langfuse>(langfuse::FORMAT, "Langfuse"),
    entry::<langsmith::LangSmith>(langsmith::FORMAT, "LangSmith"),
    entry::<tau2::Tau2<true>>(tau2::FORMAT, "tau2-bench simulations"),
    entry::<tau2::Tau2<false>>(tau2::FORMAT, "tau2-bench"),
    entry::<nemo_gym::Rollouts>(nemo_gym::FORMAT, "NeMo Gym"),
    listed::<google_adk::Adk>("Google ADK"),
    listed::<pydantic_ai::PydanticAi>("pydantic-ai"),
    listed::<langchain::LangChain>("LangChain messages"),
    entry::<messages::Messages>(messages::OPENAI, "OpenAI and Anthropic messages"),
    entry::<journal::Trace>(journal::TRACE, "Agent Journal traces"),
    entry::<verdict_file::VerdictFile>(verdicts::FORMAT, "a verdict file"),
];
