//! What a span is, by its attributes.

use super::span_attributes::{Attributes, Fact};
use crate::format::*;
use crate::spans::SpanRole;

impl Attributes<'_> {
    /// `kind` is OpenInference's word for the span.
    pub fn role(&self, kind: Json<'_>) -> SpanRole {
        let of = |word: Json<'_>| {
            Some(match word.raw() {
                b"execute_tool" | b"TOOL" | b"tool" | b"ai.toolCall" => SpanRole::Tool,
                b"invoke_agent" | b"AGENT" | b"agent" => SpanRole::Agent,
                b"ai.generateText" | b"ai.streamText" | b"ai.generateObject"
                | b"ai.streamObject" => SpanRole::Wrapper,
                b"chat" | b"text_completion" | b"generate_content" | b"LLM" => SpanRole::Model,
                b"embeddings" | b"embedding" | b"EMBEDDING" | b"rerank" | b"RERANKER" => {
                    SpanRole::Retrieval
                }
                b"EVALUATOR" | b"evaluate" | b"evaluation" => SpanRole::Grader,
                b"GUARDRAIL" => SpanRole::Guard,
                id if id.starts_with(b"ai.embed") || id.starts_with(b"ai.rerank") => {
                    SpanRole::Retrieval
                }
                id if id.ends_with(b".doGenerate") || id.ends_with(b".doStream") => SpanRole::Model,
                _ => return None,
            })
        };
        let words = [self[Fact::Operation], kind, self[Fact::OtherKind]];
        let is_plain_request = self[Fact::Model].exists() && !words[0].or(kind).exists();
        // A span may follow several conventions, of which only one has a word for what it is.
        match words.into_iter().filter_map(of).max() {
            Some(SpanRole::Tool) if self.is_merged_tools() => SpanRole::Other,
            Some(role) => role,
            None if is_plain_request => SpanRole::Model,
            None => SpanRole::Other,
        }
    }

    /// Google's ADK adds a span for the joined results of parallel calls.
    pub fn is_merged_tools(&self) -> bool {
        self[Fact::Tool].is("(merged tools)")
    }

    /// Whether it is a call, for an instrumentation that names the tool but not the operation.
    pub fn names_a_tool(&self) -> bool {
        let others = self[Fact::Operation].or(self[Fact::Kind]).or(self[Fact::OtherKind]);
        self[Fact::Tool].exists() && !others.exists() && !self.is_merged_tools()
    }
}
