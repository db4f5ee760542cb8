//! Harbor's Agent Trajectory Interchange Format.

use std::sync::Arc;

use super::atif_results::Results;
use super::claude_text::Said;
use super::mini_swe_agent::FORMAT_ERROR;
use crate::format::*;
use crate::turn::{Turn, TurnKind};

pub const FORMAT: &str = "harbor_atif";

/// The standard has no member for these tokens, so each converter names its own.
const CACHE_WRITES: &[&str] = &[
    "cache_creation_input_tokens",
    "cache_write_tokens",
    "cache_write_input_tokens",
    "total_cache_creation_input_tokens",
    "total_cache_write_input_tokens",
];
const PARSING_ERROR: &str = "Previous response had parsing errors:";

#[derive(Default)]
pub struct Atif;

impl Format for Atif {
    fn recognises(record: Json<'_>) -> bool {
        record.get("schema_version").raw().starts_with(b"ATIF")
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let (json, agent) = (record.json, record.json.get("agent"));
        let mut run = found.new_run(FORMAT, &agent.get("name").string());
        run.set_session(json.get("session_id").label());
        run.note_model(agent.get("model_name"));
        run.agent_version = agent.get("version").label().filter(|version| version != "unknown");
        run.project = agent.at("extra.cwd").or(agent.at("extra.cwds").first()).label();
        let next = json.get("continued_trajectory_ref").label();
        run.links.continued_in = next.map(|next| found.path.with_file_name(next));
        let mut results = Results::of(&mut run);
        trajectory(&mut run, &mut results, json, &record.place, None);
        results.finish(&mut run);
        run.share_out_costs();

        // The totals of a file that is one of several may cover the others too.
        let has_copies =
            json.get("steps").items().any(|step| step.get("is_copied_context").is_true());
        let totals = json.get("final_metrics");
        if !has_copies || run.tokens() == Tokens::default() {
            run.totals = Tokens {
                cache_read: totals.get("total_cached_tokens").int(),
                cache_write: totals.get("extra").any(CACHE_WRITES).int(),
                ..Tokens::of(totals, "total_prompt_tokens", "total_completion_tokens")
            };
            run.cost_usd = totals.get("total_cost_usd").float().or(run.cost_usd);
        }
        found.runs.push(run);
    }
}

fn trajectory(
    run: &mut Run,
    results: &mut Results,
    json: Json<'_>,
    place: &Place,
    agent: Option<&Arc<str>>,
) {
    // Terminus has sub-agents write its summaries.
    let summarises = json.at("agent.name").string().contains("-summarization");
    let (mut follows_summary, mut last_reply) = (false, None);
    for (index, step) in json.get("steps").items().enumerate() {
        let [is_copy, source, message, extra, time] =
            step.pick(["is_copied_context", "source", "message", "extra", "timestamp"]);
        if is_copy.is_true() {
            follows_summary |= run.links.session.as_ref().is_some_and(|id| id.contains("-cont-"));
            continue;
        }
        let sidechain = || extra.get("agent_id").label().unwrap_or("sidechain".into()).into();
        let agent = agent.cloned().or(extra.get("is_sidechain").is_true().then(sidechain));
        let (agent, time) = (agent.as_ref(), time.time());
        let whose = agent.map_or(&[][..], |agent| agent.as_bytes());
        let id = hash(&[whose, json.get("session_id").raw(), &index.to_le_bytes()]);
        let is_handover = std::mem::take(&mut follows_summary);
        run.end_turn();
        if source.is("user") {
            match results.said(run, message, time) {
                Said::Prompt if is_handover => {}
                Said::Prompt => run.prompt(agent, &id.to_le_bytes(), time, message),
                Said::Interruption if agent.is_none() => run.interruption(&id.to_le_bytes(), time),
                Said::Summary => run.compaction(agent, &id.to_le_bytes(), time),
                _ => {}
            }
        } else if source.is("system") {
            if extra.at("context_management.type").is("compaction")
                || message.raw().starts_with(b"Performed context summarization")
            {
                run.compaction(agent, &id.to_le_bytes(), time);
                (run.tells_compactions, follows_summary) = (true, true);
            }
        } else if step.get("llm_call_count").int() != Some(0) {
            let same_reply = last_reply.filter(|&(owner, _)| {
                owner == hash(&[whose]) && results.splits_replies() && is_rest_of_reply(step)
            });
            let named = extra.get("api_call_id");
            let id = if named.exists() { hash(&[whose, named.raw()]) } else { id };
            let id = same_reply.map_or(id, |(_, earlier)| earlier);
            last_reply = Some((hash(&[whose]), id));
            let turn = reply(run, step, agent, id, json.at("agent.model_name"));
            if summarises {
                turn.kind = TurnKind::Compaction;
            }
        }
        let first = run.calls.len();
        results.read(run, step, || place.within("steps", index));
        for call in &mut run.calls[first..] {
            (call.agent, call.timestamp) = (agent.cloned(), time);
        }
        for result in step.at("observation.results").items() {
            let children = result.get("subagent_trajectory_ref").items();
            let children = children.filter_map(|child| child.get("trajectory_path").label());
            run.links.children.extend(children.map(|name| run.file.with_file_name(name)));
        }
    }
    for (index, child) in json.get("subagent_trajectories").items().enumerate() {
        let place = place.within("subagent_trajectories", index);
        let id = child.any(&["trajectory_id", "session_id"]).label().unwrap_or(place.to_string());
        trajectory(run, results, child, &place, Some(&id.into()));
    }
}

/// Older conversions write each block of a reply as a step, and the usage only on the first.
fn is_rest_of_reply(step: Json<'_>) -> bool {
    !step.any(&["metrics", "llm_call_count"]).exists() && step.at("extra.tool_use_name").exists()
}

fn reply<'r>(
    run: &'r mut Run,
    step: Json<'_>,
    agent: Option<&Arc<str>>,
    id: u64,
    usual_model: Json<'_>,
) -> &'r mut Turn {
    let [model, metrics, message, reasoning, calls] =
        step.pick(["model_name", "metrics", "message", "reasoning_content", "tool_calls"]);
    let (cost, detailed) = (metrics.get("cost_usd").float(), run.keeps_details());
    run.note_model(model);
    add_cost(&mut run.cost_usd, cost);
    let turn = run.turn(agent, &id.to_le_bytes());
    turn.tokens = turn.tokens.plus(Tokens {
        cache_read: metrics.get("cached_tokens").int(),
        cache_write: metrics.get("extra").any(CACHE_WRITES).int(),
        cache_write_1h: metrics.at("extra.cache_creation.ephemeral_1h_input_tokens").int(),
        ..Tokens::of_usage(metrics)
    });
    add_cost(&mut turn.cost_usd, cost);
    turn.timestamp = turn.timestamp.or(step.get("timestamp").time());
    if !detailed {
        return turn;
    }
    turn.model = model.or(usual_model).label().map(Into::into);
    // The converter makes up a message for a call that has none.
    let is_filler = calls.first().exists() && message.raw().starts_with(b"Executed ");
    let arguments = calls.items().flat_map(|call| call.get("arguments").members().map(|it| it.1));
    let parts = [message, reasoning].into_iter().skip(usize::from(is_filler)).chain(arguments);
    parts.filter(|part| part.exists()).for_each(|part| turn.add_to_reply(part));
    if !calls.first().exists() {
        let answer = step.at("observation.results").first().get("content").content();
        if answer.starts_with(PARSING_ERROR) || answer.starts_with(FORMAT_ERROR) {
            turn.reject(answer.trim_start_matches(PARSING_ERROR));
        }
    }
    turn
}
