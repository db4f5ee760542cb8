//! The turns and calls of an Inspect sample.
//!
//! A reply proposes calls. Those that Inspect runs have a tool event too. A bridged agent runs its
//! own, whose results show in its next request, and a provider's are whole inside the reply.

use std::collections::VecDeque;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use markov_calls::Outcome;

use super::inspect_pairing::{Unread, as_approved, call_id, is_refusal};
use super::inspect_sample::{Stored, usage};
use crate::format::*;
use crate::turn::TurnKind;

/// The origins of what is done by those who check the agent, or play its surroundings.
const OUTSIDERS: &[&str] = &["scorer", "approval", "review", "sentinel", "environment"];

/// Tokens and cost, by model.
pub type Spending<'a> = HashMap<&'a [u8], (Tokens, Option<f64>)>;

/// Returns what was spent by others than the agent.
pub fn read_transcript<'a>(run: &mut Run, sample: Json<'a>, place: &Place) -> Spending<'a> {
    let events = sample.get("events").or(sample.at("transcript.events"));
    let (messages, has_events) = (sample.get("messages"), events.first().exists());
    (run.tells_interruptions, run.tells_compactions) = (has_events, has_events);
    run.started = run.started.or_else(|| events.first().get("timestamp").time());
    let mut transcript = Transcript {
        stored: Stored::of(sample),
        task: sample.get("input"),
        run,
        spans: HashMap::new(),
        speakers: HashSet::new(),
        seen: HashSet::new(),
        unproposed: HashMap::new(),
        others: Spending::new(),
    };
    transcript.events(events, place, &Scope::default());
    transcript.messages(messages, place);
    transcript.others
}

/// What an event lies inside.
#[derive(Clone, Default)]
struct Scope<'a> {
    in_tool: bool,
    is_outside: bool,
    /// The innermost agent's span.
    agent_span: Option<&'a [u8]>,
    subagent: Option<Arc<str>>,
}

fn is_outsider(event: Json<'_>) -> bool {
    event.get("origin").is_any(OUTSIDERS)
}

struct Transcript<'a, 'r> {
    stored: Stored<'a>,
    task: Json<'a>,
    run: &'r mut Run,
    spans: HashMap<&'a [u8], Scope<'a>>,
    /// The spans of agents that have replied.
    speakers: HashSet<&'a [u8]>,
    /// Prompts and calls, which later events may repeat.
    seen: HashSet<u64>,
    /// The calls of tool events that no model event proposed, by id.
    unproposed: HashMap<&'a [u8], VecDeque<usize>>,
    others: Spending<'a>,
}

impl<'a> Transcript<'a, '_> {
    fn events(&mut self, events: Json<'a>, place: &Place, outer: &Scope<'a>) {
        let (mut unread, mut outer) = (Unread::of(events), outer.clone());
        for (index, event) in events.items().enumerate() {
            let [kind, id, span, parent] = event.pick(["event", "id", "span_id", "parent_id"]);
            let scope = |span: Json<'a>| self.spans.get(span.raw()).unwrap_or(&outer).clone();
            let time = || event.get("timestamp").time();
            match kind.raw() {
                b"span_begin" => {
                    let inner = self.enter(scope(parent), event.get("type"), id);
                    self.spans.insert(id.raw(), inner);
                }
                // Older logs have steps in place of spans.
                b"step" if event.get("type").is("scorer") => {
                    outer.is_outside = event.get("action").is("begin");
                }
                b"model" => self.request(event, (index, place), &scope(span), &mut unread),
                b"tool" => {
                    let mut scope = scope(span);
                    scope.is_outside |= is_outsider(event);
                    let id = call_id(event);
                    if unread.run(id, |at, _| at == index).is_some() && !scope.is_outside {
                        self.run.end_turn();
                        self.unproposed.entry(id).or_default().push_back(self.run.calls.len());
                        let decision = unread.decision(id, Some(index));
                        let call = self.executed(event, decision, place.within("events", index));
                        call.agent.clone_from(&scope.subagent);
                    }
                    // Older logs nest a sub-agent's events inside the call that started it.
                    if event.get("events").first().exists() {
                        let subagent = Some(event.get("id").string().into());
                        let scope = Scope { in_tool: true, subagent, ..scope };
                        self.events(event.get("events"), &place.within("events", index), &scope);
                    }
                }
                b"subtask" => {
                    self.events(event.get("events"), &place.within("events", index), &scope(span));
                }
                b"compaction" if !scope(span).is_outside => {
                    self.run.compaction(scope(span).subagent.as_ref(), b"", time());
                }
                b"interrupt" if event.get("source").is("user_cancel") => {
                    self.run.interruption(b"", time());
                }
                _ => {}
            }
        }
    }

    fn enter(&self, mut scope: Scope<'a>, kind: Json<'a>, id: Json<'a>) -> Scope<'a> {
        // An agent that has not replied itself only wraps the one inside it.
        let is_delegated =
            kind.is("agent") && scope.agent_span.is_some_and(|outer| self.speakers.contains(outer));
        if is_delegated || scope.in_tool && kind.is_any(&["agent", "subtask"]) {
            scope.subagent = Some(id.string().into());
        }
        if kind.is("agent") {
            scope.agent_span = Some(id.raw());
        }
        scope.in_tool |= kind.is_any(&["tool", "handoff"]);
        scope.is_outside |= kind.is_any(&["scorer", "scorers", "sentinel"]);
        scope
    }

    /// A model event, at a position in a list of events.
    fn request(
        &mut self,
        event: Json<'a>,
        (index, place): (usize, &Place),
        scope: &Scope<'a>,
        unread: &mut Unread<'a>,
    ) {
        let [model, origin, output, cache, time] =
            event.pick(["model", "origin", "output", "cache", "timestamp"]);
        // A reply from Inspect's own cache cost nothing, and the sample's usage leaves it out.
        let (tokens, cost) =
            usage(if cache.is("read") { Json::default() } else { output.get("usage") });
        if scope.is_outside || is_outsider(event) {
            let theirs = self.others.entry(model.raw()).or_default();
            theirs.0 = theirs.0.plus(tokens);
            return add_cost(&mut theirs.1, cost);
        }
        let (agent, time) = (scope.subagent.as_ref(), time.time());
        let kind = match origin.raw() {
            b"compaction" => TurnKind::Compaction,
            b"agent" => TurnKind::Reply,
            b"" if !scope.in_tool => TurnKind::Reply,
            b"" | b"tool" if agent.is_some() => TurnKind::Reply,
            _ => TurnKind::Advisor,
        };
        let (news, count) = self.stored.news(event);
        for (&message, position) in news.iter().zip(count - news.len()..) {
            self.answer(message);
            if kind == TurnKind::Reply && !event.get("utility").is_true() {
                self.prompt(message, position, agent, time);
            }
        }
        let has_failed = event.get("error").exists() || event.get("pending").is_true();
        if has_failed && tokens == Tokens::default() {
            return;
        }
        if self.run.moments.is_empty() && self.task.is_text() {
            self.run.prompt(None, b"", time, self.task);
        }
        let (reply, detailed) =
            (output.get("choices").first().get("message"), self.run.keeps_details());
        let turn = self.run.turn(agent, b"");
        (turn.kind, turn.tokens, turn.cost_usd, turn.timestamp) = (kind, tokens, cost, time);
        if detailed {
            turn.model = model.label().map(Into::into);
            self.stored.measure_reply(turn, reply);
        }
        if kind != TurnKind::Reply {
            return;
        }
        self.speakers.extend(scope.agent_span);
        let (first, replied) = (self.run.calls.len(), event.get("completed").time().or(time));
        self.served(reply, || place.within("events", index));
        let mut renamed = event.get("agent_tool_call_ids").items();
        for made in reply.get("tool_calls").items() {
            let id = renamed.next().unwrap_or(made.get("id")).raw();
            self.proposed(made, id, (index, place), unread);
        }
        for call in &mut self.run.calls[first..] {
            call.timestamp = call.timestamp.or(replied);
        }
    }

    fn prompt(
        &mut self,
        message: Json<'a>,
        position: usize,
        agent: Option<&Arc<str>>,
        time: Option<i64>,
    ) {
        let whose = agent.map_or(&[][..], |agent| agent.as_bytes());
        // Any number of requests may refer to one pooled message, which is read once.
        let address = message.raw().as_ptr().addr();
        let is_unread =
            self.seen.insert(hash(&[whose, &address.to_le_bytes(), &position.to_le_bytes()]));
        let Some(text) = is_unread.then(|| self.stored.prompt(message)).flatten() else { return };
        // A bridged agent's messages get new ids with each request, and a retry repeats them.
        if self.seen.insert(hash(&[whose, text.as_bytes(), &position.to_le_bytes()])) {
            self.run.prompt(agent, b"", time, &*text);
        }
    }

    fn is_new(&mut self, id: &[u8], made: Json<'a>) -> bool {
        self.seen.insert(hash(&[id, made.get("arguments").raw()]))
    }

    /// The calls in a reply that the provider ran.
    fn served(&mut self, reply: Json<'a>, place: impl Fn() -> Place) {
        for block in reply.get("content").items().filter(|it| it.get("type").is("tool_use")) {
            let id = block.get("id").raw();
            if self.is_new(id, block) || id.is_empty() {
                self.stored.settle(self.stored.call(self.run, id, block, place()), block);
                self.run.answer(id);
            }
        }
    }

    fn proposed(
        &mut self,
        made: Json<'a>,
        id: &[u8],
        (index, place): (usize, &Place),
        unread: &mut Unread<'a>,
    ) {
        // A bridged agent puts the server's name before that of a tool that Inspect runs for it.
        let is_its_run = |_, event: Json<'a>| {
            event.at("metadata.bridge").exists()
                || made.get("function").raw().ends_with(event.get("function").raw())
        };
        let (is_new, own_id) = (self.is_new(id, made), made.get("id").raw());
        let run = unread.run(id, is_its_run).or_else(|| unread.run(own_id, is_its_run));
        if let Some((at, event)) = run {
            let decision = unread.decision(own_id, Some(at));
            if !is_outsider(event) {
                self.executed(event, decision, place.within("events", at));
            }
        } else if is_new || id.len() < RANDOM_ID_BYTES && self.run.waiting(id).is_none() {
            let decision = unread.decision(own_id, None);
            let place = place.within("events", index);
            let call = self.stored.call(self.run, id, as_approved(made, decision), place);
            if is_refusal(decision) {
                call.settle_as(Outcome::Refused, None, decision.get("explanation"));
                self.run.answer(id);
            }
        }
    }

    fn executed(&mut self, event: Json<'a>, decision: Json<'a>, place: Place) -> &mut Call {
        let (id, index) = (event.get("id").raw(), self.run.calls.len());
        let call = self.stored.call(self.run, id, as_approved(event, decision), place);
        call.timestamp = event.get("timestamp").time();
        if !event.get("pending").is_true() || event.any(&["error", "failed"]).exists() {
            self.stored.settle(call, event);
            call.ended_at(event.get("completed").time());
        }
        if is_refusal(decision) && call.is_error == Some(true) {
            call.outcome = Some(Outcome::Refused);
        }
        self.run.answer(id);
        &mut self.run.calls[index]
    }

    fn answer(&mut self, message: Json<'a>) {
        if message.get("role").is("tool")
            && let Some(call) = self.run.answer(message.get("tool_call_id").raw())
        {
            self.stored.settle(call, message);
        }
    }

    /// The final conversation stands in for whatever the events lack.
    fn messages(&mut self, messages: Json<'a>, place: &Place) {
        let (lacks_turns, lacks_calls) = (self.run.turns.is_empty(), self.run.calls.is_empty());
        self.run.end_turn();
        for (index, message) in messages.items().enumerate() {
            if message.get("role").is("assistant") && !message.get("source").is("input") {
                if lacks_turns {
                    let turn = self.run.turn(None, b"");
                    self.stored.measure_reply(turn, message);
                    let (turn, prompt) = (Some(turn.key), turn.prompt);
                    for made in message.get("tool_calls").items() {
                        let known = self.unproposed.get_mut(made.get("id").raw());
                        if let Some(call) = known.and_then(VecDeque::pop_front) {
                            (self.run.calls[call].turn, self.run.calls[call].prompt) =
                                (turn, prompt);
                        }
                    }
                }
                if lacks_calls {
                    self.served(message, || place.within("messages", index));
                    for made in message.get("tool_calls").items() {
                        let place = place.within("messages", index);
                        self.stored.call(self.run, made.get("id").raw(), made, place);
                    }
                }
            } else if lacks_turns {
                self.prompt(message, index, None, None);
            }
            self.answer(message);
        }
    }
}
