//! Puts runs together from spans. A trace is a run, and its spans may be in any order and in many
//! files, so this waits until all files are read.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use markov_calls::hash;
use serde::{Deserialize, Serialize};

use crate::call::Call;
use crate::run::Run;
use crate::tokens::Tokens;

/// Deeper than any real trace; it ends the walk up a ring of parents.
const MAX_ANCESTORS: usize = 256;

#[derive(Serialize, Deserialize)]
pub struct Span {
    pub format: Cow<'static, str>,
    #[serde(with = "markov_base::message::path")]
    pub file: Arc<Path>,
    pub trace: String,
    pub id: String,
    pub parent: String,
    pub start: Option<i64>,
    pub end: Option<i64>,
    /// Exports also hold traces with no model or tool in them, such as health checks.
    pub is_agent_work: bool,
    pub agent: Option<String>,
    pub service: Option<String>,
    pub model: Option<String>,
    pub tokens: Tokens,
    pub call: Option<Box<Call>>,
}

pub fn into_runs(spans: Vec<Span>) -> Vec<Run> {
    let (mut traces, mut known) = (Vec::<Vec<Span>>::new(), HashMap::new());
    let mut seen = HashSet::new();
    for span in spans {
        if span.id.is_empty() || seen.insert(hash(&[span.trace.as_bytes(), span.id.as_bytes()])) {
            let index = *known.entry_ref(&span.trace).or_insert(traces.len());
            traces.resize_with(traces.len().max(index + 1), Vec::new);
            traces[index].push(span);
        }
    }
    traces.retain(|spans| spans.iter().any(|span| span.is_agent_work));
    traces.into_iter().map(into_run).collect()
}

fn into_run(mut spans: Vec<Span>) -> Run {
    let mut run = Run::new(spans[0].format.clone(), "", spans[0].file.clone(), Default::default());
    run.set_session(Some(spans[0].trace.clone()));
    spans.sort_by_key(|span| span.start);
    let work = || spans.iter().filter(|span| span.is_agent_work);
    run.agent = work().find_map(|span| span.agent.clone());
    run.agent = run.agent.or_else(|| work().find_map(|span| span.service.clone()));
    run.model = work().find_map(|span| span.model.clone());

    let by_id: HashMap<_, _> = spans.iter().enumerate().map(|(i, span)| (&*span.id, i)).collect();
    let parent = |&index: &usize| {
        by_id.get(&*spans[index].parent).copied().filter(|_| !spans[index].parent.is_empty())
    };
    let ancestors = |index| std::iter::successors(parent(&index), parent).take(MAX_ANCESTORS);

    // Agents and stacked instrumentations repeat the usage of the spans inside them.
    let counted = (0..spans.len()).filter(|&index| spans[index].tokens != Tokens::default());
    let outer: HashSet<_> = counted.clone().flat_map(ancestors).collect();
    let mut replies: Vec<_> = counted.filter(|i| !outer.contains(i)).map(|i| &spans[i]).collect();
    replies.dedup_by(|b, a| a.tokens == b.tokens && b.start < a.end);
    run.totals = replies.iter().fold(Tokens::default(), |sum, span| sum.plus(span.tokens));

    // A call made inside another call is a sub-agent's.
    let caller = |index| ancestors(index).find(|&above| spans[above].call.is_some());
    let agents: Vec<Option<Arc<str>>> = (0..spans.len())
        .map(|index| spans[index].call.as_ref().and(caller(index)).map(|i| (*spans[i].id).into()))
        .collect();
    drop(by_id);
    for (span, agent) in spans.into_iter().zip(agents) {
        if let Some(mut call) = span.call {
            (call.agent, call.file) = (agent, span.file);
            run.calls.push(*call);
        }
    }
    run
}
