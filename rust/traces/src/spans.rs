//! Puts runs together from spans. A trace is a run, and its spans may be in any order and in many
//! files, so this waits until all files are read.

mod mentions;
mod span;

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use markov_calls::hash;

pub use self::span::{About, Prompt, Span, SpanRole};
use crate::run::{Run, TraceOptions};
use crate::tokens::{Tokens, add_cost};
use crate::turn::TurnKind;

/// Deeper than any real trace; it ends the walk up a ring of parents.
const MAX_ANCESTORS: usize = 256;

pub fn into_runs(spans: Vec<Span>, options: TraceOptions) -> Vec<Run> {
    let (mut traces, mut known) = (Vec::<Vec<Span>>::new(), HashMap::new());
    let mut seen = HashSet::new();
    for span in spans {
        if span.id.is_empty() || seen.insert(hash(&[span.trace.as_bytes(), span.id.as_bytes()])) {
            let index = *known.entry_ref(&span.trace).or_insert(traces.len());
            traces.resize_with(traces.len().max(index + 1), Vec::new);
            traces[index].push(span);
        }
    }
    traces.into_iter().filter_map(|spans| into_run(spans, options)).collect()
}

/// The spans of a trace, in the order of their starts.
struct Tree {
    spans: Vec<Span>,
    parents: Vec<Option<usize>>,
}

impl Tree {
    fn new(spans: Vec<Span>) -> Self {
        let by_id: HashMap<_, _> = spans.iter().enumerate().map(|(i, it)| (&*it.id, i)).collect();
        let parent = |it: &Span| by_id.get(&*it.parent).copied().filter(|_| !it.parent.is_empty());
        let parents = spans.iter().map(parent).collect();
        drop(by_id);
        Self { spans, parents }
    }

    fn all(&self) -> std::ops::Range<usize> {
        0..self.spans.len()
    }

    fn role(&self, index: usize) -> SpanRole {
        self.spans[index].role
    }

    fn above(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.parents[index], |&at| self.parents[at]).take(MAX_ANCESTORS)
    }

    fn is_within(&self, index: usize, role: SpanRole) -> bool {
        self.role(index) == role || self.above(index).any(|above| self.role(above) == role)
    }

    fn without_graders(self) -> Self {
        if self.spans.iter().all(|span| span.role != SpanRole::Grader) {
            return self;
        }
        let graded: Vec<_> =
            self.all().map(|index| self.is_within(index, SpanRole::Grader)).collect();
        Self::new(self.spans.into_iter().zip(graded).filter(|it| !it.1).map(|it| it.0).collect())
    }

    fn without_repeated_tools(mut self) -> Self {
        let is_repeated = |&index: &usize| {
            let (span, outer) = (&self.spans[index], self.parents[index].map(|at| &self.spans[at]));
            let is_alike = |outer: &Span| outer.role == span.role && outer.name == span.name;
            span.is_of_platform && span.role == SpanRole::Tool && outer.is_some_and(is_alike)
        };
        for index in Vec::from_iter(self.all().filter(is_repeated)) {
            self.spans[index].role = SpanRole::Other;
        }
        self
    }

    /// The spans above one that belong to the same agent.
    fn around(&self, index: usize) -> impl Iterator<Item = usize> {
        self.above(index)
            .take_while(|&at| !matches!(self.role(at), SpanRole::Tool | SpanRole::Agent))
    }

    /// The spans that have a figure which is no sum or copy of those inside them.
    fn innermost(&self, has: impl Fn(&Span) -> bool) -> Vec<bool> {
        let mut counts: Vec<_> = self.spans.iter().map(&has).collect();
        for index in self.all().filter(|&index| has(&self.spans[index])) {
            let (is_retrieval, mut is_apart) = (self.role(index) == SpanRole::Retrieval, false);
            for above in self.above(index) {
                // Some agents run a call inside the span of the request that asked for it.
                is_apart |= matches!(self.role(above), SpanRole::Tool | SpanRole::Agent);
                counts[above] &= match self.role(above) {
                    SpanRole::Retrieval => false,
                    SpanRole::Model => {
                        is_retrieval || is_apart || self.role(index) == SpanRole::Tool
                    }
                    _ => is_retrieval,
                };
            }
        }
        counts
    }

    /// For each span: the innermost tool, or agent that makes calls, that it is inside, and the
    /// sub-agent whose work it is.
    fn owners(&self) -> Vec<(Option<usize>, Option<usize>)> {
        let is_holder = |&at: &usize| matches!(self.role(at), SpanRole::Tool | SpanRole::Agent);
        let calls = self.all().filter(|&index| self.role(index) == SpanRole::Tool);
        let callers: HashSet<_> = calls.filter_map(|at| self.above(at).find(is_holder)).collect();
        // LangChain calls any step with "agent" in its name one, so that alone proves nothing.
        let is_owner = |&at: &usize| match self.role(at) {
            SpanRole::Agent => callers.contains(&at) || self.spans[at].agent.is_some(),
            role => role == SpanRole::Tool,
        };
        let owners: Vec<_> = self.all().map(|index| self.above(index).find(is_owner)).collect();
        let line = |index: usize| {
            std::iter::successors(owners[index], |&at| owners[at]).take(MAX_ANCESTORS)
        };
        let is_other_agent = |inner: usize, outer: usize| {
            let (name, outer_name) = (&self.spans[inner].agent, &self.spans[outer].agent);
            callers.contains(&outer) && (callers.contains(&inner) || name != outer_name)
        };
        let starts_subagent = |at: usize| {
            let mut agents = line(at).take_while(|&outer| self.role(outer) == SpanRole::Agent);
            self.role(at) == SpanRole::Tool || agents.any(|outer| is_other_agent(at, outer))
        };
        let starts: Vec<_> = self.all().map(|at| is_owner(&at) && starts_subagent(at)).collect();
        self.all().map(|index| (owners[index], line(index).find(|&at| starts[at]))).collect()
    }

    /// One span for each reply of a model, filled in from the others that saw it. Also what is
    /// spent besides.
    fn replies(&mut self) -> (Vec<usize>, Tokens, Option<f64>) {
        let counts = self.innermost(Span::has_tokens);
        let costs = self.innermost(|span| span.cost_usd.is_some());
        let (mut replies, mut besides, mut cost) = (Vec::<usize>::new(), Tokens::default(), None);
        for index in self.all() {
            let (span, role) = (&self.spans[index], self.role(index));
            let own_cost = span.cost_usd.filter(|_| costs[index]);
            let is_request = role == SpanRole::Model || role == SpanRole::Other && counts[index];
            if !is_request || self.is_within(index, SpanRole::Retrieval) {
                besides = if counts[index] { besides.plus(span.tokens) } else { besides };
                add_cost(&mut cost, own_cost);
                continue;
            }
            let is_same = |&first: &usize| {
                let is_covered = !(counts[first] && counts[index]);
                span.repeats(&self.spans[first])
                    || is_covered && self.around(index).any(|above| above == first)
            };
            let same = replies.last().copied().filter(is_same);
            let (tokens, prompt, chars) = (span.tokens, span.prompt.clone(), span.reply_chars);
            let Some(first) = same else {
                self.spans[index].cost_usd = own_cost;
                replies.push(index);
                continue;
            };
            // The inner span's figures win, and it stands for both from here on.
            let (outer, model) = (&self.spans[first], self.spans[first].model.clone());
            let filled = (tokens.or(outer.tokens), own_cost.or(outer.cost_usd));
            let sizes = (outer.prompt.clone().or(prompt), outer.reply_chars.or(chars));
            let worded = if outer.reply_chars.is_some() { first } else { index };
            let words = std::mem::take(&mut self.spans[worded].reply);
            let stands = if counts[index] && !counts[first] { index } else { first };
            let span = &mut self.spans[stands];
            ((span.tokens, span.cost_usd), (span.prompt, span.reply_chars)) = (filled, sizes);
            (span.model, span.reply) = (model.or(span.model.take()), words);
            replies.pop();
            replies.push(stands);
        }
        // What still only repeats the spans inside it is no reply of its own.
        let (replies, sums): (Vec<usize>, Vec<usize>) =
            replies.iter().partition(|&&at| counts[at] || !self.spans[at].has_tokens());
        sums.into_iter().for_each(|index| add_cost(&mut cost, self.spans[index].cost_usd));
        (replies, besides, cost)
    }
}

fn into_run(mut spans: Vec<Span>, options: TraceOptions) -> Option<Run> {
    let first = spans.iter().find(|span| span.about.is_none() || !span.id.is_empty())?;
    let mut run = Run::new(first.format.clone(), "", first.file.clone(), options);
    run.set_session(Some(first.trace.clone()));
    let about = Vec::from_iter(spans.iter_mut().filter_map(|span| span.about.take()));
    spans.sort_by_key(Span::order);
    let mut tree = Tree::new(mentions::resolve(spans)).without_graders().without_repeated_tools();
    let work = || tree.spans.iter().filter(|span| span.is_agent_work);
    work().next()?;
    run.started = work().find_map(|span| span.start);
    run.agent = work().find_map(|span| span.agent.clone());
    run.agent = run.agent.or_else(|| work().find_map(|span| span.service.clone()));
    run.agent_version = work().find_map(|span| span.version.clone());
    run.project = work().find_map(|span| span.project.clone());

    let owners = tree.owners();
    let is_aside =
        |at| tree.is_within(at, SpanRole::Retrieval) || tree.is_within(at, SpanRole::Guard);
    let models = tree.all().filter(|&at| tree.spans[at].model.is_some() && !is_aside(at));
    let first = models.min_by_key(|&at| owners[at].1.is_some());
    run.model = first.and_then(|at| tree.spans[at].model.clone());

    let replies;
    (replies, run.besides, run.cost_usd) = tree.replies();
    add_work(&mut run, tree, &replies.into_iter().collect(), &owners);
    about.into_iter().for_each(|about| about.fill_in(&mut run));
    run.share_out_costs();
    Some(run)
}

/// Adds the prompts, turns and calls. A call belongs to its agent's latest reply.
fn add_work(
    run: &mut Run,
    mut tree: Tree,
    replies: &HashSet<usize>,
    owners: &[(Option<usize>, Option<usize>)],
) {
    let (mut by_owner, mut by_agent, mut prompts) =
        (HashMap::new(), HashMap::new(), HashSet::new());
    let (mut addressee, mut prompt) = (None, None);
    for index in tree.all() {
        let (owner, subagent) = owners[index];
        let agent = || subagent.map(|at| Arc::<str>::from(&*tree.spans[at].id));
        if replies.contains(&index) {
            let (span, agent) = (&tree.spans[index], agent());
            let is_guard = tree.is_within(index, SpanRole::Guard);
            let asked =
                span.prompt.as_ref().filter(|it| !is_guard && prompts.insert((subagent, it.key)));
            // The user talks to the first agent. Those beside it are instructed by that one.
            let name = owner.and_then(|at| tree.spans[at].agent.as_deref()).map(str::as_bytes);
            let name = hash(&[name.unwrap_or_default()]);
            if let Some(asked) = asked.filter(|it| it.may_follow || addressee.is_none())
                && agent.is_none()
                && *addressee.get_or_insert(name) == name
            {
                run.prompt(None, span.id.as_bytes(), span.start, &*asked.text);
            }
            add_cost(&mut run.cost_usd, span.cost_usd);
            let turn = run.turn(agent.as_ref(), span.id.as_bytes());
            (turn.tokens, turn.cost_usd, turn.timestamp) = (span.tokens, span.cost_usd, span.start);
            span.reply.iter().for_each(|part| turn.add_to_reply(&**part));
            (turn.prompt_chars, turn.reply_chars) = (asked.map(|it| it.chars), span.reply_chars);
            turn.model = span.model.as_deref().map(Into::into);
            prompt = turn.prompt;
            if is_guard {
                turn.kind = TurnKind::Advisor;
            } else {
                by_owner.insert(owner, turn.key);
                by_agent.insert(subagent, turn.key);
            }
        } else if tree.role(index) == SpanRole::Tool {
            let (agent, span) = (agent(), &mut tree.spans[index]);
            let Some(mut call) = span.call.take() else { continue };
            (call.agent, call.file, call.prompt) = (agent, span.file.clone(), prompt);
            call.turn = by_owner.get(&owner).or(by_agent.get(&subagent)).copied();
            run.calls.push(*call);
        }
    }
}
