//! Inspect logs. A `.json` log is one record; an `.eval` log is a header, then a record a sample.

use super::benchmark::repository_of;
use super::inspect_sample::usage;
use super::inspect_transcript::{Spending, read_transcript};
use crate::format::*;

pub const FORMAT: &str = "inspect";

/// Reasons for a score that say nothing about the agent.
const UNSCORED: &[&str] = &["grader_failed", "scoring_failed", "excluded"];

/// What the header says about every sample.
#[derive(Default)]
pub struct Inspect {
    id: Option<String>,
    task: Option<String>,
    model: Option<String>,
    version: Option<String>,
}

fn is_sample(json: Json<'_>) -> bool {
    json.get("epoch").exists() && json.get("id").exists() && json.get("messages").is_list()
}

impl Format for Inspect {
    fn recognises(record: Json<'_>) -> bool {
        let eval = record.get("eval");
        eval.get("task").is_text() && eval.get("model").exists()
            || is_sample(record) && record.get("events").is_list()
    }

    fn has_other_records(&self) -> bool {
        true
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let (json, eval) = (record.json, record.json.get("eval"));
        if !eval.exists() {
            return found.runs.push(self.sample(json, &record.place, found));
        }
        self.id = eval.any(&["eval_id", "task_id", "run_id"]).label();
        (self.task, self.model) = (eval.get("task").label(), eval.get("model").label());
        self.version = eval.at("packages.inspect_ai").label();
        for (index, sample) in json.get("samples").items().enumerate() {
            found.runs.push(self.sample(sample, &record.place.within("samples", index), found));
        }
    }
}

impl Inspect {
    fn sample(&self, sample: Json<'_>, place: &Place, found: &Found) -> Run {
        let mut run = found.new_run(FORMAT, "inspect");
        let id = sample.get("id").string();
        let task = self.task.as_ref().map_or(id.to_string(), |task| format!("{task}/{id}"));
        run.name = format!("{task}/{}", sample.get("epoch").string());
        // A retried evaluation copies its finished samples into the new log, under their uuids.
        let in_eval = self.id.as_ref().map(|eval| format!("{eval}/{}", run.name));
        run.links.session = sample.get("uuid").label().map(|id| id + &run.name).or(in_eval);
        (run.task, run.model) = (Some(task), self.model.clone());
        run.agent_version.clone_from(&self.version);
        run.project = sample.at("metadata.repo").label().or_else(|| repository_of(&id));
        run.started = sample.get("started_at").time();
        run.set_score(score(sample));
        let limit = sample.at("limit.type").label().map(|kind| format!("{kind}_limit"));
        run.exit_status = limit.or(sample.get("error").exists().then(|| "error".into()));
        let others = read_transcript(&mut run, sample, place);
        totals(&mut run, sample.get("model_usage"), &others);
        run.share_out_costs();
        run
    }
}

/// The sample's usage, less what `others` than the agent spent on each model.
fn totals(run: &mut Run, by_model: Json<'_>, others: &Spending<'_>) {
    for (model, stated) in by_model.members() {
        let (mut tokens, mut cost) = usage(stated);
        if let Some(&(theirs, their_cost)) = others.get(model.raw()) {
            tokens = tokens.minus(theirs);
            cost = cost.map(|cost| (cost - their_cost.unwrap_or(0.0)).max(0.0));
            if tokens.input.max(tokens.output) == Some(0) {
                continue;
            }
        }
        run.totals = run.totals.plus(tokens);
        add_cost(&mut run.cost_usd, cost);
    }
    // A log that is scored again gains events that its usage need not cover.
    if !others.is_empty() {
        run.totals = run.totals.max(run.tokens_of_turns());
    }
    let of_turns = || run.turns.iter().filter_map(|turn| turn.cost_usd).reduce(|a, b| a + b);
    run.cost_usd = run.cost_usd.or_else(of_turns);
}

/// The first scorer's, unless the sample broke or was struck out, or the scorer itself failed.
fn score(sample: Json<'_>) -> Option<f64> {
    let first = sample.get("scores").members().next().unwrap_or_default().1;
    let score = first.or(sample.get("score"));
    let is_unscored = score.get("reason").is_any(UNSCORED)
        || !score.get("reason").exists() && score.at("metadata.unscored_reason").exists();
    if is_unscored || sample.any(&["error", "invalidation"]).exists() {
        return None;
    }
    match &*score.get("value").string().to_lowercase() {
        "c" | "true" | "yes" => Some(1.0),
        "p" => Some(0.5),
        "i" | "n" | "false" | "no" => Some(0.0),
        _ => score.get("value").float(),
    }
}
