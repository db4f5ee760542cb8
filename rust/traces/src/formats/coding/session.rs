//! What the agents' sessions have in common: how one starts, makes a call, and ends.

use std::sync::Arc;

use crate::format::*;
use crate::turn::Turn;

/// An agent that appends a line to a file for all that happens in a session.
pub trait Agent: Default {
    const FORMAT: &str;
    const NAME: &str;

    fn recognises(record: Json<'_>) -> bool;

    /// Whether another session starts here, as in files that were joined.
    fn starts_anew(_run: &Run, _record: Json<'_>) -> bool {
        false
    }

    /// Before the first record.
    fn open(&mut self, _run: &mut Run, _found: &mut Found) {}

    fn read(&mut self, run: &mut Run, record: Json<'_>, place: &Place);

    /// After the last.
    fn close(&mut self, _run: &mut Run) {}
}

#[derive(Default)]
pub struct Log<A> {
    open: Option<(Run, A)>,
}

impl<A: Agent> Format for Log<A> {
    fn recognises(record: Json<'_>) -> bool {
        A::recognises(record)
    }

    fn has_other_records(&self) -> bool {
        true
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        if self.open.as_ref().is_some_and(|(run, _)| A::starts_anew(run, record.json)) {
            self.finish(found);
        }
        let (run, agent) = self.open.get_or_insert_with(|| {
            let (mut run, mut agent) = (begin(found, A::FORMAT, A::NAME), A::default());
            agent.open(&mut run, found);
            (run, agent)
        });
        agent.read(run, record.json, &record.place);
    }

    fn finish(&mut self, found: &mut Found) {
        if let Some((mut run, mut agent)) = self.open.take() {
            agent.close(&mut run);
            end(run, found);
        }
    }
}

pub fn begin(found: &Found, format: &'static str, agent: &str) -> Run {
    let mut run = found.new_run(format, agent);
    (run.tells_interruptions, run.tells_compactions) = (true, true);
    // Each of these agents keeps a sub-agent's bill with the sub-agent.
    run.links.pays_apart = true;
    run
}

/// A session that was only opened is no run.
pub fn end(mut run: Run, found: &mut Found) {
    if run.calls.is_empty() && run.turns.is_empty() && run.moments.is_empty() {
        return;
    }
    run.turns.iter().for_each(|turn| add_cost(&mut run.cost_usd, turn.cost_usd));
    run.share_out_costs();
    run.links.started = run.started;
    found.runs.push(run);
}

/// A reply of the model, or more of it. The run's model is that of the main agent's first.
pub fn reply<'r>(
    run: &'r mut Run,
    agent: Option<&Arc<str>>,
    id: &[u8],
    time: Option<i64>,
    model: Option<String>,
) -> &'r mut Turn {
    if agent.is_none() {
        run.exit_status = None;
        if run.model.is_none() {
            run.model.clone_from(&model);
        }
    }
    let turn = run.turn(agent, id);
    turn.timestamp = turn.timestamp.or(time);
    turn.model = model.map(Into::into).or(turn.model.take());
    turn
}

/// The request failed, and nothing came of it.
pub fn api_error(run: &mut Run) {
    run.exit_status = Some("api_error".into());
}

/// Times a call, and lets forks know it by `stamp`: what they copy unchanged, and other sessions
/// do not have. Ids alone recur, as `call_1` does.
pub fn stamp(call: &mut Call, time: Option<i64>, stamp: &[u8]) {
    call.timestamp = time;
    call.origin = (!stamp.is_empty()).then(|| hash(&[&call.key.to_le_bytes(), stamp]));
}

/// Makes the calls among the blocks of a reply in Anthropic's form.
pub fn tool_uses(run: &mut Run, blocks: Json<'_>, time: Option<i64>, mark: &[u8], place: &Place) {
    for block in blocks.items().filter(|block| block.get("type").is("tool_use")) {
        let [id, tool, input] = block.pick(["id", "name", "input"]);
        stamp(run.call(id.raw(), &tool.string(), input, place.clone()), time, mark);
    }
}

/// From counts in camel case, in which input includes the cache.
pub fn with_cached(usage: Json<'_>) -> Tokens {
    Tokens {
        cache_read: usage.get("cacheReadTokens").int(),
        cache_write: usage.get("cacheWriteTokens").int(),
        ..Tokens::of(usage, "inputTokens", "outputTokens")
    }
}

/// For an agent whose count of input leaves out the cache.
pub fn uncached([input, read, written, output]: [Json<'_>; 4]) -> Tokens {
    Tokens {
        input: [input, read, written].into_iter().filter_map(Json::int).reduce(i64::saturating_add),
        cache_read: read.int(),
        cache_write: written.int(),
        cache_write_1h: None,
        output: output.int(),
    }
}

/// Agents write zeros where the provider reports nothing.
pub fn reported(tokens: Tokens) -> Tokens {
    if tokens.input > Some(0) || tokens.output > Some(0) { tokens } else { Tokens::default() }
}

/// And a cost of zero for a subscription, or a model without a price.
pub fn paid(cost: Json<'_>) -> Option<f64> {
    cost.float().filter(|&cost| cost > 0.0)
}
