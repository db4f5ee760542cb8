//! What OpenHands' metrics say of each reply, and of a run.

use hashbrown::HashMap;

use crate::format::*;
use crate::turn::{Turn, TurnKind};

/// What one request used, or all of them so far.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Spent {
    pub tokens: Tokens,
    pub cost_usd: Option<f64>,
}

impl Spent {
    pub fn accumulated(metrics: Json<'_>) -> Self {
        let [cost, usage] = metrics.pick(["accumulated_cost", "accumulated_token_usage"]);
        // Zero stands for a price that is not known.
        Self { tokens: usage_tokens(usage), cost_usd: cost.float().filter(|&cost| cost > 0.0) }
    }

    pub fn plus(mut self, other: Self) -> Self {
        add_cost(&mut self.cost_usd, other.cost_usd);
        Self { tokens: self.tokens.plus(other.tokens), ..self }
    }

    pub fn since(self, before: Self) -> Self {
        let cost = self.cost_usd.map(|cost| cost - before.cost_usd.unwrap_or(0.0));
        Self { tokens: self.tokens.minus(before.tokens), cost_usd: cost.filter(|&it| it > 0.0) }
    }

    pub fn has_tokens(self) -> bool {
        self.tokens.input.max(self.tokens.output) > Some(0)
    }

    pub fn give_to(self, turn: &mut Turn) {
        turn.cost_usd = self.cost_usd.or(turn.cost_usd);
        turn.tokens = self.tokens.or(turn.tokens);
    }

    pub fn state_as_totals(self, run: &mut Run) {
        run.cost_usd = self.cost_usd.or(run.cost_usd);
        run.totals = self.tokens.or(run.totals);
    }
}

/// From a reply's `usage` or an entry of the metrics.
pub fn usage_tokens(usage: Json<'_>) -> Tokens {
    let mut tokens = Tokens::of_usage(usage);
    let [read, written] = usage.pick(["cache_read_tokens", "cache_write_tokens"]).map(Json::int);
    (tokens.cache_read, tokens.cache_write) =
        (tokens.cache_read.or(read), tokens.cache_write.or(written));
    // ACP agents leave the cache out of the prompt's count, and some versions of LiteLLM its writes.
    let (read, written) = (tokens.cache_read.unwrap_or(0), tokens.cache_write.unwrap_or(0));
    tokens.input = tokens.input.map(|prompt| match read.saturating_add(written) {
        cached if read > prompt => prompt.saturating_add(cached),
        cached if cached > prompt => prompt.saturating_add(written),
        _ => prompt,
    });
    tokens
}

/// One request, as the metrics list it.
pub struct ModelRequest {
    /// As the key of the turn with the same response id.
    pub key: u64,
    pub spent: Spent,
    model: Option<Box<str>>,
}

impl ModelRequest {
    pub fn of_response(response: Json<'_>) -> Self {
        let spent = Spent { tokens: usage_tokens(response.get("usage")), cost_usd: None };
        let model = response.get("model").label().map(Into::into);
        Self { key: hash(&[response.get("id").raw()]), spent, model }
    }

    /// A request without a price has no entry in `costs`, so only equal lists pair up.
    pub fn all_in(metrics: Json<'_>) -> Vec<Self> {
        let [usages, costs] = metrics.pick(["token_usages", "costs"]);
        let are_paired = usages.items().count() == costs.items().count();
        let mut costs = costs.items().filter(|_| are_paired).map(|cost| cost.get("cost").float());
        let request = |usage: Json<'_>| Self {
            key: hash(&[usage.get("response_id").raw()]),
            spent: Spent {
                tokens: usage_tokens(usage),
                cost_usd: costs.next().flatten().filter(|&cost| cost > 0.0),
            },
            model: usage.get("model").label().filter(|it| it != "default").map(Into::into),
        };
        usages.items().map(request).collect()
    }

    fn fill(self, turn: &mut Turn) {
        self.spent.give_to(turn);
        turn.model = turn.model.take().or(self.model);
    }
}

/// Gives each of one model's requests to its turn: by the response's id or, between two turns that
/// have one, by order. `kind` tells the agent's own model from its condenser's and others.
pub fn give_to_turns(run: &mut Run, requests: Vec<ModelRequest>, kind: TurnKind) {
    let by_key: HashMap<u64, usize> = run.turns.iter().map(|turn| turn.key).zip(0..).collect();
    let (mut gap, mut start, mut added) = (Vec::new(), 0, Vec::new());
    for request in requests {
        match by_key.get(&request.key) {
            Some(&index) => {
                if index >= start {
                    let gap = std::mem::take(&mut gap);
                    let unclaimed = fill_gap(&mut run.turns[start..index], gap, kind);
                    added.extend(unclaimed.into_iter().map(|request| (index, request)));
                    start = index + 1;
                }
                request.fill(&mut run.turns[index]);
            }
            None => gap.push(request),
        }
    }
    let unclaimed = fill_gap(&mut run.turns[start..], gap, kind);
    added.extend(unclaimed.into_iter().map(|request| (run.turns.len(), request)));
    // A request that left no event was paid for all the same.
    let mut old = std::mem::take(&mut run.turns).into_iter();
    for (count, (index, request)) in added.into_iter().enumerate() {
        run.turns.extend(old.by_ref().take(index + count - run.turns.len()));
        let key = hash(&[&request.key.to_le_bytes(), &count.to_le_bytes()]);
        let prompt = run.turns.last().and_then(|turn| turn.prompt);
        let mut turn = Turn { key, prompt, kind, ..Turn::default() };
        request.fill(&mut turn);
        run.turns.push(turn);
    }
    run.turns.extend(old);
    run.end_turn();
}

/// Returns the requests if no turn here can be theirs. Where the numbers differ, which is whose
/// cannot be told, and they stay in the run's totals alone.
fn fill_gap(turns: &mut [Turn], requests: Vec<ModelRequest>, kind: TurnKind) -> Vec<ModelRequest> {
    let choices: &[&[TurnKind]] = match kind {
        // Some versions count a refused reply or a summary among the agent's, and some do not.
        TurnKind::Reply => &[
            &[TurnKind::Reply],
            &[TurnKind::Reply, TurnKind::Rejected],
            &[TurnKind::Reply, TurnKind::Compaction],
            &[TurnKind::Reply, TurnKind::Rejected, TurnKind::Compaction],
        ],
        _ => &[&[kind]],
    };
    let count = |kinds: &[TurnKind]| turns.iter().filter(|it| kinds.contains(&it.kind)).count();
    let Some(kinds) = choices.iter().find(|kinds| count(kinds) == requests.len()) else {
        return if count(choices[0]) == 0 { requests } else { Vec::new() };
    };
    let turns = turns.iter_mut().filter(|turn| kinds.contains(&turn.kind));
    turns.zip(requests).for_each(|(turn, request)| request.fill(turn));
    Vec::new()
}
