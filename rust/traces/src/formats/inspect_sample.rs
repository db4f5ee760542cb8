//! The parts of an Inspect sample: usage, messages, calls and results.

use hashbrown::HashMap;
use markov_calls::Outcome;

use crate::format::*;
use crate::turn::Turn;

/// More than any request adds to the one before; it bounds the walk through a pool of messages.
const MAX_NEW_MESSAGES: usize = 256;
/// What the built-in agent says to the model in the user's role.
const NUDGES: &[&str] = &["Please proceed to the next step", "Your submission was incorrect."];

/// Tokens and cost.
pub fn usage(usage: Json<'_>) -> (Tokens, Option<f64>) {
    let [total, read, written, cost] = usage.pick([
        "total_tokens",
        "input_tokens_cache_read",
        "input_tokens_cache_write",
        "total_cost",
    ]);
    let Tokens { input, output, .. } = Tokens::of_usage(usage);
    // Providers differ on whether input includes the cache; the total always does.
    let input = match total.int().zip(output) {
        Some((total, output)) => Some(total.saturating_sub(output)).max(input),
        None => {
            [input, read.int(), written.int()].into_iter().flatten().reduce(i64::saturating_add)
        }
    };
    let (cache_read, cache_write) = (read.int(), written.int());
    (Tokens { cache_read, cache_write, ..Tokens::new(input, output) }, cost.float())
}

/// What a sample stores once, and refers to: long strings, and the messages of requests.
pub struct Stored<'a> {
    attachments: HashMap<&'a [u8], Json<'a>>,
    pool: Vec<Json<'a>>,
}

impl<'a> Stored<'a> {
    pub fn of(sample: Json<'a>) -> Self {
        let attachments = sample.get("attachments").or(sample.at("transcript.content")).members();
        Self {
            attachments: attachments.map(|(key, text)| (key.raw(), text)).collect(),
            pool: sample
                .at("events_data.messages")
                .or(sample.get("message_pool"))
                .items()
                .collect(),
        }
    }

    fn attachment(&self, value: Json<'a>) -> Option<Json<'a>> {
        let key = value.raw().strip_prefix(b"attachment://").or(value.raw().strip_prefix(b"tc://"));
        self.attachments.get(key?).copied()
    }

    fn resolved(&self, value: Json<'a>) -> Json<'a> {
        self.attachment(value).unwrap_or(value)
    }

    /// Of a string or a list of blocks.
    pub fn text(&self, content: Json<'a>) -> String {
        if !content.is_list() {
            return self.resolved(content).string().into_owned();
        }
        let blocks = content.items().map(|it| self.resolved(it.get("text").or(it)).string());
        blocks.collect::<Vec<_>>().join("\n")
    }

    /// The messages of a request that follow the model's last reply, and how many it has in all.
    pub fn news(&self, request: Json<'a>) -> (Vec<Json<'a>>, usize) {
        let written: Vec<_> = request.get("input").items().collect();
        let range = |range: Json<'a>| {
            let mut ends = range.items().map(|end| usize::try_from(end.int()?).ok());
            self.pool.get(ends.next()??..ends.next()??)
        };
        let mut stretches: Vec<_> = request.get("input_refs").items().filter_map(range).collect();
        stretches.push(&written);
        let latest = stretches.iter().copied().flatten().rev().take(MAX_NEW_MESSAGES).copied();
        let mut news: Vec<_> = latest.take_while(|it| !it.get("role").is("assistant")).collect();
        news.reverse();
        (news, stretches.iter().map(|stretch| stretch.len()).sum())
    }

    /// The text of a message that the user wrote.
    pub fn prompt(&self, message: Json<'a>) -> Option<String> {
        let is_other = message.get("tool_call_id").or(message.at("metadata.summary")).exists();
        let text = (message.get("role").is("user") && !is_other)
            .then(|| self.text(message.get("content")))?;
        (!NUDGES.iter().any(|nudge| text.trim_start().starts_with(nudge))).then_some(text)
    }

    pub fn measure_reply(&self, turn: &mut Turn, message: Json<'a>) {
        let content = message.get("content");
        let blocks = content.items().filter(|block| !block.get("redacted").is_true());
        let blocks = blocks.map(|block| block.any(&["text", "reasoning", "arguments"]));
        let calls = message.get("tool_calls").items();
        let arguments = calls.flat_map(|call| call.get("arguments").members().map(|it| it.1));
        let parts = content.is_text().then_some(content).into_iter().chain(blocks).chain(arguments);
        parts.for_each(|part| turn.add_to_reply(self.resolved(part)));
    }

    /// `made` is a tool event, one of a reply's `tool_calls`, or a provider's `tool_use` block.
    pub fn call<'r>(
        &self,
        run: &'r mut Run,
        id: &[u8],
        made: Json<'a>,
        place: Place,
    ) -> &'r mut Call {
        let (tool, written) = (made.any(&["function", "name"]).string(), made.get("arguments"));
        let mut arguments = Arguments::of(&tool, self.resolved(written), true);
        for (_, value) in written.members() {
            if let Some(text) = self.attachment(value) {
                // Inside compact JSON the text keeps its escapes.
                let is_json = arguments.input.starts_with('{');
                let text =
                    if is_json { String::from_utf8_lossy(text.raw()) } else { text.string() };
                arguments.input = arguments.input.replacen(&*value.string(), &text, 1).into();
            }
        }
        run.call_with(id, &tool, arguments, place)
    }

    /// `holder` is a tool event, a tool's message, or a provider's `tool_use` block.
    pub fn settle(&self, call: &mut Call, holder: Json<'a>) {
        let [error, failed, result, content] =
            holder.pick(["error", "failed", "result", "content"]);
        let output = error.get("message").or(error).or(result).or(content);
        let failed = Some(error.exists() || failed.is_true());
        match output.is_list() {
            true => call.settle(failed, None, &*self.text(output)),
            false => call.settle(failed, None, self.resolved(output)),
        }
        call.outcome = match error.get("type").raw() {
            b"approval" => Some(Outcome::Refused),
            b"cancelled" => Some(Outcome::Cancelled),
            b"timeout" => Some(Outcome::Timeout),
            _ if failed == Some(true) => Some(Outcome::Failed),
            _ => call.outcome,
        };
    }
}
