//! Codex rollouts, the files under `~/.codex/sessions`.

use super::codex_calls::CodexCalls;
use super::codex_replies::Replies;
use crate::format::*;

pub const FORMAT: &str = "codex_rollout";

/// As `codex exec --json` calls the same ending.
const FAILED: &str = "turn.failed";
/// How Codex's own messages in the user's role start, where no tag encloses them.
const INJECTED: &[&str] =
    &["# AGENTS.md instructions", "Warning: ", "Another language model started to solve"];

#[derive(Default)]
pub struct Rollout {
    thread: Option<Thread>,
}

struct Thread {
    run: Run,
    calls: CodexCalls,
    replies: Replies,
    /// A sub-agent's lines before this one are its parent's.
    first_own_line: Option<i64>,
    /// Most files have each prompt twice: as a message, like injected context, and as an event.
    has_prompt_events: bool,
    awaits_prompt_event: bool,
}

impl Format for Rollout {
    fn recognises(record: Json<'_>) -> bool {
        let kinds = ["session_meta", "response_item", "event_msg", "turn_context"];
        record.get("type").is_any(&kinds) && record.get("payload").is_object()
            || is_bare_header(record)
            || record.get("record_type").is("state")
    }

    fn has_other_records(&self) -> bool {
        true
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let [kind, payload, time, ordinal] =
            record.json.pick(["type", "payload", "timestamp", "ordinal"]);
        // The first versions wrote the payloads bare.
        let payload = payload.or(record.json);
        let is_header = kind.is("session_meta") || !kind.exists() && is_bare_header(record.json);
        if is_header && self.thread.as_ref().is_some_and(|thread| thread.ends_before(payload)) {
            self.finish(found);
        }
        let thread = self.thread.get_or_insert_with(|| Thread::new(found));
        let is_inherited = thread.first_own_line.is_some_and(|first| ordinal.int() < Some(first));
        match kind.raw() {
            _ if is_header => thread.header(payload, time),
            _ if is_inherited && ordinal.exists() => {}
            b"turn_context" => thread.context(payload),
            b"event_msg" => thread.event(payload, time),
            b"token_usage_record" => thread.replies.record(&mut thread.run, payload, time),
            b"compacted" => {
                thread.replies.compacted(&mut thread.run, payload);
                thread.run.compaction(None, &thread.moment_id(time), time.time());
            }
            _ => thread.item(payload, time, &record.place),
        }
        if let Some(fault) = thread.replies.fault.take() {
            found.skip(Some(&record.place), fault);
        }
    }

    fn finish(&mut self, found: &mut Found) {
        if let Some(Thread { mut run, calls, .. }) = self.thread.take() {
            calls.finish(&mut run);
            found.runs.push(run);
        }
    }
}

fn is_bare_header(record: Json<'_>) -> bool {
    let keys = ["id", "timestamp", "instructions", "git"];
    record.members().count() >= 3 && record.members().all(|(key, _)| key.is_any(&keys))
}

impl Thread {
    fn new(found: &Found) -> Self {
        let mut run = found.new_run(FORMAT, "codex");
        (run.tells_interruptions, run.tells_compactions) = (true, true);
        Self {
            run,
            calls: CodexCalls::default(),
            replies: Replies::default(),
            first_own_line: None,
            has_prompt_events: false,
            awaits_prompt_event: false,
        }
    }

    /// A fork repeats its parent's header. In other files, a new one starts a joined file.
    fn ends_before(&self, header: Json<'_>) -> bool {
        let links = &self.run.links;
        let differs = links.session.as_ref().is_some_and(|id| !header.get("id").is(id));
        differs && !(links.is_fork && self.run.calls.is_empty())
    }

    fn header(&mut self, meta: Json<'_>, time: Json<'_>) {
        let run = &mut self.run;
        // Forks of one session are known by their lineage, even where call ids are not random.
        if run.turns.is_empty() {
            run.links.lineage = meta.any(&["forked_from_id", "id"]).label();
        }
        if run.links.session.is_some() {
            return;
        }
        run.set_session(meta.get("id").label());
        let spawner = meta.at("source.subagent.thread_spawn.parent_thread_id");
        run.links.parent = spawner.or(meta.get("parent_thread_id")).label();
        run.links.is_fork = meta.get("forked_from_id").exists() || run.links.parent.is_some();
        run.links.started = time.time();
        run.started = meta.get("timestamp").or(time).time();
        run.project = meta.get("cwd").or(meta.at("git.repository_url")).label();
        run.agent_version = meta.get("cli_version").label();
        self.calls.expects_heads = meta.any(&["originator", "cli_version"]).exists();
        self.replies.follows_a_file = meta.get("history_base").exists();
        self.first_own_line = meta.get("subagent_history_start_ordinal").int();
    }

    fn context(&mut self, context: Json<'_>) {
        let (run, model) = (&mut self.run, context.get("model"));
        run.note_model(model);
        run.project = run.project.take().or_else(|| context.get("cwd").label());
        self.replies.model = model.label().map(Into::into).or(self.replies.model.take());
    }

    fn event(&mut self, event: Json<'_>, time: Json<'_>) {
        let (run, kind) = (&mut self.run, event.get("type"));
        match kind.raw() {
            b"token_count" => self.replies.count(run, event.get("info"), time),
            b"task_started" | b"turn_started" => {
                let id = event.get("turn_id").raw();
                self.replies.task = (id.len() >= RANDOM_ID_BYTES).then(|| hash(&[id]));
                self.replies.end();
                run.exit_status = None;
            }
            b"task_complete" | b"turn_complete" => {
                // Older versions report the error in an event of its own, and then complete.
                let failed =
                    event.get("error").exists() || run.exit_status.as_deref() == Some(FAILED);
                run.exit_status = Some(if failed { FAILED } else { "task_complete" }.into());
            }
            b"error" if run.exit_status.is_none() => run.exit_status = Some(FAILED.into()),
            b"turn_aborted" => {
                run.exit_status = kind.label();
                if !event.get("reason").exists() || event.get("reason").is("interrupted") {
                    let id = self.moment_id(time);
                    self.run.interruption(&id, time.time());
                }
            }
            b"user_message" => self.prompt_event(event.get("message"), time),
            b"item_completed" => match event.get("item") {
                item if item.get("type").is("UserMessage") => {
                    self.prompt_event(item.get("content"), time);
                }
                item => self.calls.note_end(run, item),
            },
            b"exec_command_end" | b"patch_apply_end" | b"mcp_tool_call_end" => {
                self.calls.note_end(run, event);
            }
            _ => {}
        }
    }

    fn item(&mut self, item: Json<'_>, time: Json<'_>, place: &Place) {
        let [kind, role, id, item_id, content] =
            item.pick(["type", "role", "call_id", "id", "content"]);
        let (kind, id) = (kind.string(), id.or(item_id).raw());
        let is_users =
            || content.is_text() || content.items().any(|it| !is_injected(it.get("text").raw()));
        if let Some(builtin) = kind.strip_suffix("_call") {
            self.reply(time, [item.any(&["arguments", "input", "action"])]);
            let lineage = self.run.links.lineage.as_deref().unwrap_or_default();
            let is_random = id.len() >= RANDOM_ID_BYTES;
            let scope = if is_random { 0 } else { hash(&[lineage.as_bytes()]) };
            let recognisable = is_random || !lineage.is_empty() && !id.is_empty();
            let call = self.calls.call(&mut self.run, id, builtin, item, place.clone());
            (call.timestamp, call.origin) = (time.time(), recognisable.then_some(call.key ^ scope));
            if let Some(origin) = call.origin {
                self.replies.note_origin(&mut self.run, origin);
            }
        } else if kind.ends_with("_output") {
            self.replies.complete();
            self.calls.answer(&mut self.run, id, item.any(&["output", "tools"]), time.time());
        } else if kind == "reasoning" || role.is("assistant") {
            let blocks = item.get("summary").items().chain(content.items());
            self.reply(time, blocks.map(|block| block.get("text")));
        } else if role.is("user") && !self.has_prompt_events && is_users() {
            self.prompt(content, time);
            self.awaits_prompt_event = true;
        }
    }

    fn reply<'a>(&mut self, time: Json<'_>, parts: impl IntoIterator<Item = Json<'a>>) {
        // The model answered, so an error before this did not end the task.
        self.run.exit_status.take_if(|status| status == FAILED);
        self.awaits_prompt_event = false;
        let keeps_details = self.run.keeps_details();
        if let Some(turn) = self.replies.item(&mut self.run, time).filter(|_| keeps_details) {
            parts.into_iter().for_each(|part| turn.add_to_reply(part));
        }
    }

    fn prompt_event(&mut self, text: Json<'_>, time: Json<'_>) {
        self.has_prompt_events = true;
        if !std::mem::take(&mut self.awaits_prompt_event) {
            self.prompt(text, time);
        }
    }

    fn prompt(&mut self, text: Json<'_>, time: Json<'_>) {
        self.replies.end();
        // An image is no text, however long its encoding.
        let blocks = text.items().map(|block| block.get("text")).filter(|text| text.is_text());
        let blocks = blocks.chain(text.is_text().then_some(text));
        let text: String = blocks.filter(|_| self.run.keeps_details()).map(Json::string).collect();
        self.run.prompt(None, &self.moment_id(time), time.time(), &*text);
    }

    /// Differs between the files of one thread, which each count from 0.
    fn moment_id(&self, time: Json<'_>) -> [u8; 8] {
        hash(&[time.raw(), &self.run.moments.len().to_le_bytes()]).to_le_bytes()
    }
}

/// Instructions, the environment and notifications reach the model in the user's role. `text` may
/// still have JSON's escapes.
pub fn is_injected(text: &[u8]) -> bool {
    let text = text.trim_ascii_start();
    let is_name = |byte: &&u8| byte.is_ascii_lowercase() || **byte == b'_';
    let name = text.strip_prefix(b"<").map_or(0, |rest| rest.iter().take_while(is_name).count());
    let closing = || [b"</", &text[1..=name], b">"].concat();
    name > 0 && memchr::memmem::rfind(text, &closing()).is_some()
        || INJECTED.iter().any(|start| text.starts_with(start.as_bytes()))
}
