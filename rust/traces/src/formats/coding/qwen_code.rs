//! Qwen Code: Claude Code's envelope around Gemini's messages.

use markov_calls::Outcome;

use super::session::{self, Agent};
use super::text::{add_blocks, text_of};
use crate::format::*;
use crate::formats::gemini_text;

pub const FORMAT: &str = "qwen_code";

#[derive(Default)]
pub struct QwenCode {
    session: Option<String>,
}

impl Agent for QwenCode {
    const FORMAT: &str = FORMAT;
    const NAME: &str = "qwen-code";

    fn recognises(record: Json<'_>) -> bool {
        let [kind, message, payload] = record.pick(["type", "message", "systemPayload"]);
        (message.get("parts").is_list() || payload.is_object())
            && kind.is_any(&["user", "assistant", "tool_result", "system"])
            && record.any(&["sessionId", "uuid"]).is_text()
    }

    /// A fork may keep the old id on what it copies, but its own lines follow on from those.
    fn starts_anew(run: &Run, record: Json<'_>) -> bool {
        let [session, parent] = record.pick(["sessionId", "parentUuid"]);
        let own = run.links.parent.as_ref().or(run.links.session.as_ref());
        !parent.exists() && session.is_text() && own.is_some_and(|own| !session.is(own))
    }

    fn read(&mut self, run: &mut Run, record: Json<'_>, place: &Place) {
        let [kind, subtype, id, time, message, session] =
            record.pick(["type", "subtype", "uuid", "timestamp", "message", "sessionId"]);
        let (time, parts) = (time.time(), message.get("parts"));
        let id = record.at("forkedFrom.messageUuid").or(id).raw();
        if session.is_text() && !self.session.as_ref().is_some_and(|known| session.is(known)) {
            self.session = session.label();
            describe(run, record);
        }
        if kind.is("user") && !subtype.exists() {
            run.prompt(None, id, time, &*text_of(parts));
        } else if kind.is("assistant") {
            let turn = session::reply(run, None, id, time, record.get("model").label());
            turn.is_recognisable = id.len() >= RANDOM_ID_BYTES;
            turn.tokens = tokens(record.get("usageMetadata")).or(turn.tokens);
            add_blocks(turn, parts.items().map(|part| part.get("functionCall").or(part)));
            let stamp = if turn.is_recognisable { id } else { &[] };
            for made in parts.items().map(|part| part.get("functionCall")).filter(|it| it.exists())
            {
                let [id, tool, arguments] = made.pick(["id", "name", "args"]);
                let call = run.call(id.or(tool).raw(), &tool.string(), arguments, place.clone());
                session::stamp(call, time, stamp);
            }
        } else if kind.is("tool_result") {
            results(run, parts, record.get("toolCallResult"), time);
        } else if subtype.is("chat_compression") {
            run.compaction(None, id, time);
        } else if record.at("systemPayload.uiEvent").get("event.name").is("qwen-code.api_error") {
            session::api_error(run);
        }
    }
}

fn describe(run: &mut Run, record: Json<'_>) {
    let [session, agent, cwd, version] = record.pick(["sessionId", "agentId", "cwd", "version"]);
    run.set_session(session.label());
    if let Some(agent) = agent.label().filter(|_| record.get("isSidechain").is_true()) {
        run.links.parent = run.links.session.replace(format!("{}/{agent}", run.name));
        run.name = agent;
    }
    (run.project, run.agent_version) = (cwd.label(), version.label());
    run.started = run.started.or(record.get("timestamp").time());
    run.links.is_fork |= record.get("forkedFrom").exists();
    run.tells_interruptions = false;
}

fn tokens(usage: Json<'_>) -> Tokens {
    let [input, output, thoughts, total] = usage
        .pick(["promptTokenCount", "candidatesTokenCount", "thoughtsTokenCount", "totalTokenCount"])
        .map(Json::int);
    // Gemini counts reasoning apart from the output, and OpenAI's protocol within it.
    let with_thoughts = output.zip(thoughts).map(|(a, b)| a.saturating_add(b));
    let is_apart = total.zip(input).map(|(a, b)| a.saturating_sub(b)) == with_thoughts;
    let output = with_thoughts.filter(|_| is_apart).or(output);
    let cache_read = usage.get("cachedContentTokenCount").int();
    session::reported(Tokens { cache_read, ..Tokens::new(input, output) })
}

fn results(run: &mut Run, parts: Json<'_>, verdict: Json<'_>, time: Option<i64>) {
    for part in parts.items().map(|part| part.get("functionResponse")).filter(|it| it.exists()) {
        let [id, tool, response] = part.pick(["id", "name", "response"]);
        let ids = [id, verdict.get("callId"), tool].map(Json::raw);
        let id = ids.into_iter().find(|id| run.waiting(id).is_some());
        let Some(call) = id.and_then(|id| run.answer(id)) else { continue };
        let by_response = if response.get("error").exists() { "error" } else { "success" };
        let status = verdict.get("status").label().unwrap_or_else(|| by_response.into());
        let text = response.any(&["error", "output"]).or(response).content();
        gemini_text::settle(call, &status, &text);
        let is_shell = call.tool() == gemini_text::SHELL.as_bytes();
        if verdict.get("errorType").is("execution_denied") {
            call.settle_as(Outcome::Refused, None, &*text);
        } else if is_shell && text.starts_with("Command timed out after") {
            call.settle_as(Outcome::Timeout, None, &*text);
        }
        call.ended_at(time);
    }
}
