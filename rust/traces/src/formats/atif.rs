//! Harbor's Agent Trajectory Interchange Format.

use std::sync::Arc;

use crate::format::*;

pub const FORMAT: &str = "harbor_atif";

#[derive(Default)]
pub struct Atif;

impl Format for Atif {
    fn recognises(record: Json<'_>) -> bool {
        record.get("schema_version").raw().starts_with(b"ATIF")
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let json = record.json;
        let mut run = found.new_run(FORMAT, &json.at("agent.name").string());
        run.set_session(json.get("session_id").label());
        run.note_model(json.at("agent.model_name"));
        let next = json.get("continued_trajectory_ref").label();
        run.links.continued_in = next.map(|next| found.path.with_file_name(next));
        trajectory(&mut run, json, &record.place, None);

        // The totals of a file that is one of several may cover the others too.
        let has_copies =
            json.get("steps").items().any(|step| step.get("is_copied_context").is_true());
        let totals = json.get("final_metrics");
        if !has_copies || run.tokens() == Tokens::default() {
            run.totals = Tokens::of(totals, "total_prompt_tokens", "total_completion_tokens");
            run.cost_usd = totals.get("total_cost_usd").float().or(run.cost_usd);
        }
        found.runs.push(run);
    }
}

fn trajectory(run: &mut Run, json: Json<'_>, place: &Place, agent: Option<&Arc<str>>) {
    let flags_errors = run.agent.as_deref() == Some("claude-code");
    for (index, step) in json.get("steps").items().enumerate() {
        if step.get("is_copied_context").is_true() {
            continue;
        }
        let (extra, metrics) = (step.get("extra"), step.get("metrics"));
        run.note_model(step.get("model_name"));
        run.turn(None, step.get("step_id").raw()).tokens = Tokens::of_usage(metrics);
        let cost = metrics.get("cost_usd").float();
        add_cost(&mut run.cost_usd, cost);
        let sidechain = || extra.get("agent_id").label().unwrap_or("sidechain".into()).into();
        let agent = agent.cloned().or(extra.get("is_sidechain").is_true().then(sidechain));
        let count = step.get("tool_calls").items().count();
        for made in step.get("tool_calls").items() {
            let (id, tool) = (made.get("tool_call_id").raw(), made.get("function_name").string());
            let call = run.call(id, &tool, made.get("arguments"), place.within("steps", index));
            (call.agent, call.timestamp) = (agent.clone(), step.get("timestamp").time());
            call.cost_usd = cost.map(|cost| cost / count as f64);
            call.is_error = flags_errors.then_some(false);
        }
        for result in step.at("observation.results").items() {
            let children = result.get("subagent_trajectory_ref").items();
            let children = children.filter_map(|child| child.get("trajectory_path").label());
            run.links.children.extend(children.map(|name| run.file.with_file_name(name)));
            // A terminal's screen, after all of a step's keystrokes, names no call.
            let last = step.get("tool_calls").items().last().unwrap_or_default();
            let id = result.get("source_call_id").or(last.get("tool_call_id"));
            let Some(call) = id.exists().then(|| run.answer(id.raw())).flatten() else { continue };
            let flag = result.get("extra").any(&["tool_result_is_error", "is_error"]);
            let failed = flag.or(extra.get("tool_result_is_error")).bool().or(call.is_error);
            let content = result.get("content");
            let code = content.raw().strip_prefix(b"Exit code ").and_then(leading_int);
            call.settle(failed, code.filter(|_| failed == Some(true)), content);
        }
    }
    for (index, child) in json.get("subagent_trajectories").items().enumerate() {
        let place = place.within("subagent_trajectories", index);
        let id = child.any(&["trajectory_id", "session_id"]).label().unwrap_or(place.to_string());
        trajectory(run, child, &place, Some(&id.into()));
    }
}
