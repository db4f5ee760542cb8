//! One Claude Code session, from its records in a session file or, if `STREAMED`, in a stream.

use std::borrow::Cow;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use markov_calls::Outcome;

use super::claude_jobs::{Jobs, Report};
use super::claude_line::Line;
use super::claude_stream::{API_ERROR, Stream};
use super::claude_text::{self, Said};
use super::usage;
use crate::format::*;
use crate::turn::TurnKind;

const USUAL_CALLS: usize = 100;

type Agent = Option<Arc<str>>;

pub struct Session<const STREAMED: bool> {
    pub run: Run,
    has_main_agent: bool,
    /// The sub-agent of each record, for version 1.0, which gave them no ids.
    sidechains: HashMap<u64, Arc<str>>,
    last_subagent: Agent,
    /// The sub-agents whose messages came in `progress` records.
    echoed: HashSet<Arc<str>>,
    /// The calls and texts so far, since a file may repeat its own records.
    seen: HashSet<u64>,
    /// No reply has come since a `compact_boundary`, so a summary is part of that compaction.
    is_compacted: bool,
    /// Only the first versions wrote a cost. The first reply tells.
    has_costs: Option<bool>,
    jobs: Jobs,
    stream: Stream,
}

impl<const STREAMED: bool> Session<STREAMED> {
    pub fn new(mut run: Run) -> Self {
        (run.tells_interruptions, run.tells_compactions) = (true, true);
        run.calls.reserve(USUAL_CALLS);
        run.turns.reserve(USUAL_CALLS);
        Self {
            run,
            has_main_agent: false,
            sidechains: HashMap::new(),
            last_subagent: None,
            echoed: HashSet::new(),
            seen: HashSet::with_capacity(USUAL_CALLS),
            is_compacted: false,
            has_costs: None,
            jobs: Jobs::default(),
            stream: Stream::default(),
        }
    }

    /// A `user` or `assistant` record.
    pub fn message(&mut self, line: &Line<'_>, place: &Place) {
        self.stream.has_only_result = false;
        if !STREAMED && self.run.project.is_none() {
            let [folder, version] = line.record.pick(["cwd", "version"]);
            self.run.project = folder.label();
            self.run.agent_version = self.run.agent_version.take().or_else(|| version.label());
        }
        let agent = self.agent(line);
        let is_own = agent.is_none() || !self.has_main_agent;
        self.read(line, &agent, is_own, place);
    }

    /// A `progress` record with a sub-agent's message.
    pub fn echo(&mut self, line: &Line<'_>, data: Json<'_>, place: &Place) {
        self.agent(line);
        let name = data.get("agentId").or(line.record.get("parentToolUseID")).string();
        let agent = self.echoed.get_or_insert_with(&*name, |name| name.into()).clone();
        let mut inner = Line::of::<STREAMED>(data.get("message"));
        inner.timestamp = inner.timestamp.or(line.timestamp);
        self.read(&inner, &Some(agent), false, place);
    }

    pub fn compaction(&mut self, line: &Line<'_>) {
        let agent = self.agent(line);
        if self.is_new(line) {
            self.run.compaction(agent.as_ref(), line.first_uuid(), line.timestamp.time());
        }
        self.is_compacted = true;
    }

    pub fn init(&mut self, record: Json<'_>) {
        self.stream.init(&mut self.run, record);
    }

    pub fn task_event(&mut self, line: &Line<'_>, subtype: Json<'_>) {
        let keys = ["task_id", "tool_use_id", "status", "summary"];
        let [task, call, status, summary] = line.record.pick(keys);
        if subtype.is("task_started") {
            self.jobs.started(task.raw(), call.raw());
        } else if subtype.is("task_notification") {
            let (status, summary) = (&*status.string(), &*summary.string());
            let report = Report { status, summary, time: None };
            self.jobs.notified(&mut self.run, task.raw(), call.raw(), &report);
            self.stream.is_notified = true;
        }
    }

    pub fn result(&mut self, result: Json<'_>) {
        self.stream.has_only_result |= !self.has_main_agent && self.run.model.is_none();
        self.has_main_agent = true;
        self.stream.result(&mut self.run, result);
        // A hook or a permission callback refuses in words of its own.
        for denial in result.get("permission_denials").items() {
            let index = self.jobs.latest(denial.get("tool_use_id").raw());
            let call = index.and_then(|index| self.run.calls.get_mut(index));
            if let Some(call) = call.filter(|call| call.outcome == Some(Outcome::Failed)) {
                call.outcome = Some(Outcome::Refused);
            }
        }
    }

    /// Any other record. What arrives while the model is at work is queued, and then attached.
    pub fn aside(&mut self, line: &Line<'_>) {
        if line.kind.is("queue-operation") {
            let content = line.record.get("content");
            if content.exists() && claude_text::said(content) == Said::Injected {
                let time = line.timestamp.time();
                self.jobs.read_notifications(&mut self.run, &content.content(), time);
            }
        } else if line.kind.is("attachment") {
            let attachment = line.record.get("attachment");
            if attachment.get("type").is("queued_command") {
                let agent = self.agent(line);
                self.user_text(line, &agent, attachment, attachment.get("prompt"));
            }
        } else if STREAMED && line.kind.is("stream_event") {
            self.stream.partial(&mut self.run, line.parent_call.raw(), line.record.get("event"));
        }
    }

    fn agent(&mut self, line: &Line<'_>) -> Agent {
        if !line.is_sidechain.is_true() && !line.parent_call.exists() {
            self.has_main_agent = true;
            return None;
        }
        let named = line.parent_call.or(line.agent_id);
        if self.last_subagent.as_ref().is_some_and(|last| named.is(last)) {
            return self.last_subagent.clone();
        }
        let agent = match named.label() {
            Some(id) => id.into(),
            None => {
                let parent = self.sidechains.get(&hash(&[line.parent_uuid.raw()])).cloned();
                let agent = parent.unwrap_or_else(|| match line.uuid.label() {
                    Some(first_record) => first_record.into(),
                    None => "sidechain".into(),
                });
                self.sidechains.insert(hash(&[line.uuid.raw()]), agent.clone());
                agent
            }
        };
        self.last_subagent = Some(agent.clone());
        Some(agent)
    }

    fn is_new(&mut self, line: &Line<'_>) -> bool {
        !line.uuid.exists() || self.seen.insert(hash(&[line.uuid.raw(), line.timestamp.raw()]))
    }

    /// `is_own` is for the agent whose file this is.
    fn read(&mut self, line: &Line<'_>, agent: &Agent, is_own: bool, place: &Place) {
        let keys = ["content", "id", "usage", "model"];
        let [content, message_id, usage, model] = line.message.pick(keys);
        let is_reply = line.kind.is("assistant");
        if is_reply && model.is("<synthetic>") {
            self.run.end_turn();
            if is_own && line.is_api_error() {
                self.run.exit_status = Some(API_ERROR.into());
            }
        } else if is_reply {
            if is_own {
                self.run.note_model(model);
                self.run.exit_status.take_if(|status| status == API_ERROR);
            }
            self.reply(line, agent, message_id, model, usage);
        }
        let mut has_results = false;
        for block in content.items() {
            let [kind, id, name, input, answers, output, is_error] =
                block.pick(["type", "id", "name", "input", "tool_use_id", "content", "is_error"]);
            if kind.is_any(&["tool_use", "server_tool_use", "mcp_tool_use"]) {
                self.call(line, agent, message_id, [id, name, input], place);
            } else if answers.exists() {
                has_results = true;
                // A tool that the provider runs reports failure by the type of its result.
                let failed = is_error.is_true() || output.get("type").raw().ends_with(b"_error");
                self.answer(line, answers, failed, output);
            } else if is_reply && self.run.keeps_details() {
                self.measure(line, block.any(&["text", "thinking"]));
            }
        }
        if !is_reply && !has_results {
            self.user_text(line, agent, line.record, content);
        } else if is_reply && content.is_text() {
            self.measure(line, content);
        }
    }

    /// One reply is written as a line for each block, each with the usage so far.
    fn reply(
        &mut self,
        line: &Line<'_>,
        agent: &Agent,
        id: Json<'_>,
        model: Json<'_>,
        usage: Json<'_>,
    ) {
        let is_random = id.raw().len() >= RANDOM_ID_BYTES;
        let count = self.run.turns.len();
        let id: Cow<'_, [u8]> = match (id.or(line.uuid).raw(), agent) {
            ([], _) => count.to_le_bytes().to_vec().into(),
            (id, Some(agent)) if !is_random => [agent.as_bytes(), b"/", id].concat().into(),
            (id, _) => id.into(),
        };
        let is_unprompted = STREAMED && agent.is_none() && self.stream.take_prompt();
        if is_unprompted {
            self.run.prompt(None, &id, None, "");
        }
        let has_costs = *self.has_costs.get_or_insert_with(|| line.record.get("costUSD").exists());
        let keeps_details = self.run.keeps_details();
        let turn = self.run.turn(agent.as_ref(), &id);
        turn.tokens = turn.tokens.max(Tokens::of_usage(usage));
        turn.is_recognisable = is_random && !STREAMED;
        if turn.timestamp.is_none() {
            turn.timestamp = line.timestamp.time();
        }
        if keeps_details && turn.model.is_none() {
            turn.model = model.label().map(Into::into);
        }
        if has_costs {
            turn.cost_usd = line.record.get("costUSD").float().or(turn.cost_usd);
        }
        if is_unprompted {
            turn.prompt_chars = None;
        }
        if STREAMED {
            self.stream.replied(line.parent_call.raw(), count, &self.run);
        }
        self.is_compacted = false;
        usage::add_side_turns(&mut self.run, agent.as_ref(), &id, usage);
    }

    fn measure(&mut self, line: &Line<'_>, text: Json<'_>) {
        let start = &text.raw()[..text.raw().len().min(32)];
        let is_new = !line.uuid.exists() || self.seen.insert(hash(&[line.uuid.raw(), start]));
        if let Some(turn) = self.run.current_turn().filter(|_| is_new) {
            turn.add_to_reply(text);
        }
    }

    fn call<'a>(
        &mut self,
        line: &Line<'a>,
        agent: &Agent,
        message: Json<'_>,
        [bare_id, name, input]: [Json<'a>; 3],
        place: &Place,
    ) {
        let id = line.scoped(bare_id);
        // A copy may have a new record id and time, but keeps the ids that the provider gave.
        let is_random = message.raw().len() >= RANDOM_ID_BYTES;
        let origin = match is_random {
            true => hash(&[message.raw(), &id, name.raw()]),
            false => hash(&[line.first_uuid(), line.timestamp.raw(), &id, name.raw()]),
        };
        let has_name = is_random || line.uuid.exists();
        if STREAMED {
            self.stream.calling(&mut self.run, &id, hash(&[message.or(line.uuid).raw()]));
        } else if has_name && !self.seen.insert(origin ^ hash(&[input.raw()])) {
            return;
        }
        self.jobs.called(bare_id.raw(), name, input);
        let turn = self.run.current_turn().filter(|_| line.kind.is("assistant")).map(|turn| {
            turn.add_to_reply(input);
            (turn.key, turn.prompt)
        });
        let call = self.run.call(&id, &name.string(), input, place.clone());
        (call.agent, call.timestamp) = (agent.clone(), line.timestamp.time());
        (call.turn, call.prompt) = turn.map_or((None, call.prompt), |it| (Some(it.0), it.1));
        let is_recognisable = !STREAMED && (has_name || id.len() >= RANDOM_ID_BYTES);
        call.origin = is_recognisable.then_some(origin ^ call.key);
    }

    fn answer<'a>(&mut self, line: &Line<'a>, id: Json<'a>, failed: bool, output: Json<'_>) {
        let (id, time) = (line.scoped(id), line.timestamp.time());
        let Some((index, call)) = self.run.waiting(&id).zip(self.run.answer(&id)) else {
            if !STREAMED {
                self.jobs
                    .late(&mut self.run, &id, time, |it| claude_text::settle(it, failed, output));
            }
            return;
        };
        claude_text::settle(call, failed, output);
        call.ended_at(time);
        // Most streams have a time for the result alone.
        call.timestamp = call.timestamp.or(time);
        if !failed {
            self.jobs.answered(&mut self.run, index, output, time);
        } else if call.wants_outcome() && call.outcome == Some(Outcome::Failed) {
            let denial = line.record.get("toolDenialKind");
            let outcome =
                if denial.is("interrupted") { Outcome::Cancelled } else { Outcome::Refused };
            call.outcome = denial.is_text().then_some(outcome).or(call.outcome);
        }
    }

    /// `holder` has the flags that say who wrote `content`.
    fn user_text(&mut self, line: &Line<'_>, agent: &Agent, holder: Json<'_>, content: Json<'_>) {
        let keys = ["isMeta", "isSynthetic", "isCompactSummary", "origin", "commandMode"];
        let [is_meta, is_synthetic, is_summary, origin, mode] = holder.pick(keys);
        let is_foreign = is_meta.is_true()
            || is_synthetic.is_true()
            || agent.is_none() && origin.get("kind").is_text() && !origin.get("kind").is("human")
            || mode.is_text() && !mode.is("prompt");
        let said = match claude_text::said(content) {
            _ if is_summary.is_true() => Said::Summary,
            Said::Prompt if is_foreign => Said::Injected,
            said => said,
        };
        let (id, time) = (line.first_uuid(), line.timestamp.time());
        match said {
            Said::Injected => self.jobs.read_notifications(&mut self.run, &content.content(), time),
            _ if !self.is_new(line) => {}
            Said::Prompt => {
                self.stream.awaits_prompt &= agent.is_some();
                self.run.prompt(agent.as_ref(), id, time, content);
            }
            Said::Interruption if agent.is_none() => self.run.interruption(id, time),
            Said::Summary if !self.is_compacted => self.run.compaction(agent.as_ref(), id, time),
            Said::Interruption | Said::Summary => {}
        }
    }

    /// `None` for a stream that has only its closing record.
    pub fn into_run(self) -> Option<Run> {
        let mut run = self.stream.finish(self.run)?;
        if !STREAMED {
            self.jobs.finish(&mut run);
        }
        if self.has_costs == Some(true) && run.cost_usd.is_none() {
            run.turns.iter().for_each(|turn| add_cost(&mut run.cost_usd, turn.cost_usd));
        }
        let Some(agent) = self.last_subagent.filter(|_| !self.has_main_agent) else {
            return Some(run);
        };
        let own = |agent: &mut Agent| drop(agent.take_if(|name| !self.echoed.contains(name)));
        run.calls.iter_mut().for_each(|call| own(&mut call.agent));
        run.turns.iter_mut().for_each(|turn| own(&mut turn.agent));
        // These files hold a summary of the context, not work.
        if agent.starts_with("acompact-") {
            run.calls.clear();
            if let Some(summary) = run.turns.last_mut() {
                summary.kind = TurnKind::Compaction;
            }
        }
        // Only the main agent's are noted.
        (run.tells_interruptions, run.tells_compactions) = (false, false);
        run.links.parent = run.links.session.take();
        run.links.session = run.links.parent.as_ref().map(|parent| format!("{parent}/{agent}"));
        run.name = agent.to_string();
        Some(run)
    }
}
