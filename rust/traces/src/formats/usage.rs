//! The `usage` of a model's reply, as the APIs and their libraries spell it.

use std::sync::Arc;

use crate::format::*;
use crate::turn::TurnKind;

pub fn tokens_of(usage: Json<'_>) -> Tokens {
    let tokens = Tokens::of_usage(usage);
    if tokens != Tokens::default() {
        return tokens;
    }
    // Bedrock counts cached input apart, and the AI SDK does not.
    let [read, written] = usage.pick(["cacheReadInputTokens", "cacheWriteInputTokens"]);
    let parts = [usage.any(&["inputTokens", "promptTokens"]), read, written];
    let details = usage.get("inputTokenDetails");
    Tokens {
        input: parts.into_iter().filter_map(Json::int).reduce(i64::saturating_add),
        cache_read: read
            .or(details.get("cacheReadTokens"))
            .or(usage.get("cachedInputTokens"))
            .int(),
        cache_write: written.or(details.get("cacheWriteTokens")).int(),
        cache_write_1h: None,
        output: usage.any(&["outputTokens", "completionTokens"]).int(),
    }
}

/// Some instrumentations pass on Anthropic's count of input, which leaves the cache out.
pub fn with_cache(tokens: Tokens) -> Tokens {
    let cached = tokens.cache_read.unwrap_or(0).saturating_add(tokens.cache_write.unwrap_or(0));
    let whole = |input: i64| if input < cached { input.saturating_add(cached) } else { input };
    Tokens { input: tokens.input.map(whole), ..tokens }
}

/// Anthropic lists an advisor's part in a reply, and a compaction's, outside the reply's own
/// figures. Each becomes a turn after the reply with this id, which is the current turn again.
pub fn add_side_turns(run: &mut Run, agent: Option<&Arc<str>>, reply: &[u8], usage: Json<'_>) {
    for (index, part) in usage.get("iterations").items().enumerate() {
        let kind = match part.get("type") {
            kind if kind.is("advisor_message") => TurnKind::Advisor,
            kind if kind.is("compaction") => TurnKind::Compaction,
            _ => continue,
        };
        let main = run.turn(agent, reply);
        let (timestamp, is_recognisable) = (main.timestamp, main.is_recognisable);
        let model = part.get("model").label().map(Into::into).or_else(|| main.model.clone());
        let turn = run.turn(agent, &[reply, b"#", &index.to_le_bytes()].concat());
        (turn.kind, turn.model) = (kind, model);
        (turn.timestamp, turn.is_recognisable) = (timestamp, is_recognisable);
        turn.tokens = turn.tokens.max(Tokens::of_usage(part));
        run.turn(agent, reply);
    }
}
