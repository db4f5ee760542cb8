//! Agent Journal 1.x: a folder for each run, with `run.json`, `events.jsonl` and `analysis.jsonl`.

use std::path::Path;

use hashbrown::HashMap;

use crate::format::*;

pub const FORMAT: &str = "agent_journal";
pub const TRACE: &str = "agent_journal_trace";

const STATUSES: &[&str] = &["INIT", "RUNNING", "FINISHED", "FAILED", "CRASHED"];

#[derive(Debug, thiserror::Error)]
#[error("written by Agent Journal 2 or later; only 1.x is read")]
struct LaterJournal;

impl Facts for LaterJournal {}

#[derive(Default)]
pub struct Journal {
    run: Option<Run>,
    /// The id of each call, and the cost attributed to each id.
    ids: Vec<Option<String>>,
    costs: HashMap<String, f64>,
    is_later_version: bool,
}

fn is_run_file(record: Json<'_>) -> bool {
    record.get("status").is_any(STATUSES)
        && record.get("id").exists()
        && record.any(&["config", "startTime", "experimentId"]).exists()
        && !record.any(&["run_id", "tool_name"]).exists()
}

/// Version 2 writes Open Cybersecurity Schema Framework events.
fn is_later_version(record: Json<'_>) -> bool {
    let product = record.at("metadata.product.name").string().to_lowercase();
    record.get("class_uid").exists() && product.contains("journal")
        || record.get("@type").is("header") && record.get("schemaVersion").int() > Some(1)
}

impl Format for Journal {
    fn recognises(record: Json<'_>) -> bool {
        let kind = record.get("@type");
        kind.is_any(&["tool_call", "llm_call", "step_cost"])
            || kind.is("header") && record.get("schemaVersion").exists()
            || is_run_file(record)
            || is_later_version(record)
    }

    fn has_other_records(&self) -> bool {
        true
    }

    fn run_folder<'a>(&self, file: &'a Path) -> Option<&'a Path> {
        matches!(&*stem(file), "run" | "events" | "analysis").then(|| folder(file))
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let json = record.json;
        if !self.is_later_version && is_later_version(json) {
            self.is_later_version = true;
            found.skip(None, LaterJournal);
        }
        let home = self.run_folder(&found.path).map(stem).filter(|name| !name.is_empty());
        let run = self.run.get_or_insert_with(|| {
            let mut run = found.new_run(FORMAT, "");
            run.name = home.unwrap_or(run.name);
            run
        });
        match &*json.get("@type").string() {
            "tool_call" => {
                run.file = found.path.clone();
                let (id, tool) = (json.get("id"), json.get("toolName").string());
                let call = run.call(id.raw(), &tool, json.get("input"), record.place.clone());
                let failed = json.get("success").bool().map(|success| !success);
                let output = json.any(&["errorMessage", "error", "output"]);
                call.is_error = failed;
                if output.exists() {
                    call.settle(failed, None, output);
                }
                call.timestamp = json.get("timestamp").time();
                call.duration_ms = json.get("durationMs").float();
                self.ids.push(id.label());
            }
            "llm_call" => reply(run, json),
            "step_cost" => {
                let cost = json.get("attributedCostUsd").float();
                self.costs.extend(json.get("stepId").label().zip(cost));
            }
            "" if is_run_file(json) => {
                let config = json.get("config");
                run.set_session(json.get("id").label());
                run.variant = config.get("variant").label();
                run.task = config.any(&["itemSlug", "itemId"]).label();
                run.model = config.get("model").label().or(run.model.take());
                // The journal is written before judging: FINISHED is no pass.
                run.exit_status = json.get("status").label();
            }
            _ => {}
        }
    }

    fn finish(&mut self, found: &mut Found) {
        let Some(mut run) = self.run.take().filter(|_| !self.is_later_version) else { return };
        for (call, id) in run.calls.iter_mut().zip(&self.ids) {
            call.cost_usd = id.as_ref().and_then(|id| self.costs.get(id)).copied();
        }
        found.runs.push(run);
    }
}

fn reply(run: &mut Run, json: Json<'_>) {
    let (usage, cost) = (json.get("tokenUsage"), json.get("cost"));
    run.note_model(json.get("model"));
    run.totals = run.totals.plus(Tokens {
        input: usage.total(["inputTokens", "cacheCreationTokens", "cacheReadTokens"]),
        output: usage.total(["outputTokens", "thinkingTokens"]),
        ..Tokens::default()
    });
    for part in ["inputCostUsd", "outputCostUsd", "thinkingCostUsd"] {
        add_cost(&mut run.cost_usd, cost.get(part).float());
    }
    add_cost(&mut run.cost_usd, cost.get("cacheSavingsUsd").float().map(|saved| -saved));
}

/// The older kind of file from the same tools: one run, typed by `type`.
#[derive(Default)]
pub struct Trace {
    run: Option<Run>,
}

impl Format for Trace {
    fn recognises(record: Json<'_>) -> bool {
        let kind = record.get("type");
        let is_call = kind.is("tool_use") && record.get("name").is_text();
        (is_call || kind.is("result") && record.get("costUsd").exists())
            && !record.get("run_id").exists()
    }

    fn has_other_records(&self) -> bool {
        true
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let (json, run) = (record.json, self.run.get_or_insert_with(|| found.new_run(TRACE, "")));
        if json.get("type").is("tool_use") {
            let (id, tool) = (json.get("id").raw(), json.get("name").string());
            let call = run.call(id, &tool, json.get("input"), record.place.clone());
            (call.is_error, call.timestamp) = (None, json.any(&["ts", "timestamp"]).time());
        } else if json.get("type").is("result") {
            run.cost_usd = json.get("costUsd").float();
            run.totals = Tokens::of(json, "inputTokens", "outputTokens");
        }
    }

    fn finish(&mut self, found: &mut Found) {
        found.runs.extend(self.run.take());
    }
}
