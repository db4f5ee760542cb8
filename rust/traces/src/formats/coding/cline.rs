//! A task of Cline, Roo Code or Kilo Code: its conversation with the model, and what was shown.

use std::path::Path;
use std::sync::Arc;

use markov_calls::Outcome;

use super::cline_result::{prompt_in, settle, tool_named, without_header};
use super::cline_screen::{self, Bill};
use super::neighbours::{Neighbours, folders, session_in};
use super::text::{add_blocks, between, call_of_text, text_of, texts};
use super::{cline_reply, session};
use crate::format::*;
use crate::turn::TurnKind;

pub const FORMAT: &str = "cline";

const CONVERSATION: &str = "api_conversation_history";
const SCREEN: &str = "ui_messages";
const DETAILS: &str = "<environment_details>";

#[derive(Default)]
pub struct Cline {
    messages: Vec<(Place, Document)>,
    /// The file that has them.
    file: Option<Arc<Path>>,
    shown: Vec<Document>,
}

impl Format for Cline {
    fn recognises(record: Json<'_>) -> bool {
        let blocks = || texts(record.get("content")).map(Json::raw);
        let opens =
            |text: &[u8]| text.starts_with(b"<task>") || text.starts_with(b"<user_message>");
        let has_details = |text| memchr::memmem::find(text, DETAILS.as_bytes()).is_some();
        record.get("role").is("user")
            && blocks().any(opens)
            && (record.get("ts").exists() || blocks().any(has_details))
            || cline_screen::is_shown(record)
    }

    fn has_other_records(&self) -> bool {
        true
    }

    fn run_folder<'a>(&self, file: &'a Path) -> Option<&'a Path> {
        [CONVERSATION, SCREEN].contains(&&*stem(file)).then(|| folder(file))
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let copy = Document::parse(record.json.raw());
        if cline_screen::is_shown(record.json) {
            self.shown.extend(copy);
        } else if record.json.any(&["role", "type"]).is_text() {
            self.file = Some(found.path.clone());
            self.messages.extend(copy.map(|message| (record.place.clone(), message)));
        }
    }

    fn finish(&mut self, found: &mut Found) {
        found.path = self.file.take().unwrap_or_else(|| found.path.clone());
        let mut run = session::begin(found, FORMAT, "cline");
        if self.run_folder(&found.path).is_some() {
            let mut folder = Neighbours::above(found, 0);
            if self.shown.is_empty() {
                self.shown = folder.records(&format!("{SCREEN}.json"), found);
            }
            describe(&mut run, &mut folder, found);
        }
        let stated_cost = run.cost_usd.take();
        let shown = Vec::from_iter(self.shown.iter().map(Document::root));
        let mut task =
            Task { run, model: None, replies: Vec::new(), cached: Vec::new(), waiting: 0 };
        for (position, (place, message)) in self.messages.iter().enumerate() {
            task.message(message.root(), position, place);
        }
        let Task { mut run, replies, cached, .. } = task;
        if run.agent.as_deref() == Some("cline") && cline_screen::is_roos(&shown) {
            run.agent = Some("roo-code".into());
        }
        let mut bills = cline_screen::bills(&shown, run.agent.as_deref() != Some("cline"));
        if self.messages.is_empty() {
            cline_screen::read_alone(&mut run, &shown, &mut bills);
        }
        pay(&mut run, &replies, bills);
        split_cache(&mut run, &cached);
        if run.cost_usd.is_none() && run.turns.iter().all(|turn| turn.cost_usd.is_none()) {
            run.cost_usd = stated_cost;
        }
        run.started = shown.first().and_then(|first| first.get("ts").time()).or(run.started);
        session::end(run, found);
    }
}

/// From the task's folder, and the small files in it.
fn describe(run: &mut Run, folder: &mut Neighbours, found: &mut Found) {
    let folders = folders(found);
    run.set_session(folders.first().cloned());
    run.links.session = Some(session_in(&folders));
    // Cline names a task after the millisecond in which it began.
    let began = run.name.parse::<i64>().ok().filter(|_| run.name.len() == 13);
    run.started = began.and_then(|milliseconds| milliseconds.checked_mul(1_000_000));
    if let Some(item) = folder.document("history_item.json", found) {
        let [home, parent, cost] = item.root().pick(["workspace", "parentTaskId", "totalCost"]);
        (run.project, run.links.parent) = (home.label(), parent.label());
        (run.agent, run.cost_usd) = (Some("roo-code".into()), session::paid(cost));
    }
    if let Some(about) = folder.document("task_metadata.json", found) {
        let [models, hosts] = about.root().pick(["model_usage", "environment_history"]);
        run.model = models.first().get("model_id").label();
        run.agent_version = hosts.first().get("cline_version").label();
    }
    match folders.get(2).map(|extension| extension.to_lowercase()) {
        Some(name) if name.starts_with("kilocode.") => run.agent = Some("kilo-code".into()),
        Some(name) if name.starts_with("rooveterinaryinc.") => run.agent = Some("roo-code".into()),
        _ => {}
    }
}

/// Gives each request's bill to its reply, known by its position, its time, or else its order.
fn pay(run: &mut Run, replies: &[usize], bills: Vec<Bill>) {
    let has_times = run.turns.iter().all(|turn| turn.timestamp.is_some());
    let times = Vec::from_iter(run.turns.iter().map(|turn| turn.timestamp));
    let (mut paid, mut in_turn) = (Vec::from_iter(replies.iter().map(|_| None)), 0..);
    for bill in bills {
        let reply = match bill.after {
            _ if !bill.has_reply => usize::MAX,
            _ if has_times => times.partition_point(|&time| time < bill.time),
            Some(after) => replies.partition_point(|&position| position as i64 <= after),
            None => in_turn.next().unwrap_or(usize::MAX),
        };
        // A request that was tried again has no reply.
        let spare = match paid.get_mut(reply) {
            Some(slot) => slot.replace(bill),
            None => Some(bill),
        };
        if let Some(Bill { tokens, cost, .. }) = spare {
            run.besides = run.besides.plus(tokens);
            add_cost(&mut run.cost_usd, cost);
        }
    }
    for (turn, bill) in run.turns.iter_mut().zip(paid) {
        let Some(Bill { tokens, cost, time, .. }) = bill else { continue };
        (turn.tokens, turn.cost_usd) = (tokens.or(turn.tokens), cost.or(turn.cost_usd));
        turn.timestamp = turn.timestamp.or(time);
    }
}

/// Without the screen's figures, only the sum of reads and writes is known. At the price of other
/// input it would cost several times too much. Claude reads what the request before had cached and
/// writes the rest, and other models only read.
fn split_cache(run: &mut Run, cached: &[Option<i64>]) {
    let mut before = 0;
    for (turn, &cached) in run.turns.iter_mut().zip(cached) {
        let Some(cached) = cached.filter(|&cached| cached >= 0) else { continue };
        if turn.tokens.input.is_some() && turn.tokens.cache_read.is_none() {
            let writes = turn.model.as_ref().is_some_and(|model| model.contains("claude"));
            let read = if !writes {
                cached
            } else if before <= cached {
                before
            } else {
                0
            };
            (turn.tokens.cache_read, turn.tokens.cache_write) = (Some(read), Some(cached - read));
            run.guesses_cache = true;
        }
        before = cached;
    }
}

struct Task {
    run: Run,
    /// Roo Code tells the model its own name.
    model: Option<String>,
    /// The position of each turn's message.
    replies: Vec<usize>,
    /// And its tokens that were read from the cache or written to it.
    cached: Vec<Option<i64>>,
    /// The first call of the latest reply.
    waiting: usize,
}

impl Task {
    fn message(&mut self, message: Json<'_>, position: usize, place: &Place) {
        let [role, content, written] = message.pick(["role", "content", "ts"]);
        if message.get("isSummary").is_true() {
            self.run.compaction(None, written.raw(), written.time());
        } else if message.get("isTruncationMarker").is_true() {
            self.run.end_turn();
        } else if role.is("assistant") {
            self.replies.push(position);
            self.reply(message, written.time(), place);
        } else if role.is("user") {
            self.answers(content, written.time());
        }
    }

    fn reply(&mut self, message: Json<'_>, time: Option<i64>, place: &Place) {
        let (run, content) = (&mut self.run, message.get("content"));
        self.waiting = run.calls.len();
        let model = message.at("modelInfo.modelId").label().or_else(|| self.model.clone());
        let turn = session::reply(run, None, &[], time, model);
        let (usage, cost) = (message.at("metrics.tokens"), message.at("metrics.cost"));
        self.cached.push(usage.get("cached").int());
        let tokens = Tokens::new(usage.total(["prompt", "cached"]), usage.get("completion").int());
        (turn.tokens, turn.cost_usd) = (session::reported(tokens), session::paid(cost));
        add_blocks(turn, content.items().chain([content]));
        session::tool_uses(run, content, time, &[], place);
        let text = text_of(content);
        let mut rest = if run.calls.len() == self.waiting { &*text } else { "" };
        while let Some((tool, arguments, after)) = cline_reply::next_call(rest) {
            call_of_text(run, &[], tool, &arguments, place.clone());
            rest = after;
        }
        let calls = &mut run.calls[self.waiting..];
        calls.iter_mut().for_each(|call| call.timestamp = time);
        if calls.iter().any(|call| matches!(call.tool(), b"summarize_task" | b"condense")) {
            run.current_turn().into_iter().for_each(|turn| turn.kind = TurnKind::Compaction);
            run.compaction(None, &[], time);
        }
        if text.trim_end().ends_with("[Response interrupted by user]") {
            run.interruption(&[], time);
        }
    }

    fn answers(&mut self, content: Json<'_>, time: Option<i64>) {
        let mut blocks = content.items().chain(content.is_text().then_some(content)).peekable();
        let mut prompt = None;
        while let Some(block) = blocks.next() {
            let text = text_of(block.any(&["text", "content"]).or(block));
            let Some(call) = self.answered(block, &text) else {
                prompt = prompt.or(prompt_in(&text, None).map(str::to_owned));
                self.notice(&text);
                continue;
            };
            // Older versions give the header a block of its own.
            let mut body = without_header(&text, call).to_owned();
            if body.is_empty() && block.get("text").exists() {
                let is_body =
                    |next: &Json<'_>| !next.get("text").raw().starts_with(DETAILS.as_bytes());
                body = blocks.next_if(is_body).unwrap_or_default().get("text").string().into();
            }
            settle(call, &body, block.get("is_error").is_true());
            call.ended_at(time);
            prompt = prompt.or(prompt_in(&body, Some(call.tool())).map(str::to_owned));
        }
        if let Some(prompt) = prompt {
            self.run.prompt(None, &[], time, &*prompt);
        }
    }

    /// The call that a block is the result of. Without an id, results come in the order of calls.
    fn answered(&mut self, block: Json<'_>, text: &str) -> Option<&mut Call> {
        if block.get("type").is("tool_result") {
            return self.run.answer(block.get("tool_use_id").raw());
        }
        let tool = tool_named(text)?.as_bytes();
        let mut calls = self.run.calls[self.waiting..].iter_mut();
        calls.find(|call| call.outcome == Some(Outcome::Unanswered) && call.tool() == tool)
    }

    fn notice(&mut self, text: &str) {
        if text.starts_with("[ERROR] You did not use a tool") {
            self.run.current_turn().into_iter().for_each(|turn| turn.reject(text));
        } else if let Some((_, details)) = text.split_once(DETAILS) {
            let headings = ["# Current Working Directory (", "# Current Workspace Directory ("];
            let home = || headings.iter().find_map(|it| between(details, it, ") Files"));
            self.run.project = self.run.project.take().or_else(|| home().map(Into::into));
            if let Some((_, mode)) = details.split_once("# Current Mode\n<slug>") {
                self.model = between(mode, "<model>", "</model>").map(Into::into);
                self.run.agent.take_if(|agent| agent == "cline");
                self.run.agent.get_or_insert_with(|| "roo-code".into());
            }
        }
    }
}
